// include/minidxnn/hlsl/texture/version1_grids.hlsli describes this buffer.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "model/shader_export.hpp"
#include "support/data_type.hpp"
#include "texture/shader/buffer.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn::texture_buffer {
namespace {

constexpr std::string_view kVersion1Template =
    R"(// Textures with the same Layout and Network can share a shader.
struct Layout {{
  using Grids ={grids};
  using Value = {value};
  static const uint PROFILE = {profile:#x}u;
  static const bool HAS_MIPS = {hasMips};
  static const int INPUTS = {inputs};
  static const int OUTPUTS = {outputs};
  static const int CHANNELS = {channels};

  static int outputOf(int channel) {{
    const int outputs[CHANNELS] = {{{channelOutputs}}};
    return outputs[channel];
  }}
  static bool hasKnee(int channel) {{
    const bool knees[CHANNELS] = {{{knees}}};
    return knees[channel];
  }}
}};

template <dx::linalg::MatrixLayoutEnum LAYOUT>
using Network = {network};

// For a buffer that minidxnn::pack wrote with another matrix layout.
template <dx::linalg::MatrixLayoutEnum LAYOUT>
using DecoderFor = mininn::textures::Sampler<mininn::textures::detail::Version1Source<Layout, Network<LAYOUT> > >;

using Decoder = DecoderFor<{layout}>;
)";

std::string gridChain(const QuantizedGridEncoding& encoding) {
  std::string opening;
  std::string closing;
  for (const LatentGrid& grid : encoding.grids) {
    opening += fmt::format("\n      mininn::textures::detail::Grid<{}, {}, {}, {}, {},",
                           std::countr_zero(static_cast<unsigned>(grid.cellSize)), grid.features, grid.bits,
                           static_cast<int>(grid.taps), grid.mipsPerTable);
    closing += " >";
  }
  return opening + "\n      mininn::textures::detail::Position" + closing;
}

bool needsWidening(const Texture& texture, const PackingOptions& options) {
  return (options.weightType != DataType::Float32 || options.biasType != DataType::Float32) &&
         !options.halvesForDeepMaps && hasDeepMaps(texture);
}

/// Those with which the network is really packed.
PackingOptions optionsFor(const Texture& texture, PackingOptions options) {
  if (!needsWidening(texture, options)) return options;
  options.weightType = options.biasType = DataType::Float32;
  options.layout = MatrixLayout::RowMajor;
  return options;
}

/// `networkLayout` is the layout that DecoderFor<LAYOUT> reads, and `layout` the LAYOUT of Decoder.
std::string version1Source(const Texture& texture, const PackingOptions& options, std::uint32_t profile,
                           std::string_view networkLayout, const std::string& layout) {
  std::vector<int> outputs;
  std::vector<std::string_view> knees;
  for (const TextureMap& map : texture.maps()) {
    for (const TextureChannel& channel : map.channels) {
      outputs.push_back(std::max(channel.output, 0));
      knees.emplace_back(channel.knee > 0 ? "true" : "false");
    }
  }
  const ModelConfig& config = texture.network().config();
  using fmt::arg;
  return fmt::format(fmt::runtime(kVersion1Template), arg("grids", gridChain(texture.encoding())),
                     arg("value", byType(options.weightType, "float", "half")), arg("profile", profile),
                     arg("hasMips", texture.mips() > 1), arg("inputs", config.inputs), arg("outputs", config.outputs),
                     arg("channels", outputs.size()), arg("channelOutputs", fmt::join(outputs, ", ")),
                     arg("knees", fmt::join(knees, ", ")),
                     arg("network", hlslDescriptor(config, options, networkLayout)), arg("layout", layout));
}

/// It leaves out the matrix layout, which DecoderFor chooses later.
std::uint32_t version1Profile(const Texture& texture, const PackingOptions& options) {
  return kVersion1Profile | hashOf(version1Source(texture, options, 0, "LAYOUT", ""));
}

}  // namespace

std::string version1Decoder(const Texture& texture, const PackingOptions& asked) {
  const PackingOptions options = optionsFor(texture, asked);
  const std::string layout = hlslLayout(options.layout);
  return version1Source(texture, options, version1Profile(texture, options),
                        needsWidening(texture, asked) ? layout : "LAYOUT", layout);
}

std::vector<std::byte> packVersion1(const Texture& texture, const PackingOptions& asked, int firstMip) {
  const PackingOptions options = optionsFor(texture, asked);
  const PackedModel network = pack(texture.network(), options);
  const QuantizedGridEncoding& shape = texture.encoding();
  const auto& latents = texture.data().version1();
  const auto grids = static_cast<int>(shape.grids.size());

  Writer out;
  out.reserve(kHeaderBytes);
  for (const TextureMap& map : texture.maps()) {
    for (const TextureChannel& channel : map.channels) {
      const float scale = channel.output < 0 ? 0 : channel.scale;
      out.put(out.reserve(32), std::array{scale, channel.offset, channel.lowest, channel.highest, channel.knee});
    }
  }
  const std::uint32_t tables = out.reserve(sizeof(Record) * shape.mips * grids);
  const std::uint32_t weights = out.append(network.weights, options.matrixAlignment);
  const std::uint32_t biases = out.append(network.biases, options.vectorAlignment);

  std::map<std::size_t, std::uint32_t> offsets;  // Several mips may share a table.
  for (int index = firstMip * grids; index < shape.mips * grids; ++index) {
    const PackedLatentTable table = latents.table(index % grids, index / grids);
    const auto across = static_cast<std::uint32_t>(table.cellsX);
    const auto down = static_cast<std::uint32_t>(table.cellsY);
    std::uint32_t& offset = offsets[table.firstWord];
    if (offset == 0) {
      const std::size_t words = std::size_t{table.wordsPerRow} * down;
      offset = out.append(std::as_bytes(std::span(latents.words).subspan(table.firstWord, words)), 4);
    }
    out.put(tables + sizeof(Record) * index, Record{across, down, offset, 4 * table.wordsPerRow});
  }
  return std::move(out).finish(texture, version1Profile(texture, options), firstMip,
                               {weights, biases, network.layout.matrixSize[0], network.layout.matrixSize[1]});
}

}  // namespace minidxnn::texture_buffer

// A texture in the form that texture.hlsl takes. include/minidxnn/hlsl/texture/buffer.hlsli describes the buffer.

#include "texture/shader_texture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <cctype>
#include <cstring>

#include "model/shader_export.hpp"
#include "support/data_type.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"
#include "texture/filtering.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr std::string_view kDecoderTemplate =
    R"(// The texture "{name}", written by minidxnn. Compile with -enable-16bit-types.
//
// Upload {name}.texture as it is, and pass it to Decoder::setData as a ByteAddressBuffer.

#ifndef MINIDXNN_TEXTURE_{name}
#define MINIDXNN_TEXTURE_{name}

#include <minidxnn/hlsl/texture.hlsl>
#include "support/data_type.hpp"

namespace {name}_texture {{

// Textures with the same Layout and Network can share a shader.
struct Layout {{
  using Grids ={grids};
  using Value = {value};
  static const bool HAS_MIPS = {hasMips};
  static const int INPUTS = {inputs};
  static const int OUTPUTS = {outputs};
  static const int CHANNELS = {channels};

  static int outputOf(int channel) {{
    const int outputs[CHANNELS] = {{{channelOutputs}}};
    return outputs[channel];
  }}
  static int curveOf(int channel) {{
    const int curves[CHANNELS] = {{{channelCurves}}};
    return curves[channel];
  }}
}};

template <dx::linalg::MatrixLayoutEnum LAYOUT>
using Network = {network};

// For a buffer that minidxnn::pack wrote with another matrix layout.
template <dx::linalg::MatrixLayoutEnum LAYOUT>
using DecoderFor = mininn::textures::Decoder<Layout, Network<LAYOUT> >;

using Decoder = DecoderFor<{layout}>;
using Texel = mininn::LongVector<float, Layout::CHANNELS>;

{accessors}
}}  // namespace {name}_texture

#endif
)";

/// Numbered as in texture/decoder.hlsli.
enum Curve { kNoCurve, kSrgb, kSinh };

Curve curveOf(const TextureMap& map, int channel) {
  if (map.channels[channel].knee > 0) return kSinh;
  const bool alpha = channel >= colorChannels(static_cast<int>(map.channels.size()));
  return map.role == MapRole::Color && map.type != SampleType::Float32 && !alpha ? kSrgb : kNoCurve;
}

std::string gridChain(const QuantizedGridEncoding& encoding) {
  std::string opening;
  std::string closing;
  for (const LatentGrid& grid : encoding.grids) {
    opening += fmt::format("\n      mininn::textures::Grid<{}, {}, {}, {}, {},",
                           std::countr_zero(static_cast<unsigned>(grid.cellSize)), grid.features, grid.bits,
                           static_cast<int>(grid.taps), grid.mipsPerTable);
    closing += " >";
  }
  return opening + "\n      mininn::textures::Position" + closing;
}

/// "get", and the ASCII words of the map's name with capitals. The prefix keeps it clear of keywords.
std::string accessorName(std::string_view mapName) {
  std::string name = "get";
  bool startsWord = true;
  for (const unsigned char letter : mapName) {
    const bool kept = letter < 128 && std::isalnum(letter) != 0;
    if (kept) name += static_cast<char>(startsWord ? std::toupper(letter) : letter);
    startsWord = !kept && letter < 128;
  }
  return name == "get" ? "getMap" : name;
}

/// A function for each map, which takes its channels from a Texel.
std::string accessorsOf(std::span<const TextureMap> maps) {
  std::string text;
  std::vector<std::string> names;
  int next = 0;
  for (const TextureMap& map : maps) {
    std::string name = accessorName(map.name);
    if (std::count(names.begin(), names.end(), name) > 0) name += fmt::format("_{}", names.size());
    names.push_back(name);
    std::vector<std::string> parts(map.channels.size());
    for (std::string& part : parts) part = fmt::format("texel.get({})", next++);
    const std::string type = parts.size() == 1 ? "float" : fmt::format("float{}", parts.size());
    text += fmt::format("inline {0} {1}(Texel texel) {{ return {0}({2}); }}\n", type, name, fmt::join(parts, ", "));
  }
  return text;
}

using Record = std::array<std::uint32_t, 4>;

std::vector<Record> channelRecords(const Texture& texture) {
  std::vector<Record> records;
  for (const TextureMap& map : texture.maps()) {
    for (const TextureChannel& channel : map.channels) {
      const float scale = channel.output < 0 ? 0 : channel.scale;
      records.push_back(std::bit_cast<Record>(std::array{scale, channel.offset, channel.lowest, channel.highest}));
      records.push_back({std::bit_cast<std::uint32_t>(channel.knee)});
    }
  }
  return records;
}

}  // namespace

std::string textureShaderSource(const Texture& texture, std::string_view name, const PackingOptions& options) {
  std::vector<int> outputs;
  std::vector<int> curves;
  for (const TextureMap& map : texture.maps()) {
    for (int channel = 0; channel < std::ssize(map.channels); ++channel) {
      outputs.push_back(std::max(map.channels[channel].output, 0));
      curves.push_back(curveOf(map, channel));
    }
  }
  const ModelConfig& config = texture.network().config();
  using fmt::arg;
  return fmt::format(fmt::runtime(kDecoderTemplate), arg("name", name), arg("grids", gridChain(texture.encoding())),
                     arg("value", byType(options.weightType, "float", "half")), arg("hasMips", texture.mips() > 1),
                     arg("inputs", config.inputs), arg("outputs", config.outputs), arg("channels", outputs.size()),
                     arg("channelOutputs", fmt::join(outputs, ", ")), arg("channelCurves", fmt::join(curves, ", ")),
                     arg("network", hlslDescriptor(config, options, "LAYOUT")),
                     arg("layout", hlslLayout(options.layout)), arg("accessors", accessorsOf(texture.maps())));
}

std::vector<std::byte> pack(const Texture& texture, const PackingOptions& options) {
  const PackedModel network = pack(texture.network(), options);
  const QuantizedGridEncoding& shape = texture.encoding();
  const std::vector<Record> channels = channelRecords(texture);
  const std::span<const std::byte> latents = std::as_bytes(std::span(texture.data().version1().words));

  const auto grids = static_cast<int>(shape.grids.size());
  const auto recordBytes = static_cast<std::uint32_t>((2 + channels.size() + shape.mips * grids) * sizeof(Record));
  const std::uint32_t weightOffset = roundUp(recordBytes, options.matrixAlignment);
  const std::uint32_t biasOffset = roundUp(weightOffset + network.layout.weightBytes, options.vectorAlignment);
  const std::uint32_t latentOffset = biasOffset + network.layout.vectorBytes;
  // Rounded so that one texture may follow another.
  const std::uint64_t size = roundUp(std::uint64_t{latentOffset} + latents.size(), 128);
  require(size <= UINT32_MAX, "the texture would take {} bytes, but a shader's buffer holds less than 4 GiB", size);

  const auto word = [](int value) { return static_cast<std::uint32_t>(value); };
  std::vector<Record> records{{word(shape.width), word(shape.height), word(shape.mips), shape.edge == Edge::Wrap},
                              {weightOffset, biasOffset, network.layout.matrixSize[0], network.layout.matrixSize[1]}};
  records.insert(records.end(), channels.begin(), channels.end());
  for (int index = 0; index < shape.mips * grids; ++index) {
    const PackedLatentTable table = texture.data().version1().table(index % grids, index / grids);
    records.push_back(
        {word(table.cellsX), word(table.cellsY), latentOffset + 4 * table.firstWord, 4 * table.wordsPerRow});
  }

  std::vector<std::byte> buffer(size);
  std::memcpy(buffer.data(), records.data(), recordBytes);
  std::memcpy(&buffer[weightOffset], network.weights.data(), network.weights.size());
  std::memcpy(&buffer[biasOffset], network.biases.data(), network.biases.size());
  std::memcpy(&buffer[latentOffset], latents.data(), latents.size());
  return buffer;
}

std::vector<std::filesystem::path> exportShader(const Texture& texture, const std::filesystem::path& folder,
                                                std::string_view name, const PackingOptions& options,
                                                const OutputOptions& output) {
  requireExportable(name, options);
  const std::vector<std::byte> buffer = pack(texture, options);
  const std::string source = textureShaderSource(texture, name, options);
  const std::array<ExportedFile, 2> contents{{{"texture", buffer}, {"hlsl", std::as_bytes(std::span(source))}}};
  return writeExport(folder, name, contents, output);
}

}  // namespace minidxnn

// The buffer of a tiled profile: its passes, channels, plain mips and patches.

#include <cmath>
#include <numeric>

#include "decoder/float_network.hpp"
#include "minidxnn/array.hpp"
#include "support/rounding.hpp"
#include "texture/shader/tiled_latents.hpp"

namespace minidxnn::texture_buffer {
namespace {

using decoder::StoredLayer;
using decoder::TiledTexture;

/// The format's number of each of a small profile's inputs after the planes, in the shader's order.
constexpr std::array<int, 16> kSmallTaps{16, 20, 24, 28, 36, 37, 44, 45, 48, 49, 56, 57, 35, 39, 51, 55};
static_assert(std::accumulate(kSmallTaps.begin(), kSmallTaps.end(), 0xFFFFULL,
                              [](auto all, int input) { return all | 1ULL << input; }) == tiled::kSmallInputs,
              "the shader has each of them");

float unitOf(mdxn_sample_type type) { return type == MDXN_UINT8 ? 1.0F / 255 : type == MDXN_UINT16 ? 1.0F / 65535 : 1; }

/// One row of a layer, with a weight for each of the shader's columns.
struct Row {
  std::vector<float> weights;
  double multiplier = 0;
  double addend = 0;
};

/// The channels that one evaluation of a part's network gives.
struct Pass {
  std::size_t part = 0;
  std::uint64_t channels = 0;
};

template <typename Shape>
class TiledPacker {
 public:
  TiledPacker(const Texture& texture, int firstMip)
      : texture_(texture), source_(*texture.handle()), tiled_(*decoder::tiledTexture(source_)), firstMip_(firstMip) {}

  std::vector<std::byte> run() && {
    const bool evaluates = firstMip_ < tiled_.codedMips && !tiled_.parts.empty();
    const std::vector<Pass> passes = evaluates ? planPasses() : std::vector<Pass>{};
    out_.reserve(kPassesAt + Shape::PASS_BYTES * passes.size());
    const std::uint32_t channels = out_.reserve(kChannelBytes * source_.info.channel_count);
    for (std::uint32_t c = 0; c < source_.info.channel_count; ++c) writeChannel(c, channels + kChannelBytes * c);

    std::vector<PartPlaces> places;
    for (std::size_t part = 0; part < tiled_.parts.size() && !passes.empty(); ++part) {
      places.push_back(writePart(tiled_, tiled_.parts[part], firstMip_, out_));
    }
    for (std::size_t i = 0; i < passes.size(); ++i) {
      writePass(passes[i], places[passes[i].part], kPassesAt + Shape::PASS_BYTES * i);
    }
    for (std::uint32_t mip = firstMip_; mip < source_.info.mip_count; ++mip) {
      const decoder::StoredMip& stored = tiled_.mips[mip];
      out_.put(kMipsAt + kMipBytes * mip, mip < tiled_.codedMips ? writePatches(stored) : writePlain(stored));
    }
    return std::move(out_).finish(texture_, Shape::ID, static_cast<int>(firstMip_),
                                  {tiled_.codedMips, static_cast<std::uint32_t>(passes.size()), channels});
  }

 private:
  mdxn_sample_type typeOf(std::uint32_t channel) const { return source_.info.maps[source_.channels[channel].map].type; }

  /// For each sixteen channels, a pass for each part that they draw on. A constant joins any.
  std::vector<Pass> planPasses() const {
    std::vector<Pass> passes;
    for (std::uint32_t first = 0; first < source_.info.channel_count; first += kPassWidth) {
      std::vector<std::uint64_t> byPart(tiled_.parts.size());
      std::uint64_t constants = 0;
      for (std::uint32_t c = first; c < std::min(first + kPassWidth, source_.info.channel_count); ++c) {
        const int output = source_.curves[c].output;
        (output < 0 ? constants : byPart[output / tiled::kPlanes]) |= std::uint64_t{1} << c;
      }
      const auto used = std::ranges::find_if(byPart, [](std::uint64_t channels) { return channels != 0; });
      (used == byPart.end() ? byPart.front() : *used) |= constants;
      for (std::size_t part = 0; part < byPart.size(); ++part) {
        if (byPart[part] != 0) passes.push_back({part, byPart[part]});
      }
    }
    return passes;
  }

  float constantOf(std::uint32_t c) const {
    if (!Shape::FLOAT) return static_cast<float>(tiled_.ranges[c].lowest) * unitOf(typeOf(c));
    return decoder::constantOf(source_, c);
  }

  void writeChannel(std::uint32_t c, std::uint32_t offset) {
    const decoder::ChannelCurve& curve = source_.curves[c];
    const float unit = unitOf(typeOf(c));
    if (!Shape::FLOAT) {
      out_.put(offset, std::array{tiled_.ranges[c].lowest, tiled_.ranges[c].highest, typeOf(c) == MDXN_UINT8 ? 16 : 8});
      out_.put(offset + 12, unit);
    } else if (curve.output < 0) {
      out_.put(offset, std::array{constantOf(c), constantOf(c)});
    } else {
      out_.put(offset, std::array{source_.channels[c].lowest, source_.channels[c].highest, curve.knee});
    }
    out_.put(offset + 16, curve.output < 0
                              ? Record{0, 0, bitsOfFloat(constantOf(c))}
                              : Record{tiled_.outputs[curve.output].bytesBefore, 1U << typeOf(c), bitsOfFloat(unit)});
  }

  /// The shader's column for each of a layer's: first `hidden` neurons, in `room` columns, and then the live inputs.
  static std::vector<int> columnsOf(std::uint32_t hidden, int room, std::uint64_t liveInputs) {
    std::vector<int> columns(hidden);
    std::iota(columns.begin(), columns.end(), 0);
    for (int input = 0; input < tiled::kInputs; ++input) {
      if ((liveInputs >> input & 1) == 0) continue;
      const auto tap = static_cast<int>(std::ranges::find(kSmallTaps, input) - kSmallTaps.begin());
      columns.push_back(room + (Shape::SMALL && input >= kPassWidth ? kPassWidth + tap : input));
    }
    return columns;
  }

  static Row rowOf(const StoredLayer& layer, std::uint32_t index, std::span<const int> columns, int width) {
    using decoder::load;
    using Number = std::conditional_t<Shape::FLOAT, float, std::int32_t>;
    Row row{std::vector<float>(width), static_cast<double>(load<Number>(layer.multipliers, index)),
            static_cast<double>(load<Number>(layer.addends, index))};
    std::size_t next = std::size_t{index} * layer.columns;
    for (const int column : columns) {
      row.weights[column] = Shape::FLOAT ? decoder::floatOfHalf(load<std::uint16_t>(layer.weights, next++))
                                         : static_cast<float>(load<std::int8_t>(layer.weights, next++));
    }
    return row;
  }

  /// Row `index` of `rows`. `activations` is how many of the first columns are hidden neurons.
  void writeRow(const Row& row, std::size_t index, std::size_t rows, int activations, std::size_t weights,
                std::size_t scales) {
    scales += 4 * index;
    if (Shape::FLOAT) {
      weights += index * row.weights.size() * Shape::WEIGHT_BYTES;
      // Magnitudes that sum to between 16 and 32 keep a sum of inputs up to 2048 within fp16.
      double total = 0;
      for (const float weight : row.weights) total += std::abs(weight);
      const int exponent = total > 0 ? 4 - std::ilogb(total) : 0;
      for (std::size_t i = 0; i < row.weights.size(); ++i) {
        out_.put(weights + 2 * i, toHalf(std::ldexp(row.weights[i], exponent)));
      }
      out_.put(scales, static_cast<float>(std::ldexp(row.multiplier, -exponent)));
      out_.put(scales + 4 * rows, static_cast<float>(row.addend));
    } else {
      // The weights of the activations are one matrix, and those of the inputs the next.
      const std::span<const float> all = row.weights;
      for (const std::span<const float> part : {all.first(activations), all.subspan(activations)}) {
        for (std::size_t i = 0; i < part.size(); ++i) {
          out_.put(weights + index * part.size() + i, static_cast<std::int8_t>(part[i]));
        }
        weights += rows * part.size();
      }
      const auto wrapped = [](double number) { return static_cast<std::uint32_t>(static_cast<std::int64_t>(number)); };
      const double missing = 128 * std::accumulate(row.weights.begin(), row.weights.begin() + activations, 0.0);
      out_.put(scales, wrapped(row.multiplier));
      out_.put(scales + 4 * rows, wrapped(row.addend) + wrapped(missing) * wrapped(row.multiplier));
    }
  }

  void writePass(const Pass& pass, const PartPlaces& places, std::size_t at) {
    const decoder::StoredPart& part = tiled_.parts[pass.part];
    const auto& [first, second, last] = part.layers;
    std::vector<int> columns = columnsOf(0, 0, part.liveInputs);
    for (std::uint32_t r = 0; r < first.rows; ++r) {
      writeRow(rowOf(first, r, columns, Shape::INPUTS), r, Shape::HIDDEN0, 0, at + kPassWeightsAt, at + kPassScalesAt);
    }
    columns = columnsOf(first.rows, Shape::HIDDEN0, 0);
    for (std::uint32_t r = 0; r < second.rows; ++r) {
      writeRow(rowOf(second, r, columns, Shape::HIDDEN0), r, Shape::HIDDEN1, Shape::HIDDEN0, at + Shape::WEIGHTS1,
               at + Shape::SCALES1);
    }
    columns = columnsOf(second.rows, Shape::HIDDEN1, part.liveInputs);
    std::uint32_t rows = 0;
    for (std::uint32_t c = 0; c < source_.info.channel_count; ++c) {
      const decoder::ChannelCurve& curve = source_.curves[c];
      if ((pass.channels >> c & 1) == 0 || curve.output < 0) continue;
      Row row = rowOf(last, curve.output - part.firstOutput, columns, Shape::HIDDEN1 + Shape::INPUTS);
      if (Shape::FLOAT) {
        row.multiplier *= curve.scale;
        row.addend = row.addend * curve.scale + curve.offset;
      }
      writeRow(row, c % kPassWidth, kPassWidth, Shape::HIDDEN1, at + Shape::WEIGHTS2, at + Shape::SCALES2);
      rows = c % kPassWidth + 1;
    }

    out_.put(at + kPassPlacesAt, pass.channels);
    out_.put(at + kPassPlacesAt + 8, std::array{places.records, places.entryBytes});
    out_.put(at + kPassRowsAt, Record{first.rows, second.rows, rows});
    out_.put(at + kPassGroupsAt, places.groups);
    out_.put(at + kPassPaletteAt, places.palette);
    for (std::size_t i = 0; i < 8; ++i)
      out_.put(at + kPassTapGainsAt + 4 * i, std::uint32_t{part.tapGains[i / 4][i % 4]});
    out_.put(at + kPassBaseAt, places.base);
  }

  std::array<std::uint32_t, 2> writePatches(const decoder::StoredMip& mip) {
    const std::uint32_t offset = out_.reserve(kPatchBytes * mip.patchCount());
    for (std::size_t i = 0; i < mip.patchCount(); ++i) {
      const auto [place, mask, value] = mip.patch(i);
      out_.put(offset + kPatchBytes * i,
               Record{place, static_cast<std::uint32_t>(mask), static_cast<std::uint32_t>(mask >> 32),
                      bitsOfFloat(value * unitOf(typeOf(place % 64)))});
    }
    return {offset, static_cast<std::uint32_t>(mip.patchCount())};
  }

  std::array<std::uint32_t, 2> writePlain(const decoder::StoredMip& mip) {
    const std::size_t texels = std::size_t{mip.width} * mip.height;
    const std::uint32_t offset = out_.reserve(mip.plain.size() / texels * roundUp(texels, 4), 4);
    for (const decoder::StoredOutput& output : std::span(tiled_.outputs, tiled_.outputCount)) {
      out_.putBytes(offset + output.bytesBefore * roundUp(texels, 4),
                    std::as_bytes(mip.plain.subspan(output.bytesBefore * texels, texels << output.type)));
    }
    return {offset, 0};
  }

  const Texture& texture_;
  const mdxn_texture& source_;
  const TiledTexture& tiled_;
  std::uint32_t firstMip_;
  Writer out_;
};

}  // namespace

std::vector<std::byte> packTiledProfile(const Texture& texture, int firstMip) {
  const TiledTexture& kind = *decoder::tiledTexture(*texture.handle());
  if (kind.isInteger) {
    return kind.isSmall ? TiledPacker<Profile<kSmallProfile>>(texture, firstMip).run()
                        : TiledPacker<Profile<kDefaultProfile>>(texture, firstMip).run();
  }
  return kind.isSmall ? TiledPacker<Profile<kSmallFloatProfile>>(texture, firstMip).run()
                      : TiledPacker<Profile<kDefaultFloatProfile>>(texture, firstMip).run();
}

}  // namespace minidxnn::texture_buffer

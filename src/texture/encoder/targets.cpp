#include "texture/encoder/targets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backends/cpu/target_blocks.hpp"
#include "decoder/curve.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// Whether every texel within two steps has the same sample.
template <typename Sample>
bool isSolid(const Sample* samples, const Image& image, int x, int y) {
  const auto at = [&](int across, int down) {
    return samples[(static_cast<std::size_t>(std::clamp(down, 0, image.height() - 1)) * image.width() +
                    std::clamp(across, 0, image.width() - 1)) *
                   image.channels()];
  };
  const Sample own = at(x, y);
  for (int down = -2; down <= 2; ++down) {
    for (int across = std::abs(down) - 2; across <= 2 - std::abs(down); ++across) {
      if (at(x + across, y + down) != own) return false;
    }
  }
  return true;
}

/// For each row, the nearest that has more than outliers. Its targets stand in, since a step would cost precision.
std::vector<int> ordinaryRows(const Image& image, int index, const TextureChannel& channel) {
  std::vector<int> rows(image.height());
  std::iota(rows.begin(), rows.end(), 0);
  int last = -1;
  for (int y = 0; y < image.height() && image.type() == SampleType::Float32; ++y) {
    bool any = false;
    for (int x = 0; x < image.width() && !any; ++x) {
      const float value = valueAt(image, x, y, index);
      any = value >= channel.lowest && value <= channel.highest;
    }
    if (any) {
      std::fill(rows.begin() + (last < 0 ? 0 : (last + y + 1) / 2), rows.begin() + y, y);
      last = y;
    } else if (last >= 0) {
      rows[y] = last;
    }
  }
  return rows;
}

/// One row of targets, which may be longer than the image's.
void fillRow(const Image& image, const Output& output, float knee, int y, std::span<std::uint16_t> row) {
  const float top = topOf(image.type());
  const double scale = kTargetSteps / (output.span * top);
  const double low = output.low * top;
  visitSamples(image, [&](const auto* samples) {
    samples += output.channel;
    const auto* const line = samples + static_cast<std::size_t>(y) * image.width() * image.channels();
    // An outlier is patched, so it takes the target beside it: a spike would cost the other texels their bits.
    bool anyOrdinary = false;
    for (int x = 0; x < image.width(); ++x) {
      const double steps = (decoder::onCurve<double>(line[x * image.channels()], knee) - low) * scale;
      const bool isOutlier = steps < -1 || steps > kTargetSteps + 1;
      row[x] = isOutlier && anyOrdinary
                   ? row[x - 1]
                   : static_cast<std::uint16_t>(std::clamp<double>(steps + 1.5, 1, kTargetSteps + 1));
      if (!isOutlier && !std::exchange(anyOrdinary, true)) std::fill_n(row.begin(), x, row[x]);
    }
    for (int x = 0; output.isMask && x < image.width(); ++x) {
      const float sample = line[x * image.channels()];
      if (sample == 0 && row[x] == kSolidLow + 1 && isSolid(samples, image, x, y)) row[x] = kSolidLow;
      if (sample == top && row[x] == kSolidHigh - 1 && isSolid(samples, image, x, y)) row[x] = kSolidHigh;
    }
  });
  std::fill(row.begin() + image.width(), row.end(), row[image.width() - 1]);
}

const std::uint8_t* texelAt(const Image& image, int x, int y) {
  return reinterpret_cast<const std::uint8_t*>(image.bytes().data()) +
         (static_cast<std::size_t>(y) * image.width() + x) * image.channels();
}

}  // namespace

PartTargets::PartTargets(const Material& material, std::span<const Output> outputs, const Layout& layout,
                         cpu::ThreadPool& pool)
    : material_(material), outputs_(outputs), layout_(layout), pool_(pool), kept_(outputs.size()) {
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Output& output = outputs[index];
    Kept& kept = kept_[index];
    if (output.type == SampleType::Uint8) {
      kept.lowest = static_cast<int>(std::lround(255 * output.low));
      kept.highest = static_cast<int>(std::lround(255 * (output.low + output.span)));
      if (!output.isMask) continue;
      kept.solid.resize(blockCount(layout) * kBlockHeight);
    } else {
      kept.targets.resize(blockCount(layout) * kBlockTexels);
    }
    for (int mip = 0; mip < layout.mips; ++mip) keep(index, mip);
  }
}

void PartTargets::keep(std::size_t index, int mip) {
  const Output& output = outputs_[index];
  const Image& image = material_.image(output.map, mip);
  const TextureChannel& channel = material_.maps()[output.map].channels[output.channel];
  const Grid& blocks = layout_.mip[mip].blocks;
  const std::vector<int> sources = ordinaryRows(image, output.channel, channel);
  std::vector rows(pool_.threads(), std::vector<std::uint16_t>(blocks.across * kBlockWidth));
  Kept& kept = kept_[index];
  pool_.forEach(blocks.down, [&](std::size_t down, int thread) {
    for (int y = 0; y < kBlockHeight; ++y) {
      fillRow(image, output, channel.knee, sources[std::min(down * kBlockHeight + y, sources.size() - 1)],
              rows[thread]);
      for (int across = 0; across < blocks.across; ++across) {
        const std::uint16_t* const targets = &rows[thread][across * kBlockWidth];
        const std::size_t row = indexOf(mip, across, static_cast<int>(down)) * kBlockHeight + y;
        if (kept.solid.empty()) {
          std::copy_n(targets, kBlockWidth, &kept.targets[row * kBlockWidth]);
          continue;
        }
        for (int x = 0; x < kBlockWidth; ++x)
          kept.solid[row] |= (targets[x] == kSolidLow || targets[x] == kSolidHigh ? 1U : 0U) << x;
      }
    }
  });
}

std::size_t PartTargets::indexOf(int mip, int across, int down) const {
  const Grid& blocks = layout_.mip[mip].blocks;
  return blocks.first + static_cast<std::size_t>(down) * blocks.across + across;
}

void PartTargets::read(Block block, std::uint16_t* targets) const {
  const std::size_t index = indexOf(block.mip, block.x, block.y);
  std::array<cpu::Widening, 4> channels{};
  for (std::size_t i = 0; i < outputs_.size(); ++i, targets += kBlockTexels) {
    const Kept& kept = kept_[i];
    if (!kept.targets.empty()) {
      std::copy_n(&kept.targets[index * kBlockTexels], kBlockTexels, targets);
      continue;
    }
    channels[outputs_[i].channel] = {targets, kept.lowest, kept.highest,
                                     kept.solid.empty() ? nullptr : &kept.solid[index * kBlockHeight]};
    if (i + 1 < outputs_.size() && outputs_[i + 1].map == outputs_[i].map) continue;
    const Image& image = material_.image(outputs_[i].map, block.mip);
    const int left = block.x * kBlockWidth;
    const int top = block.y * kBlockHeight;
    cpu::widenSamples({texelAt(image, left, top), static_cast<std::size_t>(image.width()) * image.channels(),
                       image.channels(), image.width() - left, image.height() - top},
                      std::exchange(channels, {}));
  }
}

std::vector<std::uint16_t> PartTargets::all() const {
  std::vector<std::uint16_t> targets(blockCount(layout_) * outputs_.size() * kBlockTexels);
  for (int mip = 0; mip < layout_.mips; ++mip) {
    forEachBlock(layout_, mip, pool_, [&](Block block, int /*thread*/) {
      read(block, &targets[indexOf(mip, block.x, block.y) * outputs_.size() * kBlockTexels]);
    });
  }
  return targets;
}

int PartTargets::at(int mip, int x, int y, std::size_t output) const {
  const Kept& kept = kept_[output];
  const std::size_t row = indexOf(mip, x / kBlockWidth, y / kBlockHeight) * kBlockHeight + y % kBlockHeight;
  if (!kept.targets.empty()) return kept.targets[row * kBlockWidth + x % kBlockWidth];
  const Image& image = material_.image(outputs_[output].map, mip);
  const int sample =
      texelAt(image, std::min(x, image.width() - 1), std::min(y, image.height() - 1))[outputs_[output].channel];
  if (!kept.solid.empty() && (kept.solid[row] >> x % kBlockWidth & 1) != 0) return sample == 0 ? kSolidLow : kSolidHigh;
  return cpu::targetOf(sample - kept.lowest, kept.highest - kept.lowest);
}

}  // namespace minidxnn::encoder

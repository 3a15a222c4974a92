#include "texture/encoder/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "decoder/curve.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

int bytesOf(SampleType type) { return type == SampleType::Uint8 ? 1 : type == SampleType::Uint16 ? 2 : 4; }

bool hasOutliers(const Material& material, std::size_t map, int channel) {
  const float constant = material.maps()[map].channels[channel].lowest;
  for (int mip = 0; mip < material.mips(); ++mip) {
    const Image& image = material.image(map, mip);
    if (!isConstant(image, channel) || valueAt(image, 0, 0, channel) != constant) return true;
  }
  return false;
}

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

}  // namespace

Outputs outputsOf(const Material& material) {
  Outputs outputs{material.maps(), std::vector<Output>(material.outputs())};
  for (std::size_t map = 0; map < outputs.maps.size(); ++map) {
    const SampleType type = outputs.maps[map].type;
    for (int index = 0; index < std::ssize(outputs.maps[map].channels); ++index) {
      TextureChannel& channel = outputs.maps[map].channels[index];
      if (channel.output < 0 && type == SampleType::Float32 && hasOutliers(material, map, index)) {
        channel.output = static_cast<int>(outputs.list.size());
        outputs.list.emplace_back();
      }
      if (channel.output < 0) {
        channel.knee = 0;
        channel.offset = channel.lowest;
        continue;
      }
      Output& output = outputs.list[channel.output];
      if (output.copies == 0) {
        const double low = decoder::onCurve<double>(channel.lowest, channel.knee);
        const double peak = material.peak(map, index) > 0 ? material.peak(map, index) : 1;
        output = {.map = map,
                  .channel = index,
                  .low = low,
                  .span = std::max(decoder::onCurve<double>(channel.highest, channel.knee) - low, 1e-6 * peak),
                  .peak = peak,
                  .type = type,
                  .isMask = material.isMask(map, index)};
      }
      ++output.copies;
      output.weight += material.weight(map, index);
      channel.scale = 1 / topOf(type);
    }
  }
  return outputs;
}

std::vector<std::uint16_t> targetsOf(const Material& material, std::span<const Output> outputs, const Layout& layout,
                                     cpu::ThreadPool& pool) {
  std::vector<std::uint16_t> targets(blockCount(layout) * outputs.size() * kBlockTexels);
  for (int mip = 0; mip < layout.mips; ++mip) {
    const Grid& blocks = layout.mip[mip].blocks;
    std::vector rows(pool.threads(), std::vector<std::uint16_t>(blocks.across * kBlockWidth));
    std::vector<std::vector<int>> sources;
    for (const Output& output : outputs) {
      sources.push_back(ordinaryRows(material.image(output.map, mip), output.channel,
                                     material.maps()[output.map].channels[output.channel]));
    }
    pool.forEach(blocks.down, [&](std::size_t band, int thread) {
      for (int y = static_cast<int>(band) * kBlockHeight, end = y + kBlockHeight; y < end; ++y) {
        for (std::size_t index = 0; index < outputs.size(); ++index) {
          const Output& output = outputs[index];
          fillRow(material.image(output.map, mip), output, material.maps()[output.map].channels[output.channel].knee,
                  sources[index][std::min(y, material.height(mip) - 1)], rows[thread]);
          for (int x = 0; x < blocks.across * kBlockWidth; x += kBlockWidth)
            std::copy_n(&rows[thread][x], kBlockWidth, &targets[targetIndex(layout, mip, x, y) + index * kBlockTexels]);
        }
      }
    });
  }
  return targets;
}

std::vector<std::byte> plainMip(const Material& material, std::span<const Output> outputs, int mip) {
  std::vector<std::byte> bytes;
  for (const Output& output : outputs) {
    const Image& image = material.image(output.map, mip);
    const std::size_t first = bytes.size();
    bytes.resize(first + texelsOf(image) * bytesOf(output.type));
    visitSamples(image, [&](const auto* samples) {
      for (std::size_t texel = 0; texel < texelsOf(image); ++texel)
        std::memcpy(&bytes[first + texel * sizeof *samples], samples + texel * image.channels() + output.channel,
                    sizeof *samples);
    });
  }
  return bytes;
}

std::uint64_t plainBytes(const Material& material, std::span<const Output> outputs, int firstMip) {
  std::uint64_t bytes = 0;
  for (int mip = firstMip; mip < material.mips(); ++mip) {
    for (const Output& output : outputs) bytes += texelsOf(material.image(output.map, mip)) * bytesOf(output.type);
  }
  return bytes;
}

}  // namespace minidxnn::encoder

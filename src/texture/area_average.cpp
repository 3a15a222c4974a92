#include "texture/area_average.hpp"

#include "minidxnn/compress.hpp"
#include "texture/samples.hpp"

namespace minidxnn {

AreaTaps::AreaTaps(int from, int to) : from_(from) {
  // In units of which a source texel spans `to`, and a filtered one `from`.
  for (int start = 0; start < from * to; start += from) {
    firsts_.push_back(start / to);
    for (int source = start / to * to; source < start + from; source += to) {
      const int covered = std::min(start + from, source + to) - std::max(start, source);
      weights_.push_back(static_cast<float>(covered) / static_cast<float>(from));
    }
    starts_.push_back(weights_.size());
  }
}

AreaTaps AreaTaps::ofCentres(int from, int to) {
  AreaTaps taps(from);
  const auto firstOf = [&](int index) { return (2 * index * from + to - 1) / (2 * to); };
  for (int index = 0; index < to; ++index) {
    const int count = firstOf(index + 1) - firstOf(index);
    taps.firsts_.push_back(firstOf(index));
    taps.weights_.insert(taps.weights_.end(), count, 1 / static_cast<float>(count));
    taps.starts_.push_back(taps.weights_.size());
  }
  return taps;
}

AreaFilter::AreaFilter(const AreaTaps& across, const AreaTaps& down, int planes, Rows source)
    : across_(across),
      down_(down),
      planes_(planes),
      source_(std::move(source)),
      first_(planes_ * across.from()),
      next_(first_.size()),
      blended_(first_.size()) {}

// A mean is the first value plus the others' weighted differences from it, as the weights' sum is not exactly 1.
const float* AreaFilter::blendRows(int y) {
  const std::span<const float> weights = down_.weights(y);
  const float* first = source_(down_.first(y), first_.data());
  if (weights.size() == 1) return first;
  const auto addRows = [&](auto& sums) {
    std::copy_n(first, sums.size(), sums.begin());
    for (std::size_t tap = 1; tap < weights.size(); ++tap) {
      const float* next = source_(down_.first(y) + static_cast<int>(tap), next_.data());
      const float weight = weights[tap];
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * (next[i] - first[i]);
    }
  };
  // A long sum of floats would lose a lone bright texel.
  constexpr std::size_t kShortSum = 16;
  if (weights.size() <= kShortSum) {
    addRows(blended_);
  } else {
    std::vector<double> sums(blended_.size());
    addRows(sums);
    std::transform(sums.begin(), sums.end(), blended_.begin(), [](double sum) { return static_cast<float>(sum); });
  }
  return blended_.data();
}

void AreaFilter::filterRow(int y, float* row) {
  const float* blended = blendRows(y);
  const std::size_t width = across_.to();
  if (across_.from() == 2 * across_.to()) {
    for (std::size_t i = 0; i < planes_ * width; ++i) row[i] = 0.5F * blended[2 * i] + 0.5F * blended[2 * i + 1];
    return;
  }
  for (int x = 0; x < across_.to(); ++x) {
    const std::span<const float> weights = across_.weights(x);
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      const float* values = blended + plane * across_.from() + across_.first(x);
      double mean = values[0];
      for (std::size_t tap = 1; tap < weights.size(); ++tap) mean += weights[tap] * (values[tap] - values[0]);
      row[plane * width + x] = static_cast<float>(mean);
    }
  }
}

Image cellAverage(const Image& image, int width, int height) {
  Image result(width, height, image.channels(), image.type());
  const AreaTaps across = AreaTaps::ofCentres(image.width(), width);
  const AreaTaps down = AreaTaps::ofCentres(image.height(), height);
  std::vector<float> row(width);
  for (int channel = 0; channel < image.channels(); ++channel) {
    AreaFilter filter(across, down, 1, [&](int y, float* scratch) {
      readChannel(image, y, channel, scratch);
      return scratch;
    });
    for (int y = 0; y < height; ++y) {
      filter.filterRow(y, row.data());
      writeChannel(result, y, channel, row.data());
    }
  }
  return result;
}

Image atOwnSize(Image image, const TextureMap& map) {
  const int width = map.width > 0 ? std::min(map.width, image.width()) : image.width();
  const int height = map.height > 0 ? std::min(map.height, image.height()) : image.height();
  if (width == image.width() && height == image.height()) return image;
  return cellAverage(image, width, height);
}

}  // namespace minidxnn

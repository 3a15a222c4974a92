#include "texture/enlarging.hpp"

#include <cmath>

#include "texture/area_average.hpp"
#include "texture/samples.hpp"

namespace minidxnn {
namespace {

/// Enlarges lines of cells to lines of texels. One serves one thread.
class LineEnlarger {
 public:
  LineEnlarger(int cells, int texels, ValueRange data)
      : taps_(AreaTaps::ofCentres(texels, cells)), data_(data), knots_(cells + 1), left_(texels), fraction_(texels) {
    for (int i = 0; i < texels; ++i) {
      const double centre = std::max(0.0, (i + 0.5) * cells / texels - 0.5);
      left_[i] = static_cast<int>(centre);
      fraction_[i] = centre - left_[i];
    }
  }

  void operator()(std::span<const float> cells, std::span<float> texels) {
    if (cells.size() == texels.size()) {
      std::copy(cells.begin(), cells.end(), texels.begin());
      return;
    }
    // Linear interpolation blurs each cell with an eighth of each neighbour. Sharpening first leaves little to correct.
    const int count = taps_.to();
    for (int cell = 0; cell < count; ++cell) {
      const auto [before, own, after] = around(cells, cell);
      knots_[cell] = std::clamp(own + (2 * own - before - after) / 6, std::min({before, own, after}),
                                std::max({before, own, after}));
    }
    knots_[count] = knots_[count - 1];
    for (std::size_t i = 0; i < texels.size(); ++i) {
      texels[i] = static_cast<float>(knots_[left_[i]] + fraction_[i] * (knots_[left_[i] + 1] - knots_[left_[i]]));
    }
    correct(cells, texels);
  }

 private:
  struct Neighbours {
    double before;
    double own;
    double after;
  };

  Neighbours around(std::span<const float> cells, std::size_t cell) const {
    const float own = cells[cell];
    const auto at = [&](std::size_t other) {
      return data_.holds(own) && data_.holds(cells[other]) ? cells[other] : own;
    };
    return {at(cell > 0 ? cell - 1 : 0), own, at(std::min(cell + 1, cells.size() - 1))};
  }

  double meanOf(int cell, std::span<const float> texels) const {
    const float* values = &texels[taps_.first(cell)];
    const std::span<const float> weights = taps_.weights(cell);
    double mean = values[0];
    for (std::size_t i = 1; i < weights.size(); ++i) mean += weights[i] * (static_cast<double>(values[i]) - values[0]);
    return mean;
  }

  /// Each cell draws its texels towards the lowest or highest value around it, so nothing overshoots.
  void correct(std::span<const float> cells, std::span<float> texels) const {
    for (int cell = 0; cell < taps_.to(); ++cell) {
      const auto [before, own, after] = around(cells, cell);
      const double lowest = std::min({before, own, after});
      const double highest = std::max({before, own, after});
      const std::span<float> covered = texels.subspan(taps_.first(cell), taps_.weights(cell).size());
      for (float& value : covered) value = static_cast<float>(std::clamp<double>(value, lowest, highest));
      const double mean = meanOf(cell, texels);
      if (mean == own) continue;
      const double bound = mean < own ? highest : lowest;
      const double kept = (own - bound) / (mean - bound);
      for (float& value : covered) value = static_cast<float>(bound + (value - bound) * kept);
    }
  }

  AreaTaps taps_;
  ValueRange data_;
  std::vector<double> knots_;
  std::vector<int> left_;
  std::vector<double> fraction_;
};

/// Flattens the rare cell whose texels were all rounded the same way, so that their mean is a level off.
void mendRounding(const Image& image, Image& enlarged) {
  const Image back = cellAverage(enlarged, image.width(), image.height());
  const AreaTaps across = AreaTaps::ofCentres(enlarged.width(), image.width());
  const AreaTaps down = AreaTaps::ofCentres(enlarged.height(), image.height());
  const std::size_t channels = image.channels();
  visitSamples(enlarged, [&]<typename Sample>(Sample* texels) {
    const auto* wanted = reinterpret_cast<const Sample*>(image.bytes().data());
    const auto* got = reinterpret_cast<const Sample*>(back.bytes().data());
    for (std::size_t i = 0, count = texelsOf(image) * channels; i < count; ++i) {
      if (got[i] == wanted[i]) continue;
      const auto x = static_cast<int>(i / channels % image.width());
      const auto y = static_cast<int>(i / channels / image.width());
      for (std::size_t row = 0; row < down.weights(y).size(); ++row) {
        Sample* first = texels + ((down.first(y) + row) * enlarged.width() + across.first(x)) * channels + i % channels;
        for (std::size_t column = 0; column < across.weights(x).size(); ++column) first[column * channels] = wanted[i];
      }
    }
  });
}

}  // namespace

Image enlarge(const Image& image, int width, int height, std::span<const ValueRange> data, int threads) {
  Image result(width, height, image.channels(), image.type());
  const std::size_t columns = image.width();
  for (int channel = 0; channel < image.channels(); ++channel) {
    if (isConstant(image, channel)) {
      const std::vector<float> row(width, valueAt(image, 0, 0, channel));
      for (int y = 0; y < height; ++y) writeChannel(result, y, channel, row.data());
      continue;
    }
    std::vector<float> tall(columns * height);
    for (int y = 0; y < image.height(); ++y) readChannel(image, y, channel, &tall[y * columns]);
    forEachBand(image.width(), height, threads, [&](int first, int end) {
      // As many columns at a time as share a cache line.
      constexpr int kGroup = 16;
      LineEnlarger enlargeLine(image.height(), height, data[channel]);
      std::vector<std::vector<float>> cells(kGroup, std::vector<float>(image.height()));
      std::vector<std::vector<float>> texels(kGroup, std::vector<float>(height));
      for (int x = first; x < end; x += kGroup) {
        const int count = std::min(kGroup, end - x);
        for (int y = 0; y < image.height(); ++y) {
          for (int i = 0; i < count; ++i) cells[i][y] = tall[y * columns + x + i];
        }
        for (int i = 0; i < count; ++i) enlargeLine(cells[i], texels[i]);
        for (int y = 0; y < height; ++y) {
          for (int i = 0; i < count; ++i) tall[y * columns + x + i] = texels[i][y];
        }
      }
    });
    forEachBand(height, width, threads, [&](int first, int end) {
      LineEnlarger enlargeLine(image.width(), width, data[channel]);
      std::vector<float> row(width);
      for (int y = first; y < end; ++y) {
        enlargeLine(std::span(tall).subspan(y * columns, columns), row);
        writeChannel(result, y, channel, row.data());
      }
    });
  }
  if (image.type() != SampleType::Float32) mendRounding(image, result);
  return result;
}

}  // namespace minidxnn

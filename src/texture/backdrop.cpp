#include "texture/backdrop.hpp"

#include <array>
#include <cmath>

#include "texture/content.hpp"

namespace minidxnn {
namespace {

using Color = std::array<float, 3>;

/// A sample of the colours that lie where the mask is near `level`.
std::vector<Color> colorsUnder(const Image& mask, int channel, float level, const Image& picture) {
  std::vector<Color> colors;
  const int step = colorChannels(picture.channels()) / 3;
  for (const auto [x, y] : spreadTexels(mask, 1 << 12)) {
    if (std::abs(valueAt(mask, x, y, channel) - level) > 0.03F) continue;
    const int u = (2 * x + 1) * picture.width() / (2 * mask.width());
    const int v = (2 * y + 1) * picture.height() / (2 * mask.height());
    colors.push_back({valueAt(picture, u, v, 0), valueAt(picture, u, v, step), valueAt(picture, u, v, 2 * step)});
  }
  return colors;
}

Color medianOf(std::vector<Color> colors) {
  Color median{};
  for (std::size_t c = 0; c < median.size(); ++c) {
    const auto middle = colors.begin() + std::ssize(colors) / 2;
    std::nth_element(colors.begin(), middle, colors.end(), [&](const Color& a, const Color& b) { return a[c] < b[c]; });
    median[c] = (*middle)[c];
  }
  return median;
}

double shareNear(std::span<const Color> colors, const Color& wanted, float levels) {
  const auto isNear = [&](const Color& color) {
    return std::ranges::equal(color, wanted, [&](float a, float b) { return std::abs(a - b) <= levels / 255; });
  };
  return static_cast<double>(std::ranges::count_if(colors, isNear)) / static_cast<double>(colors.size());
}

/// Whether `behind` is one plain colour, against which `subject` stands out. Two flat colours are a pattern, unless the
/// one behind is black or white.
bool isBackdrop(const std::vector<Color>& behind, const std::vector<Color>& subject) {
  const Color fill = medianOf(behind);
  const bool blank = std::ranges::max(fill) < 0.03F || std::ranges::min(fill) > 0.97F;
  const float levels = blank ? kLossyLevels : 2.5F;
  return shareNear(behind, fill, levels) > 0.7 && shareNear(subject, fill, levels) < 0.5 &&
         (blank || shareNear(subject, medianOf(subject), levels) < 0.7);
}

}  // namespace

Backdrop backdropOf(const Image& mask, int channel, const Image& picture) {
  const std::vector<Color> hidden = colorsUnder(mask, channel, 0, picture);
  const std::vector<Color> shown = colorsUnder(mask, channel, 1, picture);
  if (hidden.empty() || shown.empty()) return Backdrop::Unknown;
  if (isBackdrop(hidden, shown)) return Backdrop::UnderZeros;
  return isBackdrop(shown, hidden) ? Backdrop::UnderOnes : Backdrop::None;
}

}  // namespace minidxnn

// Whether a material's maps tile.

#include <algorithm>
#include <cmath>

#include "minidxnn/compress.hpp"
#include "texture/samples.hpp"

namespace minidxnn {
namespace {

/// Whether the step from the last row, or column, to the first is like those beside it, or like the largest inside: a
/// wall is often cut along a joint.
bool tiles(const Image& image, bool rows) {
  const int lines = rows ? image.height() : image.width();
  const int length = rows ? image.width() : image.height();
  if (lines < 2) return true;
  const std::size_t channels = image.channels();
  const std::size_t rowStride = channels * image.width();
  std::vector<double> steps(lines);
  visitSamples(image, [&](auto* samples) {
    for (int along = 0; along < length; along += length / 64 | 1) {
      const auto at = [&](int line) {
        return samples + (rows ? line : along) * rowStride + (rows ? along : line) * channels;
      };
      for (int line = 0; line < lines; ++line) {
        const auto* first = at(line);
        const auto* second = at(line + 1 < lines ? line + 1 : 0);
        for (std::size_t c = 0; c < channels; ++c) steps[line] += std::abs(static_cast<double>(first[c]) - second[c]);
      }
    }
  });
  return steps.back() <=
         std::max(steps[0] + steps[lines - 2], 1.25 * *std::max_element(steps.begin(), steps.end() - 1));
}

}  // namespace

Edge guessEdge(std::span<const SourceMap> maps) {
  // Wrapping what does not tile spoils half a texel, but clamping what does smears all that lies past the edge.
  const auto allTile = [&](bool rows) {
    return std::all_of(maps.begin(), maps.end(), [&](const SourceMap& map) { return tiles(map.image, rows); });
  };
  return allTile(false) || allTile(true) ? Edge::Wrap : Edge::Clamp;
}

}  // namespace minidxnn

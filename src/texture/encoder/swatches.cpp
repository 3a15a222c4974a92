#include "texture/encoder/swatches.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

constexpr int kFlatSide = 4;
/// In levels. BC1 rounds a flat colour by about as much.
constexpr int kTolerance = 3;

const std::uint8_t* texelAt(const Image& image, int x, int y) {
  return reinterpret_cast<const std::uint8_t*>(image.bytes().data()) +
         (static_cast<std::size_t>(y) * image.width() + x) * image.channels();
}

std::uint32_t colorAt(const Image& image, int x, int y) {
  std::uint32_t color = 0;
  std::memcpy(&color, texelAt(image, x, y), image.channels());
  return color;
}

bool isFlatSquare(const Image& image, int left, int top) {
  const std::uint32_t color = colorAt(image, left, top);
  for (int i = 1; i < kFlatSide * kFlatSide; ++i) {
    if (colorAt(image, left + i % kFlatSide, top + i / kFlatSide) != color) return false;
  }
  return true;
}

bool liesInFlatSquare(const Image& image, int x, int y) {
  for (int top = std::max(y + 1 - kFlatSide, 0); top <= std::min(y, image.height() - kFlatSide); ++top) {
    for (int left = std::max(x + 1 - kFlatSide, 0); left <= std::min(x, image.width() - kFlatSide); ++left) {
      if (isFlatSquare(image, left, top)) return true;
    }
  }
  return false;
}

/// Whether the runs of a texel's colour along its row and column span a rectangle whose corners have it too.
bool liesInRectangle(const Image& image, int x, int y) {
  const std::uint32_t color = colorAt(image, x, y);
  const auto has = [&](int column, int row) {
    return column >= 0 && column < image.width() && row >= 0 && row < image.height() &&
           colorAt(image, column, row) == color;
  };
  const auto reach = [&](int across, int down) {
    int steps = 0;
    while (has(x + (steps + 1) * across, y + (steps + 1) * down)) ++steps;
    return steps;
  };
  const int left = x - reach(-1, 0);
  const int right = x + reach(1, 0);
  const int top = y - reach(0, -1);
  const int bottom = y + reach(0, 1);
  return std::min(right - left, bottom - top) + 1 >= kFlatSide && has(left, top) && has(right, top) &&
         has(left, bottom) && has(right, bottom);
}

/// One channel of one tile, of which the part within the mip counts.
struct TileChannel {
  TexelPosition corner;
  int channel;
  std::uint32_t place;
  bool isMask;

  template <typename Visit>
  void forEachTexel(const Image& image, const Visit& visit) const {
    for (int y = corner.y; y < std::min(corner.y + kSide, image.height()); ++y) {
      for (int x = corner.x; x < std::min(corner.x + kSide, image.width()); ++x)
        visit(x, y, std::uint64_t{1} << ((y - corner.y) * kSide + x - corner.x));
    }
  }
};

/// `band` is decoded, and starts at row `top`.
void mend(const TileChannel& tile, const Image& image, const Image& band, int top, std::vector<Patch>& patches) {
  std::uint64_t mended = 0;
  tile.forEachTexel(image, [&](int x, int y, std::uint64_t bit) {
    const int sample = texelAt(image, x, y)[tile.channel];
    if ((mended & bit) != 0 || std::abs(texelAt(band, x, y - top)[tile.channel] - sample) <= kTolerance) return;
    // A mask has patches of its own for 0 and 1.
    if ((tile.isMask && (sample == 0 || sample == 255)) || !liesInFlatSquare(image, x, y)) return;
    // A patch costs the same for any mask, so it takes all the texels that have its value.
    Patch& patch = patches.emplace_back(Patch{tile.place, 0, static_cast<float>(sample)});
    tile.forEachTexel(image, [&](int otherX, int otherY, std::uint64_t otherBit) {
      if (texelAt(image, otherX, otherY)[tile.channel] == sample) patch.mask |= otherBit;
    });
    mended |= patch.mask;
  });
}

}  // namespace

bool hasSwatches(const Material& material, std::size_t map) {
  const Image& image = material.image(map, 0);
  if (image.type() != SampleType::Uint8) return false;
  const std::vector<TexelPosition> texels = spreadTexels(image, 1 << 11);
  std::map<std::uint32_t, std::size_t> counts;
  std::size_t all = 0;
  std::size_t commonest = 0;
  for (const auto [x, y] : texels) {
    if (!liesInRectangle(image, x, y)) continue;
    commonest = std::max(commonest, ++counts[colorAt(image, x, y)]);
    ++all;
  }
  return 4 * (all - commonest) >= texels.size();
}

void addSwatchPatches(const Device& device, const Texture& texture, const Material& material, std::size_t map,
                      Patches& patches) {
  constexpr int kRowsAtOnce = 64 * kSide;
  int firstChannel = 0;
  for (std::size_t i = 0; i < map; ++i) firstChannel += material.image(i, 0).channels();
  TextureDecoder decoder(device, texture);
  for (int mip = 0; mip < std::ssize(patches); ++mip) {
    const Image& image = material.image(map, mip);
    std::uint32_t place = firstChannel;
    for (int top = 0; top < image.height(); top += kRowsAtOnce) {
      const int rows = std::min(kRowsAtOnce, image.height() - top);
      const std::vector<Image> bands = decoder.decode(mip, {0, top, image.width(), rows});
      for (int y = top; y < top + rows; y += kSide) {
        for (int x = 0; x < image.width(); x += kSide, place += kMaxTextureChannels) {
          for (int c = 0; c < image.channels(); ++c)
            mend({{x, y}, c, place + c, material.isMask(map, c)}, image, bands[map], top, patches[mip]);
        }
      }
    }
    std::ranges::stable_sort(patches[mip], {}, &Patch::place);
  }
}

}  // namespace minidxnn::encoder

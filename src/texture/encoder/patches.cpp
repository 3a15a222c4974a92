#include "texture/encoder/patches.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/rounding.hpp"
#include "texture/encoder/coverage_patches.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// Gathers texels of one tile, channel and value into one patch.
class PatchSet {
 public:
  explicit PatchSet(int width) : tilesAcross_(divideUp(width, kSide)) {}

  std::uint32_t placeOf(int x, int y, int channel) const {
    return static_cast<std::uint32_t>((y / kSide * tilesAcross_ + x / kSide) * kMaxTextureChannels + channel);
  }
  static int bitOf(int x, int y) { return y % kSide * kSide + x % kSide; }

  void add(const Patch& patch) { masks_[{patch.place, patch.value}] |= patch.mask; }
  void set(int x, int y, int channel, float value) {
    add({placeOf(x, y, channel), std::uint64_t{1} << bitOf(x, y), value});
  }

  std::size_t size() const { return masks_.size(); }

  void addTo(std::vector<Patch>& patches) const {
    for (const auto& [key, mask] : masks_) patches.push_back({key.first, mask, key.second});
    std::stable_sort(patches.begin(), patches.end(), [](const Patch& a, const Patch& b) { return a.place < b.place; });
  }

 private:
  int tilesAcross_;
  std::map<std::pair<std::uint32_t, float>, std::uint64_t> masks_;
};

/// Calls visit(map, its channel, the channel among all).
template <typename Visit>
void forEachChannel(const std::vector<TextureMap>& maps, const Visit& visit) {
  int index = 0;
  for (std::size_t map = 0; map < maps.size(); ++map) {
    for (int channel = 0; channel < std::ssize(maps[map].channels); ++channel) visit(map, channel, index++);
  }
}

/// Calls visit(map, its channel, the channel among all, the row, the decoded band that has it, that band's first row).
template <typename Visit>
void forEachDecodedRow(TextureDecoder& decoder, const Texture& texture, int mip, const Visit& visit) {
  constexpr int kRowsAtOnce = 512;
  for (int top = 0; top < texture.height(mip); top += kRowsAtOnce) {
    const int rows = std::min(kRowsAtOnce, texture.height(mip) - top);
    const std::vector<Image> bands = decoder.decode(mip, {0, top, texture.width(mip), rows});
    forEachChannel(texture.maps(), [&](std::size_t map, int channel, int index) {
      for (int y = top; y < top + rows; ++y) visit(map, channel, index, y, bands[map], top);
    });
  }
}

/// The value that a texel of a mask must be set to, if any.
std::optional<float> mended(int target, float decoded, const TextureChannel& channel, float cutoff) {
  if (target == kSolidLow ? decoded != 0 : target == kSolidLow + 1 && channel.lowest == 0 && decoded >= cutoff)
    return 0.0F;
  if (target == kSolidHigh ? decoded != 1 : target == kSolidHigh - 1 && channel.highest == 1 && decoded < cutoff)
    return 1.0F;
  return {};
}

/// A value as the map holds it: a whole sample, or a float.
float sampleOf(float value, SampleType type) {
  return type == SampleType::Float32 ? value : std::round(value * topOf(type));
}

float valueOfTarget(int target, const TextureChannel& channel) {
  return std::lerp(channel.lowest, channel.highest,
                   std::clamp(static_cast<float>(target - 1) / kTargetSteps, 0.0F, 1.0F));
}

/// The least error in a map of light that is worth a patch: 16 levels, or four times an HDR map's mean.
float leastLightError(const Material& material, std::size_t map) {
  const Image& image = material.image(map, 0);
  if (image.type() != SampleType::Float32) return 16.0F / 255;
  const std::vector<TexelPosition> texels = spreadTexels(image, 1 << 14);
  const int colors = colorChannels(image.channels());
  double sum = 0;
  for (const auto [x, y] : texels) {
    for (int c = 0; c < colors; ++c)
      sum += std::abs(std::min(valueAt(image, x, y, c), material.maps()[map].channels[c].highest));
  }
  return std::max(static_cast<float>(4 * sum / colors / static_cast<double>(texels.size())), 1e-30F);
}

struct WrongLight {
  float weight;
  int mip, x, y, channel;
  float sample;
};

/// Keeps the `count` that weigh most, in that order.
void keepWorst(std::vector<WrongLight>& lights, std::size_t count) {
  std::ranges::stable_sort(lights, std::greater(), &WrongLight::weight);
  lights.resize(std::min(lights.size(), count));
}

}  // namespace

bool isLight(const TextureMap& map) {
  const Meaning first = map.channels.front().meaning;
  const bool emits = first == Meaning::EmissiveR || first == Meaning::EmissiveGrey;
  return (emits || (map.role == MapRole::Color && map.type == SampleType::Float32)) &&
         std::ranges::any_of(map.channels, [](const TextureChannel& channel) { return channel.output >= 0; });
}

void addLightPatches(const Device& device, const Texture& texture, const Material& material, double bytes,
                     Patches& patches) {
  constexpr float kLeastShare = 0.1F;  // Of the texel's own light.
  const auto room = static_cast<std::size_t>(std::max(bytes, 0.0) / kPatchBytes);
  if (room == 0 || std::ranges::none_of(texture.maps(), isLight)) return;
  std::vector<float> least;
  for (const TextureMap& map : texture.maps())
    least.push_back(isLight(map) ? leastLightError(material, least.size()) : 0);

  // Texels of one tile and value share a patch.
  const std::size_t candidates = 4 * room;
  TextureDecoder decoder(device, texture);
  std::vector<WrongLight> wrong;
  std::vector<float> expected(texture.width());
  std::vector<float> actual(texture.width());
  for (int mip = 0; mip < std::ssize(patches); ++mip) {
    forEachDecodedRow(
        decoder, texture, mip, [&](std::size_t map, int channel, int index, int y, const Image& band, int top) {
          if (least[map] == 0 || channel >= colorChannels(band.channels())) return;
          readChannel(material.image(map, mip), y, channel, expected.data());
          readChannel(band, y - top, channel, actual.data());
          for (int x = 0; x < band.width(); ++x) {
            const float error = std::abs(actual[x] - expected[x]);
            if (error <= std::max(least[map], kLeastShare * std::max(actual[x], expected[x]))) continue;
            wrong.push_back(
                {std::ldexp(error / least[map], mip), mip, x, y, index, sampleOf(expected[x], band.type())});
          }
          if (wrong.size() > 4 * candidates) keepWorst(wrong, candidates);
        });
  }
  keepWorst(wrong, candidates);

  std::vector<PatchSet> sets;
  sets.reserve(patches.size());
  for (int mip = 0; mip < std::ssize(patches); ++mip) sets.emplace_back(texture.width(mip));
  std::size_t used = 0;
  for (auto light = wrong.begin(); light != wrong.end() && used < room; ++light) {
    PatchSet& set = sets[light->mip];
    used -= set.size();
    set.set(light->x, light->y, light->channel, light->sample);
    used += set.size();
  }
  for (std::size_t mip = 0; mip < sets.size(); ++mip) sets[mip].addTo(patches[mip]);
}

Patches outlierPatches(const Material& material, int mips) {
  Patches patches(mips);
  std::vector<float> row(material.width());
  for (int mip = 0; mip < mips; ++mip) {
    PatchSet set(material.width(mip));
    forEachChannel(material.maps(), [&](std::size_t map, int channel, int index) {
      const TextureChannel& range = material.maps()[map].channels[channel];
      for (int y = 0; material.maps()[map].type == SampleType::Float32 && y < material.height(mip); ++y) {
        readChannel(material.image(map, mip), y, channel, row.data());
        for (int x = 0; x < material.width(mip); ++x) {
          if (row[x] < range.lowest || row[x] > range.highest) set.set(x, y, index, row[x]);
        }
      }
    });
    set.addTo(patches[mip]);
  }
  return patches;
}

void addMaskPatches(const Device& device, const Texture& texture, std::span<const Part> parts, double coverageBytes,
                    Patches& patches) {
  TextureDecoder decoder(device, texture);
  std::vector<float> row(texture.width());
  auto spare = static_cast<std::size_t>(std::max(coverageBytes, 0.0) / kPatchBytes);
  // The small mips go first: they need few patches, and lose most.
  for (int mip = static_cast<int>(patches.size()) - 1; mip >= 0; --mip) {
    const int width = texture.width(mip);
    PatchSet set(width);
    std::map<std::size_t, CoveragePatches> cutouts;  // By map.
    forEachDecodedRow(
        decoder, texture, mip, [&](std::size_t map, int channel, int index, int y, const Image& band, int top) {
          const TextureMap& described = texture.maps()[map];
          const int output = described.channels[channel].output;
          if (output < 0 || !parts[output / kPlanes].outputs[output % kPlanes].isMask) return;
          const Part& part = parts[output / kPlanes];
          const TextureChannel& range = described.channels[channel];
          CoveragePatches* const cutout =
              described.cutoff > 0 && range.meaning == Meaning::Opacity
                  ? &cutouts.try_emplace(map, described.cutoff * topOf(described.type)).first->second
                  : nullptr;
          readChannel(band, y - top, channel, row.data());
          for (int x = 0; x < width; ++x) {
            const int target = part.targets.at(mip, x, y, output % kPlanes);
            const auto value = mended(target, row[x], range, described.cutoff > 0 ? described.cutoff : 0.5F);
            if (value) set.set(x, y, index, *value * topOf(described.type));
            if (cutout == nullptr) continue;
            cutout->see(set.placeOf(x, y, index), PatchSet::bitOf(x, y),
                        sampleOf(valueOfTarget(target, range), described.type),
                        sampleOf(value.value_or(row[x]), described.type));
          }
        });
    for (const auto& [map, cutout] : cutouts) {
      for (const Patch& patch : cutout.choose(spare, texture.maps()[map].type != SampleType::Float32)) {
        set.add(patch);
        --spare;
      }
    }
    set.addTo(patches[mip]);
  }
}

std::uint64_t bytesOf(const Patches& patches) {
  std::uint64_t bytes = 0;
  for (const std::vector<Patch>& mip : patches) bytes += mip.size() * kPatchBytes;
  return bytes;
}

}  // namespace minidxnn::encoder

#include "texture/encoder/aims.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"
#include "texture/encoder/goals.hpp"

namespace minidxnn::encoder {
namespace {

/// Beyond this PSNR, the rounding of an integer network's planes costs more than a float network's weights.
constexpr double kIntegerCeiling = 54;

/// The decibels that constant channels add to a map's PSNR. Training counts them, and a floor does not.
double dilutionOf(const TextureMap& map) {
  const auto varying = std::ranges::count_if(map.channels, [](const TextureChannel& each) { return each.output >= 0; });
  return varying == 0 ? 0 : 10 * std::log10(static_cast<double>(map.channels.size()) / static_cast<double>(varying));
}

}  // namespace

MipShortfalls shortfallsOf(std::span<const MipQuality> mips) {
  const std::vector<double>& first = mips.front().mapPsnr;
  MipShortfalls shortfalls(mips.size(), std::vector<double>(first.size()));
  for (std::size_t mip = 1; mip < mips.size(); ++mip) {
    for (std::size_t map = 0; map < first.size(); ++map)
      shortfalls[mip][map] = mipFloor(first[map]) - mips[mip].mapPsnr[map];
  }
  return shortfalls;
}

Aims::Aims(const Material& material, const CompressOptions& options, const Encoder& encoder, Preset preset, double cap)
    : material_(material),
      request_{.preset = preset, .small = options.decoder == DecoderSize::Small, .seed = options.seed, .cap = cap} {
  // Training's last steps may lose a little.
  constexpr double kMargin = 0.4;
  // A deep map should be clearly better than 8 bits, though any gain will do.
  constexpr double kPrecisionMargin = 1.3;
  const bool keepsPrecision = !options.bitsPerTexel && options.network != NetworkType::Integer;
  bool allAreGiven = true;
  for (std::size_t index = 0; index < material.maps().size(); ++index) {
    const TextureMap& map = material.maps()[index];
    require(options.network != NetworkType::Integer || map.type != SampleType::Float32,
            "{} has float samples, which an integer network cannot give", map.name);
    const std::optional<double> given = material.psnrFloor(index);
    const std::optional<double> floor = given || !keepsPrecision ? given : precisionFloor(material, index);
    if (map.type != SampleType::Uint8 || floor > kIntegerCeiling) request_.integer = false;
    const double margin = given ? kMargin + dilutionOf(map) : kPrecisionMargin;
    floors_.push_back(floor);
    request_.floors.push_back(floor ? std::optional(*floor + margin) : std::nullopt);
    allAreGiven &= given.has_value();
  }
  if (options.network) request_.integer = options.network == NetworkType::Integer;
  if (allAreGiven) return;
  request_.budget = options.bitsPerTexel ? cap : encoder.leastSize(request_.integer) + defaultBudget(material);
  request_.floorsAreExtra = !options.bitsPerTexel && hasFloors();
}

bool Aims::keptPrecision(std::size_t map) const {
  return floors_[map] && !material_.psnrFloor(map) && reached_[map] >= *floors_[map];
}

std::optional<Aims::Shortfall> Aims::raise(std::span<const MipQuality> mips) {
  if (!hasFloors()) return {};
  const MipQuality& quality = mips.front();
  reached_ = quality.mapPsnr;
  std::optional<Shortfall> worst;
  for (std::size_t map = 0; map < floors_.size(); ++map) {
    const bool isGiven = material_.psnrFloor(map).has_value();
    if (isGiven) reached_[map] = quality.mapErrors[map].strictPsnr;
    // A draft only aims at the precision that nobody asked for.
    if (!floors_[map] || (!isGiven && request_.preset == Preset::Draft)) continue;
    const Shortfall own{map, *floors_[map], reached_[map]};
    if (own.gap() <= 0) continue;
    *request_.floors[map] += 1.3 * own.gap() + 0.2;
    if (!worst || own.gap() > worst->gap()) worst = own;
  }
  return worst;
}

bool Aims::lower() {
  constexpr double kAmple = 1.5;
  if (request_.budget) return false;
  double least = INFINITY;
  for (std::size_t map = 0; map < floors_.size(); ++map) least = std::min(least, reached_[map] - *floors_[map]);
  if (least < kAmple || least > 10 * kAmple) return false;
  for (std::optional<double>& floor : request_.floors) *floor -= least - 0.5;
  return true;
}

bool Aims::raiseMips(const MipShortfalls& shortfalls) {
  request_.mipRaises.resize(shortfalls.size(), std::vector<double>(floors_.size()));
  bool any = false;
  for (std::size_t mip = 1; mip < shortfalls.size(); ++mip) {
    for (std::size_t map = 0; map < floors_.size(); ++map) {
      // One that came close may fall short in another run.
      request_.mipRaises[mip][map] += std::max(shortfalls[mip][map] + 0.7, 0.0);
      any |= shortfalls[mip][map] > 0;
    }
  }
  return any;
}

void Aims::allowFloats(std::size_t map) {
  if (*request_.floors[map] > kIntegerCeiling) request_.integer = false;
}

}  // namespace minidxnn::encoder

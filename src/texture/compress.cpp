#include "minidxnn/compress.hpp"

#include <algorithm>
#include <cmath>

#include "engine/access.hpp"
#include "minidxnn/compression_device.hpp"
#include "support/require.hpp"
#include "texture/encoder/encoder.hpp"
#include "texture/encoder/goals.hpp"
#include "texture/encoder/memory.hpp"
#include "texture/filtered/compress.hpp"
#include "texture/quality.hpp"

namespace minidxnn {
namespace {

using encoder::Request;

/// Beyond this PSNR, the rounding of an integer network's planes costs more than a float network's weights.
constexpr double kIntegerCeiling = 54;
constexpr int kAttempts = 4;

/// The decibels that constant channels add to a map's PSNR. Training counts them, and a floor does not.
double dilutionOf(const TextureMap& map) {
  const auto varying = std::ranges::count_if(map.channels, [](const TextureChannel& each) { return each.output >= 0; });
  return varying == 0 ? 0 : 10 * std::log10(static_cast<double>(map.channels.size()) / static_cast<double>(varying));
}

/// Turns what the user asks for into runs of the encoder. One is nearly always enough.
class Search {
 public:
  Search(const Device& device, std::span<const SourceMap> maps, const Material& material,
         const CompressOptions& options)
      : device_(device),
        maps_(maps),
        material_(material),
        options_(options),
        encoder_(device, material, options),
        texels_(static_cast<double>(material.width()) * material.height()),
        cap_(options.bitsPerTexel ? std::floor(*options.bitsPerTexel * texels_ / 8) : INFINITY) {
    for (std::size_t map = 0; map < maps.size(); ++map) {
      const bool isFree = !options.bitsPerTexel && options.network != NetworkType::Integer;
      floors_.push_back(material.psnrFloor(map) || !isFree ? material.psnrFloor(map)
                                                           : encoder::precisionFloor(material, map));
    }
  }

  Texture run() {
    Request request = firstRequest();
    const double plainSize = encoder_.plainSize(request.integer);
    const double leastSize = encoder_.leastSize(request.integer);
    requireRoom(std::min(plainSize, leastSize));
    // Samples as they are have no error, and a network would not pay for itself in much less.
    if (plainSize <= std::min(request.budget.value_or(leastSize + 512), cap_) || leastSize > cap_)
      return plain(request.integer);

    double reserve = isPatched() ? std::min(kMaskShare * cap_, cap_ - leastSize) : 0;
    if (!std::isfinite(cap_)) reserve = 0;
    std::optional<Texture> generous;  // Above every floor, and by too much.
    for (int attempt = 1;; ++attempt) {
      Texture texture = encoder_.encode(request, reserve);
      const auto size = static_cast<double>(texture.fileSize());
      if (size >= plainSize && plainSize <= cap_) return plain(request.integer);
      if (size > cap_) {
        const double needed = leastSize + encoder_.maskBytes();
        require(attempt < 2 * kAttempts && reserve < cap_ - leastSize,
                "{} bits per texel cannot keep the masks exact, which takes about {:.3g}; allow more, or say that "
                "alpha is data",
                *options_.bitsPerTexel, 8 * needed / texels_ * 1.3);
        reserve = std::min(1.3 * std::max(encoder_.maskBytes(), reserve), cap_ - leastSize);
        continue;
      }
      const std::optional<Shortfall> worst = raiseAims(texture, request);
      const bool lacksMips = request.preset != Preset::Draft && raiseMips(texture, request);
      if (!worst && lacksMips && attempt < kAttempts) continue;
      if (!worst && attempt == 1 && lowerAims(request)) {
        generous = std::move(texture);
        continue;
      }
      if (generous && (worst ? attempt >= kAttempts - 1 : generous->fileSize() < texture.fileSize()))
        return noted(*generous, request);
      if (!worst && lacksMips) texture = withMipsMended(std::move(texture));
      if (!worst) return noted(std::move(texture), request);
      if (attempt < kAttempts) {
        if (!options_.network && request.integer && *request.floors[worst->map] > kIntegerCeiling &&
            encoder_.leastSize(false) + reserve <= cap_)
          request.integer = false;
        continue;
      }
      require(plainSize <= cap_,
              "{} bits per texel do not bring {} to {} dB: it reached {:.2f}; allow more bits, ask for less, or use a "
              "slower preset",
              options_.bitsPerTexel.value_or(0), maps_[worst->map].name, *floors_[worst->map], worst->psnr);
      note(
          fmt::format("no network brings {} to {:.1f} dB, so every sample is stored exactly; a size or a lower PSNR "
                      "makes the file smaller",
                      maps_[worst->map].name, *floors_[worst->map]));
      return plain(request.integer);
    }
  }

 private:
  /// What is kept back at first for the patches of masks and lamps.
  static constexpr double kMaskShare = 0.01;

  struct Shortfall {
    std::size_t map;
    double psnr;
  };

  bool isPatched() const { return encoder_.hasMasks() || std::ranges::any_of(material_.maps(), encoder::isLight); }

  Request firstRequest() const {
    // Training's last steps may lose a little.
    constexpr double kMargin = 0.4;
    // A deep map should be clearly better than 8 bits, though any gain will do.
    constexpr double kPrecisionMargin = 1.3;
    Request request{.preset = options_.preset.value_or(defaultPreset(device_)),
                    .small = options_.decoder == DecoderSize::Small,
                    .seed = options_.seed,
                    .cap = cap_};
    bool everyMapHasOne = true;
    for (std::size_t index = 0; index < maps_.size(); ++index) {
      const TextureMap& map = material_.maps()[index];
      require(options_.network != NetworkType::Integer || map.type != SampleType::Float32,
              "{} has float samples, which an integer network cannot give", map.name);
      if (map.type != SampleType::Uint8 || floors_[index] > kIntegerCeiling) request.integer = false;
      const double margin = material_.psnrFloor(index) ? kMargin + dilutionOf(map) : kPrecisionMargin;
      request.floors.push_back(floors_[index] ? std::optional(*floors_[index] + margin) : std::nullopt);
      everyMapHasOne &= material_.psnrFloor(index).has_value();
    }
    if (options_.network) request.integer = options_.network == NetworkType::Integer;
    if (everyMapHasOne) return request;
    request.budget =
        options_.bitsPerTexel ? cap_ : encoder_.leastSize(request.integer) + encoder::defaultBudget(material_);
    request.floorsAreExtra = !options_.bitsPerTexel && std::any_of(floors_.begin(), floors_.end(),
                                                                   [](const auto& floor) { return floor.has_value(); });
    return request;
  }

  void requireRoom(double least) const {
    // Rounded up to three digits, with a margin for reading the digits back.
    const double rate = 8 * least / texels_ * (1 + 1e-9);
    const double unit = std::pow(10.0, std::floor(std::log10(rate)) - 2);
    require(cap_ >= least,
            "{} bits per texel allow {} bytes, but this texture takes at least {}; the smallest budget that works is "
            "{:g} bits per texel",
            options_.bitsPerTexel.value_or(0), cap_, least, std::ceil(rate / unit) * unit);
  }

  /// Aims higher for each map that is below its floor, and returns the one that is furthest below.
  std::optional<Shortfall> raiseAims(const Texture& texture, Request& request) {
    if (std::none_of(floors_.begin(), floors_.end(), [](const auto& floor) { return floor.has_value(); })) return {};
    const MipQuality quality = compareMips(judgeFor(device_), texture, maps_, 1).front();
    reached_ = quality.mapPsnr;
    for (std::size_t map = 0; map < maps_.size(); ++map) {
      if (material_.psnrFloor(map)) reached_[map] = quality.mapErrors[map].strictPsnr;
    }
    std::optional<Shortfall> worst;
    for (std::size_t map = 0; map < maps_.size(); ++map) {
      // A draft only aims at the precision that nobody asked for.
      const bool isBinding = material_.psnrFloor(map) || (floors_[map] && request.preset != Preset::Draft);
      if (!isBinding || reached_[map] >= *floors_[map]) continue;
      *request.floors[map] += 1.3 * (*floors_[map] - reached_[map]) + 0.2;
      if (!worst || *floors_[map] - reached_[map] > *floors_[worst->map] - worst->psnr) worst = {map, reached_[map]};
    }
    return worst;
  }

  /// If the floors alone decide the size, and every map is well above its own. Returns whether it did.
  bool lowerAims(Request& request) const {
    constexpr double kAmple = 1.5;
    if (request.budget) return false;
    double least = INFINITY;
    for (std::size_t map = 0; map < maps_.size(); ++map) least = std::min(least, reached_[map] - *floors_[map]);
    if (least < kAmple || least > 10 * kAmple) return false;
    for (std::optional<double>& floor : request.floors) *floor -= least - 0.5;
    return true;
  }

  /// Aims higher for each smaller mip that fell short, and returns whether any did.
  bool raiseMips(const Texture& texture, Request& request) const {
    std::vector<std::vector<double>> shortfalls = encoder_.mipShortfalls();
    // Training sees neither a smaller map at its own size, nor the patches, which raise mip 0 and with it the floor.
    const auto isSmaller = [](const TextureMap& map) { return map.width > 0; };
    if (shortfalls.size() > 1 && (isPatched() || std::ranges::any_of(texture.maps(), isSmaller))) {
      const std::vector<MipQuality> quality =
          compareMips(judgeFor(device_), texture, maps_, static_cast<int>(shortfalls.size()));
      for (std::size_t mip = 1; mip < shortfalls.size(); ++mip) {
        for (std::size_t map = 0; map < maps_.size(); ++map)
          shortfalls[mip][map] = encoder::mipFloor(quality[0].mapPsnr[map]) - quality[mip].mapPsnr[map];
      }
    }
    request.mipRaises.resize(shortfalls.size(), std::vector<double>(maps_.size()));
    bool any = false;
    for (std::size_t mip = 1; mip < shortfalls.size(); ++mip) {
      for (std::size_t map = 0; map < maps_.size(); ++map) {
        // One that came close may fall short in another run.
        request.mipRaises[mip][map] += std::max(shortfalls[mip][map] + 0.7, 0.0);
        any |= shortfalls[mip][map] > 0;
      }
    }
    return any;
  }

  /// The last resort for mips that no run brings to their floor: they are stored exactly, if the cap allows it.
  Texture withMipsMended(Texture texture) {
    const std::vector<MipQuality> quality = compareMips(judgeFor(device_), texture, maps_, texture.mips());
    for (int mip = 1; mip < std::ssize(encoder_.mipShortfalls()); ++mip) {
      for (std::size_t map = 0; map < maps_.size(); ++map) {
        const double floor = encoder::mipFloor(quality[0].mapPsnr[map]);
        if (quality[mip].mapPsnr[map] >= floor) continue;
        Texture exact = encoder_.withPlainMipsFrom(mip);
        if (static_cast<double>(exact.fileSize()) <= cap_) return exact;
        note(fmt::format(
            "{} has only {:.1f} dB in mip {}, where {:.1f} are aimed at; more bits or a slower preset may help",
            maps_[map].name, quality[mip].mapPsnr[map], mip, floor));
        return texture;
      }
    }
    return texture;
  }

  void note(const std::string& text) const {
    if (options_.note) options_.note(text);
  }

  bool leavesBudget(const Texture& texture) const {
    return options_.bitsPerTexel && !options_.psnr && static_cast<double>(texture.fileSize()) < 0.9 * cap_;
  }
  double rateOf(const Texture& texture) const { return 8 * static_cast<double>(texture.fileSize()) / texels_; }

  Texture plain(bool integer) const {
    Texture texture = encoder_.plain(integer);
    if (leavesBudget(texture))
      note(fmt::format("{:.3g} bits per texel hold every sample exactly, so the rest of the budget is not spent",
                       rateOf(texture)));
    return texture;
  }

  Texture noted(Texture texture, const Request& request) const {
    if (leavesBudget(texture)) {
      note(
          fmt::format("only {:.3g} bits per texel are spent, since more would gain little; {:.3g} would hold "
                      "every sample exactly",
                      rateOf(texture), 8 * encoder_.plainSize(request.integer) / texels_ * 1.005));
    }
    for (std::size_t map = 0; map < maps_.size(); ++map) {
      if (floors_[map] && !material_.psnrFloor(map) && reached_[map] >= *floors_[map])
        note(fmt::format(
            "{} keeps more than 8 bits of precision; a size or a PSNR of your own can make the file smaller",
            maps_[map].name));
    }
    return texture;
  }

  const Device& device_;
  std::span<const SourceMap> maps_;
  const Material& material_;
  const CompressOptions& options_;
  encoder::Encoder encoder_;
  double texels_;
  double cap_;
  std::vector<std::optional<double>> floors_;
  std::vector<double> reached_;  ///< By each map in the last run, if any has a floor.
};

}  // namespace

Texture compress(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  if (options.bitsPerTexel) requireRange("the number of bits per texel", *options.bitsPerTexel, 0, 1e9);
  if (options.psnr) requireRange("the PSNR", *options.psnr, 1, 200);
  if (options.preset) requireRange("the preset", static_cast<int>(*options.preset), 0, static_cast<int>(Preset::Best));
  requireMemory(device, maps, options);

  const Material material(maps, options, detail::Access::backend(device)->hostThreads());
  if (options.decoder == DecoderSize::Filtered) return compressFiltered(device, maps, material, options);
  return Search(device, maps, material, options).run();
}

}  // namespace minidxnn

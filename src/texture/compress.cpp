#include "minidxnn/compress.hpp"

#include <algorithm>
#include <cmath>

#include "engine/access.hpp"
#include "minidxnn/compression_device.hpp"
#include "support/require.hpp"
#include "texture/encoder/aims.hpp"
#include "texture/encoder/goals.hpp"
#include "texture/encoder/memory.hpp"
#include "texture/filtered/compress.hpp"
#include "texture/quality.hpp"

namespace minidxnn {
namespace {

using encoder::Aims;

constexpr int kAttempts = 4;

/// Runs the encoder until a texture is what the user asks for. Once is nearly always enough.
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
        cap_(options.bitsPerTexel ? std::floor(*options.bitsPerTexel * texels_ / 8) : INFINITY),
        aims_(material, options, encoder_, options.preset.value_or(defaultPreset(device)), cap_),
        integer_(aims_.request().integer),
        plainSize_(encoder_.plainSize(integer_)),
        leastSize_(encoder_.leastSize(integer_)) {}

  Texture run() {
    const double least = std::min(plainSize_, leastSize_);
    require(cap_ >= least,
            "{} bits per texel allow {} bytes, but this texture takes at least {}; the smallest budget that works is "
            "{:g} bits per texel",
            options_.bitsPerTexel.value_or(0), cap_, least, encoder::budgetOf(rateOf(least)));
    // Samples as they are have no error, and a network would not pay for itself in much less.
    if (plainSize_ <= std::min(aims_.request().budget.value_or(leastSize_ + 512), cap_) || leastSize_ > cap_)
      return plain();

    constexpr double kPatchShare = 0.01;
    if (std::isfinite(cap_) && isPatched()) reserve_ = std::min(kPatchShare * cap_, cap_ - leastSize_);
    const bool isDraft = aims_.request().preset == Preset::Draft;
    std::optional<Texture> generous;  // Above every floor, and by too much.
    for (int attempt = 1;; ++attempt) {
      Texture texture = encoder_.encode(aims_.request(), reserve_);
      if (sizeOf(texture) >= plainSize_ && plainSize_ <= cap_) return plain();
      if (sizeOf(texture) > cap_) {
        reserveMore(sizeOf(texture), attempt);
        continue;
      }
      const bool decodesMips = !isDraft && trainingMisjudgesMips();
      std::vector<MipQuality> quality;
      if (decodesMips || aims_.hasFloors()) quality = judge(texture, decodesMips ? encoder_.codedMips() : 1);
      const std::optional<Aims::Shortfall> worst = aims_.raise(quality);
      const bool lacksMips =
          !isDraft && aims_.raiseMips(decodesMips ? encoder::shortfallsOf(quality) : encoder_.mipShortfalls());

      if (worst) {
        if (generous && attempt >= kAttempts - 1) return noted(std::move(*generous));
        if (attempt >= kAttempts) return outOfReach(*worst);
        if (!options_.network && encoder_.leastSize(false) + reserve_ <= cap_) aims_.allowFloats(worst->map);
        continue;
      }
      if (lacksMips && attempt < kAttempts) continue;
      if (lacksMips) {
        if (!decodesMips) quality = judge(texture, encoder_.codedMips());
        texture = withMipsMended(std::move(texture), quality);
      }
      if (isDraft) texture = withDistantMipsMended(std::move(texture));
      if (attempt == 1 && aims_.lower()) {
        generous = std::move(texture);
        continue;
      }
      return noted(std::move(generous && generous->fileSize() < texture.fileSize() ? *generous : texture));
    }
  }

 private:
  static double sizeOf(const Texture& texture) { return static_cast<double>(texture.fileSize()); }
  double rateOf(double bytes) const { return 8 * bytes / texels_; }

  bool isPatched() const {
    return encoder_.hasMasks() || !encoder_.swatchMaps().empty() ||
           std::ranges::any_of(material_.maps(), encoder::isLight);
  }

  /// It sees neither a smaller map at its own size, nor the patches, which raise mip 0 and with it the mips' floor.
  bool trainingMisjudgesMips() const {
    const auto isSmaller = [](const TextureMap& map) { return map.width > 0; };
    return encoder_.codedMips() > 1 && (isPatched() || std::ranges::any_of(material_.maps(), isSmaller));
  }

  std::vector<MipQuality> judge(const Texture& texture, int mips) const {
    return compareMips(judgeFor(device_), texture, maps_, mips);
  }

  /// After the patches of masks took a file past the cap. Fewer bits for the network make for more patches.
  void reserveMore(double size, int attempt) {
    smallestTooLarge_ = std::min(smallestTooLarge_, size);
    require(attempt < 2 * kAttempts && reserve_ < cap_ - leastSize_,
            "{} bits per texel cannot keep the areas of 0 and 1 in the masks exact; about {:g} can",
            *options_.bitsPerTexel, encoder::budgetOf(rateOf(std::min(1.1 * smallestTooLarge_, plainSize_))));
    reserve_ = std::min(1.3 * std::max(encoder_.maskBytes(), reserve_), cap_ - leastSize_);
  }

  Texture outOfReach(const Aims::Shortfall& worst) const {
    const std::string& name = maps_[worst.map].name;
    require(plainSize_ <= cap_,
            "{} bits per texel do not bring {} to {} dB: it reached {:.2f}; allow more bits, ask for less, or use a "
            "slower preset",
            options_.bitsPerTexel.value_or(0), name, worst.floor, worst.reached);
    note(
        fmt::format("no network brings {} to {:.1f} dB, so every sample is stored exactly; a size or a lower PSNR "
                    "makes the file smaller",
                    name, worst.floor));
    return plain();
  }

  /// The last resort for mips that no run brings to their floor: they are stored exactly, if the cap allows it.
  Texture withMipsMended(Texture texture, std::span<const MipQuality> quality) {
    for (int mip = 1; mip < std::ssize(quality); ++mip) {
      for (std::size_t map = 0; map < maps_.size(); ++map) {
        const double floor = encoder::mipFloor(quality[0].mapPsnr[map]);
        if (quality[mip].mapPsnr[map] >= floor) continue;
        Texture exact = encoder_.withPlainMipsFrom(mip);
        if (sizeOf(exact) <= cap_) return exact;
        note(fmt::format(
            "{} has only {:.1f} dB in mip {}, where {:.1f} are aimed at; more bits or a slower preset may help",
            maps_[map].name, quality[mip].mapPsnr[map], mip, floor));
        return texture;
      }
    }
    return texture;
  }

  /// A draft has no time for another run, but the mips that it serves worst take few bytes to store exactly.
  Texture withDistantMipsMended(Texture texture) {
    const double room = std::min(sizeOf(texture) / 8, cap_ - sizeOf(texture));
    for (int mip = 1; mip < encoder_.codedMips(); ++mip) {
      if (std::ranges::max(encoder_.mipShortfalls()[mip]) > 0 && encoder_.costOfPlainMipsFrom(mip) <= room)
        return encoder_.withPlainMipsFrom(mip);
    }
    return texture;
  }

  void note(const std::string& text) const {
    if (options_.note) options_.note(text);
  }

  bool leavesBudget(double size) const { return options_.bitsPerTexel && !options_.psnr && size < 0.9 * cap_; }

  /// Names the maps whose swatches take a large share of the file.
  void noteSwatches(double size) const {
    for (std::size_t i = 0; i < encoder_.swatchBytes().size(); ++i) {
      if (encoder_.swatchBytes()[i] > 0.1 * size)
        note(fmt::format("{} keeps its flat colours; a size or a PSNR of your own can make the file smaller",
                         maps_[encoder_.swatchMaps()[i]].name));
    }
  }

  Texture plain() const {
    Texture texture = encoder_.plain(integer_);
    noteSwatches(sizeOf(texture));
    if (leavesBudget(sizeOf(texture)))
      note(fmt::format("{:.3g} bits per texel hold every sample exactly, so the rest of the budget is not spent",
                       rateOf(sizeOf(texture))));
    return texture;
  }

  Texture noted(Texture texture) const {
    if (const double size = sizeOf(texture); leavesBudget(size)) {
      const bool isReserve = !leavesBudget(size + reserve_ - encoder_.maskBytes());
      note(fmt::format("only {:.3g} bits per texel are spent, since {}; {:g} would hold every sample exactly",
                       rateOf(size),
                       isReserve ? "the masks took less than was kept for them" : "more would gain little",
                       encoder::budgetOf(rateOf(plainSize_))));
    }
    noteSwatches(sizeOf(texture));
    for (std::size_t map = 0; map < maps_.size(); ++map) {
      if (aims_.keptPrecision(map))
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
  double cap_;  ///< In bytes, like the other sizes.
  Aims aims_;
  bool integer_;  ///< As at first. The next two are for that.
  double plainSize_;
  double leastSize_;
  double reserve_ = 0;  ///< Of the cap, for the patches of masks and lamps.
  double smallestTooLarge_ = INFINITY;
};

}  // namespace

Texture compress(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  if (options.bitsPerTexel) requireRange("the number of bits per texel", *options.bitsPerTexel, 0, 1e9);
  if (options.psnr) requireRange("the PSNR", *options.psnr, 1, 200);
  if (options.preset) requireEnum("the preset", *options.preset, Preset::Best);
  requireMemory(device, maps, options);

  const Material material(maps, options, detail::Access::backend(device)->hostThreads());
  if (options.decoder == DecoderSize::Filtered) return compressFiltered(device, maps, material, options);
  return Search(device, maps, material, options).run();
}

}  // namespace minidxnn

#include "minidxnn/compress.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"
#include "texture/audition.hpp"
#include "texture/quality.hpp"
#include "texture/texture_data.hpp"
#include "texture/training.hpp"

namespace minidxnn {
namespace {

/// Compresses one material to any number of budgets.
class Encoder {
 public:
  Encoder(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options)
      : device_(device),
        options_(options),
        preset_(options.preset.value_or(defaultPreset(device))),
        material_(maps, options),
        sizes_(sizeRange(material_, options.decoder)),
        texels_(static_cast<double>(material_.shape().width) * material_.shape().height) {}

  const SizeRange& sizes() const { return sizes_; }
  double bitsPerTexel(std::uint64_t bytes) const { return 8 * static_cast<double>(bytes) / texels_; }

  /// The bytes that a rate allows, up to the largest size. Throws ArgumentError if they are too few.
  std::uint64_t budgetAt(double rate) const {
    const double bytes = std::floor(rate * texels_ / 8);
    // Rounded up to three digits, with a margin for reading the digits back.
    const double least = bitsPerTexel(sizes_.smallest) * (1 + 1e-9);
    const double unit = std::pow(10.0, std::floor(std::log10(least)) - 2);
    require(bytes >= static_cast<double>(sizes_.smallest),
            "{} bits per texel allow {} bytes, but this texture takes at least {}; the smallest budget that works is "
            "{:g} bits per texel",
            rate, bytes, sizes_.smallest, std::ceil(least / unit) * unit);
    return static_cast<std::uint64_t>(std::min(bytes, static_cast<double>(sizes_.largest)));
  }

  /// ASTC 8x8's rate for each three channels, with room for the layers of a small texture on top.
  std::uint64_t defaultBudget() const {
    const double rate = std::max(material_.outputs() * 2.0 / 3, 1.5);
    return std::min(sizes_.smallest + 4096 + static_cast<std::uint64_t>(rate * texels_ / 8), sizes_.largest);
  }

  Texture encode(std::uint64_t budget) {
    CompressProgress progress{.attempt = ++attempts_, .bitsPerTexel = bitsPerTexel(budget)};
    if (options_.progress) options_.progress(progress);
    const Model start(bestOf(candidateModels(material_, budget, options_.decoder)), options_.seed);
    if (material_.outputs() == 0) return packTexture(start, material_.maps());

    const TrainingProgress report = [&](double fraction, double loss) {
      progress.fraction = fraction;
      progress.psnr = material_.psnrOf(loss);
      options_.progress(progress);
    };
    if (!image_) image_.emplace(device_, material_.texels());
    const Model trained = train(device_, *image_, start, regimenFor(start.config(), preset_), material_.lossWeights(),
                                options_.seed, options_.progress ? report : nullptr)
                              .model();
    return packTexture(trained, material_.maps());
  }

 private:
  ModelConfig bestOf(const std::vector<ModelConfig>& candidates) const {
    const AuditionPlan plan = auditionPlanFor(preset_);
    const bool tooSmall = texels_ < 2 * plan.side * plan.side ||
                          std::min(material_.shape().width, material_.shape().height) < Audition::kTileSize;
    if (candidates.size() == 1 || tooSmall) return candidates.front();

    const Audition audition(device_, material_, plan.side);
    std::vector<double> scores(candidates.size());
    std::transform(candidates.begin(), candidates.end(), scores.begin(), [&](const ModelConfig& model) {
      const int bits = std::get<QuantizedGridEncoding>(model.encoding).grids.front().bits;
      return material_.psnrOf(audition.lossOf(model, plan.regimen, options_.seed)) - plan.handicapPerBit * bits;
    });
    return candidates[std::max_element(scores.begin(), scores.end()) - scores.begin()];
  }

  const Device& device_;
  const CompressOptions& options_;
  Preset preset_;
  Targets material_;
  SizeRange sizes_;
  double texels_;
  std::optional<TrainingImage> image_;
  int attempts_ = 0;
};

/// A budget that has been tried.
struct Attempt {
  double bytes = 0;
  double psnr = 0;
};

/// The next budget to try, given the largest that fell short and the smallest that did not; there is at least one.
double nextBudget(const std::optional<Attempt>& failed, const std::optional<Attempt>& passed, double target) {
  constexpr double kDecibelsPerDoubling = 4;
  if (failed && passed) {
    const double share = (target - failed->psnr) / (passed->psnr - failed->psnr);
    return failed->bytes * std::pow(passed->bytes / failed->bytes, std::clamp(share, 0.25, 0.75));
  }
  // Aim a little past the target, to find its other side.
  const Attempt& last = failed ? *failed : *passed;
  const double doublings = std::min(std::abs(target - last.psnr) / kDecibelsPerDoubling + 0.1, 3.0);
  return last.bytes * std::exp2(failed ? doublings : -doublings);
}

Texture smallestReaching(double target, Encoder& encoder, const Device& device, std::span<const SourceMap> maps) {
  constexpr double kCloseEnough = 1.04;
  const auto smallest = static_cast<double>(encoder.sizes().smallest);
  const auto largest = static_cast<double>(encoder.sizes().largest);
  std::optional<Attempt> failed;
  std::optional<Attempt> passed;
  std::optional<Texture> best;
  double highestPsnr = 0;
  for (auto bytes = static_cast<double>(encoder.defaultBudget());;) {
    const Texture texture = encoder.encode(static_cast<std::uint64_t>(bytes));
    const double psnr = compareMips(device, texture, maps, 1).front().psnr;
    highestPsnr = std::max(highestPsnr, psnr);
    (psnr >= target ? passed : failed) = Attempt{bytes, psnr};
    if (psnr >= target && (!best || texture.fileSize() < best->fileSize())) best = texture;

    require(passed || bytes < largest,
            "no size reaches {} dB: the best was {:.2f} dB, with up to {:.2f} bits per texel; ask for less, or use a "
            "slower preset",
            target, highestPsnr, encoder.bitsPerTexel(texture.fileSize()));
    if (passed && passed->bytes <= kCloseEnough * (failed ? failed->bytes : smallest)) return *best;
    bytes = std::clamp(std::floor(nextBudget(failed, passed, target)), smallest, largest);
  }
}

}  // namespace

Texture compress(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  require(!options.bitsPerTexel || !options.psnr, "give either bits per texel or a PSNR, not both");
  if (options.bitsPerTexel) requireRange("the number of bits per texel", *options.bitsPerTexel, 0, 1e9);
  if (options.psnr) requireRange("the PSNR", *options.psnr, 1, 200);
  if (options.preset) requireRange("the preset", static_cast<int>(*options.preset), 0, static_cast<int>(Preset::Best));
  require(device.info().canCompress, "{} decodes textures, but cannot compress them; use the cpu or cuda device",
          device.info().name);

  Encoder encoder(device, maps, options);
  if (options.psnr) return smallestReaching(*options.psnr, encoder, device, maps);
  return encoder.encode(options.bitsPerTexel ? encoder.budgetAt(*options.bitsPerTexel) : encoder.defaultBudget());
}

}  // namespace minidxnn

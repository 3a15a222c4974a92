#include "texture/filtered/compress.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/filtered_trainer.hpp"
#include "backends/cuda/filtered_trainer.hpp"
#include "backends/shader/filtered_trainer.hpp"
#include "engine/access.hpp"
#include "model/formulas.hpp"
#include "support/memory.hpp"
#include "support/require.hpp"
#include "texture/encoder/goals.hpp"
#include "texture/filtered/file.hpp"
#include "texture/filtered/pins.hpp"
#include "texture/filtered/schedule.hpp"
#include "texture/quality.hpp"

namespace minidxnn::filtered {
namespace {

void requireMemory(detail::Backend& backend, const Problem& problem, std::span<const std::uint16_t> targets) {
  const double latents =
      static_cast<double>(problem.blockCount) * (sizeof(Block) + kBlockTexels * (sizeof(Quad) + sizeof(QuadSum)));
  const std::optional<std::uint64_t> own = backend.freeMemory();
  const double needed = latents + static_cast<double>(own ? targets.size_bytes() : 0);
  const auto free = static_cast<double>(own ? *own : availableMemory());
  if (needed <= free) return;
  throw DeviceError(
      fmt::format("training these latents takes {:.2f} GB of memory, but {} has {:.2f} GB free; allow fewer bits per "
                  "texel, or compress smaller maps",
                  needed / 1e9, backend.info().name, free / 1e9));
}

std::unique_ptr<Trainer> trainerOn(detail::Backend& backend, const Job& job) {
  if (cuda::Gpu* const gpu = backend.cudaGpu()) return cuda::makeFilteredTrainer(*gpu, job);
  if (shader::Context* const context = backend.shaderContext()) return shader::makeFilteredTrainer(*context, job);
  return cpu::makeFilteredTrainer(backend, job);
}

/// A mask is trained at the scale of its weight, but stored at one that fp16 holds exactly.
void passThrough(int texture, int output, std::span<float> network, std::span<TextureMap> maps) {
  const std::span<float> row = network.subspan(kFirstOutputWeight + output * kFeatures, kFeatures);
  std::ranges::fill(row, 0.0F);
  row[2 + 3 * texture] = 1 / kInputGain;
  for (TextureMap& map : maps) {
    for (TextureChannel& channel : map.channels) {
      if (channel.output == output) channel.scale = 1;
    }
  }
}

/// Compresses one material, with latents of any of the sizes that suit it.
class Encoder {
 public:
  Encoder(const Device& device, std::span<const SourceMap> maps, const Material& material,
          const CompressOptions& options)
      : device_(device), maps_(maps), material_(material), options_(options), targets_(material) {}

  Texture run() {
    std::vector<Shifts> choices = shiftChoices(targets_.problem);
    std::ranges::stable_sort(choices, {}, [&](const Shifts& shifts) { return fileSize(outlineOf(shifts)); });
    const std::size_t allowed = countAllowed(choices);
    for (std::size_t map = 0; map < material_.maps().size(); ++map) {
      if (material_.psnrFloor(map)) return smallestReachingFloors(std::span(choices).first(allowed));
    }
    if (targets_.outputs == 0) return encode(choices.front());
    if (!options_.bitsPerTexel) return encode(defaultShifts(targets_.problem));

    const double spent = rateOf(choices[allowed - 1]);
    if (options_.note && spent < 0.9 * *options_.bitsPerTexel) {
      options_.note(
          fmt::format("the filtered profile's sizes go in steps: this one takes {:.2f} bits per texel, and {}", spent,
                      allowed < choices.size() ? fmt::format("the next needs {:g}", budgetFor(choices[allowed]))
                                               : "it is the largest"));
    }
    return encode(choices[allowed - 1]);
  }

 private:
  Outline outlineOf(const Shifts& shifts) const {
    return {material_.width(),
            material_.height(),
            material_.mips(),
            targets_.maps,
            material_.edge(),
            targets_.outputs,
            shifts};
  }

  double rateOf(const Shifts& shifts) const {
    return 8 * static_cast<double>(fileSize(outlineOf(shifts))) / material_.width() / material_.height();
  }

  double budgetFor(const Shifts& shifts) const { return encoder::budgetOf(rateOf(shifts)); }

  /// How many of the choices the budget allows. Throws ArgumentError if none.
  std::size_t countAllowed(std::span<const Shifts> choices) const {
    const double budget = options_.bitsPerTexel.value_or(INFINITY);
    const auto count = std::ranges::count_if(choices, [&](const Shifts& shifts) { return rateOf(shifts) <= budget; });
    require(count > 0,
            "{} bits per texel are too few for this texture in the filtered profile{}; the smallest budget that works "
            "is {:g} bits per texel",
            budget, targets_.problem.maskCount > 0 ? ", which keeps a mask at full resolution" : "",
            budgetFor(choices.front()));
    return count;
  }

  /// What the first map that misses its floor reaches; empty if none does.
  std::string shortfallOf(const Texture& texture) const {
    const std::vector<MapErrors> errors = compareMips(device_, texture, maps_, 1).front().mapErrors;
    for (std::size_t map = 0; map < maps_.size(); ++map) {
      const double psnr = errors[map].strictPsnr;
      if (const std::optional<double> floor = material_.psnrFloor(map); floor && psnr < *floor) {
        return fmt::format("no size reaches {} dB for {}: the best was {:.2f} dB", *floor, maps_[map].name, psnr);
      }
    }
    return {};
  }

  Texture smallestReachingFloors(std::span<const Shifts> choices) {
    std::optional<Texture> best;
    while (!choices.empty()) {
      const std::size_t middle = choices.size() / 2;
      Texture texture = encode(choices[middle]);
      const std::string shortfall = shortfallOf(texture);
      require(shortfall.empty() || best || middle + 1 < choices.size(),
              "{}, with {:.2f} bits per texel; ask for less, or use a slower preset or the default decoder", shortfall,
              rateOf(choices[middle]));
      if (shortfall.empty()) best = std::move(texture);
      choices = shortfall.empty() ? choices.first(middle) : choices.subspan(middle + 1);
    }
    return best.value();
  }

  Texture encode(const Shifts& shifts) {
    CompressProgress progress{.attempt = ++attempts_, .bitsPerTexel = rateOf(shifts)};
    if (options_.progress) options_.progress(progress);
    Problem problem = targets_.problem;
    layOutLatents(problem, shifts);
    problem.maskCount = std::min<int>(std::ssize(targets_.cutoffs), std::ranges::count(shifts, 0));
    if (targets_.outputs == 0) {
      return packFiltered(outlineOf(shifts), std::vector<float>(kParameters),
                          std::vector<std::uint64_t>(problem.blockCount));
    }

    const unsigned key = formulas::randomBits(formulas::scramble(static_cast<unsigned>(options_.seed >> 32) + 1),
                                              static_cast<unsigned>(options_.seed));
    const LinearStart start(problem, targets_.codes, key);
    const std::vector<Pin> pins = pinMasks(problem, targets_);
    const Job job{problem, targets_.codes, pins};
    detail::Backend& backend = *detail::Access::backend(device_);
    requireMemory(backend, problem, targets_.codes);
    const std::unique_ptr<Trainer> trainer = trainerOn(backend, job);
    std::vector<float> network =
        train(*trainer, problem, start, effortFor(options_.preset.value_or(defaultPreset(device_)), problem), key,
              [&](double fraction, double loss) {
                if (!options_.progress || (fraction < progress.fraction + 0.01 && fraction < 1)) return;
                progress.fraction = fraction;
                progress.psnr = targets_.psnrOf(loss);
                options_.progress(progress);
              });

    std::vector<TextureMap> maps = targets_.maps;
    for (int texture = 0; texture < problem.maskCount; ++texture)
      passThrough(texture, problem.masks[texture], network, maps);
    Outline outline = outlineOf(shifts);
    outline.maps = maps;
    return packFiltered(outline, network, trainer->blocks());
  }

  const Device& device_;
  std::span<const SourceMap> maps_;
  const Material& material_;
  const CompressOptions& options_;
  Targets targets_;
  int attempts_ = 0;
};

}  // namespace
}  // namespace minidxnn::filtered

namespace minidxnn {

Texture compressFiltered(const Device& device, std::span<const SourceMap> maps, const Material& material,
                         const CompressOptions& options) {
  require(options.network != NetworkType::Integer,
          "the filtered profile has no integer network, as GPUs filter its latents each in their own way");
  return filtered::Encoder(device, maps, material, options).run();
}

}  // namespace minidxnn

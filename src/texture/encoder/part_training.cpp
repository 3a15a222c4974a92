#include "texture/encoder/part_training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "texture/encoder/devices.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// An output of 1 is this many times the error that costs a bit. So the layers learn alike at any quality.
constexpr float kErrorsPerOutput = 12;

std::vector<double> pricesOf(const Part& part, const Steering& steering) {
  std::vector<double> prices(part.outputs.size());
  for (std::size_t i = 0; i < prices.size(); ++i) prices[i] = steering.price(0, part.firstOutput + i);
  return prices;
}

std::vector<float> scalesOf(const Part& part, std::span<const double> prices) {
  std::vector<float> scales(prices.size());
  for (std::size_t i = 0; i < prices.size(); ++i)
    scales[i] = static_cast<float>(part.outputs[i].range() * std::sqrt(prices[i]) / kErrorsPerOutput);
  return scales;
}

/// A power of two that brings a feature's values near a half, where it has any.
float tapScaleOf(const Layout& layout, std::span<const Group> groups, int level, int feature, float scale) {
  double sum = 1;
  double count = 1;
  for (std::size_t i = layout.firstGroup[level] + feature; i < layout.firstGroup[level + 1];
       i += layout.features[level]) {
    sum += groups[i].width >= 0.5F ? groups[i].width : 0;
    count += groups[i].width >= 0.5F ? 1 : 0;
  }
  return std::exp2(static_cast<float>(std::round(std::log2(scale) - sum / count)));
}

/// What a palette gives a group that wants this width, on average.
float likelyBits(float wanted) { return wanted < 1 ? wanted * wanted : wanted; }

}  // namespace

PartTraining::PartTraining(const Workshop& shop, const Part& part, const LinearFit& fit, const Quantizers& quantizers)
    : shop_(shop),
      part_(part),
      layout_(part.layout),
      components_(fit.components()),
      quantizers_(quantizers),
      blankLatents_(std::async(
          shop.onHost ? std::launch::deferred : std::launch::async,
          [this] { return std::vector<Latent>(shop_.onHost ? packing_.size() : layout_.firstLatent[kLevels]); })),
      groups_(fit.groups(shop.steering, quantizers)),
      firstPrices_(pricesOf(part, shop.steering)),
      outputScales_(scalesOf(part, firstPrices_)),
      palette_(layout_, part.paletteSize, shop.pool),
      network_(layout_, components_, outputScales_, shop.seed + part.firstOutput),
      gainSquares_(layout_.mips),
      emphases_(layout_.mips),
      latestSums_(shop.schedule.stepsPerEpoch()) {
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (int feature = 0; feature < layout_.outputs; ++feature) emphases_[mip][feature] = emphasisOf(mip, feature);
  }
  for (int level = 0; level < kLevels; ++level) {
    for (std::size_t i = layout_.firstGroup[level]; i < layout_.firstGroup[level + 1]; ++i)
      bits_ += std::round(groups_[i].width) * static_cast<float>(groupCells(level));
    for (int feature = 0; level < 2 && feature < std::min(layout_.features[level], kTapFeatures); ++feature)
      step_.tapScales[level][feature] = tapScaleOf(layout_, groups_, level, feature, shop.schedule.recipe().tapScale);
  }
  step_.clampsPlanes = shop.integer ? 1 : 0;
  step_.bandsPerGradient = shop.schedule.bandsPerGradient();
  for (std::size_t i = 0; i < part.outputs.size(); ++i) {
    const Output& output = part.outputs[i];
    const float low = -components_.outputOffset[i] * outputScales_[i];
    const double samples = output.type == SampleType::Float32 ? kTargetSteps : output.span * topOf(output.type);
    step_.outputs[i] = {low, low + outputScales_[i], static_cast<float>(outputScales_[i] / samples)};
  }
  for (MipSettings& mip : step_.mips) {
    for (auto& shrinks : mip.shrinks) std::fill_n(shrinks, kPlanes, 1.0F);
  }
}

double PartTraining::fitPalette(double bits) {
  if (trainer_) groups_ = trainer_->groups();
  if (shop_.schedule.corrects() && wanted_.empty()) {
    for (const Group& group : groups_) wanted_.push_back(group.width);
  }
  for (std::size_t i = 0; i < wanted_.size(); ++i) groups_[i].width = wanted_[i];
  const double base = std::accumulate(quantizers_.baseWidths.begin(), quantizers_.baseWidths.end(), 0.0) *
                      static_cast<double>(placeCount(layout_, kBase));
  palette_.fit(groups_, bits - base);
  const std::vector<std::uint8_t> widths = palette_.widths(groups_);
  for (std::size_t i = 0; i < widths.size(); ++i) groups_[i].width = widths[i];
  // Training adapts a group to the width that it has. Were a later palette to forget that, it would lose 0.1 to 1.6 dB.
  for (std::size_t i = 0; i < wanted_.size(); ++i) wanted_[i] = std::lerp(groups_[i].width, wanted_[i], 0.4F);
  if (trainer_) trainer_->setGroups(std::exchange(groups_, {}));
  std::vector<int> entryBits;
  for (const TileWidths& entry : palette_.entries()) entryBits.push_back(bitsOf(entry));
  return std::accumulate(palette_.modes().begin(), palette_.modes().end(), base,
                         [&](double sum, int mode) { return sum + entryBits[mode]; });
}

void PartTraining::begin() {
  packing_ = Packing(layout_, groups_, !shop_.onHost || shop_.schedule.recipe().learnsWidths());
  std::vector<Latent> latents = blankLatents_.get();
  fitLatents(part_, components_, quantizers_, groups_, packing_, shop_.pool, latents);
  trainer_ = makeTrainer(shop_.backend, {layout_, &part_.targets, &packing_, shuffledBlocks(layout_, shop_.seed),
                                         std::move(latents), std::move(groups_)});
}

void PartTraining::prepareStep(int epoch) {
  const Schedule& schedule = shop_.schedule;
  step_.phase = schedule.phase(epoch, shop_.seed);
  step_.phase.bitsPerLoss = 2 * kErrorsPerOutput;
  step_.measures = shop_.integer && epoch + 1 == schedule.roundingEpoch() ? 1 : 0;
  if (shop_.integer && epoch == schedule.roundingEpoch()) {
    pendingSteps_ = 0;
    network_.beginRounding(unitsOf(tapGains()), highest_);
    step_.rounds = 1;
  }
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (int i = 0; i < layout_.outputs; ++i) {
      for (int level = 0; level < kLevels; ++level) {
        // A stored gain counts from the value 2c - (2^b - 1), which is twice a latent.
        constexpr float kStored = 1 << (kGainShift - 1);
        const float step = quantizers_.steps[mip][level][i];
        step_.mips[mip].gains[level][i] = (shop_.integer ? std::round(step * kStored) / kStored : step) / kUnit;
      }
      step_.mips[mip].lossWeights[i] =
          static_cast<float>(kErrorsPerOutput * shop_.steering.price(mip, part_.firstOutput + i) / firstPrices_[i]);
    }
  }
  for (int i = 0; i < layout_.outputs; ++i) {
    const auto typical = static_cast<float>(1 / std::sqrt(kErrorsPerOutput * step_.mips[0].lossWeights[i]));
    // Four times the usual error, so that few solid texels need a patch.
    step_.outputs[i].margin = std::min(4 * typical + step_.outputs[i].quantum, 0.25F * outputScales_[i]);
  }
}

double PartTraining::emphasisOf(int mip, int feature) const {
  double sum = 0;
  for (std::size_t i = 0; i < part_.outputs.size(); ++i)
    sum += shop_.steering.emphasis(mip, part_.firstOutput + i) *
           std::pow(part_.outputs[i].range() * components_.toOutput[i][feature], 2);
  return sum;
}

/// A gain follows its gradient, and at once the steering: codes lie closer where errors come to cost more.
void PartTraining::moveGains(const Sums& sums, float rate) {
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (int feature = 0; feature < layout_.outputs; ++feature) {
      const double emphasis = emphasisOf(mip, feature);
      const double steered = rate > 0 ? 0.4 * std::log(std::exchange(emphases_[mip][feature], emphasis) / emphasis) : 0;
      for (int level = 0; level < kBase; ++level) {
        const double gradient = sums[mip].gainGradients[level][feature];
        double& square = gainSquares_[mip][level][feature];
        square = std::max(0.9 * square + 0.1 * gradient * gradient, 0.5 * gradient * gradient);
        // Latents shrink after they are seen, so the gain follows an epoch later.
        float& step = quantizers_.steps[mip][level][feature];
        float& shrink = step_.mips[mip].shrinks[level][feature];
        step /= shrink;
        shrink =
            step / std::clamp(step * static_cast<float>(std::exp(steered - rate * gradient / std::sqrt(square + 1e-6))),
                              std::min(0.7F * quantizers_.leastSteps[mip][level][feature], step), 127.0F);
      }
    }
  }
}

void PartTraining::startStep(const Step& step, std::span<const float> weights, std::size_t index) {
  const std::size_t blocks = blockCount(layout_);
  const std::size_t steps = shop_.schedule.stepsPerEpoch();
  const std::size_t first = blocks * index / steps;
  trainer_->start(step, weights, first, blocks * (index + 1) / steps - first);
  running_.push_back({index, {step.mips, step.mips + layout_.mips}});
}

StepResult PartTraining::finishStep(std::vector<Sums>& ofSteps) {
  StepResult result = trainer_->finish();
  Sums& sums = ofSteps[running_.front().step];
  sums.assign(result.mips.begin(), result.mips.begin() + layout_.mips);
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (int i = 0; i < layout_.outputs; ++i) sums[mip].squaredErrors[i] /= running_.front().mips[mip].lossWeights[i];
  }
  running_.pop_front();
  return result;
}

void PartTraining::gatherStep() {
  StepResult result = finishStep(latestSums_);
  highest_ = result.highest;
  if (pendingSteps_++ == 0) {
    pendingGradients_ = std::move(result.weightGradients);
  } else {
    std::ranges::transform(pendingGradients_, result.weightGradients, pendingGradients_.begin(), std::plus());
  }
}

void PartTraining::descend(double time) {
  const Schedule& schedule = shop_.schedule;
  if (pendingSteps_ >= schedule.stepsPerDescent()) {
    network_.descend(pendingGradients_, schedule.layerRate(time), schedule.recipe().outputRate);
    pendingSteps_ = 0;
  }
  if (step_.rounds != 0) network_.round(schedule.roundedWeights(time));
}

void PartTraining::trainEpoch(int epoch, Outcome& outcome) {
  const Schedule& schedule = shop_.schedule;
  prepareStep(epoch);
  const std::size_t steps = schedule.stepsPerEpoch();
  for (std::size_t step = 0; step < steps; ++step) {
    const double time = epoch + static_cast<double>(step) / static_cast<double>(steps);
    // A GPU does not wait for the layers, which then learn one step late.
    const bool ahead = trainer_->runsAhead();
    if (!ahead) descend(time);
    startStep(step_, network_.weights(), step);
    if (running_.size() > 1) gatherStep();
    if (ahead) descend(time);
    if (!trainer_->queues() || (step + 1 == steps && schedule.waitsBefore(epoch + 1))) gatherStep();
  }

  const Sums sums = report(latestSums_, outcome);
  bits_ = std::accumulate(sums.begin(), sums.end(), 0.0, [](double sum, const MipSums& mip) { return sum + mip.bits; });
  outcome.bits += bits_;
  // The layers go on seeing the taps as they did.
  for (int level = 0; level < 2 && requantized_; ++level) {
    for (int feature = 0; feature < kTapFeatures; ++feature)
      step_.tapScales[level][feature] /= step_.mips[0].shrinks[level][feature];
  }
  requantized_ = false;
  moveGains(sums, schedule.gainRate(epoch));
}

PartTraining::Sums PartTraining::report(const std::vector<Sums>& ofSteps, Outcome& outcome) const {
  Sums sums(layout_.mips);
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (const Sums& step : ofSteps) sums[mip] += step[mip];
    const double texels = static_cast<double>(layout_.mip[mip].width) * layout_.mip[mip].height;
    for (int i = 0; i < layout_.outputs; ++i) {
      const double meanSquare = sums[mip].squaredErrors[i] / texels;
      outcome.errors[mip][part_.firstOutput + i] = meanSquare * kErrorsPerOutput * kErrorsPerOutput / firstPrices_[i];
    }
  }
  return sums;
}

void PartTraining::probe(int epoch, Outcome& outcome) {
  prepareStep(epoch);
  Step still = step_;
  still.phase = shop_.schedule.probe(epoch, shop_.seed);
  still.phase.bitsPerLoss = step_.phase.bitsPerLoss;
  for (MipSettings& mip : still.mips) {
    for (auto& shrinks : mip.shrinks) std::ranges::fill(shrinks, 1.0F);
  }
  still.measures = 0;
  const std::vector<float> weights = network_.weights();
  std::vector<Sums> ofSteps(shop_.schedule.stepsPerEpoch());
  for (std::size_t step = 0; step < ofSteps.size(); ++step) {
    startStep(still, weights, step);
    finishStep(ofSteps);
  }
  report(ofSteps, outcome);
  outcome.bits += bits_;
  for (int i = 0; i < layout_.outputs && shop_.integer; ++i) {
    // The planes are yet to be rounded, and the neurons, which add about half as much.
    double rounding = 0;
    for (int plane = 0; plane < planeCount(layout_); ++plane)
      rounding += std::pow(part_.outputs[i].range() * components_.toOutput[i][plane], 2) / 12;
    for (int mip = 0; mip < layout_.mips; ++mip) outcome.errors[mip][part_.firstOutput + i] += 1.5 * rounding;
  }
}

void PartTraining::requantize() {
  requantized_ = true;
  for (int mip = 0; mip < layout_.mips; ++mip) {
    for (int feature = 0; feature < layout_.outputs; ++feature) {
      const double emphasis = emphasisOf(mip, feature);
      const auto ratio = static_cast<float>(emphasis / std::exchange(emphases_[mip][feature], emphasis));
      for (int level = 0; level < kBase && ratio != 1; ++level) {
        const float step = quantizers_.steps[mip][level][feature];
        const float least = std::min(0.85F * quantizers_.leastSteps[mip][level][feature], step);
        const float shrink = step / std::clamp(step / std::pow(ratio, 0.4F), least, 127.0F);
        step_.mips[mip].shrinks[level][feature] = shrink;
        if (feature >= layout_.features[level]) continue;
        const Grid& tiles = layout_.mip[mip].tiles;
        for (unsigned tile = tiles.first; tile < tiles.first + countOf(tiles); ++tile) {
          float& width = wanted_[layout_.groupAt(level, tile) + feature];
          const float before = width;
          // A narrow group's width follows from the price, and a wide one's from the range of its codes.
          width = widthAtPrice(width, width < 2 ? ratio : shrink * shrink);
          bits_ += (likelyBits(width) - likelyBits(before)) * static_cast<float>(groupCells(level));
        }
      }
    }
  }
}

}  // namespace minidxnn::encoder

#include "texture/encoder/training.hpp"

#include <algorithm>

#include "engine/access.hpp"
#include "texture/encoder/devices.hpp"
#include "texture/encoder/part_training.hpp"

namespace minidxnn::encoder {
namespace {

constexpr int kProgressReports = 100;
/// See Steering::update.
constexpr double kLead = 4;

/// The parts share the bits as they have them now, and what one leaves goes to the next.
void fitPalettes(std::deque<PartTraining>& parts, const Steering& steering, double mostBits) {
  double wanted = 0;
  for (const PartTraining& part : parts) wanted += part.bits();
  double bits = steering.bits().value_or(std::min(wanted, mostBits));
  for (PartTraining& part : parts) {
    const double share = &part == &parts.back() ? 1 : part.bits() / std::max(wanted, 1.0);
    wanted -= part.bits();
    bits -= part.fitPalette(bits * share);
  }
}

/// Measures where the maps stand, and steers them to their floors. `outcome` is the last epoch's.
void correct(std::deque<PartTraining>& parts, const Schedule& schedule, int epoch, Outcome outcome, Steering& steering,
             double mostBits) {
  // At its cap, a file could not pay for finer codes.
  if (outcome.bits > 0.95 * mostBits) return;
  for (PartTraining& part : parts) part.probe(epoch, outcome);
  const bool hardening = epoch >= schedule.paletteEpoch();
  steering.correct(outcome, schedule.gainAfterProbe(epoch), hardening);
  if (!hardening) return;
  for (PartTraining& part : parts) part.requantize();
  fitPalettes(parts, steering, mostBits);
}

}  // namespace

std::vector<Part> partsOf(const Material& material, const Outputs& outputs, int mips, cpu::ThreadPool& pool) {
  std::vector<Part> parts;
  for (std::size_t first = 0; first < outputs.list.size(); first += kPlanes) {
    const auto own =
        std::span(outputs.list).subspan(first, std::min<std::size_t>(outputs.list.size() - first, kPlanes));
    const Layout layout = layoutFor(material.width(), material.height(), mips, static_cast<int>(own.size()));
    parts.push_back(
        {.firstOutput = first, .outputs = own, .layout = layout, .targets = PartTargets(material, own, layout, pool)});
  }
  return parts;
}

MipShortfalls trainParts(const Device& device, cpu::ThreadPool& pool, const Outputs& outputs, std::span<Part> parts,
                         const Request& request, const Progress& progress, TiledData& data) {
  const int mips = parts.front().layout.mips;
  for (Part& part : parts) part.layout = layoutFor(data.width, data.height, mips, part.layout.outputs);
  Steering steering(outputs, mips, request.integer);
  steering.raiseMips(request.mipRaises);
  const double samples = static_cast<double>(outputs.list.size()) * data.width * data.height;
  Recipe recipe = recipeFor(request.preset, texelCount(parts.front().layout), static_cast<int>(outputs.list.size()),
                            8 * request.budget.value_or(samples) / samples);
  // The linear fit overrates what finer steps clip, and would chase a floor with twice the bits.
  if (request.hasFloors()) recipe.leastSteps = {1, 1};
  // A run that does not learn its widths answers a correction too weakly to be saved a second one.
  const bool corrects = !request.budget && recipe.learnsWidths();
  if (corrects) steering.holdFloors();
  Plan start = plan(parts, request, recipe, steering, pool);
  const Schedule schedule(recipe, parts.front().layout, corrects);
  const Workshop shop{
      *detail::Access::backend(device), pool, schedule, steering, request.integer, trainsOnHost(device), request.seed};
  std::deque<PartTraining> trainings;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    trainings.emplace_back(shop, parts[i], start.fits.front(), start.quantizers[i]);
    start.fits.pop_front();
  }

  Outcome outcome;
  for (int epoch = 0; epoch < recipe.epochs; ++epoch) {
    if (epoch == schedule.paletteEpoch()) {
      fitPalettes(trainings, steering, start.mostBits);
      steering.aimAtBits({});
    }
    if (schedule.correctsBefore(epoch)) correct(trainings, schedule, epoch, outcome, steering, start.mostBits);
    outcome = {.errors = std::vector(mips, std::vector<double>(outputs.list.size()))};
    for (PartTraining& training : trainings) {
      if (epoch == 0) training.begin();
      training.trainEpoch(epoch, outcome);
    }
    steering.update(outcome, schedule.steeringGain(epoch), kLead, schedule.gainToCome(epoch));
    if ((epoch + 1) * kProgressReports / recipe.epochs > epoch * kProgressReports / recipe.epochs)
      progress((epoch + 1.0) / recipe.epochs, steering.pooledPsnr(outcome));
  }
  data.maps = outputs.maps;
  data.parts.clear();
  for (PartTraining& training : trainings) data.parts.push_back(training.finish(data.maps));
  std::vector shortfalls(mips, std::vector<double>(outputs.maps.size()));
  for (int mip = 1; mip < mips; ++mip) {
    for (std::size_t map = 0; map < outputs.maps.size(); ++map)
      shortfalls[mip][map] = steering.mipShortfall(outcome, mip, map);
  }
  return shortfalls;
}

}  // namespace minidxnn::encoder

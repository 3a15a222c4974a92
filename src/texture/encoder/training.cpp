#include "texture/encoder/training.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "texture/encoder/part_training.hpp"
#include "texture/encoder/tune.hpp"

namespace minidxnn::encoder {
namespace {

constexpr int kProgressReports = 100;

/// The parts share the bits as they have them now, and what one leaves goes to the next.
void fitPalettes(std::deque<PartTraining>& parts, const Steering& steering, double mostBits, bool isFinal) {
  double wanted = 0;
  for (const PartTraining& part : parts) wanted += part.bits();
  double bits = steering.bits().value_or(std::min(wanted, mostBits));
  for (PartTraining& part : parts) {
    const double share = &part == &parts.back() ? 1 : part.bits() / std::max(wanted, 1.0);
    wanted -= part.bits();
    bits -= part.fitPalette(bits * share, isFinal);
  }
}

}  // namespace

std::vector<Part> partsOf(const Material& material, const Outputs& outputs, int mips, cpu::ThreadPool& pool) {
  std::vector<Part> parts;
  for (std::size_t first = 0; first < outputs.list.size(); first += kPlanes) {
    const auto own =
        std::span(outputs.list).subspan(first, std::min<std::size_t>(outputs.list.size() - first, kPlanes));
    const Layout layout = layoutFor(material.width(), material.height(), mips, static_cast<int>(own.size()));
    parts.push_back(
        {.firstOutput = first, .outputs = own, .layout = layout, .targets = targetsOf(material, own, layout, pool)});
  }
  return parts;
}

void trainParts(detail::Backend& backend, cpu::ThreadPool& pool, const Outputs& outputs, std::span<Part> parts,
                const Request& request, const Progress& progress, TiledData& data) {
  const auto t0 = std::chrono::steady_clock::now();
  const auto now = [&] { return std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count(); };
  const int verbose = tune("v", 0);
  const int mips = parts.front().layout.mips;
  for (Part& part : parts) part.layout = layoutFor(data.width, data.height, mips, part.layout.outputs);
  Steering steering(outputs, mips, request.integer);
  Plan start = plan(parts, request, steering, pool);
  const Schedule schedule(request.preset, parts.front().layout);
  const Workshop shop{backend, pool, schedule, steering, request.integer, request.seed};
  const Layout& l = parts[0].layout;
  if (verbose)
    std::printf("%.3f planned F %d %d %d %d hidden %d %d pal %d epochs %d x %d\n", now(), l.features[0], l.features[1],
                l.features[2], l.features[3], l.hidden[0], l.hidden[1], parts[0].paletteSize, schedule.epochs(),
                schedule.stepsPerEpoch());
  std::deque<PartTraining> trainings;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    trainings.emplace_back(shop, parts[i], start.fits.front(), start.quantizers[i]);
    start.fits.pop_front();
  }

  const std::vector<int>& paletteEpochs = schedule.paletteEpochs();
  for (int epoch = 0; epoch < schedule.epochs(); ++epoch) {
    if (std::find(paletteEpochs.begin(), paletteEpochs.end(), epoch) != paletteEpochs.end())
      fitPalettes(trainings, steering, start.mostBits, epoch == paletteEpochs.back());
    Outcome outcome{.errors = std::vector(mips, std::vector<double>(outputs.list.size()))};
    for (PartTraining& training : trainings) {
      if (epoch == 0) training.begin();
      if (epoch == 0 && verbose) std::printf("%.3f begun\n", now());
      training.trainEpoch(epoch, outcome);
    }
    if (!schedule.learnsWidths(epoch)) steering.aimAtBits({});
    steering.update(outcome, schedule.steeringGain(epoch), tune("lead", 2), schedule.gainToCome(epoch));
    if (verbose && ((epoch + 1) * verbose / schedule.epochs() > epoch * verbose / schedule.epochs() || epoch == 0))
      std::printf("%.3f e%d psnr %.2f bits %.4f price %.0f\n", now(), epoch, steering.pooledPsnr(outcome),
                  outcome.bits / start.mostBits, steering.price(0, 0));
    if ((epoch + 1) * kProgressReports / schedule.epochs() > epoch * kProgressReports / schedule.epochs())
      progress((epoch + 1.0) / schedule.epochs(), steering.pooledPsnr(outcome));
  }
  data.maps = outputs.maps;
  data.parts.clear();
  for (PartTraining& training : trainings) data.parts.push_back(training.finish(data.maps));
  if (verbose) std::printf("%.3f finished\n", now());
}

}  // namespace minidxnn::encoder

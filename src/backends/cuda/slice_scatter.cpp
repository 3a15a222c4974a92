#include "backends/cuda/slice_scatter.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cuda/batch_parts.hpp"
#include "backends/cuda/generated_header.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

// The sizes are the best of those tried with a NeRF's grid on an H100; most others were within 5%.
constexpr int kNoteThreads = 512;
constexpr int kTileBytes = 40 << 10;  // Unless one sample for each thread takes more.
constexpr int kSliceThreads = 512;
constexpr int kFewestSlices = 64;    // Of a level, so that a small one's notes are shared out too.
constexpr int kFewestSliceBits = 5;  // An entry for each mark.
// With these two, a tile's notes and counts fit in a GeForce card's shared memory.
constexpr int kMostSlices = 4096;
constexpr int kMostFeatures = 8;
// Samples are few if the largest level has so many entries for each of their vertices. With 16, slices were quicker.
constexpr int kEntriesForEachOfFew = 64;
constexpr int kFewThreads = 128;

/// A multiprocessor holds three blocks of small slices. Wider entries need the registers that two leave.
bool hasSmallSlices(int features) { return features <= 2; }

}  // namespace

SlicePlan::SlicePlan(const GridComponent& grid)
    : features(grid.features),
      notesOfSample(grid.interpolation == formulas::kNearestVertex ? 1 : 1 << (grid.inputs - 1)),
      noteBytes(4 + 2 * roundUp(grid.features, 2)),
      threadSamples(std::clamp(kTileBytes / (kNoteThreads * notesOfSample * noteBytes), 1, 4)) {
  const auto log2 = [](unsigned value) { return static_cast<int>(std::bit_width(value)) - 1; };
  const int sliceSums = hasSmallSlices(features) ? 1 << 13 : 1 << 14;
  for (const GridLevel& level : grid.levels) {
    const int bits =
        std::max(std::min(log2(sliceSums / features), log2(level.entries / kFewestSlices)), kFewestSliceBits);
    sliceBits.push_back(bits);
    mostSlices = std::max(mostSlices, static_cast<int>((level.entries - 1) >> bits) + 1);
    // With the padding, a warp that reads the sums in the parameters' order finds them in different banks.
    sumStride = std::max(sumStride, (1 << bits) + divideUp(kWarpSize, features));
  }
}

bool SlicePlan::fits() const { return features <= kMostFeatures && mostSlices <= kMostSlices; }

int SlicePlan::sumBytes() const { return roundUp(4 * features * sumStride, 16); }

int SlicePlan::tileSamples() const { return kNoteThreads * threadSamples; }

KernelSource sliceSource(KernelSource pass, const SlicePlan& plan) {
  GeneratedHeader header(/*includes=*/"");
  header.constant("kNoteThreads", kNoteThreads);
  header.constant("kThreadSamples", plan.threadSamples);
  header.constant("kNoteBlocks", plan.tileBytes() <= kTileBytes ? 2 : 1);
  header.constant("kSumBytes", plan.sumBytes());
  header.constant("kTileNotes", plan.tileNotes());
  header.constant("kNoteBytes", plan.noteBytes);
  header.constant("kSliceThreads", kSliceThreads);
  header.constant("kSliceBlocks", hasSmallSlices(plan.features) ? 3 : 2);
  header.constant("kMostSlices", plan.mostSlices);
  header.constant("kSumStride", plan.sumStride);
  header.constant("kSliceBits", plan.sliceBits);
  pass.file = "slice_scatter.cu";
  pass.generated["slice_plan.cuh"] = header.text();
  return pass;
}

void PendingLevels::finish(const SliceResults& results, Stream stream) {
  if (const auto launch = std::exchange(finish_, nullptr)) launch(results, stream);
}

SliceScatter::SliceScatter(Gpu& gpu, const KernelSource& pass, const GridComponent& grid)
    : gpu_(gpu), grid_(grid), plan_(grid) {
  const KernelSource source = sliceSource(pass, plan_);
  write_ = gpu.kernel(source, "writeNotes", kNoteThreads, plan_.tileBytes());
  sum_ = gpu.kernel(source, "sumSlices", kSliceThreads, plan_.sumBytes());
  addFew_ = gpu.kernel(source, "addFewSamples", kFewThreads);
  updateFew_ = gpu.kernel(source, "updateFewSamples", kFewThreads);
}

void SliceScatter::run(const PassArguments& arguments, std::size_t firstLevel, PendingLevels& pending,
                       Stream stream) const {
  pending.firstLevel_ = firstLevel;
  const std::size_t vertices = std::size_t{arguments.batch} << grid_.inputs;
  if (arguments.batch == arguments.sparseBatch && vertices * kEntriesForEachOfFew <= grid_.levels.back().entries) {
    addFewSamples(arguments, pending, stream);
  } else {
    writeNotes(arguments, pending, stream);
  }
}

void SliceScatter::addFewSamples(const PassArguments& arguments, PendingLevels& pending, Stream stream) const {
  const std::array blocks{divideUp(std::size_t{2} * grid_.features * arguments.batch, kFewThreads),
                          grid_.levels.size() - pending.firstLevel_};
  const auto firstLevel = static_cast<int>(pending.firstLevel_);
  gpu_.launch(addFew_, blocks, stream, arguments, firstLevel);
  pending.finish_ = [=, this](const SliceResults& results, Stream on) {
    gpu_.launch(updateFew_, blocks, on, arguments, firstLevel, results);
  };
}

void SliceScatter::writeNotes(const PassArguments& arguments, PendingLevels& pending, Stream stream) const {
  const std::size_t levels = grid_.levels.size() - pending.firstLevel_;
  const std::size_t tileBytes = levels * plan_.tileBytes();
  const std::size_t tiles = divideUp<std::size_t>(arguments.batch, plan_.tileSamples());
  const std::size_t budget = partBudget(gpu_.multiprocessors());
  const std::size_t partTiles = evenPart(tiles, tileBytes, budget);
  const std::size_t slices = plan_.mostSlices;
  // Enough for any smaller batch too, so that a call cannot run out of memory after its first part has left sums.
  const std::size_t mostTiles = std::min(tiles, divideUp(budget, tileBytes));
  pending.notes_.reserve(gpu_, mostTiles * tileBytes);
  pending.starts_.reserve(gpu_, mostTiles * levels * (slices + 1));
  if (pending.marks_.size() == 0) pending.marks_ = {gpu_, grid_.levels.size() * slices};

  for (std::size_t first = 0; first < tiles; first += partTiles) {
    pending.finish({.use = SliceUse::Keep}, stream);
    const SliceArguments all{.notes = pending.notes_.data(),
                             .starts = pending.starts_.data(),
                             .marks = pending.marks_.data(),
                             .sums = arguments.tableGradients,
                             .tiles = static_cast<unsigned>(std::min(partTiles, tiles - first)),
                             .firstLevel = static_cast<int>(pending.firstLevel_)};
    gpu_.launch(write_, {all.tiles, levels}, stream, arguments, all,
                static_cast<unsigned>(first * plan_.tileSamples()));
    pending.finish_ = [=, this](const SliceResults& results, Stream on) {
      gpu_.launch(sum_, {slices, levels}, on, all, results);
    };
  }
}

}  // namespace minidxnn::cuda

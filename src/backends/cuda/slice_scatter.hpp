#pragma once

#include <functional>
#include <optional>

#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

/// How kernels/slice_scatter.cu cuts up a grid and a batch.
struct SlicePlan {
  explicit SlicePlan(const GridComponent& grid);

  /// Whether its kernels can take the grid at all.
  bool fits() const;
  int sumBytes() const;
  int tileSamples() const;
  int tileNotes() const { return tileSamples() * notesOfSample; }
  int tileBytes() const { return tileNotes() * noteBytes; }

  int features;
  int notesOfSample;  ///< In each level.
  int noteBytes;
  int threadSamples;
  std::vector<int> sliceBits;  ///< For each level, log2 of a slice's entries.
  int mostSlices = 0;          ///< Of any level.
  int sumStride = 0;           ///< Words of shared memory from one feature's sums to the next one's.
};

KernelSource sliceSource(KernelSource pass, const SlicePlan& plan);

/// The gradients of a grid's larger levels while they wait for their last launch, and their memory, which only grows.
class PendingLevels {
 public:
  /// Queues that launch, if any level waits.
  void finish(const SliceResults& results, Stream stream);

  std::optional<std::size_t> firstLevel() const { return finish_ ? std::optional(firstLevel_) : std::nullopt; }

 private:
  friend class SliceScatter;

  DeviceArray<std::byte> notes_;
  DeviceArray<unsigned short> starts_;
  DeviceArray<unsigned> marks_;  ///< Zeros between calls.
  std::size_t firstLevel_ = 0;
  std::function<void(const SliceResults&, Stream)> finish_;
};

/// The launches that take the gradients of a grid's larger levels from the planes that a pass has left.
class SliceScatter {
 public:
  SliceScatter(Gpu& gpu, const KernelSource& pass, const GridComponent& grid);

  /// Starts on the levels from `firstLevel` on, and leaves them pending.
  void run(const PassArguments& arguments, std::size_t firstLevel, PendingLevels& pending, Stream stream) const;

 private:
  /// kernels/few_samples.cuh explains this way.
  void addFewSamples(const PassArguments& arguments, PendingLevels& pending, Stream stream) const;
  /// Those of an earlier part of the batch are summed first.
  void writeNotes(const PassArguments& arguments, PendingLevels& pending, Stream stream) const;

  const Gpu& gpu_;
  const GridComponent& grid_;
  SlicePlan plan_;
  Kernel write_;
  Kernel sum_;
  Kernel addFew_;
  Kernel updateFew_;
};

}  // namespace minidxnn::cuda

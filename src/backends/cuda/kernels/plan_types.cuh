#pragma once

// The types of the constants that the host writes into model_plan.cuh, once for each model and kind of call. They are
// explained at their sources: PackedLayer, LayerPlan and SharedSlot on the host, and the model's own layout.

#include "half.cuh"
#include "stream_types.hpp"

namespace minidxnn::cuda {

struct Slot {
  int offset;
  int stride;
};

struct Layer {
  int rows;  // Padded, as are the columns.
  int columns;
  int weights;
  int biases;
  int warpsDown;
  bool wgmmaGradient;
  Slot slopes;
};

struct FormulaComponent {
  int firstInput;
  int firstColumn;
  int columns;
  formulas::Formula formula;
};

struct GridComponent {
  int firstInput;
  int inputs;
  int firstColumn;
  int features;
  int placement;
  int interpolation;
  int firstLevel;  // In kLevels, which has those of all grids.
  int levels;
  int alignment;  // Bytes that the address of every entry is a multiple of.
};

struct Level {
  formulas::LevelShape shape;
  unsigned offset;
};

struct LatentGrid {
  int log2CellSize;
  int features;
  int taps;
  int mipsPerTable;
  int firstColumn;
  int alignment;  // Bytes that the address of every cell is a multiple of.
};

}  // namespace minidxnn::cuda

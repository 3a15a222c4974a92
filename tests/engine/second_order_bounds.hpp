#pragma once

// What the reference says that Network::doubleBackward should give, and how far rounding may move it. The reference
// runs several times with all its operands off by a random rounding, and the spread of each result sets its bounds.

#include "engine/error_model.hpp"

namespace minidxnn::test {

/// The given arrays of a DoubleBackward. The last two may be empty.
struct SecondOrderBatch {
  Floats inputs;
  Floats outputGradients;
  Floats inputDirections;
  Floats valueGradients;
  Floats parameterDirections;
};

struct SecondOrderBounds {
  /// With `halves`, for a device with fp16 operands. Else for fp32.
  SecondOrderBounds(const Model& model, const SecondOrderBatch& batch, bool halves);

  std::vector<Bounded> parameterGradients;
  std::vector<Bounded> inputGradients;
  std::vector<Bounded> outputDirections;
};

}  // namespace minidxnn::test

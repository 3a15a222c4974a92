#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "engine/fixtures.hpp"

namespace minidxnn::test {

/// A GPU compiles kernels for each model, loss and array type, so each case combines several features.
struct ModelCase {
  std::string name;
  ModelConfig model;
  TrainingConfig training;
  DataType inputType = DataType::Float32;   ///< Also that of their gradients.
  DataType outputType = DataType::Float32;  ///< Also that of their gradients, and of targets.
  Placement placement;
  std::size_t batch = 257;  ///< The largest. Less where the reference is slow.
};
std::ostream& operator<<(std::ostream& stream, const ModelCase& modelCase);

const std::vector<ModelCase>& modelCases();
/// Other tests borrow their models from the cases, whose kernels are then already compiled.
const ModelCase& modelCase(const std::string& name);

}  // namespace minidxnn::test

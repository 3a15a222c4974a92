#pragma once

#include <memory>

#include "model/layout.hpp"
#include "model/portable/layers.hpp"

namespace minidxnn::portable {

/// Writes the code of a model's layers into a function. All values are four-vectors.
class ModelLayers {
 public:
  /// The weights are literals.
  ModelLayers(Code& code, const Model& model);
  /// The weights are appended to `parameters`, where the code will `fetch` them.
  ModelLayers(Code& code, const Model& model, std::vector<float>& parameters, const Fetch& fetch);
  ~ModelLayers();

  /// From the encoded values to the outputs.
  Expressions forward(const Expressions& encoded, bool keepsSlopes);
  /// From the outputs' gradient to that of the encoded values, after a forward pass that kept its slopes.
  Expressions backward(const Expressions& gradient);

  class Values;

 private:
  Code& code_;
  const Model& model_;
  ModelLayout layout_;
  std::unique_ptr<Values> values_;
};

}  // namespace minidxnn::portable

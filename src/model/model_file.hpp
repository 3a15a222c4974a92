#pragma once

#include <span>
#include <vector>

#include "model/layout.hpp"
#include "model/tensor_file.hpp"

namespace minidxnn {

bool allFinite(std::span<const float> values);

/// A model's parameters as named fp32 tensors, which view `parameters`.
std::vector<Tensor> modelTensors(const ModelLayout& layout, std::span<const float> parameters);

/// The model within a model or checkpoint file. Throws FileError.
Model readModel(const TensorFile& file);

/// Appends a tensor of fp32 values to `values`. Throws FileError if it is missing or misshapen, or a value not finite.
void appendFloats(const TensorFile& file, std::string_view name, const TensorShape& shape, std::vector<float>& values);

}  // namespace minidxnn

#pragma once

// The models and arrays that the workloads run on. They are the same in every run.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "minidxnn/minidxnn.hpp"

namespace minidxnn::cli::bench {

/// Biases and tables are random too, and large enough to matter in the check.
Model randomModel(const ModelConfig& config);

/// Uniform between `low` and `high`. Past the first 2^23 numbers they repeat, but never in step with the samples.
Buffer randomBuffer(const Device& device, std::size_t size, DataType type, float low, float high);

/// The (u, v) of the centres of a square's texels, row by row. `texels` is a square number.
Buffer rasterBuffer(const Device& device, std::size_t texels);

/// `count` samples, among which each of `samples`, of `width` numbers, appears equally often. Their order is random,
/// and depends only on the two numbers of samples.
Buffer shuffledCopies(const Device& device, std::span<const float> samples, int width, std::size_t count,
                      DataType type);

/// Fills an array with NaN, so that a number which a call fails to write cannot pass for right.
void poison(const Device& device, Array array);

/// Appends the numbers of a device's array to `values`.
void download(const Device& device, ConstArray array, std::vector<float>& values);

}  // namespace minidxnn::cli::bench

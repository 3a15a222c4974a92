#pragma once

// Networks of fp16 parameters run in fp32, and the curves that turn their outputs into channels.

#include <span>

#include "decoder/profile.hpp"

namespace minidxnn::decoder {

/// The number of parameters in layers of these widths, the first of which is the number of inputs.
std::uint64_t parameterCount(std::span<const std::uint32_t> widths);

/// Layers from parameterCount(widths) halves: for each, its weights with a row for each output, and then its biases.
/// All but the last apply `hidden`. Empty on failure.
std::span<const FloatLayer> readFloatLayers(const std::uint8_t* halves, std::span<const std::uint32_t> widths,
                                            LayerActivation hidden, Arena& arena, Report& report);

/// Runs a batch from `values`, going to and fro between that and `spare`, and returns the one that has the outputs.
const float* runFloatLayers(const Kernels& kernels, std::span<const FloatLayer> layers, float* values, float* spare);

/// Sets one channel's curve and range from five floats: scale, offset, knee, lowest and highest.
bool readCurve(mdxn_texture& texture, std::uint32_t channel, const std::uint8_t* floats, Report& report);

/// Sets every channel's, from the maps' "outputs" and the tensor "channels".
bool readCurves(mdxn_texture& texture, const Json& config, std::uint32_t outputCount, Report& report);

/// Turns a batch's outputs into one channel's kBatch values.
void applyCurve(const mdxn_texture& texture, std::uint32_t channel, const float* outputs, float* values);
/// The same, from the kBatch values of that channel's own output.
void applyCurveTo(const mdxn_texture& texture, std::uint32_t channel, const float* output, float* values);
/// The value of a channel that has no output.
float constantOf(const mdxn_texture& texture, std::uint32_t channel);

}  // namespace minidxnn::decoder

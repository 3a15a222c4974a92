#pragma once

// The share of texels that pass an alpha test. Averaging lowers it wherever shapes are thin, until foliage vanishes.

#include <span>

#include "minidxnn/image.hpp"

namespace minidxnn {

/// The share of a channel's samples that are at least `cutoff`.
double coverageOf(const Image& image, int channel, float cutoff);

/// Rescales a mip's opacities, `width` to a row, so that this share of them passes once they are stored as `type`.
/// 0 and 1 stay as they are.
void restoreCoverage(std::span<float> opacities, int width, double coverage, float cutoff, SampleType type);

}  // namespace minidxnn

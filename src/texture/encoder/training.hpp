#pragma once

// One run of the encoder: planning the parts, and training them side by side under one set of prices.

#include "backends/backend.hpp"
#include "texture/encoder/planning.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn::encoder {

/// Takes the share that is done, and the PSNR of mip 0 so far.
using Progress = std::function<void(double fraction, double psnr)>;

/// With their targets, and the layout that holds every feature.
std::vector<Part> partsOf(const Material& material, const Outputs& outputs, int mips, cpu::ThreadPool& pool);

/// Sets the data's parts and maps. Returns where the mips stand as training ends.
MipShortfalls trainParts(const Device& device, cpu::ThreadPool& pool, const Outputs& outputs, std::span<Part> parts,
                         const Request& request, const Progress& progress, TiledData& data);

}  // namespace minidxnn::encoder

#pragma once

#include <span>
#include <vector>

#include "minidxnn/compress.hpp"
#include "minidxnn/trainer.hpp"
#include "texture/material.hpp"

namespace minidxnn {

/// The maps as the network learns them: an output for each channel that is neither constant nor a copy of another.
/// Outputs are centred and share one scale, so that their squared errors add up as PSNR pools them.
class Targets {
 public:
  /// Keeps a reference to the maps. Throws ArgumentError if they break a rule.
  Targets(std::span<const SourceMap> sources, const CompressOptions& options);

  /// The size, mips and edges, with no grids yet.
  const QuantizedGridEncoding& shape() const { return shape_; }
  const std::vector<TextureMap>& maps() const { return maps_; }
  /// May be 0.
  int outputs() const { return static_cast<int>(outputs_.size()); }
  const std::vector<float>& lossWeights() const { return lossWeights_; }
  /// The pooled PSNR that a training loss stands for, if all maps have one weight.
  double psnrOf(double loss) const;

  /// The outputs that the network should give along a row, texel by texel.
  std::vector<float> targets(int mip, int y) const;
  /// Room for the targets of an image of this size; appendTargets fills it.
  TexelData emptyTexels(int width, int height, int mips) const;
  /// The targets of every mip.
  TexelData texels() const;

 private:
  /// The first channel that an output stands for.
  struct Output {
    std::size_t map;
    std::size_t channel;
  };

  double addOutputs(std::size_t index);
  void scaleOutputs(double summedVariance);

  Material material_;
  QuantizedGridEncoding shape_;
  std::vector<TextureMap> maps_;
  std::vector<Output> outputs_;
  std::vector<float> lossWeights_;
  double squaredErrorPerLoss_ = 0;
};

/// Appends whole texels' targets to `texels`, as its codes.
void appendTargets(std::span<const float> targets, TexelData& texels);

}  // namespace minidxnn

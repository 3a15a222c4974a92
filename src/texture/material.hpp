#pragma once

#include <optional>
#include <span>
#include <vector>

#include "minidxnn/compress.hpp"
#include "texture/filtering.hpp"

namespace minidxnn {

/// What an encoder must reproduce: every mip of every map at the texture's size, and what is known of each channel.
/// It never changes, so any threads may read it at once.
class Material {
 public:
  /// Keeps a reference to the maps. Of the options it reads `mips`, `edge` and `psnr`. It works on `threads` threads,
  /// or one for each core, and the result does not depend on them. Throws ArgumentError if a map breaks a rule.
  Material(std::span<const SourceMap> sources, const CompressOptions& options, int threads = 0);

  int width(int mip = 0) const { return image(0, mip).width(); }
  int height(int mip = 0) const { return image(0, mip).height(); }
  int mips() const { return mips_; }
  Edge edge() const { return edge_; }

  /// Complete, but for each channel's scale and offset, which are 0.
  ///
  /// `lowest` and `highest` span a channel's samples in all mips, from 0 to 1 for integers. In a float map a few
  /// outliers may lie outside them, even if they are equal, and must be stored exactly. A channel whose `lowest` and
  /// `highest` are equal has the output -1. The others' outputs count from 0, and equal channels of a map share one.
  const std::vector<TextureMap>& maps() const { return maps_; }
  /// May be 0.
  int outputs() const { return outputs_; }

  /// The target, with the map's channels and sample type. A smaller map is enlarged, so that averaging the samples
  /// over the area of each of its own texels gives it back.
  const Image& image(std::size_t map, int mip) const { return chains_[map][mip]; }

  /// The factor on a channel's squared error. That of an output is the sum over the channels that share it.
  float weight(std::size_t map, std::size_t channel) const { return traits_[map].weights[channel]; }
  /// The difference, on a channel's curve, that PSNR takes as its peak: 1 for integers, and for floats the widest range
  /// of ordinary samples in mip 0 among the map's colour channels, or alpha's own.
  double peak(std::size_t map, std::size_t channel) const { return traits_[map].peaks[channel]; }
  /// What the map's mip 0 must reach: see MapErrors::strictPsnr.
  std::optional<double> psnrFloor(std::size_t map) const { return traits_[map].psnrFloor; }
  /// Whether regions of 0 and of 1 must come back exactly, and no texel of either may cross the map's cut-off, or 0.5
  /// if it has none. Channels that share an output agree in this, and a constant one is no mask.
  bool isMask(std::size_t map, std::size_t channel) const { return traits_[map].masks[channel]; }

 private:
  struct Traits {
    std::vector<float> weights;
    std::vector<double> peaks;
    std::vector<bool> masks;
    std::optional<double> psnrFloor;
  };

  void describe(std::size_t index, const SourceMap& source, const Interpretation& meaning);

  std::vector<MipChain> chains_;
  std::vector<TextureMap> maps_;
  std::vector<Traits> traits_;
  int mips_ = 1;
  int outputs_ = 0;
  Edge edge_ = Edge::Wrap;
};

}  // namespace minidxnn

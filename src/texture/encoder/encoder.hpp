#pragma once

// Textures of the tiled profiles from one material: the parts, and the plain mips and patches around them.

#include "texture/encoder/patches.hpp"
#include "texture/encoder/planning.hpp"

namespace minidxnn::encoder {

class Encoder {
 public:
  /// Keeps references to all three.
  Encoder(const Device& device, const Material& material, const CompressOptions& options);

  /// Every mip stored as it is.
  Texture plain(bool integer) const;
  double plainSize(bool integer) const;
  /// Of the smallest file that encode can make; infinite if there is nothing to code.
  double leastSize(bool integer) const;

  /// The request's sizes are of the whole file here, and at least leastSize. Only the patches of masks can take the
  /// file beyond them, and then by what they exceed `reserve`.
  Texture encode(Request request, double reserve);
  /// What those took in the last.
  double maskBytes() const { return maskBytes_; }
  bool hasMasks() const;
  /// The maps whose swatches are kept: those that have any, if nobody gave a size or a PSNR for them.
  const std::vector<std::size_t>& swatchMaps() const { return swatchMaps_; }
  /// What each one's patches took in the last run.
  const std::vector<double>& swatchBytes() const { return swatchBytes_; }
  int codedMips() const { return coded_; }
  /// Of those, as the last run's training saw them.
  const MipShortfalls& mipShortfalls() const { return mipShortfalls_; }

  /// The last run's texture, with this coded mip and all smaller ones stored exactly. It may be called once after a
  /// run.
  Texture withPlainMipsFrom(int first);
  /// No less than the bytes that this adds.
  double costOfPlainMipsFrom(int first) const;

 private:
  TiledData describe(bool integer, int coded) const;
  double fixedSize(bool integer) const;

  const Device& device_;
  const Material& material_;
  const CompressOptions& options_;
  Outputs outputs_;
  int coded_;
  Patches outliers_;
  cpu::ThreadPool pool_;
  std::vector<Part> parts_;
  int attempts_ = 0;
  double maskBytes_ = 0;
  std::vector<std::size_t> swatchMaps_;
  std::vector<double> swatchBytes_;
  MipShortfalls mipShortfalls_;
  TiledData last_;  ///< Of the last run.
};

}  // namespace minidxnn::encoder

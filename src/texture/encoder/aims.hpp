#pragma once

// What a material must reach, and what each run of the encoder is asked for so that it does.

#include "texture/encoder/encoder.hpp"

namespace minidxnn::encoder {

/// Of mips that were decoded.
MipShortfalls shortfallsOf(std::span<const MipQuality> mips);

class Aims {
 public:
  /// `cap` bounds the file, in bytes. Keeps a reference to the material. Throws ArgumentError if the options' network
  /// cannot give a map.
  Aims(const Material& material, const CompressOptions& options, const Encoder& encoder, Preset preset, double cap);

  const Request& request() const { return request_; }
  bool hasFloors() const { return request_.hasFloors(); }
  /// Whether a map reached, in the last run, a floor that it has only for its depth.
  bool keptPrecision(std::size_t map) const;

  struct Shortfall {
    std::size_t map;
    double floor;
    double reached;

    double gap() const { return floor - reached; }
  };

  /// Aims higher for each map whose mip 0 is below its floor, and returns the one that is furthest below. Without
  /// floors it needs no mips.
  std::optional<Shortfall> raise(std::span<const MipQuality> mips);
  /// Aims lower if the floors alone decide the size, and every map was well above its own. Returns whether it did.
  bool lower();
  /// Aims higher for each smaller mip that fell short, and returns whether any did.
  bool raiseMips(const MipShortfalls& shortfalls);
  /// Gives up an integer network if a map's aim has passed what one can reach.
  void allowFloats(std::size_t map);

 private:
  const Material& material_;
  std::vector<std::optional<double>> floors_;  ///< The user's, or else precisionFloor.
  std::vector<double> reached_;
  Request request_;
};

}  // namespace minidxnn::encoder

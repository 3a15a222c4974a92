#pragma once

// Settles what one map is: by what the caller says, then by a name that is plain, and then by the content.

#include "minidxnn/compress.hpp"
#include "texture/names.hpp"
#include "texture/samples.hpp"

namespace minidxnn {

inline constexpr float kUsualCutoff = 0.5F;

inline bool hasAlpha(const Image& image) { return image.channels() % 2 == 0; }

inline bool hasVaryingAlpha(const Image& image) { return hasAlpha(image) && !isConstant(image, image.channels() - 1); }

/// What the other maps of the material tell about one.
struct Company {
  bool hasBaseColor = false;       ///< Another is named as the base colour.
  bool hasOpacity = false;         ///< Another is named as the opacity.
  bool sharesItsMaterial = false;  ///< Another is named after this one's material.
  bool sharesItsName = false;      ///< Another has this one's whole name as its material's.
};

/// Throws ArgumentError if the map's settings do not fit its image.
Interpretation interpretMap(const SourceMap& map, MapName name, Company company);

}  // namespace minidxnn

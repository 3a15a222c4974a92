#pragma once

namespace minidxnn {

/// Part of the key of everything that `minidxnn build` caches. Raise it with any change that makes the same files and
/// options give another texture: in reading images, in telling what a map is, in the mips, or in the encoder.
inline constexpr int kEncoderVersion = 8;

}  // namespace minidxnn

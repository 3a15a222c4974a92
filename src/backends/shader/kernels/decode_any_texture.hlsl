// decode_texture.hlsl for any texture of the profile PROFILE with up to 16 channels, into floats. The build compiles it
// for machines that have no DXC.

#include <minidxnn/hlsl/texture.hlsl>

#define THREADS 128
#define SAMPLE_BITS 32
#define SQUARE 1

namespace stored_texture {
struct Layout {
  static const int CHANNELS = 16;
};
using Decoder = mininn::textures::Decoder<mininn::textures::PROFILE, Layout::CHANNELS>;
using Texel = mininn::LongVector<float, Layout::CHANNELS>;
}  // namespace stored_texture

#include "decode_texture.hlsl"

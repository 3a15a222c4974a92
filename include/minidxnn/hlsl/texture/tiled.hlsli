// A texel of a tiled profile: from a plain mip, or from the passes of a coded one and its patches.

template <typename Shape, int COUNT, typename Real, uint SIGNATURE>
struct TiledSource {
  MININN_REQUIRE(COUNT >= 1 && COUNT <= 64, "texture.hlsl: a texture has 1 to 64 channels");
  static const uint PROFILE = Shape::ID;
  static const uint MAPS = SIGNATURE;
  static const int CHANNELS = COUNT;
  static const bool HAS_MIPS = true;

  using Texel = LongVector<float, COUNT>;
  using Net = Network<Shape, Real, Shape::FLOAT>;

  static Texel decode(MININN_IN(Header) header, int2 texel, int mip) {
    const uint4 contents = header.record(kContentsAt);
    const int passes = (int)contents.y;
    const uint channels = aligned(contents.z);
    const uint2 place = header.pair(kMipsAt + kMipBytes * (uint)mip);
    const bool coded = mip < (int)contents.x;

    Texel result = impl::zero<float, COUNT>();
    // Where the whole group must take part, a thread that wants a plain mip evaluates some coded texel.
    if (kWholeGroup ? passes > 0 : coded) {
      const int2 at = int2(coded ? texel.x : 0, coded ? texel.y : 0);
      MININN_LOOP for (int index = 0; index < (COUNT > kPassWidth ? passes : 1); ++index) {
        runPass(result, header, kPassesAt + Shape::PASS_BYTES * (uint)index, channels, at, coded ? mip : header.firstMip);
      }
    }
    if (!coded) {
      readPlain(result, header, channels, place.x, texel, mip);
    } else if (place.y > 0) {
      patch(result, header, aligned(place.x), place.y, texel, mip);
    }
    return result;
  }

  // Row r of the last layer is channel r, or that plus a multiple of 16.
  static void runPass(MININN_INOUT(Texel) result, MININN_IN(Header) header, uint pass, uint channels, int2 texel,
                      int mip) {
    Latents latents;
    latents.open(header, pass, mip);
    typename Net::Planes planes;
    planes.clear();
    const Nearest nearest = gatherPlanes(planes, header, pass, latents, texel);
    const LongVector<typename Net::Output, kPassWidth> rows =
        Net::run(header, pass, planes, Taps<Shape::SMALL>::of(header, pass, latents, nearest, texel, mip));

    const uint2 given = header.pair(pass + kPassPlacesAt);
    MININN_EACH(c, COUNT) {
      if (hasBit(given, c)) {
        result.set(c, Net::finish(rows.get(c % kPassWidth), header.record(channels + kChannelBytes * c)));
      }
    }
  }

  static void readPlain(MININN_INOUT(Texel) result, MININN_IN(Header) header, uint channels, uint samples, int2 texel,
                        int mip) {
    const int2 size = header.mipSize(mip);
    const uint count = (uint)MININN_ALIGN(size.x * size.y, 4);
    MININN_LOOP for (int c = 0; c < header.channels; ++c) {
      const uint4 place = header.record(channels + kChannelBytes * (uint)c + 16);
      const uint offset = samples + place.x * count + place.y * (uint)(texel.y * size.x + texel.x);
      const uint bits = header.word(offset & ~3u) >> (8 * (offset & 3));
      float value = asfloat(place.y == 0 ? place.z : bits);
      if (place.y == 1 || place.y == 2) value = (float)(bits & (place.y == 1 ? 0xFF : 0xFFFF)) * asfloat(place.z);
      setAnywhere(result, c, value);
    }
  }

  static void patch(MININN_INOUT(Texel) result, MININN_IN(Header) header, uint patches, uint count, int2 texel, int mip) {
    const uint tile = (uint)((texel.y >> 3) * ((header.mipSize(mip).x + 7) >> 3) + (texel.x >> 3));
    uint first = 0;
    uint end = count;
    MININN_LOOP while (first < end) {
      const uint middle = (first + end) / 2;
      if (header.word(patches + kPatchBytes * middle) >> 6 < tile) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    MININN_LOOP for (; first < count; ++first) {
      const uint4 found = header.record(patches + kPatchBytes * first);
      if (found.x >> 6 != tile) break;
      if (hasBit(uint2(found.y, found.z), 8 * (texel.y & 7) + (texel.x & 7))) {
        setAnywhere(result, (int)(found.x & 63), asfloat(found.w));
      }
    }
  }
};

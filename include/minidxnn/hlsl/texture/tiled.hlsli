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

  template <int SIDE>
  static LongVector<Texel, SIDE * SIDE> decode(MININN_IN(Header) header, int2 corner, int mip) {
    const int N = SIDE * SIDE;
    const uint4 contents = header.record(kContentsAt);
    const int passes = (int)contents.y;
    const uint channels = aligned(contents.z);
    const uint2 place = header.pair(kMipsAt + kMipBytes * (uint)mip);
    const bool coded = mip < (int)contents.x;

    LongVector<Texel, N> result;
    MININN_EACH(m, N) result.m_elements[m] = impl::zero<float, COUNT>();
    // Where the whole group must take part, a thread that wants a plain mip evaluates some coded texel.
    if (passes > 0 && (kWholeGroup || coded)) {
      // For up to 16 channels no loop is left, and a driver sees that the matrices are the same for every thread.
      int index = 0;
      MININN_LOOP do {
        const uint pass = kPassesAt + Shape::PASS_BYTES * (uint)index;
        runPass(result, header, pass, channels,
                Gather<Net, Shape::SMALL, SIDE>::inputs(header, pass, corner, coded ? mip : header.firstMip));
      } while (COUNT > kPassWidth && ++index < passes);
    }
    // With no pass, every channel of a coded mip is a constant, as in a plain one.
    const bool plain = !coded || passes == 0;
    if (plain || place.y > 0) {
      MININN_EACH(n, N) {
        const int2 texel = min(corner + int2(n % SIDE, n / SIDE), header.mipSize(mip) - 1);
        Texel values = result.m_elements[n];
        if (plain) readPlain(values, header, channels, place.x, texel, mip);
        patch(values, header, aligned(place.x), place.y, texel, mip);
        result.m_elements[n] = values;
      }
    }
    return result;
  }

  // Row r of the last layer is channel r, or that plus a multiple of 16.
  template <int N>
  static void runPass(MININN_INOUT(LongVector<Texel, N>) result, MININN_IN(Header) header, uint pass, uint channels,
                      MININN_IN(LongVector<typename Net::Inputs, N>) inputs) {
    const int AT_ONCE = MININN_PICK(N < Net::MOST, N, Net::MOST);
    LongVector<typename Net::Rows, N> rows;
    MININN_LOOP for (int turn = 0; turn < N; turn += AT_ONCE) {
      const int first = AT_ONCE == N ? 0 : turn;
      LongVector<typename Net::Inputs, AT_ONCE> some;
      MININN_EACH(i, AT_ONCE) some.m_elements[i] = inputs.m_elements[first + i];
      const LongVector<typename Net::Rows, AT_ONCE> found = Net::run(header, pass, some);
      MININN_EACH(j, AT_ONCE) rows.m_elements[first + j] = found.m_elements[j];
    }

    const uint2 given = header.pair(pass + kPassPlacesAt);
    MININN_EACH(c, COUNT) {
      if (hasBit(given, c)) {
        const uint4 record = header.record(channels + kChannelBytes * c);
        MININN_EACH(n, N) {
          result.m_elements[n].m_elements[c] = Net::finish(rows.m_elements[n].m_elements[c % kPassWidth], record);
        }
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

  static void patch(MININN_INOUT(Texel) result, MININN_IN(Header) header, uint patches, uint count, int2 texel,
                    int mip) {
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

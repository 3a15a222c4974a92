// Several vectors that go through a formula side by side. An activation is one long chain of instructions, and a core
// does not look far enough ahead to overlap the chains of a loop's turns by itself. Included by vectors-inl.hpp.

struct Bundle {
  static constexpr int kSize = 4;

  Floats parts[kSize];

  Bundle() = default;
  HWY_INLINE explicit Bundle(double value) {
    for (Floats& part : parts) part = Floats(value);
  }

  /// A vector from each of that many rows.
  static HWY_INLINE Bundle load(ConstRows from) {
    Bundle loaded;
    for (int i = 0; i < kSize; ++i) loaded.parts[i] = Floats::load(from[i]);
    return loaded;
  }
  HWY_INLINE void store(Rows to) const {
    for (int i = 0; i < kSize; ++i) parts[i].store(to[i]);
  }
};

struct BundleCondition {
  Condition<Floats::Tag> parts[Bundle::kSize];
};

/// The body of a function whose result has `expression` as its part i.
#define MINIDXNN_EACH_PART(Result, expression)                            \
  {                                                                       \
    Result result;                                                        \
    HWY_UNROLL(4)                                                         \
    for (int i = 0; i < Bundle::kSize; ++i) result.parts[i] = expression; \
    return result;                                                        \
  }

// clang-format off
HWY_INLINE Bundle operator+(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, a.parts[i] + b.parts[i])
HWY_INLINE Bundle operator-(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, a.parts[i] - b.parts[i])
HWY_INLINE Bundle operator*(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, a.parts[i] * b.parts[i])
HWY_INLINE Bundle operator/(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, a.parts[i] / b.parts[i])
HWY_INLINE Bundle operator^(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, a.parts[i] ^ b.parts[i])
HWY_INLINE Bundle operator-(Bundle a) MINIDXNN_EACH_PART(Bundle, -a.parts[i])
HWY_INLINE BundleCondition operator<(Bundle a, Bundle b) MINIDXNN_EACH_PART(BundleCondition, a.parts[i] < b.parts[i])
HWY_INLINE BundleCondition operator>(Bundle a, Bundle b) { return b < a; }
HWY_INLINE Bundle abs(Bundle a) MINIDXNN_EACH_PART(Bundle, abs(a.parts[i]))
HWY_INLINE Bundle sqrt(Bundle a) MINIDXNN_EACH_PART(Bundle, sqrt(a.parts[i]))
HWY_INLINE Bundle min(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, min(a.parts[i], b.parts[i]))
HWY_INLINE Bundle max(Bundle a, Bundle b) MINIDXNN_EACH_PART(Bundle, max(a.parts[i], b.parts[i]))
HWY_INLINE Bundle select(BundleCondition c, Bundle a, Bundle b)
    MINIDXNN_EACH_PART(Bundle, select(c.parts[i], a.parts[i], b.parts[i]))
HWY_INLINE Bundle multiplyAdd(Bundle a, Bundle b, Bundle c)
    MINIDXNN_EACH_PART(Bundle, multiplyAdd(a.parts[i], b.parts[i], c.parts[i]))
HWY_INLINE Bundle octavesOf(Bundle a) MINIDXNN_EACH_PART(Bundle, octavesOf(a.parts[i]))
template <int kBits>
HWY_INLINE Bundle shiftedLeft(Bundle a) MINIDXNN_EACH_PART(Bundle, shiftedLeft<kBits>(a.parts[i]))
// clang-format on

#undef MINIDXNN_EACH_PART

// The element types, and how they lie in the 32-bit words of a buffer.

namespace impl {

using ComponentEnum = dx::linalg::ComponentEnum;
using LayoutEnum = dx::linalg::MatrixLayoutEnum;

template <ComponentEnum TYPE>
struct Component {
  MININN_REQUIRE(TYPE == dx::linalg::ComponentType::F32, "mlp.hlsl: an element type must be F16 or F32");
  using Type = float;
};

template <>
struct Component<dx::linalg::ComponentType::F16> {
  using Type = half;
};

#ifdef __spirv__
// OpBitcast, which leaves the pair in one register.
[[vk::ext_instruction(124)]] vector<half, 2> halvesOf(uint word);
#endif

// `lane` counts the elements within a word.
template <typename T>
struct TypeTraits;

template <>
struct TypeTraits<half> {
  static const ComponentEnum COMPONENT_TYPE = dx::linalg::ComponentType::F16;
  static const int SIZE = 2;
  static const int PER_WORD = 2;

#ifdef __spirv__
  static half fromWord(uint word, int lane) { return lane == 0 ? halvesOf(word).x : halvesOf(word).y; }
#else
  static half fromWord(uint word, int lane) { return asfloat16((uint16_t)(word >> (16 * lane))); }
#endif
  static uint toWord(half value, int lane) { return (uint)asuint16(value) << (16 * lane); }
};

template <>
struct TypeTraits<float> {
  static const ComponentEnum COMPONENT_TYPE = dx::linalg::ComponentType::F32;
  static const int SIZE = 4;
  static const int PER_WORD = 1;

  static float fromWord(uint word, int /*lane*/) { return asfloat(word); }
  static uint toWord(float value, int /*lane*/) { return asuint(value); }
};

}  // namespace impl

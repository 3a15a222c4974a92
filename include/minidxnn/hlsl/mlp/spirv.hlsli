// SPIR-V's instructions that HLSL cannot spell for a cooperative vector or matrix.
//
// Those of NVIDIA's and other new extensions declare a capability but no extension: minidxnn/spirv.hpp says why.

namespace spirv {

// OpFConvert, OpFAdd, OpFSub, OpFMul and OpVectorTimesScalar.
template <typename To, typename From>
[[vk::ext_instruction(115)]] To convert(From from);
template <typename V>
[[vk::ext_instruction(129)]] V add(V a, V b);
template <typename V>
[[vk::ext_instruction(131)]] V subtract(V a, V b);
template <typename V>
[[vk::ext_instruction(133)]] V multiply(V a, V b);
template <typename V, typename T>
[[vk::ext_instruction(142)]] V scale(V a, T factor);

// FMin, FMax, Step and Fma.
template <typename V>
[[vk::ext_instruction(37, "GLSL.std.450")]] V smaller(V a, V b);
template <typename V>
[[vk::ext_instruction(40, "GLSL.std.450")]] V larger(V a, V b);
template <typename V>
[[vk::ext_instruction(48, "GLSL.std.450")]] V isAtMost(V a, V b);
template <typename V>
[[vk::ext_instruction(50, "GLSL.std.450")]] V multiplyAdd(V a, V b, V c);

// OpFConvert may not convert a type to itself.
template <typename To, typename From>
struct Conversion {
  static To of(From from) { return convert<To>(from); }
};

template <typename Same>
struct Conversion<Same, Same> {
  static Same of(Same from) { return from; }
};

}  // namespace spirv

#pragma once

// The operations of dx::linalg on a thread's own vectors, spelled as in DXC's dx/linalg.h.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "minidxnn/cpp/linalg/matrix.hpp"

namespace dx::linalg {

/// A bias that lies in a buffer.
template <ComponentEnum ElementType, std::uint32_t DimA>
struct VectorRef {
  __detail::ByteAddressBuffer Buf;
  std::uint32_t Offset;
};

/// Components of type DT. Those of 8 bits, and BFloat16, are packed into 32-bit scalars, lowest first.
template <typename T, int N, ComponentEnum DT>
struct InterpretedVector {
  __detail::vector<T, N> Data;
  static constexpr ComponentEnum Interpretation = DT;
  static constexpr int Size = N * __detail::infoOf(DT).perScalar;
};

template <ComponentEnum DT, typename T, int N>
InterpretedVector<T, N, DT> MakeInterpretedVector(const __detail::vector<T, N>& components) {
  return {components};
}

template <ComponentEnum DestTy, ComponentEnum OriginTy, typename T, int N>
auto Convert(const __detail::vector<T, N>& input) {
  if constexpr (DestTy == OriginTy) {
    return MakeInterpretedVector<DestTy>(input);
  } else {
    using Element = typename __detail::ComponentTypeTraits<DestTy>::Type;
    constexpr int kComponents = InterpretedVector<T, N, OriginTy>::Size;
    constexpr auto kLength = static_cast<int>(__detail::scalarsFor(DestTy, kComponents));
    MINIDXNN_LINALG_ENFORCE(__detail::checkConvert, __detail::VectorType{__detail::kScalarOf<T>, N}, OriginTy,
                            __detail::VectorType{__detail::kScalarOf<Element>, kLength}, DestTy);
    InterpretedVector<Element, kLength, DestTy> result;
    __detail::convertComponents(OriginTy, input.data.data(), DestTy, result.Data.data.data(), kComponents);
    return result;
  }
}

namespace __detail {

/// result += matrix * input.
template <ComponentEnum Interpretation, typename MatrixT, typename T, int K, typename Out, int M>
void addInterpretedProduct(const MatrixT& matrix, const vector<T, K>& input, vector<Out, M>& result, CallSite site) {
  MINIDXNN_LINALG_ENFORCE(checkComponentType, "", componentOf<Out>());
  MINIDXNN_LINALG_ENFORCE(checkProductShape, MatrixT::kType, VectorType{kScalarOf<Out>, M});
  MINIDXNN_LINALG_ENFORCE(checkProductInput, MatrixT::kType, VectorType{kScalarOf<T>, K}, Interpretation);
  MINIDXNN_LINALG_ENFORCE(checkHolds, "", VectorType{kScalarOf<T>, K}, Interpretation);
  static_assert(M <= kMaxVectorLength, "an HLSL vector has at most 1024 elements");
  requireDefined(matrix.__handle.data != nullptr, "Multiply", site);
  addProduct(matrix.__handle, Interpretation, input.data.data(), componentOf<Out>(), result.data.data());
}

template <typename MatrixT, typename T, int K, typename Result>
void addProductTo(Result& result, const MatrixT& matrix, const vector<T, K>& input, CallSite site) {
  addInterpretedProduct<componentOf<T>()>(matrix, input, result, site);
}

template <typename MatrixT, typename T, int K, ComponentEnum Interpretation, typename Result>
void addProductTo(Result& result, const MatrixT& matrix, const InterpretedVector<T, K, Interpretation>& input,
                  CallSite site) {
  addInterpretedProduct<Interpretation>(matrix, input.Data, result, site);
}

template <typename Out, typename T, int M>
vector<Out, M> biasAs(const vector<T, M>& bias, CallSite /*site*/) {
  MINIDXNN_LINALG_ENFORCE(checkComponentType, "", componentOf<T>());
  vector<Out, M> result;
  convertComponents(componentOf<T>(), bias.data.data(), componentOf<Out>(), result.data.data(), M);
  return result;
}

/// A bias is read by an ordinary load of the scalars that hold it.
MINIDXNN_CPP_NOINLINE inline const std::uint8_t* locateBias(ByteAddressBuffer buffer, std::uint32_t offset,
                                                            ComponentEnum type, int count, CallSite site) {
  const int scalarBytes = bytesOf(type) * infoOf(type).perScalar;
  ThrowingVerdict verdict("MultiplyAdd", site);
  checkAligned(verdict, Rule::OffsetAlignment, "the bias's offset", Known::exactly(offset), 1, scalarBytes);
  checkBufferBounds(verdict, offset, static_cast<std::uint64_t>(scalarsFor(type, count) * scalarBytes), buffer.size());
  return buffer.data() + offset;
}

template <typename Out, ComponentEnum Type, std::uint32_t M>
auto biasAs(const VectorRef<Type, M>& bias, CallSite site) {
  MINIDXNN_LINALG_ENFORCE(checkComponentType, "", Type);
  vector<Out, static_cast<int>(M)> result;
  convertComponents(Type, locateBias(bias.Buf, bias.Offset, Type, M, site), componentOf<Out>(), result.data.data(), M);
  return result;
}

MINIDXNN_CPP_NOINLINE inline void accumulateVector(const std::uint8_t* buffer, std::size_t bufferBytes,
                                                   std::uint32_t offset, ComponentRun addends, CallSite site) {
  ThrowingVerdict verdict("InterlockedAccumulate", site);
  checkVectorOffset(verdict, Known::exactly(offset));
  checkBufferBounds(verdict, offset, static_cast<std::uint64_t>(addends.count) * bytesOf(addends.type), bufferBytes);
  addComponentsAtomically(addends.type, addends.data, byteAt(buffer, offset), addends.count);
}

}  // namespace __detail

/// `input` is a vector or an InterpretedVector.
template <__detail::ScalarValue OutputElTy, typename MatrixT, typename Input>
auto Multiply(const MatrixT& matrix, const Input& input, __detail::CallSite site = __detail::CallSite::here()) {
  __detail::vector<OutputElTy, MatrixT::kType.rows> result;
  __detail::addProductTo(result, matrix, input, site);
  return result;
}

/// `bias` is a vector or a VectorRef, and is first converted to the result's type.
template <__detail::ScalarValue OutputElTy, typename MatrixT, typename Input, typename Bias>
auto MultiplyAdd(const MatrixT& matrix, const Input& input, const Bias& bias,
                 __detail::CallSite site = __detail::CallSite::here()) {
  auto result = __detail::biasAs<OutputElTy>(bias, site);
  __detail::addProductTo(result, matrix, input, site);
  return result;
}

/// The factors have the result's component type, or are 32-bit integers if that is a packed one.
template <ComponentEnum OutTy, typename T, int M, int N>
[[nodiscard]] auto OuterProduct(const __detail::vector<T, M>& a, const __detail::vector<T, N>& b) {
  using Result = Matrix<OutTy, M, N, MatrixUse::Accumulator, MatrixScope::Thread>;
  MINIDXNN_LINALG_ENFORCE(__detail::checkOuterProduct, __detail::VectorType{__detail::kScalarOf<T>, M},
                          __detail::VectorType{__detail::kScalarOf<T>, N}, Result::kType);
  Result result;
  result.__handle.type = __detail::componentOf<T>();
  std::memcpy(static_cast<void*>(result.__handle.a), a.data.data(), sizeof(a));
  std::memcpy(static_cast<void*>(result.__handle.b), b.data.data(), sizeof(b));
  return result;
}

template <std::uint32_t Align = 64, __detail::RawBuffer Buffer, typename T, int N>
void InterlockedAccumulate(Buffer buffer, std::uint32_t offset, const __detail::vector<T, N>& addends,
                           __detail::CallSite site = __detail::CallSite::here()) {
  MINIDXNN_LINALG_ENFORCE(__detail::checkWritable, __detail::kBufferKind<Buffer>);
  MINIDXNN_LINALG_ENFORCE(__detail::checkAlignArgument, Align, __detail::kAccumulateAlignment);
  MINIDXNN_LINALG_ENFORCE(__detail::checkComponentType, "", __detail::componentOf<T>());
  __detail::accumulateVector(buffer.data(), buffer.size(), offset,
                             {__detail::componentOf<T>(), __detail::byteAt(addends.data.data(), 0), N}, site);
}

/// The same, as DXC's 1.10.2605 previews order it.
template <typename T, int N, __detail::RawBuffer Buffer>
void InterlockedAccumulate(const __detail::vector<T, N>& addends, Buffer buffer, std::uint32_t offset,
                           std::uint32_t align = 64, __detail::CallSite site = __detail::CallSite::here()) {
  __detail::requireAlign(align, __detail::kAccumulateAlignment, "InterlockedAccumulate", site);
  InterlockedAccumulate(buffer, offset, addends, site);
}

}  // namespace dx::linalg

#pragma once

// dx::linalg::Matrix and the products of matrices, spelled as in DXC's dx/linalg.h. Where that header has no overload
// for a wrong call, this one has, so that the compiler can name the broken rule.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "minidxnn/cpp/language/buffers.hpp"
#include "minidxnn/cpp/linalg/addressing.hpp"
#include "minidxnn/cpp/linalg/fragments.hpp"
#include "minidxnn/cpp/linalg/thread_kernels.hpp"

namespace minidxnn::cpp::detail {

/// A thread-scope accumulator is an outer product, kept as its factors until it is accumulated.
template <typename T, int M, int N>
struct OuterFactors {
  /// Tells the sign of integer factors. Invalid until the matrix has a value.
  ComponentEnum type{};
  T a[static_cast<std::size_t>(M)] = {};
  T b[static_cast<std::size_t>(N)] = {};
};

template <typename Buffer>
inline constexpr BufferKind kBufferKind =
    std::is_same_v<Buffer, RWByteAddressBuffer> ? BufferKind::Writable : BufferKind::ReadOnly;

template <typename Buffer>
concept RawBuffer = std::is_same_v<Buffer, ByteAddressBuffer> || std::is_same_v<Buffer, RWByteAddressBuffer>;

/// An array of scalars, of vectors or of such arrays.
template <typename Array>
concept SharedArray = std::is_bounded_array_v<Array>;

template <typename Array>
inline constexpr Scalar kArrayScalar = kScalarOf<ElementOf<std::remove_cv_t<std::remove_all_extents_t<Array>>>>;

MINIDXNN_CPP_NOINLINE inline MatrixInBuffer loadForThread(const MatrixType& type, const MemoryArguments& at,
                                                          CallSite site) {
  const MatrixPlace place = placeInBuffer(Transfer::Load, type, at, site);
  return {place.data, at.memoryBytes - at.offset, place.type, place.placement};
}

}  // namespace minidxnn::cpp::detail

namespace dx::linalg {
namespace __detail {
using namespace minidxnn::cpp::detail;
using minidxnn::cpp::ByteAddressBuffer, minidxnn::cpp::RWByteAddressBuffer, minidxnn::cpp::vector;
}  // namespace __detail

/// The last parameter of each operation, `site`, is for messages; leave it out.
template <ComponentEnum ComponentTy, int M, int N, MatrixUseEnum Use, MatrixScopeEnum Scope>
class Matrix {
  using CallSite = __detail::CallSite;
  using Transfer = __detail::Transfer;

 public:
  using ElementType = typename __detail::ComponentTypeTraits<ComponentTy>::Type;

  static constexpr __detail::MatrixType kType{ComponentTy, M, N, Use, Scope};
  MINIDXNN_LINALG_ENFORCE(__detail::checkMatrix, "", kType);

  /// Thread scope.
  template <MatrixLayoutEnum Layout, std::uint32_t Align = 128, __detail::RawBuffer Buffer>
  [[nodiscard]] static Matrix Load(Buffer buffer, std::uint32_t offset, std::uint32_t stride,
                                   CallSite site = CallSite::here()) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkThreadScope, "", kType);
    MINIDXNN_LINALG_ENFORCE(__detail::checkUse, "", kType, MatrixUse::A);
    MINIDXNN_LINALG_ENFORCE(__detail::checkBufferLayout, Transfer::Load, kType, Layout);
    enforceBuffer<Transfer::Load, Buffer, Align>();
    return {__detail::loadForThread(kType, {buffer.data(), buffer.size(), offset, stride, Layout}, site)};
  }

  /// Thread scope. The buffer holds the matrix in OuterProductOptimal layout.
  template <std::uint32_t Align = 128, __detail::RawBuffer Buffer>
  void InterlockedAccumulate(Buffer buffer, std::uint32_t offset, CallSite site = CallSite::here()) const {
    MINIDXNN_LINALG_ENFORCE(__detail::checkThreadScope, "", kType);
    enforceBuffer<Transfer::Accumulate, Buffer, Align>();
    __detail::requireDefined(__handle.type != ComponentEnum{}, "InterlockedAccumulate", site);
    const __detail::MemoryArguments at{buffer.data(), buffer.size(), offset, 0, MatrixLayout::OuterProductOptimal};
    __detail::addOuterProduct({__handle.type, __detail::byteAt(__handle.a, 0), M},
                              {__handle.type, __detail::byteAt(__handle.b, 0), N}, ComponentTy,
                              __detail::placeInBuffer(Transfer::Accumulate, kType, at, site).data);
  }

  // The rest is for Wave and ThreadGroup scope. In a buffer, offsets and strides count bytes; in an array, components.

  template <std::uint32_t Align = 128, __detail::RawBuffer Buffer>
  [[nodiscard]] static Matrix Load(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
                                   CallSite site = CallSite::here()) {
    Matrix result;
    viaBuffer<Transfer::Load, Align>(nullptr, &result.__handle, buffer, offset, stride, layout, site);
    return result;
  }

  template <__detail::SharedArray Array>
  [[nodiscard]] static Matrix Load(const Array& array, std::uint32_t offset, std::uint32_t stride,
                                   MatrixLayoutEnum layout, CallSite site = CallSite::here()) {
    Matrix result;
    viaArray<Transfer::Load, ComponentTy>(nullptr, &result.__handle, array, offset, stride, layout, site);
    return result;
  }

  template <std::uint32_t Align = 128, __detail::RawBuffer Buffer>
  void Store(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
             CallSite site = CallSite::here()) const {
    viaBuffer<Transfer::Store, Align>(&__handle, nullptr, buffer, offset, stride, layout, site);
  }

  template <__detail::SharedArray Array>
  void Store(Array& array, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
             CallSite site = CallSite::here()) const {
    viaArray<Transfer::Store, ComponentTy>(&__handle, nullptr, array, offset, stride, layout, site);
  }

  template <std::uint32_t Align = 128, __detail::RawBuffer Buffer>
  void InterlockedAccumulate(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
                             CallSite site = CallSite::here()) const {
    viaBuffer<Transfer::Accumulate, Align>(&__handle, nullptr, buffer, offset, stride, layout, site);
  }

  /// An array of 32-bit integers may hold components of another type than the matrix's.
  template <ComponentEnum TargetTy = ComponentTy, __detail::SharedArray Array>
  void InterlockedAccumulate(Array& array, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
                             CallSite site = CallSite::here()) const {
    viaArray<Transfer::Accumulate, TargetTy>(&__handle, nullptr, array, offset, stride, layout, site);
  }

  // The transfers with a buffer again, as DXC's 1.10.2605 previews spell them: Align is the last argument.

  template <MatrixLayoutEnum Layout, __detail::RawBuffer Buffer>
  [[nodiscard]] static Matrix Load(Buffer buffer, std::uint32_t offset, std::uint32_t stride, std::uint32_t align,
                                   CallSite site = CallSite::here()) {
    __detail::requireAlign(align, __detail::kMatrixAlignment, "Load", site);
    return Load<Layout>(buffer, offset, stride, site);
  }

  template <__detail::RawBuffer Buffer>
  [[nodiscard]] static Matrix Load(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
                                   std::uint32_t align, CallSite site = CallSite::here()) {
    __detail::requireAlign(align, __detail::kMatrixAlignment, "Load", site);
    return Load(buffer, offset, stride, layout, site);
  }

  template <__detail::RawBuffer Buffer>
  void Store(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout, std::uint32_t align,
             CallSite site = CallSite::here()) const {
    __detail::requireAlign(align, __detail::kMatrixAlignment, "Store", site);
    Store(buffer, offset, stride, layout, site);
  }

  template <__detail::RawBuffer Buffer>
  void InterlockedAccumulate(Buffer buffer, std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout,
                             std::uint32_t align, CallSite site = CallSite::here()) const {
    __detail::requireAlign(align, __detail::kMatrixAlignment, "InterlockedAccumulate", site);
    InterlockedAccumulate(buffer, offset, stride, layout, site);
  }

  template <__detail::ScalarValue T>
  [[nodiscard]] static Matrix Splat(T value, CallSite site = CallSite::here()) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkCooperative, "", kType);
    MINIDXNN_LINALG_ENFORCE(__detail::checkComponentType, "", __detail::componentOf<T>());
    Matrix result;
    __detail::computeFragment("Splat", site, __detail::splatFragments, kType, result.__handle, {},
                              __detail::readComponent(__detail::componentOf<T>(), &value));
    return result;
  }

  template <ComponentEnum NewTy, MatrixUseEnum NewUse = Use, bool Transpose = false>
  [[nodiscard]] auto Cast(CallSite site = CallSite::here()) const {
    // NOLINTNEXTLINE(bugprone-branch-clone): the branches are alike only for a square matrix.
    using Result = Matrix<NewTy, Transpose ? N : M, Transpose ? M : N, NewUse, Scope>;
    MINIDXNN_LINALG_ENFORCE(__detail::checkCast, kType, Result::kType, Transpose);
    Result result;
    __detail::computeFragment("Cast", site, __detail::castFragments, Result::kType, result.__handle, {&__handle}, {},
                              Transpose);
    return result;
  }

  /// How many components this thread holds.
  std::uint32_t Length(CallSite site = CallSite::here()) const {
    MINIDXNN_LINALG_ENFORCE(__detail::checkElementAccess, kType);
    __detail::requireDefined(__handle.threads != 0, "element access", site);
    return __handle.length();
  }

  /// The row and the column; all ones for an index past Length().
  __detail::vector<std::uint32_t, 2> GetCoordinate(std::uint32_t index, CallSite site = CallSite::here()) const {
    if (index >= Length(site)) return UINT32_MAX;
    return {__handle.denseIndex(index) % M, __handle.denseIndex(index) / M};
  }

  /// Zero for an index past Length().
  ElementType Get(std::uint32_t index, CallSite site = CallSite::here()) const {
    ElementType value{};
    if (index < Length(site)) {
      std::memcpy(static_cast<void*>(&value), &__handle.bytes[index * sizeof(value)], sizeof(value));
    }
    return value;
  }

  /// Does nothing for an index past Length().
  void Set(std::uint32_t index, ElementType value, CallSite site = CallSite::here()) {
    if (index < Length(site)) std::memcpy(&__handle.bytes[index * sizeof(value)], &value, sizeof(value));
  }

  template <typename Addend>
  void Accumulate(const Addend& addend, CallSite site = CallSite::here()) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkAccumulate, kType, Addend::kType, kType);
    __detail::computeFragment("Accumulate", site, __detail::addFragments, kType, __handle,
                              {&__handle, &addend.__handle});
  }

  template <typename A, typename B>
  void MultiplyAccumulate(const A& a, const B& b, CallSite site = CallSite::here()) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkMultiplyAccumulate, A::kType, B::kType, kType, kType);
    __detail::computeFragment("MultiplyAccumulate", site, __detail::multiplyFragments, kType, __handle,
                              {&a.__handle, &b.__handle, &__handle});
  }

  /// Not for shaders. It is public, and has this name, in DXC's header too.
  std::conditional_t<Scope != MatrixScope::Thread, __detail::Fragment,
                     std::conditional_t<Use == MatrixUse::Accumulator, __detail::OuterFactors<ElementType, M, N>,
                                        __detail::MatrixInBuffer>>
      __handle;

 private:
  template <Transfer Kind, typename Buffer, std::uint32_t Align>
  static constexpr void enforceBuffer() {
    MINIDXNN_LINALG_ENFORCE(__detail::checkBufferTypes, Kind, kType, __detail::kBufferKind<Buffer>);
    MINIDXNN_LINALG_ENFORCE(__detail::checkAlignArgument, Align, __detail::kMatrixAlignment);
  }

  template <Transfer Kind, std::uint32_t Align, typename Buffer>
  static void viaBuffer(const decltype(__handle)* source, decltype(__handle)* result, Buffer buffer,
                        std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout, CallSite site) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkCooperative, "", kType);
    enforceBuffer<Kind, Buffer, Align>();
    const __detail::MemoryArguments at{buffer.data(), buffer.size(), offset, stride, layout};
    __detail::transferFragment(Kind, kType, source, result, at, __detail::placeInBuffer(Kind, kType, at, site), site);
  }

  template <Transfer Kind, ComponentEnum Stored, typename Array>
  static void viaArray(const decltype(__handle)* source, decltype(__handle)* result, const Array& array,
                       std::uint32_t offset, std::uint32_t stride, MatrixLayoutEnum layout, CallSite site) {
    MINIDXNN_LINALG_ENFORCE(__detail::checkGroupsharedTypes, Kind, kType, __detail::kArrayScalar<Array>, Stored);
    const __detail::MemoryArguments at{&array, sizeof(Array), offset, stride, layout};
    __detail::transferFragment(Kind, kType, source, result, at, __detail::placeInArray(Kind, kType, Stored, at, site),
                               site);
  }
};

inline MatrixUseEnum AccumulatorLayout() { return MatrixUse::A; }

template <ComponentEnum OutTy, typename A, typename B, typename = decltype(B::kType)>
[[nodiscard]] auto Multiply(const A& a, const B& b, __detail::CallSite site = __detail::CallSite::here()) {
  using Result = Matrix<OutTy, A::kType.rows, B::kType.columns, MatrixUse::Accumulator, A::kType.scope>;
  MINIDXNN_LINALG_ENFORCE(__detail::checkMultiply, A::kType, B::kType, Result::kType);
  Result result;
  __detail::computeFragment("Multiply", site, __detail::multiplyFragments, Result::kType, result.__handle,
                            {&a.__handle, &b.__handle});
  return result;
}

/// The result has the component type that the factors share.
template <typename A, typename B, typename = std::enable_if_t<A::kType.component == B::kType.component>>
[[nodiscard]] auto Multiply(const A& a, const B& b, __detail::CallSite site = __detail::CallSite::here()) {
  return Multiply<A::kType.component>(a, b, site);
}

}  // namespace dx::linalg

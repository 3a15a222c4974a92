#pragma once

// What we use of the binary interface of the Agility SDK's 1.721 preview, so that no build needs its headers.
// tests/d3d12/preview_headers.cxx checks each value, size, offset, id and slot against them.

#include <array>
#include <cstdint>
#include <cstring>

#include "backends/shader/d3d12/retail.hpp"

namespace minidxnn::d3d12::preview {

inline constexpr std::uint32_t kSdkVersion = 721;
inline constexpr std::uint32_t kShaderModel62 = 0x62;
inline constexpr std::uint32_t kShaderModel64 = 0x64;
inline constexpr std::uint32_t kShaderModel610 = 0x6A;
inline constexpr IID kExperimentalShaderModels{
    0x76f5573e, 0xf13a, 0x40f5, {0xb2, 0x97, 0x81, 0xce, 0x9e, 0x18, 0x93, 0x3f}};

/// Its data is one 32-bit tier.
inline constexpr int kTierFeature = 77;
inline constexpr std::uint32_t kTier1 = 0x10;
/// Its data is an OperationQuery.
inline constexpr int kOperationFeature = 78;

enum class Type : std::uint32_t { None = 0, Float16 = 7, Float32 = 8 };

enum class Operation : std::uint32_t {
  Construction = 0,
  WaveProduct = 1,
  ThreadProduct = 3,
  OuterProduct = 4,
  Accumulation = 5,
};

/// Flags of a product.
inline constexpr std::uint32_t kSupported = 1;
inline constexpr std::uint32_t kTranspose = 8;

/// Of a product of an M x K and a K x N matrix.
struct Shape {
  std::uint32_t m, k, n;
};

// In each of these, the question comes before the empty line, and the answer after it.

struct ConstructionQuery {
  Type type;
  std::uint32_t waveSize;

  Shape least;  ///< Zeros if there are no such wave matrices.
};

struct WaveProductQuery {
  std::uint32_t waveSize;
  Type a, b, accumulator;

  std::uint32_t flags;
  std::uint32_t shapeCount;  ///< Also says how many `shapes` has room for.
  Shape* shapes;
};

struct ThreadProductQuery {
  Type vector, matrix, bias, result;

  std::uint32_t flags;
};

struct OuterProductQuery {
  Type input, result;

  std::uint32_t supported;
};

struct AccumulationQuery {
  Type type;

  std::uint32_t inBuffers, inGroupshared;
};

struct OperationQuery {
  Operation operation;
  union {
    std::array<std::uint32_t, 11> largest;  ///< The query for thread-group products, which sets the size.
    ConstructionQuery construction;
    WaveProductQuery waveProduct;
    ThreadProductQuery threadProduct;
    OuterProductQuery outerProduct;
    AccumulationQuery accumulation;
  };
};

/// A layout is a MatrixLayout's number. Sizes and strides are in bytes.
struct Destination {
  std::uint32_t size, layout, stride, rows, columns;
  Type type;
};

struct Source {
  std::uint32_t size;
  Type type;
  std::uint32_t layout, stride;
};

struct Conversion {
  Destination to;
  Source from;
  std::uint64_t toAddress, fromAddress;
};

/// A COM interface of which we call one method, number SLOT in its table.
template <std::size_t SLOT, typename... Arguments>
struct OneMethodInterface : IUnknown {
  static constexpr std::size_t kSlot = SLOT;
  using Method = void(STDMETHODCALLTYPE*)(void* self, Arguments...);

  void call(Arguments... arguments) {
    const Method* table = nullptr;
    std::memcpy(static_cast<void*>(&table), static_cast<const void*>(this), sizeof table);
    table[SLOT](this, arguments...);
  }
};

/// ID3D12DevicePreview::GetLinearAlgebraMatrixConversionDestinationInfo. The 1.720 preview has another id.
using SizeQuery = OneMethodInterface<3, Destination*>;
inline constexpr IID kSizeQueryId{0x8f0856ad, 0xe37c, 0x4d75, {0xbe, 0x18, 0xfb, 0xb3, 0xd8, 0xc0, 0x4c, 0xed}};

/// ID3D12GraphicsCommandListPreview::ConvertLinearAlgebraMatrix.
using ConvertCommand = OneMethodInterface<89, const Conversion*, std::uint32_t>;
inline constexpr IID kConvertCommandId{0x447e915c, 0xc6f9, 0x47e8, {0x84, 0xd9, 0xdc, 0x4f, 0x44, 0x95, 0xd2, 0x30}};

}  // namespace minidxnn::d3d12::preview

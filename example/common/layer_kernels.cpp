// CMakeLists.txt compiles this once for each value of MINIDXNN_USE_SOFTWARE_LINALG_IMPL.

#include "common/layer_kernels.hpp"

#include <array>

#include "minidxnn/hlsl/mlp.hlsl"

namespace ex {
namespace {

#include "common/layer_kernels.hlsl"

#if MINIDXNN_USE_SOFTWARE_LINALG_IMPL
#define LAYERS plainLayers
constexpr auto kShaderLayout = dx::linalg::MatrixLayout::RowMajor;
constexpr auto kHostLayout = minidxnn::MatrixLayout::RowMajor;
#else
#define LAYERS linalgLayers
constexpr auto kShaderLayout = dx::linalg::MatrixLayout::OuterProductOptimal;
constexpr auto kHostLayout = minidxnn::MatrixLayout::OuterProductOptimal;
#endif

template <int Rows, int Columns>
constexpr CompiledLayer kLayer{{Rows, Columns},
                               kHostLayout,
                               LayerKernels<Rows, Columns, kShaderLayout>::forward,
                               LayerKernels<Rows, Columns, kShaderLayout>::backward};

// A layer with any of these rows can feed a hidden layer of the same width, and a last one.
constexpr std::array kLayers{kLayer<16, 8>,  kLayer<64, 8>,    kLayer<4, 16>,   kLayer<16, 16>,
                             kLayer<4, 64>,  kLayer<64, 64>,   kLayer<128, 64>, kLayer<256, 64>,
                             kLayer<4, 128>, kLayer<128, 128>, kLayer<4, 256>,  kLayer<256, 256>};

}  // namespace

std::span<const CompiledLayer> LAYERS() { return kLayers; }

}  // namespace ex

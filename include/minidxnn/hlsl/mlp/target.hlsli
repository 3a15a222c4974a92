// What the target offers, which matrix path follows from that, and the names of dx::linalg on every target.

#if defined(__cplusplus)
#define MININN_DXIL_VERSION 610
#elif defined(__spirv__)
#define MININN_DXIL_VERSION 0
#else
#define MININN_DXIL_VERSION (__SHADER_TARGET_MAJOR * 100 + __SHADER_TARGET_MINOR)
#endif

// Whether vector<T, N> may have more than four elements. The tests clear it, to run the retail code as C++.
#ifndef MININN_HAS_LONG_VECTORS
#define MININN_HAS_LONG_VECTORS (MININN_DXIL_VERSION >= 609)
#endif

#define MININN_PATH_PLAIN 0
#define MININN_PATH_THREAD 1
#define MININN_PATH_WAVE 2
#define MININN_PATH_COOPERATIVE_VECTOR 3

#if defined(MINIDXNN_USE_SOFTWARE_LINALG_IMPL) && MINIDXNN_USE_SOFTWARE_LINALG_IMPL
#define MININN_PATH MININN_PATH_PLAIN
#elif defined(MINIDXNN_WAVE_SIZE) && (MININN_DXIL_VERSION >= 610 || defined(__spirv__))
#define MININN_PATH MININN_PATH_WAVE
#ifndef MINIDXNN_WAVE_TILE_SIZE
#define MINIDXNN_WAVE_TILE_SIZE 16
#endif
#ifndef MINIDXNN_WAVE_MATRIX_M
#define MINIDXNN_WAVE_MATRIX_M MINIDXNN_WAVE_TILE_SIZE
#define MINIDXNN_WAVE_MATRIX_N MINIDXNN_WAVE_TILE_SIZE
#define MINIDXNN_WAVE_MATRIX_K MINIDXNN_WAVE_TILE_SIZE
#endif
#ifndef MINIDXNN_WAVE_FLOAT_SUMS_ONLY
#define MINIDXNN_WAVE_FLOAT_SUMS_ONLY 0
#endif
#ifndef MINIDXNN_WAVE_ROLLED_LOOPS
#define MINIDXNN_WAVE_ROLLED_LOOPS 0
#endif
#ifndef MINIDXNN_WAVE_OWNS_GRADIENTS
#define MINIDXNN_WAVE_OWNS_GRADIENTS 0
#endif
#ifndef MINIDXNN_WAVES_PER_GROUP
#define MINIDXNN_WAVES_PER_GROUP 1
#endif
#elif defined(__spirv__) && defined(MINIDXNN_USE_COOPERATIVE_VECTOR) && MINIDXNN_USE_COOPERATIVE_VECTOR
#define MININN_PATH MININN_PATH_COOPERATIVE_VECTOR
#elif MININN_DXIL_VERSION >= 610
#define MININN_PATH MININN_PATH_THREAD
#else
#define MININN_PATH MININN_PATH_PLAIN
#endif

#if MININN_PATH == MININN_PATH_WAVE || \
    (defined(MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC) && MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC)
#define MININN_SUMS_OVER_WAVE 1
#else
#define MININN_SUMS_OVER_WAVE 0
#endif

#if defined(__spirv__) && MININN_PATH != MININN_PATH_PLAIN
#if __SPIRV_MAJOR_VERSION__ == 1 && __SPIRV_MINOR_VERSION__ < 6
#error "mlp.hlsl: cooperative vectors and matrices need SPIR-V 1.6: compile with -fspv-target-env=vulkan1.3"
#endif
// DXC knows this function by its name, and emits OpCooperativeMatrixLengthKHR for it.
template <class Matrix>
uint __builtin_spv_CooperativeMatrixLengthKHR();
#endif

#if MININN_PATH == MININN_PATH_THREAD
#define MININN_PATH_NAMESPACE with_thread_path
#elif MININN_PATH == MININN_PATH_WAVE
#define MININN_JOIN(lanes, tile, waves, rolled, owns) with_wave_path_##lanes##_##tile##_##waves##_##rolled##_##owns
#define MININN_EXPAND_AND_JOIN(lanes, tile, waves, rolled, owns) MININN_JOIN(lanes, tile, waves, rolled, owns)
#define MININN_PATH_NAMESPACE                                                                   \
  MININN_EXPAND_AND_JOIN(MINIDXNN_WAVE_SIZE, MINIDXNN_WAVE_TILE_SIZE, MINIDXNN_WAVES_PER_GROUP, \
                         MINIDXNN_WAVE_ROLLED_LOOPS, MINIDXNN_WAVE_OWNS_GRADIENTS)
#elif MININN_HAS_LONG_VECTORS
#define MININN_PATH_NAMESPACE with_plain_path
#else
#define MININN_PATH_NAMESPACE with_retail_path
#endif

#if defined(MINIDXNN_NO_INCLUDE_DX_LINALG) || defined(__cplusplus)
// The names are already there.
#elif MININN_DXIL_VERSION >= 610
#include <dx/linalg.h>
#else
namespace dx {
namespace linalg {
struct ComponentType {
  enum ComponentEnum { I16 = 2, U16, I32, U32, F16 = 8, F32, I8 = 19, U8, F8_E4M3FN, F8_E5M2 };
};
struct MatrixLayout {
  enum MatrixLayoutEnum {
    RowMajor,
    ColMajor,
    MulOptimal,
    MulOptimalTranspose,
    OuterProductOptimal,
    OuterProductOptimalTranspose
  };
};
using ComponentEnum = ComponentType::ComponentEnum;
using MatrixLayoutEnum = MatrixLayout::MatrixLayoutEnum;
}  // namespace linalg
}  // namespace dx
#endif

// The spellings of the Shader Model 6.9 preview, by meaning: some of their numbers have changed. They come in through
// a using-directive, so that a program's own definitions take precedence.
namespace dx {
namespace linalg {
namespace preview_spellings {
using DataType = ComponentEnum;
static const ComponentEnum DATA_TYPE_SINT16 = ComponentType::I16;
static const ComponentEnum DATA_TYPE_UINT16 = ComponentType::U16;
static const ComponentEnum DATA_TYPE_SINT32 = ComponentType::I32;
static const ComponentEnum DATA_TYPE_UINT32 = ComponentType::U32;
static const ComponentEnum DATA_TYPE_FLOAT16 = ComponentType::F16;
static const ComponentEnum DATA_TYPE_FLOAT32 = ComponentType::F32;
static const ComponentEnum DATA_TYPE_SINT8 = ComponentType::I8;
static const ComponentEnum DATA_TYPE_UINT8 = ComponentType::U8;
static const ComponentEnum DATA_TYPE_FLOAT8_E4M3 = ComponentType::F8_E4M3FN;
static const ComponentEnum DATA_TYPE_FLOAT8_E5M2 = ComponentType::F8_E5M2;
static const MatrixLayoutEnum MATRIX_LAYOUT_ROW_MAJOR = MatrixLayout::RowMajor;
static const MatrixLayoutEnum MATRIX_LAYOUT_COLUMN_MAJOR = MatrixLayout::ColMajor;
static const MatrixLayoutEnum MATRIX_LAYOUT_MUL_OPTIMAL = MatrixLayout::MulOptimal;
static const MatrixLayoutEnum MATRIX_LAYOUT_OUTER_PRODUCT_OPTIMAL = MatrixLayout::OuterProductOptimal;
}  // namespace preview_spellings
using namespace preview_spellings;
}  // namespace linalg
}  // namespace dx

// HLSL as C++20. Include this, then any HLSL file that keeps to the syntax the two languages share.
// docs/shader-checks.md lists what is provided; dispatch.hpp runs whole thread groups.
//
// Macros to define before including:
//   MINIDXNN_CPP_FALLBACK_HALF_TYPE      A type that holds IEEE fp16 bits, to stand for `half`.
//   MINIDXNN_USE_SOFTWARE_LINALG_IMPL    0 makes mlp.hlsl use dx::linalg, which is also its faster branch here.

#ifndef MINIDXNN_CPP_HLSL_COMPAT_HPP
#define MINIDXNN_CPP_HLSL_COMPAT_HPP

#ifndef MINIDXNN_NO_INCLUDE_DX_LINALG
#define MINIDXNN_NO_INCLUDE_DX_LINALG 1
#endif
#ifndef MINIDXNN_USE_SOFTWARE_LINALG_IMPL
#define MINIDXNN_USE_SOFTWARE_LINALG_IMPL 1
#endif

#include "minidxnn/cpp/language/global_names.hpp"
#include "minidxnn/cpp/linalg/matrix.hpp"
#include "minidxnn/cpp/linalg/vector_operations.hpp"

#endif  // MINIDXNN_CPP_HLSL_COMPAT_HPP

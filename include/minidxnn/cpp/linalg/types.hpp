#pragma once

// The enumerations of dx::linalg, with DXIL's values, and what is known about each value.

#include <cstdint>

namespace dx::linalg {

struct ComponentType {
  enum ComponentEnum : int {
    I16 = 2,
    U16 = 3,
    I32 = 4,
    U32 = 5,
    I64 = 6,
    U64 = 7,
    F16 = 8,
    F32 = 9,
    F64 = 10,
    I8 = 19,
    U8 = 20,
    F8_E4M3FN = 21,
    F8_E5M2 = 22,
    BFloat16 = 23,
  };
};
using ComponentEnum = ComponentType::ComponentEnum;

struct MatrixUse {
  enum MatrixUseEnum : int { A = 0, B = 1, Accumulator = 2 };
};
using MatrixUseEnum = MatrixUse::MatrixUseEnum;

struct MatrixScope {
  enum MatrixScopeEnum : int { Thread = 0, Wave = 1, ThreadGroup = 2 };
};
using MatrixScopeEnum = MatrixScope::MatrixScopeEnum;

struct MatrixLayout {
  enum MatrixLayoutEnum : int {
    RowMajor = 0,
    ColMajor = 1,
    MulOptimal = 2,
    MulOptimalTranspose = 3,
    OuterProductOptimal = 4,
    OuterProductOptimalTranspose = 5,
  };
};
using MatrixLayoutEnum = MatrixLayout::MatrixLayoutEnum;

}  // namespace dx::linalg

namespace minidxnn::cpp::detail {

using dx::linalg::ComponentEnum, dx::linalg::ComponentType, dx::linalg::MatrixLayout, dx::linalg::MatrixLayoutEnum,
    dx::linalg::MatrixScope, dx::linalg::MatrixScopeEnum, dx::linalg::MatrixUse, dx::linalg::MatrixUseEnum;

/// The scalar types of DXIL, whose integers have no sign.
enum class Scalar { Other, I16, I32, I64, Half, Float, Double };

enum class NumberKind { Signed, Unsigned, Real };

struct ComponentInfo {
  const char* name = "an invalid type";
  /// 0 for a value that is no LinAlg component type.
  int bytes = 0;
  NumberKind kind = NumberKind::Real;
  /// What a vector of this type is made of, and how many components each of those scalars holds.
  Scalar scalar = Scalar::Other;
  int perScalar = 1;
};

constexpr ComponentInfo infoOf(ComponentEnum type) {
  switch (type) {
    case ComponentType::I8: return {"I8", 1, NumberKind::Signed, Scalar::I32, 4};
    case ComponentType::I16: return {"I16", 2, NumberKind::Signed, Scalar::I16, 1};
    case ComponentType::I32: return {"I32", 4, NumberKind::Signed, Scalar::I32, 1};
    case ComponentType::I64: return {"I64", 8, NumberKind::Signed, Scalar::I64, 1};
    case ComponentType::U8: return {"U8", 1, NumberKind::Unsigned, Scalar::I32, 4};
    case ComponentType::U16: return {"U16", 2, NumberKind::Unsigned, Scalar::I16, 1};
    case ComponentType::U32: return {"U32", 4, NumberKind::Unsigned, Scalar::I32, 1};
    case ComponentType::U64: return {"U64", 8, NumberKind::Unsigned, Scalar::I64, 1};
    case ComponentType::F8_E4M3FN: return {"F8_E4M3FN", 1, NumberKind::Real, Scalar::I32, 4};
    case ComponentType::F8_E5M2: return {"F8_E5M2", 1, NumberKind::Real, Scalar::I32, 4};
    case ComponentType::BFloat16: return {"BFloat16", 2, NumberKind::Real, Scalar::I32, 2};
    case ComponentType::F16: return {"F16", 2, NumberKind::Real, Scalar::Half, 1};
    case ComponentType::F32: return {"F32", 4, NumberKind::Real, Scalar::Float, 1};
    case ComponentType::F64: return {"F64", 8, NumberKind::Real, Scalar::Double, 1};
  }
  return {};
}

constexpr int bytesOf(ComponentEnum type) { return infoOf(type).bytes; }
constexpr bool isPacked(ComponentEnum type) { return infoOf(type).perScalar > 1; }

/// How many scalars hold `components` of a type.
constexpr std::int64_t scalarsFor(ComponentEnum type, std::int64_t components) {
  return (components + infoOf(type).perScalar - 1) / infoOf(type).perScalar;
}

/// Whether the layout is row- or column-major, and so has a stride.
constexpr bool isStrided(MatrixLayoutEnum layout) {
  return layout == MatrixLayout::RowMajor || layout == MatrixLayout::ColMajor;
}

constexpr bool isLayout(MatrixLayoutEnum layout) {
  return layout >= MatrixLayout::RowMajor && layout <= MatrixLayout::OuterProductOptimalTranspose;
}

constexpr const char* nameOf(ComponentEnum type) { return infoOf(type).name; }

constexpr const char* nameOf(Scalar scalar) {
  constexpr const char* kNames[] = {"an unsupported type", "i16", "i32", "i64", "half", "float", "double"};
  return kNames[static_cast<int>(scalar)];
}

constexpr const char* nameOf(MatrixUseEnum use) {
  constexpr const char* kNames[] = {"A", "B", "Accumulator"};
  return use >= MatrixUse::A && use <= MatrixUse::Accumulator ? kNames[use] : "invalid";
}

constexpr const char* nameOf(MatrixScopeEnum scope) {
  constexpr const char* kNames[] = {"Thread", "Wave", "ThreadGroup"};
  return scope >= MatrixScope::Thread && scope <= MatrixScope::ThreadGroup ? kNames[scope] : "invalid";
}

constexpr const char* nameOf(MatrixLayoutEnum layout) {
  constexpr const char* kNames[] = {"RowMajor",
                                    "ColMajor",
                                    "MulOptimal",
                                    "MulOptimalTranspose",
                                    "OuterProductOptimal",
                                    "OuterProductOptimalTranspose"};
  return isLayout(layout) ? kNames[layout] : "invalid";
}

struct MatrixType {
  ComponentEnum component = ComponentType::F32;
  int rows = 0;
  int columns = 0;
  MatrixUseEnum use = MatrixUse::A;
  MatrixScopeEnum scope = MatrixScope::Thread;

  bool operator==(const MatrixType&) const = default;
};

struct VectorType {
  Scalar scalar = Scalar::Other;
  std::int64_t length = 0;
};

}  // namespace minidxnn::cpp::detail

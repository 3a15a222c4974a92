#pragma once

// The rules of HLSL proposal 0035 (Linear Algebra Matrix) about the types of an operation's operands.
// A `role` names an operand in messages.

#include <initializer_list>

#include "minidxnn/cpp/linalg/types.hpp"
#include "minidxnn/cpp/linalg/verdict.hpp"

namespace minidxnn::cpp::detail {

constexpr bool checkComponentType(Verdict& verdict, const char* role, ComponentEnum type) {
  if (bytesOf(type) != 0) return true;
  verdict.report(Rule::ComponentType, "{} has component type {}, which LinAlg does not allow", {role, type});
  return false;
}

constexpr bool isWellFormed(MatrixType matrix) {
  return matrix.rows > 0 && matrix.columns > 0 && matrix.use >= MatrixUse::A && matrix.use <= MatrixUse::Accumulator &&
         matrix.scope >= MatrixScope::Thread && matrix.scope <= MatrixScope::ThreadGroup;
}

/// What holds for a matrix in any operation. The other checks take it that their matrices are well formed.
constexpr void checkMatrix(Verdict& verdict, const char* role, MatrixType matrix) {
  checkComponentType(verdict, role, matrix.component);
  if (!isWellFormed(matrix)) {
    verdict.report(Rule::MatrixType, "{} is {}x{} with use {} and scope {}, which is no matrix type",
                   {role, matrix.rows, matrix.columns, matrix.use, matrix.scope});
  }
  if (matrix.use != MatrixUse::A && matrix.use != MatrixUse::B) return;
  const int k = matrix.use == MatrixUse::A ? matrix.columns : matrix.rows;
  const int least = matrix.scope == MatrixScope::ThreadGroup ? 1 : 4;
  const int most = matrix.scope == MatrixScope::ThreadGroup ? 1024 : 128;
  if (k < least || k > most) {
    verdict.report(Rule::KDimension, "{} has K = {}, but {} scope allows {} to {}",
                   {role, k, nameOf(matrix.scope), least, most});
  }
}

constexpr void checkUse(Verdict& verdict, const char* role, MatrixType matrix, MatrixUseEnum use) {
  if (matrix.use == use) return;
  verdict.report(Rule::MatrixUse, "{} has use {}, but needs {}", {role, nameOf(matrix.use), nameOf(use)});
}

constexpr void checkCooperative(Verdict& verdict, const char* role, MatrixType matrix) {
  if (matrix.scope != MatrixScope::Thread) return;
  verdict.report(Rule::CooperativeScope, "{} has Thread scope, but needs Wave or ThreadGroup", {role});
}

constexpr void checkThreadScope(Verdict& verdict, const char* role, MatrixType matrix) {
  if (matrix.scope == MatrixScope::Thread) return;
  verdict.report(Rule::ThreadScope, "{} has {} scope, but needs Thread", {role, nameOf(matrix.scope)});
}

struct MatrixInRole {
  const char* role;
  MatrixType type;
};

/// All have Wave scope, or all ThreadGroup scope.
constexpr void checkSharedScope(Verdict& verdict, std::initializer_list<MatrixInRole> matrices) {
  const MatrixInRole& first = *matrices.begin();
  for (const MatrixInRole& matrix : matrices) {
    checkCooperative(verdict, matrix.role, matrix.type);
    if (matrix.type.scope == first.type.scope) continue;
    verdict.report(Rule::SameScope, "{} has {} scope, but {} has {} scope",
                   {first.role, nameOf(first.type.scope), matrix.role, nameOf(matrix.type.scope)});
  }
}

constexpr void checkShape(Verdict& verdict, Rule rule, const char* role, MatrixType matrix, int rows, int columns) {
  if (matrix.rows == rows && matrix.columns == columns) return;
  verdict.report(rule, "{} is {}x{}, but must be {}x{}", {role, matrix.rows, matrix.columns, rows, columns});
}

constexpr void checkSameType(Verdict& verdict, MatrixType before, MatrixType after) {
  if (before == after) return;
  verdict.report(Rule::SameType, "the matrix is {} {}x{} {} {}, but the result is {} {}x{} {} {}",
                 {nameOf(before.component), before.rows, before.columns, nameOf(before.use), nameOf(before.scope),
                  nameOf(after.component), after.rows, after.columns, nameOf(after.use), nameOf(after.scope)});
}

constexpr void checkMultiply(Verdict& verdict, MatrixType a, MatrixType b, MatrixType result) {
  checkUse(verdict, "the first factor", a, MatrixUse::A);
  checkUse(verdict, "the second factor", b, MatrixUse::B);
  checkUse(verdict, "the result", result, MatrixUse::Accumulator);
  checkSharedScope(verdict, {{"the first factor", a}, {"the second factor", b}, {"the result", result}});
  if (a.columns != b.rows) {
    verdict.report(Rule::MultiplyK, "A has {} columns, but B has {} rows", {a.columns, b.rows});
  }
  checkShape(verdict, Rule::MultiplyShape, "the result", result, a.rows, b.columns);
}

constexpr void checkMultiplyAccumulate(Verdict& verdict, MatrixType a, MatrixType b, MatrixType accumulator,
                                       MatrixType result) {
  checkMultiply(verdict, a, b, result);
  checkUse(verdict, "the accumulator", accumulator, MatrixUse::Accumulator);
  checkSharedScope(verdict, {{"the first factor", a}, {"the accumulator", accumulator}});
  checkShape(verdict, Rule::MultiplyShape, "the accumulator", accumulator, a.rows, b.columns);
}

constexpr void checkAccumulate(Verdict& verdict, MatrixType accumulator, MatrixType addend, MatrixType result) {
  checkSameType(verdict, accumulator, result);
  checkUse(verdict, "the accumulator", accumulator, MatrixUse::Accumulator);
  checkUse(verdict, "the result", result, MatrixUse::Accumulator);
  if (addend.use == MatrixUse::Accumulator) {
    verdict.report(Rule::MatrixUse, "the addend has use Accumulator, but needs A or B");
  }
  checkSharedScope(verdict, {{"the result", result}, {"the accumulator", accumulator}, {"the addend", addend}});
  checkShape(verdict, Rule::AccumulateShape, "the addend", addend, result.rows, result.columns);
}

constexpr void checkCastScopes(Verdict& verdict, MatrixType source, MatrixType result) {
  checkSharedScope(verdict, {{"the matrix", source}, {"the result", result}});
}

constexpr void checkCast(Verdict& verdict, MatrixType source, MatrixType result, bool transpose) {
  checkCastScopes(verdict, source, result);
  checkShape(verdict, Rule::CastShape, "the result", result, transpose ? source.columns : source.rows,
             transpose ? source.rows : source.columns);
}

/// Length, GetCoordinate, Get and Set.
constexpr void checkElementAccess(Verdict& verdict, MatrixType matrix) {
  checkCooperative(verdict, "the matrix", matrix);
  if (!isPacked(matrix.component)) return;
  verdict.report(Rule::ElementAccess, "{} has no scalar type in HLSL; cast the matrix to a type that has",
                 {nameOf(matrix.component)});
}

constexpr void checkLength(Verdict& verdict, const char* role, VectorType vector, std::int64_t length) {
  if (vector.length == length) return;
  verdict.report(Rule::VectorLength, "{} has {} elements, but needs {}", {role, vector.length, length});
}

/// The vector's scalars are those that hold components of `type`.
constexpr void checkHolds(Verdict& verdict, const char* role, VectorType vector, ComponentEnum type) {
  if (bytesOf(type) == 0 || vector.scalar == infoOf(type).scalar) return;
  verdict.report(Rule::VectorType, "{} is a vector of {}, but {} is held in {}",
                 {role, nameOf(vector.scalar), nameOf(type), nameOf(infoOf(type).scalar)});
}

constexpr void checkProductShape(Verdict& verdict, MatrixType matrix, VectorType result) {
  checkUse(verdict, "the matrix", matrix, MatrixUse::A);
  checkThreadScope(verdict, "the matrix", matrix);
  checkLength(verdict, "the result", result, matrix.rows);
}

constexpr void checkProductInput(Verdict& verdict, MatrixType matrix, VectorType input, ComponentEnum interpretation) {
  if (!checkComponentType(verdict, "the input", interpretation)) return;
  const std::int64_t length = scalarsFor(interpretation, matrix.columns);
  if (input.length == length) return;
  verdict.report(Rule::VectorLength, "the input has {} elements, but K = {} components of {} take {}",
                 {input.length, matrix.columns, nameOf(interpretation), length});
}

constexpr void checkProductSign(Verdict& verdict, VectorType result, bool isSigned) {
  const bool real = result.scalar == Scalar::Half || result.scalar == Scalar::Float || result.scalar == Scalar::Double;
  if (isSigned || !real) return;
  verdict.report(Rule::SignedResult, "the result is a vector of {}, but is marked unsigned", {nameOf(result.scalar)});
}

constexpr void checkBias(Verdict& verdict, MatrixType matrix, VectorType bias, VectorType result) {
  checkLength(verdict, "the bias", bias, matrix.rows);
  if (bias.scalar == result.scalar) return;
  verdict.report(Rule::BiasType, "the bias is a vector of {}, but the result of {}",
                 {nameOf(bias.scalar), nameOf(result.scalar)});
}

constexpr void checkOuterProduct(Verdict& verdict, VectorType a, VectorType b, MatrixType result) {
  checkUse(verdict, "the result", result, MatrixUse::Accumulator);
  checkThreadScope(verdict, "the result", result);
  checkHolds(verdict, "the first factor", a, result.component);
  checkHolds(verdict, "the second factor", b, result.component);
  // The proposal lets the factors of a packed type be packed, and dx/linalg.h gives each component a scalar.
  if (a.length != scalarsFor(result.component, result.rows)) checkLength(verdict, "the first factor", a, result.rows);
  if (b.length != scalarsFor(result.component, result.columns)) {
    checkLength(verdict, "the second factor", b, result.columns);
  }
}

constexpr void checkConvert(Verdict& verdict, VectorType input, ComponentEnum from, VectorType result,
                            ComponentEnum to) {
  const bool fromValid = checkComponentType(verdict, "the input", from);
  const bool toValid = checkComponentType(verdict, "the result", to);
  checkHolds(verdict, "the input", input, from);
  checkHolds(verdict, "the result", result, to);
  if (!fromValid || !toValid) return;
  checkLength(verdict, "the result", result, scalarsFor(to, input.length * infoOf(from).perScalar));
}

constexpr void checkShaderModel(Verdict& verdict, std::int64_t major, std::int64_t minor) {
  if (major > 6 || (major == 6 && minor >= 10)) return;
  verdict.report(Rule::ShaderModel, "the shader model is {}.{}, but must be 6.10 or later", {major, minor});
}

/// For an operation that a shader of `stage`, which is not compute, reaches.
constexpr void checkOutsideCompute(Verdict& verdict, MatrixScopeEnum scope, const char* stage) {
  if (scope == MatrixScope::Thread) return;
  verdict.report(Rule::ShaderStage, "{} scope is for the compute stage, but the {} stage uses it",
                 {nameOf(scope), stage});
}

}  // namespace minidxnn::cpp::detail

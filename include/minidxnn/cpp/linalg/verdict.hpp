#pragma once

// The names of the LinAlg rules, and the three ways in which a broken one is reported: by the compiler, by an exception
// and, in the validator, as a finding. docs/linalg-rules.md explains each rule.

#include <cstdint>

#include "minidxnn/cpp/shader_fault.hpp"

/// Calls X(identifier, stable name, what the rule asks) for each rule.
// clang-format off
#define MINIDXNN_LINALG_RULES(X) \
  X(ComponentType, "component-type", "a component type or interpretation is one of LinAlg's fourteen") \
  X(MatrixType, "matrix-type", "a matrix has rows, columns, a use and a scope") \
  X(KDimension, "k-dimension", "K is 4 to 128, or 1 to 1024 at ThreadGroup scope") \
  X(MatrixUse, "matrix-use", "each matrix has the use that its place in the operation needs") \
  X(CooperativeScope, "cooperative-scope", "the operation needs Wave or ThreadGroup scope") \
  X(ThreadScope, "thread-scope", "the operation needs Thread scope") \
  X(SameScope, "same-scope", "the matrices of one operation have the same scope") \
  X(SameType, "same-type", "a matrix that is updated keeps its type") \
  X(MultiplyK, "multiply-k", "A has as many columns as B has rows") \
  X(MultiplyShape, "multiply-shape", "a product and its accumulator have A's rows and B's columns") \
  X(AccumulateShape, "accumulate-shape", "matrices that are added have the same shape") \
  X(CastShape, "cast-shape", "a cast keeps the shape, or swaps it when it transposes") \
  X(ElementAccess, "element-access", "only a matrix of a native type gives access to its elements") \
  X(VectorLength, "vector-length", "a vector is as long as the matrix or conversion needs") \
  X(VectorType, "vector-type", "a vector's scalar type is the one that holds its components") \
  X(BiasType, "bias-type", "a bias has the result's scalar type") \
  X(SignedResult, "signed-result", "a floating-point result is marked as signed") \
  X(Layout, "layout", "the layout is one that the operation and the scope allow") \
  X(OptimalStride, "optimal-stride", "the stride of an optimal layout is 0") \
  X(StrideAlignment, "stride-alignment", "a stride is a multiple of 16 bytes") \
  X(OffsetAlignment, "offset-alignment", "an offset is a multiple of 128 bytes, or of 64 to accumulate into a buffer") \
  X(AlignArgument, "align-argument", "Align is a positive multiple of 128, or of 64 for a vector") \
  X(BufferKind, "buffer-kind", "writes need an RWByteAddressBuffer, and Thread-scope loads a ByteAddressBuffer") \
  X(BufferBounds, "buffer-bounds", "every byte touched lies inside the buffer") \
  X(GroupsharedType, "groupshared-type", "the array is groupshared, and of the component type or a 32-bit integer") \
  X(GroupsharedBounds, "groupshared-bounds", "every byte touched lies inside the array") \
  X(UniformFlow, "uniform-flow", "every thread of the scope reaches the operation") \
  X(UniformArguments, "uniform-arguments", "every thread of the scope passes the same arguments") \
  X(UndefinedOperand, "undefined-operand", "an operand has been given a value") \
  X(ConstantOperand, "constant-operand", "an immediate operand is a constant") \
  X(MatrixBitcast, "matrix-bitcast", "a matrix is never bitcast") \
  X(CallSignature, "call-signature", "a call has the operands and the result of its operation") \
  X(ShaderStage, "shader-stage", "Wave and ThreadGroup scope are for compute shaders") \
  X(ShaderModel, "shader-model", "LinAlg needs Shader Model 6.10")
// clang-format on

namespace minidxnn::cpp::detail {

#define MINIDXNN_LINALG_RULE_IDENTIFIER(identifier, name, summary) identifier,
enum class Rule { MINIDXNN_LINALG_RULES(MINIDXNN_LINALG_RULE_IDENTIFIER) };
#undef MINIDXNN_LINALG_RULE_IDENTIFIER

#define MINIDXNN_LINALG_RULE_NAME(identifier, name, summary) name,
inline constexpr const char* kRuleNames[] = {MINIDXNN_LINALG_RULES(MINIDXNN_LINALG_RULE_NAME)};
#undef MINIDXNN_LINALG_RULE_NAME

constexpr const char* nameOf(Rule rule) { return kRuleNames[static_cast<int>(rule)]; }

using RuleSet = std::uint64_t;
constexpr RuleSet setOf(Rule rule) { return RuleSet{1} << static_cast<int>(rule); }

/// Takes note of the rules that a check finds broken.
struct Verdict {
  RuleSet broken = 0;
  /// If set, hears of each fault. `pattern` and `parts` are those of message().
  void (*listener)(Verdict&, Rule, const char* pattern, MessageParts parts) = nullptr;

  constexpr void report(Rule rule, const char* pattern, MessageParts parts = {}) {
    broken |= setOf(rule);
    if (listener != nullptr) listener(*this, rule, pattern, parts);
  }
};

/// Throws ShaderFault at the first fault.
struct ThrowingVerdict : Verdict {
  const char* operation;
  CallSite site;

  ThrowingVerdict(const char* operationName, CallSite callSite)
      : Verdict{0, raise}, operation(operationName), site(callSite) {}

 private:
  static void raise(Verdict& verdict, Rule rule, const char* pattern, MessageParts parts) {
    const auto& self = static_cast<ThrowingVerdict&>(verdict);
    fail("{}:{}: {}: {} [{}]",
         {self.site.file, self.site.line, self.operation, message(pattern, parts).c_str(), nameOf(rule)});
  }
};

/// The rules that check(verdict, arguments...) finds broken.
template <typename Check, typename... Arguments>
constexpr RuleSet brokenBy(Check check, Arguments... arguments) {
  Verdict verdict;
  check(verdict, arguments...);
  return verdict.broken;
}

/// Fails to compile, with the name of each broken rule.
template <RuleSet Broken>
struct Enforce {
#define MINIDXNN_LINALG_RULE_ASSERTION(identifier, name, summary) \
  static_assert((Broken & setOf(Rule::identifier)) == 0, "LinAlg: " summary " [" name "]");
  MINIDXNN_LINALG_RULES(MINIDXNN_LINALG_RULE_ASSERTION)
#undef MINIDXNN_LINALG_RULE_ASSERTION
};

}  // namespace minidxnn::cpp::detail

/// MINIDXNN_LINALG_ENFORCE(check, arguments...) applies a check of the rules at compile time.
#define MINIDXNN_LINALG_ENFORCE(...) \
  static_assert(sizeof(::minidxnn::cpp::detail::Enforce<::minidxnn::cpp::detail::brokenBy(__VA_ARGS__)>) != 0)

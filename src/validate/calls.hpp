#pragma once

// Hands the operands of each DXIL call to the rules that apply to it.

#include <string_view>
#include <unordered_map>

#include "validate/facts.hpp"

namespace minidxnn::dxil {

struct CallContext {
  const std::unordered_map<std::string_view, cpp::detail::MatrixType>& matrixTypes;
  const Facts& facts;
  ShaderModel model;
  /// A stage other than compute that reaches the call, or null.
  const char* otherStage = nullptr;
};

/// The name of a LinAlgCall's operation, such as "MatrixMultiply".
std::string_view operationOf(const Instruction& call);

void checkCall(cpp::detail::Verdict& verdict, const Instruction& call, const CallContext& context);

/// Reports a Cast to or from a matrix.
void checkBitcast(cpp::detail::Verdict& verdict, const Instruction& cast);

}  // namespace minidxnn::dxil

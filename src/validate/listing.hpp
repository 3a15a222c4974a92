#pragma once

// As much of a DXIL listing as the LinAlg rules need. Names are views of the text, which must outlive it.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "validate/metadata.hpp"
#include "validate/types.hpp"

namespace minidxnn::dxil {

/// What the names of LinAlg's operations start with.
inline constexpr std::string_view kLinAlgPrefix = "dx.op.linAlg";

struct Operand {
  enum class Kind {
    /// An integer; or an aggregate, with its first integer; or any other constant, with 0.
    Constant,
    Undefined,
    Global,
    /// The result of an Instruction of the same function.
    Result,
    /// An argument, or the result of an instruction that is not read.
    Opaque,
  };

  Kind kind = Kind::Constant;
  const Type* type = nullptr;
  std::int64_t constant = 0;
  std::string_view name;
  std::size_t instruction = 0;
};

/// An instruction or a constant expression.
struct Instruction {
  enum class Kind {
    LinAlgCall,
    AnnotateHandle,
    /// A phi or a select, whose operands are the values that it may have.
    Choice,
    ElementPointer,
    Cast,
    Add,
    Subtract,
    Multiply,
    ShiftLeft,
    And,
    Or,
  };

  Kind kind = Kind::Choice;
  /// The result's type; for an ElementPointer, the type that its first index steps over.
  const Type* type = nullptr;
  std::vector<Operand> operands;
  std::string_view callee;
  int line = 0;
  /// The name of its !dbg node, if any.
  std::string_view location;
};

struct Function {
  std::string_view name;
  std::vector<Instruction> instructions;
  /// Without DXIL's own operations.
  std::vector<std::string_view> callees;
};

struct Listing {
  TypeTable types;
  /// The type of what each global variable holds.
  std::unordered_map<std::string_view, const Type*> globals;
  std::vector<Function> functions;
  Metadata metadata;
};

/// Throws ListingError. The time is linear in the text's length.
Listing parseListing(std::string_view text);

}  // namespace minidxnn::dxil

#pragma once

// What holds for a value on every path through its function.

#include <cstdint>
#include <optional>
#include <vector>

#include "minidxnn/cpp/linalg/memory_rules.hpp"
#include "validate/listing.hpp"

namespace minidxnn::dxil {

struct ArrayPointer {
  /// If the pointer may have several targets, the one that leaves most room.
  cpp::detail::ArrayExtent extent;
  /// The size of the largest of them.
  std::int64_t mostBytes = 0;
  /// The array's scalar type. Nothing if it has several, or the targets differ in it.
  std::optional<Scalar> scalar;
};

/// By default, nothing is known.
struct Fact {
  cpp::detail::Known number;
  cpp::detail::BufferKind buffer = cpp::detail::BufferKind::Unknown;
  std::optional<ArrayPointer> pointer;
};

/// The facts of one function, found by optimistic propagation: a value starts with none of its possibilities, and gains
/// them from its operands until nothing changes. So a loop's counter keeps the low bits that its steps leave alone.
class Facts {
 public:
  Facts(const Listing& listing, const Function& function);

  Fact of(const Operand& operand) const { return find(operand).value_or(Fact{}); }

 private:
  /// Nothing for a result that has no possibility yet.
  std::optional<Fact> find(const Operand& operand) const;
  std::optional<Fact> evaluate(const Instruction& instruction) const;
  std::optional<ArrayPointer> elementPointer(const Instruction& instruction) const;

  const Listing& listing_;
  std::vector<std::optional<Fact>> results_;
};

}  // namespace minidxnn::dxil

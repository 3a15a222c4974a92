#include "validate/facts.hpp"

#include <algorithm>
#include <bit>

namespace minidxnn::dxil {
namespace {

using cpp::detail::BufferKind;
using cpp::detail::Known;

// A value that changes more often keeps only its low bits, which can change 32 times more. That bounds the work.
constexpr int kMaxChanges = 16;
// An element pointer is worked out anew when any index changes, so their number must be bounded too.
constexpr std::size_t kMaxOperands = kMaxNesting + 2;

Known withLowBits(int bits, std::uint32_t value) {
  bits = std::min(bits, 32);
  const auto low = static_cast<std::uint32_t>(value & ((std::uint64_t{1} << bits) - 1));
  return {low, bits, low};
}

/// How many low bits are known to be zero.
int lowZeros(Known value) { return std::min(std::countr_zero(value.low), value.bits); }

Known product(Known a, Known b) {
  return withLowBits(std::min(a.bits + lowZeros(b), b.bits + lowZeros(a)), a.low * b.low);
}

/// 32-bit arithmetic wraps, so only the low bits tell how small a result can be.
Known arithmetic(Instruction::Kind kind, Known a, Known b) {
  const int bits = std::min(a.bits, b.bits);
  switch (kind) {
    case Instruction::Kind::Add: return withLowBits(bits, a.low + b.low);
    case Instruction::Kind::Subtract: return withLowBits(bits, a.low - b.low);
    case Instruction::Kind::Multiply: return product(a, b);
    case Instruction::Kind::ShiftLeft:
      return b.exact() && b.low < 32 ? product(a, Known::exactly(1U << b.low)) : withLowBits(lowZeros(a), 0);
    case Instruction::Kind::And: return withLowBits(std::max({bits, lowZeros(a), lowZeros(b)}), a.low & b.low);
    default: {
      Known either = withLowBits(bits, a.low | b.low);
      either.least = std::max({a.least, b.least, a.low | b.low});
      return either;
    }
  }
}

std::int64_t roomOf(const ArrayPointer& pointer) { return pointer.extent.bytes - pointer.extent.leastStart; }

bool isSame(const ArrayPointer& a, const ArrayPointer& b) {
  return a.extent.bytes == b.extent.bytes && a.extent.leastStart == b.extent.leastStart &&
         a.extent.exactStart == b.extent.exactStart && a.mostBytes == b.mostBytes && a.scalar == b.scalar;
}

bool isSame(const Fact& a, const Fact& b) {
  return a.number == b.number && a.buffer == b.buffer && a.pointer.has_value() == b.pointer.has_value() &&
         (!a.pointer || isSame(*a.pointer, *b.pointer));
}

/// What holds whichever of the two a value is.
Fact either(const Fact& a, const Fact& b) {
  Fact fact;
  const int sharedBits = std::min({a.number.bits, b.number.bits, std::countr_zero(a.number.low ^ b.number.low)});
  fact.number = withLowBits(sharedBits, a.number.low);
  fact.number.least = std::min(a.number.least, b.number.least);
  if (a.buffer == b.buffer) fact.buffer = a.buffer;
  if (a.pointer && b.pointer) {
    fact.pointer = roomOf(*a.pointer) >= roomOf(*b.pointer) ? a.pointer : b.pointer;
    fact.pointer->extent.exactStart = a.pointer->extent.exactStart && isSame(*a.pointer, *b.pointer);
    fact.pointer->mostBytes = std::max(a.pointer->mostBytes, b.pointer->mostBytes);
    if (a.pointer->scalar != b.pointer->scalar) fact.pointer->scalar.reset();
  }
  return fact;
}

/// The first word of dx.types.ResourceProperties has the resource's kind in its low byte.
BufferKind bufferKindOf(const Operand& properties) {
  constexpr std::int64_t kRawBuffer = 11;
  constexpr std::int64_t kUavBit = 1 << 12;
  if (properties.kind != Operand::Kind::Constant) return BufferKind::Unknown;
  if ((properties.constant & 0xFF) != kRawBuffer) return BufferKind::Other;
  return (properties.constant & kUavBit) != 0 ? BufferKind::Writable : BufferKind::ReadOnly;
}

struct Use {
  std::size_t instruction;
  std::size_t operand;
};

}  // namespace

Facts::Facts(const Listing& listing, const Function& function)
    : listing_(listing), results_(function.instructions.size()) {
  const std::vector<Instruction>& instructions = function.instructions;
  std::vector<std::vector<Use>> uses(instructions.size());
  std::vector<Use> pending;
  for (std::size_t i = instructions.size(); i-- > 0;) {
    for (std::size_t k = 0; k < instructions[i].operands.size(); ++k) {
      const Operand& operand = instructions[i].operands[k];
      if (operand.kind == Operand::Kind::Result) uses[operand.instruction].push_back({i, k});
      pending.push_back({i, k});
    }
  }

  std::vector<int> changes(instructions.size());
  while (!pending.empty()) {
    const Use use = pending.back();
    pending.pop_back();
    const Instruction& instruction = instructions[use.instruction];
    const std::optional<Fact> possible =
        instruction.kind == Instruction::Kind::Choice ? find(instruction.operands[use.operand]) : evaluate(instruction);
    if (!possible) continue;

    std::optional<Fact>& result = results_[use.instruction];
    Fact wider = result ? either(*result, *possible) : *possible;
    if (result && isSame(*result, wider)) continue;
    if (++changes[use.instruction] > kMaxChanges) wider = {.number = withLowBits(wider.number.bits, wider.number.low)};
    result = wider;
    pending.insert(pending.end(), uses[use.instruction].begin(), uses[use.instruction].end());
  }
}

std::optional<Fact> Facts::find(const Operand& operand) const {
  if (operand.kind == Operand::Kind::Result) return results_[operand.instruction];
  Fact fact;
  if (operand.kind == Operand::Kind::Constant) {
    fact.number = Known::exactly(static_cast<std::uint32_t>(operand.constant));
  } else if (operand.kind == Operand::Kind::Global) {
    if (const auto global = listing_.globals.find(operand.name); global != listing_.globals.end()) {
      const Type& type = *global->second;
      const std::int64_t bytes = listing_.types.layoutOf(type).bytes;
      fact.pointer = ArrayPointer{{.bytes = bytes}, bytes};
      if (type.scalar != Scalar::Other) fact.pointer->scalar = type.scalar;
    }
  }
  return fact;
}

std::optional<Fact> Facts::evaluate(const Instruction& instruction) const {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.kind == Instruction::Kind::LinAlgCall || operands.size() > kMaxOperands) return Fact{};
  if (instruction.kind == Instruction::Kind::AnnotateHandle) return Fact{.buffer = bufferKindOf(operands.back())};
  for (const Operand& operand : operands) {
    if (!find(operand)) return std::nullopt;
  }
  if (instruction.kind == Instruction::Kind::ElementPointer) return Fact{.pointer = elementPointer(instruction)};
  if (instruction.kind == Instruction::Kind::Cast) return Fact{.pointer = of(operands[0]).pointer};
  if (!instruction.type->isNumber("i32")) return Fact{};
  return Fact{.number = arithmetic(instruction.kind, of(operands[0]).number, of(operands[1]).number)};
}

std::optional<ArrayPointer> Facts::elementPointer(const Instruction& instruction) const {
  std::optional<ArrayPointer> pointer = of(instruction.operands[0]).pointer;
  if (!pointer) return std::nullopt;
  cpp::detail::ArrayExtent& extent = pointer->extent;

  const Type* type = instruction.type;
  for (std::size_t i = 1; i < instruction.operands.size(); ++i) {
    const Known index = of(instruction.operands[i]).number;
    const bool stepsOverPointee = i == 1;
    std::int64_t step = 0;
    if (!stepsOverPointee && type->kind == Type::Kind::Struct && index.exact() && index.low < type->fields.size()) {
      step = listing_.types.layoutOf(*type).fieldOffsets[index.low];
      type = type->fields[index.low];
    } else if (stepsOverPointee || type->kind == Type::Kind::Sequence) {
      if (!stepsOverPointee) type = type->element;
      const std::int64_t least = static_cast<std::int32_t>(index.least);
      step = timesBytes(index.exact() ? least : std::max<std::int64_t>(least, 0), listing_.types.layoutOf(*type).bytes);
      // An unknown index may be negative, and lead from a later element back to any other.
      if (!index.exact() && stepsOverPointee && (extent.leastStart != 0 || !extent.exactStart)) {
        extent = {.bytes = pointer->mostBytes};
        step = 0;
      }
    } else {
      return std::nullopt;
    }
    extent.leastStart = std::clamp(extent.leastStart + step, -kMaxBytes, kMaxBytes);
    extent.exactStart = extent.exactStart && index.exact();
  }
  return pointer;
}

}  // namespace minidxnn::dxil

#include "validate/calls.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

namespace minidxnn::dxil {
namespace {

using namespace cpp::detail;

constexpr std::int64_t kGroupsharedSpace = 3;

/// A call whose operands have the right kinds. Operand 0 is the opcode.
class Call {
 public:
  Call(const Instruction& instruction, const CallContext& context) : instruction_(instruction), context_(context) {}

  const Operand& operand(std::size_t i) const { return instruction_.operands[i]; }
  Fact fact(std::size_t i) const { return context_.facts.of(operand(i)); }
  Known number(std::size_t i) const { return fact(i).number; }
  /// The offset, stride and layout from operand `first` on.
  Addressing addressing(std::size_t first) const { return {number(first), number(first + 1), number(first + 2)}; }

  /// Nothing for an operand that breaks the constant-operand rule.
  template <typename T>
  std::optional<T> constant(std::size_t i) const {
    if (operand(i).kind != Operand::Kind::Constant) return std::nullopt;
    return static_cast<T>(static_cast<int>(operand(i).constant));
  }

  MatrixType matrix(std::size_t i) const { return context_.matrixTypes.at(operand(i).type->name); }
  MatrixType resultMatrix() const { return context_.matrixTypes.at(instruction_.type->name); }
  VectorType vector(std::size_t i) const { return vectorOf(*operand(i).type); }
  VectorType resultVector() const { return vectorOf(*instruction_.type); }

 private:
  static VectorType vectorOf(const Type& type) { return {type.scalar, type.isVector ? type.count : 1}; }

  const Instruction& instruction_;
  const CallContext& context_;
};

/// The buffer is operand `handle`; the offset, stride, layout and alignment follow it.
void checkBufferCall(Verdict& verdict, const Call& call, Transfer transfer, MatrixType matrix, std::size_t handle) {
  checkBufferTypes(verdict, transfer, matrix, call.fact(handle).buffer);
  checkBufferAddressing(verdict, transfer, matrix, call.addressing(handle + 1));
  if (const auto align = call.constant<std::uint32_t>(handle + 4)) {
    // In the 1.10.2605 previews a thread's InterlockedAccumulate takes no Align, and writes 0.
    const bool unstated = *align == 0 && transfer == Transfer::Accumulate && matrix.scope == MatrixScope::Thread;
    if (!unstated) checkAlignArgument(verdict, *align, kMatrixAlignment);
  }
  const auto layout = call.constant<MatrixLayoutEnum>(handle + 3);
  if (layout && !isStrided(*layout) && !call.constant<int>(handle + 2)) {
    verdict.report(Rule::ConstantOperand, "the stride of an optimal layout must be the constant 0");
  }
}

void checkArrayCall(Verdict& verdict, const Call& call, Transfer transfer, MatrixType matrix, ComponentEnum stored,
                    std::size_t pointer, const Addressing& at) {
  const Type& pointerType = *call.operand(pointer).type;
  if (pointerType.addressSpace != kGroupsharedSpace) {
    verdict.report(Rule::GroupsharedType, "the pointer is to address space {}, but groupshared memory is 3",
                   {pointerType.addressSpace});
  }
  const std::optional<ArrayPointer> array = call.fact(pointer).pointer;
  const Scalar scalar = array && array->scalar ? *array->scalar : pointerType.element->scalar;
  checkGroupsharedTypes(verdict, transfer, matrix, scalar, stored);
  checkGroupsharedAddressing(verdict, stored, at);
  if (array) checkGroupsharedBounds(verdict, matrix, stored, at, array->extent);
}

void checkProductCall(Verdict& verdict, const Call& call) {
  checkProductShape(verdict, call.matrix(1), call.resultVector());
  if (const auto isSigned = call.constant<bool>(2)) checkProductSign(verdict, call.resultVector(), *isSigned);
  if (const auto type = call.constant<ComponentEnum>(4))
    checkProductInput(verdict, call.matrix(1), call.vector(3), *type);
}

void checkProductAndSumCall(Verdict& verdict, const Call& call) {
  checkProductCall(verdict, call);
  checkBias(verdict, call.matrix(1), call.vector(5), call.resultVector());
}

/// The buffer is operand `handle`; the offset and the alignment follow it.
void checkVectorSumCall(Verdict& verdict, const Call& call, std::size_t handle) {
  checkWritable(verdict, call.fact(handle).buffer);
  checkVectorOffset(verdict, call.number(handle + 1));
  if (const auto align = call.constant<std::uint32_t>(handle + 2))
    checkAlignArgument(verdict, *align, kAccumulateAlignment);
}

void checkElementCall(Verdict& verdict, const Call& call) { checkElementAccess(verdict, call.matrix(1)); }

enum class Slot { Nothing, Matrix, Vector, Scalar, Handle, Pointer, Integer, ConstantInteger, ConstantFlag };

struct Parameter {
  Slot slot = Slot::Nothing;
  const char* role = "";
};

constexpr Parameter kMatrixOperand{Slot::Matrix, "the matrix"};
constexpr Parameter kFirstFactor{Slot::Matrix, "the first factor"};
constexpr Parameter kSecondFactor{Slot::Matrix, "the second factor"};
constexpr Parameter kAccumulator{Slot::Matrix, "the accumulator"};
constexpr Parameter kBuffer{Slot::Handle, "the buffer"};
constexpr Parameter kArray{Slot::Pointer, "the array"};
constexpr Parameter kOffset{Slot::Integer, "the offset"};
constexpr Parameter kStride{Slot::Integer, "the stride"};
constexpr Parameter kArrayLayout{Slot::Integer, "the layout"};
constexpr Parameter kBufferLayout{Slot::ConstantInteger, "the layout"};
constexpr Parameter kAlign{Slot::ConstantInteger, "Align"};
constexpr Parameter kIndex{Slot::Integer, "the index"};
constexpr Parameter kValue{Slot::Scalar, "the value"};
constexpr Parameter kSign{Slot::ConstantFlag, "the result's sign"};
constexpr Parameter kInput{Slot::Vector, "the input"};
constexpr Parameter kBias{Slot::Vector, "the bias"};
constexpr Parameter kInterpretation{Slot::ConstantInteger, "the input's interpretation"};

struct Operation {
  std::string_view name;
  Slot result;
  /// Without the opcode, which is not checked: its numbers are provisional.
  Parameter parameters[6];
  void (*check)(Verdict&, const Call&);

  std::size_t parameterCount() const {
    return std::ranges::count_if(parameters, [](const Parameter& each) { return each.slot != Slot::Nothing; });
  }
};

// clang-format off
constexpr Operation kOperations[] = {
    {"FillMatrix", Slot::Matrix, {kValue},
     [](Verdict& verdict, const Call& call) { checkCooperative(verdict, "the result", call.resultMatrix()); }},
    {"CopyConvertMatrix", Slot::Matrix, {kMatrixOperand, {Slot::ConstantFlag, "transpose"}},
     [](Verdict& verdict, const Call& call) {
       checkCastScopes(verdict, call.matrix(1), call.resultMatrix());
       if (const auto flag = call.constant<bool>(2)) checkCast(verdict, call.matrix(1), call.resultMatrix(), *flag);
     }},

    {"MatrixLoadFromDescriptor", Slot::Matrix, {kBuffer, kOffset, kStride, kBufferLayout, kAlign},
     [](Verdict& verdict, const Call& call) { checkBufferCall(verdict, call, Transfer::Load, call.resultMatrix(), 1); }},
    {"MatrixStoreToDescriptor", Slot::Nothing, {kMatrixOperand, kBuffer, kOffset, kStride, kBufferLayout, kAlign},
     [](Verdict& verdict, const Call& call) { checkBufferCall(verdict, call, Transfer::Store, call.matrix(1), 2); }},
    {"MatrixAccumulateToDescriptor", Slot::Nothing, {kMatrixOperand, kBuffer, kOffset, kStride, kBufferLayout, kAlign},
     [](Verdict& verdict, const Call& call) { checkBufferCall(verdict, call, Transfer::Accumulate, call.matrix(1), 2); }},
    {"VectorAccumulateToDescriptor", Slot::Nothing, {kBuffer, kOffset, kAlign, kInput},
     [](Verdict& verdict, const Call& call) { checkVectorSumCall(verdict, call, 1); }},

    {"MatrixLoadFromMemory", Slot::Matrix, {kArray, kOffset, kStride, kArrayLayout},
     [](Verdict& verdict, const Call& call) {
       const MatrixType matrix = call.resultMatrix();
       checkArrayCall(verdict, call, Transfer::Load, matrix, matrix.component, 1, call.addressing(2));
     }},
    {"MatrixStoreToMemory", Slot::Nothing, {kMatrixOperand, kArray, kOffset, kStride, kArrayLayout},
     [](Verdict& verdict, const Call& call) {
       checkArrayCall(verdict, call, Transfer::Store, call.matrix(1), call.matrix(1).component, 2, call.addressing(3));
     }},
    {"MatrixAccumulateToMemory", Slot::Nothing,
     {kMatrixOperand, kArray, {Slot::ConstantInteger, "the target type"}, kOffset, kStride, kArrayLayout},
     [](Verdict& verdict, const Call& call) {
       const ComponentEnum stored = call.constant<ComponentEnum>(3).value_or(call.matrix(1).component);
       checkArrayCall(verdict, call, Transfer::Accumulate, call.matrix(1), stored, 2, call.addressing(4));
     }},

    {"MatrixLength", Slot::Integer, {kMatrixOperand}, checkElementCall},
    {"MatrixGetCoordinate", Slot::Vector, {kMatrixOperand, kIndex}, checkElementCall},
    {"MatrixGetElement", Slot::Scalar, {kMatrixOperand, kIndex}, checkElementCall},
    {"MatrixSetElement", Slot::Matrix, {kMatrixOperand, kIndex, kValue},
     [](Verdict& verdict, const Call& call) {
       checkElementCall(verdict, call);
       checkCooperative(verdict, "the result", call.resultMatrix());
       checkSameType(verdict, call.matrix(1), call.resultMatrix());
     }},
    {"MatrixQueryAccumulatorLayout", Slot::Integer, {}, [](Verdict&, const Call&) {}},

    {"MatrixMultiply", Slot::Matrix, {kFirstFactor, kSecondFactor},
     [](Verdict& verdict, const Call& call) {
       checkMultiply(verdict, call.matrix(1), call.matrix(2), call.resultMatrix());
     }},
    {"MatrixMultiplyAccumulate", Slot::Matrix, {kFirstFactor, kSecondFactor, kAccumulator},
     [](Verdict& verdict, const Call& call) {
       checkMultiplyAccumulate(verdict, call.matrix(1), call.matrix(2), call.matrix(3), call.resultMatrix());
     }},
    {"MatrixAccumulate", Slot::Matrix, {kAccumulator, {Slot::Matrix, "the addend"}},
     [](Verdict& verdict, const Call& call) {
       checkAccumulate(verdict, call.matrix(1), call.matrix(2), call.resultMatrix());
     }},

    {"MatVecMul", Slot::Vector, {kMatrixOperand, kSign, kInput, kInterpretation}, checkProductCall},
    {"MatVecMulAdd", Slot::Vector, {kMatrixOperand, kSign, kInput, kInterpretation, kBias}, checkProductAndSumCall},
    {"MatrixOuterProduct", Slot::Matrix, {{Slot::Vector, "the first factor"}, {Slot::Vector, "the second factor"}},
     [](Verdict& verdict, const Call& call) {
       checkOuterProduct(verdict, call.vector(1), call.vector(2), call.resultMatrix());
     }},
    {"Convert", Slot::Vector, {kInput, kInterpretation, {Slot::ConstantInteger, "the result's interpretation"}},
     [](Verdict& verdict, const Call& call) {
       const auto from = call.constant<ComponentEnum>(2);
       const auto to = call.constant<ComponentEnum>(3);
       if (from && to) checkConvert(verdict, call.vector(1), *from, call.resultVector(), *to);
     }},

    // As the 1.10.2605 previews write them.
    {"VectorAccumulateToDescriptor", Slot::Nothing, {kInput, kBuffer, kOffset, kAlign},
     [](Verdict& verdict, const Call& call) { checkVectorSumCall(verdict, call, 2); }},
    {"MatrixAccumulateToMemory", Slot::Nothing, {kMatrixOperand, kArray, kOffset, kStride, kArrayLayout},
     [](Verdict& verdict, const Call& call) {
       checkArrayCall(verdict, call, Transfer::Accumulate, call.matrix(1), call.matrix(1).component, 2, call.addressing(3));
     }},
    {"MatVecMulAdd", Slot::Vector,
     {kMatrixOperand, kSign, kInput, kInterpretation, kBias, {Slot::ConstantInteger, "the bias's interpretation"}},
     [](Verdict& verdict, const Call& call) {
       checkProductAndSumCall(verdict, call);
       if (const auto type = call.constant<ComponentEnum>(6)) checkComponentType(verdict, "the bias", *type);
     }},
};
// clang-format on

/// Null if the type fits the slot, and otherwise what would.
const char* misfit(Slot slot, const Type& type) {
  switch (slot) {
    case Slot::Nothing: return type.name == "void" ? nullptr : "void";
    case Slot::Matrix: return type.isMatrix() ? nullptr : "a matrix";
    case Slot::Vector: return type.scalar != Scalar::Other ? nullptr : "a vector of 16-, 32- or 64-bit numbers";
    case Slot::Scalar: return type.kind == Type::Kind::Number ? nullptr : "a number";
    case Slot::Handle: return type.name == "dx.types.Handle" ? nullptr : "a handle";
    case Slot::Pointer: return type.kind == Type::Kind::Pointer ? nullptr : "a pointer";
    case Slot::ConstantFlag: return type.isNumber("i1") ? nullptr : "an i1";
    default: return type.isNumber("i32") ? nullptr : "an i32";
  }
}

/// Of the operation's forms, the one that the call's operands fit, or else the first. Null if there is none.
const Operation* formOf(const Instruction& call) {
  const Operation* first = nullptr;
  for (const Operation& form : kOperations) {
    if (form.name != operationOf(call)) continue;
    if (first == nullptr) first = &form;
    bool fits = call.operands.size() == form.parameterCount() + 1;
    for (std::size_t i = 1; fits && i < call.operands.size(); ++i) {
      fits = misfit(form.parameters[i - 1].slot, *call.operands[i].type) == nullptr;
    }
    if (fits) return &form;
  }
  return first;
}

/// Applies the rules that hold for a value in any operation. False if the operation's own cannot be applied to it.
bool checkValue(Verdict& verdict, Parameter parameter, const Type& type, const CallContext& context) {
  if (const char* needed = misfit(parameter.slot, type)) {
    verdict.report(Rule::CallSignature, "{} must be {}", {parameter.role, needed});
    return false;
  }
  if (parameter.slot != Slot::Matrix) return true;
  const auto matrix = context.matrixTypes.find(type.name);
  if (matrix == context.matrixTypes.end()) {
    verdict.report(Rule::MatrixType, "{} has a type that !dx.targetTypes does not describe", {parameter.role});
    return false;
  }
  checkMatrix(verdict, parameter.role, matrix->second);
  if (!isWellFormed(matrix->second)) return false;
  if (context.otherStage != nullptr) checkOutsideCompute(verdict, matrix->second.scope, context.otherStage);
  return true;
}

void checkProvenance(Verdict& verdict, Parameter parameter, const Operand& operand) {
  const bool needsConstant = parameter.slot == Slot::ConstantInteger || parameter.slot == Slot::ConstantFlag;
  if (operand.kind == Operand::Kind::Undefined) {
    verdict.report(Rule::UndefinedOperand, "{} has not been given a value", {parameter.role});
  } else if (needsConstant && operand.kind != Operand::Kind::Constant) {
    verdict.report(Rule::ConstantOperand, "{} must be a constant", {parameter.role});
  }
}

}  // namespace

std::string_view operationOf(const Instruction& call) {
  const std::string_view name = call.callee.substr(kLinAlgPrefix.size());
  return name.substr(0, name.find('.'));
}

void checkCall(Verdict& verdict, const Instruction& call, const CallContext& context) {
  checkShaderModel(verdict, context.model.major, context.model.minor);
  const Operation* const operation = formOf(call);
  if (operation == nullptr) return verdict.report(Rule::CallSignature, "LinAlg has no such operation");

  const std::size_t count = operation->parameterCount();
  if (call.operands.size() != count + 1) {
    return verdict.report(Rule::CallSignature, "the call has {} operands, but needs {}",
                          {call.operands.size(), count + 1});
  }

  bool usable = checkValue(verdict, {operation->result, "the result"}, *call.type, context);
  for (std::size_t i = 0; i <= count; ++i) {
    const Parameter parameter = i == 0 ? Parameter{Slot::ConstantInteger, "the opcode"} : operation->parameters[i - 1];
    usable = checkValue(verdict, parameter, *call.operands[i].type, context) && usable;
    checkProvenance(verdict, parameter, call.operands[i]);
  }
  if (usable) operation->check(verdict, Call(call, context));
}

void checkBitcast(Verdict& verdict, const Instruction& cast) {
  if (!cast.type->isMatrix() && !cast.operands[0].type->isMatrix()) return;
  verdict.report(Rule::MatrixBitcast, "a matrix cannot be bitcast, nor come from one; use CopyConvertMatrix");
}

}  // namespace minidxnn::dxil

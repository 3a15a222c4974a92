#include "validate/types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "support/rounding.hpp"

namespace minidxnn::dxil {
namespace {

struct NumberType {
  std::string_view keyword;
  Scalar scalar;
  int bytes;
};

constexpr NumberType kNumberTypes[] = {
    {"i1", Scalar::Other, 4}, {"i8", Scalar::Other, 1},  {"i16", Scalar::I16, 2},     {"i32", Scalar::I32, 4},
    {"i64", Scalar::I64, 8},  {"half", Scalar::Half, 2}, {"float", Scalar::Float, 4}, {"double", Scalar::Double, 8}};

const NumberType* findNumberType(std::string_view keyword) {
  const auto* found = std::find_if(std::begin(kNumberTypes), std::end(kNumberTypes),
                                   [&](const NumberType& type) { return type.keyword == keyword; });
  return found == std::end(kNumberTypes) ? nullptr : found;
}

bool isTypeKeyword(std::string_view word) {
  const bool isOddInteger = word.size() > 1 && word[0] == 'i' && word[1] >= '1' && word[1] <= '9';
  return findNumberType(word) != nullptr || isOddInteger || word == "void" || word == "opaque";
}

}  // namespace

std::int64_t timesBytes(std::int64_t count, std::int64_t bytes) {
  const std::int64_t most = kMaxBytes / std::max<std::int64_t>(bytes, 1);
  return std::clamp(count, -most, most) * bytes;
}

bool TypeTable::starts(const Token& token) {
  return token.kind == Token::Kind::Local || (token.opens() && !token.is("(")) ||
         (token.kind == Token::Kind::Word && isTypeKeyword(token.text));
}

const Type& TypeTable::parse(Statement& statement) {
  const Type* type = &parseBase(statement);
  while (true) {
    std::int64_t addressSpace = 0;
    if (statement.accept("addrspace")) {
      statement.expect("(");
      addressSpace = statement.expectInteger();
      statement.expect(")");
    }
    if (statement.accept("*")) {
      type = &unnamed_.emplace_back(Type{.kind = Type::Kind::Pointer, .addressSpace = addressSpace, .element = type});
    } else if (statement.peek().is("(")) {
      statement.skip();  // A function's parameters.
      type = &unnamed_.emplace_back();
    } else {
      return *type;
    }
  }
}

const Type& TypeTable::parseBase(Statement& statement) {
  const Token first = statement.peek();
  if (!starts(first)) statement.failExpecting("a type");
  if (first.is("{") || (first.is("<") && statement.peek(1).is("{"))) {
    return unnamed_.emplace_back(parseStruct(statement));
  }
  statement.take();
  if (first.kind == Token::Kind::Local) return named_.try_emplace(first.text, Type{.name = first.text}).first->second;
  if (first.kind == Token::Kind::Word) {
    Type& type = keywords_.try_emplace(first.text, Type{.name = first.text}).first->second;
    if (const NumberType* number = findNumberType(first.text)) {
      type.kind = Type::Kind::Number;
      type.scalar = number->scalar;
    }
    return type;
  }

  const std::int64_t count = statement.expectInteger();
  if (count < 0 || count > UINT32_MAX) throw ListingError(statement.line(), "a type has an impossible length");
  statement.expect("x");
  const Type& element = parse(statement);
  statement.expect(first.is("<") ? ">" : "]");
  return unnamed_.emplace_back(Type{.kind = Type::Kind::Sequence,
                                    .scalar = element.scalar,
                                    .isVector = first.is("<"),
                                    .count = count,
                                    .element = &element});
}

Type TypeTable::parseStruct(Statement& statement) {
  Type type{.kind = Type::Kind::Struct};
  const bool packed = statement.accept("<");  // DXC packs no groupshared struct, so the layout can ignore it.
  statement.expect("{");
  if (!statement.peek().is("}")) {
    do {
      type.fields.push_back(&parse(statement));
    } while (statement.accept(","));
  }
  statement.expect("}");
  if (packed) statement.expect(">");
  return type;
}

void TypeTable::define(std::string_view name, Statement& statement) {
  Type type = statement.accept("opaque") ? Type{} : parseStruct(statement);
  type.name = name;
  named_[name] = std::move(type);
}

const TypeLayout& TypeTable::layoutOf(const Type& type, int depth) const {
  if (const auto known = layouts_.find(&type); known != layouts_.end()) return known->second;
  if (depth > kMaxNesting) throw ListingError(fmt::format("types nest more than {} deep", kMaxNesting));

  TypeLayout layout;
  if (type.kind == Type::Kind::Number || type.kind == Type::Kind::Pointer) {
    layout.bytes = layout.alignment = type.kind == Type::Kind::Number ? findNumberType(type.name)->bytes : 4;
  } else if (type.kind == Type::Kind::Sequence) {
    const TypeLayout& element = layoutOf(*type.element, depth + 1);
    layout.bytes = timesBytes(type.count, element.bytes);
    layout.alignment = element.alignment;
  }
  for (const Type* field : type.fields) {
    const TypeLayout& member = layoutOf(*field, depth + 1);
    layout.fieldOffsets.push_back(roundUp(layout.bytes, member.alignment));
    layout.bytes = std::min(layout.fieldOffsets.back() + member.bytes, kMaxBytes);
    layout.alignment = std::max(layout.alignment, member.alignment);
  }
  layout.bytes = roundUp(layout.bytes, layout.alignment);
  return layouts_[&type] = std::move(layout);
}

}  // namespace minidxnn::dxil

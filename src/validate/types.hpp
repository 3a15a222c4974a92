#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "minidxnn/cpp/linalg/types.hpp"
#include "validate/lexer.hpp"

namespace minidxnn::dxil {

using cpp::detail::Scalar;

/// Sizes and offsets saturate here, far above any real array, so that sums and products of them cannot overflow.
inline constexpr std::int64_t kMaxBytes = std::int64_t{1} << 40;

/// `count` times `bytes`, within plus and minus kMaxBytes.
std::int64_t timesBytes(std::int64_t count, std::int64_t bytes);

struct Type {
  /// A Sequence is an array or a vector. Other covers void, functions, and named types that have no definition.
  enum class Kind { Other, Number, Pointer, Sequence, Struct };

  Kind kind = Kind::Other;
  /// Of a number, a keyword; of a named type, its name.
  std::string_view name;
  /// Of a number, or of the numbers in a sequence.
  Scalar scalar = Scalar::Other;
  bool isVector = false;
  std::int64_t count = 0;
  std::int64_t addressSpace = 0;
  /// What a pointer points to, or a sequence is made of.
  const Type* element = nullptr;
  std::vector<const Type*> fields;

  bool isNumber(std::string_view keyword) const { return kind == Kind::Number && name == keyword; }
  bool isMatrix() const { return name.starts_with("dx.types.LinAlgMatrix"); }
};

/// How a type lies in memory. As in DXIL, a vector is aligned as its elements are.
struct TypeLayout {
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
  std::vector<std::int64_t> fieldOffsets;
};

/// Owns the types of a listing. A named type is one object, however often it is written.
class TypeTable {
 public:
  /// Whether a type starts with this token.
  static bool starts(const Token& token);

  const Type& parse(Statement& statement);
  /// Reads what follows `%name = type`.
  void define(std::string_view name, Statement& statement);

  /// For use once all types are defined. Throws ListingError for a type that nests too deep, or contains itself.
  const TypeLayout& layoutOf(const Type& type, int depth = 0) const;

 private:
  const Type& parseBase(Statement& statement);
  Type parseStruct(Statement& statement);

  std::deque<Type> unnamed_;
  std::unordered_map<std::string_view, Type> keywords_;
  std::unordered_map<std::string_view, Type> named_;
  mutable std::unordered_map<const Type*, TypeLayout> layouts_;
};

}  // namespace minidxnn::dxil

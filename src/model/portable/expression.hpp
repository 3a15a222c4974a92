#pragma once

// Shader expressions as C++ values. Computing with them spells the computation in GLSL, WGSL and HLSL at once, so
// a formula is written once for all three, and the templates of hlsl/formulas serve as they are.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn::portable {

/// One for each ShaderLanguage, in its order.
using Spellings = std::array<std::string, 3>;
/// The same, with {0}, {1} and so on for operands.
using Patterns = std::array<std::string_view, 3>;

enum class Type { Float, Float2, Float3, Float4, Int, Uint, Bool, Matrix, Texture, Sampler };

/// Of 1 to 4 floats.
inline Type floatType(std::size_t width) { return static_cast<Type>(width - 1); }
const Patterns& nameOf(Type type);

struct Expression {
  /// How tightly its outermost operator holds, which decides where it needs brackets.
  enum class Binding { Atom, Product, Sum, Loose };

  /// A float literal, which must be finite.
  explicit Expression(double value);
  /// A name, or a literal that all the languages spell alike.
  Expression(Type valueType, const std::string& word) : type(valueType), text{word, word, word} {}

  /// An array's element, or a matrix's vector, of the given type.
  Expression at(const Expression& index, Type element) const;
  /// Components of a vector, such as "xy".
  Expression operator[](std::string_view components) const;
  Expression component(std::size_t index) const { return (*this)[std::string_view("xyzw").substr(index, 1)]; }

  Type type = Type::Float;  ///< Of the elements, in an array.
  Spellings text;
  Binding binding = Binding::Atom;
};

using Expressions = std::vector<Expression>;

/// An atom, such as a call, with the operands put into the patterns as they are.
Expression compose(Type type, const Patterns& patterns, const Expressions& operands);
Expression call(Type type, std::string_view function, const Expressions& arguments);

Expression integer(std::int64_t value);
Expression unsignedInteger(std::uint32_t value);
/// A vector or a matrix of its parts, or a scalar of another type.
Expression construct(Type type, const Expressions& parts);
/// A float in every component of a vector. A value of that type stays as it is.
Expression widened(const Expression& value, Type type);
/// One to four floats as one value.
Expression vectorOf(const Expressions& scalars);
Expression literal(std::span<const float> values);
/// Scalars in vectors of four, the last filled with zeros.
Expressions inFours(Expressions scalars);
/// The first `count` components of such vectors.
Expressions scalarsOf(const Expressions& fours, std::size_t count);

// A float may stand beside a vector of floats. Otherwise the operands have one type.
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
/// Of Uints.
Expression operator%(const Expression& a, const Expression& b);
Expression operator&(const Expression& a, const Expression& b);
Expression operator^(const Expression& a, const Expression& b);
/// The count is a Uint, as WGSL demands.
Expression operator<<(const Expression& a, const Expression& count);
Expression operator>>(const Expression& a, const Expression& count);
Expression operator-(const Expression& a);
Expression min(const Expression& a, const Expression& b);
Expression max(const Expression& a, const Expression& b);
Expression mix(const Expression& a, const Expression& b, const Expression& share);
Expression step(const Expression& edge, const Expression& x);
Expression pow(const Expression& a, const Expression& b);

// Conditions are scalars, except that > on a vector gives ones and zeros, which select between finite values.
Expression operator>(const Expression& a, const Expression& b);
Expression operator<(const Expression& a, const Expression& b);
Expression select(const Expression& condition, const Expression& ifTrue, const Expression& ifFalse);

inline Expression abs(const Expression& x) { return call(x.type, "abs", {x}); }
inline Expression floor(const Expression& x) { return call(x.type, "floor", {x}); }
inline Expression sqrt(const Expression& x) { return call(x.type, "sqrt", {x}); }
inline Expression log(const Expression& x) { return call(x.type, "log", {x}); }
inline Expression sin(const Expression& x) { return call(x.type, "sin", {x}); }
inline Expression cos(const Expression& x) { return call(x.type, "cos", {x}); }
/// These two bound their argument: the languages leave an overflow undefined, and drivers make NaN of it in tanh.
Expression exp(const Expression& x);
Expression tanh(const Expression& x);

/// The sum of a matrix's four vectors, each times a component of `factors`.
Expression combine(const Expression& matrix, const Expression& factors);

}  // namespace minidxnn::portable

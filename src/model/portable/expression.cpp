#include "model/portable/expression.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace minidxnn::portable {
namespace {

using Binding = Expression::Binding;

Patterns alike(std::string_view pattern) { return {pattern, pattern, pattern}; }

Expression bound(Expression expression, Binding binding) {
  expression.binding = binding;
  return expression;
}

/// In brackets, unless it holds at least as tightly as `loosest`.
Expression operand(const Expression& expression, Binding loosest) {
  return expression.binding <= loosest ? expression : compose(expression.type, alike("({0})"), {expression});
}

Type wider(const Expression& a, const Expression& b) { return a.type == Type::Float ? b.type : a.type; }

Expression arithmetic(const Expression& a, std::string_view pattern, const Expression& b, Binding binding) {
  const Binding tighter = binding == Binding::Sum ? Binding::Product : Binding::Atom;
  return bound(compose(wider(a, b), alike(pattern), {operand(a, binding), operand(b, tighter)}), binding);
}

/// WGSL gives these operators no precedence over each other.
Expression bracketed(Type type, const Expression& a, std::string_view pattern, const Expression& b) {
  return bound(compose(type, alike(pattern), {operand(a, Binding::Atom), operand(b, Binding::Atom)}), Binding::Loose);
}

/// WGSL's functions take no scalar beside a vector.
Expression callOnBoth(std::string_view function, const Expression& a, const Expression& b) {
  const Type type = wider(a, b);
  return call(type, function, {widened(a, type), widened(b, type)});
}

}  // namespace

const Patterns& nameOf(Type type) {
  static constexpr std::array<Patterns, 10> kNames{{{"float", "f32", "float"},
                                                    {"vec2", "vec2f", "float2"},
                                                    {"vec3", "vec3f", "float3"},
                                                    {"vec4", "vec4f", "float4"},
                                                    {"int", "i32", "int"},
                                                    {"uint", "u32", "uint"},
                                                    {"bool", "bool", "bool"},
                                                    {"mat4", "mat4x4f", "float4x4"},
                                                    {"sampler2D", "texture_2d<f32>", "Texture2D<float4>"},
                                                    {"", "sampler", "SamplerState"}}};
  return kNames.at(static_cast<std::size_t>(type));
}

Expression::Expression(double value) {
  // Compilers warn of denormal literals, which GPUs flush anyway.
  const float number = std::abs(value) < std::numeric_limits<float>::min() ? 0 : static_cast<float>(value);
  std::string digits = fmt::format("{}", number);
  if (digits.find('.') == std::string::npos) digits.insert(std::min(digits.find('e'), digits.size()), ".0");
  text = {digits, digits, digits + 'f'};
  if (number < 0) binding = Binding::Product;
}

Expression Expression::at(const Expression& index, Type element) const {
  return compose(element, alike("{0}[{1}]"), {operand(*this, Binding::Atom), index});
}

Expression Expression::operator[](std::string_view components) const {
  return compose(floatType(components.size()), alike(fmt::format("{{0}}.{}", components)),
                 {operand(*this, Binding::Atom)});
}

Expression compose(Type type, const Patterns& patterns, const Expressions& operands) {
  Expression result(type, "");
  for (std::size_t language = 0; language < patterns.size(); ++language) {
    fmt::dynamic_format_arg_store<fmt::format_context> texts;
    for (const Expression& each : operands) texts.push_back(std::string_view(each.text.at(language)));
    result.text.at(language) = fmt::vformat(patterns.at(language), texts);
  }
  return result;
}

Expression call(Type type, std::string_view function, const Expressions& arguments) {
  std::string pattern = fmt::format("{}(", function);
  for (std::size_t i = 0; i < arguments.size(); ++i) pattern += i == 0 ? "{}" : ", {}";
  return compose(type, alike(pattern + ')'), arguments);
}

Expression integer(std::int64_t value) {
  return bound({Type::Int, std::to_string(value)}, value < 0 ? Binding::Product : Binding::Atom);
}

Expression unsignedInteger(std::uint32_t value) { return {Type::Uint, fmt::format("{}u", value)}; }

Expression construct(Type type, const Expressions& parts) {
  Expression result = call(type, "", parts);
  for (std::size_t language = 0; language < result.text.size(); ++language) {
    result.text.at(language).insert(0, nameOf(type).at(language));
  }
  return result;
}

Expression widened(const Expression& value, Type type) {
  if (value.type == type) return value;
  const std::string cast = fmt::format("(({}){{0}})", nameOf(type)[2]);
  Expression result = construct(type, {value});
  result.text[2] = compose(type, alike(cast), {operand(value, Binding::Atom)}).text[2];
  return result;
}

Expression vectorOf(const Expressions& scalars) {
  return scalars.size() == 1 ? scalars[0] : construct(floatType(scalars.size()), scalars);
}

Expression literal(std::span<const float> values) { return vectorOf(Expressions(values.begin(), values.end())); }

Expressions inFours(Expressions scalars) {
  while (scalars.size() % 4 != 0) scalars.emplace_back(0.0);
  Expressions fours;
  for (auto first = scalars.begin(); first != scalars.end(); first += 4) {
    fours.push_back(vectorOf(Expressions(first, first + 4)));
  }
  return fours;
}

Expressions scalarsOf(const Expressions& fours, std::size_t count) {
  Expressions scalars;
  for (std::size_t i = 0; i < count; ++i) scalars.push_back(fours[i / 4].component(i % 4));
  return scalars;
}

Expression operator+(const Expression& a, const Expression& b) { return arithmetic(a, "{0} + {1}", b, Binding::Sum); }
Expression operator-(const Expression& a, const Expression& b) { return arithmetic(a, "{0} - {1}", b, Binding::Sum); }
Expression operator*(const Expression& a, const Expression& b) {
  return arithmetic(a, "{0} * {1}", b, Binding::Product);
}
Expression operator/(const Expression& a, const Expression& b) {
  return arithmetic(a, "{0} / {1}", b, Binding::Product);
}
Expression operator%(const Expression& a, const Expression& b) { return bracketed(a.type, a, "{0} % {1}", b); }
Expression operator&(const Expression& a, const Expression& b) { return bracketed(a.type, a, "{0} & {1}", b); }
Expression operator^(const Expression& a, const Expression& b) { return bracketed(a.type, a, "{0} ^ {1}", b); }
Expression operator<<(const Expression& a, const Expression& count) {
  return bracketed(a.type, a, "{0} << {1}", count);
}
Expression operator>>(const Expression& a, const Expression& count) {
  return bracketed(a.type, a, "{0} >> {1}", count);
}
Expression operator<(const Expression& a, const Expression& b) { return bracketed(Type::Bool, a, "{0} < {1}", b); }

Expression operator>(const Expression& a, const Expression& b) {
  return wider(a, b) >= Type::Float2 && wider(a, b) <= Type::Float4 ? Expression(1.0) - step(a, b) : b < a;
}

Expression operator-(const Expression& a) {
  return bound(compose(a.type, alike("-{0}"), {operand(a, Binding::Atom)}), Binding::Product);
}

Expression min(const Expression& a, const Expression& b) { return callOnBoth("min", a, b); }
Expression max(const Expression& a, const Expression& b) { return callOnBoth("max", a, b); }
Expression step(const Expression& edge, const Expression& x) { return callOnBoth("step", edge, x); }
Expression pow(const Expression& a, const Expression& b) { return callOnBoth("pow", a, b); }

Expression mix(const Expression& a, const Expression& b, const Expression& share) {
  return compose(a.type, {"mix({0}, {1}, {2})", "mix({0}, {1}, {2})", "lerp({0}, {1}, {2})"}, {a, b, share});
}

Expression select(const Expression& condition, const Expression& ifTrue, const Expression& ifFalse) {
  if (condition.type != Type::Bool) return condition * ifTrue + (Expression(1.0) - condition) * ifFalse;
  return compose(ifTrue.type, {"({0} ? {1} : {2})", "select({2}, {1}, bool({0}))", "({0} ? {1} : {2})"},
                 {condition, ifTrue, ifFalse});
}

Expression exp(const Expression& x) { return call(x.type, "exp", {min(x, Expression(88.0))}); }

Expression tanh(const Expression& x) {
  return call(x.type, "tanh", {min(max(x, Expression(-10.0)), Expression(10.0))});
}

Expression combine(const Expression& matrix, const Expression& factors) {
  return bound(
      compose(Type::Float4, {"{0} * {1}", "{0} * {1}", "mul({1}, {0})"}, {matrix, operand(factors, Binding::Atom)}),
      Binding::Product);
}

}  // namespace minidxnn::portable

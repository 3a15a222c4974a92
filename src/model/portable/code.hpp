#pragma once

#include <functional>
#include <map>
#include <optional>

#include "minidxnn/portable.hpp"
#include "model/portable/expression.hpp"

namespace minidxnn::portable {

struct Parameter {
  Type type;
  std::string name;
  int count = 0;        ///< Above 0, it is an array.
  bool output = false;  ///< Whether the function writes it.

  /// How the function's body refers to it.
  Expression value() const;
};

/// The statements of one shader file. Locals get a number after their name, so any name may be used again.
class Code {
 public:
  explicit Code(ShaderLanguage language) : language_(language) {}

  ShaderLanguage language() const { return language_; }
  const std::string& text() const { return text_; }
  std::string spell(const Expression& expression) const { return expression.text.at(column()); }

  /// One for each line of `lines`, which must be printable ASCII with no backslash.
  void comment(std::string_view lines);

  /// A global array of four-vectors, with its values.
  Expression constants(const std::string& name, std::span<const float> values);
  /// The same, in a uniform buffer that the engine fills.
  Expression uniforms(const std::string& name, std::size_t count);

  /// `body` returns the result. GLSL's textures hold their samplers, so it drops a parameter of that type.
  void function(std::string_view name, std::optional<Type> result, const std::vector<Parameter>& parameters,
                const std::function<std::optional<Expression>()>& body);

  Expression let(const std::string& name, const Expression& value);
  Expression variable(const std::string& name, const Expression& start);
  Expression array(const std::string& name, Type type, int count);
  void assign(const Expression& target, const Expression& value);
  /// `body` gets the counter, which runs from 0.
  void loop(const std::string& name, int count, const std::function<void(const Expression&)>& body);

 private:
  std::size_t column() const { return static_cast<std::size_t>(language_); }
  std::string declared(Type type) const;
  std::string declaration(const Parameter& parameter) const;
  Expression local(Type type, const std::string& name);
  Expression define(std::string_view keyword, const std::string& name, const Expression& value);
  void line(std::string_view statement);
  void line(const Patterns& patterns, const Expressions& operands);

  ShaderLanguage language_;
  std::string text_;
  int depth_ = 0;
  std::map<std::string, int> uses_;
};

}  // namespace minidxnn::portable

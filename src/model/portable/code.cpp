#include "model/portable/code.hpp"

#include <fmt/format.h>

namespace minidxnn::portable {

Expression Parameter::value() const {
  const Expression word(type, name);
  return output ? compose(type, {"{0}", "(*{0})", "{0}"}, {word}) : word;
}

void Code::comment(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view first = lines.substr(0, lines.find('\n'));
    line(first.empty() ? "//" : fmt::format("// {}", first));
    lines.remove_prefix(std::min(first.size() + 1, lines.size()));
  }
}

Expression Code::constants(const std::string& name, std::span<const float> values) {
  Expression table(Type::Float4, name);
  text_ += '\n';
  line(
      {"const highp vec4 {0}[{1}] = vec4[{1}](", "const {0} = array<vec4f, {1}>(", "static const float4 {0}[{1}] = {{"},
      {table, integer(std::ssize(values) / 4)});
  for (std::size_t i = 0; i < values.size(); i += 4) {
    line(fmt::format("  {}{}", spell(literal(values.subspan(i, 4))), i + 4 < values.size() ? "," : ""));
  }
  line({");", ");", "}};"}, {});
  return table;
}

Expression Code::uniforms(const std::string& name, std::size_t count) {
  Expression table(Type::Float4, name);
  text_ += '\n';
  line({"layout(std140) uniform block_{0} {{ highp vec4 {0}[{1}]; }};",
        "@group(1) @binding(0) var<uniform> {0}: array<vec4f, {1}>;", "cbuffer block_{0} {{ float4 {0}[{1}]; }};"},
       {table, integer(static_cast<std::int64_t>(count))});
  return table;
}

std::string Code::declared(Type type) const {
  // A precision statement would change the code that follows this file, and Godot takes none.
  const bool qualified = language_ == ShaderLanguage::Glsl && type != Type::Bool;
  return fmt::format("{}{}", qualified ? "highp " : "", nameOf(type).at(column()));
}

std::string Code::declaration(const Parameter& parameter) const {
  std::string type = declared(parameter.type);
  if (language_ != ShaderLanguage::Wgsl) {
    return fmt::format("{}{} {}{}", parameter.output ? "out " : "", type, parameter.name,
                       parameter.count > 0 ? fmt::format("[{}]", parameter.count) : "");
  }
  if (parameter.count > 0) type = fmt::format("array<{}, {}>", type, parameter.count);
  if (parameter.output) type = fmt::format("ptr<function, {}>", type);
  return fmt::format("{}: {}", parameter.name, type);
}

void Code::function(std::string_view name, std::optional<Type> result, const std::vector<Parameter>& parameters,
                    const std::function<std::optional<Expression>()>& body) {
  std::string list;
  for (const Parameter& parameter : parameters) {
    if (parameter.type == Type::Sampler && language_ == ShaderLanguage::Glsl) continue;
    list += (list.empty() ? "" : ", ") + declaration(parameter);
  }
  const std::string type = result ? declared(*result) : "void";
  text_ += '\n';
  if (language_ == ShaderLanguage::Wgsl) {
    line(fmt::format("fn {}({}){} {{", name, list, result ? fmt::format(" -> {}", type) : ""));
  } else {
    line(fmt::format("{} {}({}) {{", type, name, list));
  }
  uses_.clear();
  ++depth_;
  if (const std::optional<Expression> value = body()) line(fmt::format("return {};", spell(*value)));
  --depth_;
  line("}");
}

Expression Code::local(Type type, const std::string& name) { return {type, name + std::to_string(uses_[name]++)}; }

Expression Code::define(std::string_view keyword, const std::string& name, const Expression& value) {
  Expression word = local(value.type, name);
  line(fmt::format("{}{} = {};", language_ == ShaderLanguage::Wgsl ? keyword : "",
                   declaration({word.type, spell(word)}), spell(value)));
  return word;
}

Expression Code::let(const std::string& name, const Expression& value) { return define("let ", name, value); }

Expression Code::variable(const std::string& name, const Expression& start) { return define("var ", name, start); }

Expression Code::array(const std::string& name, Type type, int count) {
  Expression word = local(type, name);
  line(fmt::format("{}{};", language_ == ShaderLanguage::Wgsl ? "var " : "", declaration({type, spell(word), count})));
  return word;
}

void Code::assign(const Expression& target, const Expression& value) {
  line(fmt::format("{} = {};", spell(target), spell(value)));
}

void Code::loop(const std::string& name, int count, const std::function<void(const Expression&)>& body) {
  const Expression counter = local(Type::Int, name);
  line({"for (highp int {0} = 0; {0} < {1}; {0}++) {{", "for (var {0} = 0; {0} < {1}; {0}++) {{",
        "[loop] for (int {0} = 0; {0} < {1}; {0}++) {{"},
       {counter, integer(count)});
  ++depth_;
  body(counter);
  --depth_;
  line("}");
}

void Code::line(std::string_view statement) { text_.append(2 * depth_, ' ').append(statement) += '\n'; }

void Code::line(const Patterns& patterns, const Expressions& operands) {
  line(spell(compose(Type::Float, patterns, operands)));
}

}  // namespace minidxnn::portable

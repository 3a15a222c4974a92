#include "validate/listings.hpp"

#include <fmt/core.h>

#include <sstream>

namespace minidxnn::test {
namespace {

/// Spells out the matrix types in `body`, and returns their metadata.
std::string describeMatrices(std::string& body) {
  std::set<std::string> nodes;
  for (std::size_t at = body.find("%C"); at != std::string::npos; at = body.find("%C", at + 1)) {
    const std::string name = body.substr(at + 1, body.find_first_not_of("CMNUS0123456789", at + 1) - at - 1);
    std::string fields;
    for (const char c : name) fields += c >= 'A' ? ", i32 " : std::string(1, c);
    nodes.insert(fmt::format("!{{%dx.types.LinAlgMatrix{} undef{}}}", name, fields));
  }
  body = replaceAll(body, "%C", "%dx.types.LinAlgMatrixC");

  std::string list;
  std::string metadata;
  int number = 100;
  for (const std::string& node : nodes) {
    list += fmt::format("{}!{}", list.empty() ? "" : ", ", number);
    metadata += fmt::format("!{} = {}\n", number++, node);
  }
  return fmt::format("!dx.targetTypes = !{{{}}}\n{}", list, metadata);
}

}  // namespace

std::string replaceAll(const std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return result.append(text, done);
}

std::string listingOf(std::string_view lines) {
  std::string body;
  for (const auto& [name, properties] : {std::pair{"in", 11}, {"out", 4107}, {"structured", 4108}}) {
    body += fmt::format(
        "%{} = call %dx.types.Handle @dx.op.annotateHandle(OP, %dx.types.Handle %h, %dx.types.ResourceProperties "
        "{{ i32 {}, i32 0 }})\n",
        name, properties);
  }
  std::string outside = "@floats = addrspace(3) global [256 x float] undef\n";
  std::istringstream stream{std::string(lines)};
  for (std::string line; std::getline(stream, line);) {
    line.erase(0, line.find_first_not_of(' '));
    (line.starts_with('@') || line.starts_with('!') || line.starts_with("%struct") ? outside : body) += line + "\n";
  }
  if (outside.find("!0 =") == std::string::npos) outside += "!0 = !{!\"cs\", i32 6, i32 10}\n";
  if (outside.find("!dx.entryPoints") == std::string::npos) outside += "!dx.entryPoints = !{}\n";

  body = replaceAll(body, "(OP", "(i32 0");
  body = replaceAll(
      body, "$floats",
      "float addrspace(3)* getelementptr ([256 x float], [256 x float] addrspace(3)* @floats, i32 0, i32 0)");
  body = replaceAll(body, "$", "%dx.types.Handle %");
  outside += describeMatrices(body);
  return fmt::format("define void @main() {{\n{}ret void\n}}\n!dx.shaderModel = !{{!0}}\n{}", body, outside);
}

RuleNames rulesOf(const std::vector<ShaderFinding>& findings) {
  RuleNames rules;
  for (const ShaderFinding& finding : findings) rules.insert(finding.rule);
  return rules;
}

std::vector<std::string> messagesOf(std::string_view lines) {
  std::vector<std::string> messages;
  for (const ShaderFinding& finding : validateListing(listingOf(lines))) messages.push_back(finding.message);
  return messages;
}

}  // namespace minidxnn::test

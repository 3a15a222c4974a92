#include "validate/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <unordered_set>

namespace minidxnn::dxil {
namespace {

struct Stage {
  std::string_view profile;
  const char* name;
};

// In the order of DXIL's ShaderKind.
constexpr Stage kStages[] = {{"ps", "pixel"},      {"vs", "vertex"},  {"gs", "geometry"},      {"hs", "hull"},
                             {"ds", "domain"},     {"cs", "compute"}, {"lib", nullptr},        {"", "ray generation"},
                             {"", "intersection"}, {"", "any hit"},   {"", "closest hit"},     {"", "miss"},
                             {"", "callable"},     {"ms", "mesh"},    {"as", "amplification"}, {"", "node"}};

constexpr std::int64_t kShaderKindTag = 8;

// No debug node or list of properties has more, and many calls may refer to one: searching no further keeps time
// linear.
constexpr std::size_t kMaxSearchedItems = 64;
constexpr std::size_t kMaxPathBytes = 4096;

/// LLVM writes a byte of a string as \XX.
std::string unescape(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned code = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped =
        text[i] == '\\' && i + 2 < text.size() && std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    result += escaped ? static_cast<char>(code) : text[i];
    if (escaped) i += 2;
  }
  return result;
}

bool isLinAlgHeader(std::string_view file) { return file.ends_with("dx/linalg.h") || file.ends_with("dx\\linalg.h"); }

}  // namespace

void Metadata::define(std::string_view name, Statement& statement) {
  statement.accept("distinct");
  if (statement.peek().kind == Token::Kind::Metadata) {
    statement.take();  // The kind of a debug node.
    statement.expect("(");
  } else {
    statement.expect("!");
    statement.expect("{");
  }
  Node& items = nodes_[name];
  while (!statement.peek().closes()) {
    Item& item = items.emplace_back();
    if (statement.peek(1).is(":")) item.key = statement.peek().text;
    if (statement.peek().kind == Token::Kind::Local) item.typeName = statement.peek().text;
    do {
      item.value = statement.peek();
      statement.skip();
    } while (!statement.atListBreak());
    statement.accept(",");
  }
}

void Metadata::requireComplete() const {
  if (!nodes_.contains("dx.shaderModel") || !nodes_.contains("dx.entryPoints")) {
    throw ListingError("!dx.shaderModel or !dx.entryPoints is missing; give the whole of what `dxc -Fc` writes");
  }
  for (const auto& [name, items] : nodes_) {
    for (const Item& item : items) {
      if (item.value.kind == Token::Kind::Metadata) requireNode(item.value.text);
    }
  }
}

void Metadata::requireNode(std::string_view name) const {
  if (name.empty() || name[0] < '0' || name[0] > '9' || nodes_.contains(name)) return;
  throw ListingError(fmt::format("metadata !{} is missing; the listing is cut short", name.substr(0, 20)));
}

const Metadata::Node& Metadata::node(std::string_view name) const {
  static const Node kEmpty;
  const auto found = name.size() <= kMaxPathBytes ? nodes_.find(name) : nodes_.end();
  return found == nodes_.end() ? kEmpty : found->second;
}

const Metadata::Node& Metadata::nodeAt(const Node& parent, std::size_t index) const {
  const bool isNode = index < parent.size() && parent[index].value.kind == Token::Kind::Metadata;
  return node(isNode ? parent[index].value.text : std::string_view());
}

std::vector<const Metadata::Node*> Metadata::listed(std::string_view name) const {
  const Node& list = node(name);
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> seen;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Node* element = &nodeAt(list, i);
    if (seen.insert(element).second) nodes.push_back(element);
  }
  return nodes;
}

Token Metadata::field(const Node& node, std::string_view key) {
  for (std::size_t i = 0; i < std::min(node.size(), kMaxSearchedItems); ++i) {
    if (node[i].key == key) return node[i].value;
  }
  return {};
}

std::optional<std::int64_t> Metadata::integerAt(const Node& node, std::size_t index) {
  if (index >= node.size() || node[index].value.kind != Token::Kind::Integer) return std::nullopt;
  return node[index].value.integer();
}

ShaderModel Metadata::shaderModel() const {
  const Node& model = nodeAt(node("dx.shaderModel"), 0);
  if (integerAt(model, 1) && integerAt(model, 2)) {
    for (const Stage& stage : kStages) {
      if (!stage.profile.empty() && stage.profile == model[0].value.text) {
        return {*integerAt(model, 1), *integerAt(model, 2), stage.name};
      }
    }
  }
  throw ListingError("!dx.shaderModel names no stage and version");
}

std::vector<EntryPoint> Metadata::entryPoints() const {
  std::vector<EntryPoint> entries;
  for (const Node* entry : listed("dx.entryPoints")) {
    const Node& properties = nodeAt(*entry, 4);
    for (std::size_t i = 0; i < std::min(properties.size(), kMaxSearchedItems); i += 2) {
      if (integerAt(properties, i) != kShaderKindTag) continue;
      const std::int64_t kind = integerAt(properties, i + 1).value_or(-1);
      if (kind >= 0 && kind < std::ssize(kStages)) entries.push_back({entry->front().value.text, kStages[kind].name});
      break;
    }
  }
  return entries;
}

std::unordered_map<std::string_view, cpp::detail::MatrixType> Metadata::matrixTypes() const {
  std::unordered_map<std::string_view, cpp::detail::MatrixType> types;
  for (const Node* type : listed("dx.targetTypes")) {
    if (type->size() != 6) continue;
    const auto number = [&](std::size_t i) { return static_cast<int>(integerAt(*type, i).value_or(-1)); };
    types[type->front().typeName] = {static_cast<dx::linalg::ComponentEnum>(number(1)), number(2), number(3),
                                     static_cast<dx::linalg::MatrixUseEnum>(number(4)),
                                     static_cast<dx::linalg::MatrixScopeEnum>(number(5))};
  }
  return types;
}

SourceLine Metadata::sourceOf(std::string_view location) const {
  SourceLine source;
  for (int depth = 0; depth < kMaxNesting && !node(location).empty(); ++depth) {
    const Node& place = node(location);
    const Node& file = node(field(node(field(place, "scope").text), "file").text);
    source = {unescape(field(file, "filename").text.substr(0, kMaxPathBytes)),
              static_cast<int>(field(place, "line").integer())};
    if (!isLinAlgHeader(source.file)) break;
    location = field(place, "inlinedAt").text;
  }
  return source.file.empty() || source.line <= 0 ? SourceLine{} : source;
}

}  // namespace minidxnn::dxil

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "minidxnn/cpp/linalg/types.hpp"
#include "validate/lexer.hpp"

namespace minidxnn::dxil {

struct ShaderModel {
  std::int64_t major = 0;
  std::int64_t minor = 0;
  /// The stage's name, or null for a library.
  const char* stage = nullptr;
};

struct EntryPoint {
  std::string_view function;
  const char* stage = nullptr;
};

struct SourceLine {
  std::string file;
  int line = 0;
};

inline constexpr std::string_view kComputeStage = "compute";

/// The `!name = ...` nodes of a listing, and what DXIL says through them.
class Metadata {
 public:
  /// Reads what follows `!name =`.
  void define(std::string_view name, Statement& statement);
  /// Throws ListingError unless these are the whole metadata of a DXIL module.
  void requireComplete() const;
  /// Throws ListingError if `name` is the number of a node that is missing.
  void requireNode(std::string_view name) const;

  ShaderModel shaderModel() const;
  /// Those of a library, which name their own stages.
  std::vector<EntryPoint> entryPoints() const;
  /// By the name of their LLVM type.
  std::unordered_map<std::string_view, cpp::detail::MatrixType> matrixTypes() const;
  /// The innermost line of a !dbg node that lies outside DXC's dx/linalg.h.
  SourceLine sourceOf(std::string_view location) const;

 private:
  /// An element of a tuple, or a field of a debug node.
  struct Item {
    std::string_view key;
    /// Its first token, if that is a named type.
    std::string_view typeName;
    /// Its last token outside brackets.
    Token value;
  };
  using Node = std::vector<Item>;

  /// The node of that name, or an empty one.
  const Node& node(std::string_view name) const;
  const Node& nodeAt(const Node& parent, std::size_t index) const;
  /// The nodes that a named list refers to, each once.
  std::vector<const Node*> listed(std::string_view name) const;
  static Token field(const Node& node, std::string_view key);
  static std::optional<std::int64_t> integerAt(const Node& node, std::size_t index);

  std::unordered_map<std::string_view, Node> nodes_;
};

}  // namespace minidxnn::dxil

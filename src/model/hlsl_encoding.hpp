#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/encoding_layout.hpp"

namespace minidxnn {

/// An encoding as an object of mininn::encodings, named `encoder`. It must have no latents.
struct HlslEncoding {
  explicit HlslEncoding(const EncodingLayout& layout);

  /// Statements that call `setter` on each grid, with a buffer in which the tables start at byte `start`.
  std::vector<std::string> forEachTable(std::string_view setter, std::string_view buffer, std::size_t start) const;

  struct Table {
    std::string owner;
    std::size_t offset;  ///< In bytes.
  };

  std::string type;                ///< On one line.
  std::vector<std::string> setUp;  ///< Statements that set all but the buffers.
  std::vector<Table> tables;
};

}  // namespace minidxnn

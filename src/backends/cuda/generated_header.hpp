#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/data_type.hpp"

namespace minidxnn::cuda {

/// The text of a header that the host writes for a kernel.
class GeneratedHeader {
 public:
  explicit GeneratedHeader(std::string_view includes = "#include \"plan_types.cuh\"\n")
      : text_(fmt::format("#pragma once\n{}namespace minidxnn::cuda {{\n", includes)) {}

  void line(std::string_view text) { (text_ += text) += '\n'; }
  void constant(std::string_view name, int value) { line(fmt::format("constexpr int {} = {};", name, value)); }
  void constant(std::string_view name, bool value) { line(fmt::format("constexpr bool {} = {};", name, value)); }
  void constant(std::string_view name, float value) { line(fmt::format("constexpr float {} = {:a}F;", name, value)); }
  void constant(std::string_view name, const std::vector<int>& values) {
    line(fmt::format("constexpr int {}[]{{{}}};", name, fmt::join(values, ", ")));
  }
  void type(std::string_view name, DataType type) {
    line(fmt::format("using {} = {};", name, byType(type, "float", "Half")));
  }

  /// It ends with an empty element, because C++ has no empty arrays.
  void array(std::string_view type, std::string_view name, const std::vector<std::string>& elements) {
    line(fmt::format("constexpr {} {}[]{{", type, name));
    for (const std::string& element : elements) line(fmt::format("  {{{}}},", element));
    line("  {}};");
  }

  std::string text() const { return text_ + "}\n"; }

 private:
  std::string text_;
};

}  // namespace minidxnn::cuda

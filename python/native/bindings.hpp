#pragma once

// minidxnn._native is a thin, private layer over the public C++ API. The package's Python files convert arguments,
// keep threads apart and document the whole; _native.pyi lists what is here.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "minidxnn/minidxnn.hpp"

namespace minidxnn::python {

namespace nb = nanobind;

/// Lets other Python threads run while the bound function does.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Keeps a reference to the function.
inline Note noteTo(const nb::callable& function) {
  return [&function](const std::string& line) {
    const nb::gil_scoped_acquire withGil;
    function(nb::bytes(line.data(), line.size()));  // A file's name need not be UTF-8.
  };
}

/// `source` is a Model, a Texture or an Image.
template <typename Source>
void saveFile(const Source& source, const std::filesystem::path& path, bool force) {
  source.save(path, {.force = force});
}

/// `source` is a Model or a Texture.
template <typename Source>
auto exportFiles(const Source& source, const std::filesystem::path& folder, std::string_view name,
                 std::string_view typeName, bool rowMajor, bool force) {
  const DataType type = typeName == "fp32" ? DataType::Float32 : DataType::Float16;
  const MatrixLayout layout = rowMajor ? MatrixLayout::RowMajor : MatrixLayout::ColumnMajor;
  const PackingOptions packing{
      .weightType = type, .biasType = type, .layout = layout, .halvesForDeepMaps = typeName == "fp16"};
  return exportShader(source, folder, name, packing, {.force = force});
}

template <typename Source>
auto exportPlainFiles(const Source& source, const std::filesystem::path& folder, std::string_view name, int language,
                      int weights, int container, bool gradient, bool force) {
  const PortableOptions options{static_cast<ShaderLanguage>(language), static_cast<WeightStorage>(weights),
                                static_cast<GpuContainer>(container), gradient};
  return exportPortable(source, folder, name, options, {.force = force});
}

void bindBlocks(nb::module_& module);
void bindBuild(nb::module_& module);
void bindEngine(nb::module_& module);
void bindMaterials(nb::module_& module);
void bindTensors(nb::module_& module);
void bindTextures(nb::module_& module);

}  // namespace minidxnn::python

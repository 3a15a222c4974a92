#include <cstring>
#include <exception>

#include "bindings.hpp"

namespace minidxnn::python {
namespace {

/// Raises the class of that name in _errors.py. A message may hold a file's name, which need not be UTF-8.
void raise(const char* className, const Error& error) {
  const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace"));
  PyErr_SetObject(nb::module_::import_("minidxnn._errors").attr(className).ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ArgumentError& error) {
    raise("ArgumentError", error);
  } catch (const FileError& error) {
    raise("FileError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace
}  // namespace minidxnn::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro declares the parameter.
NB_MODULE(_native, module) {
  // Frameworks keep objects alive past the interpreter's end, which is no leak of ours.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(minidxnn::python::translate);
  module.attr("version") = MINIDXNN_VERSION;
  minidxnn::python::bindEngine(module);
  minidxnn::python::bindTensors(module);
  minidxnn::python::bindTextures(module);
  minidxnn::python::bindBlocks(module);
  minidxnn::python::bindBuild(module);
}

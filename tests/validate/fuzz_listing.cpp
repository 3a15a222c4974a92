// A libFuzzer target: any bytes give findings or a FileError. docs/contributing.md says how to run it.

#include <cstddef>
#include <cstdint>

#include "minidxnn/error.hpp"
#include "minidxnn/validate.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    minidxnn::validateListing({reinterpret_cast<const char*>(data), size});
  } catch (const minidxnn::FileError&) {
  }
  return 0;
}

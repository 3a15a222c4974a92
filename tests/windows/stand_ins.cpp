// What .ci/windows.py links in place of two C++ libraries, of which no package has a build for MinGW.

#include <hwy/targets.h>

#include "image/formats.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn {
namespace {

[[noreturn]] void refuseExr() { throw FileError("this build, which is for tests, has no OpenEXR"); }

}  // namespace

ImageFile decodeExr(FileBytes /*file*/, std::string_view /*layer*/) { refuseExr(); }
ImageSize sizeOfExr(FileBytes /*file*/) { refuseExr(); }
std::vector<std::byte> encodeExr(const Image& /*image*/, std::string_view /*software*/) { refuseExr(); }

}  // namespace minidxnn

std::int64_t hwy::SupportedTargets() { return __builtin_cpu_supports("avx2") ? HWY_AVX2 : 0; }

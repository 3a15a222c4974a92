#pragma once

// The image file formats. A decoder takes a whole file that may come from anyone, and throws ArgumentError with the
// cause. It allocates the image only once the file has been found large enough to hold one of that size.

#include <csetjmp>
#include <cstdint>
#include <span>
#include <vector>

#include "minidxnn/image.hpp"
#include "support/require.hpp"

namespace minidxnn {

using FileBytes = std::span<const std::uint8_t>;

Image decodePng(FileBytes file);
Image decodeJpeg(FileBytes file);
Image decodeExr(FileBytes file);
Image decodeRadiance(FileBytes file);
Image decodeTga(FileBytes file);

/// TGA has no signature, so this asks whether the first 18 bytes make sense as its header.
bool looksLikeTga(FileBytes start);

/// `software` is recorded as the program that wrote the file.
std::vector<std::byte> encodePng(const Image& image, std::string_view software = "minidxnn");
std::vector<std::byte> encodeExr(const Image& image, std::string_view software = "minidxnn");

/// Throws ArgumentError unless both sides are from 1 to kMaxTextureSize.
void requireImageSize(std::int64_t width, std::int64_t height);

/// The bytes of row y.
inline std::uint8_t* rowBytes(Image& image, int y) {
  return reinterpret_cast<std::uint8_t*>(image.bytes().data()) + image.bytes().size() / image.height() * y;
}

/// Reads a file from start to end.
class ByteReader {
 public:
  explicit ByteReader(FileBytes file) : rest_(file) {}

  FileBytes rest() const { return rest_; }
  FileBytes take(std::size_t count) {
    require(count <= rest_.size(), "it is truncated");
    const FileBytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  std::uint8_t next() { return take(1)[0]; }

 private:
  FileBytes rest_;
};

/// Makes calls to a C library that fails by a longjmp to `target`, and says whether they all returned. The jump skips
/// destructors, so `calls` must hold nothing that has one.
template <typename Calls>
bool returnsNormally(std::jmp_buf& target, const Calls& calls) {
  if (setjmp(target) != 0) return false;
  calls();
  return true;
}

}  // namespace minidxnn

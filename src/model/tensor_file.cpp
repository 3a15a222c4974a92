#include "model/tensor_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "minidxnn/error.hpp"
#include "model/json_fields.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are stored as they lie in memory");

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 1 << 20;
constexpr std::uint64_t kMaxTensorBytes = std::uint64_t{1} << 35;
constexpr std::array<std::string_view, 3> kTypeNames{"U8", "F16", "F32"};
constexpr std::string_view kRemedy = "copy or create it again";

std::string_view nameOf(TensorType type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

std::uint64_t byteCount(const Tensor& tensor) {
  std::uint64_t bytes = std::uint64_t{1} << static_cast<int>(tensor.type);
  for (const std::uint64_t extent : tensor.shape) {
    require(extent == 0 || bytes <= kMaxTensorBytes / extent, "tensor {} is too large", tensor.name);
    bytes *= extent;
  }
  return bytes;
}

/// Covers what the file means rather than its bytes, so that any safetensors writer can make or rewrite a file.
std::string checksumOf(const TensorFileContents& contents, int version) {
  uLong crc = 0;
  const auto add = [&](std::span<const std::byte> bytes) {
    if (!bytes.empty()) crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  const auto addText = [&](const std::string& text) { add(std::as_bytes(std::span(text))); };

  addText(fmt::format("{}\n{}\n{}\n", version, contents.kind, contents.config));
  std::vector<Tensor> tensors = contents.tensors;
  std::sort(tensors.begin(), tensors.end(), [](const Tensor& a, const Tensor& b) { return a.name < b.name; });
  for (const Tensor& tensor : tensors) {
    addText(fmt::format("{} {} {}\n", tensor.name, nameOf(tensor.type), fmt::join(tensor.shape, ",")));
    add(tensor.bytes);
  }
  return fmt::format("{:08x}", crc);
}

/// Padded so that the data starts at a multiple of eight bytes.
std::string headerOf(const TensorFileContents& contents, const std::string& checksum) {
  Json header;
  header["__metadata__"] = {{"minidxnn", std::to_string(kFormatVersion)},
                            {"kind", contents.kind},
                            {"config", contents.config},
                            {"crc32", checksum}};
  std::uint64_t offset = 0;
  for (const Tensor& tensor : contents.tensors) {
    const std::uint64_t end = offset + byteCount(tensor);
    header[tensor.name] = {{"dtype", nameOf(tensor.type)}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize(roundUp(text.size(), 8), ' ');
  return text;
}

struct StoredTensor {
  Tensor tensor;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

StoredTensor parseTensor(const std::string& name, const Json& entry) {
  const auto offsets = field<std::vector<std::uint64_t>>(entry, "data_offsets");
  const Tensor tensor{name, enumField<TensorType>(entry, "dtype", kTypeNames), field<TensorShape>(entry, "shape"), {}};
  require(offsets.size() == 2 && offsets[0] <= offsets[1] && offsets[1] - offsets[0] == byteCount(tensor),
          "the bytes of tensor {} do not fit its shape", name);
  return {tensor, offsets[0], offsets[1]};
}

}  // namespace

std::uint64_t tensorFileSize(const TensorFileContents& contents) {
  std::uint64_t size = kLengthBytes + headerOf(contents, "00000000").size();
  for (const Tensor& tensor : contents.tensors) size += byteCount(tensor);
  return size;
}

void writeTensorFile(const std::filesystem::path& path, const TensorFileContents& contents,
                     const OutputOptions& output) {
  const std::string header = headerOf(contents, checksumOf(contents, kFormatVersion));
  const std::uint64_t length = header.size();
  std::vector<std::span<const std::byte>> pieces{std::as_bytes(std::span(&length, 1)),
                                                 std::as_bytes(std::span(header))};
  for (const Tensor& tensor : contents.tensors) {
    require(tensor.bytes.size() == byteCount(tensor), "the bytes of tensor {} do not fit its shape", tensor.name);
    pieces.push_back(tensor.bytes);
  }
  OutputKind kind = OutputKind::Model;
  if (contents.kind == "texture") kind = OutputKind::Texture;
  if (contents.kind == "checkpoint") kind = OutputKind::Checkpoint;
  writeOutputPieces(path, kind, pieces, output);
}

TensorFile::TensorFile(std::filesystem::path path) : path_(std::move(path)) {
  InputFile file(path_);
  if (file.size() == 0) fail("is empty");
  if (file.size() <= kLengthBytes)
    fail(fmt::format("has only {} bytes: it is truncated, or not a .mdxn file", file.size()));
  std::uint64_t length = 0;
  file.read(std::as_writable_bytes(std::span(&length, 1)));
  if (length == 0 || length > kMaxHeaderBytes) fail("is not a .mdxn file");
  if (length > file.size() - kLengthBytes) fail(fmt::format("is truncated within its header; {}", kRemedy));

  std::string header(length, ' ');
  file.read(std::as_writable_bytes(std::span(header)));
  if (header.front() != '{') fail("is not a .mdxn file");
  try {
    parseHeader(header, file.size() - kLengthBytes - length);
  } catch (const ArgumentError& error) {
    fail(fmt::format("has a damaged header: {}; {}", error.what(), kRemedy));
  }
  file.read(data_);
  if (checksum_ != checksumOf(contents_, version_)) fail(fmt::format("is damaged: its checksum is wrong; {}", kRemedy));
}

void TensorFile::parseHeader(std::string_view header, std::uint64_t dataSize) {
  const Json root = parseJson(header);
  if (!root.contains("__metadata__") || !root["__metadata__"].contains("minidxnn")) {
    fail("is a safetensors file, but not one of minidxnn's");
  }
  const Json& metadata = root["__metadata__"];
  const auto version = field<std::string>(metadata, "minidxnn");
  std::from_chars(version.data(), version.data() + version.size(), version_);
  require(version_ >= 1 && version == std::to_string(version_), "the format version is not a number");
  if (version_ > kFormatVersion) {
    fail(fmt::format("has format version {}, but this minidxnn reads up to {}; update it", version_, kFormatVersion));
  }
  contents_.kind = field<std::string>(metadata, "kind");
  contents_.config = field<std::string>(metadata, "config");
  checksum_ = field<std::string>(metadata, "crc32");

  std::vector<StoredTensor> stored;
  for (auto entry = root.begin(); entry != root.end(); ++entry) {
    if (entry.key() != "__metadata__") stored.push_back(parseTensor(entry.key(), entry.value()));
  }
  std::sort(stored.begin(), stored.end(), [](const StoredTensor& a, const StoredTensor& b) {
    return std::pair(a.begin, a.end) < std::pair(b.begin, b.end);
  });
  std::uint64_t needed = 0;
  for (const StoredTensor& each : stored) {
    require(each.begin == needed, "tensor {} does not start where the one before it ends", each.tensor.name);
    needed = each.end;
  }
  if (needed > dataSize) {
    fail(fmt::format("is truncated: its tensors need {} bytes, but only {} remain; {}", needed, dataSize, kRemedy));
  }
  if (needed < dataSize) fail(fmt::format("is damaged: {} bytes follow its end; {}", dataSize - needed, kRemedy));

  data_.resize(dataSize);
  for (StoredTensor& each : stored) {
    each.tensor.bytes = std::span(data_).subspan(each.begin, each.end - each.begin);
    contents_.tensors.push_back(std::move(each.tensor));
  }
}

std::span<const std::byte> TensorFile::tensor(std::string_view name, TensorType type, const TensorShape& shape) const {
  for (const Tensor& tensor : contents_.tensors) {
    if (tensor.name != name) continue;
    if (tensor.type == type && tensor.shape == shape) return tensor.bytes;
    fail(fmt::format("tensor {} is {} [{}], but the configuration needs {} [{}]", name, nameOf(tensor.type),
                     fmt::join(tensor.shape, ", "), nameOf(type), fmt::join(shape, ", ")));
  }
  fail(fmt::format("lacks tensor {}", name));
}

void TensorFile::fail(std::string_view cause) const { throwFileError(path_, cause); }

}  // namespace minidxnn

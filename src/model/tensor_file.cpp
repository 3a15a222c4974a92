#include "model/tensor_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "decoder/container.hpp"
#include "minidxnn/error.hpp"
#include "model/json_fields.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

using decoder::kLengthBytes;

std::string_view nameOf(TensorType type) { return decoder::kElementTypeNames[static_cast<std::size_t>(type)]; }

decoder::Bytes asUnsigned(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

std::uint64_t byteCount(const Tensor& tensor) {
  std::uint64_t bytes = std::uint64_t{1} << static_cast<int>(tensor.type);
  for (const std::uint64_t extent : tensor.shape) bytes *= extent;
  return bytes;
}

std::string checksumOf(const TensorFileContents& contents) {
  std::vector<decoder::StoredTensor> stored;
  for (const Tensor& tensor : contents.tensors) {
    require(tensor.bytes.size() == byteCount(tensor) && tensor.shape.size() <= decoder::StoredTensor::kMaxRank,
            "the bytes of tensor {} do not fit its shape", tensor.name);
    stored.push_back({.name = tensor.name,
                      .type = static_cast<decoder::ElementType>(tensor.type),
                      .rank = tensor.shape.size(),
                      .bytes = asUnsigned(tensor.bytes)});
    std::copy(tensor.shape.begin(), tensor.shape.end(), stored.back().extents);
  }
  std::sort(stored.begin(), stored.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return fmt::format("{:08x}", decoder::checksumOf({contents.version, contents.kind, contents.config, {}, stored}));
}

/// Padded so that the data starts at a multiple of eight bytes.
std::string headerOf(const TensorFileContents& contents, const std::string& checksum) {
  Json header;
  header["__metadata__"] = {{"minidxnn", std::to_string(contents.version)},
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

/// Calls use(the pieces of the file, end to end).
template <typename Use>
void withPieces(const TensorFileContents& contents, const Use& use) {
  const std::string header = headerOf(contents, checksumOf(contents));
  const std::uint64_t length = header.size();
  std::vector<std::span<const std::byte>> pieces{std::as_bytes(std::span(&length, 1)),
                                                 std::as_bytes(std::span(header))};
  for (const Tensor& tensor : contents.tensors) pieces.push_back(tensor.bytes);
  use(pieces);
}

/// The decoder library's reading of a container, and the memory that it takes.
struct ReadContainer {
  explicit ReadContainer(std::span<const std::byte> bytes) { container.read(asUnsigned(bytes), arena, report); }
  ReadContainer(const ReadContainer&) = delete;
  ReadContainer& operator=(const ReadContainer&) = delete;
  ~ReadContainer() { arena.release(); }

  mdxn_error error{};
  decoder::Report report{&error};
  decoder::Arena arena;
  decoder::Container container;
};

}  // namespace

std::uint64_t tensorFileSize(const TensorFileContents& contents) {
  std::uint64_t size = kLengthBytes + headerOf(contents, "00000000").size();
  for (const Tensor& tensor : contents.tensors) size += byteCount(tensor);
  return size;
}

void writeTensorFile(const std::filesystem::path& path, const TensorFileContents& contents,
                     const OutputOptions& output) {
  OutputKind kind = OutputKind::Model;
  if (contents.kind == "texture") kind = OutputKind::Texture;
  if (contents.kind == "checkpoint") kind = OutputKind::Checkpoint;
  withPieces(contents, [&](const auto& pieces) { writeOutputPieces(path, kind, pieces, output); });
}

std::vector<std::byte> tensorFileBytes(const TensorFileContents& contents) {
  std::vector<std::byte> bytes;
  bytes.reserve(tensorFileSize(contents));
  withPieces(contents, [&](const auto& pieces) {
    for (const std::span<const std::byte> piece : pieces) bytes.insert(bytes.end(), piece.begin(), piece.end());
  });
  return bytes;
}

std::vector<std::byte> readTensorFileBytes(const std::filesystem::path& path) {
  InputFile file(path);
  const std::size_t start = std::min(file.size(), kLengthBytes + decoder::kMaxHeaderBytes);
  std::vector<std::byte> bytes(start);
  file.read(bytes);
  if (ReadContainer read(bytes); !read.report.ok() || !read.container.requireSize(file.size(), read.report)) {
    throwFileError(path, read.error.message);
  }
  bytes.resize(file.size());
  file.read(std::span(bytes).subspan(start));
  return bytes;
}

TensorFile::TensorFile(std::filesystem::path name, std::vector<std::byte> bytes)
    : path_(std::move(name)), bytes_(std::move(bytes)) {
  ReadContainer read(bytes_);
  const decoder::Container& container = read.container;
  if (!read.report.ok() || !container.verify(read.report)) fail(read.error.message);
  contents_ = {std::string(container.kind), std::string(container.config), {}, container.version};
  for (const decoder::StoredTensor& each : container.tensors) {
    contents_.tensors.push_back({std::string(each.name), static_cast<TensorType>(each.type),
                                 TensorShape(each.shape().begin(), each.shape().end()), std::as_bytes(each.bytes)});
  }
  std::stable_sort(contents_.tensors.begin(), contents_.tensors.end(),
                   [](const Tensor& a, const Tensor& b) { return a.bytes.data() < b.bytes.data(); });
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

#include "decoder/container.hpp"

#include <algorithm>
#include <charconv>
#include <cinttypes>

#include "decoder/crc32.hpp"

namespace minidxnn::decoder {
namespace {

constexpr std::int64_t kMaxTensorBytes = std::int64_t{1} << 35;
constexpr const char* kRemedy = "copy or create it again";

/// "3,4" and the like.
struct ShapeText {
  ShapeText(std::span<const std::uint64_t> shape, const char* separator) {
    std::size_t used = 0;
    for (const std::uint64_t extent : shape) {
      used += std::snprintf(text + used, sizeof text - used, "%s%" PRIu64, used == 0 ? "" : separator, extent);
    }
  }

  char text[StoredTensor::kMaxRank * 22] = {};
};

const char* nameOf(ElementType type) { return kElementTypeNames[static_cast<int>(type)]; }

bool readMetadata(const Json& header, Container& contents, Arena& arena, Report& report) {
  const Json metadata = header[kMetadata];
  if (!metadata.isObject() || !metadata["minidxnn"].exists()) {
    return report.fail(MDXN_DAMAGED, "the file is a safetensors file, but not one of minidxnn's");
  }
  const std::string_view version = metadata["minidxnn"].text(arena);
  const char* end = version.data() + version.size();
  const bool isNumber = std::from_chars(version.data(), end, contents.version).ptr == end && !version.starts_with('0');
  if (!report.require(isNumber && contents.version >= 1, "the format version is not a number")) return false;
  const std::uint32_t latest = metadata["kind"].is("texture") ? kTextureVersion : kModelVersion;
  if (contents.version > latest) {
    return report.fail(MDXN_UNSUPPORTED,
                       "the file has format version %" PRIu32 ", but this minidxnn reads up to %" PRIu32 "; update it",
                       contents.version, latest);
  }
  contents.kind = metadata["kind"].text(arena);
  contents.config = metadata["config"].text(arena);
  contents.checksum = metadata["crc32"].text(arena);
  return report.ok();
}

bool readTensors(const Json& header, Container& contents, Arena& arena, Report& report) {
  std::size_t count = 0;
  for (Json::Cursor member = header.members(); member.next();) {
    if (member.key().is(kMetadata)) continue;
    // Checked before it is counted, so that the memory taken follows the header's size.
    tensorAt(member.value(), report);
    if (!report.ok()) return false;
    ++count;
  }
  auto* next = arena.make<StoredTensor>(report, count);
  if (next == nullptr) return false;
  contents.tensors = {next, count};
  for (Json::Cursor member = header.members(); member.next();) {
    if (member.key().is(kMetadata)) continue;
    *next = tensorAt(member.value(), report);
    next++->name = member.key().text(arena);
  }
  return report.ok();
}

}  // namespace

std::uint64_t dataOffset(Bytes file, Report& report) {
  const auto length = load<std::uint64_t>(file.data());
  if (length > 0 && length <= kMaxHeaderBytes && (file.size() == kLengthBytes || file[kLengthBytes] == '{')) {
    return kLengthBytes + length;
  }
  report.fail(MDXN_DAMAGED, "the file is not a .mdxn file");
  return 0;
}

Json headerOf(Bytes file, Report& report) {
  const auto length = static_cast<std::size_t>(load<std::uint64_t>(file.data()));
  return Json::parse({reinterpret_cast<const char*>(file.data() + kLengthBytes), length}, report);
}

StoredTensor tensorAt(const Json& entry, Report& report) {
  StoredTensor tensor;
  tensor.type = static_cast<ElementType>(entry["dtype"].choice(kElementTypeNames));
  std::uint64_t size = std::uint64_t{1} << static_cast<int>(tensor.type);
  for (Json::Cursor each = entry["shape"].elements(); each.next();) {
    const auto extent = static_cast<std::uint64_t>(each.value().wholeNumber(0, INT64_MAX));
    const bool fits = tensor.rank < StoredTensor::kMaxRank && (extent == 0 || size <= kMaxTensorBytes / extent);
    if (!report.require(fits, "a tensor is too large")) return {};
    tensor.extents[tensor.rank++] = extent;
    size *= extent;
  }
  std::size_t offsets = 0;
  for (Json::Cursor each = entry["data_offsets"].elements(); each.next(); ++offsets) {
    tensor.begin = tensor.end;
    tensor.end = static_cast<std::uint64_t>(each.value().wholeNumber(0, INT64_MAX));
  }
  report.require(offsets == 2 && tensor.begin + size == tensor.end, "the bytes of a tensor do not fit its shape");
  return tensor;
}

bool Container::read(Bytes file, Arena& arena, Report& report) {
  if (file.empty()) return report.fail(MDXN_TRUNCATED, "the file is empty");
  if (file.size() <= kLengthBytes) {
    return report.fail(MDXN_TRUNCATED, "the file has only %zu bytes: it is truncated, or not a .mdxn file",
                       file.size());
  }
  const std::uint64_t start = dataOffset(file, report);
  if (start == 0) return false;
  if (start > file.size()) return report.fail(MDXN_TRUNCATED, "the file is truncated within its header; %s", kRemedy);
  const Json header = headerOf(file, report);
  if (!readMetadata(header, *this, arena, report) || !readTensors(header, *this, arena, report)) return false;

  const Bytes data = file.subspan(static_cast<std::size_t>(start));
  const auto within = [&](std::uint64_t at) { return data.data() + std::min<std::uint64_t>(at, data.size()); };
  std::sort(tensors.begin(), tensors.end(), [](const StoredTensor& a, const StoredTensor& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end < b.end;
  });
  std::uint64_t needed = 0;
  for (StoredTensor& each : tensors) {
    report.require(each.begin == needed, "tensor %.40s does not start where the one before it ends", each.name.data());
    each.bytes = {within(each.begin), within(each.end)};
    needed = each.end;
  }
  std::sort(tensors.begin(), tensors.end(),
            [](const StoredTensor& a, const StoredTensor& b) { return a.name < b.name; });
  for (std::size_t index = 1; index < tensors.size(); ++index) {
    report.require(tensors[index - 1].name != tensors[index].name, "two tensors have one name");
  }
  size = start + needed;
  return report.ok();
}

bool Container::requireSize(std::uint64_t actual, Report& report) const {
  if (actual > size) {
    return report.fail(MDXN_DAMAGED, "the file is damaged: %" PRIu64 " bytes follow its end; %s", actual - size,
                       kRemedy);
  }
  return actual == size ||
         report.fail(MDXN_TRUNCATED, "the file is truncated: it has %" PRIu64 " of its %" PRIu64 " bytes; %s", actual,
                     size, kRemedy);
}

bool Container::verify(Report& report) const {
  char digits[9];
  std::snprintf(digits, sizeof digits, "%08" PRIx32, checksumOf(*this));
  return checksum == digits || report.fail(MDXN_DAMAGED, "the file is damaged: its checksum is wrong; %s", kRemedy);
}

const StoredTensor* Container::find(std::string_view name) const {
  const auto found = std::find_if(tensors.begin(), tensors.end(), [&](const auto& each) { return each.name == name; });
  return found == tensors.end() ? nullptr : &*found;
}

const std::uint8_t* Container::tensor(const char* name, ElementType type, std::span<const std::uint64_t> shape,
                                      Report& report) const {
  const StoredTensor* found = find(name);
  if (found == nullptr) {
    report.fail(MDXN_DAMAGED, "the file lacks tensor %s", name);
  } else if (found->type != type ||
             !std::equal(shape.begin(), shape.end(), found->extents, found->extents + found->rank)) {
    report.fail(MDXN_DAMAGED, "tensor %s is %s [%s], but the configuration needs %s [%s]", name, nameOf(found->type),
                ShapeText(found->shape(), ", ").text, nameOf(type), ShapeText(shape, ", ").text);
  } else if (found->bytes.size() < found->end - found->begin) {
    report.fail(MDXN_TRUNCATED, "the file is truncated within tensor %s; %s", name, kRemedy);
  } else {
    return found->bytes.data();
  }
  return nullptr;
}

std::uint32_t checksumOf(const Container& contents) {
  std::uint32_t crc = 0;
  const auto addLine = [&](std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces) {
      crc = extendCrc32(crc, {reinterpret_cast<const std::uint8_t*>(piece.data()), piece.size()});
    }
  };
  const std::uint64_t version = contents.version;
  addLine({ShapeText({&version, 1}, "").text, "\n", contents.kind, "\n", contents.config, "\n"});
  for (const StoredTensor& each : contents.tensors) {
    addLine({each.name, " ", nameOf(each.type), " ", ShapeText(each.shape(), ",").text, "\n"});
    crc = extendCrc32(crc, each.bytes);
  }
  return crc;
}

}  // namespace minidxnn::decoder

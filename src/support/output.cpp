// An earlier output is recognised by up to three things:
//   - a .mdxn file's header names its kind;
//   - a stamp in the file has its kind, its source's name and a checksum, and travels with every copy;
//   - a tag beside the file (see files.hpp) has the same and where the sources lay. It is kept out of the file so that
//     an output's bytes do not depend on the folder in which it was made.

#include "support/output.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kStampReach = 4096;
constexpr std::size_t kDigits = 8;
// Within a stamp, and within a tag, which is a stamp followed by the sources' places.
constexpr std::size_t kKindAt = 9;
constexpr std::size_t kSourceAt = 11;
constexpr std::size_t kChecksumAt = 20;
/// A PNG chunk's own checksum, which follows the stamp and depends on it.
constexpr std::size_t kChunkChecksumBytes = 4;
/// A .mdxn header lies within this many bytes, and has a checksum of the rest.
constexpr std::size_t kHeaderReach = 1 << 20;
constexpr std::size_t kMaxPlaces = 64;

uLong crcOf(std::string_view text, uLong crc = 0) {
  return text.empty() ? crc : crc32_z(crc, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

std::string digitsOf(const fs::path& path) {
  const std::u8string name = path.generic_u8string();
  return fmt::format("{:08x}", crcOf(charactersOf(std::as_bytes(std::span(name)))));
}

bool isContainer(OutputKind kind) {
  return kind == OutputKind::Texture || kind == OutputKind::Model || kind == OutputKind::Checkpoint ||
         kind == OutputKind::BinModel;
}

std::string_view describe(OutputKind kind) {
  switch (kind) {
    case OutputKind::Texture: return "a texture";
    case OutputKind::Model: return "a model";
    case OutputKind::Checkpoint: return "a checkpoint";
    case OutputKind::BinModel: return "a .bin model";
    case OutputKind::Image: return "an image";
    case OutputKind::Export: return "an export";
    case OutputKind::Report: return "a report";
    case OutputKind::Viewer: return "a viewer's page";
    case OutputKind::Scene: return "a scene";
    case OutputKind::Manifest: return "a manifest";
  }
  return "another kind of output";
}

std::optional<OutputKind> containerKindOf(std::string_view file) {
  constexpr std::size_t kLengthBytes = 8;
  std::uint64_t length = 0;
  if (file.size() < 2 * kLengthBytes) return {};
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kHeaderReach || file[kLengthBytes] != '{') return {};
  const std::string_view header = file.substr(kLengthBytes, length);
  if (header.find(R"("minidxnn":)") == std::string_view::npos) return {};
  if (header.find(R"("kind":"texture")") != std::string_view::npos) return OutputKind::Texture;
  if (header.find(R"("kind":"model")") != std::string_view::npos) return OutputKind::Model;
  if (header.find(R"("kind":"checkpoint")") != std::string_view::npos) return OutputKind::Checkpoint;
  return {};
}

/// That format has no room for a mark, and three small integers also start other files, such as a mesh's indices.
bool isSizedAsBinModel(const fs::path& path) {
  InputFile file(path);
  std::array<std::uint32_t, 3> header{};
  if (file.size() < sizeof(header)) return false;
  file.read(std::as_writable_bytes(std::span(header)));
  const double hiddenLayers = header[0];
  const double width = header[1];
  const double parameters = 3 * width + (hiddenLayers - 1) * width * (width + 1) + 2 * (width + 1);
  return hiddenLayers > 0 && width > 0 &&
         static_cast<double>(file.size()) == sizeof(header) + sizeof(float) * parameters;
}

std::optional<std::size_t> findStamp(std::string_view file) {
  for (const std::size_t start : {std::size_t{0}, file.size() - std::min(file.size(), kStampReach)}) {
    const std::string_view window = file.substr(start, kStampReach);
    const std::string_view prefix = kOutputStamp.substr(0, kKindAt);
    for (std::size_t at = window.find(prefix); at != std::string_view::npos; at = window.find(prefix, at + 1)) {
      const std::string_view stamp = file.substr(start + at, kOutputStamp.size());
      if (stamp.size() == kOutputStamp.size() && stamp[kKindAt] != ':' && stamp[kSourceAt - 1] == ':' &&
          stamp[kChecksumAt - 1] == ':') {
        return start + at;
      }
    }
  }
  return {};
}

bool isPng(std::string_view file) { return file.starts_with("\x89PNG"); }

/// Leaves out the stamp, and a text's carriage returns, which version control adds and removes.
std::string checksumOf(std::string_view file, std::optional<std::size_t> stamp) {
  if (!stamp) return fmt::format("{:08x}", crcOf(file));
  const std::size_t end = std::min(file.size(), *stamp + kOutputStamp.size() + (isPng(file) ? kChunkChecksumBytes : 0));
  const bool isText = file.find('\0') == std::string_view::npos;
  uLong crc = 0;
  for (std::string_view rest : {file.substr(0, *stamp), file.substr(end)}) {
    while (!rest.empty()) {
      const std::string_view run = rest.substr(0, isText ? rest.find('\r') : rest.size());
      crc = crcOf(run, crc);
      rest.remove_prefix(std::min(rest.size(), run.size() + 1));
    }
  }
  return fmt::format("{:08x}", crc);
}

/// One file that is about to be written.
class Output {
 public:
  Output(fs::path path, OutputKind kind, const OutputOptions& options)
      : path_(std::move(path)), kind_(kind), options_(options) {}

  enum class Standing { Free, Ours, Unmarked };

  /// Throws if the file there is known not to be replaceable. `intended` is what will be written, if that is known.
  Standing examine(std::optional<std::string_view> intended = {}) const {
    std::error_code ignored;
    for (const fs::path& source : options_.sources) {
      if (fs::equivalent(path_, source, ignored)) throwFileError(path_, "is also an input; name another output");
    }
    requireWritable(path_);
    if (options_.force || !fs::exists(path_, ignored)) return Standing::Free;

    InputFile input(path_);
    std::string file(isContainer(kind_) ? std::min<std::uint64_t>(input.size(), kHeaderReach) : input.size(), '\0');
    input.read(std::as_writable_bytes(std::span(file)));
    if (file.empty()) return Standing::Free;
    const std::optional<OutputKind> container = containerKindOf(file);
    const std::optional<std::size_t> stampAt = findStamp(container ? "" : std::string_view(file));
    const std::string stamp = stampAt ? file.substr(*stampAt, kOutputStamp.size()) : "";
    const std::string tag = readFileTag(path_);
    const std::string record = stampAt || tag.size() < kOutputStamp.size() ? stamp : tag;

    if (container || !record.empty()) {
      const OutputKind found = container ? *container : static_cast<OutputKind>(record[kKindAt]);
      if (found != kind_) refuseToReplace(path_, fmt::format("is {}, not {}", describe(found), describe(kind_)));
    }
    if (file == intended) return stampAt ? Standing::Ours : Standing::Free;
    if (record.empty()) return container ? Standing::Ours : Standing::Unmarked;

    const std::string checksum = checksumOf(file, stampAt);
    if (record.substr(kChecksumAt, kDigits) != checksum) {
      if (container) return Standing::Ours;  // Another file was copied over it, which leaves the tag behind.
      refuseToReplace(path_, "has been changed since minidxnn wrote it");
    }
    const bool otherName = !isContainer(kind_) && record.substr(kSourceAt, kDigits) != sourceDigits();
    const bool tagged = tag.size() > kOutputStamp.size() && tag.substr(kChecksumAt, kDigits) == checksum;
    if (otherName || (tagged && !options_.sources.empty() && !sharesPlaceWith(tag))) {
      refuseToReplace(path_, "was made from another source");
    }
    return Standing::Ours;
  }

  [[noreturn]] void refuseAsUnmarked() const {
    refuseToReplace(path_, fmt::format("is not {} that minidxnn has marked as its own", describe(kind_)));
  }

  void requireReplaceable(std::optional<std::string_view> intended = {}) const {
    if (examine(intended) != Standing::Unmarked) return;
    if (kind_ != OutputKind::BinModel) refuseAsUnmarked();
    if (!isSizedAsBinModel(path_)) refuseToReplace(path_, "is not a .bin model with two inputs and outputs");
  }

  /// The file with its stamp filled in; nothing if it has none.
  std::optional<std::string> stamped(std::string_view bytes) const {
    const std::optional<std::size_t> at = findStamp(isContainer(kind_) ? "" : bytes);
    if (!at) return {};
    std::string file(bytes);
    file.replace(*at, kOutputStamp.size(), stampWith(checksumOf(bytes, at)));
    if (isPng(file)) {
      const std::size_t chunk = file.rfind("tEXt", *at);
      const std::size_t end = *at + kOutputStamp.size();
      const uLong crc = crcOf(std::string_view(file).substr(chunk, end - chunk));
      for (std::size_t i = 0; i < kChunkChecksumBytes; ++i) file.at(end + i) = static_cast<char>(crc >> (24 - 8 * i));
    }
    return file;
  }

  /// `known` is the file as `examine` reads it.
  void write(std::span<const std::span<const std::byte>> pieces, std::string_view known) const {
    std::string tag = stampWith(checksumOf(known, findStamp(isContainer(kind_) ? "" : known)));
    for (const std::string& place : places()) tag += ' ' + place;
    writeFileAtomically(path_, pieces, tag);
  }

 private:
  /// An export made from memory is known by its own name, as one made from a file of that name is.
  std::string sourceDigits() const {
    if (!options_.sources.empty()) return digitsOf(options_.sources.front().stem());
    const fs::path name = path_.filename();
    return digitsOf(kind_ == OutputKind::Export ? name.stem().stem() : fs::path());
  }

  std::string stampWith(std::string_view checksum) const {
    return fmt::format("minidxnn:{}:{}:{}", static_cast<char>(kind_), sourceDigits(), checksum);
  }

  /// Each source from the root and from the output, so that either the output or the whole project may move. Saving a
  /// source in another format does not make it another.
  std::vector<std::string> places() const {
    std::error_code ignored;
    const fs::path folder = fs::weakly_canonical(fs::absolute(path_, ignored), ignored).parent_path();
    std::vector<std::string> places;
    for (const fs::path& source : options_.sources) {
      const fs::path place = fs::weakly_canonical(fs::absolute(source, ignored), ignored).replace_extension();
      places.insert(places.end(), {digitsOf(place), digitsOf(place.lexically_relative(folder))});
      if (kind_ != OutputKind::Texture || places.size() == 2 * kMaxPlaces) break;  // Only a texture has no chief one.
    }
    return places;
  }

  bool sharesPlaceWith(std::string_view tag) const {
    const std::vector<std::string> ours = places();
    return std::any_of(ours.begin(), ours.end(), [&](const std::string& place) {
      return tag.find(place, kOutputStamp.size()) != std::string_view::npos;
    });
  }

  fs::path path_;
  OutputKind kind_;
  const OutputOptions& options_;
};

}  // namespace

bool isDecodedImage(const fs::path& path) {
  try {
    const std::string start(charactersOf(startOfFile(path, kStampReach)));
    const std::optional<std::size_t> at = findStamp(start);
    return at && start[*at + kKindAt] == static_cast<char>(OutputKind::Image) &&
           start.substr(*at + kSourceAt, kDigits) != digitsOf({});
  } catch (const FileError&) {
    return false;  // Loading it says what is wrong.
  }
}

bool isEarlierDecodedImage(const fs::path& path, const OutputOptions& options) {
  if (!isDecodedImage(path)) return false;
  try {
    checkOutput(path, OutputKind::Image, options);
    if (!options.force) return true;  // That has refused an edited file.
    const std::vector<std::byte> bytes = readFile(path, UINT64_MAX);
    const std::string_view file = charactersOf(bytes);
    const std::optional<std::size_t> at = findStamp(file);
    return at && file.substr(*at + kChecksumAt, kDigits) == checksumOf(file, at);
  } catch (const FileError&) {
    return false;
  }
}

void refuseToReplace(const fs::path& path, std::string_view reason) {
  throwFileError(path, fmt::format("{}, so it is not replaced; name another output, or use --force (force in C++ and "
                                   "Python)",
                                   reason));
}

void checkOutput(const fs::path& path, OutputKind kind, const OutputOptions& options) {
  Output(path, kind, options).requireReplaceable();
}

void writeOutputPieces(const fs::path& path, OutputKind kind, std::span<const std::span<const std::byte>> pieces,
                       const OutputOptions& options) {
  std::string start;
  for (const std::span<const std::byte> piece : pieces)
    start += charactersOf(piece).substr(0, kHeaderReach - start.size());
  const Output output(path, kind, options);
  output.requireReplaceable(start);
  output.write(pieces, start);
}

void writeOutput(const fs::path& path, OutputKind kind, std::span<const std::byte> bytes,
                 const OutputOptions& options) {
  if (isContainer(kind)) return writeOutputPieces(path, kind, std::span(&bytes, 1), options);
  const OutputFile file{path, bytes};
  writeOutputs(std::span(&file, 1), kind, options);
}

void writeOutputs(std::span<const OutputFile> files, OutputKind kind, const OutputOptions& options) {
  std::vector<Output> outputs;
  std::vector<std::optional<std::string>> stamped;
  const auto contentsOf = [&](std::size_t i) {
    return stamped[i] ? std::string_view(*stamped[i]) : charactersOf(files[i].bytes);
  };
  std::optional<std::size_t> unmarked;
  bool vouched = false;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Output& output = outputs.emplace_back(files[i].path, kind, options);
    stamped.push_back(output.stamped(charactersOf(files[i].bytes)));
    const Output::Standing standing = output.examine(contentsOf(i));
    if (standing == Output::Standing::Unmarked && stamped[i]) output.refuseAsUnmarked();
    if (standing == Output::Standing::Unmarked) unmarked = i;
    vouched |= standing == Output::Standing::Ours && stamped[i];
  }
  if (unmarked && !vouched) outputs[*unmarked].refuseAsUnmarked();

  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string_view contents = contentsOf(i);
    const std::span<const std::byte> bytes = bytesOf(contents);
    outputs[i].write(std::span(&bytes, 1), contents);
  }
}

}  // namespace minidxnn

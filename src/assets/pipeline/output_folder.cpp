#include "assets/pipeline/output_folder.hpp"

#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::uint64_t kMaxOutputBytes = std::uint64_t{1} << 34;
constexpr std::uint64_t kMaxIndexBytes = std::uint64_t{1} << 30;

/// Empty if the file cannot be read.
std::string digestOfFile(const fs::path& path) {
  try {
    return digestOf(readFile(path, kMaxOutputBytes));
  } catch (const FileError&) {
    return {};
  }
}

/// Null if there is no such index.
Json digestsIn(const fs::path& index) {
  try {
    return optionalMember(parseDocument(charactersOf(readFile(index, kMaxIndexBytes))), "digests");
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, bool dryRun, bool force)
    : folder_(std::move(folder)), dryRun_(dryRun), force_(force) {
  if (!dryRun) {
    makeFolder(folder_);
    makeFolder(folder_ / kStateFolder);
    if (!lock_.emplace(folder_ / kStateFolder / "lock").held()) {
      throwFileError(folder_, "another build is writing into it; wait for that one, or name another folder");
    }
  }
  readJournal();
  if (!dryRun) removeTemporaries();
}

void OutputFolder::readJournal() {
  std::ifstream journal(journalPath(), std::ios::binary);
  for (std::string text; std::getline(journal, text);) {
    if (text.ends_with('\r')) text.pop_back();
    std::optional<Parcel> parcel = unseal(bytesOf(text += '\n'));
    if (!parcel) continue;  // The process died while writing it.
    Json& line = parcel->header;
    if (line.contains("image")) {
      knownImages_[field<std::string>(line, "image")] = {field<std::string>(line, "digest"),
                                                         field<std::uint64_t>(line, "bytes"), field<int>(line, "width"),
                                                         field<int>(line, "height")};
    }
    const auto file = fieldOr<std::string>(line, "file", "");
    if (!staysInside(pathOf(file))) continue;
    const Record& record = records_[file].emplace_back(
        Record{field<std::string>(line, "given"), field<std::string>(line, "written"),
               field<std::string>(line, "signature"), std::make_shared<const Json>(std::move(line["about"]))});
    earlier_.push_back(record.about);
  }
}

/// Those of files.hpp, which only a killed build leaves behind.
void OutputFolder::removeTemporaries() const {
  std::error_code error;
  std::set<fs::path> folders{folder_ / kStateFolder};
  for (fs::recursive_directory_iterator entry(folder_ / kStateFolder, error), end; entry != end;
       entry.increment(error)) {
    folders.insert(entry->path().parent_path());
  }
  for (const auto& [file, records] : records_) folders.insert((*this / file).parent_path());
  for (const fs::path& folder : folders) {
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      if (matches(".minidxnn-????????????????.tmp", textOf(entry->path().filename()))) fs::remove(entry->path(), error);
    }
  }
}

Json OutputFolder::lineOf(const std::string& file, const Record& record) {
  return {{"file", file},
          {"given", record.given},
          {"written", record.written},
          {"signature", record.signature},
          {"about", *record.about}};
}

void OutputFolder::appendLine(const Json& line) {
  if (!journal_.is_open()) {
    journal_.open(journalPath(), std::ios::binary | std::ios::app);
    journal_ << '\n';  // In case the last line is torn.
  }
  if (!(journal_ << charactersOf(seal({line})) << std::flush)) throwFileError(journalPath(), "cannot be written");
  changed_ = true;
}

ImageIdentity OutputFolder::identityOf(const PlannedImage& image) {
  const FileSignature signature = signatureOf(image.file);
  std::error_code ignored;
  const std::string name = digestOf(bytesOf(textOf(fs::absolute(image.file, ignored)) + ' ' + signature.text));
  const auto known = knownImages_.find(name);
  const bool isKnown = known != knownImages_.end();
  ImageIdentity identity = isKnown ? known->second : identify(image.read(), image.label);
  if (!isKnown && signature.fresh) return identity;
  const std::lock_guard lock(mutex_);
  changed_ |= !isKnown;
  usedImages_[name] = identity;
  return identity;
}

std::optional<OutputFolder::Record> OutputFolder::current(const std::string& file) {
  std::unique_lock lock(mutex_);
  const auto entry = records_.find(file);
  if (entry == records_.end()) return {};
  std::vector<Record> records = entry->second;
  lock.unlock();

  const std::string signature = signatureOf(*this / file).text;
  if (signature.empty()) return {};
  if (records.back().signature == signature) return records.back();
  const auto match = std::ranges::find(records.rbegin(), records.rend(), digestOfFile(*this / file), &Record::written);
  if (match == records.rend()) return {};
  match->signature = signature;
  lock.lock();
  entry->second = {*match};
  changed_ = true;
  return *match;
}

std::vector<std::string> OutputFolder::files() const {
  std::vector<std::string> names;
  names.reserve(records_.size());
  for (const auto& [file, records] : records_) names.push_back(file);
  return names;
}

Json OutputFolder::lastAbout(const std::string& file) {
  const std::lock_guard lock(mutex_);
  const auto entry = records_.find(file);
  return entry == records_.end() ? Json() : *entry->second.back().about;
}

Json OutputFolder::currentAbout(const std::string& file) {
  const std::optional<Record> record = current(file);
  return record ? *record->about : Json();
}

std::string OutputFolder::currentKey(const std::string& file) {
  const std::optional<Record> record = current(file);
  return record ? fieldOr<std::string>(*record->about, "key", "") : "";
}

std::string OutputFolder::currentDigest(const std::string& file) {
  const std::optional<Record> record = current(file);
  return record ? record->written : "";
}

bool OutputFolder::isAsIndexed(const std::string& file) {
  const std::string digest = digestOfFile(*this / file);
  const std::lock_guard lock(mutex_);
  if (!indexedDigests_) indexedDigests_ = digestsIn(*this / kIndexFile);
  return optionalMember(*indexedDigests_, file) == digest;
}

bool OutputFolder::isInput(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  for (const fs::path& input : std::exchange(inputs_, {})) resolvedInputs_.insert(resolved(input));
  return resolvedInputs_.contains(resolved(path));
}

void OutputFolder::requireReplaceable(const std::string& file, const Origin& origin) {
  const fs::path path = *this / file;
  if (signatureOf(path).text.empty()) return;
  if (isInput(path)) throwFileError(path, "is also an input; name another output folder");
  if (current(file)) return;
  if (origin.kind == OutputKind::Texture)
    return Texture::checkWritable(path, {origin.sources, force_}, origin.mapNames);
  if (!isAsIndexed(file)) checkOutput(path, origin.kind, {origin.sources, force_});
}

bool OutputFolder::put(const std::string& file, const Origin& origin, ByteView bytes, const Json& about) {
  const fs::path path = *this / file;
  const std::optional<Record> earlier = current(file);
  const std::string digest = digestOf(bytes);
  const bool same = earlier ? earlier->given == digest : digestOfFile(path) == digest && !isInput(path);
  if (same && earlier && *earlier->about == about) return false;
  if (!same) requireReplaceable(file, origin);
  if (dryRun_) return !same;

  Record record{digest, same && earlier ? earlier->written : digest, "", std::make_shared<const Json>(about)};
  {
    const std::lock_guard lock(mutex_);
    appendLine(lineOf(file, record));
    records_[file].push_back(record);
  }
  if (!same) {
    makeFolder(path.parent_path());
    writeOutput(path, origin.kind, bytes, {origin.sources, /*force=*/true});
    if (origin.kind != OutputKind::Texture) record.written = digestOfFile(path);
  }
  record.signature = signatureOf(path).text;
  const std::lock_guard lock(mutex_);
  if (record.written != digest) appendLine(lineOf(file, record));
  records_[file] = {std::move(record)};
  return !same;
}

std::vector<std::string> OutputFolder::removeAllBut(const std::function<bool(const std::string&)>& isWanted,
                                                    const Note& note) {
  std::vector<std::string> stale;
  std::set<std::string> wanted;
  for (const auto& [file, records] : records_) {
    isWanted(file) ? static_cast<void>(wanted.insert(records.back().signature)) : stale.push_back(file);
  }

  std::vector<std::string> removed;
  const fs::path root = resolved(folder_);
  for (const std::string& file : stale) {
    const fs::path path = *this / file;
    const std::string signature = signatureOf(path).text;
    std::error_code error;
    // Where case is ignored, a material renamed from "Oak" to "oak" has the same file.
    const bool renamed =
        wanted.contains(signature) && isWanted(textOf(FileFinder().find(root / pathOf(file)).lexically_relative(root)));
    if (!signature.empty() && !renamed) {
      if (!current(file) || isInput(path) || !staysInside(resolved(path).lexically_relative(root))) {
        note(fmt::format("{}: no input gives it any more, but it is not as a build left it, so it stays",
                         displayName(path)));
      } else if (dryRun_ || fs::remove(path, error)) {
        removed.push_back(file);
      } else {
        note(fmt::format("{}: cannot be removed: {}", displayName(path), error.message()));
        continue;
      }
    }
    if (dryRun_) continue;
    records_.erase(file);
    changed_ = true;
    for (fs::path folder = pathOf(file).parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (!fs::is_directory(fs::symlink_status(folder_ / folder, error)) || !fs::remove(folder_ / folder, error)) break;
    }
  }
  return removed;
}

void OutputFolder::finish() {
  if (dryRun_ || !changed_) return;
  journal_.close();
  Bytes text;
  for (const auto& [file, records] : records_) {
    for (const Record& record : records) append(text, seal({lineOf(file, record)}));
  }
  for (const auto& [name, image] : usedImages_) {
    const Json line{{"image", name},
                    {"digest", image.digest},
                    {"bytes", image.bytes},
                    {"width", image.width},
                    {"height", image.height}};
    append(text, seal({line}));
  }
  writeFileAtomically(journalPath(), text);
}

}  // namespace minidxnn::pipeline

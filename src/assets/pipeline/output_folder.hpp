#pragma once

// A build's output folder, with its journal of what builds have put there.
//
// The journal has a sealed line for each output. A line is added before its file is put in place, so whenever the
// process dies, each file matches one of its lines. A file that matches none is not ours, or not any more.
// A copy of the folder may lack the journal. Raw buffers have no stamp to be known by, so the index has their digests.

#include <fstream>
#include <mutex>

#include "assets/pipeline/plan.hpp"
#include "assets/pipeline/system.hpp"

namespace minidxnn::pipeline {

inline constexpr const char* kStateFolder = ".minidxnn";
inline constexpr const char* kIndexFile = "index.json";

/// Where an output comes from, for the rule of output.hpp.
struct Origin {
  OutputKind kind = OutputKind::Texture;
  std::vector<fs::path> sources;
  std::vector<std::string> mapNames;
};

/// Files are named as in BuildItem. Threads may work on different ones at once. In a dry run nothing is changed.
class OutputFolder {
 public:
  /// Throws FileError, as when another build is using the folder.
  OutputFolder(fs::path folder, bool dryRun, bool force);

  fs::path operator/(const std::string& file) const { return folder_ / pathOf(file); }

  /// These are never replaced or removed.
  void protect(std::vector<fs::path> inputs) { inputs_ = std::move(inputs); }

  /// Reads an image's file only if it may have changed since an earlier build did. Throws FileError.
  ImageIdentity identityOf(const PlannedImage& image);

  /// All that builds have put here, whatever has become of them.
  std::vector<std::string> files() const;
  /// What was said of a file when it was last put here, whatever has become of it; or null.
  Json lastAbout(const std::string& file);
  /// The same if the file is still as it was put, and otherwise null.
  Json currentAbout(const std::string& file);
  /// The "key" in that, or nothing.
  std::string currentKey(const std::string& file);
  /// The digest of a file that is still as it was put, for the index; or nothing.
  std::string currentDigest(const std::string& file);
  /// What was said of every file before this build.
  const std::vector<std::shared_ptr<const Json>>& earlierAbouts() const { return earlier_; }

  /// Throws the FileError that putting a different file there would.
  void requireReplaceable(const std::string& file, const Origin& origin);
  /// Returns false, and leaves the file untouched, if it has these bytes already. Throws FileError.
  bool put(const std::string& file, const Origin& origin, ByteView bytes, const Json& about = Json::object());

  /// Removes the files of earlier builds that are not wanted, and returns them. It notes any that have been edited.
  std::vector<std::string> removeAllBut(const std::function<bool(const std::string&)>& isWanted, const Note& note);

  /// Rewrites the journal without what is outdated.
  void finish();

 private:
  struct Record {
    std::string given;      ///< The digest of the bytes that were put.
    std::string written;    ///< That of the file, in which any stamp has been filled in.
    std::string signature;  ///< Empty until the file is known to be there.
    std::shared_ptr<const Json> about;
  };

  fs::path journalPath() const { return folder_ / kStateFolder / "journal"; }
  void readJournal();
  static Json lineOf(const std::string& file, const Record& record);
  void appendLine(const Json& line);
  void removeTemporaries() const;
  std::optional<Record> current(const std::string& file);
  bool isInput(const fs::path& path);
  bool isAsIndexed(const std::string& file);

  fs::path folder_;
  bool dryRun_;
  bool force_;
  std::optional<FileLock> lock_;
  std::vector<std::shared_ptr<const Json>> earlier_;

  std::mutex mutex_;
  std::map<std::string, std::vector<Record>> records_;  ///< The newest last.
  std::map<std::string, ImageIdentity> knownImages_;    ///< By the digest of a path and a signature.
  std::map<std::string, ImageIdentity> usedImages_;
  std::vector<fs::path> inputs_;
  std::set<fs::path> resolvedInputs_;
  std::optional<Json> indexedDigests_;
  std::ofstream journal_;
  bool changed_ = false;
};

}  // namespace minidxnn::pipeline

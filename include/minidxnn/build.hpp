#pragma once

// Compressing all the materials of a project, incrementally. docs/build.md is the guide.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/compress.hpp"

namespace minidxnn {

enum class BuildAction {
  Unchanged,   ///< The file is up to date, and is not touched.
  Compressed,  ///< The encoder made it.
  Copied,      ///< It comes from the cache, or from an equal material.
  Written,     ///< A scene, a shader, a buffer, the index or the report.
  Removed,     ///< An earlier build made it, and no input gives it now.
  Failed,
};

/// What a build does about one output, or in a dry run would do.
struct BuildItem {
  std::string file;  ///< Within the output folder, in UTF-8 and with forward slashes.
  BuildAction action = BuildAction::Unchanged;
  std::string reason;  ///< Why it is made, or why it failed.
};

struct BuildProgress {
  std::size_t done = 0;   ///< Of the textures that must be compressed.
  std::size_t total = 0;  ///< 0 until they are known.
  double fraction = 0;    ///< Of the work, in which a large texture counts for more.
  std::optional<double> secondsLeft;
};

/// Other machines that compress. Scheduling and retrying are theirs; reading, caching and writing stay here.
struct BuildCluster {
  int slots = 1;  ///< Its cores, or how many jobs its GPUs take at once.
  bool gpu = false;
  /// Has runBuildJob called on a machine, and waits for the result. `cores` is how many the job deserves if there is no
  /// GPU. It is called from many threads at once. An exception fails that material.
  std::function<std::vector<std::byte>(std::span<const std::byte> job, int cores)> run;
};

struct BuildOptions {
  // As in CompressOptions. They take the place of a manifest's defaults, and give way to its overrides.
  std::optional<double> bitsPerTexel;
  std::optional<double> psnr;
  std::optional<Preset> preset;
  std::optional<DecoderSize> decoder;
  std::optional<bool> mips;
  std::optional<std::uint64_t> seed;

  /// A folder that any number of builds may use at once. Empty means a private one in the output folder.
  std::filesystem::path cache;
  /// Further folders whose files a glTF may refer to.
  std::vector<std::filesystem::path> roots;

  /// Names of devices, all GPUs or one other. None means every CUDA GPU, or else compressionDevice's choice.
  std::vector<std::string> devices;
  int threads = 0;                      ///< The cores to use; 0 means all that the process may.
  int jobs = 0;                         ///< The most materials in flight; 0 means enough to keep the devices busy.
  std::uint64_t memory = 0;             ///< Bytes for the materials in flight; 0 means half of what is free.
  std::optional<BuildCluster> cluster;  ///< In place of the devices.

  bool buffers = false;  ///< Also writes each texture as its profile's shader reads it.
  bool dryRun = false;   ///< Writes and removes nothing.
  bool force = false;    ///< See OutputOptions::force.

  // These are called on the caller's thread, and may throw to stop the build. What is finished by then is kept.
  std::function<void(const BuildProgress&)> progress;  ///< About ten times a second.
  std::function<void(const BuildItem&)> finished;
  Note note;
};

struct BuildResult {
  std::vector<BuildItem> items;  ///< In the order of their files.

  std::size_t count(BuildAction action) const;
};

/// Makes `folder` hold a texture for each material of the inputs: glTF scenes, folder trees, images and at most one
/// manifest. A material or scene that cannot be built is an item that has failed, and the others are still built. It
/// throws only if it cannot go on at all, as when an input is missing or a manifest is wrong.
BuildResult build(std::span<const std::filesystem::path> inputs, const std::filesystem::path& folder,
                  const BuildOptions& options = {});

/// Writes the manifest that lists what `build` finds in the inputs, with its settings. Building it gives the same
/// files. Throws as `build` does.
void writeManifest(std::span<const std::filesystem::path> inputs, const std::filesystem::path& path,
                   const BuildOptions& options = {});

/// Does a job of BuildCluster::run, which holds all that it needs. `progress` may throw to stop it. Throws as compress
/// does, and ArgumentError if the job is for another version of the encoder.
std::vector<std::byte> runBuildJob(const Device& device, std::span<const std::byte> job,
                                   const std::function<void(const CompressProgress&)>& progress = {});

/// Whether the name ends in .gltf or .glb.
bool isSceneFile(const std::filesystem::path& path);

/// Turns a scene that `build` wrote into a standard glTF of the same name in `folder`, and returns the files written.
/// Throws FileError.
std::vector<std::filesystem::path> decompressScene(const Device& device, const std::filesystem::path& scene,
                                                   const std::filesystem::path& folder, bool force = false);

}  // namespace minidxnn

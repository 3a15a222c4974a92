#include "minidxnn/build.hpp"

#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "progress_bar.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

/// In the order of BuildAction.
constexpr std::array kActionNames{"unchanged", "compressed", "copied", "written", "removed", "failed"};
constexpr std::array kIntentionNames{"unchanged", "to compress", "to copy", "to write", "to remove", "failed"};

struct BuildFlags {
  std::vector<std::string> inputs;
  std::string folder;
  std::string manifest;
  std::string preset;
  std::string decoder;
  bool noMips = false;
  std::string cache;
  std::vector<std::string> roots;
  bool json = false;
  BuildOptions options;
};

BuildOptions buildOptionsFor(const BuildFlags& flags) {
  BuildOptions options = flags.options;
  if (!flags.preset.empty()) options.preset = valueIn<Preset>(kPresetNames, flags.preset);
  if (!flags.decoder.empty()) options.decoder = valueIn<DecoderSize>(kDecoderNames, flags.decoder);
  if (flags.noMips) options.mips = false;
  options.cache = flags.cache;
  options.roots.assign(flags.roots.begin(), flags.roots.end());
  return options;
}

void printBuildAsJson(const BuildResult& result) {
  nlohmann::ordered_json json;
  for (std::size_t action = 0; action < kActionNames.size(); ++action) {
    json[kActionNames.at(action)] = result.count(static_cast<BuildAction>(action));
  }
  json["items"] = nlohmann::ordered_json::array();
  for (const BuildItem& item : result.items) {
    json["items"].push_back({{"file", item.file},
                             {"action", kActionNames.at(static_cast<std::size_t>(item.action))},
                             {"reason", item.reason}});
  }
  fmt::print("{}\n", json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void runBuild(const BuildFlags& flags) {
  if (flags.folder.empty() && flags.manifest.empty()) throw CLI::RequiredError("--output or --write-manifest");
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::filesystem::path> inputs(flags.inputs.begin(), flags.inputs.end());
  BuildOptions options = buildOptionsFor(flags);
  const auto& names = options.dryRun ? kIntentionNames : kActionNames;

  ProgressBar bar;
  options.note = [&](const std::string& line) {
    bar.erase();
    printNote(line);
  };
  if (!flags.manifest.empty()) return writeManifest(inputs, flags.manifest, options);

  options.progress = bar.buildCallback();
  options.finished = [&](const BuildItem& item) {
    if (flags.json || item.action == BuildAction::Unchanged || item.action == BuildAction::Failed) return;
    bar.erase();
    fmt::print("{:<12} {}: {}\n", names.at(static_cast<std::size_t>(item.action)), item.file, item.reason);
    std::fflush(stdout);
  };
  const BuildResult result = build(inputs, flags.folder, options);
  bar.erase();

  // Last, where they are seen.
  for (const BuildItem& item : result.items) {
    if (item.action == BuildAction::Failed) note("minidxnn: {} failed: {}", item.file, item.reason);
  }
  std::string counts;
  for (std::size_t action = 0; action < names.size(); ++action) {
    const std::size_t count = result.count(static_cast<BuildAction>(action));
    if (count > 0) counts += fmt::format("{} {}, ", count, names.at(action));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  flags.json ? printBuildAsJson(result) : fmt::print("{}in {:.1f} s\n", counts, seconds);
  if (result.count(BuildAction::Failed) > 0) throw CLI::RuntimeError(1);
}

}  // namespace

void addBuildCommand(CLI::App& app) {
  const auto flags = std::make_shared<BuildFlags>();
  BuildOptions& options = flags->options;
  CLI::App* command = app.add_subcommand("build", "Compress every material of a project, and later only what changed");
  command
      ->add_option("INPUT", flags->inputs, "glTF or GLB scenes, folder trees, images, and at most one .json manifest")
      ->required();
  CLI::Option* output = addOutputOption(*command, flags->folder, "The folder to keep up to date");
  command
      ->add_option("--write-manifest", flags->manifest, "Write what the inputs hold as a manifest, and build nothing")
      ->excludes(output);
  command->add_flag("--buffers", options.buffers, "Also write each texture as its profile's shader reads it");
  command->add_flag("--dry-run", options.dryRun, "Say what would be built and why, and change nothing");

  command->add_option("--bits-per-texel", options.bitsPerTexel, kBitsPerTexelHelp)->check(aboveZero());
  command->add_option("--psnr", options.psnr, "Make the smallest files in which every map reaches this many dB")
      ->check(aboveZero());
  command->add_option("--preset", flags->preset, kPresetHelp)->check(CLI::IsMember(kPresetNames));
  command->add_option("--decoder", flags->decoder, kDecoderHelp)->check(CLI::IsMember(kDecoderNames));
  command->add_flag("--no-mips", flags->noMips, "Store mip 0 alone");
  command->add_option("--seed", options.seed, "The same seed gives the same files [0]");

  command->add_option("--cache", flags->cache, "A folder that builds share [a private one in the output]");
  command->add_option("--root", flags->roots, "Let scenes refer to files in this folder too")->allow_extra_args(false);
  command->add_option("--device", options.devices, "cpu, or GPUs as in cuda:0,cuda:2 [every GPU, or else cpu]")
      ->delimiter(',')
      ->allow_extra_args(false);
  command->add_option("--threads", options.threads, "Cores to use [all]")->check(between(0, 1024));
  command->add_option("--jobs", options.jobs, "The most materials to work on at once [enough to keep the devices busy]")
      ->check(between(0, 1024));
  command->add_option("--memory", options.memory, "The memory that they may take, as in 8GB [half of what is free]")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command->add_flag("--json", flags->json, "Print the result as JSON");
  addForceFlag(*command, options.force);
  command->callback([flags] { runBuild(*flags); });
}

}  // namespace minidxnn::cli

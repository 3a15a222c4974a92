#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "bench_report.hpp"
#include "bench_texture.hpp"
#include "bench_warm_up.hpp"
#include "commands.hpp"
#include "device_flags.hpp"

namespace minidxnn::cli::bench {
namespace {

struct Options {
  DeviceFlags device{"auto"};
  std::vector<std::string> workloads;
  std::string model;
  std::size_t batch = 1 << 18;
  std::string texture;
  bool blocks = false;
  bool bias = false;
  bool json = false;
};

void run(const Options& options) {
  std::optional<Texture> texture;
  if (!options.texture.empty()) texture = Texture::load(options.texture);
  const std::vector<Workload> ofModel =
      options.model.empty() ? std::vector<Workload>() : workloadsOf(Model::load(options.model).config(), options.batch);
  const Device device = options.device.open();
  noteFallback(device);
  warmUp(device, [&] { return 1 / device.measureCeilings().flopsPerSecond; });
  const Ceilings ceilings = device.measureCeilings();
  if (!options.json) printTableHead(device, ceilings);

  std::vector<Measurement> measurements;
  bool failed = false;
  const auto record = [&](const Measurement& measurement) {
    measurements.push_back(measurement);
    if (!options.json) printTableRow(measurement);
    if (!measurement.fault.empty()) {
      fmt::print(stderr, "minidxnn: {} failed its check: {}\n", measurement.workload, measurement.fault);
      failed = true;
    }
  };
  const std::vector<std::string>& chosen = options.workloads;
  const bool all = chosen.empty() && !texture && ofModel.empty();
  for (const Workload& workload : workloads(!device.info().gpu, options.bias)) {
    if (all || std::count(chosen.begin(), chosen.end(), workload.name) > 0) record(measure(device, workload, ceilings));
  }
  for (const Workload& workload : ofModel) record(measure(device, workload, ceilings));
  if (texture) record(measureDecoding(device, *texture, ceilings));
  if (options.blocks) record(measureBlocks(device, *texture, measurements.back().floorSeconds));
  notePathFailures(device);
  if (options.json) printJson(device, measurements);
  if (failed) throw CLI::RuntimeError(1);
}

}  // namespace
}  // namespace minidxnn::cli::bench

namespace minidxnn::cli {

void addBenchCommand(CLI::App& app) {
  std::vector<std::string> names;
  for (const bench::Workload& workload : bench::workloads(true, false)) names.push_back(workload.name);

  const auto options = std::make_shared<bench::Options>();
  CLI::App* command = app.add_subcommand("bench", "Time standard workloads, and check their results");
  command->add_option("--workload", options->workloads, "Run only this one; may be repeated")
      ->check(CLI::IsMember(names));
  command->add_option("--model", options->model, "Instead, time inference and training with this model's shape");
  command->add_option("--batch", options->batch, "The samples in each of those calls")
      ->capture_default_str()
      ->check(between(32, 1 << 24))
      ->needs("--model");
  command->add_option("--texture", options->texture, "Instead, time the decoding of this .mdxn texture's mip 0");
  command->add_flag("--blocks", options->blocks, "Also time the decoding of all its mips into BCn")->needs("--texture");
  options->device.addTo(*command);
  command->add_flag("--bias", options->bias, "Give every layer biases");
  command->add_flag("--json", options->json, "Print JSON");
  command->callback([options] { bench::run(*options); });
}

}  // namespace minidxnn::cli

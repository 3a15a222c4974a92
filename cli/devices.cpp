#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn::cli {
namespace {

void printDevicesAsJson() {
  auto list = nlohmann::ordered_json::array();
  for (const DeviceInfo& device : listDevices()) {
    list.push_back({{"name", device.name},
                    {"available", device.available},
                    {device.available ? "description" : "reason", device.description},
                    {"paths", device.paths},
                    {"notes", device.notes},
                    {"software", device.software},
                    {"gpu", device.gpu},
                    {"runs_shaders", device.runsShaders}});
  }
  fmt::print("{}\n", list.dump(2));
}

void printDevices() {
  for (const DeviceInfo& device : listDevices()) {
    if (device.available) {
      fmt::print("{:<10} {} (paths: {})\n", device.name, device.description, fmt::join(device.paths, ", "));
      for (const std::string& note : device.notes) fmt::print("{:<12} {}\n", "", note);
    } else {
      fmt::print("{:<10} not available: {}\n", device.name, device.description);
    }
  }
}

}  // namespace

void addDevicesCommand(CLI::App& app) {
  CLI::App* command = app.add_subcommand("devices", "List each back end, and why one cannot be used");
  const CLI::Option* json = command->add_flag("--json")->description("Print JSON");
  command->callback([json] { *json ? printDevicesAsJson() : printDevices(); });
}

}  // namespace minidxnn::cli

#include "backends/shader/shader_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "backends/shader/ceilings.hpp"
#include "backends/shader/paths.hpp"
#include "backends/shader/shader_network.hpp"
#include "backends/shader/shader_trainer.hpp"

namespace minidxnn::shader {
namespace {

class ShaderBackend final : public detail::Backend {
 public:
  ShaderBackend(DeviceInfo info, std::unique_ptr<compute::Device> device, compute::MatrixPath path,
                const DeviceOptions& options)
      : info_(std::move(info)), threads_(options.threads), context_(std::move(device), path, !options.path.empty()) {}

  const DeviceInfo& info() const override { return info_; }
  bool isHost() const override { return false; }
  int hostThreads() const override { return threads_ > 0 ? threads_ : Backend::hostThreads(); }
  Context* shaderContext() override { return &context_; }

  std::string fallbackReason() const override {
    return context_.pathWasChosen() && context_.path() != compute::MatrixPath::Thread
               ? ""
               : whyNotFastest(context_.features());
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override { return context_.allocate(bytes); }

  void copy(ConstArray from, Array to, Stream /*stream*/) override {
    const Location source = from.memory == Memory::Device ? context_.locate(from) : Location{};
    const Location destination = to.memory == Memory::Device ? context_.locate(to) : Location{};
    if (source.buffer != nullptr && destination.buffer != nullptr) {
      context_.device()->copy(*source.buffer, source.offset, *destination.buffer, destination.offset, from.bytes());
    } else if (source.buffer != nullptr) {
      context_.device()->download(*source.buffer, source.offset, {static_cast<std::byte*>(to.data), to.bytes()});
    } else if (destination.buffer != nullptr) {
      context_.device()->upload({static_cast<const std::byte*>(from.data), from.bytes()}, *destination.buffer,
                                destination.offset);
    } else {
      std::memmove(to.data, from.data, from.bytes());
    }
  }

  void synchronize(Stream /*stream*/) override { context_.device()->finish(); }
  Ceilings measureCeilings() override { return shader::measureCeilings(context_); }

  std::unique_ptr<detail::BackendNetwork> makeNetwork(const ModelLayout& layout) override {
    return shader::makeNetwork(context_, layout);
  }

  std::unique_ptr<detail::BackendTrainer> makeTrainer(const ModelLayout& layout, const TrainingConfig& config,
                                                      TrainerState state) override {
    return shader::makeTrainer(context_, layout, config, state);
  }

  std::unique_ptr<detail::BackendImage> makeImage(TexelData texels) override {
    return shader::makeImage(context_, texels);
  }

 private:
  DeviceInfo info_;
  int threads_;
  Context context_;
};

const compute::Api* findApi(std::string_view name) {
  for (const compute::NamedApi& each : compute::apis()) {
    if (each.name == name) return &each.api;
  }
  return nullptr;
}

DeviceInfo describe(std::string name, const compute::Adapter& adapter) {
  if (!adapter.whyUnusable.empty()) return {.name = std::move(name), .description = adapter.whyUnusable};
  DeviceInfo info{.name = std::move(name),
                  .available = true,
                  .description = adapter.features.description,
                  .software = adapter.features.software,
                  .gpu = !adapter.features.software,
                  .runsShaders = adapter.features.whyNoCompiler.empty()};
  for (const compute::MatrixPath path : kPaths) {
    if (hasPath(adapter.features, path)) info.paths.emplace_back(nameOf(path));
    info.notes.push_back(describePath(adapter.features, path));
  }
  if (!info.runsShaders) {
    info.notes.push_back("it compresses and decodes textures, but runs no model: " + adapter.features.whyNoCompiler);
  }
  return info;
}

}  // namespace

std::vector<DeviceInfo> listDevices(std::string_view api) {
  std::vector<DeviceInfo> devices;
  const compute::Api* const found = findApi(api);
  if (found == nullptr) return devices;
  for (const compute::Adapter& adapter : found->adapters()) {
    devices.push_back(
        describe(devices.empty() ? std::string(api) : fmt::format("{}:{}", api, devices.size()), adapter));
  }
  return devices;
}

std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options) {
  const std::size_t colon = info.name.find(':');
  const std::size_t index = colon == std::string::npos ? 0 : std::stoul(info.name.substr(colon + 1));
  const compute::MatrixPath path = *std::ranges::find(kPaths, info.paths.front(), nameOf);
  return std::make_shared<ShaderBackend>(info, findApi(info.name.substr(0, colon))->open(index), path, options);
}

}  // namespace minidxnn::shader

#include "backends/shader/vulkan/vulkan_api.hpp"

#include <fmt/core.h>

#include <cstring>

#include "backends/shader/shader_compiler.hpp"
#include "backends/shader/vulkan/queue.hpp"
#include "minidxnn/error.hpp"
#include "model/packed_matrix.hpp"
#include "support/data_type.hpp"
#include "support/rounding.hpp"

namespace minidxnn::vulkan {
namespace {

constexpr std::uint32_t kBindings = 2 * compute::kMaxBuffers;

/// A buffer or a pipeline. Releasing it waits for the queue, which may still use it.
template <typename Interface, typename Resource>
struct InUse final : Interface {
  InUse(Queue& user, Resource made) : queue(user), resource(std::move(made)) {}
  ~InUse() override { queue.finishQuietly(); }

  Queue& queue;
  Resource resource;
};
using VulkanBuffer = InUse<compute::Buffer, Allocation>;
using VulkanPipeline = InUse<compute::Pipeline, Owned<VkPipeline>>;

const Allocation& allocationOf(compute::Buffer& buffer) { return static_cast<VulkanBuffer&>(buffer).resource; }
VkBuffer handleOf(compute::Buffer& buffer) { return allocationOf(buffer).buffer.get(); }

/// With no addresses, and no place for the destination's size.
Conversion conversionInfo(const PackedMatrix& from, const PackedMatrix& to) {
  const Component type = byType(from.type, Component::Float32, Component::Float16);
  return {.fromSize = from.size,
          .fromType = type,
          .toType = type,
          .rows = static_cast<std::uint32_t>(from.shape.rows),
          .columns = static_cast<std::uint32_t>(from.shape.columns),
          .fromLayout = static_cast<std::uint32_t>(from.layout),
          .fromStride = from.stride,
          .toLayout = static_cast<std::uint32_t>(to.layout),
          .toStride = to.stride};
}

class VulkanDevice final : public compute::Device {
 public:
  explicit VulkanDevice(Adapter adapter) : device_(std::move(adapter)) {
    std::array<VkDescriptorSetLayoutBinding, kBindings> bindings{};
    for (std::uint32_t i = 0; i < kBindings; ++i) {
      bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    }
    setLayout_ = device_.make(device_.vkCreateDescriptorSetLayout, device_.vkDestroyDescriptorSetLayout,
                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                               .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
                               .bindingCount = kBindings,
                               .pBindings = bindings.data()},
                              "make a descriptor set layout");
    const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, compute::kMaxConstantBytes};
    layout_ = device_.make(device_.vkCreatePipelineLayout, device_.vkDestroyPipelineLayout,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                            .setLayoutCount = 1,
                            .pSetLayouts = &setLayout_.get(),
                            .pushConstantRangeCount = 1,
                            .pPushConstantRanges = &constants},
                           "make a pipeline layout");
  }

  const compute::Features& features() const override { return device_.adapter.features; }

  std::unique_ptr<compute::Buffer> createBuffer(std::size_t bytes) override {
    if (bytes > features().maxBufferBytes) {
      throw DeviceError(fmt::format("a buffer of {} bytes is needed, but this Vulkan device's hold at most {}", bytes,
                                    features().maxBufferBytes));
    }
    return std::make_unique<VulkanBuffer>(queue_,
                                          device_.allocateForShaders(roundUp(std::max<std::size_t>(bytes, 1), 16)));
  }

  void upload(std::span<const std::byte> from, compute::Buffer& to, std::size_t offset) override {
    queue_.upload(from, handleOf(to), offset);
  }

  void download(compute::Buffer& from, std::size_t offset, std::span<std::byte> to) override {
    queue_.download(handleOf(from), offset, to);
  }

  void copy(compute::Buffer& from, std::size_t fromOffset, compute::Buffer& to, std::size_t toOffset,
            std::size_t bytes) override {
    queue_.copy(handleOf(from), fromOffset, handleOf(to), toOffset, bytes);
  }

  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader& shader) override {
    const std::string code = compute::compile(shader, compute::Target::SpirV, features());
    std::vector<std::uint32_t> words(code.size() / 4);
    std::memcpy(words.data(), code.data(), 4 * words.size());
    const Owned<VkShaderModule> module = device_.make(
        device_.vkCreateShaderModule, device_.vkDestroyShaderModule,
        {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * words.size(), .pCode = words.data()},
        "load a shader");

    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = module.get(),
                                               .pName = "main"},
                                     .layout = layout_.get()};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo waveSize{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = features().wave.lanes};
    if (shader.path == compute::MatrixPath::Wave) {
      chain(info.stage, waveSize);
      info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(device_.vkCreateComputePipelines(device_.handle, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "compile a shader");
    return std::make_unique<VulkanPipeline>(queue_, Owned(device_.handle, pipeline, device_.vkDestroyPipeline));
  }

  void dispatch(compute::Pipeline& pipeline, const compute::Dispatch& dispatch) override {
    std::array<VkDescriptorBufferInfo, kBindings> buffers;
    std::array<VkWriteDescriptorSet, kBindings> descriptors;
    std::uint32_t count = 0;
    for (std::uint32_t binding = 0; binding < kBindings; ++binding) {
      compute::Buffer* const buffer =
          (binding < compute::kMaxBuffers ? dispatch.reads : dispatch.writes)[binding % compute::kMaxBuffers];
      if (buffer == nullptr) continue;
      buffers[binding] = {handleOf(*buffer), 0, VK_WHOLE_SIZE};
      descriptors[count++] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                              .dstBinding = binding,
                              .descriptorCount = 1,
                              .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                              .pBufferInfo = &buffers[binding]};
    }

    constexpr VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;
    VkCommandBuffer commands = queue_.nextCommand();
    device_.vkCmdBindPipeline(commands, kCompute, static_cast<VulkanPipeline&>(pipeline).resource.get());
    if (count > 0) device_.vkCmdPushDescriptorSetKHR(commands, kCompute, layout_.get(), 0, count, descriptors.data());
    if (!dispatch.constants.empty()) {
      device_.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 static_cast<std::uint32_t>(dispatch.constants.size()), dispatch.constants.data());
    }
    device_.vkCmdDispatch(commands, dispatch.groups, 1, 1);
  }

  std::size_t optimalSize(const PackedMatrix& matrix) override {
    if (!features().thread.inference) return 0;
    std::size_t size = 0;
    Conversion info = conversionInfo(rowMajorOf(matrix), matrix);
    info.toSize = &size;
    return device_.vkConvertCooperativeVectorMatrixNV(device_.handle, &info) == VK_SUCCESS ? size : 0;
  }

  void convert(compute::Buffer& from, compute::Buffer& to,
               std::span<const compute::MatrixConversion> matrices) override {
    if (matrices.empty()) return;
    if (!features().thread.inference) throw DeviceError("no matrix can be converted: " + features().thread.whyNot);
    std::vector<std::size_t> sizes(matrices.size());
    std::vector<Conversion> infos(matrices.size());
    for (std::size_t i = 0; i < matrices.size(); ++i) {
      sizes[i] = matrices[i].to.size;
      infos[i] = conversionInfo(matrices[i].from, matrices[i].to);
      infos[i].from = allocationOf(from).address + matrices[i].from.offset;
      infos[i].to = allocationOf(to).address + matrices[i].to.offset;
      infos[i].toSize = &sizes[i];
    }
    device_.vkCmdConvertCooperativeVectorMatrixNV(queue_.nextCommand(), static_cast<std::uint32_t>(infos.size()),
                                                  infos.data());
  }

  void flush() override { queue_.submit(); }
  bool queuesDownloads() const override { return true; }
  std::function<std::vector<std::byte>()> downloadLater(compute::Buffer& from, std::size_t bytes) override {
    return queue_.downloadLater(handleOf(from), bytes);
  }
  void finish() override { queue_.finish(); }

 private:
  LogicalDevice device_;
  Owned<VkDescriptorSetLayout> setLayout_;
  Owned<VkPipelineLayout> layout_;
  Queue queue_{device_};
};

/// Each with only the paths that DXC can compile for.
std::vector<Adapter> compilableAdapters() {
  std::vector<Adapter> adapters = findAdapters();
  for (Adapter& adapter : adapters) {
    if (adapter.whyUnusable.empty()) adapter.whyUnusable = compute::whyNoKernels(compute::Target::SpirV);
    if (adapter.whyUnusable.empty()) compute::keepCompilablePaths(adapter.features, compute::Target::SpirV);
  }
  return adapters;
}

std::vector<compute::Adapter> listAdapters() {
  try {
    const std::vector<Adapter> found = compilableAdapters();
    return {found.begin(), found.end()};
  } catch (const DeviceError& error) {
    return {{.whyUnusable = error.what()}};
  }
}

std::unique_ptr<compute::Device> openAdapter(std::size_t index) {
  return std::make_unique<VulkanDevice>(compilableAdapters().at(index));
}

}  // namespace
}  // namespace minidxnn::vulkan

namespace minidxnn::compute {

Api vulkanApi() { return {vulkan::listAdapters, vulkan::openAdapter}; }

}  // namespace minidxnn::compute

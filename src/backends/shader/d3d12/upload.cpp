// A model's way into an engine's own device, by its own command list.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "backends/shader/d3d12/conversion.hpp"
#include "backends/shader/d3d12/resources.hpp"
#include "minidxnn/d3d12.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn::d3d12 {
namespace {

/// Lets `pack` lay out the optimal matrices, and keeps their values for the GPU to convert later.
class DeferredConverter final : public MatrixConverter {
 public:
  explicit DeferredConverter(const Conversions& conversions) : conversions_(conversions) {}

  std::size_t size(const PackedMatrix& matrix) const override {
    const std::size_t bytes = conversions_.optimalSize(matrix);
    if (bytes == 0) refused = matrix.shape;
    return bytes;
  }

  void toOptimal(const PackedMatrix& matrix, std::span<const std::byte> dense, std::span<std::byte>) const override {
    PackedMatrix source = rowMajorOf(matrix);
    source.offset = static_cast<std::uint32_t>(sources.size());
    sources.resize(sources.size() + source.size);
    copyRows(matrix, dense.data(), 0, &sources[source.offset], source.stride);
    matrices.push_back({source, matrix});
  }

  void fromOptimal(const PackedMatrix&, std::span<const std::byte>, std::span<std::byte>) const override {
    throw Error("a deferred conversion has nothing to read back");
  }

  mutable std::optional<LayerShape> refused;
  mutable std::vector<std::byte> sources;
  mutable std::vector<compute::MatrixConversion> matrices;

 private:
  const Conversions& conversions_;
};

/// Why the model's matrices cannot all take the layout; empty if they can.
std::string whyNotOptimal(const Conversions& conversions, const ModelConfig& config, PackingOptions options) {
  if (std::string reason = conversions.whyNot(options.weightType); !reason.empty()) return reason;
  const DeferredConverter probe(conversions);
  options.converter = &probe;
  const BufferLayout layout(config, options);
  if (!probe.refused) return {};
  return fmt::format("the driver has no such layout for a {} x {} matrix; try a newer driver", probe.refused->rows,
                     probe.refused->columns);
}

/// One of the model's buffers, and where its bytes wait in the staging buffer.
struct Part {
  std::span<const std::byte> bytes;
  ID3D12Resource* buffer;
  std::size_t stagingOffset;
};

void recordTransition(ID3D12GraphicsCommandList& list, ID3D12Resource& buffer, D3D12_RESOURCE_STATES from,
                      D3D12_RESOURCE_STATES to) {
  const D3D12_RESOURCE_BARRIER barrier = transition(buffer, from, to);
  list.ResourceBarrier(1, &barrier);
}

}  // namespace

UploadedModel upload(ID3D12Device& device, ID3D12GraphicsCommandList& list, const Model& model,
                     const PackingOptions& options) {
  const D3D12_COMMAND_LIST_TYPE type = list.GetType();
  require(type == D3D12_COMMAND_LIST_TYPE_DIRECT || type == D3D12_COMMAND_LIST_TYPE_COMPUTE,
          "the command list is of type {}, but a model needs a direct or a compute list", static_cast<int>(type));
  D3D12_RESOURCE_STATES readable = D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE;
  if (type == D3D12_COMMAND_LIST_TYPE_DIRECT) readable = readable | D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE;

  const Conversions conversions(device, list);
  const DeferredConverter deferred(conversions);
  const std::string reason = isOptimal(options.layout) ? whyNotOptimal(conversions, model.config(), options) : "";
  PackingOptions used = options;
  used.converter = &deferred;
  if (!reason.empty()) used.layout = MatrixLayout::RowMajor;
  const PackedModel packed = pack(model, used);
  UploadedModel result{packed.layout, used.layout, reason};

  // The staging buffer holds the sources of the conversions, then the parts. The weights are copied even where they
  // are then converted, for their zero padding and for the matrices that are too wide to be optimal.
  std::vector<Part> parts;
  std::size_t stagingBytes = deferred.sources.size();
  const auto addPart = [&](std::span<const std::byte> bytes) -> Ref<ID3D12Resource> {
    if (bytes.empty()) return nullptr;
    Ref<ID3D12Resource> buffer = createBuffer(device, D3D12_HEAP_TYPE_DEFAULT, bytes.size());
    parts.push_back({bytes, buffer.get(), stagingBytes});
    stagingBytes += roundUp(bytes.size(), kMatrixAlignment);
    return buffer;
  };
  result.weights = addPart(packed.weights);
  result.biases = addPart(packed.biases);
  result.encoding = addPart(packed.encoding);
  result.staging = createBuffer(device, D3D12_HEAP_TYPE_UPLOAD, stagingBytes);
  std::byte* const staged = mapForWriting(device, *result.staging);
  std::copy(deferred.sources.begin(), deferred.sources.end(), staged);

  for (const Part& part : parts) {
    std::copy(part.bytes.begin(), part.bytes.end(), staged + part.stagingOffset);
    D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COPY_DEST;
    recordTransition(list, *part.buffer, D3D12_RESOURCE_STATE_COMMON, state);
    list.CopyBufferRegion(part.buffer, 0, result.staging.get(), part.stagingOffset, part.bytes.size());
    if (part.buffer == result.weights.get() && !deferred.matrices.empty()) {
      // The upload heap's one state includes that of a conversion's source.
      state = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
      recordTransition(list, *part.buffer, D3D12_RESOURCE_STATE_COPY_DEST, state);
      conversions.record(*result.staging, *part.buffer, deferred.matrices);
    }
    recordTransition(list, *part.buffer, state, readable);  // It also orders the conversions' writes.
  }
  result.staging->Unmap(0, nullptr);
  return result;
}

}  // namespace minidxnn::d3d12

// The recorder's command list: the rules of states, barriers and bindings.

#include <fmt/core.h>

#include <sstream>

#include "recorded_objects.hpp"

namespace minidxnn::test {
namespace {

std::string stateName(D3D12_RESOURCE_STATES state) {
  switch (static_cast<int>(state)) {
    case D3D12_RESOURCE_STATE_COMMON: return "COMMON";
    case D3D12_RESOURCE_STATE_COPY_DEST: return "COPY_DEST";
    case D3D12_RESOURCE_STATE_COPY_SOURCE: return "COPY_SOURCE";
    case D3D12_RESOURCE_STATE_UNORDERED_ACCESS: return "UAV";
    case D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE: return "NON_PIXEL";
    case D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE + D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE: return "SHADERS";
    default: return std::to_string(state);
  }
}

}  // namespace

std::pair<RecordedBuffer*, std::size_t> Recorder::locate(std::uint64_t address) {
  const std::size_t number = address >> 32;
  return {number >= 1 && number <= buffers.size() ? buffers[number - 1] : nullptr, address & UINT32_MAX};
}

std::span<std::byte> Recorder::use(RecordedBuffer* buffer, D3D12_RESOURCE_STATES state, std::size_t offset,
                                   std::size_t bytes) {
  expect(buffer != nullptr, "a command uses an address that is no buffer's");
  if (buffer == nullptr) return {};
  expect(buffer->references > 0, "a buffer was released while work used it");
  expect((buffer->state & state) == state,
         fmt::format("{} is used as {} in the state {}", buffer->name, stateName(state), stateName(buffer->state)));
  expect(!buffer->hasUnorderedWrites, "no barrier follows an unordered write to " + buffer->name);
  const bool inside = bytes > 0 && offset + bytes <= buffer->bytes.size();
  expect(inside, "a command reaches outside " + buffer->name);
  return inside ? std::span(buffer->bytes).subspan(offset, bytes) : std::span<std::byte>();
}

RecordedList::RecordedList(Recorder& owner, D3D12_COMMAND_LIST_TYPE listType, RecordedAllocator* firstAllocator)
    : RecordedObject(owner), type(listType), allocator(firstAllocator) {
  using List = ID3D12GraphicsCommandList;
  ++allocator->listsInUse;
  face().on(&List::GetType, [this] { return type; });
  face().on(&List::Close, [this] {
    recorder.expect(std::exchange(isOpen, false), "a closed list is closed");
    --allocator->listsInUse;
    return recorder.machine.removal;
  });
  face().on(&List::Reset, [this](ID3D12CommandAllocator* next, ID3D12PipelineState*) {
    recorder.expect(!std::exchange(isOpen, true), "an open list is reset");
    allocator = objectOf<RecordedAllocator>(next);
    ++allocator->listsInUse;
    commands.clear();
    bindings = {};
    return S_OK;
  });
  face().on(&List::ResourceBarrier, [this](UINT count, const D3D12_RESOURCE_BARRIER* barriers) {
    for (const D3D12_RESOURCE_BARRIER& barrier : std::span(barriers, count)) addBarrier(barrier);
  });
  face().on(&List::CopyBufferRegion,
            [this](ID3D12Resource* target, UINT64 toOffset, ID3D12Resource* source, UINT64 fromOffset, UINT64 bytes) {
              auto* to = objectOf<RecordedBuffer>(target);
              auto* from = objectOf<RecordedBuffer>(source);
              add(fmt::format("Copy {} {}", from->name, to->name), [=, this] {
                const auto read = recorder.use(from, D3D12_RESOURCE_STATE_COPY_SOURCE, fromOffset, bytes);
                const auto written = recorder.use(to, D3D12_RESOURCE_STATE_COPY_DEST, toOffset, bytes);
                if (!written.empty()) std::copy(read.begin(), read.end(), written.begin());
              });
            });

  face().on(&List::SetComputeRootSignature,
            [this](ID3D12RootSignature* signature) { bindings.signature = objectOf<RecordedSignature>(signature); });
  face().on(&List::SetPipelineState,
            [this](ID3D12PipelineState* pipeline) { bindings.pipeline = objectOf<RecordedPipeline>(pipeline); });
  face().on(&List::SetComputeRoot32BitConstants, [this](UINT index, UINT count, const void* words, UINT offset) {
    bind(index, D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, static_cast<const std::uint32_t*>(words)[count - 1]);
    recorder.expect(offset + count <= bindings.signature->parameters[index].Constants.Num32BitValues,
                    "there are more constants than the root signature has");
  });
  face().on(&List::SetComputeRootShaderResourceView,
            [this](UINT index, UINT64 address) { bind(index, D3D12_ROOT_PARAMETER_TYPE_SRV, address); });
  face().on(&List::SetComputeRootUnorderedAccessView,
            [this](UINT index, UINT64 address) { bind(index, D3D12_ROOT_PARAMETER_TYPE_UAV, address); });
  face().on(&List::Dispatch, [this](UINT x, UINT y, UINT z) {
    recorder.expect(x <= 65535 && y == 1 && z == 1, "a dispatch has too many groups");
    add("Dispatch", [this, x, bound = bindings] { runDispatch(bound, x); });
  });

  if (recorder.machine.sdkVersion < 720 || !recorder.machine.listsConvert) return;
  addFace(&preview::kConvertCommandId)
      .onSlot<void, const preview::Conversion*, UINT>(
          preview::ConvertCommand::kSlot, [this](const preview::Conversion* first, UINT count) {
            recorder.expect(type == D3D12_COMMAND_LIST_TYPE_DIRECT || type == D3D12_COMMAND_LIST_TYPE_COMPUTE,
                            "only direct and compute lists convert");
            add(fmt::format("Convert {}", count), [this, conversions = std::vector(first, first + count)] {
              for (const preview::Conversion& conversion : conversions) recorder.runConversion(conversion);
              for (const preview::Conversion& conversion : conversions) {
                if (RecordedBuffer* to = recorder.locate(conversion.toAddress).first) to->hasUnorderedWrites = true;
              }
            });
          });
}

void RecordedList::add(const std::string& call, Command command) {
  recorder.expect(isOpen, "a command is recorded on a closed list");
  recorder.calls.push_back(call);
  commands.push_back(std::move(command));
}

void RecordedList::addBarrier(const D3D12_RESOURCE_BARRIER& barrier) {
  if (barrier.Type == D3D12_RESOURCE_BARRIER_TYPE_UAV) {
    auto* buffer = objectOf<RecordedBuffer>(barrier.UAV.pResource);
    return add("UavBarrier " + buffer->name, [buffer] { buffer->hasUnorderedWrites = false; });
  }
  auto* buffer = objectOf<RecordedBuffer>(barrier.Transition.pResource);
  const D3D12_RESOURCE_STATES from = barrier.Transition.StateBefore;
  const D3D12_RESOURCE_STATES to = barrier.Transition.StateAfter;
  recorder.expect(from != to, "a transition changes nothing");
  recorder.expect(buffer->heap == D3D12_HEAP_TYPE_DEFAULT, "a buffer of the host's heaps changes its state");
  recorder.expect(to != D3D12_RESOURCE_STATE_UNORDERED_ACCESS || buffer->allowsUnorderedAccess,
                  "a buffer does not allow unordered access");
  recorder.expect(type == D3D12_COMMAND_LIST_TYPE_DIRECT || (to & D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE) == 0,
                  "only a direct list has the pixel shader's state");
  add(fmt::format("Transition {} {} {}", buffer->name, stateName(from), stateName(to)), [=, this] {
    recorder.expect(buffer->references > 0, "a buffer was released while work used it");
    recorder.expect(buffer->state == from, "a transition starts from a state that " + buffer->name + " is not in");
    buffer->state = buffer->finalState = to;
    buffer->hasUnorderedWrites = false;
  });
}

void RecordedList::bind(UINT index, D3D12_ROOT_PARAMETER_TYPE kind, std::uint64_t argument) {
  recorder.expect(bindings.signature != nullptr && index < bindings.signature->parameters.size() &&
                      bindings.signature->parameters[index].ParameterType == kind,
                  "a root argument does not match the root signature");
  bindings.arguments.at(index) = argument;
}

void RecordedList::runDispatch(const Bindings& bound, UINT groups) {
  const bool ready = bound.pipeline != nullptr && bound.signature == bound.pipeline->signature;
  recorder.expect(ready, "a dispatch lacks its pipeline or that pipeline's root signature");
  if (!ready) return;
  recorder.expect(bound.pipeline->references > 0 && bound.signature->references > 0,
                  "a pipeline was released while work used it");

  const auto argument = [&](D3D12_ROOT_PARAMETER_TYPE kind, UINT shaderRegister) -> std::uint64_t {
    for (std::size_t i = 0; i < bound.signature->parameters.size(); ++i) {
      const D3D12_ROOT_PARAMETER& parameter = bound.signature->parameters[i];
      if (parameter.ParameterType == kind && parameter.Descriptor.ShaderRegister == shaderRegister) {
        return bound.arguments[i];
      }
    }
    return 0;
  };
  std::vector<std::uint32_t> sums(groups, argument(D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, 0));
  std::istringstream registers(bound.pipeline->registers);
  char letter = 0;
  for (UINT number = 0; registers >> letter >> number;) {
    const bool writes = letter == 'u';
    const auto [buffer, offset] =
        recorder.locate(argument(writes ? D3D12_ROOT_PARAMETER_TYPE_UAV : D3D12_ROOT_PARAMETER_TYPE_SRV, number));
    const std::span<std::byte> bytes = recorder.use(
        buffer, writes ? D3D12_RESOURCE_STATE_UNORDERED_ACCESS : D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, offset,
        4 * std::size_t{groups});
    if (bytes.empty()) continue;
    auto* words = reinterpret_cast<std::uint32_t*>(bytes.data());
    for (UINT i = 0; i < groups; ++i) (writes ? words[i] : sums[i]) = words[i] + sums[i];
    if (writes) buffer->hasUnorderedWrites = true;
  }
}

}  // namespace minidxnn::test

// The recorder's runtime, device and queue: the rules of creation, submission and lifetime.

#include "recorder.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "recorded_objects.hpp"

namespace minidxnn::test {
namespace {

Recorder* current = nullptr;

/// The one GPU's work, which has been submitted and has not run.
std::deque<Command> pending;

struct RecordedFence : RecordedObject {
  explicit RecordedFence(Recorder& owner) : RecordedObject(owner) {
    face().on(&ID3D12Fence::SetEventOnCompletion, [this](UINT64 wanted, HANDLE event) {
      recorder.expect(event == nullptr, "the recorder has no events");
      while (value < wanted && !pending.empty()) {
        pending.front()();
        pending.pop_front();
      }
      recorder.expect(value >= wanted, "a wait would never end");
      return S_OK;
    });
  }
  UINT64 value = 0;
};

struct RecordedQueue : RecordedObject {
  explicit RecordedQueue(Recorder& owner) : RecordedObject(owner) {
    face().on(&ID3D12CommandQueue::ExecuteCommandLists, [this](UINT count, ID3D12CommandList* const* lists) {
      recorder.calls.emplace_back("Execute");
      for (const ID3D12CommandList* pointer : std::span(lists, count)) {
        const auto* list = objectOf<RecordedList>(pointer);
        recorder.expect(!list->isOpen, "an open list is executed");
        ++list->allocator->listsInUse;
        pending.emplace_back([this, commands = list->commands, allocator = list->allocator] {
          recorder.expect(allocator->references > 0, "an allocator was released while work used it");
          --allocator->listsInUse;
          run(commands);
        });
      }
    });
    face().on(&ID3D12CommandQueue::Signal, [](ID3D12Fence* fence, UINT64 value) {
      pending.emplace_back([fence, value] { objectOf<RecordedFence>(fence)->value = value; });
      return S_OK;
    });
  }

  void run(const std::vector<Command>& commands) {
    if (FAILED(recorder.machine.removalOnRun)) recorder.machine.removal = recorder.machine.removalOnRun;
    if (FAILED(recorder.machine.removal)) return;
    for (const Command& command : commands) command();
    for (RecordedBuffer* buffer : recorder.buffers) {
      if (buffer->heap == D3D12_HEAP_TYPE_DEFAULT) buffer->state = D3D12_RESOURCE_STATE_COMMON;
      buffer->hasUnorderedWrites = false;
    }
  }
};

struct RecordedDevice : RecordedObject {
  explicit RecordedDevice(Recorder& owner) : RecordedObject(owner) {
    using Device = ID3D12Device;
    ids.emplace_back(__uuidof(ID3D12Device), &face());
    face().on(&Device::GetDeviceRemovedReason, [this] { return recorder.machine.removal; });
    face().on(&Device::CheckFeatureSupport,
              [this](int feature, void* data, UINT size) { return recorder.answer(feature, data, size); });
    face().on(&Device::CreateCommandQueue,
              [this](auto, REFIID, void** result) { return create<RecordedQueue>(recorder, result); });
    face().on(&Device::CreateFence,
              [this](auto, auto, REFIID, void** result) { return create<RecordedFence>(recorder, result); });
    face().on(&Device::CreateCommandAllocator,
              [this](auto, REFIID, void** result) { return create<RecordedAllocator>(recorder, result); });
    face().on(&Device::CreateCommandList, [this](auto, auto type, auto allocator, auto, REFIID, void** result) {
      return create<RecordedList>(recorder, result, type, objectOf<RecordedAllocator>(allocator));
    });
    face().on(&Device::CreateRootSignature, [this](auto, const void* blob, SIZE_T size, REFIID, void** result) {
      const std::span parameters(static_cast<const D3D12_ROOT_PARAMETER*>(blob), size / sizeof(D3D12_ROOT_PARAMETER));
      return create<RecordedSignature>(recorder, result, parameters);
    });
    face().on(&Device::CreateComputePipelineState, [this](auto description, REFIID, void** result) {
      if (FAILED(recorder.machine.pipelineCreation)) return recorder.machine.pipelineCreation;
      return create<RecordedPipeline>(recorder, result, description);
    });
    face().on(&Device::CreateCommittedResource,
              [this](auto heap, auto, auto description, auto state, auto, REFIID, void** result) {
                return createBuffer(heap->Type, *description, state, result);
              });
    if (recorder.machine.sdkVersion < 721) return;
    addFace(&preview::kSizeQueryId)
        .onSlot<void, preview::Destination*>(preview::SizeQuery::kSlot,
                                             [this](auto destination) { recorder.sizeConversion(*destination); });
  }

  HRESULT createBuffer(D3D12_HEAP_TYPE heap, const D3D12_RESOURCE_DESC& description, D3D12_RESOURCE_STATES state,
                       void** result) {
    if (FAILED(recorder.machine.removal)) return DXGI_ERROR_DEVICE_REMOVED;
    std::uint64_t used = description.Width;
    for (const RecordedBuffer* buffer : recorder.buffers) {
      if (buffer->heap == heap && buffer->references > 0) used += buffer->bytes.size();
    }
    if (heap == D3D12_HEAP_TYPE_DEFAULT && used > recorder.machine.memory) return E_OUTOFMEMORY;

    recorder.expect(description.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER && description.Width > 0 &&
                        description.Height == 1 && description.DepthOrArraySize == 1 && description.MipLevels == 1 &&
                        description.SampleDesc.Count == 1 && description.Layout == D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
                    "a buffer's description is wrong");
    recorder.expect(heap == D3D12_HEAP_TYPE_DEFAULT || description.Flags == 0, "a host's buffer has flags");
    create<RecordedBuffer>(recorder, result, heap, description);
    recorder.expect(state == recorder.buffers.back()->state, "a buffer is not created in its heap's state");
    return S_OK;
  }
};

HRESULT WINAPI enableFeatures(UINT count, const IID* ids, void*, UINT*) {
  current->calls.emplace_back("EnableExperimentalFeatures");
  current->expect(current->objects.empty(), "experimental features are enabled after a device was created");
  if (count != 1 || ids[0] != preview::kExperimentalShaderModels || !current->machine.developerMode)
    return E_NOINTERFACE;
  current->experimental = true;
  return S_OK;
}

HRESULT WINAPI createDevice(IUnknown*, D3D_FEATURE_LEVEL, REFIID, void** result) {
  current->calls.emplace_back("CreateDevice");
  return FAILED(current->machine.creation) ? current->machine.creation : create<RecordedDevice>(*current, result);
}

HRESULT WINAPI serialize(const D3D12_ROOT_SIGNATURE_DESC* description, D3D_ROOT_SIGNATURE_VERSION, ID3DBlob** blob,
                         ID3DBlob**) {
  return create<RecordedSignature>(*current, reinterpret_cast<void**>(blob),
                                   std::span(description->pParameters, description->NumParameters));
}

}  // namespace

ComFace& RecordedObject::addFace(const IID* id) {
  ComFace& added = faces.emplace_back();
  added.owner = this;
  if (id != nullptr) ids.emplace_back(*id, &added);
  added.on(&IUnknown::Release, [this] {
    recorder.expect(references > 0, "an object is released too often");
    return --references;
  });
  added.onSlot<HRESULT, REFIID, void**>(0, [this](REFIID wanted, void** result) {  // QueryInterface.
    const auto found = std::find_if(ids.begin(), ids.end(), [&](const auto& entry) { return entry.first == wanted; });
    *result = found != ids.end() ? found->second->as<void>() : nullptr;
    if (*result == nullptr) return E_NOINTERFACE;
    ++references;
    return S_OK;
  });
  return added;
}

RecordedBuffer::RecordedBuffer(Recorder& owner, D3D12_HEAP_TYPE heapType, D3D12_RESOURCE_DESC description)
    : RecordedObject(owner),
      number(owner.buffers.size() + 1),
      name(fmt::format("b{}", number)),
      heap(heapType),
      allowsUnorderedAccess((description.Flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS) != 0),
      bytes(description.Width) {
  recorder.buffers.push_back(this);
  if (heap == D3D12_HEAP_TYPE_UPLOAD) state = D3D12_RESOURCE_STATE_GENERIC_READ;
  if (heap == D3D12_HEAP_TYPE_READBACK) state = D3D12_RESOURCE_STATE_COPY_DEST;
  face().on(&ID3D12Resource::GetGPUVirtualAddress, [this] { return std::uint64_t{number} << 32; });
  face().on(&ID3D12Resource::Map, [this](UINT, const D3D12_RANGE*, void** result) {
    recorder.expect(heap != D3D12_HEAP_TYPE_DEFAULT, "a buffer of the default heap is mapped");
    *result = bytes.data();
    return S_OK;
  });
  face().on(&ID3D12Resource::Unmap, [](UINT, const D3D12_RANGE*) {});
}

RecordedSignature::RecordedSignature(Recorder& owner, std::span<const D3D12_ROOT_PARAMETER> described)
    : RecordedObject(owner), parameters(described.begin(), described.end()) {
  UINT words = 0;
  for (const D3D12_ROOT_PARAMETER& parameter : parameters) {
    const bool constants = parameter.ParameterType == D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS;
    words += constants ? parameter.Constants.Num32BitValues : 2;
  }
  recorder.expect(words <= D3D12_MAX_ROOT_COST, "a root signature has more than 64 words");
  face().on(&ID3DBlob::GetBufferPointer, [this] { return parameters.data(); });
  face().on(&ID3DBlob::GetBufferSize, [this] { return std::span(parameters).size_bytes(); });
}

RecordedAllocator::RecordedAllocator(Recorder& owner) : RecordedObject(owner) {
  face().on(&ID3D12CommandAllocator::Reset, [this] {
    recorder.expect(listsInUse == 0, "an allocator is reset while its commands are in use");
    return S_OK;
  });
}

Recorder::Recorder() { current = this; }

Recorder::~Recorder() {
  expect(pending.empty(), "work is left running");
  for (const auto& object : objects) expect(object->references == 0, "an object is never released");
  EXPECT_THAT(faults, testing::IsEmpty());
  pending.clear();
  current = nullptr;
}

d3d12::Runtime Recorder::runtime() const {
  return {.enableExperimentalFeatures = enableFeatures,
          .createDevice = createDevice,
          .serializeRootSignature = serialize,
          .sdkVersion = machine.sdkVersion,
          .gpus = [] { return std::vector<d3d12::Gpu>(current->machine.gpus, {.description = "Recorder"}); },
          .whyNoCompiler = [] { return current->machine.whyNoCompiler; },
          .compile = [](const compute::Shader& shader, const compute::Features&) { return shader.source; }};
}

std::span<std::byte> Recorder::bytesOf(ID3D12Resource& buffer) { return objectOf<RecordedBuffer>(&buffer)->bytes; }

D3D12_RESOURCE_STATES Recorder::finalStateOf(ID3D12Resource& buffer) {
  return objectOf<RecordedBuffer>(&buffer)->finalState;
}

std::vector<std::string> Recorder::callsTo(std::initializer_list<std::string_view> names) const {
  std::vector<std::string> found;
  for (const std::string& call : calls) {
    const auto starts = [&](std::string_view name) { return call.starts_with(name); };
    if (std::any_of(names.begin(), names.end(), starts)) found.push_back(call);
  }
  return found;
}

void Recorder::expect(bool rule, std::string_view otherwise) {
  if (!rule) faults.emplace_back(otherwise);
}

}  // namespace minidxnn::test

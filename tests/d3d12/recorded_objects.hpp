#pragma once

// What the parts of the recorder share.

#include <deque>
#include <functional>

#include "com_object.hpp"
#include "recorder.hpp"

namespace minidxnn::test {

/// It outlives its last reference, so that a later use can be reported.
struct RecordedObject {
  explicit RecordedObject(Recorder& owner) : recorder(owner) { addFace(nullptr); }
  virtual ~RecordedObject() = default;

  /// Adds an interface that QueryInterface finds by `id`.
  ComFace& addFace(const IID* id);
  ComFace& face() { return faces.front(); }

  Recorder& recorder;
  ULONG references = 1;
  std::deque<ComFace> faces;
  std::vector<std::pair<IID, ComFace*>> ids;
};

template <typename Object>
Object* objectOf(const void* pointer) {
  return static_cast<Object*>(static_cast<RecordedObject*>(ComFace::of(pointer).owner));
}

/// Creates an object, and returns it through `result` as COM does.
template <typename Object, typename... Arguments>
HRESULT create(Recorder& recorder, void** result, Arguments... arguments) {
  recorder.objects.push_back(std::make_unique<Object>(recorder, arguments...));
  *result = recorder.objects.back()->face().as<void>();
  return S_OK;
}

struct RecordedBuffer : RecordedObject {
  RecordedBuffer(Recorder& owner, D3D12_HEAP_TYPE heapType, D3D12_RESOURCE_DESC description);

  std::size_t number;  ///< From 1. Its address is number << 32.
  std::string name;
  D3D12_HEAP_TYPE heap;
  bool allowsUnorderedAccess;
  std::vector<std::byte> bytes;
  D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COMMON;
  D3D12_RESOURCE_STATES finalState = D3D12_RESOURCE_STATE_COMMON;
  bool hasUnorderedWrites = false;  ///< Since the last barrier.
};

/// A serialised root signature, and the object that is made from one.
struct RecordedSignature : RecordedObject {
  RecordedSignature(Recorder& owner, std::span<const D3D12_ROOT_PARAMETER> described);
  std::vector<D3D12_ROOT_PARAMETER> parameters;
};

struct RecordedPipeline : RecordedObject {
  RecordedPipeline(Recorder& owner, const D3D12_COMPUTE_PIPELINE_STATE_DESC* description)
      : RecordedObject(owner),
        signature(objectOf<RecordedSignature>(description->pRootSignature)),
        registers(static_cast<const char*>(description->CS.pShaderBytecode), description->CS.BytecodeLength) {}
  RecordedSignature* signature;
  std::string registers;
};

struct RecordedAllocator : RecordedObject {
  explicit RecordedAllocator(Recorder& owner);
  int listsInUse = 0;  ///< Open, or submitted and not yet run.
};

using Command = std::function<void()>;

struct RecordedList : RecordedObject {
  RecordedList(Recorder& owner, D3D12_COMMAND_LIST_TYPE listType, RecordedAllocator* firstAllocator);

  struct Bindings {
    RecordedSignature* signature = nullptr;
    RecordedPipeline* pipeline = nullptr;
    std::array<std::uint64_t, D3D12_MAX_ROOT_COST> arguments{};  ///< An address, or the last constant.
  };

  void add(const std::string& call, Command command);
  void addBarrier(const D3D12_RESOURCE_BARRIER& barrier);
  void bind(UINT index, D3D12_ROOT_PARAMETER_TYPE kind, std::uint64_t argument);
  void runDispatch(const Bindings& bound, UINT groups);

  D3D12_COMMAND_LIST_TYPE type;
  RecordedAllocator* allocator;
  bool isOpen = true;
  Bindings bindings;
  std::vector<Command> commands;
};

}  // namespace minidxnn::test

#pragma once

// A Direct3D 12 runtime and driver that writes down the calls it gets, and the rules of the specifications that they
// break. It carries out copies and conversions in host memory, as late as a GPU may: when the host waits for them.
//
// Its optimal layouts are those of the C++ fallback. Its shaders are lists of registers, such as "t0 t3 u1": group i
// adds word i of each t register, and the last of the constants that were set, to word i of each u register.

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/shader/d3d12/preview.hpp"
#include "backends/shader/d3d12/runtime.hpp"

namespace minidxnn::test {

namespace preview = d3d12::preview;

/// The machine. As it stands, it has everything.
struct Machine {
  std::uint32_t sdkVersion = 721;  ///< Runtimes before 720 do not know LinAlg, and 720 has another interface id.
  bool developerMode = true;
  int gpus = 1;
  HRESULT creation = S_OK;
  std::string whyNoCompiler;
  bool longIntegers = true;

  std::uint32_t shaderModel = 0x6A;
  std::uint32_t tier = 0x10;
  bool halves = true;
  bool waveOperations = true;
  std::uint32_t minWave = 32, maxWave = 32;

  std::set<preview::Type> threadProducts{preview::Type::Float16};
  bool transposes = true;
  std::set<preview::Type> outerProducts{preview::Type::Float16, preview::Type::Float32};
  std::set<preview::Type> accumulations{preview::Type::Float16, preview::Type::Float32};
  std::set<preview::Type> constructions{preview::Type::Float16, preview::Type::Float32};
  std::set<preview::Type> waveAccumulators{preview::Type::Float16, preview::Type::Float32};
  std::set<std::uint32_t> matrixWaveSizes{32};
  std::vector<preview::Shape> waveShapes{{64, 16, 64}, {16, 16, 8}};

  bool listsConvert = true;
  std::uint32_t mostConvertedRows = 1024;         ///< The size query leaves a taller matrix unanswered.
  std::uint64_t memory = std::uint64_t{1} << 30;  ///< Of the default heap.
  HRESULT pipelineCreation = S_OK;
  HRESULT removal = S_OK;       ///< Why the device has been removed.
  HRESULT removalOnRun = S_OK;  ///< Why the next work that runs will remove it.
};

struct RecordedObject;
struct RecordedBuffer;

/// One at a time: the runtime's entry points are plain functions.
class Recorder {
 public:
  Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Fails the test if `faults` has any, or an object has not been released.
  ~Recorder();

  d3d12::Runtime runtime() const;
  /// What a buffer holds, and the state that the last list to use it left it in.
  static std::span<std::byte> bytesOf(ID3D12Resource& buffer);
  static D3D12_RESOURCE_STATES finalStateOf(ID3D12Resource& buffer);
  /// The calls that start with one of these.
  std::vector<std::string> callsTo(std::initializer_list<std::string_view> names) const;

  Machine machine;
  /// Such as "Transition b2 COMMON COPY_DEST", where buffers are numbered as they are created.
  std::vector<std::string> calls;
  std::vector<std::string> faults;

  // The rest is for the recorder's own objects.

  void expect(bool rule, std::string_view otherwise);
  HRESULT answer(int feature, void* data, UINT size);
  void sizeConversion(preview::Destination& destination);
  void runConversion(const preview::Conversion& conversion);
  /// The live buffer at an address, and the offset in it.
  std::pair<RecordedBuffer*, std::size_t> locate(std::uint64_t address);
  /// Checks that a command may use these bytes in this state, and returns them.
  std::span<std::byte> use(RecordedBuffer* buffer, D3D12_RESOURCE_STATES state, std::size_t offset, std::size_t bytes);

  bool experimental = false;
  std::vector<std::unique_ptr<RecordedObject>> objects;
  std::vector<RecordedBuffer*> buffers;

 private:
  void answerOperation(preview::OperationQuery& query);
};

}  // namespace minidxnn::test

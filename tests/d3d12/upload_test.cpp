// The helpers that put a model on an engine's own device.

#include "fixtures.hpp"

namespace minidxnn::test {
namespace {

const ModelConfig kSmall{.inputs = 2, .hidden = {20, 20}, .outputs = 3};
const PackingOptions kMulOptimal{.layout = MatrixLayout::MulOptimal};

/// Expects the buffers to hold what `pack` makes on the host, where the optimal layouts are the recorder's too.
void expectPacked(const d3d12::UploadedModel& uploaded, const Model& model, PackingOptions options) {
  options.converter = &MatrixConverter::emulated();
  const PackedModel packed = pack(model, options);
  EXPECT_EQ(uploaded.matrixLayout, options.layout);
  EXPECT_EQ(uploaded.layout.matrixSize, packed.layout.matrixSize);
  const auto holds = [](const d3d12::Ref<ID3D12Resource>& buffer, const std::vector<std::byte>& bytes) {
    return buffer ? !bytes.empty() && startsWith(Recorder::bytesOf(*buffer), bytes) : bytes.empty();
  };
  EXPECT_TRUE(holds(uploaded.weights, packed.weights));
  EXPECT_TRUE(holds(uploaded.biases, packed.biases));
  EXPECT_TRUE(holds(uploaded.encoding, packed.encoding));
}

/// The page's code is only compiled, since enableLinAlg acts on the system's own runtime.
[[maybe_unused]] void asInTheDocs(ID3D12Device* (*createYourDevice)(), ID3D12GraphicsCommandList* list){
#include "d3d12.inc"
}

TEST(D3d12Upload, CopiesThenConvertsBetweenTheRightBarriers) {
  Recorder recorder;
  Engine engine(recorder.runtime());
  const auto uploaded = d3d12::upload(*engine.device, *engine.list, countingModel(kSmall), kMulOptimal);
  EXPECT_EQ(recorder.callsTo({"Transition", "Uav", "Copy", "Convert", "Execute"}),
            (Strings{"Transition b1 COMMON COPY_DEST", "Copy b3 b1", "Transition b1 COPY_DEST UAV", "Convert 3",
                     "Transition b1 UAV SHADERS", "Transition b2 COMMON COPY_DEST", "Copy b3 b2",
                     "Transition b2 COPY_DEST SHADERS"}));
  engine.run();
}

TEST(D3d12Upload, GivesTheBytesOfPackInEveryLayoutAndType) {
  const ModelConfig configs[] = {
      kSmall,
      {.inputs = 1, .outputs = 1, .bias = false},
      {.inputs = 130, .hidden = {33}, .outputs = 200},  // Its first matrix stays row-major.
      {.inputs = 2, .encoding = DenseGridEncoding{.resolution = 5, .features = 3}, .hidden = {16}, .outputs = 2},
  };
  for (const ModelConfig& config : configs) {
    for (int choice = 0; choice < 8; ++choice) {
      SCOPED_TRACE(testing::Message() << "model " << &config - configs << ", choice " << choice);
      const PackingOptions options{.weightType = choice < 4 ? DataType::Float16 : DataType::Float32,
                                   .layout = static_cast<MatrixLayout>(choice % 4),
                                   .matrixAlignment = choice < 4 ? 128U : 512U};
      Recorder recorder;
      Engine engine(recorder.runtime(), D3D12_COMMAND_LIST_TYPE_COMPUTE);
      const Model model = countingModel(config);
      const d3d12::UploadedModel uploaded = d3d12::upload(*engine.device, *engine.list, model, options);
      engine.run();
      EXPECT_EQ(uploaded.fallbackReason, "");
      expectPacked(uploaded, model, options);
      EXPECT_EQ(Recorder::finalStateOf(*uploaded.weights), D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE);
    }
  }
}

TEST(D3d12Upload, FallsBackToRowMajorAndSaysWhy) {
  struct Case {
    Machine machine;
    std::string_view reason;
    DataType type = DataType::Float16;
  };
  const Case cases[] = {
      {{.sdkVersion = 0}, "has no LinAlg"},
      {{.tier = 0}, "no LinAlg tier"},
      {{.listsConvert = false}, "the command list lacks the conversion interface"},
      {{.mostConvertedRows = 16}, "no such layout for a 20 x 20 matrix"},  // Though it has one for the last matrix.
      {{.waveAccumulators = {}}, "converts no fp32 matrix", DataType::Float32},
  };
  for (const auto& [machine, reason, type] : cases) {
    Recorder recorder;
    recorder.machine = machine;
    Engine engine(recorder.runtime());
    const Model model = countingModel(kSmall);
    const auto uploaded =
        d3d12::upload(*engine.device, *engine.list, model, {.weightType = type, .layout = MatrixLayout::MulOptimal});
    engine.run();
    EXPECT_TRUE(says(uploaded.fallbackReason, reason));
    EXPECT_EQ(recorder.callsTo({"Convert"}), Strings{});
    expectPacked(uploaded, model, {.weightType = type});
  }
}

TEST(D3d12Upload, DoesNotTakeThePreviousPreviewsInterfaceForThisOne) {
  Recorder recorder;
  recorder.machine.sdkVersion = 720;
  recorder.experimental = true;  // By the engine's own call.
  Engine engine(recorder.runtime());
  EXPECT_TRUE(d3d12::querySupport(*engine.device).inference);
  const auto uploaded = d3d12::upload(*engine.device, *engine.list, countingModel(kSmall), kMulOptimal);
  EXPECT_TRUE(says(uploaded.fallbackReason, "the device lacks the conversion interface of the Agility SDK's 1.721"));
  EXPECT_EQ(d3d12::createConverter(*engine.device), nullptr);
}

TEST(D3d12Upload, RecordsNothingWhenItFails) {
  Recorder recorder;
  Engine engine(recorder.runtime());
  const auto upload = [&](const Model& model) {
    static_cast<void>(d3d12::upload(*engine.device, *engine.list, model, kMulOptimal));
  };
  Model huge = countingModel(kSmall);
  huge.weights(2)[0] = 1e6F;
  EXPECT_TRUE(says(errorOf<ArgumentError>([&] { upload(huge); }), "beyond fp16's range"));
  const PackingOptions emulated{.layout = MatrixLayout::MulOptimal, .converter = &MatrixConverter::emulated()};
  recorder.machine.memory = BufferLayout(kSmall, emulated).weightBytes;  // None is left for the biases.
  EXPECT_TRUE(says(errorOf([&] { upload(countingModel(kSmall)); }), "out of memory"));
  recorder.machine.removal = DXGI_ERROR_DEVICE_HUNG;
  EXPECT_TRUE(says(errorOf([&] { upload(countingModel(kSmall)); }), "was removed"));
  EXPECT_EQ(recorder.callsTo({"Transition", "Copy", "Convert"}), Strings{});
}

TEST(D3d12Upload, RefusesBundlesAndCopyLists) {
  for (const D3D12_COMMAND_LIST_TYPE type : {D3D12_COMMAND_LIST_TYPE_BUNDLE, D3D12_COMMAND_LIST_TYPE_COPY}) {
    Recorder recorder;
    Engine engine(recorder.runtime(), type);
    const auto upload = [&] { return d3d12::upload(*engine.device, *engine.list, countingModel(kSmall)); };
    EXPECT_TRUE(says(errorOf<ArgumentError>(upload), "needs a direct or a compute list"));
  }
}

TEST(D3d12Converter, PacksAndUnpacksThroughTheDriver) {
  Recorder recorder;
  const auto converter = d3d12::createConverter(*Engine(recorder.runtime()).device);
  const Model model = countingModel(kSmall);
  for (const DataType type : {DataType::Float16, DataType::Float32}) {
    PackingOptions options{
        .weightType = type, .layout = MatrixLayout::OuterProductOptimal, .converter = converter.get()};
    const PackedModel packed = pack(model, options);
    EXPECT_TRUE(unpack(kSmall, options, packed.weights, packed.biases) == model);
    options.converter = &MatrixConverter::emulated();
    EXPECT_TRUE(packed.weights == pack(model, options).weights);
  }
  recorder.machine.mostConvertedRows = 16;
  const auto place = [&] { BufferLayout(kSmall, {.layout = MatrixLayout::MulOptimal, .converter = converter.get()}); };
  EXPECT_TRUE(says(errorOf(place), "no such layout for a 20 x 4 matrix: use row-major"));
}

}  // namespace
}  // namespace minidxnn::test

// From the experimental features to the paths that a device offers, and what a user is told when a step fails.

#include "backends/shader/d3d12/support.hpp"
#include "fixtures.hpp"
#include "support/process.hpp"

namespace minidxnn::test {
namespace {

constexpr preview::Type kF16 = preview::Type::Float16;
constexpr preview::Type kF32 = preview::Type::Float32;

compute::Adapter adapterOf(const Machine& machine) {
  Recorder recorder;
  recorder.machine = machine;
  return d3d12::Session(recorder.runtime()).adapters().at(0);
}

d3d12::Support supportOf(const Machine& machine) {
  Recorder recorder;
  recorder.machine = machine;
  return d3d12::querySupport(*Engine(recorder.runtime()).device);
}

TEST(D3d12Setup, EnablesShaderModelsOnceAndBeforeAnyDevice) {
  Recorder recorder;
  recorder.machine.gpus = 2;
  const d3d12::Session session(recorder.runtime());
  EXPECT_EQ(session.adapters().size(), 2U);
  EXPECT_TRUE(session.open(1)->features().thread.training);
  EXPECT_EQ(recorder.callsTo({"Enable", "CreateDevice"}),
            (Strings{"EnableExperimentalFeatures", "CreateDevice", "CreateDevice", "CreateDevice"}));
  EXPECT_TRUE(says(errorOf([&] { session.open(2); }), "no device 2: it sees 2"));
}

TEST(D3d12Setup, LeavesExperimentalFeaturesAloneWithoutThePreviewSdk) {
  Recorder recorder;
  recorder.machine.sdkVersion = 618;
  EXPECT_TRUE(says(d3d12::Session(recorder.runtime()).whyNoPreview(), "asks for 1.618"));
  EXPECT_EQ(recorder.calls, Strings{});
}

TEST(D3d12Setup, AsksForTheTierAndThenForEachOperation) {
  Recorder recorder;
  const d3d12::Support support = d3d12::querySupport(*Engine(recorder.runtime()).device);
  EXPECT_TRUE(support.inference && support.training && support.floatGradients);
  EXPECT_EQ(support.whyNoThreadPath + support.whyNoWavePath, "");
  EXPECT_EQ(recorder.callsTo({"Tier", "Product f16 f16 f16", "OuterProduct", "Accumulation"}),
            (Strings{"Tier", "Product f16 f16 f16 f16", "OuterProduct f16 f16", "Accumulation f16",
                     "OuterProduct f32 f32", "Accumulation f32"}));
}

TEST(D3d12Setup, KeepsThePlainPathAndNamesTheStepThatIsMissing) {
  const std::pair<Machine, std::string_view> cases[] = {
      {{.sdkVersion = 722}, "but the program asks for 1.722"},
      {{.sdkVersion = 0}, "asks for no SDK; build it with MINIDXNN_AGILITY_SDK"},
      {{.developerMode = false}, "Developer Mode, which is off; turn it on"},
      {{.shaderModel = 0x68}, "has Shader Model 6.8, but LinAlg needs 6.10; install the GPU vendor's preview driver"},
      {{.tier = 0}, "no LinAlg tier; install the GPU vendor's preview driver"},
  };
  for (const auto& [machine, message] : cases) {
    const auto [features, whyUnusable] = adapterOf(machine);
    EXPECT_EQ(whyUnusable, "");
    EXPECT_FALSE(features.thread.inference || features.thread.training || features.wave.lanes != 0) << message;
    EXPECT_TRUE(says(features.thread.whyNot, message));
    EXPECT_TRUE(says(features.wave.whyNot, message));
  }
}

TEST(D3d12Setup, TellsAnEngineWhatItsOwnDeviceLacks) {
  EXPECT_TRUE(says(supportOf({.sdkVersion = 0}).whyNoThreadPath, "must export D3D12SDKVersion = 721 and D3D12SDKPath"));
  EXPECT_TRUE(says(supportOf({.developerMode = false}).whyNoWavePath, "needs Developer Mode, before creating"));
  EXPECT_TRUE(says(supportOf({.threadProducts = {kF32}}).whyNoThreadPath, "cannot multiply fp16 vectors"));
  EXPECT_TRUE(says(errorOf([] { supportOf({.removal = DXGI_ERROR_DEVICE_RESET}); }), "was removed: the GPU was reset"));
}

TEST(D3d12Setup, SaysWhyADeviceIsUnusable) {
  const std::pair<Machine, std::string_view> cases[] = {
      {{.creation = static_cast<HRESULT>(0x887E0003)}, "D3D12 beside the program, and turn on Developer Mode"},
      {{.creation = DXGI_ERROR_UNSUPPORTED}, "does not support it (0x887A0004); update the driver"},
      {{.creation = E_FAIL}, "Recorder did not start: error 0x80004005"},
      {{.whyNoCompiler = "install DXC"}, "install DXC"},
      {{.longIntegers = false}, "lacks 64-bit integers"},
      {{.shaderModel = 0x61}, "lacks Shader Model 6.2; update its driver"},
      {{.halves = false}, "lacks 16-bit arithmetic"},
      {{.waveOperations = false}, "lacks wave operations"},
      {{.removal = DXGI_ERROR_DEVICE_REMOVED}, "was removed: the GPU was disconnected"},
  };
  for (const auto& [machine, message] : cases) EXPECT_TRUE(says(adapterOf(machine).whyUnusable, message));
  EXPECT_TRUE(says(errorOf([] { adapterOf({.gpus = 0}); }), "sees no GPU; install its driver"));
}

TEST(D3d12Setup, TrainsOnlyWithEveryOptionalFeature) {
  const std::pair<Machine, std::string_view> cases[] = {
      {{.transposes = false}, "needs: transposed matrices;"},
      {{.outerProducts = {kF32}}, "needs: fp16 outer products;"},
      {{.accumulations = {kF32}}, "needs: atomic fp16 sums in buffers;"},
      {{.transposes = false, .outerProducts = {}}, "needs: transposed matrices, fp16 outer products;"},
  };
  for (const auto& [machine, message] : cases) {
    const d3d12::Support support = supportOf(machine);
    EXPECT_TRUE(support.inference && !support.training && !support.floatGradients) << message;
    EXPECT_TRUE(says(support.whyNoThreadPath, message));
  }
  for (const Machine& machine :
       {Machine{.outerProducts = {kF16}}, Machine{.accumulations = {kF16}}, Machine{.waveAccumulators = {kF16}}}) {
    const d3d12::Support support = supportOf(machine);
    EXPECT_TRUE(support.training && !support.floatGradients);
  }
}

TEST(D3d12Setup, ChoosesAWaveAndATileThatTheDriverHas) {
  struct Case {
    Machine machine;
    std::uint32_t size, tile;
  };
  const Case cases[] = {
      {{}, 32, 16},
      {{.minWave = 32, .maxWave = 64, .matrixWaveSizes = {32, 64}}, 32, 16},
      {{.minWave = 32, .maxWave = 64, .matrixWaveSizes = {64}}, 64, 16},
      {{.minWave = 8, .maxWave = 32, .matrixWaveSizes = {16}, .waveShapes = {{8, 16, 16}}}, 16, 16},
      {{.minWave = 4, .maxWave = 8, .matrixWaveSizes = {8}, .waveShapes = {{8, 8, 8}}}, 8, 8},
      {{.waveShapes = {{32, 16, 8}}}, 32, 32},
      {{.waveShapes = {{64, 16, 16}}}, 0, 0},
      {{.waveAccumulators = {kF16}}, 0, 0},  // All that tier 1 promises.
      {{.constructions = {kF32}}, 0, 0},
      {{.constructions = {kF16}}, 0, 0},
  };
  for (const Case& expected : cases) {
    const compute::Features::Wave wave = adapterOf(expected.machine).features.wave;
    EXPECT_EQ(std::pair(wave.lanes, wave.tile), std::pair(expected.size, expected.tile)) << &expected - cases;
    EXPECT_EQ(wave.whyNot.empty(), expected.size != 0) << &expected - cases;
  }
}

// As Arc's A series reports through Vulkan. Its Direct3D 12 driver is assumed to be alike.
TEST(D3d12Setup, TakesTheWavePathWithFloatSumsAlone) {
  const Machine arc{.minWave = 8, .waveAccumulators = {kF32}, .matrixWaveSizes = {16}, .waveShapes = {{8, 16, 8}}};
  const compute::Features::Wave wave = adapterOf(arc).features.wave;
  EXPECT_EQ(std::tuple(wave.lanes, wave.tile, wave.floatSumsOnly, wave.whyNot), std::tuple(16U, 16U, true, ""));
  EXPECT_FALSE(adapterOf({}).features.wave.floatSumsOnly);

  // An engine's shader has fp16 sums unless it says otherwise.
  const d3d12::Support support = supportOf(arc);
  EXPECT_EQ(std::tuple(support.waveSize, support.floatSumsWaveSize, support.floatSumsWaveTileSize),
            std::tuple(0U, 16U, 16U));
  EXPECT_TRUE(says(support.whyNoWavePath, "MINIDXNN_WAVE_FLOAT_SUMS_ONLY=1"));
}

TEST(D3d12Setup, AsksAnEnginesDeviceNothingUnderALaterSdk) {
  Recorder recorder;
  const d3d12::Support support = d3d12::querySupport(*Engine(recorder.runtime()).device, 722);
  EXPECT_FALSE(support.inference || support.floatSumsWaveSize != 0);
  EXPECT_TRUE(says(support.whyNoThreadPath, "asks for 1.722"));
  EXPECT_EQ(recorder.callsTo({"Tier", "Product"}), Strings{});
}

TEST(D3d12Setup, FindsTheHeadersThatCameWithAPreviewDxc) {
  const std::pair<const char*, const char*> packages[] = {{"bin/x64/dxc.exe", "inc/hlsl"}, {"bin/dxc", "include/hlsl"}};
  for (const auto& [program, headers] : packages) {
    const ScratchFolder folder;
    const std::filesystem::path package = std::filesystem::canonical(folder.path()) / "a/b";
    std::filesystem::create_directories((package / program).parent_path());
    std::filesystem::create_directories(package / headers / "dx");
    writeBytes(package / program, "");
    const std::string named = argumentFor((package / program).replace_extension());
    EXPECT_EQ(dxcHeaderOptions(named), Strings{});
    writeBytes(package / headers / "dx/linalg.h", "");
    const Strings options = dxcHeaderOptions(named);
    EXPECT_TRUE(options.size() == 2 && options[0] == "-I" && options[1] == package / headers) << program;
  }
  EXPECT_EQ(dxcHeaderOptions("no-such-program"), Strings{});
}

}  // namespace
}  // namespace minidxnn::test

#include <cmath>
#include <utility>

#include "minidxnn/minidxnn.hpp"
#include "model/checkpoint.hpp"
#include "model/tensor_file.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

/// Parameter i is i / 8 - 1.
Model countingModel(const ModelConfig& config) {
  Model model(config);
  float next = -1;
  for (float& parameter : model.parameters()) parameter = std::exchange(next, next + 0.125F);
  return model;
}

// No field is at its default, so that one left out of the file would show.
Model frozenModel() {
  return countingModel(
      {2, HashGridEncoding{2, 1, 3, 2, 1.75, Edge::Wrap}, {3}, 2, Activation::Sine, Activation::Sigmoid, 30, 0.1F});
}

Encoding everyLaterEncoding() {
  return CompositeEncoding{{{StaggeredGridEncoding{2, 1, 3, 2, 1.3F, GridStorage::Tiled, Interpolation::Nearest}, 1, 2},
                            {DenseGridEncoding{2, 1, Edge::Wrap, Interpolation::Smoothstep}, 2, 1},
                            {PositionalEncoding{1, WaveOrder::ByInput}, 0, 2},
                            {IdentityEncoding{0.1F, -3}, 1, 1},
                            {ConstantEncoding{2, 0.3F}},
                            {TriangleWaveEncoding{2}, 0, 1},
                            {OneBlobEncoding{3}, 2, 1},
                            {SphericalHarmonicsEncoding{2}, 0, 3}}};
}

Checkpoint frozenCheckpoint() {
  const Model model = frozenModel();
  const TrainingConfig training{{LossKind::Huber, 0.5F, 0.25F, {1, 2}},
                                {OptimizerKind::Lion, 0.01F, 0.8F, 0.7F, 1e-6F, 0.3F, 4, true},
                                {ScheduleKind::Cosine, 5, 50, 0.1F},
                                {0.5F, 10, 40},
                                0xFFFFFFFFFFFFFFFF};
  const std::size_t count = model.parameters().size();
  return {
      model.config(),
      training,
      {initialState(model).parameters, std::vector(count, -0.5F), std::vector(count, 2.0F), {7, 2, 0.3}, {1.5F, 2}}};
}

void expectEqual(const Checkpoint& actual, const Checkpoint& expected) {
  const auto fields = [](const Checkpoint& each) {
    const TrainerState& state = each.state;
    return std::tie(each.model, each.training, state.parameters, state.moment1, state.moment2, state.status.steps,
                    state.status.skippedSteps, state.status.loss, state.scaling);
  };
  EXPECT_TRUE(fields(actual) == fields(expected));
}

class ModelFile : public testing::Test {
 protected:
  /// Saves the frozen model with `from` replaced by `to` in its configuration, and a checksum that fits.
  void saveWithConfig(const std::string& from, const std::string& to) const {
    frozenModel().save(path_, {.force = true});
    const TensorFile file(path_);
    TensorFileContents contents = file.contents();
    contents.config.replace(contents.config.find(from), from.size(), to);
    writeTensorFile(path_, contents);
  }

  void writeHeader(const std::string& header) const {
    const std::uint64_t length = header.size();
    writeBytes(path_, std::string(reinterpret_cast<const char*>(&length), 8) + header);
  }

  void expectRefused(const std::string& cause) const {
    EXPECT_THAT([&] { Model::load(path_); }, testing::ThrowsMessage<FileError>(testing::AllOf(
                                                 testing::StartsWith(path_.string() + ": "), testing::HasSubstr(cause),
                                                 testing::Not(testing::HasSubstr("\n")))));
  }

  const ScratchFolder folder_;
  const std::filesystem::path path_ = folder_ / "model.mdxn";
};

// A reader of version 1 passes over a field that it does not know, and would compute another function.
TEST_F(ModelFile, IsOfVersion2WithAParameterAFrequencyForEachLayerOrASkip) {
  using enum Activation;
  const ModelConfig plain{2, {}, {3, 3}, 2, LeakyRelu, Sigmoid};
  std::vector configs(5, plain);
  configs[0].hiddenParameter = 0.0F;
  configs[1].skipLayer = 1;
  configs[2].outputActivation = Softplus;
  configs[2].outputParameter = 100.0F;
  configs[3].hiddenActivation = Sine;
  configs[3].hiddenFrequencies = {30, 1};
  configs[4].hiddenActivation = ExactGelu;
  for (const ModelConfig& config : configs) {
    const Model model = countingModel(config);
    model.save(path_, {.force = true});
    EXPECT_EQ(Model::load(path_), model);
    EXPECT_EQ(TensorFile(path_).contents().version, 2U);
    EXPECT_THROWS_WITH(model.save(folder_ / "model.bin"), ArgumentError, "save this one as .mdxn");
  }
  countingModel(plain).save(path_, {.force = true});
  EXPECT_EQ(TensorFile(path_).contents().version, 1U);
}

TEST_F(ModelFile, KeepsEveryEncoding) {
  const std::vector<Encoding> encodings{
      NoEncoding{}, PositionalEncoding{7}, DenseGridEncoding{3, 5, Edge::Wrap}, HashGridEncoding{3, 2, 5, 2, 1.1},
      QuantizedGridEncoding{9, 5, 3, {{2, 3, 5, Taps::Block3x3, 2}, {8, 1, 2, Taps::Nearest, 4}}, Edge::Wrap}};
  for (const Encoding& encoding : encodings) {
    const Model model({.inputs = 3, .encoding = encoding, .hidden = {4, 1}, .outputs = 2, .bias = false}, 9);
    model.save(path_);
    EXPECT_EQ(Model::load(path_), model);
  }
}

// A reader of version 1 passes over fields that it does not know, so it has to be stopped by the version.
TEST_F(ModelFile, IsOfVersion2OnlyIfVersion1CannotHoldIt) {
  const std::pair<Encoding, std::uint32_t> versions[]{
      {PositionalEncoding{2}, 1},
      {HashGridEncoding{2, 1, 4}, 1},
      {PositionalEncoding{2, WaveOrder::ByInput}, 2},
      {DenseGridEncoding{3, 1, Edge::Clamp, Interpolation::Nearest}, 2},
      {HashGridEncoding{2, 1, 4, 2, 2, Edge::Wrap, Interpolation::Smoothstep}, 2},
      {everyLaterEncoding(), 2}};
  for (const auto& [encoding, version] : versions) {
    const Model model({.inputs = 3, .encoding = encoding, .outputs = 1});
    model.save(path_, {.force = true});
    EXPECT_EQ(TensorFile(path_).contents().version, version);
    EXPECT_EQ(Model::load(path_), model);
    writeCheckpoint(path_, {.model = model.config(), .state = initialState(model)}, {.force = true});
    EXPECT_EQ(TensorFile(path_).contents().version, version);
  }
}

TEST_F(ModelFile, OfFormatVersion2StillOpens) {
  const Model model = countingModel({.inputs = 3, .encoding = everyLaterEncoding(), .outputs = 1});
  EXPECT_EQ(Model::load(std::filesystem::path(MINIDXNN_FROZEN_MODELS) / "v2-model.mdxn"), model);
}

TEST_F(ModelFile, OfFormatVersion1StillOpens) {
  const std::filesystem::path frozen = MINIDXNN_FROZEN_MODELS;
  EXPECT_EQ(Model::load(frozen / "v1-model.mdxn"), frozenModel());
  EXPECT_EQ(Model::load(frozen / "v1-checkpoint.mdxn"), frozenModel());
  expectEqual(readCheckpoint(frozen / "v1-checkpoint.mdxn"), frozenCheckpoint());
}

TEST_F(ModelFile, AsACheckpointKeepsAllOfTraining) {
  Checkpoint checkpoint = frozenCheckpoint();
  writeCheckpoint(path_, checkpoint);
  expectEqual(readCheckpoint(path_), checkpoint);

  checkpoint.state.status.loss = INFINITY;  // That of a skipped step.
  writeCheckpoint(path_, checkpoint);
  EXPECT_FALSE(std::isfinite(readCheckpoint(path_).state.status.loss));
}

TEST_F(ModelFile, IsRefusedWhenCutShortOrChangedAnywhere) {
  frozenModel().save(path_);
  const std::string sound = readBytes(path_);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    SCOPED_TRACE(i);
    writeBytes(path_, sound.substr(0, i));
    expectRefused(i == 0 ? "is empty" : "truncated");
    std::string changed = sound;
    changed[i] = static_cast<char>(changed[i] ^ (1 << i % 8));
    writeBytes(path_, changed);
    expectRefused("");
  }
  writeBytes(path_, sound + "x");
  expectRefused("1 bytes follow its end");
}

TEST_F(ModelFile, OfAnotherKindIsNamedAsSuch) {
  writeBytes(path_, std::string("\x89PNG\r\n\x1A\n") + std::string(100, '\0'));
  expectRefused("is not a .mdxn file");
  writeHeader(R"({"x":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}})");
  expectRefused("is a safetensors file, but not one of minidxnn's");
  writeHeader(R"({"__metadata__":{"minidxnn":"99"}})");
  expectRefused("has format version 99");
  writeTensorFile(path_, {"texture", "{}", {}}, {.force = true});
  expectRefused("holds a texture, not a model");
  frozenModel().save(path_, {.force = true});
  EXPECT_THROWS_WITH(Trainer::resume(Device("reference"), path_), FileError, "holds a model, not a checkpoint");
}

TEST_F(ModelFile, ThatAsksForTooMuchIsRefusedBeforeAnyAllocation) {
  writeHeader(R"({"__metadata__":{"minidxnn":"1","kind":"model","config":"","crc32":""},)"
              R"("x":{"dtype":"U8","shape":[30000000000],"data_offsets":[0,30000000000]}})");
  expectRefused("is truncated: it has 151 of its 30000000151 bytes");
  writeHeader("{\"x\":" + std::string(100000, '['));
  expectRefused("nested too deeply");
  saveWithConfig(R"("base_resolution":2,"edge":"wrap","features":1,"kind":"hash_grid")",
                 R"("resolution":32000,"edge":"wrap","features":2,"kind":"dense_grid")");
  expectRefused("tensor encoding is F32 [12], but the configuration needs F32 [2048000000]");
}

TEST_F(ModelFile, WithAWrongConfigurationNamesTheField) {
  saveWithConfig(R"("sine")", R"("swish")");
  expectRefused(R"("hidden_activation" has the unknown value "swish")");
  saveWithConfig(R"("inputs":2)", R"("inputs":4294967298)");
  expectRefused(R"("inputs" must be a whole number within range)");
  saveWithConfig(R"("bias":true,)", "");
  expectRefused(R"("bias" is missing)");
  saveWithConfig(R"("outputs":2)", R"("outputs":0)");
  expectRefused("the number of outputs is 0");
}

TEST_F(ModelFile, IsNotReplacedByAModelWithNan) {
  Model model = frozenModel();
  model.save(path_);
  model.biases(1)[0] = NAN;
  EXPECT_THROWS_WITH(model.save(path_), ArgumentError, "layers.1.bias holds infinity or NaN");
  EXPECT_EQ(Model::load(path_), frozenModel());
}

}  // namespace
}  // namespace minidxnn::test

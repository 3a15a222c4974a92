#include <numeric>

#include "agreement.hpp"

namespace minidxnn::test {
namespace {

/// A file with this header, and the parameters 1, 2, 3 and so on.
std::string binFile(std::array<std::int32_t, 3> header, std::size_t parameters) {
  std::vector<float> values(parameters);
  std::iota(values.begin(), values.end(), 1.0F);
  return std::string(reinterpret_cast<const char*>(header.data()), sizeof(header)) +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

class BinFile : public testing::Test {
 protected:
  Model load(std::string_view bytes, const char* name = "model.bin") const {
    writeBytes(folder_ / name, bytes);
    return Model::load(folder_ / name);
  }

  ScratchFolder folder_;
  ModelConfig config_{.inputs = 2,
                      .hidden = {3},
                      .outputs = 2,
                      .hiddenActivation = Activation::Tanh,
                      .outputActivation = Activation::Sigmoid};
  std::string bytes_ = binFile({1, 3, 2}, 17);
};

TEST_F(BinFile, ReadsAndWritesTheSameBytes) {
  const Model model = load(bytes_);
  EXPECT_EQ(model.config(), config_);
  EXPECT_THAT(widened(model.biases(0)), testing::ElementsAre(7, 8, 9));
  EXPECT_THAT(widened(model.biases(1)), testing::ElementsAre(16, 17));
  model.save(folder_ / "copy.BIN");
  EXPECT_EQ(readBytes(folder_ / "copy.BIN"), bytes_);
}

TEST_F(BinFile, ActivationsHaveTheirNumbers) {
  for (int number = 0; const Activation activation : {Activation::Identity, Activation::Sigmoid, Activation::Tanh,
                                                      Activation::Relu, Activation::LeakyRelu}) {
    EXPECT_EQ(load(binFile({1, 3, number++}, 17)).config().hiddenActivation, activation);
  }
}

TEST_F(BinFile, ZeroBiasesMeanNoBiases) {
  config_.bias = false;
  const Model model(config_);
  model.save(folder_ / "plain.bin");
  EXPECT_EQ(readBytes(folder_ / "plain.bin").size(), bytes_.size());
  EXPECT_EQ(Model::load(folder_ / "plain.bin"), model);
}

TEST_F(BinFile, TheFormatIsKnownByContentWhateverTheName) {
  const Model model = load(bytes_, "model.dat");
  model.save(folder_ / "model.mdxn");
  EXPECT_EQ(load(readBytes(folder_ / "model.mdxn"), "renamed.bin"), model);
}

TEST_F(BinFile, TrailingBytesAreIgnoredUnlessTheyMakeAnotherShape) {
  EXPECT_EQ(load(bytes_ + "\r\n"), load(bytes_));
  EXPECT_THAT(widened(load(binFile({1, 3, 2}, 25)).biases(1)), testing::ElementsAre(22, 23, 24, 25));
  EXPECT_THROWS_WITH(load(binFile({1, 3, 2}, 25 + 3 * 14)), FileError, "16 inputs and 4 outputs");
  for (const int outputs : {1, 2, 3}) {
    EXPECT_THROWS_WITH(load(binFile({1, 8, 2}, 8 * 17 + 9 * outputs)), FileError,
                       "16 inputs and " + std::to_string(outputs) + " outputs");
  }
}

TEST_F(BinFile, ReplacesOnlyAnotherModel) {
  const std::string indices = binFile({2, 1, 0}, 300);
  writeBytes(folder_ / "mesh.bin", indices);
  EXPECT_THROWS_WITH(checkOutput(folder_ / "mesh.bin", OutputKind::BinModel), FileError, "is not a .bin model");
  EXPECT_THROWS_WITH(Model(config_).save(folder_ / "mesh.bin"), FileError, "is not a .bin model");
  EXPECT_EQ(readBytes(folder_ / "mesh.bin"), indices);

  writeBytes(folder_ / "wider.bin", binFile({3, 4, 0}, 62));
  load(bytes_).save(folder_ / "wider.bin");
  EXPECT_EQ(readBytes(folder_ / "wider.bin"), bytes_);
}

TEST_F(BinFile, DamageIsReportedWithItsCause) {
  for (std::size_t size = 0; size < bytes_.size(); ++size) {
    EXPECT_THROWS_WITH(load(bytes_.substr(0, size)), FileError, "truncated");
  }
  EXPECT_THROWS_WITH(load(binFile({0, 3, 2}, 17)), FileError, "gives 0 hidden layers");
  EXPECT_THROWS_WITH(load(binFile({1, 1 << 30, 2}, 17)), FileError, "of width 1073741824");
  EXPECT_THROWS_WITH(load(binFile({1, 3, 5}, 17)), FileError, "activation 5");
  EXPECT_THROWS_WITH(load(bytes_.replace(12, 4, "\xFF\xFF\xFF\xFF")), FileError, "NaN");
}

TEST_F(BinFile, OtherShapesAreRefusedWithTheReason) {
  const auto expectRefusal = [&](const char* reason, auto change) {
    ModelConfig config = config_;
    change(config);
    EXPECT_THROWS_WITH(Model(config).save(folder_ / "out.bin"), ArgumentError, reason);
  };
  expectRefusal("no encoding", [](ModelConfig& config) { config.encoding = PositionalEncoding{}; });
  expectRefusal("2 outputs", [](ModelConfig& config) { config.outputs = 3; });
  expectRefusal("at least one hidden", [](ModelConfig& config) { config.hidden.clear(); });
  expectRefusal("one width", [](ModelConfig& config) { config.hidden.push_back(4); });
  expectRefusal("sigmoid output", [](ModelConfig& config) { config.outputActivation = Activation::Relu; });
  expectRefusal("leaky ReLU", [](ModelConfig& config) { config.hiddenActivation = Activation::Gelu; });
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.bin"));
}

}  // namespace
}  // namespace minidxnn::test

#include <cmath>

#include "engine/model_cases.hpp"
#include "model/training_plan.hpp"

namespace minidxnn::test {
namespace {

class ImageTraining : public TargetTest {
 protected:
  /// That of a case with latents; or, where those cannot run, a small one with the same ends.
  static ModelConfig modelLike(const std::string& caseName) {
    const ModelConfig& config = modelCase(caseName).model;
    return GetParam().runsShaders() ? ModelConfig{config.inputs, {}, {8}, config.outputs} : config;
  }
};

// With a run for every texel, the draw has no choice, so the batch can be written out here.
TEST_P(ImageTraining, ABatchAsLargeAsTheImageIsEveryTexelInOrder) {
  const ModelConfig model = modelLike("LatentMipsWrap");
  const TexelData texels = randomImage(37, 10, 6, model.outputs);
  Floats inputs;
  for (int mip = 0; mip < texels.mips; ++mip) {
    const int width = std::max(texels.width >> mip, 1);
    const int height = std::max(texels.height >> mip, 1);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        inputs.insert(inputs.end(),
                      {static_cast<float>(2 * x + 1) / static_cast<float>(2 * width),
                       static_cast<float>(2 * y + 1) / static_cast<float>(2 * height), static_cast<float>(mip)});
      }
    }
  }
  Floats targets;
  for (const std::uint16_t code : texels.codes) {
    const std::size_t channel = targets.size() % texels.channels;
    targets.push_back(texels.offset[channel] + texels.scale[channel] * static_cast<float>(code));
  }

  const TrainingConfig config{.optimizer = {.kind = OptimizerKind::Sgd, .learningRate = 1}};
  Trainer fromImage(device(), randomModel(model), config);
  Trainer fromArrays(device(), randomModel(model), config);
  fromImage.step(TrainingImage(device(), texels), inputs.size() / 3);
  fromArrays.step(inputs, targets);
  // A target may differ in its last bit, which now and then moves the rounding of an fp16 gradient.
  EXPECT_NEAR(fromImage.status().loss, fromArrays.status().loss, 1e-6);
  const float halfTolerance = GetParam().sumsInHalves() ? 5e-4F : 1e-5F;
  EXPECT_THAT(parametersOf(fromImage),
              testing::Pointwise(testing::FloatNear(GetParam().usesHalves() ? halfTolerance : 2e-7F),
                                 parametersOf(fromArrays)));
}

TEST_P(ImageTraining, DrawsTheTexelsThatTheReferenceDraws) {
  // A model of zeros has the mean square of the targets as its loss.
  const ModelConfig config = modelLike("LatentMipsWrap");
  const Model zeros(config, Floats(ModelLayout(config).parameterCount()));
  const auto lossesOn = [&](const Device& each) {
    const TrainingImage image(each, randomImage(94, 67, 7, config.outputs));
    Trainer trainer(each, zeros, {.optimizer = {.learningRate = 0}, .seed = 4});
    std::vector<double> losses;
    for (const std::size_t batch : {1, 1, 33, 700}) {
      trainer.step(image, batch);
      losses.push_back(trainer.status().loss);
    }
    return losses;
  };
  const std::vector<double> expected = lossesOn(Device("reference"));
  EXPECT_NE(expected[0], expected[1]);
  EXPECT_THAT(lossesOn(device()), testing::Pointwise(testing::DoubleNear(1e-6), expected));
}

TEST_P(ImageTraining, RefusesAnImageThatDoesNotFit) {
  Trainer trainer(device(), Model(modelLike("LatentsOfAPhoto")));
  EXPECT_THROWS_WITH(trainer.step(TrainingImage(device(), randomImage(8, 8, 2, 3)), 4), ArgumentError,
                     "this image needs 3 and 3");
  EXPECT_THROWS_WITH(trainer.step(TrainingImage(Device("reference"), randomImage(8, 8, 1, 3)), 4), ArgumentError,
                     "from one Device");
  TexelData truncated = randomImage(8, 8, 1, 3);
  truncated.codes.pop_back();
  EXPECT_THROWS_WITH(TrainingImage(device(), truncated), ArgumentError, "the image has 191 codes");
}

RUN_ON_TARGETS(ImageTraining, targetsOf("Small"));

class LongImageTraining : public TargetTest {};

TEST_P(LongImageTraining, LowersTheLossAndLeavesEveryLatentOnALevel) {
  SKIP_UNLESS_IT_RUNS("LatentsOfAPhoto");
  const ModelConfig& config = modelCase("LatentsOfAPhoto").model;
  const TrainingImage image(device(), randomImage(37, 22, 1, 3));
  Trainer trainer(device(), Model(config),
                  {.optimizer = {.learningRate = 0.01F, .encodingRateFactor = 5}, .quantization = {1, 150, 200}});
  for (int step = 0; step < 250; ++step) trainer.step(image, 512);
  // The image is noise with a variance of about 0.08, so a constant would do no better than that.
  EXPECT_LT(trainer.status().loss, 0.05);
  EXPECT_EQ(trainer.status().skippedSteps, 0);

  const Model model = trainer.model();
  const ModelLayout layout(config);
  for (const LatentGridLayout& grid : layout.encoding.latentGrids()) {
    for (const float latent : model.encodingParameters().subspan(grid.offset, grid.count)) {
      const double code = (latent + 1) / 2.0 * grid.topCode();
      ASSERT_NEAR(code, std::round(code), 1e-5);
    }
  }
}

RUN_ON_TARGETS(LongImageTraining, fastTargets());

}  // namespace
}  // namespace minidxnn::test

#include <fmt/core.h>

#include "support/test_images.hpp"
#include "support/test_support.hpp"
#include "texture/recipe.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn::test {
namespace {

std::vector<SourceMap> noiseMaps(int width, int height, int channels) {
  std::vector<SourceMap> maps;
  for (; channels > 0; channels -= 4) {
    maps.push_back(
        {fmt::format("map{}", maps.size()), noise(width, height, std::min(channels, 4), channels), MapRole::Data});
  }
  return maps;
}

/// With the padding that a shader needs.
int multiplyAddsOf(const ModelLayout& layout) {
  const BufferLayout padded(
      {.inputs = layout.encoding.width, .hidden = layout.config.hidden, .outputs = layout.config.outputs});
  int count = 0;
  for (const PackedMatrix& matrix : padded.matrices) count += matrix.shape.rows * matrix.shape.columns;
  return count;
}

TEST(Layouts, EveryCandidateKeepsToItsBudgetAndItsDecoder) {
  for (const auto& [width, height, channels] :
       {std::tuple(2, 1, 1), {1, 257, 3}, {94, 94, 16}, {40, 24, 64}, {512, 256, 9}}) {
    const std::vector<SourceMap> maps = noiseMaps(width, height, channels);
    const Targets material(maps, {.edge = Edge::Wrap});
    for (const auto& [decoder, limit] : {std::pair(DecoderSize::Default, 8192), {DecoderSize::Small, 1999}}) {
      const SizeRange sizes = sizeRange(material, decoder);
      for (std::uint64_t budget = sizes.smallest; budget < 3 * sizes.largest; budget *= 3) {
        for (const ModelConfig& model : candidateModels(material, budget, decoder)) {
          SCOPED_TRACE(testing::Message() << width << " x " << height << " x " << channels << " in " << budget);
          EXPECT_LE(textureFileSize(ModelLayout(model), material.maps()), budget);
          EXPECT_LE(multiplyAddsOf(ModelLayout(model)), limit);
        }
      }
    }
  }
}

TEST(Layouts, UsualBudgetsAreNearlyAllSpent) {
  const std::vector<SourceMap> maps = noiseMaps(512, 512, 9);
  const Targets material(maps, {.edge = Edge::Wrap});
  for (const double rate : {0.5, 1.0, 1.5, 2.0, 2.7, 4.0, 6.0, 9.0, 12.0, 24.0}) {
    const double budget = rate * 512 * 512 / 8;
    for (const ModelConfig& model :
         candidateModels(material, static_cast<std::uint64_t>(budget), DecoderSize::Default)) {
      EXPECT_GT(textureFileSize(ModelLayout(model), material.maps()), 0.93 * budget) << rate;
    }
  }
}

TEST(Regimen, FastIsAtMostATenthOfBalancedAtAnySize) {
  for (const int side : {2, 64, 512, 768, 1024, 2048, 4096, 16384}) {
    const ModelConfig model{.encoding = QuantizedGridEncoding{side, side}};
    const auto samples = [&](Preset preset) {
      const Regimen regimen = regimenFor(model, preset);
      return static_cast<double>(regimen.steps) * regimen.batch;
    };
    EXPECT_LE(10 * samples(Preset::Fast), samples(Preset::Balanced)) << side;
  }
}

}  // namespace
}  // namespace minidxnn::test

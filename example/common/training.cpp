#include "common/training.hpp"

#include "common/random.hpp"

namespace ex {

Samples prepare(minidxnn::Model& model, const Texture& texture, const Options& options) {
  Random random(options.seed);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const float deviation = std::sqrt(2 / static_cast<float>(model.layerShape(layer).columns));
    for (float& weight : model.weights(layer)) weight = random.normal() * deviation;
  }
  Random gridRandom(options.seed ^ 0xA5A5A5A5U);
  for (float& feature : model.encodingParameters()) feature = (gridRandom.draw() - 0.5F) * 0.02F;

  std::vector<std::array<float, 2>> points(options.samples);
  for (std::array<float, 2>& point : points) point = {random.draw(), random.draw()};
  for (std::size_t i = points.size() - 1; options.shuffle && i > 0; --i) {
    const auto other = static_cast<std::size_t>(random.draw() * static_cast<float>(i + 1));
    std::swap(points[i], points[std::min(other, i)]);
  }

  Samples samples{.outputs = static_cast<std::size_t>(model.config().outputs)};
  for (const auto& [u, v] : points) {
    const std::array<float, 3> colour = texture.colourAt(static_cast<int>(u * static_cast<float>(texture.width - 1)),
                                                         static_cast<int>(v * static_cast<float>(texture.height - 1)));
    samples.inputs.insert(samples.inputs.end(), {u, v});
    samples.targets.insert(samples.targets.end(), colour.begin(), colour.begin() + model.config().outputs - 1);
    samples.targets.push_back(0);
  }
  return samples;
}

}  // namespace ex

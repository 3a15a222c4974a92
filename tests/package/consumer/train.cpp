// Fits sin(3 x) on [0, 1], and saves the model to the file that the argument names.

#include <cmath>
#include <minidxnn/minidxnn.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<float> inputs;
  std::vector<float> targets;
  for (int i = 0; i <= 64; ++i) {
    inputs.push_back(i / 64.0F);
    targets.push_back(std::sin(3 * inputs.back()));
  }
  const minidxnn::Model start(
      {.inputs = 1, .hidden = {32}, .outputs = 1, .hiddenActivation = minidxnn::Activation::Tanh});
  minidxnn::Trainer trainer(minidxnn::Device("cpu"), start, {.optimizer = {.learningRate = 0.02F}});
  for (int step = 0; step < 1000; ++step) trainer.step(inputs, targets);
  trainer.model().save(argv[1]);

  // This brings the image libraries into the link.
  return minidxnn::Image::recognizes(argv[1]) ? 1 : 0;
}

#include "bench_workloads.hpp"

#include <algorithm>

namespace minidxnn::cli::bench {

std::vector<Workload> workloads(bool forCpu, bool bias) {
  const auto ofWidth = [](int width) {
    return ModelConfig{.inputs = 32, .hidden = {width, width, width}, .outputs = 16};
  };
  const ModelConfig uv{.inputs = 2,
                       .hidden = {64, 64, 64, 64},
                       .outputs = 2,
                       .hiddenActivation = Activation::LeakyRelu,
                       .outputActivation = Activation::Sigmoid};
  const HashGridEncoding grid{.levels = 16, .features = 2, .log2Entries = 15, .baseResolution = 16, .levelScale = 1.5};
  const ModelConfig hash{.inputs = 2, .encoding = grid, .hidden = {64, 64}, .outputs = 3};
  constexpr DataType kHalf = DataType::Float16;

  std::vector<Workload> all{
      {"infer-32", Work::Infer, ofWidth(32), 1 << 22, kHalf, kHalf},
      {"infer-64", Work::Infer, ofWidth(64), 1 << 22, kHalf, kHalf},
      {"infer-128", Work::Infer, ofWidth(128), 1 << 22, kHalf, kHalf},
      {"infer-uv", Work::Infer, uv, 1 << 24},
      {"train-32", Work::Train, ofWidth(32), 1 << 18, kHalf},
      {"train-64", Work::Train, ofWidth(64), 1 << 18, kHalf},
      {"train-128", Work::Train, ofWidth(128), 1 << 18, kHalf},
      {"train-64-small", Work::Train, ofWidth(64), 1 << 14, kHalf},
      {"train-uv", Work::Train, uv, 2048},
      {.name = "hash-train", .work = Work::TrainOnImage, .model = hash, .batch = 1 << 18, .loss = LossKind::RelativeL2},
      {"hash-infer-random", Work::Infer, hash, 1 << 22},
      {"hash-infer-raster", Work::InferRaster, hash, 1 << 22},
  };
  for (Workload& workload : all) {
    workload.model.bias = bias;
    if (!forCpu) continue;
    workload.batch = std::min<std::size_t>(workload.batch, workload.trains() ? 1 << 14 : 1 << 18);
    workload.inputType = workload.outputType = DataType::Float32;
  }
  return all;
}

double floorSeconds(const Workload& workload, const Ceilings& ceilings) {
  const Model model(workload.model);
  std::size_t multiplyAdds = 0;
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    // Training adds the gradients of the weights, and those of the layer's input if anything below it learns.
    const bool learnsBelow = layer > 0 || !model.encodingParameters().empty();
    multiplyAdds += model.weights(layer).size() * (!workload.trains() ? 1 : (learnsBelow ? 3 : 2));
  }
  const std::size_t bytes =
      workload.work == Work::TrainOnImage
          ? workload.model.outputs * sizeof(std::uint16_t)
          : workload.model.inputs * sizeOf(workload.inputType) + workload.model.outputs * sizeOf(workload.outputType);
  return static_cast<double>(workload.batch) * std::max(2 * static_cast<double>(multiplyAdds) / ceilings.flopsPerSecond,
                                                        static_cast<double>(bytes) / ceilings.bytesPerSecond);
}

}  // namespace minidxnn::cli::bench

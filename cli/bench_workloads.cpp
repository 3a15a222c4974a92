#include "bench_workloads.hpp"

#include <algorithm>

namespace minidxnn::cli::bench {

std::vector<Workload> workloads(bool forCpu, bool bias) {
  const auto ofWidth = [&](int width) {
    return ModelConfig{.inputs = 32, .hidden = {width, width, width}, .outputs = 16, .bias = bias};
  };
  const ModelConfig uv{.inputs = 2,
                       .hidden = {64, 64, 64, 64},
                       .outputs = 2,
                       .hiddenActivation = Activation::LeakyRelu,
                       .outputActivation = Activation::Sigmoid,
                       .bias = bias};
  const HashGridEncoding grid{.levels = 16, .features = 2, .log2Entries = 15, .baseResolution = 16, .levelScale = 1.5};
  const ModelConfig hash{.inputs = 2, .encoding = grid, .hidden = {64, 64}, .outputs = 3, .bias = bias};
  const HashGridEncoding volume{
      .levels = 16, .features = 2, .log2Entries = 19, .baseResolution = 16, .levelScale = 1.38};
  const ModelConfig nerf{.inputs = 3, .encoding = volume, .hidden = {64}, .outputs = 16, .bias = bias};
  const ModelConfig wide{.inputs = 32, .hidden = std::vector(4, 256), .outputs = 16};
  const ModelConfig deep{.inputs = 32, .hidden = std::vector(8, 128), .outputs = 16};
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
      {.name = "hash-train", .work = Work::Train, .model = hash, .batch = 1 << 18, .loss = LossKind::RelativeL2},
      {"hash-infer-random", Work::Infer, hash, 1 << 22},
      {"hash-infer-raster", Work::InferRaster, hash, 1 << 22},
      {"nerf-train", Work::Train, nerf, 1 << 18},
      {"nerf-infer", Work::Infer, nerf, 1 << 22},
      {"train-256", Work::Train, wide, 1 << 18},
      {"infer-256", Work::Infer, wide, 1 << 22},
      {"train-deep", Work::Train, deep, 1 << 18},
      {"infer-deep", Work::Infer, deep, 1 << 22},
  };
  if (!forCpu) return all;
  for (Workload& workload : all) {
    workload.batch = std::min<std::size_t>(workload.batch, workload.trains() ? 1 << 14 : 1 << 18);
    workload.inputType = workload.outputType = DataType::Float32;
  }
  return all;
}

std::vector<Workload> workloadsOf(const ModelConfig& model, std::size_t batch) {
  return {{"infer", Work::Infer, model, batch}, {"train", Work::Train, model, batch}};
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
      workload.model.inputs * sizeOf(workload.inputType) + workload.model.outputs * sizeOf(workload.outputType);
  return static_cast<double>(workload.batch) * std::max(2 * static_cast<double>(multiplyAdds) / ceilings.flopsPerSecond,
                                                        static_cast<double>(bytes) / ceilings.bytesPerSecond);
}

}  // namespace minidxnn::cli::bench

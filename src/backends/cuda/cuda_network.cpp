#include "backends/cuda/cuda_network.hpp"

#include "backends/cuda/device_model.hpp"

namespace minidxnn::cuda {
namespace {

class CudaNetwork final : public detail::BackendNetwork {
 public:
  CudaNetwork(Gpu& gpu, const ModelLayout& layout) : gpu_(gpu), model_(gpu, layout), scale_(gpu, 1) {}

  void setParameters(const float* parameters, Stream stream) override {
    const Gpu::Scope scope(gpu_);
    model_.pack(parameters, {}, stream);
  }

  void infer(ConstArray inputs, Array outputs, std::size_t batch, Stream stream) override {
    const Gpu::Scope scope(gpu_);
    model_.run(Purpose::Infer, {}, {batch, inputs, outputs, {}}, {.outputs = outputs.data}, stream);
  }

  void backward(ConstArray inputs, ConstArray outputGradients, float* parameterGradients, Array inputGradients,
                std::size_t batch, Stream stream) override {
    const Gpu::Scope scope(gpu_);
    gpu_.requireReachable(parameterGradients, "the parameter gradients");
    const Batch arrays{batch, inputs, outputGradients, inputGradients};
    const PassArguments arguments{.scale = scale_.data(),
                                  .tableGradients = parameterGradients != nullptr ? model_.tableGradients() : nullptr};
    // The slope of any other activation can be of any size, so only running the network tells the deltas'.
    if (model_.layout().config.outputActivation == Activation::Identity) {
      model_.calibrateFrom(outputGradients, scale_.data(), stream);
    } else {
      model_.calibrateByTrial(Purpose::Backward, {}, arrays, arguments, stream);
    }

    const GradientArguments gradients = model_.run(Purpose::Backward, {}, arrays, arguments, stream);
    if (parameterGradients == nullptr) return;
    gpu_.launch(collect_, {model_.parameterBlocks(), 1}, stream, model_.parameterArguments(parameterGradients),
                gradients);
  }

 private:
  Gpu& gpu_;
  DeviceModel model_;
  DeviceArray<LossScale> scale_;
  Kernel collect_ = model_.parameterKernel("collectGradients");
};

}  // namespace

std::unique_ptr<detail::BackendNetwork> makeNetwork(Gpu& gpu, const ModelLayout& layout) {
  return std::make_unique<CudaNetwork>(gpu, layout);
}

}  // namespace minidxnn::cuda

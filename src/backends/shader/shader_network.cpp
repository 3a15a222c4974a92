#include "backends/shader/shader_network.hpp"

#include <optional>

#include "backends/shader/gradients.hpp"

namespace minidxnn::shader {
namespace {

class ShaderNetwork final : public detail::BackendNetwork {
 public:
  ShaderNetwork(Context& context, const ModelLayout& layout) : context_(context), model_(context, layout) {}

  void setParameters(const float* parameters, Stream /*stream*/) override { model_.pack(parameters); }

  void infer(ConstArray inputs, Array outputs, std::size_t batch, Stream /*stream*/) override {
    model_.run(Pass::Inference, {batch, inputs, outputs});
  }

  void backward(ConstArray inputs, ConstArray outputGradients, float* parameterGradients, Array inputGradients,
                std::size_t batch, Stream /*stream*/) override {
    const ModelLayout& layout = model_.plan().layout;
    if (!gradients_) gradients_.emplace(context_, model_, std::vector<float>(layout.config.outputs, 1));
    // Whatever may throw comes first, so that no gradients are left behind for the next call to add to.
    compute::Pipeline& collect = context_.kernel("collect.hlsl");
    if (parameterGradients != nullptr) {
      context_.locate({parameterGradients, layout.parameterCount(), DataType::Float32, Memory::Device});
    }

    const Batch arrays{batch, inputs, outputGradients, inputGradients};
    gradients_->calibrate(arrays, {.lossKind = kGradientsGiven});
    do {
      gradients_->sum(arrays, {.lossKind = kGradientsGiven});
      model_.runOverParameters(collect, parameterGradients, {}, gradients_->registers());
    } while (gradients_->backOffAfterOverflow());
  }

  void doubleBackward(const DoubleBackward& /*arrays*/, std::size_t /*batch*/, Stream /*stream*/) override {
    throw DeviceError("a device that runs shaders has no second derivatives; use cpu or cuda");
  }

 private:
  Context& context_;
  DeviceModel model_;
  std::optional<Gradients> gradients_;  ///< Most networks never need them.
};

}  // namespace

std::unique_ptr<detail::BackendNetwork> makeNetwork(Context& context, const ModelLayout& layout) {
  return std::make_unique<ShaderNetwork>(context, layout);
}

}  // namespace minidxnn::shader

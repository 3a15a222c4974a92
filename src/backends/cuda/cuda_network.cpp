#include "backends/cuda/cuda_network.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cuda/device_model.hpp"

namespace minidxnn::cuda {
namespace {

/// Roughly the most that an encoded value changes for a unit of an input, if features are up to 1; and at least 1.
float steepestSlope(const EncodingLayout& encoding) {
  constexpr float kStep = 0.0931F;  // Its multiples fall on no wave's crests alone.
  float steepest = 1;
  for (const GridComponent& grid : encoding.grids) steepest = std::max(steepest, grid.levels.back().cells);
  for (const FormulaComponent& component : encoding.formulas) {
    for (int column = 0; column < component.columns; ++column) {
      for (int point = 1; point <= 10; ++point) {
        const float x = kStep * static_cast<float>(point);
        steepest = std::max(steepest, std::abs(formulas::formulaDerivative(component.formula, column, x, x, x, 0, -1)));
      }
    }
  }
  return steepest;
}

/// What the largest direction is scaled to: the inverse of the square root of the encoding's steepest slope, so that
/// the tangents of steep and of flat columns both stay in fp16's range; or less, if a tangent could otherwise pass 128.
float scaledPeakDirection(const EncodingLayout& encoding) {
  const int log2Slope = std::ilogb(steepestSlope(encoding));
  return std::ldexp(1.0F, -std::max(log2Slope / 2, log2Slope - 6));
}

class CudaNetwork final : public detail::BackendNetwork {
 public:
  CudaNetwork(Gpu& gpu, const ModelLayout& layout) : gpu_(gpu), model_(gpu, layout), scale_(gpu, 4) {}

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

    collect(model_.run(Purpose::Backward, {}, arrays, arguments, stream), parameterGradients, stream);
  }

  void doubleBackward(const DoubleBackward& given, std::size_t batch, Stream stream) override {
    if (given.parameterDirections.data != nullptr) {
      throw DeviceError("cuda differentiates the input gradients, but not the parameter gradients; use cpu for those");
    }
    const Gpu::Scope scope(gpu_);
    auto* const parameterGradients = static_cast<float*>(given.parameterGradients.data);
    gpu_.requireReachable(parameterGradients, "the parameter gradients");
    const Batch arrays{batch,
                       given.inputs,
                       given.outputGradients,
                       given.inputGradients,
                       given.inputDirections,
                       given.valueGradients,
                       given.outputDirections};
    const auto peakOf = [&](ConstArray array, int slot) -> const LossScale* {
      if (array.data == nullptr) return nullptr;
      model_.calibrateFrom(array, scale_.data() + slot, stream);
      return scale_.data() + slot;
    };
    const DirectionScale direction{peakOf(given.inputDirections, 1), scaledPeakDirection_};
    const PassArguments arguments{.scale = scale_.data(),
                                  .tableGradients = parameterGradients != nullptr ? model_.tableGradients() : nullptr,
                                  .secondOrder = {.direction = direction}};
    if (model_.layout().config.outputActivation == Activation::Identity) {
      const LossScale* const ofTangents = peakOf(given.outputGradients, 2);
      const LossScale* const ofValues = peakOf(given.valueGradients, 3);
      gpu_.launch(calibrateSecondOrder_, {1, 1}, stream, direction, ofTangents, ofValues, scale_.data());
    } else {
      model_.calibrateByTrial(Purpose::DoubleBackward, {}, arrays, arguments, stream);
    }
    collect(model_.run(Purpose::DoubleBackward, {}, arrays, arguments, stream), parameterGradients, stream);
  }

 private:
  void collect(const GradientArguments& gradients, float* parameterGradients, Stream stream) {
    if (parameterGradients != nullptr) model_.collect(gradients, parameterGradients, stream);
  }

  Gpu& gpu_;
  DeviceModel model_;
  DeviceArray<LossScale> scale_;  ///< That of the pass, and then the peaks of a second-order pass's three given arrays.
  float scaledPeakDirection_ = scaledPeakDirection(model_.layout().encoding);
  Kernel calibrateSecondOrder_ = model_.parameterKernel("calibrateSecondOrder");
};

}  // namespace

std::unique_ptr<detail::BackendNetwork> makeNetwork(Gpu& gpu, const ModelLayout& layout) {
  return std::make_unique<CudaNetwork>(gpu, layout);
}

}  // namespace minidxnn::cuda

// CMakeLists.txt compiles this once for each matrix path, and names the function in NETWORKS.

#include "compiled_networks.hpp"

#include "minidxnn/hlsl/mlp.hlsl"

namespace minidxnn::test {
namespace {

#include "hlsl/network_kernels.hlsli"

#ifdef MINIDXNN_WAVE_SIZE
constexpr uint kWaveSize = MINIDXNN_WAVE_SIZE;
constexpr uint kGroupSize = MINIDXNN_WAVE_SIZE * MINIDXNN_WAVES_PER_GROUP;
#else
constexpr uint kWaveSize = 0;
constexpr uint kGroupSize = 0;
#endif

constexpr DataType kF16 = DataType::Float16;
constexpr DataType kF32 = DataType::Float32;

MatrixLayout hostLayout(dx::linalg::MatrixLayoutEnum layout) {
  return layout == dx::linalg::MatrixLayout::OuterProductOptimal ? MatrixLayout::OuterProductOptimal
                                                                 : static_cast<MatrixLayout>(layout);
}

#define DESCRIPTION_OF(layers, in, width, out, type, gradientType, layout, linearLayout, hasBias, hiddenKind, \
                       lastKind, ...)                                                                         \
  ModelConfig{.inputs = (in),                                                                                 \
              .hidden = std::vector<int>((layers)-1, width),                                                  \
              .outputs = (out),                                                                               \
              .hiddenActivation = Activation::hiddenKind,                                                     \
              .outputActivation = Activation::lastKind,                                                       \
              .hiddenFrequency = kHiddenFrequency,                                                            \
              .outputFrequency = kOutputFrequency,                                                            \
              .bias = (hasBias)},                                                                             \
      PackingOptions{k##type, k##type, hostLayout(CHOSEN_LAYOUT(layout, linearLayout)), __VA_ARGS__,          \
                     &MatrixConverter::emulated()},                                                           \
      k##gradientType

template <typename Chosen>
CompiledNetwork compiled(const char* row, ModelConfig config, PackingOptions packing, DataType gradientType) {
  return {row,
          std::move(config),
          packing,
          gradientType,
          Chosen::forward,
          Chosen::forwardEach,
          Chosen::backward,
          Chosen::forwardBackward,
          kWaveSize,
          kGroupSize};
}

}  // namespace

std::vector<CompiledNetwork> NETWORKS() {
#define SHAPE(...) compiled<KERNELS_OF(__VA_ARGS__)>(#__VA_ARGS__, DESCRIPTION_OF(__VA_ARGS__)),
  return {
#include "hlsl/shapes.hlsli"
  };
}

}  // namespace minidxnn::test

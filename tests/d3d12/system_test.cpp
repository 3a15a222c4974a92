// The helpers on this machine's own Direct3D 12, if it has one. The engine's suite runs shaders on it.

#include "backends/shader/d3d12/resources.hpp"
#include "fixtures.hpp"

namespace minidxnn::test {
namespace {

TEST(D3d12System, UploadsAModelThatReadsBackTheSame) {
  std::optional<d3d12::Runtime> runtime;
  const std::string absent = errorOf([&] {
    const d3d12::Runtime loaded = d3d12::loadRuntime();
    if (!loaded.gpus().empty()) runtime = loaded;
  });
  if (!runtime) GTEST_SKIP() << "Direct3D 12 has no GPU here: " << absent;
  Engine engine(*runtime);
  if (!engine.device) GTEST_SKIP() << "the first GPU has no Direct3D 12";
  const Model model = countingModel({.inputs = 2, .hidden = {64, 64}, .outputs = 3, .bias = false});
  const auto uploaded = d3d12::upload(*engine.device, *engine.list, model, {.layout = MatrixLayout::MulOptimal});
  const auto converter = d3d12::createConverter(*engine.device);
  EXPECT_EQ(uploaded.matrixLayout, converter ? MatrixLayout::MulOptimal : MatrixLayout::RowMajor);

  const std::size_t bytes = uploaded.layout.weightBytes;
  const auto readback = d3d12::createBuffer(*engine.device, D3D12_HEAP_TYPE_READBACK, bytes);
  const D3D12_RESOURCE_BARRIER barrier = d3d12::transition(
      *uploaded.weights, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE | D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE,
      D3D12_RESOURCE_STATE_COPY_SOURCE);
  engine.list->ResourceBarrier(1, &barrier);
  engine.list->CopyBufferRegion(readback.get(), 0, uploaded.weights.get(), 0, bytes);
  engine.run();

  void* mapped = nullptr;
  ASSERT_EQ(readback->Map(0, nullptr, &mapped), S_OK);
  const PackingOptions options{.layout = uploaded.matrixLayout, .converter = converter.get()};
  EXPECT_TRUE(unpack(model.config(), options, {static_cast<std::byte*>(mapped), bytes}, {}) == model);
}

}  // namespace
}  // namespace minidxnn::test

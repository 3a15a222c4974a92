// The other tests rely on the recorder to object. These break its rules one at a time, and see that it does.

#include "backends/shader/d3d12/resources.hpp"
#include "fixtures.hpp"

namespace minidxnn::test {
namespace {

/// A valid conversion, and what surrounds it.
struct Attempt {
  preview::Conversion conversion{.to = {128, 2, 0, 8, 8, preview::Type::Float16},
                                 .from = {128, preview::Type::Float16, 0, 16}};
  D3D12_RESOURCE_STATES fromState = D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE;
  D3D12_RESOURCE_STATES toState = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
  D3D12_RESOURCE_STATES firstState = D3D12_RESOURCE_STATE_COMMON;
  D3D12_COMMAND_LIST_TYPE list = D3D12_COMMAND_LIST_TYPE_COMPUTE;
  int times = 1;
  bool releasesEarly = false;
};

Strings faultsOf(Attempt attempt) {
  Recorder recorder;
  Engine engine(recorder.runtime(), attempt.list);
  auto from = d3d12::createBuffer(*engine.device, D3D12_HEAP_TYPE_DEFAULT, 256);
  const auto to = d3d12::createBuffer(*engine.device, D3D12_HEAP_TYPE_DEFAULT, 256);
  const std::array barriers{d3d12::transition(*from, attempt.firstState, attempt.fromState),
                            d3d12::transition(*to, D3D12_RESOURCE_STATE_COMMON, attempt.toState)};
  engine.list->ResourceBarrier(2, barriers.data());
  attempt.conversion.fromAddress += from->GetGPUVirtualAddress();
  attempt.conversion.toAddress += to->GetGPUVirtualAddress();
  const auto command = d3d12::queryInterface<preview::ConvertCommand>(*engine.list, preview::kConvertCommandId);
  for (int i = 0; i < attempt.times; ++i) command->call(&attempt.conversion, 1);
  if (attempt.releasesEarly) from.reset();
  engine.run();
  return std::exchange(recorder.faults, {});
}

TEST(D3d12Recorder, ObjectsToEachBrokenRuleOfAConversion) {
  EXPECT_EQ(faultsOf({}), Strings{});
  const std::pair<void (*)(Attempt&), std::string_view> cases[] = {
      {[](Attempt& a) { a.conversion.toAddress = 64; }, "DestVA"},
      {[](Attempt& a) { a.conversion.toAddress = 256; }, "reaches outside b2"},
      {[](Attempt& a) { a.conversion.to.size = 136; }, "DestSize is no multiple"},
      {[](Attempt& a) { a.conversion.to.size = 112; }, "DestSize is less"},
      {[](Attempt& a) { a.conversion.to.layout = 0; }, "DestStride"},
      {[](Attempt& a) { a.conversion.from.stride = 17; }, "SrcStride"},
      {[](Attempt& a) { a.conversion.from.size = 64; }, "SrcSize"},
      {[](Attempt& a) { a.conversion.from.type = preview::Type::Float32; }, "changes the type"},
      {[](Attempt& a) { a.fromState = D3D12_RESOURCE_STATE_COPY_SOURCE; }, "b1 is used as NON_PIXEL"},
      {[](Attempt& a) { a.toState = D3D12_RESOURCE_STATE_COPY_DEST; }, "b2 is used as UAV"},
      {[](Attempt& a) { a.firstState = D3D12_RESOURCE_STATE_COPY_DEST; }, "a state that b1 is not in"},
      {[](Attempt& a) { a.list = D3D12_COMMAND_LIST_TYPE_BUNDLE; }, "only direct and compute lists"},
      {[](Attempt& a) { a.times = 2; }, "no barrier follows"},
      {[](Attempt& a) { a.releasesEarly = true; }, "released while work used it"},
  };
  for (const auto& [change, fault] : cases) {
    Attempt attempt;
    change(attempt);
    const Strings faults = faultsOf(attempt);
    EXPECT_TRUE(says(faults.empty() ? "no fault" : faults[0], fault));
  }
}

TEST(D3d12Recorder, ObjectsToExperimentalFeaturesAfterADevice) {
  Recorder recorder;
  const Engine engine(recorder.runtime());
  const d3d12::Session late(recorder.runtime());
  EXPECT_EQ(std::exchange(recorder.faults, {}),
            Strings{"experimental features are enabled after a device was created"});
}

}  // namespace
}  // namespace minidxnn::test

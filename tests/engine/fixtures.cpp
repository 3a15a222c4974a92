#include "engine/fixtures.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <set>

#include "engine/model_cases.hpp"
#include "model/formulas.hpp"
#include "model/layout.hpp"

namespace minidxnn::test {
namespace {

constexpr std::size_t kGuardZone = 1024;
constexpr float kGuardValue = std::numeric_limits<float>::quiet_NaN();

bool runsAllShaders() { return std::getenv("MINIDXNN_TEST_ALL_SHADERS") != nullptr; }

/// Each model costs a device that runs shaders two compilations on each path, so the paths share the cases out. Each
/// list has every kind of encoding and array, and every optimizer.
bool isChosenFor(const Target& target, const std::string& caseName) {
  using Cases = std::map<std::string, std::set<std::string>>;
  // clang-format off
  static const Cases kOnGpus{
      {"thread", {"Small", "Width32", "Hash2dWrap", "OneWeight", "NoHiddenLayer", "Width64", "Uv", "Positional3d",
                  "Hash2dClamp", "Radiance", "SkipOfInputs", "SinesByLayer", "ThreeOf256"}},
      {"wave", {"Small", "Width32", "Hash2dWrap", "NoHiddenLayer", "Width64", "Uv", "Positional1d", "Dense2dClamp",
                "Hash1dClamp", "Waves", "PaddedInputs", "SkipOfInputs", "Distance", "ThreeOf256"}},
      {"plain", {"Small", "Width32", "Hash2dWrap", "OneWeight", "Dense1dWrap", "Dense3dWrap", "Hash3dWrap",
                 "GridsSideBySide", "Smooth4dWrap", "SkipOf32Inputs", "Squareplus", "ThreeOf256"}}};
  static const Cases kInSoftware{
      {"emulated_thread", {"Small", "Hash2dWrap", "SkipOfInputs"}},
      {"emulated_wave", {"NoHiddenLayer", "Small"}},
      {"emulated_plain", {"Small", "Positional3d", "Hash1dClamp", "GridsSideBySide"}},
      {"vulkan_plain", {"OneWeight", "Dense1dWrap"}}};
  // clang-format on
  const Cases& cases = target.software ? kInSoftware : kOnGpus;
  const auto found = cases.find(target.software ? target.name() : target.path);
  return found != cases.end() && found->second.contains(caseName);
}

std::string asIdentifier(std::string name) {
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

/// The other tests leave out a device that is not available. This one says so, and why.
class ListedDevice : public testing::TestWithParam<DeviceInfo> {};

TEST_P(ListedDevice, OpensOnEachOfItsPaths) {
  const DeviceInfo& listed = GetParam();
  if (!listed.available) {
    EXPECT_THROWS_WITH(Device{listed.name}, DeviceError, listed.description);
    GTEST_SKIP() << "no test runs on " << listed.name << ": " << listed.description;
  }
  ASSERT_FALSE(listed.paths.empty());
  for (const std::string& path : listed.paths) {
    const Device device(listed.name, {.path = path});
    EXPECT_EQ(device.info().name, listed.name);
    EXPECT_EQ(device.info().paths.front(), path);
  }
}

INSTANTIATE_TEST_SUITE_P(On, ListedDevice, testing::ValuesIn(listDevices()),
                         [](const auto& each) { return asIdentifier(each.param.name); });

}  // namespace

std::string Target::name() const { return asIdentifier(device + "_" + path); }

const Device& Target::open() const {
  // Never closed: a driver may have shut down before static objects are destroyed.
  static auto& opened = *new std::map<std::string, Device>;
  return opened.try_emplace(name(), device, DeviceOptions{.path = path}).first->second;
}

std::string Target::whyNot(const std::string& caseName) const {
  if (runsShaders() && std::holds_alternative<QuantizedGridEncoding>(modelCase(caseName).model.encoding)) {
    return "mlp.hlsl has no quantised grids";
  }
  if (runsShaders() && !runsAllShaders() && !isChosenFor(*this, caseName)) {
    return "each path of the shaders runs only some models, unless MINIDXNN_TEST_ALL_SHADERS is set";
  }
  return {};
}

std::ostream& operator<<(std::ostream& stream, const Target& target) { return stream << target.name(); }

const std::vector<Target>& allTargets() {
  static const std::vector<Target> targets = [] {
    std::vector<Target> found;
    for (const DeviceInfo& info : listDevices()) {
      if (!info.available) continue;
      for (const std::string& path : info.paths) {
        const bool slow = info.software && info.name != "emulated" && path == "wave";  // For lavapipe to compile.
        if (!slow || runsAllShaders()) found.push_back({info.name, path, info.software});
      }
    }
    return found;
  }();
  return targets;
}

std::vector<Target> targetsOf(const std::string& caseName) {
  std::vector<Target> targets = allTargets();
  std::erase_if(targets, [&](const Target& target) { return !target.whyNot(caseName).empty(); });
  return targets;
}

std::vector<Target> fastTargets() {
  std::vector<Target> targets = allTargets();
  std::erase_if(targets, [](const Target& target) {
    return target.device == "reference" || (target.software && !runsAllShaders());
  });
  return targets;
}

float Random::between(float low, float high) {
  return low + (high - low) * (formulas::centredUniform(formulas::randomBits(key_, index_++)) + 0.5F);
}

Floats Random::floats(std::size_t count, float low, float high) {
  Floats values(count);
  for (float& value : values) value = between(low, high);
  return values;
}

Floats Random::halves(std::size_t count, float low, float high) {
  Floats values = floats(count, low, high);
  for (float& value : values) value = roundedToHalf(value);
  return values;
}

float roundedToHalf(float value) { return fromHalf(toHalf(value)); }

Model randomModel(const ModelConfig& config) {
  Model model(config, 1);
  Random random(2);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    // More often positive, so that a layer of one rectifier is not dead.
    for (float& bias : model.biases(layer)) bias = random.between(-0.1F, 0.3F);
  }
  for (float& value : model.encodingParameters()) value = random.between(-1, 1);
  for (float& value : model.parameters()) value = roundedToHalf(value);
  return model;
}

TexelData randomImage(int width, int height, int mips, int channels) {
  Random random(3);
  TexelData image{.width = width, .height = height, .mips = mips, .channels = channels};
  for (const float code : random.floats(texelCount(width, height, mips) * channels, 0, 65535)) {
    image.codes.push_back(static_cast<std::uint16_t>(code));
  }
  image.scale = random.floats(channels, 1e-5F, 2e-5F);
  image.offset = random.floats(channels, -0.2F, 0.2F);
  return image;
}

Floats repeated(const Floats& pattern, std::size_t size) {
  Floats values;
  values.reserve(size + pattern.size());
  while (values.size() < size) values.insert(values.end(), pattern.begin(), pattern.end());
  values.resize(size);
  return values;
}

Floats infer(const Device& device, const Model& model, const Floats& inputs) {
  Floats outputs(inputs.size() / model.config().inputs * model.config().outputs, kGuardValue);
  Network(device, model).infer(inputs, outputs);
  return outputs;
}

Floats parametersOf(const Trainer& trainer) {
  const Model model = trainer.model();
  return {model.parameters().begin(), model.parameters().end()};
}

TrainerState stateOf(const Trainer& trainer) {
  const ScratchFolder folder;
  trainer.saveCheckpoint(folder / "state.mdxn");
  return readCheckpoint(folder / "state.mdxn").state;
}

GuardedArray::GuardedArray(const Device& device, std::span<const float> values, DataType type, Placement placement)
    : device_(device),
      first_(kGuardZone + placement.offset),
      size_(values.size()),
      host_(first_ + size_ + kGuardZone),
      buffer_(device, host_.size(), type),
      whole_(placement.memory == Memory::Host ? Array(host_.data(), host_.size(), type, Memory::Host)
                                              : buffer_.array()) {
  Floats floats(host_.size(), kGuardValue);
  std::copy(values.begin(), values.end(), &floats[first_]);
  std::vector<std::uint16_t> halves(type == DataType::Float16 ? floats.size() : 0);
  std::transform(floats.data(), floats.data() + halves.size(), halves.begin(), toHalf);
  device.copy(halves.empty() ? ConstArray(floats) : ConstArray(halves.data(), halves.size(), type, Memory::Host),
              whole_);
}

GuardedArray::GuardedArray(const Device& device, std::size_t size, DataType type, Placement placement)
    : GuardedArray(device, Floats(size, kGuardValue), type, placement) {}

Floats GuardedArray::read() const {
  Floats floats(whole_.size);
  if (whole_.type == DataType::Float32) {
    device_.copy(whole_, floats);
  } else {
    std::vector<std::uint16_t> halves(whole_.size);
    device_.copy(whole_, {halves.data(), halves.size(), whole_.type, Memory::Host});
    std::transform(halves.begin(), halves.end(), floats.begin(), fromHalf);
  }
  const float* first = &floats[first_];
  const auto intact = [](float value) { return std::isnan(value); };
  EXPECT_TRUE(std::all_of(first - first_, first, intact)) << "a write before the array's start";
  EXPECT_TRUE(std::all_of(first + size_, first + size_ + kGuardZone, intact)) << "a write past the array's end";
  return {first, first + size_};
}

}  // namespace minidxnn::test

#include "bench_measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>

#include "bench_data.hpp"
#include "bench_warm_up.hpp"

namespace minidxnn::cli::bench {
namespace {

/// Calls are queued back to back for a few milliseconds at a time, so that waiting for the device adds next to nothing.
Measurement timeCalls(const Device& device, const std::function<void()>& call) {
  constexpr double kRepeatSeconds = 0.004;
  constexpr double kBudgetSeconds = 1;
  constexpr std::size_t kFewestRepeats = 5;
  constexpr std::size_t kMostRepeats = 31;

  int calls = 1;
  const auto repeat = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    device.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  repeat();  // Compiles and allocates.
  const auto lengthen = [&] {
    while (std::min(repeat(), repeat()) < kRepeatSeconds) calls *= 2;
  };
  lengthen();
  warmUp(device, repeat);
  lengthen();

  std::vector<double> times;
  for (double spent = 0; times.size() < kFewestRepeats || (times.size() < kMostRepeats && spent < kBudgetSeconds);) {
    spent += times.emplace_back(repeat());
  }
  std::sort(times.begin(), times.end());
  const auto quartile = [&](std::size_t which) { return times[(times.size() - 1) * which / 4]; };
  return {.seconds = quartile(2) / calls, .spread = (quartile(3) - quartile(1)) / quartile(2)};
}

double relativeError(const std::vector<float>& actual, const std::vector<float>& expected) {
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / norm);
}

/// Some times the rounding of a layer, 2^-11 in fp16 and 2^-24 in fp32. Gradients also differ wherever rounding moves a
/// rectifier across zero, and fp32 places a coordinate within a fine grid's cell to only 2^-12.
double allowedError(const Device& device, const Workload& workload) {
  if (device.info().gpu || device.info().runsShaders) return workload.trains() ? 2e-2 : 4e-3;
  return workload.trains() || !std::holds_alternative<NoEncoding>(workload.model.encoding) ? 1e-3 : 1e-5;
}

/// The samples of an array from `first` on.
ConstArray samplesOf(const Buffer& buffer, int width, std::size_t first, std::size_t count) {
  return buffer.array().slice(first * width, count * width);
}

Buffer randomInputs(const Device& device, const Workload& workload, std::size_t samples) {
  const bool coordinates = workload.model.inputs <= 3 || !std::holds_alternative<NoEncoding>(workload.model.encoding);
  return randomBuffer(device, samples * workload.model.inputs, workload.inputType, coordinates ? 0.0F : -1.0F, 1);
}

Measurement measureInference(const Device& device, const Workload& workload, const Model& model) {
  const Buffer inputs = workload.work == Work::InferRaster ? rasterBuffer(device, workload.batch)
                                                           : randomInputs(device, workload, workload.batch);
  const Buffer outputs(device, workload.batch * workload.model.outputs, workload.outputType);
  Network network(device, model);
  Measurement result = timeCalls(device, [&] { network.infer(inputs, outputs); });

  poison(device, outputs);
  network.infer(inputs, outputs);
  constexpr std::size_t kRuns = 60;
  constexpr std::size_t kRunLength = 17;
  std::vector<float> checkedInputs;
  std::vector<float> actual;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t first = (workload.batch - kRunLength) * run / (kRuns - 1);
    download(device, samplesOf(inputs, workload.model.inputs, first, kRunLength), checkedInputs);
    download(device, samplesOf(outputs, workload.model.outputs, first, kRunLength), actual);
  }
  std::vector<float> expected(actual.size());
  Network(Device("reference"), model).infer(checkedInputs, expected);
  result.relativeError = relativeError(actual, expected);
  return result;
}

/// The change that one step makes. A large epsilon makes Adam's follow the size of the gradient and not only its sign,
/// and a large rate lifts it far above the rounding of the parameters.
std::vector<float> changeAfterStep(const Device& device, const Workload& workload, const Model& model,
                                   ConstArray inputs, ConstArray targets) {
  Trainer trainer(device, model, {.loss = {workload.loss}, .optimizer = {.learningRate = 1e4F, .epsilon = 100}});
  trainer.step(inputs, targets);
  const Model after = trainer.model();
  std::vector<float> change(model.parameters().size());
  std::transform(after.parameters().begin(), after.parameters().end(), model.parameters().begin(), change.begin(),
                 std::minus<>());
  return change;
}

/// A step of the size that is timed, on shuffled copies of a few samples, has the mean gradient of those few. So the
/// reference, which is slow, needs only them.
double errorOfStep(const Device& device, const Workload& workload, const Model& model, const Buffer& inputs,
                   const Buffer& targets) {
  std::size_t few = 4096;
  while (workload.batch % few != 0) --few;
  const int inputWidth = workload.model.inputs;
  const int outputWidth = workload.model.outputs;
  std::vector<float> fewInputs;
  std::vector<float> fewTargets;
  download(device, samplesOf(inputs, inputWidth, 0, few), fewInputs);
  download(device, samplesOf(targets, outputWidth, 0, few), fewTargets);
  const Buffer allInputs = shuffledCopies(device, fewInputs, inputWidth, workload.batch, workload.inputType);
  const Buffer allTargets = shuffledCopies(device, fewTargets, outputWidth, workload.batch, workload.outputType);
  return relativeError(changeAfterStep(device, workload, model, allInputs, allTargets),
                       changeAfterStep(Device("reference"), workload, model, fewInputs, fewTargets));
}

Measurement measureTraining(const Device& device, const Workload& workload, const Model& model) {
  // Steps take turns among enough batches that none is still in a cache when it comes round again.
  constexpr std::size_t kRotatedBytes = std::size_t{160} << 20;
  const int inputWidth = workload.model.inputs;
  const int outputWidth = workload.model.outputs;
  const std::size_t sampleBytes = inputWidth * sizeOf(workload.inputType) + outputWidth * sizeOf(workload.outputType);
  const std::size_t samples = (kRotatedBytes / sampleBytes / workload.batch + 1) * workload.batch;
  const Buffer inputs = randomInputs(device, workload, samples);
  const Buffer targets = randomBuffer(device, samples * outputWidth, workload.outputType, 0, 1);

  Trainer trainer(device, model, {.loss = {workload.loss}});
  std::size_t turn = 0;
  Measurement result = timeCalls(device, [&] {
    const std::size_t first = turn++ * workload.batch % samples;
    trainer.step(samplesOf(inputs, inputWidth, first, workload.batch),
                 samplesOf(targets, outputWidth, first, workload.batch));
  });
  // A few skipped steps are how fp16 finds its scale. Many would flatter the time.
  if (const TrainingStatus status = trainer.status(); status.skippedSteps * 50 > status.steps) {
    result.fault = fmt::format("{} of {} steps were skipped", status.skippedSteps, status.steps);
  }
  result.relativeError = errorOfStep(device, workload, model, inputs, targets);
  return result;
}

}  // namespace

Measurement measure(const Device& device, const Workload& workload, const Ceilings& ceilings) {
  const Model model = randomModel(workload.model);
  Measurement result = (workload.trains() ? measureTraining : measureInference)(device, workload, model);
  result.workload = workload.name;
  result.floorSeconds = floorSeconds(workload, ceilings);
  if (const double allowed = allowedError(device, workload); !(result.relativeError <= allowed)) {
    result.fault = fmt::format("the relative error is {:.1e}, but rounding explains at most {:.0e}",
                               result.relativeError, allowed);
  }
  return result;
}

}  // namespace minidxnn::cli::bench

#include "backends/cuda/device_model.hpp"

#include <algorithm>
#include <cstdint>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

std::vector<MipTable> mipTablesOf(const EncodingLayout& encoding) {
  std::vector<MipTable> tables;
  for (int mip = 0; encoding.latents && mip < encoding.latents->mips; ++mip) {
    for (const LatentGridLayout& latents : encoding.latents->grids) {
      const LatentTable& table = latents.tables[mip / latents.grid.mipsPerTable];
      tables.push_back({table.cellsX, table.cellsY, static_cast<unsigned>(table.offset)});
    }
  }
  return tables;
}

bool areAligned(std::initializer_list<const void*> addresses) {
  return std::ranges::all_of(addresses,
                             [](const void* each) { return reinterpret_cast<std::uintptr_t>(each) % 16 == 0; });
}

/// The blocks for a loop over `count` things: at most a few times what the GPU holds at once.
std::size_t loopBlocks(const Gpu& gpu, std::size_t count) {
  return std::min(divideUp(count, kParameterThreads), std::size_t{12} * gpu.multiprocessors());
}

/// Of a kernel that has some blocks for the layers and then some for the tables.
std::size_t parameterBlocks(const Gpu& gpu, const ParameterArguments& model) {
  return model.layerBlocks() + loopBlocks(gpu, model.tableSize);
}

}  // namespace

DeviceModel::DeviceModel(Gpu& gpu, ModelLayout layout)
    : gpu_(gpu),
      layout_(std::move(layout)),
      packed_(layout_),
      parameterOfSlot_(gpu, packed_.parameterOfSlot(layout_)),
      weights_(gpu, packed_.slots),
      tables_(gpu, layout_.encoding.parameterCount),
      mipTables_(gpu, mipTablesOf(layout_.encoding)) {}

ParameterArguments DeviceModel::parameterArguments(float* parameters, const LatentView& view) const {
  return {.parameters = parameters,
          .parameterOfSlot = parameterOfSlot_.data(),
          .weights = weights_.data(),
          .tables = tables_.data(),
          .slots = static_cast<unsigned>(packed_.slots),
          .log2SlotsPerBlock = log2SlotsPerBlock(packed_.slots),
          .firstTableParameter = static_cast<unsigned>(layout_.layerParameterCount),
          .tableSize = static_cast<unsigned>(tables_.size()),
          .view = view};
}

Kernel DeviceModel::parameterKernel(const char* name) const {
  return gpu_.kernel(parametersSource(), name, kParameterThreads);
}

void DeviceModel::pack(const float* parameters, const LatentView& view, Stream stream) {
  gpu_.requireReachable(parameters, "the parameters");
  gpu_.launch(pack_, {loopBlocks(gpu_, weights_.size() + tables_.size()), 1}, stream,
              parameterArguments(const_cast<float*>(parameters), view));
}

GradientArguments DeviceModel::run(Purpose purpose, LossKind loss, const Batch& batch, PassArguments arguments,
                                   Stream stream) {
  gpu_.requireReachable(batch.inputs.data, "the inputs");
  gpu_.requireReachable(batch.outputs.data,
                        purpose == Purpose::Train ? "the targets" : "the outputs or their gradients");
  gpu_.requireReachable(batch.inputGradients.data, "the input gradients");
  gpu_.requireReachable(batch.inputDirections.data, "the input directions");
  gpu_.requireReachable(batch.valueGradients.data, "the value gradients");
  gpu_.requireReachable(batch.outputDirections.data, "the output directions");
  const PassKind kind{
      .purpose = purpose,
      .loss = loss,
      .inputType = batch.inputs.type,
      .outputType = batch.outputs.type,
      .inputGradients = batch.inputGradients.data != nullptr,
      .inputGradientType = batch.inputGradients.type,
      .inputDirectionType = batch.inputDirections.type,
      .valueGradientType = batch.valueGradients.type,
      .outputDirectionType = batch.outputDirections.type,
      .aligned = areAligned({batch.inputs.data, batch.outputs.data, batch.inputGradients.data,
                             batch.inputDirections.data, batch.valueGradients.data, batch.outputDirections.data})};

  arguments.inputs = batch.inputs.data;
  arguments.targets = batch.outputs.data;
  arguments.inputGradients = batch.inputGradients.data;
  arguments.secondOrder.inputDirections = batch.inputDirections.data;
  arguments.secondOrder.valueGradients = batch.valueGradients.data;
  arguments.secondOrder.outputDirections = batch.outputDirections.data;
  arguments.batch = static_cast<unsigned>(batch.size);
  arguments.weights = weights_.data();
  arguments.tables = tables_.data();
  arguments.mipTables = mipTables_.data();
  if (const auto& latents = layout_.encoding.latents) {
    arguments.imageWidth = latents->imageWidth;
    arguments.imageHeight = latents->imageHeight;
    arguments.mips = latents->mips;
  }
  if (batch.size >= kFewestSegmentedSamples * gpu_.multiprocessors()) {
    if (const auto& segmented = segmentedPass(kind)) return segmented->run(arguments, workspace_, stream);
  }
  const Pass& pass = passes_.try_emplace(kind, gpu_, layout_, packed_, kind).first->second;
  return pass.run(arguments, workspace_, stream);
}

const std::optional<SegmentedPass>& DeviceModel::segmentedPass(const PassKind& kind) {
  if (const auto known = segmentedPasses_.find(kind); known != segmentedPasses_.end()) return known->second;
  std::optional<SegmentedPass> pass;
  if (const std::vector<Segment> segments = planSegments(layout_, packed_, kind, gpu_.limits()); !segments.empty()) {
    pass.emplace(gpu_, layout_, packed_, kind, segments);
  }
  return segmentedPasses_.emplace(kind, std::move(pass)).first->second;
}

ParameterArguments DeviceModel::withoutSlices(ParameterArguments model) const {
  if (const auto level = workspace_.pendingLevels.firstLevel()) {
    model.tableSize = static_cast<unsigned>(layout_.encoding.grids[0].levels[*level].offset);
  }
  return model;
}

void DeviceModel::update(const ParameterArguments& model, const GradientArguments& gradients,
                         const OptimizerArguments& optimizer, Stream stream) {
  const ParameterArguments rest = withoutSlices(model);
  gpu_.launch(update_, {1 + parameterBlocks(gpu_, rest), 1}, stream, rest, gradients, optimizer);
  workspace_.pendingLevels.finish({SliceUse::Update, gradients.scale, model, optimizer}, stream);
}

void DeviceModel::collect(const GradientArguments& gradients, float* parameterGradients, Stream stream) {
  const ParameterArguments model = parameterArguments(parameterGradients);
  const ParameterArguments rest = withoutSlices(model);
  gpu_.launch(collect_, {parameterBlocks(gpu_, rest), 1}, stream, rest, gradients);
  workspace_.pendingLevels.finish({SliceUse::Collect, gradients.scale, model, {}}, stream);
}

long long* DeviceModel::tableGradients() {
  if (tableGradients_.size() < tables_.size()) tableGradients_ = {gpu_, tables_.size()};
  return tableGradients_.data();
}

void DeviceModel::calibrateByTrial(Purpose purpose, LossKind loss, const Batch& batch, PassArguments arguments,
                                   Stream stream) {
  gpu_.clear(arguments.scale, sizeof(LossScale), stream);
  arguments.tableGradients = nullptr;
  gpu_.launch(calibrate_, {1, 1}, stream, run(purpose, loss, batch, arguments, stream));
}

void DeviceModel::calibrateFrom(ConstArray deltas, LossScale* scale, Stream stream) {
  gpu_.requireReachable(deltas.data, "the gradients or directions given");
  const std::size_t blocks = loopBlocks(gpu_, divideUp(deltas.size, 8));  // A thread has eight loads in flight.
  gpu_.launch(calibrateFromPeak_, {blocks, 1}, stream, deltas.data, deltas.type == DataType::Float16, deltas.size,
              peakTally_.data(), scale);
}

}  // namespace minidxnn::cuda

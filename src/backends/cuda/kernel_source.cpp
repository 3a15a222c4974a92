#include "backends/cuda/kernel_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <numeric>
#include <set>

#include "backends/cuda/generated_header.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

using formulas::kindOf;

std::string launchPlan(bool wgmma, int strips, bool secondOrder = false) {
  GeneratedHeader header;
  header.constant("kWgmma", wgmma);
  header.constant("kStrips", strips);
  header.constant("kSecondOrder", secondOrder);
  return header.text();
}

/// The three forms of wgmma that product.cuh and weight_gradients.cuh use, for 64 x `columns` sums.
void addWgmma(GeneratedHeader& header, int columns, bool fp32) {
  const int registers = fp32 ? columns / 2 : columns / 4;
  std::vector<std::string> placeholders;
  placeholders.reserve(registers);
  for (int i = 0; i < registers; ++i) placeholders.push_back(fmt::format("%{}", i));
  const std::string instruction = fmt::format("wgmma.mma_async.sync.aligned.m64n{}k16.{}.f16.f16 {{{}}}", columns,
                                              fp32 ? "f32" : "f16", fmt::join(placeholders, ","));
  const std::string sums = fmt::format("{} (&sums)[{}][2]", fp32 ? "float2" : "Half2", columns / kCoreSide);
  const auto outputs = [&](char access) {
    std::vector<std::string> operands;
    operands.reserve(registers);
    for (int i = 0; i < registers; ++i) {
      operands.push_back(fp32
                             ? fmt::format("\"{}f\"(sums[{}][{}].{})", access, i / 4, i / 2 % 2, i % 2 == 0 ? 'x' : 'y')
                             : fmt::format("\"{}r\"(sums[{}][{}].bits)", access, i / 2, i % 2));
    }
    return fmt::format("{}", fmt::join(operands, ","));
  };

  const int next = registers;
  for (const bool adds : {false, true}) {
    header.line(fmt::format(
        R"(template <int kTransposed> INLINE void {}({}, const Half2* left, unsigned long long right) {{
  asm volatile("{}, {{%{},%{},%{},%{}}}, %{}, {:d}, 1, 1, %{};" : {}
    : "r"(left[0].bits), "r"(left[1].bits), "r"(left[2].bits), "r"(left[3].bits), "l"(right), "n"(kTransposed));
}})",
        adds ? "wgmmaAdd" : "wgmmaAssign", sums, instruction, next, next + 1, next + 2, next + 3, next + 4, adds,
        next + 5, outputs(adds ? '+' : '=')));
  }
  if (!fp32) return;
  header.line(fmt::format(R"(INLINE void wgmmaAddTransposed({}, unsigned long long left, unsigned long long right) {{
  asm volatile("{}, %{}, %{}, 1, 1, 1, 1, 1;" : {} : "l"(left), "l"(right));
}})",
                          sums, instruction, next, next + 1, outputs('+')));
}

std::string wgmmaShapes(std::set<int> widths) {
  widths.insert(kCoreSide);  // So that the names exist.
  GeneratedHeader header;
  for (const int columns : widths) {
    addWgmma(header, columns, false);
    addWgmma(header, columns, true);
  }
  return header.text();
}

std::set<int> wgmmaWidths(const ModelLayout& model, const PackedLayout& packed, const KernelPlan& plan) {
  if (!plan.wgmma) return {};
  if (plan.stream) {
    std::set<int> widths;
    for (const StreamedProduct& product : plan.stream->products) {
      widths.insert({product.chunkRows, (product.rows - 1) % product.chunkRows + 1});
    }
    return widths;
  }
  std::set<int> widths{roundUp(model.config.outputs, kCoreSide)};
  for (std::size_t index = 0; index < packed.layers.size(); ++index) {
    const int columns = packed.layers[index].columns;
    widths.insert(columns);
    if (!packed.givesOutputs(index)) widths.insert(packed.layers[index].rows);
    if (const LayerPlan& layer = plan.layers[index]; layer.wgmmaGradient) {
      widths.insert(16 * divideUp(columns / 16, plan.teamWarps / layer.warpsDown) +
                    (model.config.bias ? kCoreSide : 0));
    }
  }
  return widths;
}

/// The bytes, up to 16, that the address of each entry of a table is a multiple of.
int entryAlignment(int features, std::size_t offset) {
  return 2 * static_cast<int>(std::gcd(std::gcd(features, 8), offset));
}

void describeComponents(GeneratedHeader& header, const EncodingLayout& encoding) {
  std::vector<std::string> described;
  for (const FormulaComponent& each : encoding.formulas) {
    const formulas::Formula& formula = each.formula;
    described.push_back(fmt::format("{}, {}, {}, {{{}, {}, {}, {}, {:a}F, {:a}F}}", each.firstInput, each.firstColumn,
                                    each.columns, formula.kind, formula.inputs, formula.size, formula.byInput,
                                    formula.scale, formula.offset));
  }
  header.constant("kFormulaCount", static_cast<int>(described.size()));
  header.array("FormulaComponent", "kFormulas", described);

  std::vector<std::string> grids;
  std::vector<std::string> levels;
  for (const GridComponent& grid : encoding.grids) {
    grids.push_back(fmt::format("{}, {}, {}, {}, {}, {}, {}, {}, {}", grid.firstInput, grid.inputs, grid.firstColumn,
                                grid.features, grid.placement, grid.interpolation, levels.size(), grid.levels.size(),
                                entryAlignment(grid.features, grid.offset())));
    for (const GridLevel& level : grid.levels) {
      levels.push_back(fmt::format("{{{}, {}, {}, {:a}F}}, {}", level.resolution, level.entries, level.indexing,
                                   level.cells, level.offset));
    }
  }
  header.constant("kGridCount", static_cast<int>(grids.size()));
  header.array("GridComponent", "kGrids", grids);
  header.array("Level", "kLevels", levels);
}

void describeLatents(GeneratedHeader& header, const LatentComponent& encoding) {
  header.line("#define MINIDXNN_LATENT_ENCODING 1");
  header.constant("kWrap", encoding.wrap);
  header.constant("kFirstPhaseColumn", encoding.firstPhaseColumn);
  header.constant("kLatentGridCount", static_cast<int>(encoding.grids.size()));
  std::vector<std::string> grids;
  for (const LatentGridLayout& latents : encoding.grids) {
    const LatentGrid& grid = latents.grid;
    grids.push_back(fmt::format("{}, {}, {}, {}, {}, {}", latents.log2CellSize, grid.features, kindOf(grid.taps),
                                grid.mipsPerTable, latents.firstColumn, entryAlignment(grid.features, latents.offset)));
  }
  header.array("LatentGrid", "kLatentGrids", grids);
}

void describeEncoding(GeneratedHeader& header, const EncodingLayout& encoding, const PackedLayout& packed) {
  header.line(fmt::format("#define MINIDXNN_STARTS_INSIDE {:d}", packed.startsInside()));
  header.constant("kStartsInside", packed.startsInside());
  header.constant("kEndsInside", packed.endsInside);
  if (packed.startsInside()) return;
  header.constant("kEncodedColumns", encoding.width);
  if (readsInputsDirectly(encoding)) {
    header.line("#define MINIDXNN_NO_ENCODING 1");
    header.constant("kPadding", encoding.formulas.back().formula.offset);
    return;
  }
  describeComponents(header, encoding);
  if (encoding.latents) describeLatents(header, *encoding.latents);
}

void describeLayers(GeneratedHeader& header, const ModelLayout& model, const PackedLayout& packed,
                    const KernelPlan& plan) {
  const ModelConfig& config = model.config;
  header.constant("kInputs", config.inputs);
  header.constant("kOutputs", config.outputs);
  header.constant("kHasBias", config.bias);
  header.constant("kHiddenActivation", kindOf(config.hiddenActivation));
  header.constant("kOutputActivation", kindOf(config.outputActivation));
  header.constant("kHiddenParameter", model.layers.front().parameter);
  header.constant("kOutputParameter", model.layers.back().parameter);
  header.constant("kParameterByLayer", !config.hiddenFrequencies.empty());
  std::vector<std::string> parameters;
  for (std::size_t layer = packed.firstLayer; layer < config.hiddenFrequencies.size(); ++layer) {
    parameters.push_back(fmt::format("{:a}F", config.hiddenFrequencies[layer]));
  }
  header.array("float", "kHiddenParameters", parameters);
  header.constant("kSkipLayer", config.skipLayer);
  header.constant("kPiecewiseLinear", isPiecewiseLinear(config.hiddenActivation));
  header.constant("kPackedSlots", packed.slots);
  header.constant("kInputGroup", packed.inputGroup);
  header.constant("kOutputGroup", packed.outputGroup);
  header.constant("kLayerCount", static_cast<int>(packed.layers.size()));
  std::vector<std::string> layers;
  for (std::size_t index = 0; index < packed.layers.size(); ++index) {
    const PackedLayer& shape = packed.layers[index];
    const LayerPlan& layer = plan.layers[index];
    layers.push_back(fmt::format("{}, {}, {}, {}, {}, {}, {{{}, {}}}", shape.rows, shape.columns, shape.weights,
                                 shape.biases, layer.warpsDown, layer.wgmmaGradient, layer.slopes.offset,
                                 layer.slopes.stride));
  }
  header.array("Layer", "kLayers", layers);
}

void describePass(GeneratedHeader& header, const PassKind& kind, const KernelPlan& plan) {
  header.line(fmt::format("#define MINIDXNN_TRAINING {:d}", kind.trains()));
  header.line(fmt::format("#define MINIDXNN_SCATTER_BY_LEVEL {:d}", plan.levelScatterBytes > 0));
  header.line(fmt::format("#define MINIDXNN_GATHER_BY_LEVEL {:d}", plan.levelGatherBytes > 0));
  header.line(fmt::format("#define MINIDXNN_SORT_SAMPLES {:d}", plan.sortsSamples));
  header.constant("kSortsSamples", plan.sortsSamples);
  header.constant("kTraining", kind.trains());
  header.constant("kScatterByLevel", plan.levelScatterBytes > 0);
  header.constant("kGradientsGiven", kind.purpose == Purpose::Backward);
  header.constant("kLoss", kindOf(kind.loss));
  header.constant("kInputGradients", kind.inputGradients);
  header.constant("kBackpropagatesToInput", plan.backpropagatesToInput);
  header.constant("kArraysAligned", kind.aligned);
  header.type("InputNumber", kind.inputType);
  header.type("OutputNumber", kind.outputType);
  header.type("InputGradientNumber", kind.inputGradientType);
  header.type("InputDirectionNumber", kind.inputDirectionType);
  header.type("ValueGradientNumber", kind.valueGradientType);
  header.type("OutputDirectionNumber", kind.outputDirectionType);

  header.constant("kHoldsBiases", plan.holdsBiases);
  header.constant("kKeepsLastSlopes", plan.keepsLastSlopes);
  header.constant("kBlockWarps", plan.blockWarps);
  header.constant("kTeamWarps", plan.teamWarps);
  header.constant("kBlocksPerMultiprocessor", plan.blocksPerMultiprocessor);
  header.constant("kTeamBytes", plan.teamBytes);
  header.constant("kSharedBytes", plan.sharedBytes);
  std::vector<std::string> slots;
  for (const SharedSlot& slot : plan.slots) slots.push_back(fmt::format("{}, {}", slot.offset, slot.stride));
  header.array("Slot", "kSlots", slots);
}

std::string streamPlan(const StreamPlan& plan) {
  GeneratedHeader header;
  const auto table = [&](std::string_view type, std::string_view name, const auto& rows, auto fieldsOf) {
    std::vector<std::string> elements;
    elements.reserve(rows.size());
    for (const auto& row : rows) elements.push_back(fmt::format("{}", fmt::join(fieldsOf(row), ", ")));
    header.array(type, name, elements);
  };
  const auto ring = [&](std::string_view name, const RingShape& shape) {
    header.line(fmt::format("constexpr RingShape {}{{{}, {}}};", name, shape.stages, shape.stageBytes));
  };
  header.constant("kProductCount", static_cast<int>(plan.products.size()));
  // The ring reads this table for every chunk.
  table("__constant__ StreamedProduct", "kProducts", plan.products, [](const StreamedProduct& each) {
    return std::array{each.transposed ? 1 : 0, each.weights, each.biases, each.rows, each.depth, each.chunkRows};
  });
  ring("kWeightRing", plan.weightRing);

  header.constant("kLayerRecords", plan.layerRecords);
  header.constant("kRecordColumns", plan.recordColumns);
  header.constant("kGroupRows", plan.groupRows);
  header.constant("kRereadsRecords", plan.rereadsRecords);
  header.constant("kGradientTileCount", static_cast<int>(plan.tiles.size()));
  table("GradientTile", "kGradientTiles", plan.tiles, [](const GradientTile& each) {
    return std::array{each.rows, each.columns, each.warpsDown};
  });
  table("GradientJob", "kGradientJobs", plan.jobs, [](const GradientJob& each) {
    return std::array{each.tile, each.deltaRecord, each.inputRecord, each.weights, each.layerColumns, each.biases};
  });
  ring("kRecordRing", plan.recordRing);
  return header.text();
}

}  // namespace

KernelSource passSource(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                        const KernelPlan& plan) {
  GeneratedHeader header;
  describeEncoding(header, model.encoding, packed);
  describeLayers(header, model, packed, plan);
  describePass(header, kind, plan);
  KernelSource source{
      fmt::format("{}_{}.cu", plan.stream ? "streamed" : "fused", kind.trains() ? "training" : "inference"),
      {{"model_plan.cuh", header.text()},
       {"launch_plan.cuh", launchPlan(plan.wgmma, plan.strips, plan.secondOrder)},
       {"wgmma_shapes.cuh", wgmmaShapes(wgmmaWidths(model, packed, plan))}}};
  if (plan.stream) source.generated["stream_plan.cuh"] = streamPlan(*plan.stream);
  return source;
}

KernelSource tiledTrainingSource(bool wgmma) {
  return {"tiled_training.cu",
          {{"launch_plan.cuh", launchPlan(wgmma, 1)}, {"wgmma_shapes.cuh", wgmmaShapes({16, 32, 64})}}};
}

KernelSource ceilingsSource(bool wgmma) {
  return {"ceilings.cu",
          {{"launch_plan.cuh", launchPlan(wgmma, kCeilingStrips)}, {"wgmma_shapes.cuh", wgmmaShapes({kCeilingWidth})}}};
}

}  // namespace minidxnn::cuda

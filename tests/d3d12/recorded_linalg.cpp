// The recorder's answers to queries, and its conversions: the rules of the LinAlg runtime specification, draft 0.8.

#include <fmt/core.h>

#include "minidxnn/cpp/matrix_layout.hpp"
#include "recorded_objects.hpp"

namespace minidxnn::test {
namespace {

using preview::Type;

std::string_view typeName(Type type) {
  if (type == Type::None) return "none";
  return type == Type::Float16 ? "f16" : "f32";
}

cpp::MatrixFormat formatOf(const preview::Destination& matrix, std::uint32_t layout, std::uint32_t stride) {
  using Layout = dx::linalg::MatrixLayout;
  constexpr std::array kLayouts{Layout::RowMajor, Layout::ColMajor, Layout::MulOptimal, Layout::OuterProductOptimal};
  return {matrix.type == Type::Float16 ? dx::linalg::ComponentType::F16 : dx::linalg::ComponentType::F32, matrix.rows,
          matrix.columns, kLayouts.at(layout), stride};
}

template <typename Data>
HRESULT fill(void* data, UINT size, const Data& answer) {
  if (size != sizeof answer) return E_INVALIDARG;
  *static_cast<Data*>(data) = answer;
  return S_OK;
}

}  // namespace

HRESULT Recorder::answer(int feature, void* data, UINT size) {
  const bool knowsLinAlg = machine.sdkVersion >= 720;
  switch (feature) {
    case D3D12_FEATURE_D3D12_OPTIONS1:
      return fill(data, size,
                  D3D12_FEATURE_DATA_D3D12_OPTIONS1{.WaveOps = machine.waveOperations,
                                                    .WaveLaneCountMin = machine.minWave,
                                                    .WaveLaneCountMax = machine.maxWave,
                                                    .Int64ShaderOps = machine.longIntegers});
    case D3D12_FEATURE_D3D12_OPTIONS4:
      return fill(data, size, D3D12_FEATURE_DATA_D3D12_OPTIONS4{.Native16BitShaderOpsSupported = machine.halves});
    case D3D12_FEATURE_SHADER_MODEL: {
      const std::uint32_t asked = *static_cast<std::uint32_t*>(data);
      if (asked > (knowsLinAlg ? 0x6AU : 0x68U)) return E_INVALIDARG;
      return fill(data, size, std::min({asked, machine.shaderModel, experimental ? 0x6AU : 0x69U}));
    }
    case preview::kTierFeature:
      calls.emplace_back("Tier");
      return knowsLinAlg ? fill(data, size, experimental ? machine.tier : 0) : E_INVALIDARG;
    case preview::kOperationFeature:
      expect(knowsLinAlg && experimental && machine.tier != 0, "an operation is asked for without a tier");
      if (size != sizeof(preview::OperationQuery)) return E_INVALIDARG;
      answerOperation(*static_cast<preview::OperationQuery*>(data));
      return S_OK;
    default: return E_INVALIDARG;
  }
}

void Recorder::answerOperation(preview::OperationQuery& query) {
  const auto hasWaves = [&](std::uint32_t size) {
    expect(size == 0 || (std::has_single_bit(size) && size >= machine.minWave && size <= machine.maxWave),
           "a wave size is outside the device's range");
    return size == 0 || machine.matrixWaveSizes.contains(size);
  };
  switch (query.operation) {
    case preview::Operation::Construction: {
      preview::ConstructionQuery& q = query.construction;
      const bool has = hasWaves(q.waveSize) && machine.constructions.contains(q.type);
      q.least = has ? preview::Shape{8, 8, 8} : preview::Shape{};
      return;
    }
    case preview::Operation::WaveProduct: {
      preview::WaveProductQuery& q = query.waveProduct;
      expect(q.shapeCount == 0 || q.shapes != nullptr, "there is no room for the shapes");
      const bool has = hasWaves(q.waveSize) && q.a == Type::Float16 && q.b == Type::Float16 &&
                       machine.waveAccumulators.contains(q.accumulator);
      const std::size_t count = has ? machine.waveShapes.size() : 0;
      if (q.shapes != nullptr)
        std::copy_n(machine.waveShapes.begin(), std::min<std::size_t>(count, q.shapeCount), q.shapes);
      q.shapeCount = static_cast<std::uint32_t>(count);
      q.flags = has ? preview::kSupported : 0;
      return;
    }
    case preview::Operation::ThreadProduct: {
      preview::ThreadProductQuery& q = query.threadProduct;
      calls.push_back(fmt::format("Product {} {} {} {}", typeName(q.vector), typeName(q.matrix), typeName(q.bias),
                                  typeName(q.result)));
      const bool has = machine.threadProducts.contains(q.matrix) && q.vector == q.matrix && q.result == q.matrix &&
                       (q.bias == Type::None || q.bias == q.result);
      q.flags = has ? preview::kSupported | (machine.transposes ? preview::kTranspose : 0) : 0;
      return;
    }
    case preview::Operation::OuterProduct: {
      preview::OuterProductQuery& q = query.outerProduct;
      calls.push_back(fmt::format("OuterProduct {} {}", typeName(q.input), typeName(q.result)));
      q.supported = machine.outerProducts.contains(q.result) ? 1 : 0;
      return;
    }
    case preview::Operation::Accumulation: {
      preview::AccumulationQuery& q = query.accumulation;
      calls.push_back(fmt::format("Accumulation {}", typeName(q.type)));
      q.inBuffers = machine.accumulations.contains(q.type) ? 1 : 0;
      q.inGroupshared = 1;
      return;
    }
  }
}

void Recorder::sizeConversion(preview::Destination& destination) {
  expect(experimental && machine.tier != 0, "a size is asked for without a tier");
  if (destination.rows > machine.mostConvertedRows) return;
  destination.size =
      static_cast<std::uint32_t>(cpp::matrixBytes(formatOf(destination, destination.layout, destination.stride)));
}

void Recorder::runConversion(const preview::Conversion& conversion) {
  const preview::Destination& to = conversion.to;
  const preview::Source& from = conversion.from;
  const std::size_t before = faults.size();
  const std::uint32_t element = to.type == Type::Float16 ? 2 : 4;
  const auto line = [&](std::uint32_t layout) { return element * (layout == 0 ? to.columns : to.rows); };

  expect(from.type == to.type, "a conversion changes the type");
  expect(machine.threadProducts.contains(to.type) || machine.waveAccumulators.contains(to.type),
         "a conversion's type is that of no product");
  expect(conversion.toAddress % 128 == 0, "DestVA is no multiple of 128");
  expect(to.size % 16 == 0, "DestSize is no multiple of 16");
  expect(to.layout > 1 || (to.stride % 16 == 0 && to.stride >= line(to.layout)), "DestStride is wrong");
  expect(from.layout > 1 || (from.stride % element == 0 && from.stride >= line(from.layout)), "SrcStride is wrong");
  if (faults.size() != before) return;

  const cpp::MatrixFormat fromFormat = formatOf(to, from.layout, from.stride);
  const cpp::MatrixFormat toFormat = formatOf(to, to.layout, to.stride);
  expect(to.rows <= machine.mostConvertedRows && to.size >= cpp::matrixBytes(toFormat),
         "DestSize is less than the size query gives");
  expect(from.size >= cpp::matrixBytes(fromFormat), "SrcSize is less than the matrix");
  const auto [source, fromOffset] = locate(conversion.fromAddress);
  const auto [destination, toOffset] = locate(conversion.toAddress);
  const auto read = use(source, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, fromOffset, from.size);
  const auto written = use(destination, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, toOffset, to.size);
  if (faults.size() == before) cpp::convertMatrix(fromFormat, read, toFormat, written);
}

}  // namespace minidxnn::test

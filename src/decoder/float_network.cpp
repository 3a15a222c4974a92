#include "decoder/float_network.hpp"

#include <cmath>
#include <utility>

#include "decoder/curve.hpp"

namespace minidxnn::decoder {

std::uint64_t parameterCount(std::span<const std::uint32_t> widths) {
  std::uint64_t count = 0;
  for (std::size_t index = 1; index < widths.size(); ++index) count += (widths[index - 1] + 1) * widths[index];
  return count;
}

std::span<const FloatLayer> readFloatLayers(const std::uint8_t* halves, std::span<const std::uint32_t> widths,
                                            LayerActivation hidden, Arena& arena, Report& report) {
  const auto count = static_cast<std::size_t>(parameterCount(widths));
  const std::size_t layerCount = widths.size() - 1;
  auto* parameters = arena.make<float>(report, count);
  auto* layers = arena.make<FloatLayer>(report, layerCount);
  if (parameters == nullptr || layers == nullptr) return {};
  for (std::size_t index = 0; index < count; ++index) {
    parameters[index] = floatOfHalf(load<std::uint16_t>(halves, index));
    if (!report.require(isFinite(parameters[index]), "its layers hold infinity or NaN")) return {};
  }
  for (std::size_t index = 0; index < layerCount; ++index) {
    const std::uint32_t columns = widths[index];
    const std::uint32_t rows = widths[index + 1];
    layers[index] = {parameters, parameters + rows * columns, rows, columns,
                     index + 1 < layerCount ? hidden : LayerActivation::None};
    parameters += rows * (columns + 1);
  }
  return {layers, layerCount};
}

const float* runFloatLayers(const Kernels& kernels, std::span<const FloatLayer> layers, float* values, float* spare) {
  for (const FloatLayer& layer : layers) {
    kernels.floatLayer(layer, values, spare);
    std::swap(values, spare);
  }
  return values;
}

bool readCurve(mdxn_texture& texture, std::uint32_t channel, const std::uint8_t* floats, Report& report) {
  ChannelCurve& curve = texture.curves[channel];
  mdxn_channel& range = texture.channels[channel];
  for (float* field : {&curve.scale, &curve.offset, &curve.knee, &range.lowest, &range.highest}) {
    *field = load<float>(floats);
    floats += sizeof(float);
    report.require(isFinite(*field), "a channel's curve holds infinity or NaN");
  }
  return report.require(curve.knee >= 0 && range.lowest <= range.highest, "a channel's knee or range is negative") &&
         report.ok();
}

bool readCurves(mdxn_texture& texture, const Json& config, std::uint32_t outputCount, Report& report) {
  constexpr std::size_t kFields = 5;
  const std::uint8_t* rows =
      texture.file.tensor("channels", ElementType::F32, {texture.info.channel_count, kFields}, report);
  if (rows == nullptr) return false;
  const mdxn_map* map = texture.info.maps;
  for (Json::Cursor entry = config["maps"].elements(); entry.next(); ++map) {
    Json::Cursor output = entry.value()["outputs"].elements();
    for (std::uint32_t channel = map->first_channel; channel < map->first_channel + map->channel_count; ++channel) {
      if (!report.require(output.next(), "a map has fewer outputs than channels")) return false;
      texture.curves[channel].output =
          static_cast<std::int32_t>(output.value().wholeNumber(-1, std::int64_t{outputCount} - 1));
      readCurve(texture, channel, rows + channel * kFields * sizeof(float), report);
    }
    report.require(!output.next(), "a map has more outputs than channels");
  }
  return report.ok();
}

void applyCurve(const mdxn_texture& texture, std::uint32_t channel, const float* outputs, float* values) {
  if (const std::int32_t output = texture.curves[channel].output; output >= 0) {
    applyCurveTo(texture, channel, outputs + output * kBatch, values);
  } else {
    std::fill_n(values, kBatch, constantOf(texture, channel));
  }
}

void applyCurveTo(const mdxn_texture& texture, std::uint32_t channel, const float* output, float* values) {
  const ChannelCurve curve = texture.curves[channel];
  const mdxn_channel range = texture.channels[channel];
  float curved[kBatch];
  for (std::size_t i = 0; i < kBatch; ++i) curved[i] = curve.offset + curve.scale * output[i];
  if (curve.knee > 0) {
    for (float& value : curved) value = offCurve(value, curve.knee);
  }
  for (std::size_t i = 0; i < kBatch; ++i) {
    const float raised = curved[i] > range.lowest ? curved[i] : range.lowest;  // NaN gives the lowest.
    values[i] = raised < range.highest ? raised : range.highest;
  }
}

float constantOf(const mdxn_texture& texture, std::uint32_t channel) {
  const ChannelCurve& curve = texture.curves[channel];
  const float value = offCurve(curve.offset, curve.knee);
  return std::clamp(value, texture.channels[channel].lowest, texture.channels[channel].highest);
}

}  // namespace minidxnn::decoder

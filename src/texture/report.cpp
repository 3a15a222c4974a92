// Fills report.html with a texture's pictures and figures.

#include <nlohmann/json.hpp>

#include "image/formats.hpp"
#include "support/embedded_source.hpp"
#include "texture/material.hpp"
#include "texture/quality.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {

std::span<const EmbeddedSource> reportSources();

namespace {

/// Of a larger mip the page shows the middle, so that a browser can still open it.
constexpr int kLargestShown = 2048;
constexpr float kErrorGain = 8;

std::string dataUrlOf(const Image& image) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::vector<std::byte> png = encodePng(image);
  std::string url = "data:image/png;base64,";
  for (std::size_t first = 0; first < png.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(3, png.size() - first);
    unsigned bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= std::to_integer<unsigned>(png[first + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) url += i <= count ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return url;
}

/// Original, decoded and error of the channels from `first` on. Floats are shown on their curve, which PSNR uses too.
nlohmann::json picturesOf(const ComparedImages& pair, int first, int count) {
  const int width = std::min(pair.before.width(), kLargestShown);
  const int height = std::min(pair.before.height(), kLargestShown);
  const int left = (pair.before.width() - width) / 2;
  const int top = (pair.before.height() - height) / 2;
  const float knee = pair.map.channels[first].knee;
  const auto peak = static_cast<float>(peakOf(pair.map, first));
  float black = pair.map.type == SampleType::Float32 ? INFINITY : 0;
  for (int c = first; c < first + count; ++c) black = std::min(black, onCurve(pair.map.channels[c].lowest, knee));

  const auto shownRow = [&](const Image& image, int y) {
    const std::vector<float> row = image.row(top + y);
    std::vector<float> shown(static_cast<std::size_t>(width) * count);
    for (int i = 0; i < width * count; ++i) {
      shown[i] = (onCurve(row[(left + i / count) * image.channels() + first + i % count], knee) - black) / peak;
    }
    return shown;
  };
  Image original(width, height, count, SampleType::Uint8);
  Image decoded = original;
  Image error = original;
  for (int y = 0; y < height; ++y) {
    const std::vector<float> before = shownRow(pair.before, y);
    std::vector<float> after = shownRow(pair.after, y);
    original.setRow(y, before);
    decoded.setRow(y, after);
    for (std::size_t i = 0; i < after.size(); ++i) after[i] = kErrorGain * std::abs(after[i] - before[i]);
    error.setRow(y, after);
  }
  return {{"width", width}, {"height", height}, {"urls", {dataUrlOf(original), dataUrlOf(decoded), dataUrlOf(error)}}};
}

/// JSON that cannot end the script element that holds it, whatever the names in it.
std::string asScriptText(const nlohmann::json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text;
}

}  // namespace

std::vector<MipQuality> writeQualityReport(const Device& device, const Texture& texture,
                                           std::span<const SourceMap> originals, std::string_view title,
                                           const std::filesystem::path& path, const OutputOptions& output) {
  checkOutput(path, OutputKind::Report, output);
  nlohmann::json data{{"title", title}, {"bytes", texture.fileSize()}, {"errorGain", kErrorGain}};
  std::vector<MipQuality> quality =
      compareMips(device, texture, originals, texture.mips(), [&](const ComparedImages& pair) {
        nlohmann::json& map = data["maps"][pair.original];
        const int colors = colorChannels(pair.before.channels());
        map["name"] = pair.map.name;
        map["mips"][pair.mip] = {{"psnr", pair.psnr}, {"color", picturesOf(pair, 0, colors)}};
        if (colors < pair.before.channels()) map["mips"][pair.mip]["alpha"] = picturesOf(pair, colors, 1);
      });
  for (int mip = 0; mip < texture.mips(); ++mip) {
    data["mips"].push_back(
        {{"width", texture.width(mip)}, {"height", texture.height(mip)}, {"psnr", quality[mip].psnr}});
  }

  constexpr std::string_view kSlot = "REPORT_DATA";
  std::string page = reportSources().front().text;
  page.replace(page.find(kSlot), kSlot.size(), asScriptText(data));
  page += "<!-- " + std::string(kOutputStamp) + " -->\n";
  writeOutput(path, OutputKind::Report, std::as_bytes(std::span(page)), output);
  return quality;
}

}  // namespace minidxnn

// Fills page.html with a texture's pictures and figures, for `minidxnn view` and `minidxnn compare --report`.

#include <nlohmann/json.hpp>

#include "image/formats.hpp"
#include "minidxnn/viewer.hpp"
#include "support/embedded_source.hpp"
#include "texture/filtering.hpp"
#include "texture/quality.hpp"
#include "texture/samples.hpp"
#include "texture/surface.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {

/// page.html, and then its scripts in order.
std::span<const EmbeddedSource> pageSources();
/// minidxnn.wasm, or nothing if the build could not make it.
std::span<const unsigned char> webDecoder();

namespace {

constexpr float kErrorGain = 8;

std::string base64Of(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - first);
    unsigned bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= std::to_integer<unsigned>(bytes[first + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// JSON that cannot end the script element that holds it, whatever the names in it.
std::string asScriptText(const nlohmann::json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    c == '<' ? text += "\\u003c" : text += c;
  }
  return text;
}

/// A map's colour, or its alpha, as the page shows it: in 8 bits, with floats on their curve, which PSNR uses too.
struct Part {
  Part(const TextureMap& map, int firstChannel, int channelCount)
      : first(firstChannel), count(channelCount), knee(map.channels[first].knee) {
    if (map.type != SampleType::Float32) return;
    // All the channels share one scale, which must span them together: red may lie wholly above blue.
    const auto channels = std::span(map.channels).subspan(first, count);
    black = onCurve(std::ranges::min(channels, {}, &TextureChannel::lowest).lowest, knee);
    const float white = onCurve(std::ranges::max(channels, {}, &TextureChannel::highest).highest, knee);
    if (white > black) peak = std::max(white - black, 1e-30F);
  }

  const char* kind() const { return first == 0 ? "color" : "alpha"; }

  /// Row y of the image's middle.
  std::vector<float> shownRow(const Image& image, int width, int height, int y) const {
    const std::vector<float> row = image.row((image.height() - height) / 2 + y);
    const float* start = row.data() + (image.width() - width) / 2 * image.channels() + first;
    std::vector<float> shown(static_cast<std::size_t>(width) * count);
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < count; ++c) {
        shown[x * count + c] = (onCurve(start[x * image.channels() + c], knee) - black) / peak;
      }
    }
    return shown;
  }

  /// A PNG's URL, of the image or of its difference from another; or null if there is no image.
  nlohmann::json pictureOf(const Image* image, int width, int height, const Image* subtracted = nullptr) const {
    if (image == nullptr) return nullptr;
    Image picture(width, height, count, SampleType::Uint8);
    for (int y = 0; y < height; ++y) {
      std::vector<float> row = shownRow(*image, width, height, y);
      if (subtracted != nullptr) {
        const std::vector<float> other = shownRow(*subtracted, width, height, y);
        for (std::size_t i = 0; i < row.size(); ++i) row[i] = kErrorGain * std::abs(row[i] - other[i]);
      }
      picture.setRow(y, row);
    }
    return "data:image/png;base64," + base64Of(encodePng(picture));
  }

  int first;
  int count;
  float knee;
  float black = 0;
  float peak = 1;
};

std::vector<Part> partsOf(const TextureMap& map) {
  const auto channels = static_cast<int>(map.channels.size());
  std::vector<Part> parts{Part(map, 0, colorChannels(channels))};
  if (parts[0].count < channels) parts.emplace_back(map, parts[0].count, 1);
  return parts;
}

/// What the page needs to light a map, and to decode it.
nlohmann::json describeMap(const Texture& texture, std::size_t index) {
  const TextureMap map = surfaceMaps(texture)[index];
  nlohmann::json json{{"name", map.name},
                      {"cutoff", map.cutoff},
                      {"directX", map.normals == NormalConvention::DirectX},
                      {"signed", hasSignedNormals(map)}};
  for (const Part& part : partsOf(map)) {
    const bool floats = map.type == SampleType::Float32;
    nlohmann::json entry{{"kind", part.kind()}, {"srgb", part.first == 0 && map.role == MapRole::Color && !floats}};
    if (floats) entry["curve"] = {{"knee", part.knee}, {"black", part.black}, {"peak", part.peak}};
    for (int c = part.first; c < part.first + part.count; ++c) {
      entry["channels"].push_back(mdxn_describe(texture.handle())->maps[index].first_channel + c);
      entry["meanings"].push_back(mdxn_meaning_name(static_cast<mdxn_meaning>(map.channels[c].meaning)));
    }
    json["parts"].push_back(std::move(entry));
  }
  return json;
}

/// The data of a page, which its scripts read.
class Page {
 public:
  /// A report has the device's own pictures, and starts with them side by side. A viewer starts with the lit scene, and
  /// decodes the texture itself if it can.
  Page(const Texture& texture, std::string_view title, OutputKind kind)
      : texture_(texture),
        kind_(kind),
        largestShown_(kind == OutputKind::Report ? 2048 : 4096),
        decodes_(kind == OutputKind::Viewer && !webDecoder().empty()) {
    require(texture.firstMip() == 0, "a page shows every mip, but the texture was loaded from mip {}",
            texture.firstMip());
    data_ = {{"title", title},
             {"bytes", texture.fileSize()},
             {"errorGain", kErrorGain},
             {"largestShown", largestShown_},
             {"start", kind == OutputKind::Report ? "panes" : "scene"}};
    for (int mip = 0; mip < texture.mips(); ++mip) {
      data_["mips"].push_back({{"width", texture.width(mip)}, {"height", texture.height(mip)}});
    }
    if (!decodes_) return;
    data_["decoder"] = base64Of(std::as_bytes(webDecoder()));
    data_["texture"] = base64Of(texture.bytes());
  }

  /// These come first among the page's maps, in their order.
  std::vector<MipQuality> addCompared(const Device& device, std::span<const SourceMap> originals) {
    std::vector<MipQuality> quality =
        compareMips(device, texture_, originals, texture_.mips(), [&](const ComparedImages& pair) {
          if (pair.mip == 0) list(&pair.map - texture_.maps().data());
          // A smaller map is judged at its own size, to which the page cannot bring it.
          const Image* after = decodes_ && pair.map.width == 0 ? nullptr : &pair.after;
          addMip(pair.original, extentOf(pair.before), &pair.before, after)["psnr"] = pair.psnr;
        });
    for (int mip = 0; mip < texture_.mips(); ++mip) data_["mips"][mip]["psnr"] = quality[mip].psnr;
    return quality;
  }

  /// The maps that have no original.
  void addOthers(const Device& device) {
    const std::size_t first = listed_.size();
    for (std::size_t index = 0; index < texture_.maps().size(); ++index) {
      if (std::ranges::count(listed_, index) == 0) list(index);
    }
    std::optional<TextureDecoder> decoder;
    if (!decodes_ && first < listed_.size()) decoder.emplace(device, texture_);
    for (int mip = 0; mip < texture_.mips(); ++mip) {
      const Extent shown{std::min(texture_.width(mip), largestShown_), std::min(texture_.height(mip), largestShown_)};
      const Region middle{(texture_.width(mip) - shown.width) / 2, (texture_.height(mip) - shown.height) / 2,
                          shown.width, shown.height};
      const std::vector<Image> images = decoder ? decoder->decode(mip, middle) : std::vector<Image>();
      for (std::size_t place = first; place < listed_.size(); ++place) {
        addMip(place, shown, nullptr, decoder ? &images[listed_[place]] : nullptr);
      }
    }
  }

  void write(const std::filesystem::path& path, const OutputOptions& output) const {
    std::string scripts;
    for (const EmbeddedSource& script : pageSources().subspan(1)) scripts += script.text;
    std::string page = pageSources().front().text;
    const auto fill = [&](std::string_view slot, const std::string& text) {
      page.replace(page.find(slot), slot.size(), text);
    };
    // The data goes in last, so that no name in it is taken for a slot.
    fill("PAGE_SCRIPTS", scripts);
    fill("PAGE_DATA", asScriptText(data_));
    page += "<!-- " + std::string(kOutputStamp) + " -->\n";
    writeOutput(path, kind_, std::as_bytes(std::span(page)), output);
  }

 private:
  void list(std::size_t index) {
    listed_.push_back(index);
    data_["maps"].push_back(describeMap(texture_, index));
  }

  /// Adds the next mip of the page's map number `place`, with pictures of whichever images are given.
  nlohmann::json& addMip(std::size_t place, Extent extent, const Image* before, const Image* after) {
    const int width = std::min(extent.width, largestShown_);
    const int height = std::min(extent.height, largestShown_);
    nlohmann::json& mip = data_["maps"][place]["mips"].emplace_back();
    for (const Part& part : partsOf(texture_.maps()[listed_[place]])) {
      const nlohmann::json urls{part.pictureOf(before, width, height), part.pictureOf(after, width, height),
                                part.pictureOf(before != nullptr ? after : nullptr, width, height, before)};
      mip[part.kind()] = {{"width", width}, {"height", height}, {"urls", urls}};
    }
    return mip;
  }

  const Texture& texture_;
  OutputKind kind_;
  int largestShown_;  ///< Of a larger mip the page has the middle, so that a browser can still open it.
  bool decodes_;
  std::vector<std::size_t> listed_;  ///< The texture's map for each of the page's.
  nlohmann::json data_;
};

}  // namespace

std::vector<MipQuality> writeQualityReport(const Device& device, const Texture& texture,
                                           std::span<const SourceMap> originals, std::string_view title,
                                           const std::filesystem::path& path, const OutputOptions& output) {
  checkOutput(path, OutputKind::Report, output);
  Page page(texture, title, OutputKind::Report);
  std::vector<MipQuality> quality = page.addCompared(device, originals);
  page.write(path, output);
  return quality;
}

void writeViewer(const Device& device, const Texture& texture, std::span<const SourceMap> originals,
                 std::string_view title, const std::filesystem::path& path, const OutputOptions& output) {
  checkOutput(path, OutputKind::Viewer, output);
  Page page(texture, title, OutputKind::Viewer);
  if (!originals.empty()) page.addCompared(device, originals);
  page.addOthers(device);
  page.write(path, output);
}

}  // namespace minidxnn

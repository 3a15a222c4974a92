#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfOutputFile.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStdIO.h>
#include <ImfStringAttribute.h>
#include <ImfVersion.h>

#include <Iex.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "image/color_profile.hpp"
#include "image/exr_layers.hpp"
#include "image/formats.hpp"

namespace minidxnn {
namespace {

using Names = std::vector<std::string>;

class MemoryStream final : public Imf::IStream {
 public:
  explicit MemoryStream(FileBytes file) : Imf::IStream(""), file_(file) {}

  bool read(char* destination, int count) override {
    ranOut_ = position_ > file_.size() || static_cast<std::uint64_t>(count) > file_.size() - position_;
    if (ranOut_) throw Iex::InputExc("the file ends too soon");
    std::memcpy(destination, file_.data() + position_, count);
    position_ += count;
    return position_ < file_.size();
  }
  std::uint64_t tellg() override { return position_; }
  void seekg(std::uint64_t position) override { position_ = position; }

  bool ranOut() const { return ranOut_; }

 private:
  FileBytes file_;
  std::uint64_t position_ = 0;
  bool ranOut_ = false;
};

std::int64_t widthOf(const Imath::Box2i& window) { return std::int64_t{window.max.x} - window.min.x + 1; }
std::int64_t heightOf(const Imath::Box2i& window) { return std::int64_t{window.max.y} - window.min.y + 1; }

Imf::FrameBuffer frameOf(const Image& image, const Names& names, const Imath::Box2i& window) {
  Imf::FrameBuffer frame;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    frame.insert(names[channel], Imf::Slice::Make(Imf::FLOAT, &image.bytes()[channel * sizeof(float)], window,
                                                  names.size() * sizeof(float), image.bytes().size() / image.height()));
  }
  return frame;
}

Image readChannels(Imf::InputPart input, const Names& names) {
  const Imath::Box2i window = input.header().dataWindow();
  Image image(static_cast<int>(widthOf(window)), static_cast<int>(heightOf(window)), static_cast<int>(names.size()),
              SampleType::Float32);
  input.setFrameBuffer(frameOf(image, names, window));
  input.readPixels(window.min.y, window.max.y);
  return image;
}

/// Luminance with subsampled chroma, which only OpenEXR's RGBA interface turns into RGB.
Image readLuminanceAndChroma(FileBytes file) {
  MemoryStream stream(file);
  Imf::RgbaInputFile input(stream);
  const Imath::Box2i window = input.dataWindow();
  const int channels = (input.channels() & Imf::WRITE_A) != 0 ? 4 : 3;
  Image image(static_cast<int>(widthOf(window)), static_cast<int>(heightOf(window)), channels, SampleType::Float32);
  std::vector<Imf::Rgba> row(image.width());
  input.setFrameBuffer(row.data() - window.min.x, 1, 0);
  for (int y = 0; y < image.height(); ++y) {
    input.readPixels(window.min.y + y);
    std::vector<float> values;
    for (const Imf::Rgba& texel : row) {
      const std::array<float, 4> rgba{texel.r, texel.g, texel.b, texel.a};
      values.insert(values.end(), rgba.begin(), rgba.begin() + channels);
    }
    image.setRow(y, values);
  }
  return image;
}

/// A renderer may store less than the picture, leaving the rest zero, or more.
Image inDisplayWindow(Image stored, const Imath::Box2i& data, const Imath::Box2i& display) {
  if (data == display) return stored;
  Image shown(static_cast<int>(widthOf(display)), static_cast<int>(heightOf(display)), stored.channels(),
              SampleType::Float32);
  const std::size_t texelBytes = stored.channels() * sizeof(float);
  const int left = std::max(data.min.x, display.min.x);
  const int right = std::min(data.max.x, display.max.x);
  for (int y = std::max(data.min.y, display.min.y); y <= std::min(data.max.y, display.max.y) && left <= right; ++y) {
    std::memcpy(rowBytes(shown, y - display.min.y) + (left - display.min.x) * texelBytes,
                rowBytes(stored, y - data.min.y) + (left - data.min.x) * texelBytes, (right - left + 1) * texelBytes);
  }
  return shown;
}

/// OpenEXR allocates by the headers' sizes as it opens a file, and calls what it does not know damaged. So the headers
/// are checked in a reading of their own.
std::vector<Imf::Header> readHeaders(MemoryStream& stream) {
  constexpr std::size_t kMaxParts = 1024;
  std::array<int, 2> magicAndVersion{};
  stream.read(reinterpret_cast<char*>(magicAndVersion.data()), sizeof magicAndVersion);
  std::vector<Imf::Header> headers;
  while (headers.empty() || Imf::isMultiPart(magicAndVersion[1])) {
    Imf::Header header;
    header.readFrom(stream, magicAndVersion[1]);
    if (header.readsNothing()) break;
    for (const Imath::Box2i& window : {header.dataWindow(), header.displayWindow()}) {
      requireImageSize(widthOf(window), heightOf(window));
    }
    if (header.hasTileDescription()) requireImageSize(header.tileDescription().xSize, header.tileDescription().ySize);
    require(header.compression() < Imf::NUM_COMPRESSION_METHODS,
            "its compression, such as HTJ2K, is unsupported by this build's OpenEXR {}; save it with ZIP or PIZ",
            OPENEXR_VERSION_STRING);
    require(headers.size() < kMaxParts, "it has more than {} parts", kMaxParts);
    headers.push_back(header);
  }
  stream.seekg(0);
  return headers;
}

std::vector<ExrLayer> layersOf(const std::vector<Imf::Header>& headers) {
  std::vector<ExrLayer> layers;
  bool deep = false;
  for (std::size_t part = 0; part < headers.size(); ++part) {
    const Imf::Header& header = headers[part];
    if (header.hasType() && Imf::isDeepData(header.type())) {
      deep = true;
      continue;
    }
    Names names;
    for (auto channel = header.channels().begin(); channel != header.channels().end(); ++channel) {
      names.emplace_back(channel.name());
    }
    appendExrLayers(static_cast<int>(part), headers.size() > 1 && header.hasName() ? header.name() : "", names, layers);
  }
  require(!deep || !layers.empty(), "a deep image is unsupported; flatten it first");
  return layers;
}

std::vector<std::byte> profileIn(const Imf::Header& header, const Image& image) {
  if (!Imf::hasChromaticities(header)) return {};
  const Imf::Chromaticities& of = Imf::chromaticities(header);
  return profileOf(image, 1,
                   {of.white.x, of.white.y, of.red.x, of.red.y, of.green.x, of.green.y, of.blue.x, of.blue.y});
}

}  // namespace

ImageSize sizeOfExr(FileBytes file) {
  MemoryStream stream(file);
  try {
    const std::vector<Imf::Header> headers = readHeaders(stream);
    require(!headers.empty(), "it has no header");
    return {widthOf(headers.front().displayWindow()), heightOf(headers.front().displayWindow())};
  } catch (const Iex::BaseExc& error) {
    throw ArgumentError(stream.ranOut() ? "it is truncated" : fmt::format("it is damaged ({})", error.what()));
  }
}

ImageFile decodeExr(FileBytes file, std::string_view layer) {
  MemoryStream stream(file);
  try {
    const std::vector<ExrLayer> layers = layersOf(readHeaders(stream));
    const ExrLayer& chosen = chooseExrLayer(layers, layer);
    Imf::MultiPartInputFile input(stream, /*numThreads=*/0, /*reconstructChunkOffsetTable=*/false);
    require(input.partComplete(chosen.part), "it is truncated");
    const Imf::Header& header = input.header(chosen.part);
    const bool hasChroma =
        chosen.part == 0 && chosen.channels[0] == "Y" && header.channels().findChannel("RY") != nullptr;
    ImageFile result{inDisplayWindow(
        hasChroma ? readLuminanceAndChroma(file) : readChannels(Imf::InputPart(input, chosen.part), chosen.channels),
        header.dataWindow(), header.displayWindow())};
    result.profile = profileIn(header, result.image);
    if (layers.size() > 1 && layer.empty()) {
      result.notes.push_back(fmt::format("took the layer {} (--layer chooses among {})",
                                         chosen.name.empty() ? "with no name" : chosen.name, listExrLayers(layers)));
    }
    return result;
  } catch (const Iex::BaseExc& error) {
    throw ArgumentError(stream.ranOut() ? "it is truncated" : fmt::format("it is damaged ({})", error.what()));
  }
}

std::vector<std::byte> encodeExr(const Image& image, std::string_view software) {
  Names names = image.channels() <= 2 ? Names{"Y", "A"} : Names{"R", "G", "B", "A"};
  names.resize(image.channels());
  Imf::Header header(image.width(), image.height());
  for (const std::string& name : names) header.channels().insert(name, Imf::Channel(Imf::FLOAT));
  header.insert("software", Imf::StringAttribute(std::string(software)));

  Imf::StdOSStream stream;
  {
    Imf::OutputFile output(stream, header);  // Its destructor finishes the file.
    output.setFrameBuffer(frameOf(image, names, header.dataWindow()));
    output.writePixels(image.height());
  }
  const std::string file = stream.str();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

}  // namespace minidxnn

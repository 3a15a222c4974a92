#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfRgbaFile.h>
#include <ImfStdIO.h>
#include <ImfStringAttribute.h>

#include <Iex.h>
#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <string>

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

/// The channels that make the picture: the unnamed layer's, or else the first layer's that has a picture's names.
Names pictureChannels(const Imf::ChannelList& channels) {
  std::set<std::string> layers{""};
  std::set<std::string> named;
  channels.layers(named);
  for (const std::string& layer : named) layers.insert(layer + '.');

  Names all;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) all.emplace_back(channel.name());
  const auto has = [&](const std::string& name) { return channels.findChannel(name) != nullptr; };
  if (all.size() == 1) return all;
  for (const std::string& layer : layers) {
    Names names;
    if (has(layer + 'R') && has(layer + 'G')) {
      names = {layer + 'R', layer + 'G', layer + 'B'};  // A missing blue reads as 0.
    } else if (has(layer + 'X') && has(layer + 'Y') && has(layer + 'Z')) {
      names = {layer + 'X', layer + 'Y', layer + 'Z'};
    } else if (has(layer + 'Y')) {
      names = {layer + 'Y'};
    } else {
      continue;
    }
    if (has(layer + 'A')) names.push_back(layer + 'A');
    return names;
  }
  throw ArgumentError("it has several channels, but none named R, G and B, or Y");
}

Imf::FrameBuffer frameOf(const Image& image, const Names& names, const Imath::Box2i& window) {
  Imf::FrameBuffer frame;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    frame.insert(names[channel], Imf::Slice::Make(Imf::FLOAT, &image.bytes()[channel * sizeof(float)], window,
                                                  names.size() * sizeof(float), image.bytes().size() / image.height()));
  }
  return frame;
}

Image readChannels(Imf::InputFile& input) {
  const Imath::Box2i window = input.header().dataWindow();
  const Names names = pictureChannels(input.header().channels());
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

/// OpenEXR allocates by the header's sizes as it opens a file, so they are checked in a reading of their own.
void requireAllowedWindows(MemoryStream& stream) {
  std::array<int, 2> magicAndVersion{};
  stream.read(reinterpret_cast<char*>(magicAndVersion.data()), sizeof magicAndVersion);
  Imf::Header header;
  header.readFrom(stream, magicAndVersion[1]);
  for (const Imath::Box2i& window : {header.dataWindow(), header.displayWindow()}) {
    requireImageSize(widthOf(window), heightOf(window));
  }
  if (header.hasTileDescription()) requireImageSize(header.tileDescription().xSize, header.tileDescription().ySize);
  stream.seekg(0);
}

}  // namespace

Image decodeExr(FileBytes file) {
  MemoryStream stream(file);
  try {
    requireAllowedWindows(stream);
    Imf::InputFile input(stream);
    require(input.isComplete(), "it is truncated");
    const Imf::Header& header = input.header();
    const bool hasChroma = header.channels().findChannel("RY") != nullptr;
    return inDisplayWindow(hasChroma ? readLuminanceAndChroma(file) : readChannels(input), header.dataWindow(),
                           header.displayWindow());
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

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "image/formats.hpp"

namespace minidxnn {
namespace {

/// Empty if there is none.
FileBytes webpChunk(FileBytes file, const char* name) {
  const WebPData data{file.data(), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data), WebPDemuxDelete);
  WebPChunkIterator found{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), name, 1, &found) == 0) return {};
  return {found.chunk.bytes, found.chunk.size};
}

}  // namespace

unsigned orientationOfWebp(FileBytes file) { return orientationInExif(webpChunk(file, "EXIF")); }

ImageSize sizeOfWebp(FileBytes file) {
  int width = 0;
  int height = 0;
  require(WebPGetInfo(file.data(), file.size(), &width, &height) != 0, "its header is damaged");
  return {width, height};
}

ImageFile decodeWebp(FileBytes file) {
  ByteReader reader(file);
  reader.take(4);
  reader.take(littleEndian(reader.take(4)));
  WebPBitstreamFeatures features{};
  require(WebPGetFeatures(file.data(), file.size(), &features) == VP8_STATUS_OK, "its header is damaged");
  require(features.has_animation == 0, "an animation is unsupported; save one frame");
  requireImageSize(features.width, features.height);

  ImageFile result{Image(features.width, features.height, features.has_alpha != 0 ? 4 : 3, SampleType::Uint8)};
  Image& image = result.image;
  const auto decodeInto = features.has_alpha != 0 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  require(decodeInto(file.data(), file.size(), rowBytes(image, 0), image.bytes().size(),
                     image.width() * image.channels()) != nullptr,
          "it is damaged");
  const FileBytes profile = webpChunk(file, "ICCP");
  result.profile = copyOfBytes(profile.data(), profile.size());
  return result;
}

}  // namespace minidxnn

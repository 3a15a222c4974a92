#include "texture/encoder/encoder.hpp"

#include <algorithm>

#include "engine/access.hpp"
#include "minidxnn/compression_device.hpp"
#include "texture/encoder/swatches.hpp"
#include "texture/encoder/training.hpp"

namespace minidxnn::encoder {

Encoder::Encoder(const Device& device, const Material& material, const CompressOptions& options)
    : device_(device),
      material_(material),
      options_(options),
      outputs_(outputsOf(material)),
      coded_(outputs_.list.empty() ? 0 : encoder::codedMips(material.width(), material.height(), material.mips())),
      outliers_(outlierPatches(material, coded_)),
      pool_(detail::Access::backend(device)->hostThreads()) {
  for (std::size_t map = 0; map < material.maps().size(); ++map) {
    if (!options.bitsPerTexel && !material.psnrFloor(map) && hasSwatches(material, map)) swatchMaps_.push_back(map);
  }
}

/// Without parts, and with empty mips.
TiledData Encoder::describe(bool integer, int coded) const {
  return {.small = options_.decoder == DecoderSize::Small,
          .integer = integer,
          .width = material_.width(),
          .height = material_.height(),
          .edge = material_.edge(),
          .maps = outputs_.maps,
          .patches = Patches(coded),
          .plain = std::vector<std::vector<std::byte>>(material_.mips() - coded)};
}

Texture Encoder::plain(bool integer) const {
  TiledData data = describe(integer, 0);
  for (int mip = 0; mip < material_.mips(); ++mip) data.plain[mip] = plainMip(material_, outputs_.list, mip);
  return makeTiledTexture(data);
}

double Encoder::plainSize(bool integer) const {
  return static_cast<double>(tiledFileSize(describe(integer, 0), 1 + plainBytes(material_, outputs_.list, 0)));
}

double Encoder::fixedSize(bool integer) const {
  // Each coded mip has a size and a count of patches. The header grows a little with the digits of the data's size.
  constexpr int kPerMip = 12;
  constexpr int kDigits = 24;
  const std::uint64_t bytes = 1 + kPerMip * coded_ + plainBytes(material_, outputs_.list, coded_) + bytesOf(outliers_);
  return static_cast<double>(tiledFileSize(describe(integer, coded_), bytes) + kDigits);
}

double Encoder::leastSize(bool integer) const {
  if (coded_ == 0) return INFINITY;
  return fixedSize(integer) + static_cast<double>(leastPartBytes(material_.width(), material_.height(), coded_,
                                                                 static_cast<int>(outputs_.list.size()), integer));
}

bool Encoder::hasMasks() const {
  return std::any_of(outputs_.list.begin(), outputs_.list.end(), [](const Output& output) { return output.isMask; });
}

Texture Encoder::encode(Request request, double reserve) {
  const double texels = static_cast<double>(material_.width()) * material_.height();
  CompressProgress progress{.attempt = ++attempts_, .bitsPerTexel = 8 * request.budget.value_or(0) / texels};
  if (options_.progress) options_.progress(progress);
  const auto report = [&](double fraction, double psnr) {
    progress.fraction = fraction;
    progress.psnr = psnr;
    if (options_.progress) options_.progress(progress);
  };

  const double fixed = fixedSize(request.integer) + reserve;
  if (request.budget) *request.budget -= fixed;
  request.cap -= fixed;
  if (parts_.empty()) parts_ = partsOf(material_, outputs_, coded_, pool_);
  TiledData& data = last_ = describe(request.integer, coded_);
  mipShortfalls_ = trainParts(device_, pool_, outputs_, parts_, request, report, data);
  data.patches = outliers_;
  for (int mip = coded_; mip < material_.mips(); ++mip)
    data.plain[mip - coded_] = plainMip(material_, outputs_.list, mip);
  Texture texture = makeTiledTexture(data);
  constexpr double kCoverageShare = 0.3;
  const double coverageBytes = kCoverageShare * (static_cast<double>(texture.fileSize()) - leastSize(request.integer));
  if (hasMasks()) addMaskPatches(judgeFor(device_), texture, parts_, coverageBytes, data.patches);
  maskBytes_ = static_cast<double>(bytesOf(data.patches) - bytesOf(outliers_));
  // The header may gain a digit or two.
  const double room = request.cap + fixed - static_cast<double>(texture.fileSize()) - maskBytes_ - 16;
  addLightPatches(judgeFor(device_), texture, material_, std::min(room, 512 + coverageBytes / 2), data.patches);
  swatchBytes_.clear();
  for (const std::size_t map : swatchMaps_) {
    const std::uint64_t before = bytesOf(data.patches);
    addSwatchPatches(judgeFor(device_), texture, material_, map, data.patches);
    swatchBytes_.push_back(static_cast<double>(bytesOf(data.patches) - before));
  }
  return bytesOf(data.patches) > bytesOf(outliers_) ? makeTiledTexture(data) : texture;
}

double Encoder::costOfPlainMipsFrom(int first) const {
  return static_cast<double>(plainBytes(material_, outputs_.list, first) -
                             plainBytes(material_, outputs_.list, coded_));
}

Texture Encoder::withPlainMipsFrom(int first) {
  TiledData data = std::move(last_);
  for (TiledPart& part : data.parts) part.mips.resize(first);
  data.patches.resize(first);
  for (int mip = coded_ - 1; mip >= first; --mip)
    data.plain.insert(data.plain.begin(), plainMip(material_, outputs_.list, mip));
  return makeTiledTexture(data);
}

}  // namespace minidxnn::encoder

#include "image/color_profile.hpp"

#include <fmt/core.h>
#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "minidxnn/image_file.hpp"

namespace minidxnn {
namespace {

using IccProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using IccTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;

IccProfile openProfile(std::span<const std::byte> bytes) {
  return {bytes.empty() ? nullptr : cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())),
          cmsCloseProfile};
}

IccProfile makeProfile(bool grey, double exponent, const Chromaticities& xy) {
  constexpr int kSrgbForm = 4;
  constexpr std::array kSrgbParameters{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  const bool srgb = exponent == kSrgbCurve;
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
      srgb ? cmsBuildParametricToneCurve(nullptr, kSrgbForm, kSrgbParameters.data()) : cmsBuildGamma(nullptr, exponent),
      cmsFreeToneCurve);
  if (!curve) throw std::bad_alloc();
  const cmsCIExyY white{xy[0], xy[1], 1};
  const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
  const std::array curves{curve.get(), curve.get(), curve.get()};
  return {
      grey ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get()) : cmsCreateRGBProfile(&white, &primaries, curves.data()),
      cmsCloseProfile};
}

/// Between rows of floats. Null if the profile is damaged or is of other channels.
IccTransform transformToSrgb(const IccProfile& from, cmsUInt32Number format, bool linear) {
  const bool grey = T_CHANNELS(format) == 1;
  const IccProfile to = makeProfile(grey, linear ? 1 : kSrgbCurve, kSrgbChromaticities);
  const cmsUInt32Number toFormat = (grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT) | EXTRA_SH(T_EXTRA(format));
  // Printed black is not black, but a viewer shows it so.
  const cmsUInt32Number flags = T_CHANNELS(format) == 4 ? cmsFLAGS_BLACKPOINTCOMPENSATION : 0;
  return {from && to ? cmsCreateTransform(from.get(), format, to.get(), toFormat, INTENT_RELATIVE_COLORIMETRIC, flags)
                     : nullptr,
          cmsDeleteTransform};
}

/// sRGB's many profiles differ by their rounding, which must not disturb the samples. Their curves' and primaries'
/// errors show most at the corners of the cube, so the test is made in linear light.
bool changesNothing(const IccTransform& transform, int channels, bool linear) {
  constexpr int kSteps = 6;
  constexpr float kTolerance = 0.003F;
  const auto light = [&](float value) { return linear ? value : std::pow(std::max(value, 0.0F), 2.2F); };
  for (int index = 0; index < kSteps * kSteps * kSteps; ++index) {
    std::array<float, 4> before{};
    for (int channel = 0, rest = index; channel < 3; ++channel, rest /= kSteps) {
      before[channel] = static_cast<float>(rest % kSteps) / (kSteps - 1);
    }
    std::array<float, 4> after = before;
    cmsDoTransform(transform.get(), before.data(), after.data(), 1);
    for (int channel = 0; channel < channels; ++channel) {
      if (!(std::abs(light(after[channel]) - light(before[channel])) <= kTolerance)) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<std::byte> profileOf(const Image& image, double exponent, const Chromaticities& chromaticities) {
  if (exponent != kSrgbCurve && !(exponent > 0.1 && exponent < 10)) return {};
  // Programs write a gamma of 2.2 when they mean sRGB.
  const auto close = [](double a, double b) { return std::abs(a - b) < 0.01; };
  if (std::abs(exponent - 2.2) < 0.03 &&
      std::equal(chromaticities.begin(), chromaticities.end(), kSrgbChromaticities.begin(), close))
    exponent = kSrgbCurve;
  const IccProfile profile = makeProfile(image.channels() <= 2, exponent, chromaticities);
  cmsUInt32Number size = 0;
  if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::vector<std::byte> bytes(size);
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  return bytes;
}

Image inksToRgb(const Image& inks, std::span<const std::byte> profile) {
  const IccTransform transform = transformToSrgb(openProfile(profile), TYPE_CMYK_FLT, /*linear=*/false);
  Image image(inks.width(), inks.height(), 3, inks.type());
  std::vector<float> rgb(static_cast<std::size_t>(3) * inks.width());
  for (int y = 0; y < inks.height(); ++y) {
    std::vector<float> row = inks.row(y);
    if (transform) {
      for (float& ink : row) ink *= 100;  // Little CMS takes percentages.
      cmsDoTransform(transform.get(), row.data(), rgb.data(), inks.width());
    } else {
      for (std::size_t i = 0; i < rgb.size(); ++i) rgb[i] = (1 - row[i / 3 * 4 + i % 3]) * (1 - row[i / 3 * 4 + 3]);
    }
    image.setRow(y, rgb);
  }
  return image;
}

void ImageFile::convertToSrgb() {
  if (profile.empty()) return;
  const IccProfile from = openProfile(profile);
  profile.clear();
  const bool linear = image.type() == SampleType::Float32;
  const int colors = image.channels() <= 2 ? 1 : 3;
  const IccTransform transform =
      transformToSrgb(from, (colors == 1 ? TYPE_GRAY_FLT : TYPE_RGB_FLT) | EXTRA_SH(image.channels() - colors), linear);
  if (!transform) {
    notes.emplace_back("its colour profile is damaged or is for other channels, so it is taken as sRGB");
    return;
  }
  if (changesNothing(transform, colors, linear)) return;
  for (int y = 0; y < image.height(); ++y) {
    std::vector<float> row = image.row(y);
    cmsDoTransform(transform.get(), row.data(), row.data(), image.width());
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (static_cast<int>(i % image.channels()) < colors && row[i] < 0) row[i] = 0;  // Outside sRGB's gamut.
    }
    image.setRow(y, row);
  }
  notes.push_back(fmt::format("converted from its own colour profile or gamma to {}sRGB", linear ? "linear " : ""));
}

}  // namespace minidxnn

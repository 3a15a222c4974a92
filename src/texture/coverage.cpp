#include "texture/coverage.hpp"

#include <cmath>

#include "texture/samples.hpp"

namespace minidxnn {
namespace {

/// Opacities this close cannot be told apart after compression.
constexpr float kTie = 0.25F / 255;

/// The least value that is stored as one that passes.
float boundaryOf(float cutoff, SampleType type) {
  if (type == SampleType::Float32) return cutoff;
  return (std::ceil(cutoff * topOf(type) - 0.01F) - 0.5F) / topOf(type);
}

/// Moves `from` to `to`. Raising is a plain scale, which keeps the most contrast, but lowering must leave 1 alone.
void moveLevel(std::span<float> opacities, float from, float to) {
  for (float& value : opacities) {
    if (value >= 1) continue;
    value = from <= to || value <= from ? std::min(1.0F, value * (to / from))
                                        : to + (value - from) * ((1 - to) / (1 - from));
  }
}

/// A regular pattern, such as a fence, averages to one value, which no scale can divide. So `passing` of the texels
/// that have it are chosen, evenly spread, and all are set clearly to their side.
void ditherTies(std::span<float> opacities, int width, float level, float boundary, std::size_t passing) {
  constexpr float kMargin = 12.0F / 255;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ties;
  for (std::uint32_t i = 0; i < opacities.size(); ++i) {
    // The rank is a low-discrepancy sequence in the plane, in fixed point.
    if (std::abs(opacities[i] - level) <= kTie) ties.emplace_back(i % width * 0xC13FA9A9U + i / width * 0x91E10DA5U, i);
  }
  moveLevel(opacities, level, boundary);
  std::nth_element(ties.begin(), ties.begin() + passing, ties.end());
  for (std::size_t rank = 0; rank < ties.size(); ++rank) {
    opacities[ties[rank].second] = std::clamp(boundary + (rank < passing ? kMargin : -kMargin), 0.0F, 1.0F);
  }
}

}  // namespace

double coverageOf(const Image& image, int channel, float cutoff) {
  const float boundary = boundaryOf(cutoff, image.type()) * topOf(image.type());
  const std::size_t texels = texelsOf(image);
  const std::size_t stride = image.channels();
  std::size_t passing = 0;
  visitSamples(image, [&](auto* samples) {
    for (std::size_t i = 0; i < texels; ++i) passing += samples[i * stride + channel] >= boundary ? 1 : 0;
  });
  return static_cast<double>(passing) / static_cast<double>(texels);
}

void restoreCoverage(std::span<float> opacities, int width, double coverage, float cutoff, SampleType type) {
  const float boundary = boundaryOf(cutoff, type);
  const auto texels = static_cast<double>(opacities.size());
  const double wanted = std::round(coverage * texels);
  const auto countFrom = [&](float level) {
    return static_cast<double>(std::count_if(opacities.begin(), opacities.end(), [=](float a) { return a >= level; }));
  };
  // Relative to the shapes, or to the holes where those are the rarer.
  const auto within = [&](double count, double share) {
    return std::abs(count - wanted) <= share * std::min(wanted, texels - wanted);
  };
  if (within(countFrom(boundary), 0.02)) return;

  std::vector<float> sorted(opacities.begin(), opacities.end());
  const auto last = sorted.begin() + static_cast<std::ptrdiff_t>(std::max(wanted - 1, 0.0));
  std::nth_element(sorted.begin(), last, sorted.end(), std::greater());
  const float level = std::clamp(*last, 2 * kTie, 1 - 2 * kTie);

  const double withTies = countFrom(level - kTie);
  const double withoutTies = countFrom(level + kTie);
  const bool tiesPass = withTies - wanted <= wanted - withoutTies;
  if (!within(tiesPass ? withTies : withoutTies, 0.1) && withoutTies < wanted && wanted < withTies) {
    return ditherTies(opacities, width, level, boundary, static_cast<std::size_t>(wanted - withoutTies));
  }

  // The test goes into the gap beside the ties: as near to where it is as leaves both sides some room.
  const float split = tiesPass ? level - kTie : level + kTie;
  float failing = 0;
  float passing = 1;
  for (const float value : opacities) {
    value < split ? failing = std::max(failing, value) : passing = std::min(passing, value);
  }
  const float room = std::min((passing - failing) / 2, 8.0F / 255);
  moveLevel(opacities, std::max(failing + room, std::min(boundary, passing - room)), boundary);
}

}  // namespace minidxnn

#include "texture/encoder/linear_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "texture/encoder/pyramid.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// The step below which clipping the largest shares costs more than finer codes gain. `peaks` are the groups'.
float leastStep(std::span<const float> peaks, int level) {
  constexpr int kBins = 128;
  constexpr float kBinWidth = 2;
  std::array<float, kBins> counts{};
  for (const float peak : peaks) counts[std::min(static_cast<int>(peak / kBinWidth), kBins - 1)] += 1;
  const float reach = reachOf(kMaxBits);
  float best = 0;
  float least = INFINITY;
  for (int limit = 1; limit <= kBins; ++limit) {
    const float step = kBinWidth * static_cast<float>(limit) / reach;
    // A group that needs no bits has no rounding error.
    const float coded = std::accumulate(counts.begin() + 1, counts.end(), 0.001F * counts[0]);
    float error = coded * static_cast<float>(groupCells(level)) * step * step / 12;
    // An edge clips about a quarter of a row of cells.
    for (int bin = limit; bin < kBins; ++bin)
      error += counts[bin] * std::pow(kBinWidth * (static_cast<float>(bin - limit) + 0.5F), 2.0F) *
               static_cast<float>(groupShift(level));
    if (error < least) best = step;
    least = std::min(least, error);
  }
  return best;
}

int fixedShareOf(float cell) { return static_cast<int>(within(cell, 500) * kShareScale); }

void store(std::span<const float> cells, int level, TileShares& shares) {
  std::ranges::transform(cells, &shares.cells[TileShares::kFirst[level]], fixedShareOf);
}

}  // namespace

LinearFit::LinearFit(const Part& part, const Recipe& recipe, const Steering& steering, bool integer,
                     cpu::ThreadPool& pool)
    : part_(part),
      recipe_(recipe),
      integer_(integer),
      pool_(pool),
      whole_(layoutFor(part.layout.mip[0].width, part.layout.mip[0].height, part.layout.mips, part.layout.outputs)),
      samples_(whole_.mips),
      leastSteps_(whole_.mips) {
  std::vector<double> scales;
  for (std::size_t i = 0; i < part.outputs.size(); ++i)
    scales.push_back(part.outputs[i].range() * std::sqrt(steering.price(0, part.firstOutput + i)));
  components_ = componentsOf(whole_, part.targets, scales, pool);

  Pyramid pyramid(whole_, part.targets, components_, pool);
  std::array<std::vector<float>, kLevels> peaks;
  for (int mip = 0; mip < whole_.mips; ++mip) {
    for (int level = 0; level < kLevels; ++level) peaks[level].resize(countOf(whole_.mip[mip].places(level)));
    const std::size_t tiles = countOf(whole_.mip[mip].tiles);
    const std::size_t samples = std::min<std::size_t>(tiles, mip == 0 ? 1024 : 128);
    std::vector<int> sampleAt(tiles, -1);
    // One from each stretch, at a place that is in step with no pattern.
    for (std::size_t i = 0; i < samples; ++i) {
      const std::size_t first = i * tiles / samples;
      const std::size_t end = (i + 1) * tiles / samples;
      const auto length = static_cast<double>(end - first);
      sampleAt[first + static_cast<std::size_t>(length * fractionOf(i * i * 0x9E3779B1U))] = static_cast<int>(i);
    }
    for (int feature = 0; feature < whole_.outputs; ++feature) {
      samples_[mip][feature].resize(samples);
      pyramid.split(mip, feature, 0, [&](int level, unsigned place, std::span<float> cells) {
        place -= whole_.mip[mip].places(level).first;
        int peak = 0;
        for (const float cell : cells) peak = std::max(peak, std::abs(fixedShareOf(cell)));
        peaks[level][place] = static_cast<float>(peak) / kShareScale;
        if (level < kBase && sampleAt[place] >= 0) store(cells, level, samples_[mip][feature][sampleAt[place]]);
      });
      for (int level = 0; level < kBase; ++level)
        leastSteps_[mip][level][feature] =
            (mip == 0 ? recipe.leastSteps[level > 0 ? 1 : 0] : 1) * leastStep(peaks[level], level);
      basePeaks_[feature] =
          std::max({basePeaks_[feature], *std::max_element(peaks[kBase].begin(), peaks[kBase].end()), 0.5F});
    }
  }
}

double LinearFit::importance(const Steering& steering, int mip, int feature) const {
  double sum = 0;
  for (std::size_t i = 0; i < part_.outputs.size(); ++i)
    sum += steering.price(mip, part_.firstOutput + i) *
           std::pow(part_.outputs[i].range() * components_.toOutput[i][feature], 2);
  return sum;
}

Quantizers LinearFit::quantizersFor(const Steering& steering, double mostBaseBits) const {
  constexpr float kLargestStep = 127;
  Quantizers quantizers{std::vector<PerFeature<float>>(whole_.mips), leastSteps_};
  const auto stepOf = [&](int mip, int level, int feature) {
    return static_cast<float>(recipe_.step * std::exp2(-0.5 * cellShift(level)) /
                              std::sqrt(importance(steering, mip, feature)));
  };
  std::array<int, kPlanes>& widths = quantizers.baseWidths;
  for (int feature = 0; feature < part_.layout.features[kBase]; ++feature) {
    const float codes = 2 * basePeaks_[feature] / (stepOf(0, kBase, feature) * recipe_.baseStep);
    widths[feature] = std::clamp(static_cast<int>(std::lround(std::log2(codes))), 0, kMaxBaseBits);
  }
  while (std::accumulate(widths.begin(), widths.end(), 0.0) * static_cast<double>(placeCount(whole_, kBase)) >
         std::max(mostBaseBits, 0.0))
    --*std::max_element(widths.rbegin(), widths.rend());

  for (int mip = 0; mip < whole_.mips; ++mip) {
    for (int feature = 0; feature < whole_.outputs; ++feature) {
      for (int level = 0; level < kBase; ++level)
        quantizers.steps[mip][level][feature] =
            std::clamp(stepOf(mip, level, feature), leastSteps_[mip][level][feature], kLargestStep);
      quantizers.steps[mip][kBase][feature] =
          std::min(2 * basePeaks_[feature] / static_cast<float>(1 << widths[feature]), kLargestStep);
    }
  }
  return quantizers;
}

std::array<PlaneInTile, kPlanes> LinearFit::planesOf(const Steering& steering, const Quantizers& quantizers,
                                                     int mip) const {
  std::array<PlaneInTile, kPlanes> planes{};
  for (int feature = 0; feature < whole_.outputs; ++feature) {
    PlaneInTile& plane = planes[feature];
    for (int level = 0; level < kBase; ++level) {
      plane.steps[level] = quantizers.steps[mip][level][feature];
      plane.mostBits[level] = feature < part_.layout.features[level] ? kMaxBits : 0;
    }
    plane.inherited = std::pow(quantizers.steps[mip][kBase][feature], 2.0F) * 0.45F / 12;
    plane.importance = static_cast<float>(importance(steering, mip, feature) * std::pow(1.0 + feature, -recipe_.tilt));
  }
  return planes;
}

PerFeature<double> LinearFit::estimate(const Steering& steering, const Quantizers& quantizers, Outcome& outcome) const {
  PerFeature<double> uses{};
  for (int mip = 0; mip < whole_.mips; ++mip) {
    const Grid& tiles = whole_.mip[mip].tiles;
    const std::size_t samples = samples_[mip][0].size();
    const double stands = static_cast<double>(countOf(tiles)) / static_cast<double>(samples);
    const std::array<PlaneInTile, kPlanes> planes = planesOf(steering, quantizers, mip);
    std::array<double, kPlanes> errors{};
    PerFeature<double> bits{};
    pool_.forEach(whole_.outputs, [&](std::size_t feature, int /*thread*/) {
      double error = 0;
      std::array<int, kBase> widths{};
      for (const TileShares& sample : samples_[mip][feature]) {
        const TileChoice choice = chooseWidths(planes[feature], sample);
        error += choice.error + (integer_ ? std::min(choice.error, 1.0F / 12) : 0);
        for (int level = 0; level < kBase; ++level)
          widths[level] += static_cast<int>(std::lround(choice.widths[level]));
      }
      errors[feature] = error / static_cast<double>(samples);
      for (int level = 0; level < kBase; ++level) bits[level][feature] = stands * widths[level] * groupCells(level);
      bits[kBase][feature] = static_cast<double>(countOf(whole_.mip[mip].base) * quantizers.baseWidths[feature]);
    });
    const double emphasis =
        std::max(0.1 * static_cast<double>(countOf(whole_.mip[0].tiles)) / static_cast<double>(countOf(tiles)), 1.0);
    for (int feature = 0; feature < whole_.outputs; ++feature) {
      for (int level = 0; level < kLevels; ++level) {
        outcome.bits += bits[level][feature];
        uses[level][feature] += emphasis * bits[level][feature];
      }
      for (std::size_t i = 0; i < part_.outputs.size(); ++i)
        outcome.errors[mip][part_.firstOutput + i] +=
            errors[feature] * std::pow(part_.outputs[i].range() * components_.toOutput[i][feature], 2);
    }
  }
  return uses;
}

/// Layers code an edge in fewer bits than a linear fit does, and a group with no bits at all is slow to get any.
void LinearFit::temper(std::span<Group> groups, int mip) const {
  const Layout& layout = part_.layout;
  const Grid& tiles = layout.mip[mip].tiles;
  for (int level = 0; level < kBase; ++level) {
    const std::size_t features = layout.features[level];
    const std::span<Group> own = groups.subspan(layout.groupAt(level, tiles.first), countOf(tiles) * features);
    for (std::size_t feature = 0; feature < features; ++feature) {
      double sum = 0;
      for (std::size_t i = feature; i < own.size(); i += features) sum += own[i].width;
      const auto mean = static_cast<float>(sum / static_cast<double>(countOf(tiles)));
      for (std::size_t i = feature; i < own.size(); i += features) {
        const float width = own[i].width;
        // It also overrates the finest level, which the layers can partly predict. No group loses more than it could
        // soon regain, so that a rare feature on a flat ground stays.
        const float tempered = (level == 0 ? 0.86F : 1) * std::lerp(mean, width, recipe_.contrast);
        own[i].width = std::max(tempered, width - (recipe_.learnsWidths() ? 2 : 0.2F));
      }
    }
  }
}

std::vector<Group> LinearFit::groups(const Steering& steering, const Quantizers& quantizers) const {
  const Layout& layout = part_.layout;
  std::vector<Group> groups(layout.firstGroup[kLevels], {0, kFirstSquare});
  // The planes are split again, one at a time: to keep them all would take more memory than training does.
  Pyramid pyramid(whole_, part_.targets, components_, pool_);
  std::vector<TileShares> shares(countOf(layout.mip[0].tiles));
  for (int mip = 0; mip < layout.mips; ++mip) {
    const Grid& tiles = layout.mip[mip].tiles;
    const std::array<PlaneInTile, kPlanes> planes = planesOf(steering, quantizers, mip);
    const int features = *std::max_element(layout.features, layout.features + kBase);
    for (int feature = 0; feature < features; ++feature) {
      pyramid.split(mip, feature, 0, [&](int level, unsigned tile, std::span<float> cells) {
        if (level == kBase) return;
        store(cells, level, shares[tile - tiles.first]);
        if (level > 0) return;
        const TileChoice choice = chooseWidths(planes[feature], shares[tile - tiles.first]);
        for (int each = 0; each < kBase; ++each) {
          if (feature < layout.features[each]) groups[layout.groupAt(each, tile) + feature].width = choice.widths[each];
        }
      });
    }
  }
  for (std::size_t i = layout.firstGroup[kBase]; i < groups.size(); ++i)
    groups[i].width =
        static_cast<float>(quantizers.baseWidths[(i - layout.firstGroup[kBase]) % layout.features[kBase]]);
  for (int mip = 0; mip < layout.mips; ++mip) {
    temper(groups, mip);
    // Where a step is coarser than its price calls for, it is its own rounding that makes the gradients.
    for (int level = 0; level < kLevels; ++level) {
      const Grid& places = layout.mip[mip].places(level);
      for (int feature = 0; feature < layout.features[level]; ++feature) {
        const double curvature = importance(steering, mip, feature) *
                                 std::pow(quantizers.steps[mip][level][feature], 2) * (1 << 2 * cellShift(level));
        const auto square = static_cast<float>(std::max<double>(curvature * curvature / 100, kFirstSquare));
        for (unsigned place = places.first; place < places.first + countOf(places); ++place)
          groups[layout.groupAt(level, place) + feature].meanSquare = square;
      }
    }
  }
  return groups;
}

void fitLatents(const Part& part, const Components& components, const Quantizers& quantizers,
                std::span<const Group> groups, const Packing& packing, cpu::ThreadPool& pool,
                std::span<Latent> latents) {
  const Layout& layout = part.layout;
  Pyramid pyramid(layout, part.targets, components, pool);
  for (int mip = 0; mip < layout.mips; ++mip) {
    for (int feature = 0; feature < planeCount(layout); ++feature) {
      int finest = 0;
      while (feature >= layout.features[finest]) ++finest;
      pyramid.split(mip, feature, finest, [&](int level, unsigned place, std::span<float> cells) {
        if (feature >= layout.features[level] || !packing.has(level, place, feature))
          return std::fill(cells.begin(), cells.end(), 0.0F);
        const float step = quantizers.steps[mip][level][feature];
        const float reach = reachOf(groups[layout.groupAt(level, place) + feature].width);
        Latent* const group = &latents[packing.at(level, place, feature)];
        for (std::size_t i = 0; i < cells.size(); ++i) {
          const float value = within(cells[i] / step, reach + 0.25F);
          // Shifted, a conversion rounds down, and faster than floorf does without a recent instruction set.
          const int fixed = static_cast<int>(value * kValueScale + 32768);
          group[i] = static_cast<Latent>(fixed ^ 0x8000);
          cells[i] = step * within(static_cast<float>(fixed >> 8) - 127.5F, reach);
        }
      });
    }
  }
}

}  // namespace minidxnn::encoder

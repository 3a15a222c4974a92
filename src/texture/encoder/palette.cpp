#include "texture/encoder/palette.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "texture/encoder/matrix.hpp"
#include "texture/encoder/tune.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// With this factor on the error, the best width is the one that a group would like.
constexpr float kErrorPrice = 0.7213F;

int bestWidth(float variance, float bitPrice) {
  const float turning = 0.75F * kErrorPrice * variance / bitPrice;
  return turning <= 1 ? 0 : std::min(static_cast<int>(std::ceil(0.5F * std::log2(turning))), kMaxBits);
}

float errorOf(int level, int width) {
  return kErrorPrice * static_cast<float>(groupCells(level)) / static_cast<float>(1 << 2 * width);
}

/// Positive floats are ordered as their bits are, which leaves room for the index in one vector minimum.
int cheapest(const float* errors, std::span<const float> bits, float bitPrice) {
  int least = INT32_MAX;
  for (int i = 0; i < std::ssize(bits); ++i)
    least = std::min(least, (std::bit_cast<int>(errors[i] + bitPrice * bits[i]) & ~0xFF) | i);
  return least & 0xFF;
}

std::vector<float> bitsOfEach(const std::vector<TileWidths>& entries) {
  std::vector<float> bits(entries.size());
  std::transform(entries.begin(), entries.end(), bits.begin(), bitsOf);
  return bits;
}

}  // namespace

Palette::Palette(const Layout& layout, int size, cpu::ThreadPool& pool)
    : layout_(layout), size_(size), pool_(pool), entries_(1), modes_(placeCount(layout, 0)) {
  for (int level = 0; level < kBase; ++level) {
    for (int feature = 0; feature < layout.features[level]; ++feature) columns_.push_back({level, feature});
  }
  // The small mips count for more than their size, since each has a quality to reach.
  const auto strideOf = [&](int mip) { return divideUp(countOf(layout.mip[mip].tiles), mip == 0 ? 8192 : 1024) | 1; };
  for (int mip = 0; mip < layout.mips; ++mip) {
    const Grid& tiles = layout.mip[mip].tiles;
    const auto weight = static_cast<float>(std::sqrt(strideOf(mip) * strideOf(0)));
    for (std::size_t i = 0; i < countOf(tiles); i += strideOf(mip))
      samples_.push_back({tiles.first + static_cast<unsigned>(i), weight});
  }
}

float Palette::varianceOf(std::span<const Group> groups, unsigned tile, Column column) const {
  const float width = groups[layout_.groupAt(column.level, tile) + column.feature].width;
  // One that wants no bits may be far from wanting any.
  return width < 1 ? 0.3F + width * (1.7F + 2 * width) : std::exp2(2 * width);
}

/// Calls visit(index, the tile's variances, its error with each entry), on several threads.
template <typename TileAt, typename Visit>
void Palette::forEachTile(std::span<const Group> groups, std::size_t count, const TileAt& tileAt,
                          const Visit& visit) const {
  constexpr int kChunk = 128;
  const auto columns = static_cast<int>(columns_.size());
  const auto entries = static_cast<int>(entries_.size());
  Matrix shares(columns, entries);
  for (int i = 0; i < columns; ++i) {
    for (int entry = 0; entry < entries; ++entry)
      shares[i][entry] = errorOf(columns_[i].level, entries_[entry][columns_[i].level][columns_[i].feature]);
  }
  std::vector<std::array<Matrix, 2>> scratch(pool_.threads());
  for (auto& each : scratch) each = {Matrix(kChunk, columns), Matrix(kChunk, entries)};
  pool_.forEach(divideUp(count, kChunk), [&](std::size_t chunk, int thread) {
    auto& [variances, errors] = scratch[thread];
    const std::size_t first = chunk * kChunk;
    const auto rows = static_cast<int>(std::min<std::size_t>(count - first, kChunk));
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < columns; ++i) variances[row][i] = varianceOf(groups, tileAt(first + row), columns_[i]);
    }
    multiply(variances, shares, errors);
    for (int row = 0; row < rows; ++row) visit(first + row, variances[row], errors[row]);
  });
}

/// One round of Lloyd's algorithm. The `replaced` least useful entries make way for what the worst served tiles want,
/// and the palette doubles if it has room.
void Palette::improve(std::span<const Group> groups, std::size_t replaced) {
  struct Fit {
    int entry;
    float use;     ///< What the next best would cost more.
    float regret;  ///< What its own best would cost less.
  };
  std::vector<Fit> fits(samples_.size());
  const Matrix variances(static_cast<int>(samples_.size()), static_cast<int>(columns_.size()));
  const std::vector<float> bits = bitsOfEach(entries_);
  forEachTile(
      groups, samples_.size(), [&](std::size_t i) { return samples_[i].tile; },
      [&](std::size_t i, const float* own, float* errors) {
        std::copy_n(own, columns_.size(), variances[static_cast<int>(i)]);
        const int entry = cheapest(errors, bits, bitPrice_);
        const float cost = errors[entry] + bitPrice_ * bits[entry];
        errors[entry] = 1e9F;
        const int next = cheapest(errors, bits, bitPrice_);
        float ideal = 0;
        for (std::size_t column = 0; column < columns_.size(); ++column) {
          const int width = bestWidth(own[column], bitPrice_);
          ideal += own[column] * errorOf(columns_[column].level, width) +
                   bitPrice_ * static_cast<float>(width * groupCells(columns_[column].level));
        }
        fits[i] = {entry, samples_[i].weight * (errors[next] + bitPrice_ * bits[next] - cost),
                   samples_[i].weight * std::max(cost - ideal, 0.0F)};
      });

  const Matrix sums(static_cast<int>(entries_.size()), static_cast<int>(columns_.size()));
  std::vector<float> weights(entries_.size());
  std::vector<float> uses(entries_.size());
  double regret = 0;
  for (int i = 0; i < std::ssize(fits); ++i) {
    weights[fits[i].entry] += samples_[i].weight;
    uses[fits[i].entry] += fits[i].use;
    regret += fits[i].regret;
    for (int column = 0; column < sums.columns(); ++column)
      sums[fits[i].entry][column] += samples_[i].weight * variances[i][column];
  }
  const auto entryFor = [&](const float* summed, float weight) {
    TileWidths widths{};
    for (std::size_t i = 0; i < columns_.size(); ++i)
      widths[columns_[i].level][columns_[i].feature] =
          static_cast<std::uint8_t>(bestWidth(summed[i] / weight, bitPrice_));
    return widths;
  };
  std::vector<int> order(entries_.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return uses[a] > uses[b]; });
  order.resize(std::min(order.size(), size_ - 1 - replaced));
  const std::size_t wanted = std::min(size_, 2 * entries_.size());
  entries_.resize(1);
  const auto add = [&](const TileWidths& widths) {
    if (entries_.size() < size_ && std::find(entries_.begin(), entries_.end(), widths) == entries_.end())
      entries_.push_back(widths);
  };
  for (const int entry : order) {
    if (weights[entry] > 0) add(entryFor(sums[entry], weights[entry]));
  }
  if (entries_.size() >= wanted) return;
  const double stretch = regret / static_cast<double>(wanted - entries_.size());
  double passed = stretch / 2;
  for (int i = 0; i < std::ssize(fits) && stretch > 0; ++i) {
    passed += fits[i].regret;
    if (passed >= stretch) add(entryFor(variances[i], 1));
    passed = std::fmod(passed, stretch);
  }
}

/// Tries a ladder of prices around the present one. Returns false, with a new price, if the budget is off the ladder.
bool Palette::assign(std::span<const Group> groups, double budget) {
  constexpr std::array kLadder{0.55F, 0.78F, 0.92F, 1.0F, 1.09F, 1.28F, 1.8F};
  constexpr float kLowestPrice = 0.3F;
  const std::vector<float> bits = bitsOfEach(entries_);
  std::vector<std::array<std::uint8_t, kLadder.size()>> choices(modes_.size());
  forEachTile(
      groups, modes_.size(), [](std::size_t i) { return static_cast<unsigned>(i); },
      [&](std::size_t tile, const float* /*variances*/, const float* errors) {
        for (std::size_t rung = 0; rung < kLadder.size(); ++rung)
          choices[tile][rung] = static_cast<std::uint8_t>(cheapest(errors, bits, bitPrice_ * kLadder[rung]));
      });
  std::array<double, kLadder.size()> totals{};
  for (const auto& choice : choices) {
    for (std::size_t rung = 0; rung < kLadder.size(); ++rung) totals[rung] += bits[choice[rung]];
  }
  const std::size_t rung =
      std::find_if(totals.begin(), totals.end(), [&](double total) { return total <= budget; }) - totals.begin();
  bitPrice_ *= rung == kLadder.size() ? 2.5F : kLadder[rung];
  if (rung == kLadder.size()) return false;
  bitPrice_ = std::max(bitPrice_, kLowestPrice);

  // Tiles from all over take the next cheaper rung's choice, until the budget is spent.
  double spare = budget - totals[rung];
  constexpr std::size_t kPrime = 2'654'435'761;
  for (std::size_t i = 0; i < modes_.size(); ++i) {
    const std::size_t tile = i * kPrime % modes_.size();
    const std::uint8_t richer = choices[tile][rung == 0 ? 0 : rung - 1];
    const double more = bits[richer] - bits[choices[tile][rung]];
    modes_[tile] = more <= spare ? richer : choices[tile][rung];
    spare -= more <= spare ? more : 0;
  }
  return true;
}

void Palette::fit(std::span<const Group> groups, double bits) {
  if (columns_.empty() || size_ == 1) return;
  do {
    const int growing =
        entries_.size() == 1 ? static_cast<int>(std::bit_width(size_)) + static_cast<int>(tune("lloydFirst", 4)) : 0;
    const int rounds = growing + static_cast<int>(tune("lloyd", 4));
    for (int round = 0; round < rounds; ++round) improve(groups, round + 2 < rounds ? size_ / 12 : 0);
  } while (!assign(groups, std::max(bits, 0.0)));
}

std::vector<std::uint8_t> Palette::widths(std::span<const Group> groups) const {
  std::vector<std::uint8_t> widths(groups.size());
  for (int level = 0; level < kBase; ++level) {
    for (unsigned tile = 0; tile < modes_.size(); ++tile)
      std::copy_n(entries_[modes_[tile]][level].begin(), layout_.features[level],
                  widths.data() + layout_.groupAt(level, tile));
  }
  for (std::size_t i = layout_.firstGroup[kBase]; i < groups.size(); ++i)
    widths[i] = static_cast<std::uint8_t>(groups[i].width);
  return widths;
}

}  // namespace minidxnn::encoder

#include "texture/encoder/palette.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "texture/encoder/matrix.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

constexpr int kWidths = kMaxBits + 1;
/// Bits that no tile wants even at this price are of no use.
constexpr float kLowestPrice = 0.3F;
/// A group's error with each width, in bits.
using Errors = std::array<float, kWidths>;

/// A group that would like b bits is taken for a signal of variance 4^b. One that wants none may be far from wanting
/// any.
float varianceOf(float wanted) { return wanted < 1 ? 0.3F + wanted * (1.7F + 2 * wanted) : std::exp2(2 * wanted); }

/// A width of w bits leaves 4^-w of that. With fewer than it wants, a group also loses the ends of its range, and that
/// is what counts in a wide one.
Errors errorsOf(int level, float wanted) {
  // With this factor, the best width is the one that it would like.
  constexpr float kErrorPrice = 0.7213F;
  const auto cells = static_cast<float>(groupCells(level));
  const float variance = varianceOf(wanted);
  const float reach = reachOf(std::max(wanted - 0.15F, 0.0F));
  Errors errors;
  for (int width = 0; width < kWidths; ++width) {
    const float lost = std::max(reach - reachOf(static_cast<float>(width)), 0.0F);
    errors[width] = kErrorPrice * cells * variance / static_cast<float>(1 << 2 * width) +
                    1.5F * lost * lost * (1 + cells * lost / (8 * reach + 4));
  }
  return errors;
}

/// errorsOf, for each level and in steps of a fraction of a bit.
class ErrorTable {
 public:
  ErrorTable() {
    for (int level = 0; level < kBase; ++level) {
      for (int i = 0; i <= kMaxBits * kSteps; ++i) errors_[level][i] = errorsOf(level, static_cast<float>(i) / kSteps);
    }
  }

  const Errors& at(int level, float wanted) const { return errors_[level][std::lround(wanted * kSteps)]; }

 private:
  static constexpr int kSteps = 32;
  std::array<std::array<Errors, kMaxBits * kSteps + 1>, kBase> errors_;
};

struct Choice {
  int width = 0;
  float cost = INFINITY;
};

/// `errors` has one for each width.
Choice bestWidth(const float* errors, int level, float bitPrice) {
  Choice best;
  for (int width = 0; width < kWidths; ++width) {
    const float cost = errors[width] + bitPrice * static_cast<float>(width * groupCells(level));
    if (cost < best.cost) best = {width, cost};
  }
  return best;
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

float widthAtPrice(float wanted, float ratio) {
  const float variance = std::max(ratio * varianceOf(wanted), varianceOf(0));
  if (variance >= varianceOf(1)) return std::min<float>(std::log2(variance) / 2, kMaxBits);
  return std::max((std::sqrt(1.7F * 1.7F + 8 * (variance - 0.3F)) - 1.7F) / 4, 0.0F);
}

Palette::Palette(const Layout& layout, int size, cpu::ThreadPool& pool)
    : layout_(layout), size_(size), pool_(pool), entries_(1), modes_(placeCount(layout, 0)) {
  for (int level = 0; level < kBase; ++level) {
    for (int feature = 0; feature < layout.features[level]; ++feature) columns_.push_back({level, feature});
  }
}

/// Tiles from all over, and those that want most, which may be too rare for chance to find.
void Palette::sample(std::span<const Group> groups) {
  samples_.clear();
  // The small mips count for more than their size, since each has a quality to reach.
  const auto strideOf = [&](int mip) { return divideUp(countOf(layout_.mip[mip].tiles), mip == 0 ? 6144 : 512) | 1; };
  for (int mip = 0; mip < layout_.mips; ++mip) {
    const Grid& tiles = layout_.mip[mip].tiles;
    const auto weight = static_cast<float>(std::sqrt(strideOf(mip) * strideOf(0)));
    for (std::size_t i = 0; i < countOf(tiles); i += strideOf(mip))
      samples_.push_back({tiles.first + static_cast<unsigned>(i), weight});
  }
  if (strideOf(0) == 1) return;
  std::vector<std::pair<float, unsigned>> wants(modes_.size());
  for (const auto [level, feature] : columns_) {
    for (unsigned tile = 0; tile < wants.size(); ++tile)
      wants[tile] = {-groups[layout_.groupAt(level, tile) + feature].width, tile};
    constexpr int kMost = 12;
    std::partial_sort(wants.begin(), wants.begin() + kMost, wants.end());
    for (int i = 0; i < kMost; ++i) samples_.push_back({wants[i].second, 1});
  }
}

/// Calls visit(index, the errors of the tile's groups with each width, its error with each entry), on several threads.
template <typename TileAt, typename Visit>
void Palette::forEachTile(std::span<const Group> groups, std::size_t count, const TileAt& tileAt,
                          const Visit& visit) const {
  constexpr int kChunk = 128;
  const auto columns = static_cast<int>(columns_.size());
  const auto entries = static_cast<int>(entries_.size());
  const ErrorTable table;
  const Matrix picks(columns * kWidths, entries);
  for (int i = 0; i < columns; ++i) {
    for (int entry = 0; entry < entries; ++entry)
      picks[i * kWidths + entries_[entry][columns_[i].level][columns_[i].feature]][entry] = 1;
  }
  std::vector<std::array<Matrix, 2>> scratch(pool_.threads());
  for (auto& each : scratch) each = {Matrix(kChunk, columns * kWidths), Matrix(kChunk, entries)};
  pool_.forEach(divideUp(count, kChunk), [&](std::size_t chunk, int thread) {
    auto& [groupErrors, errors] = scratch[thread];
    const std::size_t first = chunk * kChunk;
    const auto rows = static_cast<int>(std::min<std::size_t>(count - first, kChunk));
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < columns; ++i) {
        const auto [level, feature] = columns_[i];
        std::copy_n(table.at(level, groups[layout_.groupAt(level, tileAt(first + row)) + feature].width).begin(),
                    kWidths, groupErrors[row] + i * kWidths);
      }
    }
    multiply(groupErrors, picks, errors);
    for (int row = 0; row < rows; ++row) visit(first + row, groupErrors[row], errors[row]);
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
  const Matrix groupErrors(static_cast<int>(samples_.size()), static_cast<int>(columns_.size()) * kWidths);
  const std::vector<float> bits = bitsOfEach(entries_);
  forEachTile(
      groups, samples_.size(), [&](std::size_t i) { return samples_[i].tile; },
      [&](std::size_t i, const float* own, float* errors) {
        std::copy_n(own, groupErrors.columns(), groupErrors[static_cast<int>(i)]);
        const int entry = cheapest(errors, bits, bitPrice_);
        const float cost = errors[entry] + bitPrice_ * bits[entry];
        errors[entry] = 1e12F;
        const int next = cheapest(errors, bits, bitPrice_);
        float ideal = 0;
        for (std::size_t column = 0; column < columns_.size(); ++column)
          ideal += bestWidth(own + column * kWidths, columns_[column].level, bitPrice_).cost;
        fits[i] = {entry, samples_[i].weight * (errors[next] + bitPrice_ * bits[next] - cost),
                   samples_[i].weight * std::max(cost - ideal, 0.0F)};
      });

  const Matrix sums(static_cast<int>(entries_.size()), groupErrors.columns());
  std::vector<float> weights(entries_.size());
  std::vector<float> uses(entries_.size());
  double regret = 0;
  for (int i = 0; i < std::ssize(fits); ++i) {
    weights[fits[i].entry] += samples_[i].weight;
    uses[fits[i].entry] += fits[i].use;
    regret += fits[i].regret;
    for (int column = 0; column < sums.columns(); ++column)
      sums[fits[i].entry][column] += samples_[i].weight * groupErrors[i][column];
  }
  const auto entryFor = [&](const float* summed, float weight) {
    TileWidths widths{};
    for (std::size_t i = 0; i < columns_.size(); ++i)
      widths[columns_[i].level][columns_[i].feature] =
          static_cast<std::uint8_t>(bestWidth(summed + i * kWidths, columns_[i].level, bitPrice_ * weight).width);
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
    if (passed >= stretch) add(entryFor(groupErrors[i], 1));
    passed = std::fmod(passed, stretch);
  }
}

/// Tries a ladder of prices around the present one. Returns the bits that are left, if any price fits, and moves to
/// the best price.
std::optional<double> Palette::assign(std::span<const Group> groups, double budget) {
  constexpr std::array kLadder{0.55F, 0.78F, 0.92F, 1.0F, 1.09F, 1.28F, 1.8F};
  const std::vector<float> bits = bitsOfEach(entries_);
  std::vector<std::array<std::uint8_t, kLadder.size()>> choices(modes_.size());
  forEachTile(
      groups, modes_.size(), [](std::size_t i) { return static_cast<unsigned>(i); },
      [&](std::size_t tile, const float* /*groupErrors*/, const float* errors) {
        for (std::size_t rung = 0; rung < kLadder.size(); ++rung)
          choices[tile][rung] = static_cast<std::uint8_t>(cheapest(errors, bits, bitPrice_ * kLadder[rung]));
      });
  std::array<double, kLadder.size()> totals{};
  for (const auto& choice : choices) {
    for (std::size_t rung = 0; rung < kLadder.size(); ++rung) totals[rung] += bits[choice[rung]];
  }
  const std::size_t rung =
      std::find_if(totals.begin(), totals.end(), [&](double total) { return total <= budget; }) - totals.begin();
  bitPrice_ *= rung == kLadder.size() ? 2.0F : kLadder[rung];
  if (rung == kLadder.size()) return {};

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
  return spare;
}

/// Where many tiles want the same, they all change their minds at one price, and no price meets the budget. This widens
/// the entries that gain most, a bit at a time, and at last gives only some of an entry's tiles the wider one.
void Palette::spend(std::span<const Group> groups, double bits) {
  const ErrorTable table;
  std::vector<std::vector<unsigned>> members(entries_.size());
  for (unsigned tile = 0; tile < modes_.size(); ++tile) members[modes_[tile]].push_back(tile);
  const auto gainOf = [&](std::size_t entry, Column column, unsigned tile) {
    const int width = entries_[entry][column.level][column.feature];
    const Errors& errors = table.at(column.level, groups[layout_.groupAt(column.level, tile) + column.feature].width);
    return width == kMaxBits ? 0 : (errors[width] - errors[width + 1]) / static_cast<float>(groupCells(column.level));
  };
  std::priority_queue<std::tuple<double, std::size_t, std::size_t>> offers;
  const auto offer = [&](std::size_t entry, std::size_t column) {
    double sum = 0;
    for (const unsigned tile : members[entry]) sum += gainOf(entry, columns_[column], tile);
    const auto count = static_cast<double>(members[entry].size());
    if (sum > kLowestPrice * count) offers.emplace(sum / count, entry, column);
  };
  for (std::size_t entry = 1; entry < entries_.size(); ++entry) {
    for (std::size_t column = 0; column < columns_.size(); ++column) offer(entry, column);
  }

  while (!offers.empty()) {
    const std::size_t entry = std::get<1>(offers.top());
    const std::size_t index = std::get<2>(offers.top());
    offers.pop();
    const Column column = columns_[index];
    std::vector<unsigned>& tiles = members[entry];
    const auto affordable = static_cast<std::size_t>(bits / groupCells(column.level));
    if (tiles.size() <= affordable) {
      bits -= static_cast<double>(tiles.size()) * groupCells(column.level);
      ++entries_[entry][column.level][column.feature];
      offer(entry, index);
    } else if (entries_.size() < size_) {
      std::stable_sort(tiles.begin(), tiles.end(),
                       [&](unsigned a, unsigned b) { return gainOf(entry, column, a) > gainOf(entry, column, b); });
      for (std::size_t i = 0; i < affordable; ++i) modes_[tiles[i]] = static_cast<std::uint8_t>(entries_.size());
      TileWidths wider = entries_[entry];
      ++wider[column.level][column.feature];
      entries_.push_back(wider);
      return;
    }
  }
}

void Palette::fit(std::span<const Group> groups, double bits) {
  if (columns_.empty() || size_ == 1) return;
  sample(groups);
  bits = std::max(bits, 0.0);
  for (int attempt = 0;; ++attempt) {
    const int rounds = (attempt == 0 ? static_cast<int>(std::bit_width(size_)) : 0) + 8;
    for (int round = 0; round < rounds; ++round) improve(groups, round + 2 < rounds ? size_ / 12 : 0);
    const std::optional<double> spare = assign(groups, bits);
    if (spare && (*spare <= 0.01 * bits || bitPrice_ < kLowestPrice)) return;
    if (spare && attempt >= 3) return spend(groups, *spare);
  }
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

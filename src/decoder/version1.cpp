// Textures of format version 1: grids of latents with a fixed number of bits, and a float network of any shape.

#include <bit>

#include "decoder/float_network.hpp"

namespace minidxnn::decoder {
namespace version1 {
namespace {

constexpr std::uint32_t kMaxGrids = 8;
constexpr std::uint32_t kMaxLayers = 256;
constexpr std::uint32_t kMaxWidth = 256;
/// x, y and the mip each enter the network modulo this, one-hot.
constexpr std::uint32_t kPhases = 4;

enum class Taps { Nearest, Bilinear, Block2x2, Block3x3 };
constexpr const char* kTapsNames[] = {"nearest", "bilinear", "2x2", "3x3"};

struct Table {
  int cellsX = 0;
  int cellsY = 0;
  std::uint64_t firstWord = 0;
  std::uint32_t wordsPerRow = 0;
};

struct Grid {
  int tapsPerAxis() const { return taps == Taps::Nearest ? 1 : taps == Taps::Block3x3 ? 3 : 2; }
  std::uint32_t values() const { return features * (taps == Taps::Bilinear ? 1 : tapsPerAxis() * tapsPerAxis()); }

  int cellSize = 0;
  std::uint32_t features = 0;
  std::uint32_t bits = 0;
  Taps taps = Taps::Nearest;
  std::uint32_t mipsPerTable = 0;
  Table tables[kMaxMips];
};

struct State {
  Grid grids[kMaxGrids];
  std::uint32_t gridCount = 0;
  bool wrap = false;
  const std::uint8_t* words = nullptr;
  std::span<const FloatLayer> layers;
};

/// The cells that a texel reads along one axis.
struct CellSpan {
  std::uint32_t cells[3];
  float fraction;  ///< The weight of the second, when they are blended.
};

/// The table was laid out for a mip `side` texels across, and the texel lies `below` mips further down.
CellSpan cellsOf(const Grid& grid, std::uint32_t texel, std::uint32_t below, std::uint32_t side, int cells, bool wrap) {
  // Positions count half texels of the table's own mip.
  const auto centre = static_cast<int>(std::min((2 * texel + 1) << below, 2 * side - 1));
  const int position = centre - (grid.tapsPerAxis() - 1) * grid.cellSize;
  const int length = 2 * grid.cellSize;
  const int first = position >> std::countr_zero(static_cast<unsigned>(length));
  CellSpan span{{}, static_cast<float>(position & (length - 1)) / static_cast<float>(length)};
  for (int tap = 0; tap < grid.tapsPerAxis(); ++tap) {
    const int cell = first + tap;
    span.cells[tap] = cell < 0 ? (wrap ? cells - 1 : 0) : cell >= cells ? (wrap ? 0 : cells - 1) : cell;
  }
  return span;
}

/// Reads one grid's values for the rows of a tile.
class GridReader {
 public:
  GridReader() = default;
  GridReader(const mdxn_texture& texture, const Grid& grid, const TileRows& rows)
      : state_(static_cast<const State*>(texture.state)),
        grid_(&grid),
        table_(&grid.tables[rows.mip / grid.mipsPerTable]),
        below_(rows.mip % grid.mipsPerTable),
        height_(mipSide(texture.info.height, rows.mip - below_)),
        step_(2.0F / static_cast<float>((1U << grid.bits) - 1)) {
    const std::uint32_t width = mipSide(texture.info.width, rows.mip - below_);
    for (std::uint32_t x = 0; x < kTileSide; ++x) {
      const CellSpan span = cellsOf(grid, rows.x + x, below_, width, table_->cellsX, state_->wrap);
      for (int tap = 0; tap < 3; ++tap) firstBits_[tap][x] = span.cells[tap] * grid.features * grid.bits;
      shares_[0][x] = 1 - span.fraction;
      shares_[1][x] = span.fraction;
    }
  }

  /// Writes eight texels of each of the grid's values, kBatch apart.
  void read(std::uint32_t y, float* values) const {
    const CellSpan down = cellsOf(*grid_, y, below_, height_, table_->cellsY, state_->wrap);
    const bool blended = grid_->taps == Taps::Bilinear;
    for (std::uint32_t feature = 0; blended && feature < grid_->features; ++feature) {
      std::fill_n(values + feature * kBatch, kTileSide, 0.0F);
    }
    for (int tapY = 0; tapY < grid_->tapsPerAxis(); ++tapY) {
      const std::uint64_t word = table_->firstWord + std::uint64_t{down.cells[tapY]} * table_->wordsPerRow;
      for (int tapX = 0; tapX < grid_->tapsPerAxis(); ++tapX) {
        if (blended) {
          readTap<true>(state_->words + 4 * word, tapX, tapY == 0 ? 1 - down.fraction : down.fraction, values);
        } else {
          readTap<false>(state_->words + 4 * word, tapX, 1, values);
          values += grid_->features * kBatch;
        }
      }
    }
  }

 private:
  template <bool kBlended>
  void readTap(const std::uint8_t* row, int tap, float rowShare, float* values) const {
    const std::uint32_t bits = grid_->bits;
    const std::uint32_t top = (1U << bits) - 1;
    float shares[kTileSide];
    for (std::uint32_t x = 0; kBlended && x < kTileSide; ++x) shares[x] = rowShare * shares_[tap][x];
    const float step = step_;
    std::uint32_t codes[kTileSide] = {};
    std::uint32_t left = 0;  // The bits that remain in each of `codes`.
    for (std::uint32_t feature = 0; feature < grid_->features; ++feature, left -= bits, values += kBatch) {
      if (left < bits) {
        for (std::uint32_t x = 0; x < kTileSide; ++x) {
          const std::uint32_t bit = firstBits_[tap][x] + feature * bits;
          codes[x] = load<std::uint32_t>(row + bit / 8) >> bit % 8;  // The spare word at the end makes this safe.
        }
        left = 32 - 7;
      }
      for (std::uint32_t x = 0; x < kTileSide; ++x) {
        const float value = static_cast<float>(static_cast<int>(codes[x] & top)) * step - 1;
        values[x] = kBlended ? values[x] + shares[x] * value : value;
        codes[x] >>= bits;
      }
    }
  }

  const State* state_;
  const Grid* grid_;
  const Table* table_;
  std::uint32_t below_;
  std::uint32_t height_;
  float step_;
  std::uint32_t firstBits_[3][kTileSide];
  float shares_[2][kTileSide];
};

void decodeTile(const mdxn_texture& texture, const TileRows& rows, Tile& tile) {
  const auto& state = *static_cast<const State*>(texture.state);
  GridReader readers[kMaxGrids];
  for (std::uint32_t index = 0; index < state.gridCount; ++index) readers[index] = {texture, state.grids[index], rows};

  alignas(64) float inputs[kMaxWidth * kBatch];
  alignas(64) float spare[kMaxWidth * kBatch];
  for (std::uint32_t row = rows.first & ~1U; row < rows.end; row += 2) {
    float* values = inputs;
    for (std::uint32_t index = 0; index < state.gridCount; ++index) {
      readers[index].read(rows.y + row, values);
      readers[index].read(rows.y + row + 1, values + kTileSide);
      values += state.grids[index].values() * kBatch;
    }
    const std::uint32_t axes = texture.info.mip_count > 1 ? 3 : 2;
    std::fill_n(values, axes * kPhases * kBatch, 0.0F);
    for (std::uint32_t texel = 0; texel < kBatch; ++texel) {
      const std::uint32_t position[] = {texel, row + texel / kTileSide, rows.mip};
      for (std::uint32_t axis = 0; axis < axes; ++axis)
        values[(axis * kPhases + position[axis] % kPhases) * kBatch + texel] = 1;
    }
    const float* outputs = runFloatLayers(*texture.kernels, state.layers, inputs, spare);
    for (std::uint32_t channel = 0; channel < texture.info.channel_count; ++channel) {
      applyCurve(texture, channel, outputs, tile.values[channel] + row * kTileSide);
    }
  }
}

std::uint32_t powerOfTwo(const Json& field, std::int64_t highest, Report& report) {
  const auto value = static_cast<std::uint32_t>(field.wholeNumber(1, highest));
  return report.require(std::has_single_bit(value), "a size in one of its grids is no power of two") ? value : 1;
}

/// Its tables start at word `words`, which it moves past them.
Grid readGrid(const mdxn_info& info, const Json& entry, std::uint64_t& words, Report& report) {
  Grid grid;
  grid.cellSize = static_cast<int>(powerOfTwo(entry["cell_size"], 256, report));
  grid.features = static_cast<std::uint32_t>(entry["features"].wholeNumber(1, kMaxWidth));
  grid.bits = static_cast<std::uint32_t>(entry["bits"].wholeNumber(1, 8));
  grid.taps = static_cast<Taps>(entry["taps"].choice(kTapsNames));
  grid.mipsPerTable = powerOfTwo(entry["mips_per_table"], 4, report);
  for (std::uint32_t mip = 0; mip < info.mip_count; mip += grid.mipsPerTable) {
    const auto cells = [&](std::uint32_t side) {
      return (static_cast<int>(mipSide(side, mip)) - 1) / grid.cellSize + 1;
    };
    Table& table = grid.tables[mip / grid.mipsPerTable];
    table = {cells(info.width), cells(info.height), words, (cells(info.width) * grid.features * grid.bits + 31) / 32};
    words += std::uint64_t{table.wordsPerRow} * table.cellsY;
  }
  return grid;
}

bool open(mdxn_texture& texture, const Json& config, State& state, Report& report) {
  const Json model = config["model"];
  const Json encoding = model["encoding"];
  report.require(encoding["kind"].is("quantized_grid") && model["bias"].source() == "true" &&
                     model["hidden_activation"].is("cubic_gelu") && model["output_activation"].is("identity"),
                 "its model is not of the kind that textures use");
  state.wrap = texture.info.wraps != 0;

  const std::int64_t axes = texture.info.mip_count > 1 ? 3 : 2;
  std::uint32_t widths[kMaxLayers + 1] = {static_cast<std::uint32_t>(model["inputs"].wholeNumber(axes, axes)) *
                                          kPhases};
  std::uint64_t words = 0;
  for (Json::Cursor each = encoding["grids"].elements(); each.next(); ++state.gridCount) {
    if (!report.require(state.gridCount < kMaxGrids, "it has too many grids")) return false;
    state.grids[state.gridCount] = readGrid(texture.info, each.value(), words, report);
    widths[0] += state.grids[state.gridCount].values();
  }
  report.require(widths[0] <= kMaxWidth, "its grids yield too many values");
  std::size_t count = 1;
  for (Json::Cursor each = model["hidden"].elements(); each.next(); ++count) {
    if (!report.require(count < kMaxLayers, "it has too many layers")) return false;
    widths[count] = static_cast<std::uint32_t>(each.value().wholeNumber(1, kMaxWidth));
  }
  widths[count++] = static_cast<std::uint32_t>(model["outputs"].wholeNumber(1, kMaxWidth));
  if (!report.ok() || !readCurves(texture, config, widths[count - 1], report)) return false;

  state.words = texture.file.tensor("latents", ElementType::U8, {4 * (words + 1)}, report);
  const std::uint8_t* halves =
      texture.file.tensor("layers", ElementType::F16, {parameterCount({widths, count})}, report);
  if (!report.ok()) return false;
  state.layers = readFloatLayers(halves, {widths, count}, LayerActivation::CubicGelu, texture.arena, report);
  for (const FloatLayer& layer : state.layers) texture.info.multiply_adds += layer.rows * layer.columns;
  return report.ok();
}

}  // namespace
}  // namespace version1

bool openVersion1(mdxn_texture& texture, const Json& config, Report& report) {
  auto* state = texture.arena.make<version1::State>(report);
  texture.state = state;
  texture.decodeTile = version1::decodeTile;
  return state != nullptr && version1::open(texture, config, *state, report);
}

}  // namespace minidxnn::decoder

#pragma once

#include <variant>
#include <vector>

// An encoding turns a model's inputs into the values that its first layer reads: at most 256 of them.

namespace minidxnn {

/// What a grid does with a coordinate outside [0, 1]. NaN reads as 0, and so does infinity when wrapping.
enum class Edge { Clamp, Wrap };

/// The first layer reads the inputs themselves.
struct NoEncoding {
  bool operator==(const NoEncoding&) const = default;
};

/// For k = 0 .. frequencies - 1, and within that for each input x: sin(2^k pi x), cos(2^k pi x).
struct PositionalEncoding {
  int frequencies = 4;  ///< 1 to 24.

  bool operator==(const PositionalEncoding&) const = default;
};

/// Trained features at the vertices of a grid over 1 to 3 inputs, blended linearly. Clamped, the first and last
/// vertices lie at 0 and 1; wrapping, vertex i lies at i / resolution. Feature j of vertex (x, y, z) is parameter
/// ((z * resolution + y) * resolution + x) * features + j.
struct DenseGridEncoding {
  int resolution = 64;  ///< Vertices along each axis: 2 to 2^22.
  int features = 8;
  Edge edge = Edge::Clamp;

  bool operator==(const DenseGridEncoding&) const = default;
};

/// Dense grids of rising resolution over 1 to 3 inputs, side by side, coarsest first. A level with more vertices than
/// its table has entries finds them by a spatial hash (Mueller et al. 2022, "Instant Neural Graphics Primitives").
struct HashGridEncoding {
  int levels = 16;          ///< 1 to 32.
  int features = 2;         ///< Of each level.
  int log2Entries = 15;     ///< The size of a level's table: 1 to 24.
  int baseResolution = 16;  ///< Level l has ceil(baseResolution * levelScale^l) vertices along each axis, 2 to 2^22.
  double levelScale = 1.5;  ///< At least 1.
  Edge edge = Edge::Clamp;

  bool operator==(const HashGridEncoding&) const = default;
};

/// The cells of a latent grid that a texel reads. Several cells appear row by row, each with all its features.
enum class Taps {
  Nearest,   ///< The cell that holds the texel.
  Bilinear,  ///< The four cells whose centres surround the texel, blended into one.
  Block2x2,  ///< The same four, side by side.
  Block3x3,  ///< The cell that holds the texel and its eight neighbours, side by side.
};

/// Latents in [-1, 1] that training drives to 2^bits evenly spaced values.
struct LatentGrid {
  int cellSize = 4;  ///< Texels along a cell's side, in the largest mip that reads the table: a power of two to 256.
  int features = 4;
  int bits = 4;  ///< 1 to 8.
  Taps taps = Taps::Bilinear;
  int mipsPerTable = 1;  ///< How many successive mips read one table: 1, 2 or 4.

  bool operator==(const LatentGrid&) const = default;
};

/// The texture codec's encoding. Its inputs are (u, v), and the mip as a third when there are several; they select
/// the texel that holds (u, v), so their gradient is zero. It yields each grid's taps, then x mod 4 and y mod 4 of
/// the texel as four one-hot values each, then, with several mips, mip mod 4 in the same way.
///
/// Parameters go grid by grid, table by table, row by row and cell by cell. Inference uses them as they are.
struct QuantizedGridEncoding {
  int width = 0;   ///< Of mip 0: 1 to 32768. Mip m is max(1, width >> m) wide.
  int height = 0;  ///< Likewise.
  int mips = 1;
  std::vector<LatentGrid> grids;  ///< At most 8.
  Edge edge = Edge::Clamp;

  bool operator==(const QuantizedGridEncoding&) const = default;
};

using Encoding =
    std::variant<NoEncoding, PositionalEncoding, DenseGridEncoding, HashGridEncoding, QuantizedGridEncoding>;

}  // namespace minidxnn

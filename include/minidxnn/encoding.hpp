#pragma once

#include <variant>
#include <vector>

// An encoding turns a model's inputs into the values that its first layer reads, its columns: at most 256 of them.
// docs/models.md gives the formulas.

namespace minidxnn {

/// What a grid does with a coordinate outside [0, 1]. NaN gives NaN, and so does infinity when wrapping.
enum class Edge { Clamp, Wrap };

/// How a grid blends the vertices around a point.
enum class Interpolation {
  Linear,
  Smoothstep,  ///< Each fraction t becomes 3 t^2 - 2 t^3, so the input's gradient is continuous.
  Nearest,     ///< One vertex alone, so the input's gradient is zero.
};

/// The first layer reads the inputs themselves.
struct NoEncoding {
  bool operator==(const NoEncoding&) const = default;
};

/// scale x + offset, for each input x.
struct IdentityEncoding {
  float scale = 1;
  float offset = 0;

  bool operator==(const IdentityEncoding&) const = default;
};

/// Columns that always hold one value. In a composite it pads, or stands in for the first layer's biases.
struct ConstantEncoding {
  int columns = 1;
  float value = 1;

  bool operator==(const ConstantEncoding&) const = default;
};

enum class WaveOrder {
  ByFrequency,  ///< For each frequency, and within that for each input.
  ByInput,      ///< For each input, and within that for each frequency, as in tiny-cuda-nn.
};

/// sin(2^k pi x), cos(2^k pi x), for k = 0 .. frequencies - 1 and each input x.
struct PositionalEncoding {
  int frequencies = 4;  ///< 1 to 24.
  WaveOrder order = WaveOrder::ByFrequency;

  bool operator==(const PositionalEncoding&) const = default;
};

/// For each input x, and within that for k = 0 .. frequencies - 1: 4 |frac(2^(k-1) x + k / 4) - 1/2| - 1.
struct TriangleWaveEncoding {
  int frequencies = 12;  ///< 1 to 24.

  bool operator==(const TriangleWaveEncoding&) const = default;
};

/// For each input, how much of a quartic bump around it falls into each of `bins` equal parts of [0, 1], whose ends
/// are joined (Mueller et al. 2019, "Neural Importance Sampling").
struct OneBlobEncoding {
  int bins = 16;

  bool operator==(const OneBlobEncoding&) const = default;
};

/// The first degree^2 real spherical harmonics of a unit vector d, which is given as the three inputs (d + 1) / 2.
struct SphericalHarmonicsEncoding {
  int degree = 4;  ///< 1 to 8.

  bool operator==(const SphericalHarmonicsEncoding&) const = default;
};

/// Trained features at the vertices of a grid over 1 to 4 inputs. Clamped, the first and last vertices lie at 0 and 1;
/// wrapping, vertex i lies at i / resolution. Feature j of vertex (x, y, z, w) is parameter
/// (((w * resolution + z) * resolution + y) * resolution + x) * features + j.
struct DenseGridEncoding {
  int resolution = 64;  ///< Vertices along each axis: 2 to 2^22.
  int features = 8;
  Edge edge = Edge::Clamp;
  Interpolation interpolation = Interpolation::Linear;

  bool operator==(const DenseGridEncoding&) const = default;
};

/// Dense grids of rising resolution over 1 to 4 inputs, side by side, coarsest first. A level with more vertices than
/// its table has entries finds them by a spatial hash (Mueller et al. 2022, "Instant Neural Graphics Primitives").
struct HashGridEncoding {
  int levels = 16;          ///< 1 to 32.
  int features = 2;         ///< Of each level.
  int log2Entries = 15;     ///< The size of a level's table: 1 to 24.
  int baseResolution = 16;  ///< Level l has ceil(baseResolution * levelScale^l) vertices along each axis, 2 to 2^22.
  double levelScale = 1.5;  ///< At least 1.
  Edge edge = Edge::Clamp;
  Interpolation interpolation = Interpolation::Linear;

  bool operator==(const HashGridEncoding&) const = default;
};

/// What bounds the table of a StaggeredGridEncoding's level.
enum class GridStorage {
  Hashed,  ///< 2^log2Entries. A level with more vertices finds them by a spatial hash.
  Dense,   ///< Nothing.
  Tiled,   ///< baseResolution^inputs. A level with more vertices goes round its table again and again.
};

/// tiny-cuda-nn's grids over 1 to 4 inputs, with the same parameters in the same order. On level l an input x lies at
/// vertex x (baseResolution * levelScale^l - 1) + 1/2. There is no edge: a vertex outside the table wraps into it.
/// NaN and infinity give NaN.
struct StaggeredGridEncoding {
  int levels = 16;       ///< 1 to 128.
  int features = 2;      ///< Of each level.
  int log2Entries = 19;  ///< 1 to 30.
  int baseResolution = 16;
  float levelScale = 2;  ///< No level's resolution may be below 1 or above 2^30.
  GridStorage storage = GridStorage::Hashed;
  Interpolation interpolation = Interpolation::Linear;

  bool operator==(const StaggeredGridEncoding&) const = default;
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

/// The encoding of version 1 textures. Its inputs are (u, v), and the mip as a third when there are several; they
/// select the texel that holds (u, v), so their gradient is zero. It yields each grid's taps, then x mod 4 and y mod 4
/// of the texel as four one-hot values each, then, with several mips, mip mod 4 in the same way.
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

struct EncodingPart;

/// Several encodings side by side. Their columns follow each other in this order, and so do their parameters.
struct CompositeEncoding {
  std::vector<EncodingPart> parts;  ///< 1 to 32.

  bool operator==(const CompositeEncoding& other) const;
};

using Encoding = std::variant<NoEncoding, PositionalEncoding, DenseGridEncoding, HashGridEncoding,
                              QuantizedGridEncoding, CompositeEncoding, StaggeredGridEncoding, IdentityEncoding,
                              ConstantEncoding, TriangleWaveEncoding, OneBlobEncoding, SphericalHarmonicsEncoding>;

/// An encoding of a run of the model's inputs. Runs may overlap, and may leave inputs out.
struct EncodingPart {
  Encoding encoding;  ///< Neither a composite nor the quantised grids.
  int firstInput = 0;
  int inputs = 0;  ///< At least 1, except for a ConstantEncoding.

  bool operator==(const EncodingPart&) const = default;
};

inline bool CompositeEncoding::operator==(const CompositeEncoding& other) const { return parts == other.parts; }

}  // namespace minidxnn

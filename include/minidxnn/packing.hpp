#pragma once

// From a model to the buffers that mlp.hlsl reads, and back. docs/hlsl.md gives the layouts byte by byte.

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "minidxnn/array.hpp"
#include "minidxnn/model.hpp"

namespace minidxnn {

/// Numbered as in Direct3D 12. The bytes of the two optimal layouts are known only to the driver that runs the shader.
enum class MatrixLayout { RowMajor, ColumnMajor, MulOptimal, OuterProductOptimal };

/// One matrix in a buffer. Offsets and sizes are in bytes.
struct PackedMatrix {
  /// The shape as stored, which is padded with zeros where the shader needs more than the layer has.
  LayerShape shape;
  DataType type = DataType::Float16;
  /// Row-major in place of an optimal layout, if the matrix is too wide for LinAlg to take whole.
  MatrixLayout layout = MatrixLayout::RowMajor;
  std::uint32_t offset = 0;
  std::uint32_t stride = 0;  ///< From row to row, or column to column; 0 in an optimal layout.
  std::uint32_t size = 0;    ///< With its padding.
};

/// A driver's optimal layouts. `dense` is the matrix row by row with no padding, in its own type.
class MatrixConverter {
 public:
  virtual ~MatrixConverter() = default;

  /// The bytes that a matrix of this shape, type and layout takes.
  virtual std::size_t size(const PackedMatrix& matrix) const = 0;
  virtual void toOptimal(const PackedMatrix& matrix, std::span<const std::byte> dense,
                         std::span<std::byte> optimal) const = 0;
  virtual void fromOptimal(const PackedMatrix& matrix, std::span<const std::byte> optimal,
                           std::span<std::byte> dense) const = 0;

  /// The layouts of the C++ fallback's dx::linalg.
  static const MatrixConverter& emulated();
};

/// These must match the template arguments of the shader's layer descriptor.
struct PackingOptions {
  DataType weightType = DataType::Float16;
  DataType biasType = DataType::Float16;
  MatrixLayout layout = MatrixLayout::RowMajor;
  /// Powers of two up to 65536, and at least 128, 16 and 64.
  std::uint32_t matrixAlignment = 128;
  std::uint32_t strideAlignment = 16;
  std::uint32_t vectorAlignment = 128;
  /// Needed for an optimal layout. The caller owns it.
  const MatrixConverter* converter = nullptr;
  /// fp16 keeps about 8 bits of a sample. So a texture of version 1 that has 16-bit or float maps takes row-major fp32
  /// in its place, unless this is set.
  bool halvesForDeepMaps = false;
};

/// Where a model lies in the shader's buffers, in bytes. With their own types and layout, it serves for gradients too.
struct BufferLayout {
  /// Throws ArgumentError if an option breaks its rule, or if mlp.hlsl cannot express the model.
  explicit BufferLayout(const ModelConfig& config, const PackingOptions& options = {});

  /// HIDDEN_LAYER_DIM: the widest hidden layer's width. Narrower ones get units of zero weight, which change no output.
  int hiddenWidth = 0;
  /// One for each layer. A skip connection adds one after the first: the skip layer's columns that read the input.
  std::vector<PackedMatrix> matrices;
  std::array<std::uint32_t, 2> matrixSize{};  ///< For setWeightData.
  std::uint32_t weightBytes = 0;
  std::uint32_t vectorStride = 0;  ///< From one layer's biases to the next one's.
  std::uint32_t vectorBytes = 0;   ///< Of all the biases; also of one sample's logits, if those are of their type.
  std::vector<std::uint32_t> gridResolutions;  ///< Of each level, grid after grid.
  std::uint32_t encodingBytes = 0;             ///< The tables are fp32.
  std::vector<float> gridCells;                ///< Likewise for each level, how many cells cover [0, 1].
  std::vector<std::uint32_t> gridOffsets;      ///< Where each grid's table starts in the encoding's buffer.
};

/// What to upload. All padding is zero.
struct PackedModel {
  BufferLayout layout;
  std::vector<std::byte> weights;
  std::vector<std::byte> biases;    ///< Empty in a model without biases.
  std::vector<std::byte> encoding;  ///< Empty unless the encoding has a grid.
};

/// Throws ArgumentError as BufferLayout does, and if a parameter is not finite in its type.
PackedModel pack(const Model& model, const PackingOptions& options = {});

/// The model that such buffers hold. Throws ArgumentError if a buffer is too short, or if a shader has trained the
/// units that pad a narrower hidden layer, as it does where the activation of 0 is not 0.
Model unpack(const ModelConfig& config, const PackingOptions& options, std::span<const std::byte> weights,
             std::span<const std::byte> biases, std::span<const std::byte> encoding = {});

/// From gradient buffers, a Model whose parameters are the gradients. Those of the padding are left out.
Model unpackGradients(const ModelConfig& config, const PackingOptions& options, std::span<const std::byte> weights,
                      std::span<const std::byte> biases, std::span<const std::byte> encoding = {});

// The same for one matrix, of up to 32768 rows and columns. `values` are a layer's, row by row.

/// How a layer of this shape is stored, at offset 0. `last` says whether it is its network's last.
PackedMatrix placeMatrix(LayerShape shape, bool last, const PackingOptions& options);
/// Writes `matrix.size` bytes of `buffer`, from `matrix.offset` on.
void packMatrix(const PackedMatrix& matrix, LayerShape shape, std::span<const float> values,
                std::span<std::byte> buffer, const MatrixConverter* converter = nullptr);
void unpackMatrix(const PackedMatrix& matrix, LayerShape shape, std::span<const std::byte> buffer,
                  std::span<float> values, const MatrixConverter* converter = nullptr);

/// Writes NAME.hlsl, which evaluates the model with one call, and its buffers NAME.weights and, if it has them,
/// NAME.biases and NAME.encoding. Creates `folder` if need be, and returns the files. `name` must be an identifier, and
/// the layout row- or column-major. Throws ArgumentError as `pack` does, before anything is written; and FileError.
std::vector<std::filesystem::path> exportShader(const Model& model, const std::filesystem::path& folder,
                                                std::string_view name, const PackingOptions& options = {},
                                                const OutputOptions& output = {});

}  // namespace minidxnn

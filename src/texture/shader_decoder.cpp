// Runs src/backends/shader/kernels/decode_texture.hlsl, which says how the samples come back.

#include <fmt/core.h>

#include <bit>

#include "backends/shader/shader_backend.hpp"
#include "engine/access.hpp"
#include "model/packed_matrix.hpp"
#include "support/rounding.hpp"
#include "texture/band_decoder.hpp"
#include "texture/shader_texture.hpp"

namespace minidxnn::detail {
namespace {

static_assert(kMaxBandTexels / shader::kThreads <= shader::kMaxGroups, "a band is one dispatch");

/// The driver's optimal layout, by way of the device's memory.
class DriverConverter final : public MatrixConverter {
 public:
  explicit DriverConverter(shader::Context& context) : context_(context) {}

  std::size_t size(const PackedMatrix& matrix) const override { return context_.device()->optimalSize(matrix); }

  void toOptimal(const PackedMatrix& matrix, std::span<const std::byte> dense,
                 std::span<std::byte> optimal) const override {
    compute::MatrixConversion conversion{rowMajorOf(matrix), matrix};
    conversion.to.offset = 0;
    std::vector<std::byte> rows(conversion.from.size);
    copyRows(matrix, dense.data(), 0, rows.data(), conversion.from.stride);
    const shader::SharedBuffer from = context_.bufferOf(rows);
    const shader::SharedBuffer to = context_.zeroedBuffer(optimal.size());
    context_.device()->convert(*from, *to, {&conversion, 1});
    context_.device()->download(*to, 0, optimal);
  }

  void fromOptimal(const PackedMatrix& /*matrix*/, std::span<const std::byte> /*optimal*/,
                   std::span<std::byte> /*dense*/) const override {
    throw DeviceError("a texture's weights are never read back");
  }

 private:
  shader::Context& context_;
};

PackingOptions fastestPacking(compute::MatrixPath path, const Texture& texture, const DriverConverter& converter) {
  if (path != compute::MatrixPath::Thread || texture.version() != 1) return {};
  const PackingOptions optimal{.layout = MatrixLayout::MulOptimal, .converter = &converter};
  const BufferLayout layout(texture.network().config(), optimal);
  const auto unconvertible = [](const PackedMatrix& matrix) { return matrix.size == 0; };
  return std::ranges::any_of(layout.matrices, unconvertible) ? PackingOptions{} : optimal;
}

/// Those of the widest map.
int sampleBitsOf(const Texture& texture) {
  int bits = 8;
  for (const TextureMap& map : texture.maps()) bits = std::max(bits, 8 << static_cast<int>(map.type));
  return bits;
}

class ShaderDecoder final : public BandDecoder {
 public:
  ShaderDecoder(const Device& device, shader::Context& context, const Texture& texture)
      : device_(device), context_(context), sampleBits_(sampleBitsOf(texture)) {
    PackingOptions options;
    if (context.features().whyNoCompiler.empty()) {
      options = compileFor(texture);
    } else {
      pipeline_ = &context.pipeline(anyTextureKernel(texture).value());
      sampleBits_ = 32;
      leastWordsPerTexel_ = kAnyTextureChannels;
    }
    texture_ = context.bufferOf(pack(texture, options));
    for (const TextureMap& map : texture.maps()) texelBits_ += sampleBits_ * map.channels.size();
  }

  void select(int mip, Region band) override {
    band_ = {band.x, band.y, band.width, band.width * band.height, mip};
    const std::size_t words = std::max(wordCount(), leastWordsPerTexel_ * band_.count);
    if (words <= capacity_) return;
    samples_ = context_.createBuffer(words * sizeof(std::uint32_t));
    capacity_ = words;
  }

  void run() override {
    const auto squares = [&](int first, int length) { return divideUp(first % square_ + length, square_); };
    const std::size_t threads = squares(band_.x, band_.width) * squares(band_.y, band_.count / band_.width);
    context_.dispatch(*pipeline_, divideUp(threads, shader::kThreads), band_,
                      {.reads = {texture_.get()}, .writes = {samples_.get()}});
  }

  void read(std::span<Image> images, int firstRow) override {
    words_.resize(wordCount());
    context_.device()->download(*samples_, 0, std::as_writable_bytes(std::span(words_)));
    int firstChannel = 0;
    for (Image& image : images) {
      std::vector<float> values(static_cast<std::size_t>(band_.width) * image.channels());
      for (int row = 0; row < band_.count / band_.width; ++row) {
        auto value = values.begin();
        for (int texel = row * band_.width; value != values.end(); ++texel) {
          for (int c = 0; c < image.channels(); ++c) *value++ = sampleAt(texel, firstChannel + c);
        }
        image.setRow(firstRow + row, values);
      }
      firstChannel += image.channels();
    }
  }

 private:
  /// As in the kernel.
  struct Band {
    int x, y, width, count, mip;
  };

  /// Returns how the kernel wants the texture packed.
  PackingOptions compileFor(const Texture& texture) {
    PackingOptions options;
    const bool integer = mdxn_describe(texture.handle())->exact != 0;
    // Dot products of bytes are faster than wave matrices, which take them as halves.
    const bool skipsWave = integer && context_.path() == compute::MatrixPath::Wave && !context_.pathWasChosen();
    context_.onFirstWorkingPath(
        skipsWave ? compute::MatrixPath::Plain : context_.path(), [&](compute::MatrixPath path) {
          options = fastestPacking(path, texture, converter_);
          square_ = integer && path != compute::MatrixPath::Wave ? 2 : 1;
          compute::Shader kernel =
              textureKernel(context_, texture, path, shader::kThreads, "decode_texture.hlsl", options);
          kernel.source.insert(0, fmt::format("#define SAMPLE_BITS {}\n#define SQUARE {}\n", sampleBits_, square_));
          pipeline_ = &context_.pipeline(kernel);
        });
    return options;
  }

  std::size_t wordCount() const { return divideUp(texelBits_, 32) * band_.count; }

  float sampleAt(int texel, int channel) const {
    const std::size_t bit = static_cast<std::size_t>(channel) * sampleBits_;
    const std::uint32_t word = words_[bit / 32 * band_.count + texel];
    if (sampleBits_ == 32) return std::bit_cast<float>(word);
    const std::uint32_t top = (1U << sampleBits_) - 1;
    return static_cast<float>(word >> bit % 32 & top) / static_cast<float>(top);
  }

  Device device_;  ///< Keeps the context open.
  shader::Context& context_;
  DriverConverter converter_{context_};
  int sampleBits_;
  std::size_t leastWordsPerTexel_ = 0;  ///< That the kernel writes.
  int square_ = 1;                      ///< The side of the texels that a thread takes.
  std::size_t texelBits_ = 0;
  shader::SharedBuffer texture_;
  compute::Pipeline* pipeline_ = nullptr;
  Band band_{};
  shader::SharedBuffer samples_;
  std::size_t capacity_ = 0;  ///< Of those, in words.
  std::vector<std::uint32_t> words_;
};

}  // namespace

std::unique_ptr<BandDecoder> makeShaderDecoder(const Device& device, const Texture& texture) {
  shader::Context* const context = Access::backend(device)->shaderContext();
  if (context == nullptr || !hasShaderBuffer(texture)) return nullptr;
  if (!context->features().whyNoCompiler.empty() && !anyTextureKernel(texture)) return nullptr;
  return std::make_unique<ShaderDecoder>(device, *context, texture);
}

}  // namespace minidxnn::detail

// Runs src/backends/shader/kernels/encode_blocks.hlsl, which says how the blocks come back.

#include <fmt/core.h>

#include <algorithm>

#include "support/rounding.hpp"
#include "texture/blocks/block_work.hpp"
#include "texture/shader_texture.hpp"

namespace minidxnn::detail {
namespace {

class ShaderBlocks {
 public:
  ShaderBlocks(shader::Context& context, const Texture& texture, std::span<const BlockTarget> targets, int firstMip)
      : context_(context), targets_(targets), firstMip_(firstMip) {
    std::vector<Output> outputs;
    std::uint32_t formats = 0;
    for (const BlockTarget& target : targets) {
      outputs.push_back({.format = target.output.format, .cutoff = target.output.cutoff});
      std::ranges::copy(target.output.channels, outputs.back().channels);
      formats |= 1U << target.output.format;
    }
    for (int mip = firstMip; mip < texture.mips(); ++mip) {
      blockCount_ += divideUp(texture.width(mip), 4) * divideUp(texture.height(mip), 4);
    }
    bandBlocks_ = std::min(blockCount_, static_cast<std::uint32_t>(divideUp(kBandWork, targets.size())));
    context.onFirstWorkingPath(context.path(), [&](compute::MatrixPath path) {
      compute::Shader kernel = textureKernel(context, texture, path, shader::kThreads, "encode_blocks.hlsl");
      kernel.source.insert(0, fmt::format("#define FORMAT_BITS {}\n", formats));
      pipeline_ = &context.pipeline(kernel);
    });
    texture_ = context.bufferOf(pack(texture, {}, firstMip));
    outputs_ = context.bufferOf(outputs);
    blocks_ = context.createBuffer(kLargestBlock * bandBlocks_ * targets.size());
  }

  void operator()(bool fetch) const {
    Band band{.outputs = static_cast<std::uint32_t>(targets_.size()), .firstMip = firstMip_};
    for (; band.first < blockCount_; band.first += band.count) {
      const auto groups =
          static_cast<std::uint32_t>(context_.mostGroups(*pipeline_, shader::kMaxGroups, shader::Pace::kFineGrain));
      band.count = std::min({groups * shader::kThreads, bandBlocks_, blockCount_ - band.first});
      context_.dispatch(*pipeline_, divideUp(band.count, shader::kThreads), band,
                        {.reads = {texture_.get(), outputs_.get()}, .writes = {blocks_.get()}});
      for (std::size_t index = 0; fetch && index < targets_.size(); ++index) download(band, index);
    }
  }

 private:
  static constexpr std::size_t kLargestBlock = 16;
  /// The most blocks times outputs in one dispatch: enough to fill a large GPU several times.
  static constexpr std::size_t kBandWork = 1 << 20;

  // As in the kernel.
  struct Band {
    std::uint32_t first, count, outputs;
    int firstMip;
  };
  struct Output {
    std::int32_t channels[4];
    std::uint32_t format;
    float cutoff;
    std::uint32_t unused[2];
  };

  void download(const Band& band, std::size_t index) const {
    const std::size_t blockBytes = mdxn_block_bytes(targets_[index].output.format);
    const std::size_t bandStart = blockBytes * band.first;
    const std::size_t bandEnd = bandStart + blockBytes * band.count;
    std::size_t mipStart = 0;
    for (std::vector<std::byte>& mip : targets_[index].image->mips) {
      const std::size_t start = std::max(bandStart, mipStart);
      const std::size_t end = std::min(bandEnd, mipStart + mip.size());
      if (start < end) {
        context_.device()->download(*blocks_, kLargestBlock * band.count * index + start - bandStart,
                                    std::span(mip).subspan(start - mipStart, end - start));
      }
      mipStart += mip.size();
    }
  }

  shader::Context& context_;
  std::span<const BlockTarget> targets_;
  int firstMip_;
  std::uint32_t blockCount_ = 0;  ///< In all the mips.
  std::uint32_t bandBlocks_ = 0;
  compute::Pipeline* pipeline_ = nullptr;
  shader::SharedBuffer texture_;
  shader::SharedBuffer outputs_;
  shader::SharedBuffer blocks_;
};

/// The same without DXC, by decode_any_texture.hlsl and encode_samples.hlsl.
class BuiltInBlocks {
 public:
  BuiltInBlocks(shader::Context& context, const Texture& texture, const compute::Shader& decoder,
                std::span<const BlockTarget> targets, int firstMip)
      : context_(context),
        texture_(texture),
        targets_(targets),
        firstMip_(firstMip),
        bandRows_(
            std::min(roundUp(texture.height(firstMip), 4), roundUp(divideUp(kBandTexels, texture.width(firstMip)), 4))),
        decoder_(context.pipeline(decoder)),
        packed_(context.bufferOf(pack(texture, {}, firstMip))),
        samples_(context.createBuffer(sizeof(float) * kAnyTextureChannels * bandRows_ * texture.width(firstMip))),
        blocks_(context.createBuffer(static_cast<std::size_t>(bandRows_) * roundUp(texture.width(firstMip), 4))) {}

  void operator()(bool fetch) const {
    for (int mip = firstMip_; mip < texture_.mips(); ++mip) {
      const int width = texture_.width(mip);
      for (int y = 0; y < texture_.height(mip); y += bandRows_) {
        const int rows = std::min(bandRows_, texture_.height(mip) - y);
        context_.dispatch(decoder_, divideUp<std::size_t>(width * rows, shader::kThreads),
                          std::array{0, y, width, width * rows, mip},
                          {.reads = {packed_.get()}, .writes = {samples_.get()}});
        for (const BlockTarget& target : targets_) {
          const std::size_t rowBytes = mdxn_block_bytes(target.output.format) * divideUp(width, 4);
          encode(target.output, width, rows);
          const std::span<std::byte> whole = target.image->mips[mip - firstMip_];
          if (fetch)
            context_.device()->download(*blocks_, 0, whole.subspan(y / 4 * rowBytes, divideUp(rows, 4) * rowBytes));
        }
      }
    }
  }

 private:
  /// A fraction of a second on a small GPU.
  static constexpr int kBandTexels = 1 << 20;

  void encode(const mdxn_block_output& output, int width, int height) const {
    struct Band {
      int width, height;
      float cutoff;
      std::int32_t channels[4];
    } band{width, height, output.cutoff};
    std::ranges::copy(output.channels, band.channels);
    const int format = static_cast<int>(output.format);
    compute::Pipeline& encoder =
        context_.pipeline({fmt::format("#define FORMAT {}\n#include \"encode_samples.hlsl\"\n", format),
                           compute::MatrixPath::Plain, shader::kThreads, fmt::format("encode_{}", format)});
    context_.dispatch(encoder, divideUp<std::size_t>(divideUp(width, 4) * divideUp(height, 4), shader::kThreads), band,
                      {.reads = {samples_.get()}, .writes = {blocks_.get()}});
  }

  shader::Context& context_;
  Texture texture_;
  std::span<const BlockTarget> targets_;
  int firstMip_;
  int bandRows_;
  compute::Pipeline& decoder_;
  shader::SharedBuffer packed_;
  shader::SharedBuffer samples_;
  shader::SharedBuffer blocks_;  ///< A byte for each texel, at most.
};

}  // namespace

BlockWork shaderBlockWork(shader::Context& context, const Texture& texture, std::span<const BlockTarget> targets,
                          int firstMip) {
  if (!hasShaderBuffer(texture)) return {};
  if (context.features().whyNoCompiler.empty()) return ShaderBlocks(context, texture, targets, firstMip);
  const std::optional<compute::Shader> decoder = anyTextureKernel(texture);
  if (!decoder) return {};
  return BuiltInBlocks(context, texture, *decoder, targets, firstMip);
}

}  // namespace minidxnn::detail

#pragma once

// The C API, as the tests use it.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "minidxnn/decoder.h"

namespace minidxnn::test {

struct Opened {
  explicit Opened(std::span<const std::byte> bytes, const mdxn_options& options = {}) {
    mdxn_texture* opened = nullptr;
    mdxn_error error;
    status = mdxn_open(bytes.data(), bytes.size(), &options, &opened, &error);
    texture.reset(opened);
    message = error.message;
  }

  const mdxn_info& info() const { return *mdxn_describe(texture.get()); }

  /// All the channels, interleaved; none if the call is refused.
  template <typename Sample>
  std::vector<Sample> decode(std::uint32_t mip, mdxn_region region, mdxn_sample_type type) const {
    const std::size_t channels = info().channel_count;
    std::vector<Sample> samples(channels * region.width * region.height);
    std::vector<mdxn_output> outputs;
    for (std::uint32_t map = 0; map < info().map_count; ++map) {
      const std::span<Sample> rest = std::span(samples).subspan(info().maps[map].first_channel);
      outputs.push_back(mdxn_map_output(texture.get(), map, rest.data(), rest.size_bytes()));
      outputs.back().type = type;
      outputs.back().texel_stride = channels * sizeof(Sample);
    }
    if (mdxn_decode(texture.get(), mip, region, outputs.data(), outputs.size(), nullptr) != MDXN_OK) samples.clear();
    return samples;
  }

  std::vector<float> values(std::uint32_t mip) const {
    return decode<float>(mip, mdxn_mip_region(texture.get(), mip), MDXN_FLOAT32);
  }

  /// The block that holds a texel, made of the last channel and the first.
  std::vector<std::uint8_t> block(std::uint32_t mip, std::uint32_t x, std::uint32_t y, mdxn_block_format format) const {
    std::vector<std::uint8_t> bytes(mdxn_block_bytes(format));
    const auto last = static_cast<std::int32_t>(info().channel_count) - 1;
    const mdxn_block_output output{bytes.data(), bytes.size(), format, {last, 0, last / 2, last / 3}};
    if (mdxn_decode_blocks(texture.get(), mip, {x / 4, y / 4, 1, 1}, &output, 1, nullptr) != MDXN_OK) bytes.clear();
    return bytes;
  }

  std::unique_ptr<mdxn_texture, void (*)(mdxn_texture*)> texture{nullptr, mdxn_close};
  mdxn_status status;
  std::string message;
};

inline std::vector<mdxn_instructions> availableInstructions() {
  std::vector<mdxn_instructions> sets;
  for (int index = MDXN_INSTRUCTIONS_PLAIN; index < MDXN_INSTRUCTIONS_COUNT; ++index) {
    const auto set = static_cast<mdxn_instructions>(index);
    if (mdxn_instructions_available(set) != 0) sets.push_back(set);
  }
  return sets;
}

}  // namespace minidxnn::test

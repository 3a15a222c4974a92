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

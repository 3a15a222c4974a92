// Times the decoder library on one thread, with each instruction set that the processor has. docs/decoder.md says how
// to build it. A time is that of all the maps of mip 0, into images in their own sample types.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <vector>

#include "minidxnn/decoder.h"

namespace {

using Images = std::vector<std::vector<unsigned char>>;

struct Timing {
  double median = 0;  ///< In nanoseconds for a texel, like the next.
  double best = 0;
  Images images;
};

Timing timeDecoding(const mdxn_texture* texture) {
  const mdxn_info& info = *mdxn_describe(texture);
  const std::size_t texels = std::size_t{info.width} * info.height;
  Timing timing{.images = Images(info.map_count)};
  std::vector<mdxn_output> outputs;
  for (std::uint32_t map = 0; map < info.map_count; ++map) {
    timing.images[map].resize(texels * info.maps[map].channel_count << info.maps[map].type);
    outputs.push_back(mdxn_map_output(texture, map, timing.images[map].data(), timing.images[map].size()));
  }
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || total < 3e8; total += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    mdxn_decode(texture, 0, mdxn_mip_region(texture, 0), outputs.data(), outputs.size(), nullptr);
    times.push_back(std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  timing.median = times[times.size() / 2] / static_cast<double>(texels);
  timing.best = times.front() / static_cast<double>(texels);
  return timing;
}

bool measure(const char* path) {
  std::ifstream stream(path, std::ios::binary);
  const std::vector<char> file{std::istreambuf_iterator<char>(stream), {}};
  Images plain;
  for (int index = MDXN_INSTRUCTIONS_PLAIN; index < MDXN_INSTRUCTIONS_COUNT; ++index) {
    const mdxn_options options{.instructions = static_cast<mdxn_instructions>(index)};
    if (mdxn_instructions_available(options.instructions) == 0) continue;
    mdxn_texture* opened = nullptr;
    mdxn_error error;
    if (mdxn_open(file.data(), file.size(), &options, &opened, &error) != MDXN_OK) {
      std::fprintf(stderr, "%s: %s\n", path, stream ? error.message : "it cannot be opened");
      return false;
    }
    const std::unique_ptr<mdxn_texture, void (*)(mdxn_texture*)> texture(opened, mdxn_close);
    const mdxn_info& info = *mdxn_describe(opened);
    const Timing timing = timeDecoding(opened);
    if (index == MDXN_INSTRUCTIONS_PLAIN) {
      std::printf("%s: %s, %u channels, %u multiply-adds\n", path, info.profile, info.channel_count,
                  info.multiply_adds);
      plain = timing.images;
    }
    std::printf("  %-12s %7.1f ns a texel (best %.1f)\n", mdxn_instructions_name(options.instructions), timing.median,
                timing.best);
    if (info.exact != 0 && timing.images != plain) {
      std::fprintf(stderr, "%s: those are not the samples that plain C++ gives\n", path);
      return false;
    }
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 2) std::fputs("usage: decode-speed FILE.mdxn...\n", stderr);
  return count > 1 && std::all_of(arguments + 1, arguments + count, measure) ? 0 : 1;
}

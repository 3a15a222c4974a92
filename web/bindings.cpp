// What minidxnn.js calls beside the C API, so that it need not know where any field of a struct lies.

#include <cstdarg>
#include <cstdint>
#include <cstdio>

#include "minidxnn/decoder.h"

namespace {

mdxn_error lastError;

/// JSON that holds only numbers. A string is its address, so nothing needs escaping.
class Description {
 public:
  __attribute__((format(printf, 2, 3))) void add(const char* format, ...) {
    va_list values;
    va_start(values, format);
    length_ += std::vsnprintf(text_ + length_, sizeof text_ - length_, format, values);
    va_end(values);
  }
  void clear() { length_ = 0; }
  const char* text() const { return text_; }

 private:
  char text_[512 * (MDXN_MAX_CHANNELS + 1)];  ///< A channel and its map take under 400 bytes.
  std::size_t length_;
};

unsigned long addressOf(const char* text) { return reinterpret_cast<std::uintptr_t>(text); }

}  // namespace

extern "C" {

const char* web_error() { return lastError.message; }

/// Null if it fails.
mdxn_texture* web_open(const void* bytes, size_t size, uint32_t firstMip) {
  mdxn_options options{};
  options.first_mip = firstMip;
  mdxn_texture* texture = nullptr;
  mdxn_open(bytes, size, &options, &texture, &lastError);
  return texture;
}

/// Negative if it fails.
double web_bytes_needed(const void* bytes, size_t size, uint32_t firstMip) {
  uint64_t needed = 0;
  return mdxn_bytes_needed(bytes, size, firstMip, &needed, &lastError) == MDXN_OK ? static_cast<double>(needed) : -1;
}

/// It lasts until the next call.
const char* web_describe(const mdxn_texture* texture) {
  static Description json;
  const mdxn_info& info = *mdxn_describe(texture);
  json.clear();
  json.add(R"({"profile":%lu,"instructions":%lu,"width":%u,"height":%u,"mips":%u,"firstMip":%u,"wraps":%u,"maps":[)",
           addressOf(info.profile), addressOf(mdxn_instructions_name(info.instructions)), info.width, info.height,
           info.mip_count, info.first_mip, info.wraps);
  for (uint32_t index = 0; index < info.map_count; ++index) {
    const mdxn_map& map = info.maps[index];
    const mdxn_block_output blocks = mdxn_map_block_output(texture, index, nullptr, 0);
    json.add(R"(%s{"name":%lu,"role":%d,"type":%d,"normals":%d,"cutoff":%.9g,"first":%u,"count":%u,)",
             index > 0 ? "," : "", addressOf(map.name), map.role, map.type, map.normals, map.cutoff, map.first_channel,
             map.channel_count);
    json.add(R"("srgb":%u,"format":%d,"blockChannels":[%d,%d,%d,%d],"blockCutoff":%.9g})", blocks.srgb, blocks.format,
             blocks.channels[0], blocks.channels[1], blocks.channels[2], blocks.channels[3], blocks.cutoff);
  }
  json.add(R"(],"meanings":[)");
  for (uint32_t index = 0; index < info.channel_count; ++index) {
    json.add("%s%lu", index > 0 ? "," : "", addressOf(mdxn_meaning_name(info.channels[index].meaning)));
  }
  json.add("]}");
  return json.text();
}

/// An output, as nine 32-bit words.
struct WebOutput {
  void* data;
  size_t size;
  uint32_t kind;  ///< An mdxn_sample_type or an mdxn_block_format.
  uint32_t channelCount;
  int32_t channels[4];
  float cutoff;
};

/// The region is counted in blocks if `blocks` is nonzero. There are at most MDXN_MAX_CHANNELS outputs.
mdxn_status web_decode(const mdxn_texture* texture, int blocks, uint32_t mip, uint32_t x, uint32_t y, uint32_t width,
                       uint32_t height, const WebOutput* outputs, size_t count) {
  mdxn_output plain[MDXN_MAX_CHANNELS] = {};
  mdxn_block_output packed[MDXN_MAX_CHANNELS] = {};
  for (size_t index = 0; index < count; ++index) {
    const auto& [data, size, kind, channelCount, c, cutoff] = outputs[index];
    if (blocks != 0) {
      packed[index] = {data, size, static_cast<mdxn_block_format>(kind), {c[0], c[1], c[2], c[3]}, cutoff, 0, 0};
    } else {
      plain[index] = {data, size, static_cast<mdxn_sample_type>(kind), channelCount, {c[0], c[1], c[2], c[3]}, 0, 0};
    }
  }
  const mdxn_region region{x, y, width, height};
  return blocks != 0 ? mdxn_decode_blocks(texture, mip, region, packed, count, &lastError)
                     : mdxn_decode(texture, mip, region, plain, count, &lastError);
}

}  // extern "C"

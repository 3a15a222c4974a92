// fuzz-decoder SEED ROUNDS FILE... damages textures at random and repairs their checksums, so that the damage reaches
// the decoder's own checks. Each must be refused with a message, or give a picture: finite, and for an integer profile
// the same with any instructions. Build it with sanitizers.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <random>

#include "decoder/container.hpp"
#include "decoder/opened.hpp"

namespace minidxnn::test {
namespace {

using decoder::kLengthBytes;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  std::string mutated(const std::string& file) {
    const auto length = static_cast<std::size_t>(decoder::load<std::uint64_t>(bytesOf(file).data()));
    std::string header = file.substr(kLengthBytes, length);
    std::string data = file.substr(kLengthBytes + length);
    for (std::uint32_t edits = 1 + below(3); edits > 0; --edits) below(4) == 0 ? editText(header) : editBytes(data);
    std::string result(kLengthBytes, '\0');
    decoder::store(reinterpret_cast<std::uint8_t*>(result.data()), std::uint64_t{header.size()});
    result += header + data;
    repairChecksum(result);
    if (below(8) == 0) result.resize(below(result.size()));
    if (below(64) == 0) editBytes(result);
    return result;
  }

 private:
  static decoder::Bytes bytesOf(const std::string& text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
  }

  void editText(std::string& text) {
    constexpr const char* kNumbers[] = {"0",          "1",    "2",   "3",    "4",  "7",   "8",     "9",
                                        "15",         "16",   "17",  "63",   "64", "256", "16384", "-1",
                                        "4294967296", "1e99", "0.5", "null", "[]", "1,1"};
    constexpr const char* kWords[][2] = {{"uint8", "uint16"},  {"uint16", "float32"}, {"float32", "uint8"},
                                         {"default", "small"}, {"small", "default"},  {"-float", ""},
                                         {"3x3", "bilinear"},  {"wrap", "clamp"}};
    constexpr std::string_view kMarks = "\"{}[],:-0ue\\\xC3";
    const std::size_t anywhere = below(text.size());
    const auto& [from, to] = kWords[below(std::size(kWords))];
    const std::size_t number = text.find_first_of("0123456789", anywhere);
    if (const std::size_t word = text.find(from, anywhere); word != std::string::npos && below(2) == 0) {
      text.replace(word, std::strlen(from), to);
    } else if (number != std::string::npos && below(8) != 0) {
      text.replace(number, text.find_first_not_of("0123456789", number) - number, kNumbers[below(std::size(kNumbers))]);
    } else {
      text[anywhere] = kMarks[below(kMarks.size())];
    }
  }

  void editBytes(std::string& bytes) {
    if (bytes.empty()) return;
    // Sizes and counts lie near the start, and patches near the end.
    const std::size_t reach = std::min<std::size_t>(below(2) == 0 ? 512 : bytes.size(), bytes.size());
    std::size_t at = below(4) == 0 ? bytes.size() - 1 - below(reach) : below(reach);
    const std::uint32_t kind = below(6);
    for (std::uint32_t run = below(4) == 0 ? 1 + below(16) : 1; run > 0 && at < bytes.size(); --run, ++at) {
      const int changes[] = {
          0, 0xFF, bytes[at] + 1, bytes[at] - 1, bytes[at] ^ 1 << below(8), static_cast<int>(below(256))};
      bytes[at] = static_cast<char>(changes[kind]);
    }
  }

  static void repairChecksum(std::string& file) {
    decoder::Arena arena;
    decoder::Report report(nullptr);
    decoder::Container container;
    if (container.read(bytesOf(file), arena, report) && container.checksum.size() == 8) {
      char digits[9];
      std::snprintf(digits, sizeof digits, "%08x", static_cast<unsigned>(decoder::checksumOf(container)));
      if (const std::size_t at = file.find(container.checksum); at != std::string::npos) file.replace(at, 8, digits);
    }
    arena.release();
  }

  std::mt19937 random_;
};

enum class Outcome { Refused, Decoded, Wrong };

Outcome tryFile(const std::string& text, Mutator& choices) {
  static const std::vector<mdxn_instructions> kSets = availableInstructions();
  // Of exactly its size, so that a sanitizer sees any read past the end.
  const std::span<const std::byte> view = std::as_bytes(std::span(text));
  const std::vector<std::byte> file(view.begin(), view.end());
  mdxn_options options{.first_mip = choices.below(2) * choices.below(4),
                       .instructions = kSets[choices.below(kSets.size())]};
  std::uint64_t needed = 0;
  const mdxn_status asked = mdxn_bytes_needed(file.data(), file.size(), options.first_mip, &needed, nullptr);
  const Opened opened(file, options);
  if (opened.status != MDXN_OK) {
    const bool hadEnough = opened.status == MDXN_TRUNCATED && asked == MDXN_OK && needed <= file.size();
    return opened.message.empty() || hadEnough ? Outcome::Wrong : Outcome::Refused;
  }

  const mdxn_info& info = opened.info();
  const std::uint32_t mip = info.first_mip + choices.below(2) * choices.below(info.mip_count - info.first_mip);
  mdxn_region region = mdxn_mip_region(opened.texture.get(), mip);
  const bool atTheEnd = choices.below(2) == 0;
  region.x = atTheEnd ? region.width - 1 : choices.below(region.width);
  region.y = atTheEnd ? region.height - 1 : choices.below(region.height);
  region.width = std::min(region.width - region.x, 2U);
  region.height = 1;
  const std::vector<float> values = opened.decode<float>(mip, region, MDXN_FLOAT32);
  bool sound =
      !values.empty() && std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
  if (choices.below(16) == 0) {
    const auto format = static_cast<mdxn_block_format>(1 + choices.below(MDXN_BC7));
    sound = sound && !opened.block(mip, region.x, region.y, format).empty();
  }
  if (choices.below(4) == 0) {
    options.instructions = kSets[choices.below(kSets.size())];
    const Opened again(file, options);
    sound = sound && (info.exact == 0 ? !again.decode<std::uint16_t>(mip, region, MDXN_UINT16).empty()
                                      : again.decode<float>(mip, region, MDXN_FLOAT32) == values);
  }
  return sound ? Outcome::Decoded : Outcome::Wrong;
}

int fuzz(unsigned seed, long rounds, std::span<char*> paths) {
  std::vector<std::string> files;
  for (const char* path : paths) {
    std::ifstream stream(path, std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
    if (const Opened opened(std::as_bytes(std::span(files.back()))); opened.status != MDXN_OK) {
      std::fprintf(stderr, "%s: %s\n", path, opened.message.c_str());
      return 1;
    }
  }
  Mutator mutator(seed);
  long decoded = 0;
  for (long round = 0; round < rounds; ++round) {
    const Outcome outcome = tryFile(mutator.mutated(files[mutator.below(files.size())]), mutator);
    if (outcome == Outcome::Wrong) {
      std::fprintf(stderr, "round %ld of seed %u went wrong\n", round, seed);
      return 1;
    }
    decoded += outcome == Outcome::Decoded ? 1 : 0;
  }
  std::printf("%ld of %ld damaged files gave a picture, and the others an error\n", decoded, rounds);
  return decoded > rounds / 10 && decoded < rounds * 9 / 10 ? 0 : 1;  // Otherwise it tests little.
}

}  // namespace
}  // namespace minidxnn::test

int main(int count, char** arguments) {
  if (count < 4) {
    std::fputs("usage: fuzz-decoder SEED ROUNDS FILE.mdxn...\n", stderr);
    return 2;
  }
  return minidxnn::test::fuzz(static_cast<unsigned>(std::atol(arguments[1])), std::atol(arguments[2]),
                              {arguments + 3, arguments + count});
}

// Files that end early, by accident or to leave mips out, and files that break the format's rules.

#include <functional>

#include "decoder/frozen.hpp"
#include "decoder/opened.hpp"
#include "decoder/tiled_cases.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn::test {
namespace {

TEST(Truncation, AtAnyByteIsReportedAsSuch) {
  ASSERT_GE(frozenTextureNames().size(), 10);
  for (const std::string& name : frozenTextureNames()) {
    const std::vector<std::byte> file = frozenTexture(name);
    ASSERT_EQ(Opened(file).message, "") << name;
    for (std::size_t size = 0; size < file.size(); ++size) {
      const std::vector<std::byte> start(file.begin(), file.begin() + static_cast<std::ptrdiff_t>(size));
      ASSERT_EQ(Opened(start).status, MDXN_TRUNCATED) << name << " at " << size;
    }
  }
}

/// As a streaming engine would.
std::size_t bytesNeeded(std::span<const std::byte> file, std::uint32_t firstMip) {
  std::size_t size = 0;
  for (int reads = 0; reads <= 4; ++reads) {
    const std::vector<std::byte> start(file.begin(), file.begin() + static_cast<std::ptrdiff_t>(size));
    std::uint64_t needed = 0;
    EXPECT_EQ(mdxn_bytes_needed(start.data(), size, firstMip, &needed, nullptr), MDXN_OK);
    if (needed <= size) return size;
    size = needed;
  }
  ADD_FAILURE() << "the answer was not final";
  return size;
}

TEST(Streaming, TheStartOfAFileGivesTheSmallerMips) {
  for (const int coded : {0, 3, 7}) {
    const Texture texture = makeTiledTexture(
        RandomTiled{.width = 70, .height = 60, .mips = 7, .codedMips = coded, .hidden = {8, 8}}.make());
    const Opened whole(texture.bytes());
    std::size_t earlier = texture.fileSize() + 1;
    for (const std::uint32_t first : {0, 1, 2, 6, 99}) {
      const std::size_t size = bytesNeeded(texture.bytes(), first);
      if (static_cast<int>(first) < coded) {
        EXPECT_LT(size, std::exchange(earlier, size));
      }
      const std::vector<std::byte> start(texture.bytes().data(), texture.bytes().data() + size);
      const Opened part(start, {.first_mip = first});
      ASSERT_EQ(part.message, "");
      EXPECT_EQ(part.info().first_mip, std::min(first, 6U));
      for (std::uint32_t mip = 0; mip < 7; ++mip) {
        EXPECT_EQ(part.values(mip), mip < part.info().first_mip ? std::vector<float>() : whole.values(mip));
      }
    }
  }
}

TEST(Streaming, EveryShorterStartIsTruncated) {
  for (const char* name : {"v1-random.mdxn", "v2-small.mdxn"}) {
    const std::vector<std::byte> file = frozenTexture(name);
    const std::size_t needed = bytesNeeded(file, 1);
    for (std::size_t size = 0; size <= file.size(); ++size) {
      const std::vector<std::byte> start(file.begin(), file.begin() + static_cast<std::ptrdiff_t>(size));
      ASSERT_EQ(Opened(start, {.first_mip = 1}).status, size < needed ? MDXN_TRUNCATED : MDXN_OK)
          << name << " at " << size;
    }
  }
}

TEST(Streaming, AnIndexOfTooManyMipsIsDamageAndNoTruncation) {
  const TiledData data = RandomTiled{.mips = 1, .codedMips = 1}.make();
  const Texture texture = makeTiledTexture(data);
  std::vector<std::byte> file(texture.bytes().begin(), texture.bytes().end());
  file[file.size() - packTiled(data).size()] = std::byte{2};
  file.resize(bytesNeeded(file, 1));
  EXPECT_THAT(Opened(file, {.first_mip = 1}).message, testing::HasSubstr("codes more mips than it has"));
}

TEST(Streaming, ATextureLoadsWithoutItsLargestMipsAndIsThenNotSaved) {
  const ScratchFolder folder;
  const Texture whole = makeTiledTexture(RandomTiled{.width = 200, .height = 150, .codedMips = 3}.make());
  whole.save(folder / "a.mdxn");
  const Texture part = Texture::load(folder / "a.mdxn", 2);
  EXPECT_LT(part.fileSize(), whole.fileSize() / 3);
  EXPECT_EQ(part.firstMip(), 2);
  EXPECT_EQ(part.width(), 200);
  EXPECT_EQ(part.texel(49, 36, 2), whole.texel(49, 36, 2));
  const Device cpu("cpu");
  EXPECT_EQ(TextureDecoder(cpu, part).decode(2)[1].row(9), TextureDecoder(cpu, whole).decode(2)[1].row(9));
  EXPECT_THROWS_WITH(TextureDecoder(cpu, part).decode(1), ArgumentError, "the mip is 1, but must be from 2 to 5");
  EXPECT_THROWS_WITH(part.save(folder / "a.mdxn"), ArgumentError, "without its largest mips");
}

TEST(TiledRules, AFileThatBreaksOneIsRefusedByName) {
  const auto expectRefused = [](bool integer, const char* cause, const std::function<void(TiledData&)>& change) {
    TiledData data = RandomTiled{.small = true, .integer = integer}.make();
    change(data);
    EXPECT_THROWS_WITH(makeTiledTexture(data), FileError, cause);
  };
  expectRefused(true, "a tap's gain", [](TiledData& data) { data.parts[0].tapGains[1][3] = 19; });
  expectRefused(true, "inputs that its profile lacks", [](TiledData& data) { data.parts[0].liveInputs |= 1 << 17; });
  expectRefused(true, "a layer has 25 neurons", [](TiledData& data) { data.parts[0].layers[0].addends.push_back(0); });
  expectRefused(true, "more than 7 bits", [](TiledData& data) { data.parts[0].palette[0][2][0] = 8; });
  expectRefused(true, "too many bits", [](TiledData& data) { data.parts[0].baseBits[0] = 9; });
  expectRefused(true, "out of order", [](TiledData& data) { data.patches[0].push_back({}); });
  expectRefused(true, "outside its mip", [](TiledData& data) { data.patches[1] = {{6 * 64}}; });
  expectRefused(true, "outside its mip", [](TiledData& data) { data.patches[1] = {{10}}; });
  expectRefused(true, "cannot hold", [](TiledData& data) { data.patches[0][0].value = 256; });
  expectRefused(true, "a map of floats", [](TiledData& data) { data.maps[3].type = SampleType::Float32; });
  expectRefused(true, "beyond 0 to 1", [](TiledData& data) { data.maps[0].channels[0].highest = 2; });
  expectRefused(true, "two maps share", [](TiledData& data) { data.maps[3].channels[0].output = 0; });
  expectRefused(true, "no channel has output 1", [](TiledData& data) { data.maps[0].channels[1].output = 0; });
  expectRefused(true, "not a valid texture", [](TiledData& data) { data.plain[0].pop_back(); });
  expectRefused(false, "infinity or NaN", [](TiledData& data) { data.parts[0].layers[2].addends[0] = NAN; });
  expectRefused(false, "infinity or NaN", [](TiledData& data) { data.parts[0].mips[1].gains[3][0] = INFINITY; });
}

TEST(TiledRules, ALaterProfileAsksForAnUpdate) {
  const TiledData data = RandomTiled{}.make();
  EXPECT_THROWS_WITH(makeTexture({.profile = "later", .width = 1, .height = 1, .maps = data.maps}, {}), FileError,
                     "the profile \"later\", which this minidxnn does not know; update it");
}

}  // namespace
}  // namespace minidxnn::test

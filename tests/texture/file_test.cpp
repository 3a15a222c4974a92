#include "model/tensor_file.hpp"
#include "support/test_images.hpp"
#include "support/test_support.hpp"
#include "texture/random_texture.hpp"

namespace minidxnn::test {
namespace {

const std::filesystem::path kFrozen = MINIDXNN_FROZEN_TEXTURES;

/// Loads the frozen file with one text in its configuration replaced, under a checksum that is right.
Texture loadEdited(const std::string& from, const std::string& to) {
  const ScratchFolder folder;
  const TensorFile original(kFrozen / "v1-random.mdxn");
  TensorFileContents contents = original.contents();
  contents.config.replace(contents.config.find(from), from.size(), to);
  writeTensorFile(folder / "edited.mdxn", contents);
  return Texture::load(folder / "edited.mdxn");
}

TEST(TextureFile, HasTheSizePromisedAndComesBackTheSame) {
  const ScratchFolder folder;
  const Texture saved = randomTexture(23, 9, Edge::Wrap);
  saved.save(folder / "a.mdxn");
  EXPECT_EQ(std::filesystem::file_size(folder / "a.mdxn"), saved.fileSize());
  const Texture loaded = Texture::load(folder / "a.mdxn");
  EXPECT_EQ(loaded.texel(3, 2, 1), saved.texel(3, 2, 1));
  loaded.save(folder / "b.mdxn");
  EXPECT_EQ(readBytes(folder / "a.mdxn"), readBytes(folder / "b.mdxn"));
}

// The values are those of tests/cli/numpy_decoder.py.
TEST(TextureFile, FrozenFilesOfVersion1DecodeAsTheyAlwaysDid) {
  const auto near = [](const std::vector<float>& values) {
    return testing::Pointwise(testing::FloatNear(2e-5F), values);
  };
  const Texture random = Texture::load(kFrozen / "v1-random.mdxn");
  EXPECT_THAT(random.texel(22, 0, 0), near({0.470637F, 0.474733F, 0.474733F, 0.200000F, 0.383362F, 0.941559F}));
  EXPECT_THAT(random.texel(1, 0, 3), near({0.320095F, 0.349409F, 0.349409F, 0.200000F, 0.393267F, 0.956579F}));
  EXPECT_THAT(Texture::load(kFrozen / "v1-trained.mdxn").texel(0, 9, 0),
              near({0.508741F, 0.580946F, 0.836795F, 0.528057F, 0.173233F}));
}

TEST(TextureFile, EveryTruncationAndEveryFlippedByteIsRefused) {
  const ScratchFolder folder;
  const std::string file = readBytes(kFrozen / "v1-random.mdxn");
  for (std::size_t at = 0; at < file.size(); ++at) {
    writeBytes(folder / "cut.mdxn", file.substr(0, at));
    EXPECT_THROWS_WITH(Texture::load(folder / "cut.mdxn"), FileError, "cut.mdxn: ");
    std::string flipped = file;
    flipped[at] ^= 4;
    writeBytes(folder / "flipped.mdxn", flipped);
    EXPECT_THROWS_WITH(Texture::load(folder / "flipped.mdxn"), FileError, "flipped.mdxn: ");
  }
}

TEST(TextureFile, AConfigurationThatBreaksARuleIsRefusedDespiteItsChecksum) {
  EXPECT_THROWS_WITH(loadEdited("\"glow\"", "\"../glow\""), FileError, "no slash");
  EXPECT_THROWS_WITH(loadEdited("\"glow\"", "\"COLOR\""), FileError, "two maps are named");
  EXPECT_THROWS_WITH(loadEdited("[0,1,1,-1]", "[0,1,4,-1]"), FileError, "\"outputs\" is 4, but must be from -1 to 3");
  EXPECT_THROWS_WITH(loadEdited("\"width\":23", "\"width\":16384"), FileError, "tensor latents");
  EXPECT_THROWS_WITH(loadEdited("\"width\":23", "\"width\":16385"), FileError, "\"width\" is 16385");
  EXPECT_THROWS_WITH(loadEdited("cubic_gelu", "relu"), FileError, "not of the kind that textures use");
}

TEST(TextureFile, AModelIsNoTextureAndATextureNoModel) {
  const ScratchFolder folder;
  Model({.inputs = 2, .outputs = 1}).save(folder / "model.mdxn");
  EXPECT_FALSE(Texture::recognizes(folder / "model.mdxn"));
  EXPECT_THROWS_WITH(Texture::load(folder / "model.mdxn"), FileError, "holds a model, not a texture");
  EXPECT_THROWS_WITH(Model::load(kFrozen / "v1-random.mdxn"), FileError, "holds a texture, not a model");
}

/// Replaces a number, or one character with another that JSON gives a meaning.
void mutate(std::string& config, std::mt19937& random) {
  constexpr std::array kNumbers{"0",   "1",     "2",  "3",          "4",    "7",   "8",    "9",  "22", "24",
                                "256", "16384", "-1", "2147483647", "1e99", "0.5", "null", "[]", "1,1"};
  constexpr std::string_view kMarks = "\"{}[],:-0ae";
  const std::size_t anywhere = random() % config.size();
  const std::size_t number = config.find_first_of("0123456789", anywhere);
  if (number == std::string::npos || random() % 8 == 0) {
    config[anywhere] = kMarks[random() % kMarks.size()];
  } else {
    config.replace(number, config.find_first_not_of("0123456789", number) - number,
                   kNumbers.at(random() % kNumbers.size()));
  }
}

// Damage under a right checksum, which is what reaches the loader's own checks.
TEST(TextureFile, AFuzzedFileIsRefusedOrDecodesWithinItsRanges) {
  const ScratchFolder folder;
  const TensorFile original(kFrozen / "v1-random.mdxn");
  std::mt19937 random(1);
  int accepted = 0;
  const int rounds = fuzzRounds(800);
  for (int round = 0; round < rounds; ++round) {
    TensorFileContents contents = original.contents();
    Tensor& tensor = contents.tensors[random() % contents.tensors.size()];
    std::vector<std::byte> bytes(tensor.bytes.begin(), tensor.bytes.end());
    for (auto edits = random() % 6; edits > 0; --edits)
      bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    tensor.bytes = bytes;
    for (auto edits = random() % 3; edits > 0; --edits) mutate(contents.config, random);
    writeTensorFile(folder / "fuzzed.mdxn", contents);
    try {
      const Texture texture = Texture::load(folder / "fuzzed.mdxn");
      for (int mip = 0; mip < texture.mips(); ++mip) {
        for (const float value : texture.texel(texture.width(mip) - 1, texture.height(mip) - 1, mip)) {
          ASSERT_TRUE(std::isfinite(value)) << "round " << round;
        }
      }
      ++accepted;
    } catch (const FileError&) {
    }
  }
  EXPECT_GT(accepted, rounds / 10);
  EXPECT_LT(accepted, rounds * 9 / 10);
}

}  // namespace
}  // namespace minidxnn::test

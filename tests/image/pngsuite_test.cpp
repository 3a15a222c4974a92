// Compares Image::load with a PNG decoder written here from the specification, which shares only zlib with libpng.

#include <zlib.h>

#include <array>
#include <map>

#include "support/test_images.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

/// Sample `index` of those of `bits` each, packed from the highest bit down.
unsigned packedSample(std::string_view bytes, std::size_t index, unsigned bits) {
  unsigned value = 0;
  for (std::size_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
    value = value << 1 | (static_cast<unsigned char>(bytes.at(bit / 8)) >> (7 - bit % 8) & 1);
  }
  return value;
}

std::string unfiltered(std::string_view filtered, const std::string& above, std::size_t stride) {
  std::string row(filtered.substr(1));
  for (std::size_t i = 0; i < row.size(); ++i) {
    const int left = i < stride ? 0 : static_cast<unsigned char>(row[i - stride]);
    const int up = static_cast<unsigned char>(above[i]);
    const int corner = i < stride ? 0 : static_cast<unsigned char>(above[i - stride]);
    const int paeth = std::min({left, up, corner}, [&](int a, int b) {
      return std::abs(left + up - corner - a) < std::abs(left + up - corner - b);
    });
    row[i] = static_cast<char>(row[i] + std::array{0, left, up, (left + up) / 2, paeth}.at(filtered[0]));
  }
  return row;
}

Image decodeBySpecification(std::string_view file) {
  std::map<std::string_view, std::string> chunks;
  for (file.remove_prefix(8); !file.empty(); file.remove_prefix(12 + packedSample(file, 0, 32))) {
    chunks[file.substr(4, 4)] += file.substr(8, packedSample(file, 0, 32));
  }
  const std::string& header = chunks["IHDR"];
  const auto width = static_cast<int>(packedSample(header, 0, 32));
  const auto height = static_cast<int>(packedSample(header, 1, 32));
  const unsigned bits = packedSample(header, 8, 8);
  const bool paletted = header[9] == 3;
  const int stored = std::array{1, 0, 3, 1, 2, 0, 4}.at(header[9]);

  std::string data(1 << 16, '\0');
  uLongf size = data.size();
  EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(data.data()), &size, reinterpret_cast<Bytef*>(chunks["IDAT"].data()),
                       chunks["IDAT"].size()),
            Z_OK);

  using Passes = std::vector<std::array<int, 4>>;
  const Passes adam7{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  std::vector<unsigned> samples(static_cast<std::size_t>(width) * height * stored);
  std::string_view rest = data;
  for (const auto& [x0, y0, dx, dy] : header[12] != 0 ? adam7 : Passes{{0, 0, 1, 1}}) {
    const int columns = (width - x0 + dx - 1) / dx;
    std::string row((columns * stored * bits + 7) / 8, '\0');
    for (int y = y0; y < height && columns > 0; y += dy, rest.remove_prefix(1 + row.size())) {
      row = unfiltered(rest.substr(0, 1 + row.size()), row, (stored * bits + 7) / 8);
      for (int i = 0; i < columns * stored; ++i) {
        samples[(y * width + x0 + i / stored * dx) * stored + i % stored] = packedSample(row, i, bits);
      }
    }
  }

  const std::string& transparency = chunks["tRNS"];
  const int channels = (paletted ? 3 : stored) + (transparency.empty() ? 0 : 1);
  return paint(width, height, channels, bits == 16 ? SampleType::Uint16 : SampleType::Uint8, [&](int x, int y, int c) {
    const unsigned* texel = &samples[(y * width + x) * stored];
    if (paletted && c < 3) return packedSample(chunks["PLTE"], 3 * texel[0] + c, 8) / 255.0;
    if (paletted) return texel[0] < transparency.size() ? packedSample(transparency, texel[0], 8) / 255.0 : 1.0;
    if (c < stored) return texel[c] / ((1 << bits) - 1.0);
    for (int i = 0; i < stored; ++i) {
      if (texel[i] != packedSample(transparency, i, 16)) return 1.0;
    }
    return 0.0;
  });
}

TEST(Png, EveryFileOfPngSuiteHasTheSamplesThatTheSpecificationGives) {
  SKIP_WITHOUT_TEST_DATA();
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*testData() / "data" / "pngsuite")) {
    if (entry.path().extension() != ".png") continue;
    EXPECT_TRUE(Image::load(entry.path()) == decodeBySpecification(readBytes(entry.path()))) << entry.path();
    ++files;
  }
  EXPECT_EQ(files, 161);
}

}  // namespace
}  // namespace minidxnn::test

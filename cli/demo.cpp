#include <chrono>
#include <cstdint>
#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "minidxnn/compression_device.hpp"
#include "progress_bar.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

constexpr int kDemoSize = 256;
constexpr int kBrickWidth = 64;
constexpr int kBrickHeight = 32;

/// From 0 to 1.
float latticeValue(int x, int y, int layer) {
  auto bits = static_cast<std::uint32_t>(x + 1021 * y + 1048573 * layer);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 2654435761U + 1;
  return static_cast<float>(bits >> 8) / (1 << 24);
}

/// Octaves of smooth noise that tile, around 0.
float stoneNoise(int x, int y, int layer) {
  float sum = 0;
  for (int cell = 4; cell <= 32; cell *= 2) {
    const int cells = kDemoSize / cell;
    const auto at = [&](int dx, int dy) {
      return latticeValue((x / cell + dx) % cells, (y / cell + dy) % cells, layer + cell);
    };
    const auto ease = [&](int texel) {
      const float t = static_cast<float>(texel % cell) / static_cast<float>(cell);
      return t * t * (3 - 2 * t);
    };
    const float value =
        std::lerp(std::lerp(at(0, 0), at(1, 0), ease(x)), std::lerp(at(0, 1), at(1, 1), ease(x)), ease(y));
    sum += (value - 0.5F) * std::sqrt(static_cast<float>(cell) / 32);
  }
  return sum;
}

struct WallPoint {
  float brick;  ///< 1 on a brick's face, 0 in the mortar.
  float tint;   ///< The same over a brick.
  float grain;

  float height() const { return 3 * brick + 2 * grain; }
};

WallPoint wallAt(int x, int y) {
  x = (x + kDemoSize) % kDemoSize;
  y = (y + kDemoSize) % kDemoSize;
  const int row = y / kBrickHeight;
  const int along = (x + row % 2 * kBrickWidth / 2) % kDemoSize;
  const int inset = std::min({along % kBrickWidth, kBrickWidth - 1 - along % kBrickWidth, y % kBrickHeight,
                              kBrickHeight - 1 - y % kBrickHeight});
  const float brick = std::clamp((static_cast<float>(inset) - 2 + 1.5F * stoneNoise(x, y, 100)) / 2.5F, 0.0F, 1.0F);
  return {brick, latticeValue(along / kBrickWidth, row, 0), stoneNoise(x, y, 200)};
}

std::vector<SourceMap> brickWall() {
  Image color(kDemoSize, kDemoSize, 3, SampleType::Uint8);
  Image normal = color;
  Image roughness(kDemoSize, kDemoSize, 1, SampleType::Uint8);
  for (int y = 0; y < kDemoSize; ++y) {
    std::vector<float> colors;
    std::vector<float> normals;
    std::vector<float> roughnesses;
    for (int x = 0; x < kDemoSize; ++x) {
      const auto [brick, tint, grain] = wallAt(x, y);
      for (const float clay : {0.5F + 0.25F * tint, 0.2F + 0.2F * tint, 0.16F + 0.1F * tint}) {
        colors.push_back(std::lerp(0.68F, clay, brick) * (1 + 0.25F * grain));
      }
      const float right = (wallAt(x - 1, y).height() - wallAt(x + 1, y).height()) / 2;
      const float up = (wallAt(x, y + 1).height() - wallAt(x, y - 1).height()) / 2;
      for (const float axis : {right, up, 1.0F}) normals.push_back(0.5F + 0.5F * axis / std::hypot(right, up, 1.0F));
      roughnesses.push_back(std::lerp(0.9F, 0.55F, brick) + 0.15F * stoneNoise(x, y, 300));
    }
    color.setRow(y, colors);
    normal.setRow(y, normals);
    roughness.setRow(y, roughnesses);
  }
  return {{"basecolor", color, MapRole::Color},
          {"normal", normal, MapRole::Normal},
          {"roughness", roughness, MapRole::Data}};
}

/// The originals in a row, and below them the decoded maps.
Image beforeAndAfter(std::span<const SourceMap> before, std::span<const Image> after) {
  constexpr int kPitch = kDemoSize + 8;
  Image sheet(kPitch * static_cast<int>(before.size()) - 8, 2 * kPitch - 8, 3, SampleType::Uint8);
  for (int y = 0; y < sheet.height(); ++y) {
    std::vector<float> row(3 * sheet.width(), 1.0F);
    for (std::size_t map = 0; map < before.size() && y % kPitch < kDemoSize; ++map) {
      const Image& image = y < kPitch ? before[map].image : after[map];
      const std::vector<float> values = image.row(y % kPitch);
      for (int i = 0; i < 3 * kDemoSize; ++i) row[3 * kPitch * map + i] = values[i * image.channels() / 3];
    }
    sheet.setRow(y, row);
  }
  return sheet;
}

struct DemoFlags {
  std::string folder = "minidxnn-demo";
  bool force = false;
  DeviceFlags device{"auto"};
};

void runDemo(const DemoFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const std::filesystem::path folder = flags.folder;
  const Device device = compressionDevice(flags.device.name, flags.device.options());
  createFolder(folder / "bricks");
  noteFallback(device);
  const std::vector<SourceMap> maps = brickWall();
  const auto fileOf = [&](const SourceMap& map) { return mapFileIn(folder / "bricks", map.name, map.image.type()); };
  // The demo stands as the source of its images, so that one saved by anything else is not taken for them.
  const OutputOptions output{{folder / "minidxnn demo"}, flags.force};
  for (const SourceMap& map : maps) checkOutput(fileOf(map), OutputKind::Image, output);
  Texture::checkWritable(folder / "bricks.mdxn", output);
  checkOutput(folder / "before-after.png", OutputKind::Image, output);
  checkOutput(folder / "report.html", OutputKind::Report, output);
  for (const SourceMap& map : maps) map.image.save(fileOf(map), output);

  const Texture texture = [&] {
    ProgressBar bar;
    return compress(device, maps, {.bitsPerTexel = 4, .preset = Preset::Fast, .progress = bar.callback()});
  }();
  notePathFailures(device);
  texture.save(folder / "bricks.mdxn", output);
  const Device judge = judgeFor(device);
  beforeAndAfter(maps, TextureDecoder(judge, texture).decode()).save(folder / "before-after.png", output);
  const double psnr =
      writeQualityReport(judge, texture, maps, "bricks.mdxn", folder / "report.html", output).front().psnr;

  fmt::print("{}: a brick wall's colour, normal and roughness, 56 bits per texel\n", printable(folder / "bricks"));
  fmt::print("{}: {}, {:.1f} s on {}, PSNR {}\n", printable(folder / "bricks.mdxn"), describeSize(texture),
             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), device.info().name,
             describePsnr(psnr));
  fmt::print("{}: the originals above, and decoded below\n", printable(folder / "before-after.png"));
  fmt::print("{}: the same with the error, to zoom into\n", printable(folder / "report.html"));
}

}  // namespace

void addDemoCommand(CLI::App& app) {
  const auto flags = std::make_shared<DemoFlags>();
  CLI::App* command = app.add_subcommand("demo", "Make a small material, compress it, and show before and after");
  addOutputOption(*command, flags->folder, "The folder to write into")->capture_default_str();
  flags->device.addTo(*command);
  addForceFlag(*command, flags->force);
  command->callback([flags] { runDemo(*flags); });
}

}  // namespace minidxnn::cli

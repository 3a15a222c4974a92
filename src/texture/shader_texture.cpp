#include "texture/shader_texture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cctype>

#include "decoder/tiled_texture.hpp"
#include "model/shader_export.hpp"
#include "support/require.hpp"
#include "texture/shader/buffer.hpp"

namespace minidxnn {
namespace {

constexpr std::string_view kTextureFileTemplate =
    R"(// Written by minidxnn, for textures of the profile "{profile}". Compile with -enable-16bit-types.
//
// Upload a .texture file as it is, and pass it to setData as a ByteAddressBuffer.

{code})";

constexpr std::string_view kTextureCodeTemplate =
    R"(#ifndef MINIDXNN_HLSL_TEXTURE_HLSL  // Unless the single file came first.
#include <minidxnn/hlsl/texture.hlsl>
#endif

namespace {name}_texture {{

{body}
}}  // namespace {name}_texture
)";

constexpr std::string_view kMaterialTemplate = R"(using Profile = mininn::textures::{0};

// For any texture of the profile with up to {1} channels. Its getters go by meaning: material.getBaseColor(texel).
using Material = mininn::textures::Decoder<Profile, {1}>;
)";

constexpr std::string_view kMapsTemplate = R"(
struct Layout {{
  static const int CHANNELS = {0};
}};

// For those with the same maps as this one, which the getters below count on.
using Decoder = mininn::textures::Decoder<Profile, Layout::CHANNELS, float, {1:#x}u>;
)";

constexpr char kTexel[] = "using Texel = mininn::LongVector<float, Layout::CHANNELS>;\n";

void requireShaderBuffer(const Texture& texture) {
  require(
      hasShaderBuffer(texture),
      "a texture of the profile \"{}\" has no buffer for texture.hlsl; export it with a language, such as hlsl-plain",
      texture.profile());
}

/// Its name in texture.hlsl.
std::string profileTypeOf(const Texture& texture) {
  const decoder::TiledTexture& kind = *decoder::tiledTexture(*texture.handle());
  return std::string(kind.isSmall ? "Small" : "Default") + (kind.isInteger ? "" : "Float");
}

std::string materialOf(const Texture& texture) {
  return fmt::format(fmt::runtime(kMaterialTemplate), profileTypeOf(texture),
                     mdxn_describe(texture.handle())->channel_count <= 16 ? 16 : kMaxTextureChannels);
}

std::string mapsOf(const Texture& texture, std::uint32_t signature) {
  return fmt::format(fmt::runtime(kMapsTemplate), mdxn_describe(texture.handle())->channel_count, signature);
}

std::string textureFile(const Texture& texture, std::string_view name, const std::string& body) {
  using fmt::arg;
  const std::string code = fmt::format(fmt::runtime(kTextureCodeTemplate), arg("name", name), arg("body", body));
  return fmt::format(fmt::runtime(kTextureFileTemplate), arg("profile", texture.profile()),
                     arg("code", withIncludeGuard("TEXTURE", name, code)));
}

/// "get", and the ASCII words of the map's name with capitals. The prefix keeps it clear of keywords.
std::string accessorName(std::string_view mapName) {
  std::string name = "get";
  bool startsWord = true;
  for (const unsigned char letter : mapName) {
    const bool kept = letter < 128 && std::isalnum(letter) != 0;
    if (kept) name += static_cast<char>(startsWord ? std::toupper(letter) : letter);
    startsWord = !kept && letter < 128;
  }
  return name == "get" ? "getMap" : name;
}

/// A function for each map, which takes its channels from a Texel.
std::string accessorsOf(std::span<const TextureMap> maps) {
  std::string text;
  std::vector<std::string> names;
  int next = 0;
  for (const TextureMap& map : maps) {
    std::string name = accessorName(map.name);
    if (std::count(names.begin(), names.end(), name) > 0) name += fmt::format("_{}", names.size());
    names.push_back(name);
    std::vector<std::string> parts(map.channels.size());
    for (std::string& part : parts) part = fmt::format("texel.get({})", next++);
    const std::string type = parts.size() == 1 ? "float" : fmt::format("float{}", parts.size());
    text += fmt::format("inline {0} {1}(Texel texel) {{ return {0}({2}); }}\n", type, name, fmt::join(parts, ", "));
  }
  return text;
}

}  // namespace

bool hasShaderBuffer(const Texture& texture) {
  return texture.version() == 1 || decoder::tiledTexture(*texture.handle()) != nullptr;
}

std::string textureShaderSource(const Texture& texture, std::string_view name, const PackingOptions& options) {
  requireShaderBuffer(texture);
  const std::string decoders = texture.version() == 1
                                   ? texture_buffer::version1Decoder(texture, options) + "using Material = Decoder;\n"
                                   : materialOf(texture) + mapsOf(texture, texture_buffer::signatureOf(texture.maps()));
  return textureFile(texture, name, decoders + kTexel + "\n" + accessorsOf(texture.maps()));
}

std::string profileShaderSource(const Texture& texture, std::string_view name) {
  requireShaderBuffer(texture);
  return texture.version() == 1 ? textureShaderSource(texture, name, {})
                                : textureFile(texture, name, materialOf(texture));
}

compute::Shader textureKernel(const shader::Context& context, const Texture& texture, compute::MatrixPath path,
                              std::uint32_t threads, std::string_view file, const PackingOptions& options) {
  std::string source = fmt::format("#define THREADS {}\n", threads);
  if (path == compute::MatrixPath::Wave) {
    source += fmt::format("#define MINIDXNN_WAVES_PER_GROUP {}\n", threads / context.features().wave.lanes);
  }
  // With no signature and no getters, textures with as many channels share a kernel.
  source += texture.version() == 1 ? textureShaderSource(texture, "stored", options)
                                   : textureFile(texture, "stored", materialOf(texture) + mapsOf(texture, 0) + kTexel);
  return {fmt::format("{}#include \"{}\"\n", source, file), path, threads};
}

std::optional<compute::Shader> anyTextureKernel(const Texture& texture) {
  if (texture.version() == 1 || mdxn_describe(texture.handle())->channel_count > kAnyTextureChannels) return {};
  const std::string profile = profileTypeOf(texture);
  return compute::Shader{fmt::format("#define PROFILE {}\n#include \"decode_any_texture.hlsl\"\n", profile),
                         compute::MatrixPath::Plain, shader::kThreads, "decode_" + profile};
}

std::vector<std::byte> pack(const Texture& texture, const PackingOptions& options, int firstMip) {
  requireShaderBuffer(texture);
  require(firstMip >= 0, "the first mip to pack is {}, but mips count from 0", firstMip);
  firstMip = std::clamp(firstMip, texture.firstMip(), texture.mips() - 1);
  return texture.version() == 1 ? texture_buffer::packVersion1(texture, options, firstMip)
                                : texture_buffer::packTiledProfile(texture, firstMip);
}

std::vector<std::filesystem::path> exportShader(const Texture& texture, const std::filesystem::path& folder,
                                                std::string_view name, const PackingOptions& options,
                                                const OutputOptions& output) {
  requireExportable(name, options);
  const std::vector<std::byte> buffer = pack(texture, options);
  const std::string source = textureShaderSource(texture, name, options);
  const std::array<ExportedFile, 2> contents{{{"texture", buffer}, {"hlsl", std::as_bytes(std::span(source))}}};
  return writeExport(folder, name, contents, output);
}

}  // namespace minidxnn

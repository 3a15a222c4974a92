#include "minidxnn/texture.hpp"

#include <new>

#include "decoder/profile.hpp"
#include "model/tensor_file.hpp"
#include "support/files.hpp"
#include "support/require.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

static_assert(static_cast<int>(Meaning::Color) == MDXN_MEANING_COLOR &&
                  static_cast<int>(MapRole::Data) == MDXN_ROLE_DATA &&
                  static_cast<int>(SampleType::Float32) == MDXN_FLOAT32 &&
                  static_cast<int>(NormalConvention::DirectX) == MDXN_NORMALS_DIRECTX,
              "the enums of decoder.h and of texture.hpp must have the same values");

TextureMap describeMap(const mdxn_texture& texture, const mdxn_map& stored) {
  TextureMap map{stored.name, static_cast<MapRole>(stored.role), static_cast<SampleType>(stored.type)};
  for (std::uint32_t index = stored.first_channel; index < stored.first_channel + stored.channel_count; ++index) {
    const decoder::ChannelCurve& curve = texture.curves[index];
    const mdxn_channel& channel = texture.channels[index];
    map.channels.push_back({curve.output, curve.scale, curve.offset, curve.knee, channel.lowest, channel.highest,
                            static_cast<Meaning>(channel.meaning)});
  }
  if (stored.width != texture.info.width || stored.height != texture.info.height) {
    map.width = static_cast<int>(stored.width);
    map.height = static_cast<int>(stored.height);
  }
  map.normals = static_cast<NormalConvention>(stored.normals);
  map.cutoff = stored.cutoff;
  map.premultiplied = stored.premultiplied != 0;
  return map;
}

mdxn_region wholeMip(const Texture& texture, int mip) {
  requireRange("the mip", mip, 0, texture.mips() - 1);
  return mdxn_mip_region(texture.handle(), mip);
}

/// As much of a file as the mips from `firstMip` on need. Whatever is wrong with it, opening the result will say.
std::vector<std::byte> readStart(const std::filesystem::path& path, int firstMip) {
  InputFile file(path);
  std::vector<std::byte> bytes;
  std::uint64_t needed = 0;
  while (mdxn_bytes_needed(bytes.data(), bytes.size(), firstMip, &needed, nullptr) == MDXN_OK &&
         std::min(needed, file.size()) > bytes.size()) {
    const std::size_t read = bytes.size();
    bytes.resize(std::min(needed, file.size()));
    file.read(std::span(bytes).subspan(read));
  }
  return bytes;
}

}  // namespace

detail::TextureData::TextureData(std::vector<std::byte> fileBytes, std::uint32_t firstMip)
    : file(std::move(fileBytes)) {
  mdxn_texture* opened = nullptr;
  mdxn_error error;
  const mdxn_options options{.first_mip = firstMip};
  const mdxn_status status = mdxn_open(file.data(), file.size(), &options, &opened, &error);
  if (status == MDXN_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != MDXN_OK) throw FileError(error.message);
  handle.reset(opened);
  for (const mdxn_map& map : std::span(opened->info.maps, opened->info.map_count))
    maps.push_back(describeMap(*opened, map));
  try {
    if (opened->info.version == 1) version1_.emplace(*opened);
  } catch (const ArgumentError& fault) {
    throw FileError(fmt::format("the file is not a valid texture: {}", fault.what()));
  }
}

std::span<const std::byte> detail::TextureData::tensor(std::string_view name) const {
  const decoder::StoredTensor* found = handle->file.find(name);
  return found != nullptr ? std::as_bytes(found->bytes) : std::span<const std::byte>();
}

const Version1Texture& detail::TextureData::version1() const {
  require(version1_.has_value(),
          "a texture of the profile {} has no grids or layers of its own choosing; only version 1 has",
          handle->info.profile);
  return *version1_;
}

Texture Texture::fromBytes(std::vector<std::byte> bytes, int firstMip) {
  require(firstMip >= 0, "the first mip is {}, but must not be negative", firstMip);
  return Texture(std::make_shared<const detail::TextureData>(std::move(bytes), firstMip));
}

Texture Texture::load(const std::filesystem::path& path, int firstMip) {
  std::vector<std::byte> bytes = firstMip > 0 ? readStart(path, firstMip) : readTensorFileBytes(path);
  try {
    return fromBytes(std::move(bytes), firstMip);
  } catch (const FileError& error) {
    throwFileError(path, error.what());
  }
}

bool Texture::recognizes(const std::filesystem::path& path) { return TensorFile(path).contents().kind == "texture"; }

void Texture::save(const std::filesystem::path& path, const OutputOptions& output) const {
  require(fileSize() == handle()->file.size, "the texture was loaded without its largest mips, so it cannot be saved");
  std::vector<std::string> names;
  for (const TextureMap& map : maps()) names.push_back(map.name);
  checkWritable(path, output, names);
  writeOutput(path, OutputKind::Texture, bytes(), output);
}

std::span<const std::byte> Texture::bytes() const { return data_->file; }
const mdxn_texture* Texture::handle() const { return data_->handle.get(); }

int Texture::width(int mip) const { return static_cast<int>(wholeMip(*this, mip).width); }
int Texture::height(int mip) const { return static_cast<int>(wholeMip(*this, mip).height); }
const std::vector<TextureMap>& Texture::maps() const { return data_->maps; }

const Model& Texture::network() const { return data_->version1().network; }

const QuantizedGridEncoding& Texture::encoding() const {
  return std::get<QuantizedGridEncoding>(data_->version1().layout.config.encoding);
}

std::vector<float> Texture::texel(int x, int y, int mip) const {
  requireRange("the mip", mip, firstMip(), mips() - 1);
  requireRange("x", x, 0, width(mip) - 1);
  requireRange("y", y, 0, height(mip) - 1);
  const mdxn_info& info = *mdxn_describe(handle());
  std::vector<float> values(info.channel_count);
  std::vector<mdxn_output> outputs;
  for (std::uint32_t index = 0; index < info.map_count; ++index) {
    const mdxn_map& map = info.maps[index];
    outputs.push_back(mdxn_map_output(handle(), index, &values[map.first_channel], map.channel_count * sizeof(float)));
    outputs.back().type = MDXN_FLOAT32;
  }
  const mdxn_region one{static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), 1, 1};
  mdxn_decode(handle(), mip, one, outputs.data(), outputs.size(), nullptr);
  return values;
}

}  // namespace minidxnn

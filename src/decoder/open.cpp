// Opening a texture, and describing it.

#include "decoder/description.hpp"
#include "decoder/tiled_texture.hpp"

namespace minidxnn::decoder {
namespace {

struct Profile {
  const char* name;
  std::uint32_t version;
  OpenProfile* open;
};

constexpr Profile kProfiles[] = {
    {"version-1", 1, openVersion1},  {"default", 2, openTiled},     {"small", 2, openTiled},
    {"default-float", 2, openTiled}, {"small-float", 2, openTiled}, {"filtered", 2, openFiltered},
};

const Profile* profileOf(std::uint32_t version, const Json& config, Arena& arena, Report& report) {
  const std::string_view name = version == 1 ? "version-1" : config["profile"].text(arena);
  for (const Profile& profile : kProfiles) {
    if (profile.version == version && profile.name == name) return &profile;
  }
  report.fail(MDXN_UNSUPPORTED, "the texture has the profile \"%.40s\", which this minidxnn does not know; update it",
              name.data());
  return nullptr;
}

bool openTexture(mdxn_texture& texture, Bytes bytes, const mdxn_options& options, Report& report) {
  mdxn_info& info = texture.info;
  info.instructions = options.instructions;
  texture.kernels = kernelsFor(info.instructions);
  if (texture.kernels == nullptr) {
    return report.fail(MDXN_UNSUPPORTED, "this processor or this build lacks the instructions that were asked for");
  }

  Container& file = texture.file;
  if (!file.read(bytes, texture.arena, report)) return false;
  if (options.first_mip == 0 || bytes.size() >= file.size) {
    if (!file.requireSize(bytes.size(), report) || (options.skip_checksum == 0 && !file.verify(report))) return false;
  }
  if (file.kind != "texture")
    return report.fail(MDXN_DAMAGED, "the file holds a %.40s, not a texture", file.kind.data());

  report.callDamage("the file is not a valid texture: ");
  const Json config = Json::parse(file.config, report);
  const Profile* profile = profileOf(file.version, config, texture.arena, report);
  if (profile == nullptr) return false;
  info.version = file.version;
  info.profile = profile->name;
  const Json size = file.version == 1 ? config["model"]["encoding"] : config;
  if (!readDescription(texture, size, config["maps"], report)) return false;
  info.first_mip = std::min(options.first_mip, info.mip_count - 1);
  return profile->open(texture, config, report);
}

std::uint64_t bytesNeeded(Bytes file, std::uint32_t firstMip, Report& report) {
  if (file.size() < kLengthBytes) return kLengthBytes;
  const std::uint64_t start = dataOffset(file, report);
  if (start == 0 || start > file.size()) return start;
  std::uint64_t end = 0;
  for (Json::Cursor member = headerOf(file, report).members(); member.next();) {
    if (member.key().is(kMetadata)) continue;
    const StoredTensor tensor = tensorAt(member.value(), report);
    if (!report.ok()) return 0;
    const std::uint64_t size = tensor.end - tensor.begin;
    std::uint64_t wanted = size;
    if (firstMip > 0 && member.key().is("data")) {  // Only the tiled profiles have it.
      wanted = std::min<std::uint64_t>(size, kTiledIndexBytes);
      if (start + tensor.begin + wanted <= file.size()) {
        const Bytes index =
            file.subspan(static_cast<std::size_t>(start + tensor.begin), static_cast<std::size_t>(wanted));
        wanted = std::max(wanted, size - std::min(size, bytesOfLargerMips(index, firstMip)));
      }
    }
    end = std::max(end, tensor.begin + wanted);
  }
  return start + end;
}

}  // namespace
}  // namespace minidxnn::decoder

mdxn_status mdxn_open(const void* bytes, size_t size, const mdxn_options* options, mdxn_texture** texture,
                      mdxn_error* error) {
  using namespace minidxnn::decoder;
  Report report(error);
  const mdxn_options chosen = options != nullptr ? *options : mdxn_options{};
  if (texture != nullptr) *texture = nullptr;
  if (texture == nullptr || (bytes == nullptr && size > 0)) {
    report.fail(MDXN_BAD_ARGUMENT, "the bytes, or the place for the texture, is a null pointer");
  } else if ((chosen.allocator.allocate == nullptr) != (chosen.allocator.release == nullptr)) {
    report.fail(MDXN_BAD_ARGUMENT, "an allocator needs both of its functions");
  } else if (Arena arena(chosen.allocator); auto* opened = arena.make<mdxn_texture>(report)) {
    opened->arena = arena;
    if (openTexture(*opened, {static_cast<const std::uint8_t*>(bytes), size}, chosen, report) && report.ok()) {
      *texture = opened;
    } else {
      mdxn_close(opened);
    }
  }
  return report.status();
}

void mdxn_close(mdxn_texture* texture) {
  if (texture != nullptr) texture->arena.release();
}

mdxn_status mdxn_bytes_needed(const void* bytes, size_t size, uint32_t first_mip, uint64_t* needed, mdxn_error* error) {
  using namespace minidxnn::decoder;
  Report report(error);
  if (needed == nullptr || (bytes == nullptr && size > 0)) {
    report.fail(MDXN_BAD_ARGUMENT, "the bytes, or the place for the answer, is a null pointer");
  } else {
    const std::uint64_t count = bytesNeeded({static_cast<const std::uint8_t*>(bytes), size}, first_mip, report);
    *needed = report.ok() ? count : 0;
  }
  return report.status();
}

const mdxn_info* mdxn_describe(const mdxn_texture* texture) { return &texture->info; }

int32_t mdxn_find_channel(const mdxn_texture* texture, mdxn_meaning meaning) {
  for (uint32_t index = 0; index < texture->info.channel_count; ++index) {
    if (texture->channels[index].meaning == meaning) return static_cast<int32_t>(index);
  }
  return -1;
}

const char* mdxn_meaning_name(mdxn_meaning meaning) {
  return static_cast<unsigned>(meaning) < MDXN_MEANING_COUNT ? minidxnn::decoder::kMeaningNames[meaning] : nullptr;
}

#include "decoder/description.hpp"

#include <algorithm>
#include <bit>

namespace minidxnn::decoder {
namespace {

std::size_t lengthOf(const Json& list) {
  std::size_t count = 0;
  for (Json::Cursor each = list.elements(); each.next();) ++count;
  return count;
}

std::uint32_t ownSide(const Json& side, std::uint32_t textures) {
  return side.exists() ? static_cast<std::uint32_t>(side.wholeNumber(1, MDXN_MAX_SIZE)) : textures;
}

bool readChannels(mdxn_texture& texture, const Json& entry, mdxn_map& map, Report& report) {
  const Json meanings = entry["meanings"];
  const std::size_t count = lengthOf(meanings.exists() || texture.info.version > 1 ? meanings : entry["outputs"]);
  report.require(count >= 1 && count <= 4, "a map has %zu channels, but must have from 1 to 4", count);
  report.require(texture.info.channel_count + count <= MDXN_MAX_CHANNELS, "the maps have more than %d channels",
                 MDXN_MAX_CHANNELS);
  if (!report.ok()) return false;
  map.first_channel = texture.info.channel_count;
  map.channel_count = static_cast<std::uint32_t>(count);
  texture.info.channel_count += map.channel_count;

  mdxn_channel* channel = texture.channels + map.first_channel;
  for (std::size_t index = 0; index < count; ++index) {
    channel[index] = {impliedMeaning(map.role, index, count), texture.info.map_count, 0, 1};
  }
  if (!meanings.exists()) return true;
  for (Json::Cursor each = meanings.elements(); each.next();) {
    channel++->meaning = static_cast<mdxn_meaning>(each.value().choice(kMeaningNames));
  }
  return report.ok();
}

bool readMap(mdxn_texture& texture, const Json& entry, mdxn_map& map, Report& report) {
  const std::string_view name = entry["name"].text(texture.arena);
  report.require(isPlainName(name),
                 "the name of a map must be 1 to %zu bytes with no slash, backslash or control character",
                 kMaxNameBytes);
  for (const mdxn_map& earlier : std::span(texture.info.maps, texture.info.map_count)) {
    report.require(!sameButForCase(earlier.name, name), "two maps are named \"%.40s\"", name.data());
  }
  map.name = name.data();
  map.role = static_cast<mdxn_role>(entry["role"].choice(kRoleNames));
  map.type = static_cast<mdxn_sample_type>(entry["type"].choice(kSampleTypeNames));
  map.width = ownSide(entry["width"], texture.info.width);
  map.height = ownSide(entry["height"], texture.info.height);
  if (const Json normals = entry["normals"]; normals.exists()) {
    map.normals = static_cast<mdxn_normals>(normals.choice(kNormalsNames));
  }
  if (const Json cutoff = entry["cutoff"]; cutoff.exists()) map.cutoff = static_cast<float>(cutoff.number(0, 1));
  if (const Json color = entry["color"]; color.exists()) map.premultiplied = color.choice(kColorNames) != 0 ? 1 : 0;
  return readChannels(texture, entry, map, report);
}

}  // namespace

bool isPlainName(std::string_view name) {
  const auto forbidden = [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '/' || c == '\\'; };
  return !name.empty() && name.size() <= kMaxNameBytes && std::none_of(name.begin(), name.end(), forbidden);
}

bool sameButForCase(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](char x, char y) { return lower(x) == lower(y); });
}

mdxn_meaning impliedMeaning(mdxn_role role, std::size_t channel, std::size_t channelCount) {
  const bool isAlpha = channelCount % 2 == 0 && channel + 1 == channelCount;
  if (role == MDXN_ROLE_NORMAL && channel < 3) return static_cast<mdxn_meaning>(MDXN_MEANING_NORMAL_X + channel);
  return role == MDXN_ROLE_COLOR && !isAlpha ? MDXN_MEANING_COLOR : MDXN_MEANING_DATA;
}

bool readDescription(mdxn_texture& texture, const Json& size, const Json& maps, Report& report) {
  mdxn_info& info = texture.info;
  info.width = static_cast<std::uint32_t>(size["width"].wholeNumber(1, MDXN_MAX_SIZE));
  info.height = static_cast<std::uint32_t>(size["height"].wholeNumber(1, MDXN_MAX_SIZE));
  info.mip_count = static_cast<std::uint32_t>(size["mips"].wholeNumber(1, std::bit_width(info.width | info.height)));
  info.wraps = static_cast<std::uint32_t>(size["edge"].choice(kEdgeNames));

  const std::size_t count = lengthOf(maps);
  report.require(count >= 1 && count <= MDXN_MAX_CHANNELS, "it has %zu maps, but must have from 1 to %d", count,
                 MDXN_MAX_CHANNELS);
  mdxn_map* described = report.ok() ? texture.arena.make<mdxn_map>(report, count) : nullptr;
  if (described == nullptr) return false;
  info.maps = described;
  info.channels = texture.channels;
  for (Json::Cursor each = maps.elements(); each.next(); ++info.map_count) {
    if (!readMap(texture, each.value(), described[info.map_count], report)) return false;
  }
  return true;
}

}  // namespace minidxnn::decoder

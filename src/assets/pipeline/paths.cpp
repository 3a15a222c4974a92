#include "assets/pipeline/paths.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"
#include "texture/names.hpp"

namespace minidxnn::pipeline {
namespace {

constexpr std::size_t kMaxNameBytes = 120;

/// Every `step`th letter from `first` to `last` is a capital. Their small letters start at `lower`.
struct Capitals {
  char32_t first;
  char32_t last;
  char32_t lower;
  char32_t step = 1;
};

// clang-format off
constexpr Capitals kCapitals[] = {
    // Latin.
    {'A', 'Z', 'a'}, {0xC0, 0xD6, 0xE0}, {0xD8, 0xDE, 0xF8}, {0x100, 0x12E, 0x101, 2}, {0x132, 0x136, 0x133, 2},
    {0x139, 0x147, 0x13A, 2}, {0x14A, 0x176, 0x14B, 2}, {0x178, 0x178, 0xFF}, {0x179, 0x17D, 0x17A, 2},
    {0x218, 0x21A, 0x219, 2},
    // Greek, whose final sigma has the same capital as the other.
    {0x386, 0x386, 0x3AC}, {0x388, 0x38A, 0x3AD}, {0x38C, 0x38C, 0x3CC}, {0x38E, 0x38F, 0x3CD}, {0x391, 0x3AB, 0x3B1},
    {0x3C2, 0x3C2, 0x3C3},
    // Cyrillic.
    {0x400, 0x40F, 0x450}, {0x410, 0x42F, 0x430}, {0x460, 0x480, 0x461, 2}, {0x48A, 0x4BE, 0x48B, 2},
    {0x4C0, 0x4C0, 0x4CF}, {0x4C1, 0x4CD, 0x4C2, 2}, {0x4D0, 0x52E, 0x4D1, 2},
    // More Latin, as for Welsh.
    {0x1E00, 0x1E94, 0x1E01, 2}, {0x1E9E, 0x1E9E, 0xDF}, {0x1EA0, 0x1EFE, 0x1EA1, 2},
};
// clang-format on
static_assert(std::ranges::is_sorted(kCapitals, {}, &Capitals::last), "they are searched by halves");

/// In small letters, for the alphabets of Europe. The C library would do it only in some locales.
std::u32string folded(std::string_view text) {
  std::u32string letters = utf8::utf8to32(nameAsUtf8(text));
  for (char32_t& c : letters) {
    const Capitals* const run = std::ranges::lower_bound(kCapitals, c, {}, &Capitals::last);
    if (run != std::end(kCapitals) && c >= run->first && (c - run->first) % run->step == 0)
      c += run->lower - run->first;
  }
  return letters;
}

/// Matches a sequence against one in which `star` stands for any run.
template <typename Sequence, typename Element, typename Same>
bool matchesRuns(const Sequence& pattern, const Sequence& text, const Element& star, const Same& same) {
  std::size_t at = 0;
  std::size_t afterStar = 0;  // 0 until there has been one.
  std::size_t resume = 0;
  for (std::size_t next = 0; next < text.size();) {
    if (at < pattern.size() && pattern[at] == star) {
      afterStar = ++at;
      resume = next;
    } else if (at < pattern.size() && same(pattern[at], text[next])) {
      ++at;
      ++next;
    } else if (afterStar > 0) {
      at = afterStar;
      next = ++resume;
    } else {
      return false;
    }
  }
  return std::all_of(pattern.begin() + at, pattern.end(), [&](const auto& rest) { return rest == star; });
}

std::vector<std::u32string> partsOf(std::string_view text) {
  std::vector<std::u32string> parts;
  for (std::size_t start = 0, end = 0; end != text.npos; start = end + 1) {
    end = text.find_first_of("/\\", start);
    const std::string part(text.substr(start, end - start));
    if (!part.empty() && part != ".") parts.push_back(folded(part));
  }
  return parts;
}

bool isWindowsDevice(const std::string& name) {
  const std::string stem = lowerCase(name.substr(0, name.find('.')));
  const bool numbered = stem.size() == 4 && stem[3] >= '0' && stem[3] <= '9';
  return numbered ? lists(" com lpt ", stem.substr(0, 3)) : lists(" aux con nul prn ", stem);
}

}  // namespace

fs::path pathOf(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return std::u8string(text.begin(), text.end());
}

std::string textOf(const fs::path& path) {
  const std::u8string text = path.generic_u8string();
  return nameAsUtf8(std::string(text.begin(), text.end()));
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path.empty() ? "." : path, error);
  fs::path result = fs::weakly_canonical(absolute, error);
  if (error) result = absolute.lexically_normal();
  return result.has_filename() ? result : result.parent_path();
}

bool staysInside(const fs::path& relative) {
  return !relative.empty() && !relative.has_root_path() && std::count(relative.begin(), relative.end(), "..") == 0;
}

std::string portableName(std::string_view text) {
  std::size_t length = std::min(text.size(), kMaxNameBytes);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // Within a character.
  std::string name(text.substr(0, length));
  for (char& c : name) {
    const bool control = static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
    if (control || std::string_view(R"(<>:"/\|?*)").find(c) != std::string_view::npos) c = '_';
  }
  if (name.empty() || isWindowsDevice(name)) name.insert(0, "_");
  for (char* end : {&name.front(), &name.back()}) {
    if (*end == '.' || *end == ' ') *end = '_';
  }
  return name;
}

std::string portablePath(const fs::path& relative) {
  std::string text;
  for (const fs::path& part : relative) {
    if (!part.empty() && part != ".") text += (text.empty() ? "" : "/") + portableName(textOf(part));
  }
  return text;
}

std::string UniqueNames::take(const std::string& wanted) {
  const auto [entry, isNew] = taken_.try_emplace(folded(wanted), 1);
  if (isNew) return wanted;
  while (true) {
    std::string name = fmt::format("{}-{}", wanted, ++entry->second);
    if (taken_.try_emplace(folded(name), 1).second) return name;
  }
}

bool matches(std::string_view pattern, std::string_view name) {
  std::vector<std::u32string> parts = partsOf(pattern);
  if (pattern.find_first_of("/\\") == pattern.npos) parts.insert(parts.begin(), U"**");
  parts.emplace_back(U"**");
  return matchesRuns(parts, partsOf(name), U"**", [](const std::u32string& wanted, const std::u32string& part) {
    return matchesRuns(wanted, part, U'*', [](char32_t a, char32_t b) { return a == b || a == '?'; });
  });
}

fs::path FileFinder::find(const fs::path& path) {
  if (!path.has_relative_path()) return path;
  const fs::path folder = find(path.parent_path());
  const fs::path name = path.filename();
  const auto [listing, isNew] = folders_.try_emplace(folder);
  std::error_code error;
  if (isNew) {
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
         entry.increment(error)) {
      listing->second.emplace(folded(textOf(entry->path().filename())), entry->path().filename());
    }
  }
  const auto [first, last] = listing->second.equal_range(folded(textOf(name)));
  if (first == last || std::any_of(first, last, [&](const auto& entry) { return entry.second == name; })) {
    return folder / name;
  }
  if (std::next(first) == last) return folder / first->second;
  throwFileError(folder / name, fmt::format("could be {} or {}; spell it in the case of one",
                                            displayName(first->second), displayName(std::next(first)->second)));
}

}  // namespace minidxnn::pipeline

#include <algorithm>

#include "minidxnn/texture.hpp"
#include "support/output.hpp"

namespace minidxnn {

void Texture::checkWritable(const std::filesystem::path& path, const OutputOptions& options,
                            std::span<const std::string> mapNames) {
  checkOutput(path, OutputKind::Texture, options);
  if (options.force || mapNames.empty()) return;
  std::vector<TextureMap> earlier;
  try {
    earlier = load(path).maps();
  } catch (const FileError&) {
    return;  // There is none, or it is damaged.
  }
  const auto isKept = [&](const TextureMap& map) { return std::count(mapNames.begin(), mapNames.end(), map.name) > 0; };
  // Maps may be added or left out. With one in place of another it is another material, which shares the rest.
  const auto gone = std::ranges::find_if_not(earlier, isKept);
  if (gone != earlier.end() && std::ranges::count_if(earlier, isKept) < std::ssize(mapNames)) {
    refuseToReplace(path, "is a texture of other maps, such as \"" + gone->name + '"');
  }
}

}  // namespace minidxnn

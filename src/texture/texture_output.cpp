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
  if (std::none_of(earlier.begin(), earlier.end(), isKept)) {
    refuseToReplace(path, "is a texture of other maps, such as \"" + earlier.front().name + '"');
  }
}

}  // namespace minidxnn

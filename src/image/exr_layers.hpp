#pragma once

// Finding the pictures among an OpenEXR file's channels.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn {

struct ExrLayer {
  std::string name;  ///< Empty for the channels that have no prefix.
  int part = 0;
  std::vector<std::string> channels;  ///< In the order of an Image's. One that the file lacks reads as 0.
  bool isColor = false;
};

/// `partName` is empty in a file of one part.
void appendExrLayers(int part, const std::string& partName, std::span<const std::string> channels,
                     std::vector<ExrLayer>& layers);

/// The layer of that name, or whose name ends so; or the main colour if `wanted` is empty. Throws ArgumentError.
const ExrLayer& chooseExrLayer(std::span<const ExrLayer> layers, std::string_view wanted);

/// Their names, for a message.
std::string listExrLayers(std::span<const ExrLayer> layers);

}  // namespace minidxnn

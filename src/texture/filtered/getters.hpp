#pragma once

// The functions of an exported shader that turn the network's outputs into channels and into what they mean.

#include "minidxnn/texture.hpp"
#include "model/portable/code.hpp"

namespace minidxnn::filtered {

/// What writeSharedGetters reads of one texture, in four-vectors.
std::vector<float> getterParameters(std::span<const TextureMap> maps);
std::size_t getterParameterCount();

/// Whether the opacity that the getters give is below 1 anywhere, and not for an alpha test.
bool blends(std::span<const TextureMap> maps);

/// With the maps' numbers in the source.
void writeGetters(portable::Code& code, std::string_view name, std::span<const TextureMap> maps);
/// The same functions for any texture. Its getterParameters start at four-vector `first` of `table`.
void writeSharedGetters(portable::Code& code, std::string_view name, const portable::Expression& table, int first);

}  // namespace minidxnn::filtered

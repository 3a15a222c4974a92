#include "assets/pipeline/shaders.hpp"

#include "texture/shader_texture.hpp"

namespace minidxnn::pipeline {

NamedBytes shaderFor(const Texture& texture) {
  std::string name = fmt::format("{}_profile", texture.profile());
  std::ranges::replace(name, '-', '_');
  NamedBytes shader{fmt::format("{}{}.hlsl", kShaderFolder, texture.profile())};
  append(shader.bytes, bytesOf(fmt::format("{}// {}\n", profileShaderSource(texture, name), kOutputStamp)));
  return shader;
}

std::vector<std::string> bufferEndings(const Json& /*settings*/) { return {".texture"}; }

std::vector<Bytes> buffersOf(const Texture& texture) { return {pack(texture)}; }

}  // namespace minidxnn::pipeline

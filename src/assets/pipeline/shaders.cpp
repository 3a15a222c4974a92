#include "assets/pipeline/shaders.hpp"

#include "texture/filtered/file.hpp"
#include "texture/filtered/shader.hpp"
#include "texture/shader_texture.hpp"

namespace minidxnn::pipeline {

NamedBytes shaderFor(const Texture& texture) {
  std::string name = fmt::format("{}_profile", texture.profile());
  std::ranges::replace(name, '-', '_');
  NamedBytes shader{fmt::format("{}{}.hlsl", kShaderFolder, texture.profile())};
  const std::string source = texture.profile() == filtered::kProfileName
                                 ? filtered::sharedShaderSource(name, ShaderLanguage::HlslPlain)
                                 : profileShaderSource(texture, name);
  append(shader.bytes, bytesOf(fmt::format("{}// {}\n", source, kOutputStamp)));
  return shader;
}

std::vector<std::string> bufferEndings(const Json& settings) {
  if (settings.value("decoder", "") != filtered::kProfileName) return {".texture"};
  std::vector<std::string> endings = filtered::inputExtensions(GpuContainer::Dds);
  for (std::string& ending : endings) ending.insert(0, ".");
  return endings;
}

std::vector<Bytes> buffersOf(const Texture& texture) {
  if (texture.profile() == filtered::kProfileName) return filtered::shaderInputs(texture, GpuContainer::Dds);
  return {pack(texture)};
}

}  // namespace minidxnn::pipeline

#include "texture/filtered/shader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/gpu_formats.hpp"
#include "model/portable/layers.hpp"
#include "model/portable/model_shader.hpp"
#include "model/shader_export.hpp"
#include "support/require.hpp"
#include "texture/filtered/file.hpp"
#include "texture/filtered/getters.hpp"

namespace minidxnn::filtered {
namespace {

using namespace portable;

// The parameters, in four-vectors: both layers as TiledLayer has them, the latents' shifts, and the getters'.
constexpr int kHiddenStride = 1 + kLatents;
constexpr int kLastStride = 1 + kLatents + kHidden;
constexpr int kLastLayerAt = kHidden / 4 * kHiddenStride;
constexpr int kShiftsAt = kLastLayerAt + kMaxOutputs / 4 * kLastStride;
constexpr int kGettersAt = kShiftsAt + 1;

constexpr std::string_view kUsage = R"(
Bind the four latent textures as linear data, not sRGB, each with the same kind of sampler. Then:
  texel = sample_{0}(latent0, latent1, latent2, latent3, {1}uv);
  color = baseColor_{0}(texel);
sampleLevel_{0} and sampleGrad_{0} also take a mip, or derivatives. The other getters are emissive, normal,
opacity, roughness, metalness, occlusion and height. Colours are linear, and normals have Y up.)";

/// Gives the network's outputs for its inputs, all in four-vectors.
using Evaluate = std::function<Expressions(Expressions inputs)>;

TiledLayer tiled(const DenseLayer& layer) { return {layer.shape, layer.weights, layer.biases}; }

std::vector<Parameter> fourOf(Type type) {
  return {{type, "latent0"}, {type, "latent1"}, {type, "latent2"}, {type, "latent3"}};
}

void writeDecode(Code& code, std::string_view name, const Evaluate& evaluate) {
  const std::vector<Parameter> latents = fourOf(Type::Float3);
  code.function(fmt::format("decode_{}", name), Type::Matrix, latents, [&] {
    Expressions features;
    const std::array<std::array<std::string_view, 2>, 3> kPieces{{{"xyz", "x"}, {"yz", "xy"}, {"z", "xyz"}}};
    for (std::size_t i = 0; i < kPieces.size(); ++i) {
      const Expression four =
          construct(Type::Float4, {latents[i].value()[kPieces[i][0]], latents[i + 1].value()[kPieces[i][1]]});
      features.push_back(code.let("x", four * Expression(kInputGain) - Expression(kInputGain / 2)));
    }
    Expressions outputs = evaluate(features);
    outputs.resize(4, literal(std::array<float, 4>{}));
    return construct(Type::Matrix, outputs);
  });
}

/// `shifts` has the number of mips that each latent texture lacks.
void writeSampling(Code& code, std::string_view name, const Expression& shifts) {
  const Parameter sampler{Type::Sampler, "filtering"};
  const Parameter uv{Type::Float2, "uv"};
  const auto write = [&](const char* function, const Patterns& patterns, const std::vector<Parameter>& further) {
    std::vector<Parameter> parameters = fourOf(Type::Texture);
    parameters.insert(parameters.end(), {sampler, uv});
    parameters.insert(parameters.end(), further.begin(), further.end());
    code.function(fmt::format("{}_{}", function, name), Type::Matrix, parameters, [&] {
      Expressions latents;
      for (int texture = 0; texture < kTextures; ++texture) {
        Expressions operands{parameters[texture].value(), sampler.value(), uv.value()};
        for (const Parameter& each : further) {
          operands.push_back(each.type == Type::Float ? each.value() - shifts.component(texture) : each.value());
        }
        latents.push_back(code.let("z", compose(Type::Float4, patterns, operands)["xyz"]));
      }
      return call(Type::Matrix, fmt::format("decode_{}", name), latents);
    });
  };
  write("sample", {"texture({0}, {2})", "textureSample({0}, {1}, {2})", "{0}.Sample({1}, {2})"}, {});
  write("sampleLevel",
        {"textureLod({0}, {2}, {3})", "textureSampleLevel({0}, {1}, {2}, {3})", "{0}.SampleLevel({1}, {2}, {3})"},
        {{Type::Float, "mip"}});
  write("sampleGrad",
        {"textureGrad({0}, {2}, {3}, {4})", "textureSampleGrad({0}, {1}, {2}, {3}, {4})",
         "{0}.SampleGrad({1}, {2}, {3}, {4})"},
        {{Type::Float2, "dx"}, {Type::Float2, "dy"}});
}

void writeUsage(Code& code, std::string_view name) {
  code.comment(fmt::format(kUsage, name, code.language() == ShaderLanguage::Glsl ? "" : "sampler, "));
}

/// GLSL allows only these characters, even in a comment. A backslash or a trigraph would join the next line to it.
std::string forComment(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return std::isalnum(c & 0x7F) == 0 || (c & 0x80) != 0; }, '_');
  return text;
}

std::array<float, kTextures> shiftsAsFloats(const Parts& parts) {
  std::array<float, kTextures> shifts{};
  std::ranges::copy(parts.shifts, shifts.begin());
  return shifts;
}

std::string ownShaderSource(const Texture& texture, const Parts& parts, std::string_view name,
                            ShaderLanguage language) {
  Code code(language);
  code.comment(fmt::format("The material \"{}\", written by minidxnn.", name));
  writeUsage(code, name);
  code.comment(texture.edge() == Edge::Wrap ? "It tiles, so the sampler may wrap or clamp."
                                            : "It does not tile, so the sampler should clamp.");
  // The samples for three.js and Godot look for these words.
  if (blends(texture.maps())) code.comment("Its opacity is for blending.");
  code.comment(fmt::format("\nchannel_{}(texel, index) gives a channel as it was stored:", name));
  std::size_t first = 0;
  for (const TextureMap& map : texture.maps()) {
    code.comment(fmt::format("  {} to {}: {}", first, first + map.channels.size() - 1, forComment(map.name)));
    first += map.channels.size();
  }
  writeDecode(code, name, [&](Expressions features) {
    for (const Expression& sum : multiplyLiterally(code, tiled(parts.hidden), features)) {
      features.push_back(code.let("x", max(sum, Expression(0.0))));
    }
    return multiplyLiterally(code, tiled(parts.last), features);
  });
  writeSampling(code, name, literal(shiftsAsFloats(parts)));
  writeGetters(code, name, texture.maps());
  return code.text();
}

/// A loop over the hidden units, which needs no array. As straight code, it took Mesa a minute to compile.
Expressions evaluateFromTable(Code& code, const Expression& table, const Expressions& inputs) {
  const Fetch fetch = [&](const Expression& index) { return table.at(index, Type::Float4); };
  const auto fromInputs = [&](const Expression& biases) {
    Expression sum = code.variable("sum", fetch(biases));
    for (int i = 0; i < std::ssize(inputs); ++i)
      code.assign(sum, sum + fetchedProduct(fetch, biases + integer(1 + 4 * i), inputs[i]));
    return sum;
  };
  Expressions outputs;
  for (int group = 0; group < kMaxOutputs / 4; ++group)
    outputs.push_back(fromInputs(integer(kLastLayerAt + group * kLastStride)));
  code.loop("group", kHidden / 4, [&](const Expression& group) {
    const Expression hidden = code.let("hidden", max(fromInputs(group * integer(kHiddenStride)), Expression(0.0)));
    for (int i = 0; i < std::ssize(outputs); ++i) {
      const Expression first = integer(4) * group + integer(kLastLayerAt + i * kLastStride + kHiddenStride);
      code.assign(outputs[i], outputs[i] + fetchedProduct(fetch, first, hidden));
    }
  });
  return outputs;
}

std::vector<float> parametersOf(const Texture& texture, const Parts& parts) {
  std::vector<float> values = tiled(parts.hidden).values;
  const auto append = [&](const auto& more) { values.insert(values.end(), more.begin(), more.end()); };
  append(tiled(parts.last).values);
  values.resize(4 * kShiftsAt);
  append(shiftsAsFloats(parts));
  append(getterParameters(texture.maps()));
  return values;
}

}  // namespace

std::string sharedShaderSource(std::string_view name, ShaderLanguage language) {
  Code code(language);
  code.comment(
      "Reads any material of the filtered profile, given its .parameters file as the uniform buffer below.\n"
      "Written by minidxnn.");
  writeUsage(code, name);
  code.comment(fmt::format("channel_{}(texel, index) gives a channel as it was stored, counted over all maps.", name));
  const Expression table = code.uniforms(fmt::format("parameters_{}", name), kGettersAt + getterParameterCount());
  writeDecode(code, name, [&](const Expressions& inputs) { return evaluateFromTable(code, table, inputs); });
  writeSampling(code, name, table.at(integer(kShiftsAt), Type::Float4));
  writeSharedGetters(code, name, table, kGettersAt);
  return code.text();
}

std::vector<std::vector<std::byte>> shaderInputs(const Texture& texture, GpuContainer container) {
  const Parts parts(texture);
  std::vector<std::vector<std::byte>> files(kTextures);
  std::ranges::transform(parts.latents, files.begin(), container == GpuContainer::Dds ? encodeDds : encodeKtx2);
  const std::vector<float> parameters = parametersOf(texture, parts);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(parameters));
  files.emplace_back(bytes.begin(), bytes.end());
  return files;
}

std::vector<std::string> inputExtensions(GpuContainer container) {
  std::vector<std::string> extensions(kTextures + 1, "parameters");
  for (int index = 0; index < kTextures; ++index) {
    extensions[index] = fmt::format("latent{}.{}", index, container == GpuContainer::Dds ? "dds" : "ktx2");
  }
  return extensions;
}

}  // namespace minidxnn::filtered

namespace minidxnn {

std::vector<std::filesystem::path> exportPortable(const Texture& texture, const std::filesystem::path& folder,
                                                  std::string_view name, const PortableOptions& options,
                                                  const OutputOptions& output) {
  portable::requirePortable(name, options);
  require(texture.profile() == filtered::kProfileName,
          "a plain shader reads only the filtered profile, and this texture's is {}; compress it with the filtered "
          "decoder, or decompress it into DDS or KTX2",
          texture.profile());
  const bool shared = options.weights == WeightStorage::File;
  const std::vector<std::string> extensions = filtered::inputExtensions(options.container);
  const std::vector<std::vector<std::byte>> inputs = filtered::shaderInputs(texture, options.container);
  std::vector<ExportedFile> contents(shared ? inputs.size() : filtered::kTextures);
  for (std::size_t index = 0; index < contents.size(); ++index) contents[index] = {extensions[index], inputs[index]};
  const std::string source = shared
                                 ? filtered::sharedShaderSource(name, options.language)
                                 : filtered::ownShaderSource(texture, filtered::Parts(texture), name, options.language);
  contents.push_back({portable::extensionOf(options.language), std::as_bytes(std::span(source))});
  return writeExport(folder, name, contents, output);
}

}  // namespace minidxnn

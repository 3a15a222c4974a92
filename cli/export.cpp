#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <map>
#include <memory>

#include "commands.hpp"
#include "map_files.hpp"
#include "minidxnn/packing.hpp"
#include "minidxnn/portable.hpp"
#include "minidxnn/texture.hpp"

namespace minidxnn::cli {
namespace {

struct ExportArguments {
  std::string model;
  std::string folder;
  std::string name;
  std::string format = "hlsl";
  std::string type;
  std::string layout = "row-major";
  std::string language = "hlsl";
  std::string weights = "auto";
  int firstMip = 0;
  bool gradient = false;
  bool force = false;
  bool packingIsGiven = false;
};

PortableOptions portableOptions(const ExportArguments& arguments) {
  const std::map<std::string, ShaderLanguage> languages{{"hlsl", ShaderLanguage::HlslPlain},
                                                        {"glsl", ShaderLanguage::Glsl},
                                                        {"wgsl", ShaderLanguage::Wgsl},
                                                        {"hlsl-plain", ShaderLanguage::HlslPlain}};
  const std::map<std::string, WeightStorage> storages{
      {"auto", WeightStorage::Automatic}, {"source", WeightStorage::Source}, {"file", WeightStorage::File}};
  return {.language = languages.at(arguments.language),
          .weights = storages.at(arguments.weights),
          .container = arguments.format == "ktx2" ? GpuContainer::Ktx2 : GpuContainer::Dds,
          .gradient = arguments.gradient};
}

/// The file's stem, made an identifier.
std::string defaultExportName(const std::filesystem::path& model) {
  std::string name;
  for (const char8_t letter : model.stem().u8string()) {
    if (letter < 128 && std::isalnum(letter) != 0) {
      name += static_cast<char>(letter);
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "network";
  return std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "network_" + name : name;
}

std::filesystem::path exportBin(const Model& model, const std::filesystem::path& folder, const std::string& name,
                                const OutputOptions& output) {
  std::error_code error;
  const bool created = !std::filesystem::exists(folder, error);
  createFolder(folder);
  std::filesystem::path file = folder / (name + ".bin");
  try {
    model.save(file, output);
  } catch (const Error&) {
    if (created) std::filesystem::remove(folder, error);
    throw;
  }
  return file;
}

void printAll(const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& file : files) fmt::print("{}\n", printable(file));
}

/// `source` is a Model or a Texture.
template <typename Source>
void exportAs(const Source& source, bool plain, const ExportArguments& arguments, const std::string& name,
              const OutputOptions& output) {
  if (plain && arguments.packingIsGiven) {
    throw CLI::ValidationError("a plain shader is fp32 in a layout of its own, so --type and --layout do not apply");
  }
  if (plain && arguments.firstMip > 0) {
    throw CLI::ValidationError(
        "--first-mip does not apply to the filtered profile, whose mips an engine streams as any texture's");
  }
  if (plain) return printAll(exportPortable(source, arguments.folder, name, portableOptions(arguments), output));
  if (arguments.weights != "auto") throw CLI::ValidationError("--weights needs --language glsl, wgsl or hlsl-plain");

  const DataType type = arguments.type == "fp32" ? DataType::Float32 : DataType::Float16;
  const MatrixLayout layout = arguments.layout == "row-major" ? MatrixLayout::RowMajor : MatrixLayout::ColumnMajor;
  const PackingOptions packing{
      .weightType = type, .biasType = type, .layout = layout, .halvesForDeepMaps = arguments.type == "fp16"};
  printAll(exportShader(source, arguments.folder, name, packing, output));
}

void runExport(const ExportArguments& arguments) {
  const std::string name = arguments.name.empty() ? defaultExportName(arguments.model) : arguments.name;
  const OutputOptions output{{arguments.model}, arguments.force};
  if (arguments.gradient && (arguments.format == "bin" || holdsTexture(arguments.model))) {
    throw CLI::ValidationError("--gradient applies to the shader of a model");
  }
  if (arguments.format == "bin") {
    return fmt::print("{}\n", printable(exportBin(Model::load(arguments.model), arguments.folder, name, output)));
  }
  if (holdsTexture(arguments.model)) {
    const Texture texture = Texture::load(arguments.model, arguments.firstMip);
    // The filtered profile needs nothing of the shader library, so all its HLSL is plain.
    const bool plain = arguments.language != "hlsl" || arguments.format != "hlsl" || texture.profile() == "filtered";
    return exportAs(texture, plain, arguments, name, output);
  }
  if (arguments.format != "hlsl") {
    throw ArgumentError(fmt::format("--format {} is for a texture's latents, and {} holds a model", arguments.format,
                                    printable(arguments.model)));
  }
  exportAs(Model::load(arguments.model), arguments.language != "hlsl", arguments, name, output);
}

}  // namespace

void addExportCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App* command =
      app.add_subcommand("export", "Write the buffers of a model or a texture, and the shader that reads them");
  command->add_option("FILE", arguments->model, "A .mdxn model, checkpoint or texture, or a .bin model")->required();
  addOutputOption(*command, arguments->folder, "The folder to write into")->required();
  command->add_option("--name", arguments->name,
                      "The name of the files, and of what the shader defines [from FILE's name]");
  const auto addChoice = [&](const char* flag, std::string& value, const char* help, std::vector<std::string> choices) {
    return command->add_option(flag, value, help)->check(CLI::IsMember(std::move(choices)))->capture_default_str();
  };
  addChoice("--format", arguments->format,
            "dds and ktx2 are for a filtered texture's latents; bin writes a MiniDXNN model file instead",
            {"hlsl", "dds", "ktx2", "bin"});
  const CLI::Option* type =
      addChoice("--type", arguments->type,
                "The type of the weights and the arithmetic [fp16; fp32 for 16-bit and float maps]", {"fp16", "fp32"});
  const CLI::Option* layout =
      addChoice("--layout", arguments->layout, "The order of the weights", {"row-major", "column-major"});
  const CLI::Option* language =
      addChoice("--language", arguments->language,
                "hlsl uses the shader library; the others write one plain file, for any engine",
                {"hlsl", "glsl", "wgsl", "hlsl-plain"});
  const CLI::Option* weights = addChoice(
      "--weights", arguments->weights,
      "Whether a plain shader holds its weights in its source, or reads them from a file", {"auto", "source", "file"});
  command->add_option("--first-mip", arguments->firstMip, "Leave the larger mips out of a texture's buffer")
      ->check(between(0, 1 << 30));
  command->add_flag("--gradient", arguments->gradient, "Give a plain shader a function for the input gradient too");
  addForceFlag(*command, arguments->force);
  command->callback([arguments, type, layout, language, weights] {
    if (arguments->format == "bin" && (*language || *weights)) {
      throw CLI::ValidationError("--format bin writes no shader, so --language and --weights do not apply");
    }
    arguments->packingIsGiven = *type || *layout;
    if (arguments->format == "bin" && arguments->packingIsGiven) {
      throw CLI::ValidationError("a .bin file is always fp32 and row-major, so --type and --layout do not apply");
    }
    if (arguments->firstMip > 0 && (arguments->language != "hlsl" || !holdsTexture(arguments->model))) {
      throw CLI::ValidationError("--first-mip applies to the buffer of a texture, with --language hlsl");
    }
    runExport(*arguments);
  });
}

}  // namespace minidxnn::cli

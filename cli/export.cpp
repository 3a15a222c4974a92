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
  std::string type = "fp16";
  std::string layout = "row-major";
  std::string language = "hlsl";
  std::string weights = "auto";
  int firstMip = 0;
  bool force = false;
};

PortableOptions portableOptions(const ExportArguments& arguments) {
  const std::map<std::string, ShaderLanguage> languages{
      {"glsl", ShaderLanguage::Glsl}, {"wgsl", ShaderLanguage::Wgsl}, {"hlsl-plain", ShaderLanguage::HlslPlain}};
  const std::map<std::string, WeightStorage> storages{
      {"auto", WeightStorage::Automatic}, {"source", WeightStorage::Source}, {"file", WeightStorage::File}};
  return {.language = languages.at(arguments.language), .weights = storages.at(arguments.weights)};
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
  const bool created = std::filesystem::create_directories(folder, error);
  if (error) throw FileError(fmt::format("{}: cannot be used as a folder: {}", folder.string(), error.message()));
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

void runExport(const ExportArguments& arguments) {
  const std::string name = arguments.name.empty() ? defaultExportName(arguments.model) : arguments.name;
  const OutputOptions output{{arguments.model}, arguments.force};
  if (arguments.format == "bin") {
    return fmt::print("{}\n", printable(exportBin(Model::load(arguments.model), arguments.folder, name, output)));
  }
  if (arguments.language != "hlsl") {
    return printAll(
        exportPortable(Model::load(arguments.model), arguments.folder, name, portableOptions(arguments), output));
  }

  const DataType type = arguments.type == "fp16" ? DataType::Float16 : DataType::Float32;
  const MatrixLayout layout = arguments.layout == "row-major" ? MatrixLayout::RowMajor : MatrixLayout::ColumnMajor;
  const PackingOptions options{.weightType = type, .biasType = type, .layout = layout};
  const std::vector<std::filesystem::path> files =
      holdsTexture(arguments.model)
          ? exportShader(Texture::load(arguments.model, arguments.firstMip), arguments.folder, name, options, output)
          : exportShader(Model::load(arguments.model), arguments.folder, name, options, output);
  printAll(files);
}

}  // namespace

void addExportCommand(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App* command =
      app.add_subcommand("export", "Write the buffers of a model or a texture, and the shader that reads them");
  command->add_option("FILE", arguments->model, "A .mdxn model, checkpoint or texture, or a .bin model")->required();
  addOutputOption(*command, arguments->folder, "The folder to write into")->required();
  command->add_option("--name", arguments->name, "Of the files and in the shader [from FILE's name]");
  const auto addChoice = [&](const char* flag, std::string& value, const char* help, std::vector<std::string> choices) {
    return command->add_option(flag, value, help)->check(CLI::IsMember(std::move(choices)))->capture_default_str();
  };
  addChoice("--format", arguments->format, "bin writes a MiniDXNN model file instead", {"hlsl", "bin"});
  const CLI::Option* type = addChoice("--type", arguments->type, "Of the weights and the arithmetic", {"fp16", "fp32"});
  const CLI::Option* layout = addChoice("--layout", arguments->layout, "Of the weights", {"row-major", "column-major"});
  const CLI::Option* language =
      addChoice("--language", arguments->language, "All but hlsl are one plain file, for any engine",
                {"hlsl", "glsl", "wgsl", "hlsl-plain"});
  const CLI::Option* weights =
      addChoice("--weights", arguments->weights, "Where a plain shader finds them", {"auto", "source", "file"});
  command->add_option("--first-mip", arguments->firstMip, "Leave the larger mips out of a texture's buffer")
      ->check(CLI::NonNegativeNumber);
  addForceFlag(*command, arguments->force);
  command->callback([arguments, type, layout, language, weights] {
    if (arguments->format == "bin" && (*language || *weights)) {
      throw CLI::ValidationError("--format bin writes no shader, so --language and --weights do not apply");
    }
    if (arguments->language != "hlsl" && (*type || *layout)) {
      throw CLI::ValidationError("a plain shader is fp32 in a layout of its own, so --type and --layout do not apply");
    }
    if (arguments->language == "hlsl" && *weights) {
      throw CLI::ValidationError("--weights needs --language glsl, wgsl or hlsl-plain");
    }
    if (arguments->format == "bin" && (*type || *layout)) {
      throw CLI::ValidationError("a .bin file is always fp32 and row-major, so --type and --layout do not apply");
    }
    if (arguments->firstMip > 0 && (arguments->language != "hlsl" || !holdsTexture(arguments->model))) {
      throw CLI::ValidationError("--first-mip applies to the buffer of a texture, with --language hlsl");
    }
    runExport(*arguments);
  });
}

}  // namespace minidxnn::cli

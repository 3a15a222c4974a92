#include "common/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <map>

#include "common/shader_path.hpp"
#include "minidxnn/image.hpp"

namespace ex {
namespace {

using minidxnn::Activation;
using minidxnn::Optimizer;
using minidxnn::OptimizerKind;

#ifdef MINIDXNN_CPP_FALLBACK_ONLY
constexpr bool kFallbackByDefault = true;
#else
constexpr bool kFallbackByDefault = false;
#endif

const std::map<std::string, Activation> kActivations{{"identity", Activation::Identity},
                                                     {"sigmoid", Activation::Sigmoid},
                                                     {"tanh", Activation::Tanh},
                                                     {"relu", Activation::Relu},
                                                     {"leaky_relu", Activation::LeakyRelu}};

class CommandLine {
 public:
  explicit CommandLine(Example example) : example_(example) {
    app_.option_defaults()->always_capture_default()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (example == Example::Inference) addInference();
    if (example == Example::Training) addTraining("Trains a network on a grey pattern.", "mlp-training-output.ppm");
    if (example == Example::Compression) addCompression();
    addNumber("--texture-width", options_.width, 1, minidxnn::kMaxTextureSize, "In pixels");
    addNumber("--texture-height", options_.height, 1, minidxnn::kMaxTextureSize, "In pixels");
    app_.add_option("--save-model", options_.saveModel, "Write the model: as .mdxn, or as .bin if so named");
    app_.add_flag("--force", options_.output.force, "Replace a file that is not an earlier output");
    addPaths();
  }

  CLI::App& app() { return app_; }

  Options parse(int argc, char** argv) {
    app_.parse(argc, argv);
    if (reference_) options_.device = "reference";
    options_.cppFallback = !reference_ && (options_.cppFallback || (kFallbackByDefault && app_.count("--device") == 0));
    options_.activation = kActivations.at(activation_);
    options_.optimizer = optimizer_ == "adam" ? adam_ : (optimizer_ == "lion" ? lion_ : Optimizer{OptimizerKind::Sgd});
    options_.optimizer.learningRate = learningRate_;
    if (example_ == Example::Compression && extensionOf(options_.saveModel) == ".bin") {
      throw CLI::ValidationError("--save-model", "a .bin file has two outputs and no encoding; name a .mdxn file");
    }
    return options_;
  }

 private:
  template <typename Number>
  void addNumber(const char* flag, Number& value, double lowest, double highest, const char* help) {
    const std::string range = "from " + CLI::detail::to_string(lowest) + " to " + CLI::detail::to_string(highest);
    const auto check = [=](const std::string& text) {
      const double number = std::strtod(text.c_str(), nullptr);  // Unlike CLI::Range, this refuses NaN.
      return number >= lowest && number <= highest ? std::string() : text + " is not " + range;
    };
    app_.add_option(flag, value, help)->check(check, range);
  }

  void addChoice(const char* flag, std::string& value, std::vector<std::string> choices, const char* help) {
    app_.add_option(flag, value, help)->check(CLI::IsMember(std::move(choices)));
  }

  void addPaths() {
    CLI::Option* device = app_.add_option("--device", options_.device, "One that `minidxnn devices` lists");
    CLI::Option* path =
        app_.add_option("--path", options_.path, "One of its paths; by default the fastest")->needs(device);
    app_.add_flag("--cpp-fallback", options_.cppFallback, "Run the shader source as C++")->excludes(device);
    if (example_ != Example::Compression) {
      app_.add_flag("--cpu", reference_, "Run the float64 reference, which is slow")->excludes(device);
    }
    app_.add_flag("--software-linalg", options_.softwareLinalg, "Use plain arithmetic, not matrix operations")
        ->excludes(path);
    app_.add_flag("--debug", options_.debug, "Print the layers and the time taken");
  }

  void addInference() {
    app_.description("Renders a grey texture from a trained network.");
    options_.outputImage = "mlp-inference-output.ppm";
    options_.width = options_.height = 4096;
    app_.add_option("mlp-binary", options_.model, "A .bin or .mdxn model")->required();
    app_.add_option("output", options_.outputImage, "The image to write: binary PGM, or PNG if so named");
  }

  void addTraining(const char* description, const char* outputImage) {
    app_.description(description);
    options_.outputImage = outputImage;
    addNumber("--backbone-layers", options_.hiddenLayers, 1, 255, "Hidden layers");
    addNumber("--hidden-dim", options_.hiddenWidth, 1, minidxnn::kMaxWidth, "Their width");
    addChoice("--activation", activation_, {"identity", "sigmoid", "tanh", "relu", "leaky_relu"}, "Their activation");
    app_.add_flag("--bias,!--no-bias", options_.bias, "Whether layers have biases; by default they do");
    app_.add_option("--seed", options_.seed, "Of the weights and the samples");
    addNumber("--samples", options_.samples, 1, 1e8, "Points to train on");
    addNumber("--batch-size", options_.batchSize, 1, 1e8, "Samples in a step");
    addNumber("--epochs", options_.epochs, 0, 1e9, "Passes over the samples");
    app_.add_flag("--shuffle,!--no-shuffle", options_.shuffle, "Whether to shuffle them once; by default yes");
    addNumber("--learning-rate", learningRate_, 0, 1000, "For all parameters");
    addChoice("--optimizer", optimizer_, {"sgd", "adam", "lion"}, "The update rule");
    addChoice("--texture-pattern", options_.pattern, {"gradient", "checkerboard", "stripes", "circle", "perlin"},
              "What to learn");
    app_.add_option("--output-image", options_.outputImage, "The image to write");
  }

  void addCompression() {
    learningRate_ = 0.005F;
    optimizer_ = "adam";
    adam_.epsilon = 1e-6F;
    options_.lossScale = 512;
    addTraining("Trains a network with an input encoding on a colour image.", "mlp-training-output.png");
    app_.add_option("--input-image", options_.inputImage, "Learn this image, at its own size, not a pattern");
    addChoice("--input-encoding", options_.encoding, {"none", "positional", "grid"}, "What the first layer reads");
    addNumber("--positional-frequencies", options_.frequencies, 1, 16, "Octaves");
    addNumber("--grid-resolution", options_.gridResolution, 2, 1024, "Vertices along each side");
    addNumber("--grid-feature-dim", options_.gridFeatures, 1, 64, "Features at each vertex");
    addNumber("--loss-scale", options_.lossScale, 1e-6, 1e9, "A factor on the gradients, undone by the optimizer");
    addNumber("--adam-beta1", adam_.beta1, 0, 0.999999, "Decay of the mean");
    addNumber("--adam-beta2", adam_.beta2, 0, 0.999999, "Decay of the mean square");
    addNumber("--adam-epsilon", adam_.epsilon, 1e-20, 1, "Added to the divisor");
    addNumber("--lion-beta1", lion_.beta1, 0, 0.999999, "The momentum's share of a step");
    addNumber("--lion-beta2", lion_.beta2, 0, 0.999999, "Decay of the momentum");
    addNumber("--lion-weight-decay", lion_.weightDecay, 0, 1000, "Decoupled");
  }

  Example example_;
  CLI::App app_;
  Options options_;
  bool reference_ = false;
  std::string activation_ = "leaky_relu";
  std::string optimizer_ = "lion";
  float learningRate_ = 0.0025F;
  Optimizer adam_{.kind = OptimizerKind::Adam, .beta2 = 0.999F};
  Optimizer lion_{.kind = OptimizerKind::Lion, .epsilon = 1e-6F, .weightDecay = 0.3F, .sparseEncoding = true};
};

void requireKept(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (std::filesystem::equivalent(input, output, missing)) {
    throw minidxnn::FileError(output + ": is also an input; name another output");
  }
}

/// Finds a mistyped path, or a file in the way, before the work is done.
void checkOutputs(const Options& options) {
  using minidxnn::OutputKind;
  requireKept(options.model, options.outputImage);
  requireKept(options.inputImage, options.outputImage);
  requireKept(options.inputImage, options.saveModel);
  minidxnn::checkOutput(options.outputImage, OutputKind::Image, options.output);
  if (options.saveModel.empty()) return;
  const OutputKind kind = extensionOf(options.saveModel) == ".bin" ? OutputKind::BinModel : OutputKind::Model;
  minidxnn::checkOutput(options.saveModel, kind, options.output);
}

/// Unlike the library's "auto", this takes Vulkan and Direct3D 12 too. With `plain`, it is the fastest GPU that can do
/// without its matrix units; the CPU has none to avoid.
minidxnn::Device openFastest(bool plain, bool debug) {
  for (const minidxnn::DeviceInfo& info : minidxnn::listDevices()) {
    if (info.available && !info.gpu) break;
    if (info.available && !info.runsShaders && !info.name.starts_with("cuda")) continue;  // It has no DXC.
    try {
      return minidxnn::Device(info.name, {.path = plain ? "plain" : ""});
    } catch (const minidxnn::DeviceError& error) {
      if (debug) std::printf("Passed over: %s\n", error.what());
    }
  }
  if (plain) std::puts("No GPU here has a path of plain arithmetic, so --software-linalg runs on the CPU.");
  return minidxnn::Device("cpu");
}

minidxnn::Device openChosen(const Options& options) {
  if (options.device == "auto" && options.path.empty()) return openFastest(options.softwareLinalg, options.debug);
  minidxnn::Device device(options.device, {.path = options.path});
  const bool hasMatrixUnits = device.info().gpu || device.info().runsShaders;
  return options.softwareLinalg && hasMatrixUnits ? minidxnn::Device(options.device, {.path = "plain"}) : device;
}

}  // namespace

std::string extensionOf(const std::filesystem::path& file) { return CLI::detail::to_lower(file.extension().string()); }

int run(Example example, int argc, char** argv, void (*body)(const Options&)) {
  try {
    CommandLine commandLine(example);
    Options options;
    try {
      options = commandLine.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return commandLine.app().exit(error) == 0 ? 0 : 2;
    }
    checkOutputs(options);
    const auto start = std::chrono::steady_clock::now();
    body(options);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (options.debug) std::printf("Took %.3f s\n", time.count());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

std::optional<minidxnn::Device> openDevice(const Options& options, const minidxnn::Model& model) {
  for (int layer = 0; options.debug && layer < model.layerCount(); ++layer) {
    std::printf("Layer %d: %d -> %d\n", layer, model.layerShape(layer).columns, model.layerShape(layer).rows);
  }
  if (options.cppFallback && hasKernelsFor(model)) {
    std::printf("Device: the kernels of example/kernel/ as C++, with %s\n",
                options.softwareLinalg ? "plain arithmetic" : "dx::linalg");
    return std::nullopt;
  }
  if (options.cppFallback) std::puts("The built-in kernels cannot hold this model, so its shaders are compiled now.");
  minidxnn::Device device = options.cppFallback
                                ? minidxnn::Device("emulated", {.path = options.softwareLinalg ? "plain" : "thread"})
                                : openChosen(options);
  const minidxnn::DeviceInfo& info = device.info();
  std::printf("Device: %s (%s), %s path\n", info.name.c_str(), info.description.c_str(), info.paths.front().c_str());
  if (!device.fallbackReason().empty()) std::printf("Passed over: %s\n", device.fallbackReason().c_str());
  return device;
}

}  // namespace ex

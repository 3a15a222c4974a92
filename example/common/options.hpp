#pragma once

// The examples' command lines. docs/examples.md describes them.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "minidxnn/device.hpp"
#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace ex {

enum class Example { Inference, Training, Compression };

struct Options {
  std::string device = "auto";
  std::string path;
  bool cppFallback = false;
  bool softwareLinalg = false;
  bool debug = false;

  std::string model;
  std::string inputImage;
  std::string outputImage;
  std::string saveModel;
  /// It names no source, because MiniDXNN's command lines write every run's image to the same name.
  minidxnn::OutputOptions output;
  std::string pattern = "checkerboard";
  int width = 2048;
  int height = 2048;

  int hiddenLayers = 4;
  int hiddenWidth = 64;
  minidxnn::Activation activation = minidxnn::Activation::LeakyRelu;
  bool bias = true;
  std::string encoding = "grid";
  int frequencies = 4;
  int gridResolution = 64;
  int gridFeatures = 8;

  std::uint32_t seed = 987654321;
  int samples = 200000;
  int batchSize = 2000;
  int epochs = 30;
  bool shuffle = true;
  minidxnn::Optimizer optimizer;
  float lossScale = 1;
};

/// In lower case, with its dot.
std::string extensionOf(const std::filesystem::path& file);

/// Reads the command line and calls `body`. Returns the exit status: 0 done, 1 failed, 2 wrong usage.
int run(Example example, int argc, char** argv, void (*body)(const Options&));

/// The device that the options ask for, or none if the shader source is to run as C++. Says which.
std::optional<minidxnn::Device> openDevice(const Options& options, const minidxnn::Model& model);

}  // namespace ex

#include "backends/shader/paths.hpp"

#include <fmt/core.h>

namespace minidxnn::shader {

using compute::MatrixPath;

bool hasPath(const compute::Features& features, MatrixPath path) {
  if (path == MatrixPath::Thread) return features.thread.inference;
  return path == MatrixPath::Plain || features.wave.lanes > 0;
}

MatrixPath pathAfter(const compute::Features& features, MatrixPath path) {
  return path == MatrixPath::Thread && hasPath(features, MatrixPath::Wave) ? MatrixPath::Wave : MatrixPath::Plain;
}

std::string summaryOf(std::string_view error) {
  const auto lineAt = [&](std::size_t start) { return error.substr(start, error.find('\n', start) - start); };
  const std::size_t detail = error.find("error:", error.find('\n'));
  return detail == std::string_view::npos ? std::string(lineAt(0)) : fmt::format("{} {}", lineAt(0), lineAt(detail));
}

std::string describeFailure(MatrixPath path, MatrixPath next, std::string_view error) {
  return fmt::format("the {} path failed, so the {} path was taken: {}", nameOf(path), nameOf(next), summaryOf(error));
}

MatrixPath trainingPath(const compute::Features& features, MatrixPath path, bool optimal) {
  if (path != MatrixPath::Thread || (features.thread.training && optimal)) return path;
  return pathAfter(features, path);
}

bool prefersWaveTraining(const compute::Features& features) {
  return !features.thread.floatGradients && hasPath(features, MatrixPath::Wave);
}

std::string describePath(const compute::Features& features, MatrixPath path) {
  if (!hasPath(features, path)) {
    return fmt::format("no {} path: {}", nameOf(path),
                       path == MatrixPath::Thread ? features.thread.whyNot : features.wave.whyNot);
  }
  if (path == MatrixPath::Plain) return "plain: fp16 weights, fp16 or fp32 sums, fp32 gradients";
  if (path == MatrixPath::Wave) {
    return fmt::format("wave: {0}x{0} fp16 matrices across {1} lanes, {2}fp32 sums, fp32 gradients", features.wave.tile,
                       features.wave.lanes, features.wave.floatSumsOnly ? "" : "fp16 or ");
  }
  const MatrixPath training = trainingPath(features, path);
  if (training != path) {
    return fmt::format("thread: fp16 weights and sums, but training takes the {} path: {}", nameOf(training),
                       features.thread.whyNot);
  }
  return fmt::format("thread: fp16 weights and sums, {}{}",
                     features.thread.floatGradients ? "fp32 gradients" : "fp16 gradients gathered in fp32",
                     prefersWaveTraining(features) ? "; unless it is chosen, training takes the wave path" : "");
}

std::string whyNotFastest(const compute::Features& features) {
  if (trainingPath(features, MatrixPath::Thread) == MatrixPath::Thread) return {};
  std::string reason = describePath(features, MatrixPath::Thread);
  if (!hasPath(features, MatrixPath::Wave)) reason += "; " + describePath(features, MatrixPath::Wave);
  return reason;
}

}  // namespace minidxnn::shader

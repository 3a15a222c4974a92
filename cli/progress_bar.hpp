#pragma once

#include <chrono>

#include "minidxnn/build.hpp"

namespace minidxnn::cli {

/// One line on standard error that redraws itself, and is wiped at the end of the scope.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// Clears the line, until the next progress.
  void erase();

  /// For CompressOptions::progress. It is empty unless standard error is a terminal.
  std::function<void(const CompressProgress&)> callback();
  /// Likewise, for BuildOptions::progress.
  std::function<void(const BuildProgress&)> buildCallback();

 private:
  void show(const CompressProgress& progress);
  void draw(const std::string& line);

  // The first report of an attempt's training: the time before it went into preparing, and says nothing of the pace.
  std::chrono::steady_clock::time_point start_;
  double startFraction_ = 0;
  std::size_t width_ = 0;
};

}  // namespace minidxnn::cli

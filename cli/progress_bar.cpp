#include "progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace minidxnn::cli {

void ProgressBar::erase() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_), "");
  width_ = 0;
}

std::function<void(const CompressProgress&)> ProgressBar::callback() {
  if (isatty(fileno(stderr)) == 0) return {};
  return [this](const CompressProgress& progress) { show(progress); };
}

void ProgressBar::show(const CompressProgress& progress) {
  constexpr int kCells = 20;
  const auto now = std::chrono::steady_clock::now();
  if (progress.fraction == 0 || startFraction_ == 0) {
    start_ = now;
    startFraction_ = progress.fraction;
  }

  std::string line =
      progress.attempt > 1 ? fmt::format("try {}, {:.2f} bits ", progress.attempt, progress.bitsPerTexel) : "";
  line += fmt::format("[{:<{}}] {:3.0f}%", std::string(static_cast<int>(progress.fraction * kCells), '#'), kCells,
                      100 * progress.fraction);
  line += progress.psnr ? fmt::format("  {:.2f} dB", *progress.psnr) : "  choosing a layout";
  if (progress.fraction > startFraction_) {
    const double pace = std::chrono::duration<double>(now - start_).count() / (progress.fraction - startFraction_);
    const auto seconds = static_cast<long>(std::ceil(pace * (1 - progress.fraction)));
    line += fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
  }
  width_ = std::max(width_, line.size());
  fmt::print(stderr, "\r{:<{}}", line, width_);
}

}  // namespace minidxnn::cli

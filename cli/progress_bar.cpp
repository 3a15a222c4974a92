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
namespace {

std::string barAt(double fraction) {
  constexpr int kCells = 20;
  return fmt::format("[{:<{}}] {:3.0f}%", std::string(static_cast<int>(fraction * kCells), '#'), kCells,
                     100 * fraction);
}

std::string timeLeft(double exactSeconds) {
  const auto seconds = static_cast<long>(std::ceil(exactSeconds));
  if (seconds < 3600) return fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
  return fmt::format("  {}:{:02}:{:02} left", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

void ProgressBar::erase() {
  if (width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_), "");
  width_ = 0;
}

std::function<void(const CompressProgress&)> ProgressBar::callback() {
  if (isatty(fileno(stderr)) == 0) return {};
  return [this](const CompressProgress& progress) { show(progress); };
}

std::function<void(const BuildProgress&)> ProgressBar::buildCallback() {
  if (isatty(fileno(stderr)) == 0) return {};
  return [this](const BuildProgress& progress) {
    if (progress.total == 0) return draw("looking for changes");
    draw(fmt::format("{}  {} of {} textures{}", barAt(progress.fraction), progress.done, progress.total,
                     progress.secondsLeft ? timeLeft(*progress.secondsLeft) : ""));
  };
}

void ProgressBar::show(const CompressProgress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (progress.fraction == 0 || startFraction_ == 0) {
    start_ = now;
    startFraction_ = progress.fraction;
  }

  std::string line =
      progress.attempt > 1 ? fmt::format("try {}, {:.2f} bits ", progress.attempt, progress.bitsPerTexel) : "";
  line += barAt(progress.fraction);
  line += progress.psnr ? fmt::format("  {:.2f} dB", *progress.psnr) : "  starting";
  if (progress.fraction > startFraction_) {
    const double pace = std::chrono::duration<double>(now - start_).count() / (progress.fraction - startFraction_);
    line += timeLeft(pace * (1 - progress.fraction));
  }
  draw(line);
}

void ProgressBar::draw(const std::string& line) {
  width_ = std::max(width_, line.size());
  fmt::print(stderr, "\r{:<{}}", line, width_);
}

}  // namespace minidxnn::cli

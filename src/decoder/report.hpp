#pragma once

#include <cstdarg>
#include <cstdio>

#include "minidxnn/decoder.h"

#if defined(__MINGW32__) && !defined(__clang__)
#define MDXN_PRINTF(text, values) __attribute__((format(gnu_printf, text, values)))
#elif defined(__GNUC__)
#define MDXN_PRINTF(text, values) __attribute__((format(printf, text, values)))
#else
#define MDXN_PRINTF(text, values)
#endif

namespace minidxnn::decoder {

/// The outcome of one call. The library throws nothing, so a function that can fail returns false and leaves the cause
/// here. The first failure is kept, which lets a reader take several fields and then ask once whether all went well.
class Report {
 public:
  explicit Report(mdxn_error* error) : error_(error) {
    if (error_ != nullptr) error_->message[0] = '\0';
  }

  /// Returns false.
  MDXN_PRINTF(3, 4) bool fail(mdxn_status status, const char* format, ...) {
    va_list values;
    va_start(values, format);
    record(status, "", format, values);
    va_end(values);
    return false;
  }

  /// Returns `holds`. If it is false, the file is damaged, and the message says how.
  MDXN_PRINTF(3, 4) bool require(bool holds, const char* format, ...) {
    if (holds) return true;
    va_list values;
    va_start(values, format);
    record(MDXN_DAMAGED, damage_, format, values);
    va_end(values);
    return false;
  }

  /// Sets the words that open the messages of `require`.
  void callDamage(const char* opening) { damage_ = opening; }

  bool ok() const { return status_ == MDXN_OK; }
  mdxn_status status() const { return status_; }

 private:
  MDXN_PRINTF(4, 0) void record(mdxn_status status, const char* opening, const char* format, va_list values) {
    if (!ok()) return;
    status_ = status;
    if (error_ == nullptr) return;
    const int used = std::snprintf(error_->message, sizeof error_->message, "%s", opening);
    std::vsnprintf(error_->message + used, sizeof error_->message - used, format, values);
    // A message may quote a damaged file.
    for (char* c = error_->message; *c != '\0'; ++c) {
      if (*c < ' ' || *c > '~') *c = '?';
    }
  }

  mdxn_error* error_;
  mdxn_status status_ = MDXN_OK;
  const char* damage_ = "the file has a damaged header: ";
};

}  // namespace minidxnn::decoder

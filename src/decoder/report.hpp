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
    if (!ok()) return false;
    status_ = status;
    if (error_ == nullptr) return false;
    va_list values;
    va_start(values, format);
    std::vsnprintf(error_->message, sizeof error_->message, format, values);
    va_end(values);
    // A message may quote a damaged file.
    for (char* c = error_->message; *c != '\0'; ++c) {
      if (*c < ' ' || *c > '~') *c = '?';
    }
    return false;
  }

  /// Returns `holds`. If it is false, the texture is damaged, and `fault` says how.
  bool require(bool holds, const char* fault) {
    return holds || fail(MDXN_DAMAGED, "is not a valid texture: %s", fault);
  }

  bool ok() const { return status_ == MDXN_OK; }
  mdxn_status status() const { return status_; }

 private:
  mdxn_error* error_;
  mdxn_status status_ = MDXN_OK;
};

}  // namespace minidxnn::decoder

#pragma once

#include <stdexcept>

namespace minidxnn {

/// The base of everything that the library throws. The message is one line: the value, the rule and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A configuration or an argument breaks a stated rule.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or does not hold what it should. The message starts with the file's name.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, out of memory, or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace minidxnn

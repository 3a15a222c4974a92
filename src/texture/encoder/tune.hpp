#pragma once
#include <map>
#include <string>
namespace minidxnn::encoder {
inline thread_local std::map<std::string, double> tunes;
inline float tune(const char* name, double value) {
  auto it = tunes.find(name);
  return it == tunes.end() ? value : it->second;
}
}  // namespace minidxnn::encoder

#pragma once

// Compressing one material, from nothing but a parcel, so that it is the same here and on another machine.
//
// A job's header has "recipe" and "labels", and its contents are the images in the recipe's order. A result's header
// has "summary" and "notes", and its one content is the texture.

#include "assets/pipeline/documents.hpp"
#include "minidxnn/compress.hpp"

namespace minidxnn::pipeline {

using ProgressCallback = std::function<void(const CompressProgress&)>;

/// A job with its images decoded, which needs no device.
class LoadedJob {
 public:
  explicit LoadedJob(Parcel job);

  Parcel run(const Device& device, const ProgressCallback& progress) const;

 private:
  Json settings_;
  std::vector<SourceMap> maps_;
  std::vector<std::string> notes_;
};

}  // namespace minidxnn::pipeline

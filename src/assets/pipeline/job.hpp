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

  Texture compress(const Device& device, const ProgressCallback& progress);
  /// Measures the texture, which is work for the host.
  Parcel resultOf(const Device& device, const Texture& texture) const;
  Parcel run(const Device& device, const ProgressCallback& progress) {
    return resultOf(device, compress(device, progress));
  }

 private:
  Json settings_;
  std::vector<SourceMap> maps_;
  std::vector<std::string> notes_;
};

}  // namespace minidxnn::pipeline

#include "bindings.hpp"

// Text that may hold a file's name crosses as bytes, because it need not be UTF-8.

namespace minidxnn::python {
namespace {

using Paths = std::vector<std::filesystem::path>;

nb::bytes asPythonBytes(std::span<const std::byte> bytes) { return nb::bytes(bytes.data(), bytes.size()); }
nb::bytes asPythonBytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::span<const std::byte> viewOf(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

BuildOptions buildOptionsOf(std::optional<double> bitsPerTexel, std::optional<double> psnr, std::optional<int> preset,
                            std::optional<int> decoder, std::optional<bool> mips, std::optional<std::uint64_t> seed,
                            const std::optional<std::filesystem::path>& cache, const Paths& roots,
                            const std::vector<std::string>& devices, int threads, int jobs, std::uint64_t memory,
                            bool buffers, bool dryRun, bool force) {
  BuildOptions options{bitsPerTexel,       psnr,  {},      {},      mips, seed,
                       cache.value_or(""), roots, devices, threads, jobs, memory};
  if (preset) options.preset = static_cast<Preset>(*preset);
  if (decoder) options.decoder = static_cast<DecoderSize>(*decoder);
  options.buffers = buffers;
  options.dryRun = dryRun;
  options.force = force;
  return options;
}

/// `run` takes a job and its cores, and returns the result; or, as text, why there is none.
nb::list buildFolder(const Paths& inputs, const std::filesystem::path& folder, BuildOptions options,
                     const nb::callable& progress, const nb::callable& note,
                     const std::optional<std::tuple<int, bool, nb::callable>>& cluster) {
  options.note = noteTo(note);
  options.progress = [&](const BuildProgress& now) {
    const nb::gil_scoped_acquire withGil;
    progress(now.done, now.total, now.fraction, now.secondsLeft);
  };
  if (cluster) {
    const auto run = [&python = std::get<2>(*cluster)](std::span<const std::byte> job, int cores) {
      const nb::gil_scoped_acquire withGil;
      const nb::object answer = python(asPythonBytes(job), cores);
      if (nb::isinstance<nb::str>(answer)) throw Error(nb::cast<std::string>(answer));
      const std::span<const std::byte> result = viewOf(nb::borrow<nb::bytes>(answer));
      return std::vector(result.begin(), result.end());
    };
    options.cluster = {std::get<0>(*cluster), std::get<1>(*cluster), run};
  }
  const BuildResult result = [&] {
    const nb::gil_scoped_release withoutGil;
    return build(inputs, folder, options);
  }();
  nb::list items;
  for (const BuildItem& item : result.items) {
    items.append(nb::make_tuple(asPythonBytes(item.file), static_cast<int>(item.action), asPythonBytes(item.reason)));
  }
  return items;
}

void writeManifestFile(const Paths& inputs, const std::filesystem::path& path, BuildOptions options,
                       const nb::callable& note) {
  options.note = noteTo(note);
  writeManifest(inputs, path, options);
}

nb::bytes runJob(const Device& device, const nb::bytes& job) {
  const std::span<const std::byte> bytes = viewOf(job);
  const std::vector<std::byte> result = [&] {
    const nb::gil_scoped_release withoutGil;
    return runBuildJob(device, bytes, [](const CompressProgress& /*now*/) {
      const nb::gil_scoped_acquire withGil;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();  // Ray cancels a task as Ctrl-C would.
    });
  }();
  return asPythonBytes(result);
}

}  // namespace

void bindBuild(nb::module_& module) {
  nb::class_<BuildOptions>(module, "BuildOptions").def_static("of", &buildOptionsOf);
  module.def("build", &buildFolder);
  module.def("write_manifest", &writeManifestFile, WithoutGil());
  module.def("run_build_job", &runJob);
  module.def("decompress_scene", &decompressScene, WithoutGil());
}

}  // namespace minidxnn::python

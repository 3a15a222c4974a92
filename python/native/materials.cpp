#include <cstdint>

#include "bindings.hpp"

// Enums cross as their numbers, and a map's options as the text that the command takes.

namespace minidxnn::python {
namespace {

using Paths = std::vector<std::filesystem::path>;
using TextOptions = std::vector<std::tuple<std::string, std::string>>;

auto findMapFiles(const Paths& inputs, const nb::callable& note) {
  std::vector<std::tuple<std::string, std::filesystem::path, Paths>> found;
  for (const MapFile& map : findMaps(inputs, noteTo(note))) found.emplace_back(map.name, map.file, map.mips);
  return found;
}

/// The maps of a material. An image that is given is moved here.
struct Material {
  using File = std::tuple<std::string, std::filesystem::path, Paths, std::string, TextOptions>;

  Material(const std::vector<File>& files, const nb::callable& note) {
    std::vector<MapFile> stored;
    for (const auto& [name, file, mips, layer, options] : files) {
      stored.push_back({name, file, mips, layer});
      for (const auto& [option, value] : options) stored.back().options.push_back({option, value});
    }
    maps = loadMaps(stored, noteTo(note));
  }

  void insert(std::size_t index, const std::string& name, Image& image, const TextOptions& options) {
    SourceMap& map = *maps.insert(maps.begin() + std::min(index, maps.size()), {name, std::move(image)});
    for (const auto& [option, value] : options) setMapOption(map, option, value);
  }

  std::vector<SourceMap> maps;
};

template <typename Enum>
std::optional<Enum> enumOf(std::optional<int> number) {
  return number ? std::optional(static_cast<Enum>(*number)) : std::nullopt;
}

Texture compressMaterial(const Material& material, const Device& device, std::optional<double> bitsPerTexel,
                         std::optional<double> psnr, std::optional<int> preset, int decoder, std::optional<int> network,
                         bool mips, std::optional<int> edge, std::uint64_t seed, const nb::callable& progress,
                         const nb::callable& note) {
  const auto report = [&](const CompressProgress& now) {
    const nb::gil_scoped_acquire withGil;
    progress(now.attempt, now.bitsPerTexel, now.fraction, now.psnr);
  };
  return compress(device, material.maps,
                  {bitsPerTexel, psnr, enumOf<Preset>(preset), static_cast<DecoderSize>(decoder), mips,
                   enumOf<Edge>(edge), seed, report, noteTo(note), enumOf<NetworkType>(network)});
}

auto compareMaterial(const Material& material, const Device& device, const Texture& texture, std::string_view title,
                     const std::optional<std::filesystem::path>& report, const Paths& sources, bool force) {
  using Figure = std::optional<double>;
  using Errors = std::vector<std::tuple<double, Figure, Figure, Figure, Figure, double>>;
  std::vector<std::tuple<double, std::vector<double>, Errors>> mips;
  for (const MipQuality& mip :
       report ? writeQualityReport(device, texture, material.maps, title, *report, {sources, force})
              : measureQuality(device, texture, material.maps)) {
    Errors errors;
    for (const MapErrors& map : mip.mapErrors) {
      errors.emplace_back(map.largest, map.meanAngle, map.largestAngle, map.coverage, map.originalCoverage,
                          map.strictPsnr);
    }
    mips.emplace_back(mip.psnr, mip.mapPsnr, errors);
  }
  return mips;
}

}  // namespace

void bindMaterials(nb::module_& module) {
  module.def("find_maps", &findMapFiles, WithoutGil());
  nb::class_<Material>(module, "Material")
      .def(nb::init<const std::vector<Material::File>&, const nb::callable&>(), WithoutGil())
      .def("insert", &Material::insert)
      .def("add_mip",
           [](Material& self, std::size_t map, Image& mip) { self.maps.at(map).mips.push_back(std::move(mip)); })
      .def("set", [](Material& self, std::string_view option,
                     std::string_view value) { setMaterialOption(self.maps, option, value); })
      .def("release", [](Material& self, std::size_t map) { return std::move(self.maps.at(map).image); })
      .def_static(
          "auto_device", [](int decoder) { return compressionDevice("auto", {}, static_cast<DecoderSize>(decoder)); },
          WithoutGil())
      .def("compress", &compressMaterial, WithoutGil())
      .def("compare", &compareMaterial, WithoutGil())
      .def(
          "view",
          [](const Material& self, const Device& device, const Texture& texture, std::string_view title,
             const std::filesystem::path& page, const Paths& sources, bool force) {
            writeViewer(device, texture, self.maps, title, page, {sources, force});
          },
          WithoutGil());
}

}  // namespace minidxnn::python

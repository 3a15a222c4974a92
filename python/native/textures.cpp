#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstring>
#include <memory>

#include "bindings.hpp"

// Enums cross as their numbers.

namespace minidxnn::python {
namespace {

using Samples = nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// In the order of SampleType.
constexpr std::array kSampleTypes{nb::dtype<std::uint8_t>(), nb::dtype<std::uint16_t>(), nb::dtype<float>()};

Image imageOf(const Samples& samples) {
  const auto type = std::find(kSampleTypes.begin(), kSampleTypes.end(), samples.dtype());
  if (type == kSampleTypes.end()) throw ArgumentError("an image must be of uint8, uint16 or float32");
  const auto side = [&](int axis) { return static_cast<int>(std::min<std::size_t>(samples.shape(axis), INT_MAX)); };
  Image image(side(1), side(0), side(2), static_cast<SampleType>(type - kSampleTypes.begin()));
  std::memcpy(image.bytes().data(), samples.data(), image.bytes().size());
  return image;
}

void bindImage(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def_static("of", &imageOf, WithoutGil())
      .def_static("load", &Image::load, WithoutGil())
      .def("save", &saveFile<Image>, WithoutGil())
      .def(
          "samples",
          [](Image& self) {
            const auto size = [](int value) { return static_cast<std::size_t>(value); };
            return nb::ndarray<nb::numpy>(self.bytes().data(),
                                          {size(self.height()), size(self.width()), size(self.channels())}, {}, {},
                                          kSampleTypes.at(static_cast<std::size_t>(self.type())));
          },
          nb::rv_policy::reference_internal);
}

void bindTexture(nb::module_& module) {
  nb::class_<Texture>(module, "Texture")
      .def_static("load", &Texture::load, WithoutGil())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes, int firstMip) {
                    const auto* first = reinterpret_cast<const std::byte*>(bytes.c_str());
                    return Texture::fromBytes({first, first + bytes.size()}, firstMip);
                  })
      .def("to_bytes",
           [](const Texture& self) {
             return nb::bytes(reinterpret_cast<const char*>(self.bytes().data()), self.bytes().size());
           })
      .def(
          "save",
          [](const Texture& self, const std::filesystem::path& path, std::vector<std::filesystem::path> sources,
             bool force) {
            self.save(path, {std::move(sources), force});
          },
          WithoutGil())
      .def("export_plain", &exportPlainFiles<Texture>, WithoutGil())
      .def("export", &exportFiles<Texture>, WithoutGil())
      .def("is_smaller", [](const Texture& self, std::size_t map) { return self.maps().at(map).width > 0; })
      .def(
          "at_own_size",
          [](const Texture& self, std::size_t map, const Image& image) {
            return atOwnSize(image, self.maps().at(map));
          },
          WithoutGil())
      .def("file_size", &Texture::fileSize)
      .def("mips", &Texture::mips)
      .def("first_mip", &Texture::firstMip)
      .def("profile", [](const Texture& self) { return std::string(self.profile()); })
      .def("size", [](const Texture& self, int mip) { return std::tuple(self.width(mip), self.height(mip)); })
      .def("maps", [](const Texture& self) {
        std::vector<std::tuple<std::string, int>> maps;
        for (const TextureMap& map : self.maps()) maps.emplace_back(map.name, static_cast<int>(map.role));
        return maps;
      });
  nb::class_<TextureDecoder>(module, "TextureDecoder")
      .def(nb::init<const Device&, Texture>(), WithoutGil())
      .def(
          "decode",
          [](TextureDecoder& self, int mip, int x, int y, int width, int height) {
            return self.decode(mip, {x, y, width, height});
          },
          WithoutGil());
}

}  // namespace

void bindTextures(nb::module_& module) {
  bindImage(module);
  bindTexture(module);
  bindMaterials(module);
}

}  // namespace minidxnn::python

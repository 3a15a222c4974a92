#include "bindings.hpp"

namespace minidxnn::python {

void bindBlocks(nb::module_& module) {
  nb::class_<GpuImage>(module, "GpuImage")
      .def("describe",
           [](const GpuImage& self) {
             return std::tuple(nameOf(self.format), self.srgb, self.width, self.height, self.premultiplied);
           })
      .def("mips",
           [](const GpuImage& self) {
             nb::list mips;
             for (const std::vector<std::byte>& mip : self.mips) mips.append(nb::bytes(mip.data(), mip.size()));
             return mips;
           })
      .def(
          "save",
          [](const GpuImage& self, const std::filesystem::path& path, bool dds, bool force) {
            self.save(path, dds ? GpuContainer::Dds : GpuContainer::Ktx2, {.force = force});
          },
          WithoutGil());
  module.def(
      "decode_for_gpu",
      [](const Device& device, const Texture& texture, const std::vector<int>& blocks, int firstMip) {
        std::vector<GpuLayout> layouts;
        for (std::size_t map = 0; map < blocks.size(); ++map) {
          layouts.push_back(gpuLayoutOf(texture, map, static_cast<Blocks>(blocks[map])));
        }
        return decodeForGpu(device, texture, layouts, firstMip);
      },
      WithoutGil());
}

}  // namespace minidxnn::python

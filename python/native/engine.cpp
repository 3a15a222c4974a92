#include <cstdint>

#include "bindings.hpp"

namespace minidxnn::python {
namespace {

// Each takes a NumPy array. Nothing is ever converted, as a copy of an output would lose it.
using Input = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Output = nb::ndarray<nb::c_contig, nb::device::cpu>;
using HostFloats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

template <typename Result, typename Tensor>
Result viewOf(const Tensor& tensor) {
  const nb::dlpack::dtype type = tensor.dtype();
  if (type.code != nb::dtype<float>().code || (type.bits != 16 && type.bits != 32)) {
    throw ArgumentError("an array must be of float32 or float16");
  }
  return {tensor.data(), tensor.size(), type.bits == 32 ? DataType::Float32 : DataType::Float16, Memory::Host};
}

ConstArray view(const Input& tensor) { return viewOf<ConstArray>(tensor); }
Array view(const Output& tensor) { return viewOf<Array>(tensor); }

auto describe(const DeviceInfo& info) {
  return std::tuple(info.name, info.available, info.description, info.paths, info.notes, info.software, info.gpu,
                    info.runsShaders);
}

void bindDevice(nb::module_& module) {
  module.def(
      "list_devices",
      [] {
        std::vector<decltype(describe({}))> devices;
        for (const DeviceInfo& info : listDevices()) devices.push_back(describe(info));
        return devices;
      },
      WithoutGil());
  nb::class_<Device>(module, "Device")
      .def(
          "__init__",
          [](Device* self, std::string_view name, int threads, const std::string& path) {
            new (self) Device(name, {threads, path});
          },
          WithoutGil())
      .def("info", [](const Device& self) { return describe(self.info()); })
      .def("fallback_reason", &Device::fallbackReason);
}

void bindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static(
          "random", [](std::string_view config, std::uint64_t seed) { return Model(parseModelConfig(config), seed); },
          WithoutGil())
      .def_static(
          "of",
          [](std::string_view config, const HostFloats& values) {
            return Model(parseModelConfig(config), std::vector(values.data(), values.data() + values.size()));
          },
          WithoutGil())
      .def_static("load", &Model::load, WithoutGil())
      .def("save", &saveFile<Model>, WithoutGil())
      .def("config", [](const Model& self) { return formatModelConfig(self.config()); })
      .def("layer_shape",
           [](const Model& self, int layer) {
             const LayerShape shape = self.layerShape(layer);
             return std::tuple(shape.rows, shape.columns);
           })
      .def(
          "parameters",
          [](Model& self) {
            return nb::ndarray<nb::numpy, float>(self.parameters().data(), {self.parameters().size()});
          },
          nb::rv_policy::reference_internal)
      .def("export_plain", &exportPlainFiles<Model>, WithoutGil())
      .def("export", &exportFiles<Model>, WithoutGil());
}

void bindNetwork(nb::module_& module) {
  const auto array = nb::arg().noconvert();
  nb::class_<Network>(module, "Network")
      .def(nb::init<const Device&, const Model&>(), WithoutGil())
      .def(
          "infer",
          [](Network& self, const Input& inputs, const Output& outputs) { self.infer(view(inputs), view(outputs)); },
          array, array, WithoutGil())
      .def(
          "backward",
          [](Network& self, const Input& inputs, const Input& outputGradients, const Output& parameterGradients,
             const Output& inputGradients) {
            self.backward(view(inputs), view(outputGradients), view(parameterGradients), view(inputGradients));
          },
          array, array, array, array, WithoutGil());
}

void bindTrainer(nb::module_& module) {
  nb::class_<Trainer>(module, "Trainer")
      .def(
          "__init__",
          [](Trainer* self, const Device& device, const Model& model, std::string_view config) {
            new (self) Trainer(device, model, parseTrainingConfig(config));
          },
          WithoutGil())
      .def_static("resume", &Trainer::resume, WithoutGil())
      .def(
          "step",
          [](Trainer& self, const Input& inputs, const Input& targets) { self.step(view(inputs), view(targets)); },
          WithoutGil())
      .def(
          "status",
          [](const Trainer& self) {
            const TrainingStatus status = self.status();
            return std::tuple(status.steps, status.skippedSteps, status.loss);
          },
          WithoutGil())
      .def(
          "model", [](const Trainer& self) { return self.model(); }, WithoutGil())
      .def(
          "save_checkpoint",
          [](const Trainer& self, const std::filesystem::path& path, bool force) {
            self.saveCheckpoint(path, {}, {.force = force});
          },
          WithoutGil());
}

}  // namespace

void bindEngine(nb::module_& module) {
  bindDevice(module);
  bindModel(module);
  bindNetwork(module);
  bindTrainer(module);
}

}  // namespace minidxnn::python

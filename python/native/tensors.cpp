// The passes behind minidxnn.torch. A step's kernels take tens of microseconds, so each pass is one call, which asks
// its tensors only for their addresses and sizes.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "bindings.hpp"

namespace minidxnn::python {
namespace {

/// A contiguous torch.Tensor of float32 or float16, or None.
using Tensor = nb::handle;

// NOLINTBEGIN(performance-no-int-to-ptr)
Array viewOf(Tensor tensor, Memory memory) {
  // They are never released, as that would follow the interpreter's end.
  static const nb::handle address = PyUnicode_InternFromString("data_ptr");
  static const nb::handle size = PyUnicode_InternFromString("numel");
  static const nb::handle bytes = PyUnicode_InternFromString("itemsize");
  if (tensor.is_none()) return {};
  return {reinterpret_cast<void*>(nb::cast<std::uintptr_t>(tensor.attr(address)())),
          nb::cast<std::size_t>(tensor.attr(size)()),
          nb::cast<int>(tensor.attr(bytes)) == 2 ? DataType::Float16 : DataType::Float32, memory};
}

Stream streamOf(std::uintptr_t handle) { return {reinterpret_cast<void*>(handle)}; }
// NOLINTEND(performance-no-int-to-ptr)

void stepOnGpu(Trainer& trainer, std::uintptr_t handle, Tensor inputs, Tensor targets) {
  const Array given = viewOf(inputs, Memory::Device), wanted = viewOf(targets, Memory::Device);
  const nb::gil_scoped_release release;
  trainer.step(given, wanted, streamOf(handle));
}

class TensorNetwork {
 public:
  /// With `fixedLayers`, the layers stay those of `model`, and parameters are given for the encoding alone.
  TensorNetwork(const Device& device, const Model& model, bool fixedLayers, bool onGpu)
      : network_(device, model),
        layerCount_(model.parameters().size() - model.encodingParameters().size()),
        memory_(onGpu ? Memory::Device : Memory::Host) {
    if (fixedLayers) fixedLayers_.emplace(device, model.parameters().first(layerCount_));
  }

  void infer(std::uint64_t call, std::uintptr_t handle, Tensor parameters, Tensor inputs, Tensor outputs) {
    const Array all = view(parameters), given = view(inputs), results = view(outputs);
    const nb::gil_scoped_release release;
    network_.infer(given, results, load(call, all, handle));
  }

  void backward(std::uint64_t call, std::uintptr_t handle, Tensor parameters, Tensor inputs, Tensor outputGradients,
                Tensor inputGradients, Tensor parameterGradients) {
    const Array all = view(parameters), given = view(inputs), deltas = view(outputGradients);
    const Array ofParameters = view(parameterGradients), ofInputs = view(inputGradients);
    const nb::gil_scoped_release release;
    network_.backward(given, deltas, ofParameters, ofInputs, load(call, all, handle));
  }

  void doubleBackward(std::uint64_t call, std::uintptr_t handle, Tensor parameters, Tensor inputs,
                      Tensor outputGradients, Tensor inputDirections, Tensor parameterDirections, Tensor valueGradients,
                      Tensor inputGradients, Tensor parameterGradients, Tensor outputDirections) {
    const Array all = view(parameters);
    const DoubleBackward arrays{.inputs = view(inputs),
                                .outputGradients = view(outputGradients),
                                .inputDirections = view(inputDirections),
                                .parameterDirections = view(parameterDirections),
                                .valueGradients = view(valueGradients),
                                .parameterGradients = view(parameterGradients),
                                .inputGradients = view(inputGradients),
                                .outputDirections = view(outputDirections)};
    const nb::gil_scoped_release release;
    network_.doubleBackward(arrays, load(call, all, handle));
  }

 private:
  Array view(Tensor tensor) const { return viewOf(tensor, memory_); }

  /// Takes the parameters, unless this call has already given them from the same place, and returns the stream.
  Stream load(std::uint64_t call, ConstArray all, std::uintptr_t handle) {
    const Stream stream = streamOf(handle);
    if (loadedBy_ == call && loaded_.data == all.data && loaded_.size == all.size) return stream;
    loadedBy_.reset();
    if (fixedLayers_) {
      network_.borrowParameters(*fixedLayers_, all, stream);
    } else {
      const std::size_t count = std::min(layerCount_, all.size);
      network_.borrowParameters(all.slice(0, count), all.slice(count, all.size - count), stream);
    }
    loadedBy_ = call;
    loaded_ = all;
    return stream;
  }

  Network network_;
  std::size_t layerCount_;
  Memory memory_;
  std::optional<Buffer> fixedLayers_;
  std::optional<std::uint64_t> loadedBy_;
  ConstArray loaded_;
};

}  // namespace

void bindTensors(nb::module_& module) {
  const auto given = nb::arg();
  const auto orNone = nb::arg().none();
  module.def("step_on_gpu", &stepOnGpu);
  nb::class_<TensorNetwork>(module, "TensorNetwork")
      .def(nb::init<const Device&, const Model&, bool, bool>(), WithoutGil())
      .def("infer", &TensorNetwork::infer)
      .def("backward", &TensorNetwork::backward, given, given, given, given, given, orNone, orNone)
      .def("double_backward", &TensorNetwork::doubleBackward, given, given, given, given, given, orNone, orNone, orNone,
           orNone, orNone, orNone);
}

}  // namespace minidxnn::python

#include "engine/staging.hpp"

#include <algorithm>
#include <cstdint>

#include "support/require.hpp"

namespace minidxnn {

void requireUsable(ConstArray array, std::string_view what) {
  require(array.data != nullptr || array.size == 0, "{}: {} numbers at a null pointer", what, array.size);
  require(reinterpret_cast<std::uintptr_t>(array.data) % sizeOf(array.type) == 0,
          "{}: the address is not a multiple of the {} bytes of a number", what, sizeOf(array.type));
}

std::size_t batchOf(ConstArray inputs, int width) {
  requireUsable(inputs, "the inputs");
  require(inputs.size % width == 0, "the inputs have {} numbers, which is not a multiple of the model's {} inputs",
          inputs.size, width);
  requireRange("the batch's size", inputs.size / width, 0, detail::kMaxBatch);
  return inputs.size / width;
}

void requireBatch(ConstArray array, std::string_view what, std::size_t batch, int width) {
  requireUsable(array, what);
  require(array.size == batch * width, "{} have {} numbers, but {} samples of {} need {}", what, array.size, batch,
          width, batch * width);
}

bool Staging::needed(ConstArray array) const {
  return array.size > 0 && (backend_.isHost() ? array.type != DataType::Float32 : array.memory == Memory::Host);
}

Array Staging::reserve(std::size_t size, DataType type) {
  if (const std::size_t bytes = size * sizeOf(type); bytes > capacity_) {
    capacity_ = 0;
    memory_.reset();
    memory_ = backend_.allocate(bytes);
    capacity_ = bytes;
  }
  return {memory_.get(), size, type, Memory::Device};
}

ConstArray Staging::input(ConstArray array, Stream stream) {
  if (!needed(array)) return array;
  const Array staged = reserve(array.size, backend_.isHost() ? DataType::Float32 : array.type);
  if (backend_.isHost()) {
    const auto* halves = static_cast<const std::uint16_t*>(array.data);
    std::transform(halves, halves + array.size, static_cast<float*>(staged.data), fromHalf);
  } else {
    backend_.copy(array, staged, stream);
  }
  return staged;
}

Array Staging::output(Array array) {
  if (array.size == 0) return {};
  return needed(array) ? reserve(array.size, backend_.isHost() ? DataType::Float32 : array.type) : array;
}

void Staging::deliver(Array array, Stream stream) {
  if (!needed(array)) return;
  if (backend_.isHost()) {
    const auto* floats = static_cast<const float*>(memory_.get());
    std::transform(floats, floats + array.size, static_cast<std::uint16_t*>(array.data), toHalf);
  } else {
    backend_.copy(output(array), array, stream);
  }
}

}  // namespace minidxnn

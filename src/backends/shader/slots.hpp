#pragma once

// Tables that give the kernels an offset for each parameter of a model's layers.

#include "backends/shader/model_plan.hpp"

namespace minidxnn::shader {

/// In the packed model.
std::vector<std::uint32_t> weightSlots(const ModelPlan& plan);

/// Among the gradients. For an optimal layout it waits for the device, to see where the driver puts each element.
std::vector<std::uint32_t> gradientSlots(Context& context, const ModelPlan& plan);

}  // namespace minidxnn::shader

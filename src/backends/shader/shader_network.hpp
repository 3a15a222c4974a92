#pragma once

#include "backends/backend.hpp"
#include "backends/shader/context.hpp"

namespace minidxnn::shader {

std::unique_ptr<detail::BackendNetwork> makeNetwork(Context& context, const ModelLayout& layout);

}  // namespace minidxnn::shader

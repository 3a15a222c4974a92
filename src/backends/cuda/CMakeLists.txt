minidxnn_add_unit(cuda
  batch_parts.cpp
  compiler.cpp
  cuda_backend.cpp
  cuda_network.cpp
  cuda_trainer.cpp
  device_model.cpp
  driver.cpp
  filtered_trainer.cpp
  gpu.cpp
  grid_scatter.cpp
  kernel_plan.cpp
  kernel_source.cpp
  packed_layout.cpp
  pass.cpp
  sample_sort.cpp
  segmented_pass.cpp
  slice_scatter.cpp
  stream_plan.cpp
  tiled_trainer.cpp
)

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernels kernels/*.cu kernels/*.cuh kernels/*.hpp)
set(formula_folder ${PROJECT_SOURCE_DIR}/include/minidxnn/hlsl/formulas)
file(GLOB formulas CONFIGURE_DEPENDS RELATIVE ${formula_folder} ${formula_folder}/*.hlsli)
minidxnn_embed_sources(minidxnn cudaKernelSources
  BASE ${CMAKE_CURRENT_SOURCE_DIR}/kernels FILES ${kernels}
  BASE ${PROJECT_SOURCE_DIR}/src FILES
    backends/subset.hpp backends/tiled/problem.hpp backends/tiled/rules.hpp decoder/tiled_format.hpp
  BASE ${PROJECT_SOURCE_DIR}/src/backends FILES
    filtered/blocks-inl.hpp filtered/network-inl.hpp filtered/problem.hpp filtered/samples-inl.hpp filtered/update-inl.hpp
  BASE ${formula_folder} FILES ${formulas})

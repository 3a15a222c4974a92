target_sources(minidxnn PRIVATE
  aims.cpp
  components.cpp
  coverage_patches.cpp
  devices.cpp
  encoder.cpp
  goals.cpp
  layout.cpp
  linear_fit.cpp
  matrix.cpp
  memory.cpp
  network.cpp
  outputs.cpp
  palette.cpp
  part_storing.cpp
  part_training.cpp
  patches.cpp
  planning.cpp
  pyramid.cpp
  recipe.cpp
  schedule.cpp
  soap.cpp
  steering.cpp
  swatches.cpp
  targets.cpp
  tile_costs.cpp
  training.cpp
  trial.cpp
)

if(NOT MSVC)
  # These let GCC vectorise loops with a choice between floats or a square root. Neither changes a result.
  set_source_files_properties(components.cpp linear_fit.cpp soap.cpp tile_costs.cpp TARGET_DIRECTORY minidxnn
    PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno")
endif()

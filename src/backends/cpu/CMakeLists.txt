find_package(hwy 1.0 CONFIG REQUIRED)
target_link_libraries(minidxnn PRIVATE hwy::hwy)

target_sources(minidxnn PRIVATE
  batch_runner.cpp
  ceilings.cpp
  cpu_backend.cpp
  cpu_trainer.cpp
  filtered_trainer.cpp
  dual_layers.cpp
  kernels.cpp
  layers.cpp
  processor.cpp
  target_blocks.cpp
  thread_pool.cpp
  tile_encoder.cpp
  tiled_block.cpp
  tiled_trainer.cpp
)

if(NOT MSVC)
  # Without the first, GCC vectorises no loop that holds a floor or a choice between floats. None changes a result.
  # The last was worth a tenth on Zen 3, where the product's inner loop then spans two cache lines and not three.
  set_source_files_properties(filtered_trainer.cpp kernels.cpp tiled_block.cpp TARGET_DIRECTORY minidxnn
    PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno;-falign-loops=64")
endif()

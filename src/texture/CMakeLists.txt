# Loading and decoding, as one translation unit. These need none of the encoder's files.
add_library(minidxnn-texture-decoding OBJECT
  cuda_decoder.cpp host_decoder.cpp texture.cpp texture_decoder.cpp)
minidxnn_compiler_options(minidxnn-texture-decoding)
set_target_properties(minidxnn-texture-decoding PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)
target_include_directories(minidxnn-texture-decoding PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-texture-decoding PRIVATE minidxnn-core fmt::fmt)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-texture-decoding>
  surface.cpp texture_data.cpp texture_file.cpp texture_output.cpp tiled_data.cpp)

add_subdirectory(shader)

# Decoding into the formats that GPUs sample.
target_sources(minidxnn PRIVATE blocks/gpu_layouts.cpp blocks/gpu_maps.cpp blocks/shader_blocks.cpp)

# What a material's maps mean, the mips that an encoder must reproduce, and how well it did.
target_sources(minidxnn PRIVATE
  area_average.cpp backdrop.cpp content.cpp coverage.cpp enlarging.cpp filter_space.cpp filtering.cpp interpretation.cpp
  map_interpreter.cpp map_words.cpp material.cpp name_tokens.cpp names.cpp names_together.cpp quality.cpp
  ranges.cpp samples.cpp tiling.cpp veil.cpp)

target_sources(minidxnn PRIVATE compress.cpp)
add_subdirectory(encoder)
add_subdirectory(filtered)

# Packing and exporting textures for texture.hlsl, and decoding them with it, as one translation unit.
add_library(minidxnn-texture-shader OBJECT
  ../shader_decoder.cpp ../shader_texture.cpp buffer.cpp tiled_buffer.cpp tiled_latents.cpp version1_buffer.cpp)
minidxnn_compiler_options(minidxnn-texture-shader)
set_target_properties(minidxnn-texture-shader PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)
target_include_directories(minidxnn-texture-shader PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-texture-shader PRIVATE minidxnn-core fmt::fmt)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-texture-shader>)
if(NOT MSVC)
  target_compile_options(minidxnn-texture-shader PRIVATE $<$<CONFIG:Release>:-O2>)
endif()

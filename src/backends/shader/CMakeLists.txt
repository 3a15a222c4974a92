# One translation unit: these files are short, and share their headers.
add_library(minidxnn-shader OBJECT
  apis.cpp
  built_in.cpp
  ceilings.cpp
  compilation.cpp
  context.cpp
  device_model.cpp
  emulated/emulated_api.cpp
  filtered_trainer.cpp
  gradients.cpp
  kernel_source.cpp
  model_plan.cpp
  paths.cpp
  shader_backend.cpp
  shader_compiler.cpp
  shader_network.cpp
  shader_trainer.cpp
  slots.cpp
  tiled_trainer.cpp
)
minidxnn_compiler_options(minidxnn-shader)
set_target_properties(minidxnn-shader PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(minidxnn-shader PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-shader PRIVATE minidxnn-core fmt::fmt)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-shader>)
if(NOT MSVC AND NOT CMAKE_CROSSCOMPILING)
  target_compile_definitions(minidxnn-shader PRIVATE MINIDXNN_BUILD_COMPILER="${CMAKE_CXX_COMPILER}")
endif()

set(include ${PROJECT_SOURCE_DIR}/include)
set(folder ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB_RECURSE library CONFIGURE_DEPENDS RELATIVE ${include} ${include}/*.hlsl ${include}/*.hlsli)
file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${folder}/kernels kernels/*.hlsl kernels/*.hlsli)
set(rules
  backends/filtered/blocks-inl.hpp backends/filtered/problem.hpp backends/filtered/samples-inl.hpp backends/subset.hpp
  backends/tiled/problem.hpp backends/tiled/rules.hpp decoder/tiled_format.hpp)
minidxnn_embed_sources(minidxnn shaderSources BASE ${include} FILES ${library} BASE ${folder}/kernels FILES ${kernels}
  BASE ${PROJECT_SOURCE_DIR}/src FILES ${rules})
file(GLOB_RECURSE fallback CONFIGURE_DEPENDS RELATIVE ${include} ${include}/minidxnn/cpp/*.hpp)
minidxnn_embed_sources(minidxnn emulationSources
  BASE ${include} FILES ${fallback} minidxnn/error.hpp
  BASE ${folder}/emulated FILES launch.hpp runtime.hpp)

# It only queues work, so a shorter build is worth more than the last optimisations.
if(NOT MSVC)
  target_compile_options(minidxnn-shader PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

add_subdirectory(d3d12)
add_subdirectory(vulkan)
include(BuiltIn.cmake)

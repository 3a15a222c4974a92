# `minidxnn build`. It is glue around JSON, so it compiles as one translation unit, and lightly optimised.
add_library(minidxnn-pipeline OBJECT
  build.cpp cache.cpp crew.cpp documents.cpp encoders.cpp gltf_assembly.cpp gltf_extension.cpp gltf_file.cpp
  gltf_materials.cpp inputs.cpp job.cpp listings.cpp manifest.cpp output_folder.cpp paths.cpp plan.cpp recipe.cpp
  settings.cpp shaders.cpp textures.cpp)
minidxnn_compiler_options(minidxnn-pipeline)
set_target_properties(minidxnn-pipeline PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(minidxnn-pipeline PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-pipeline PRIVATE minidxnn-core fmt::fmt nlohmann_json::nlohmann_json)
if(NOT MSVC)
  target_compile_options(minidxnn-pipeline PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-pipeline> system.cpp)
minidxnn_embed_sources(minidxnn buildReportSources BASE ${CMAKE_CURRENT_SOURCE_DIR} FILES report.html)

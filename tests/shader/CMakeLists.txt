set(exported ${CMAKE_CURRENT_BINARY_DIR}/exported)
add_executable(export-test-models export_models.cpp)
minidxnn_compiler_options(export-test-models)
target_link_libraries(export-test-models PRIVATE minidxnn)
set(exported_shaders plain.hlsl siren.hlsl texture.hlsl hashed.hlsl composite.hlsl distance.hlsl)
list(TRANSFORM exported_shaders PREPEND ${exported}/)
add_custom_command(OUTPUT ${exported_shaders} COMMAND export-test-models ${exported} DEPENDS export-test-models VERBATIM)

minidxnn_add_test(shader
  bin_file_test.cpp components_test.cpp export_test.cpp interface_test.cpp network_test.cpp packing_test.cpp
  spirv_test.cpp ${exported_shaders})
set_source_files_properties(${exported_shaders} PROPERTIES HEADER_FILE_ONLY ON)
target_include_directories(test-shader PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
minidxnn_test_pages(test-shader integration)
target_compile_definitions(test-shader PRIVATE MINIDXNN_EXPORTED="${exported}")
if(NOT MSVC)
  target_compile_options(test-shader PRIVATE -O0)
endif()

# Compiles the table of networks for one matrix path. Their batches are tiny, so optimising would only take time.
function(minidxnn_compile_networks path)
  add_library(shader-networks-${path} OBJECT compiled_networks.cpp)
  minidxnn_compiler_options(shader-networks-${path})
  if(NOT MSVC)
    target_compile_options(shader-networks-${path} PRIVATE -O0)
  endif()
  target_compile_definitions(shader-networks-${path} PRIVATE NETWORKS=${path}Networks ${ARGN})
  target_link_libraries(shader-networks-${path} PRIVATE minidxnn-core)
  target_link_libraries(test-shader PRIVATE shader-networks-${path})
endfunction()

minidxnn_compile_networks(thread MINIDXNN_USE_SOFTWARE_LINALG_IMPL=0 WITH_OPTIMAL_LAYOUTS=1)
minidxnn_compile_networks(retail MININN_HAS_LONG_VECTORS=0)
minidxnn_compile_networks(wave32
  MINIDXNN_USE_SOFTWARE_LINALG_IMPL=0 MINIDXNN_WAVE_SIZE=32 MINIDXNN_WAVES_PER_GROUP=2 WITHOUT_GROUP_2)
minidxnn_compile_networks(wave8
  MINIDXNN_USE_SOFTWARE_LINALG_IMPL=0 MINIDXNN_WAVE_SIZE=8 MINIDXNN_WAVE_TILE_SIZE=8 WITHOUT_GROUP_1
  MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC=1)

set(frozen ${PROJECT_SOURCE_DIR}/tests/texture/frozen)
minidxnn_add_test(decoder api_test.cpp damage_test.cpp tiled_test.cpp)
target_compile_definitions(test-decoder PRIVATE MINIDXNN_FROZEN_TEXTURES="${frozen}")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  minidxnn_skip_test(decoder-alone "it builds and inspects a shared library of Linux")
  return()
endif()

# The two files, with none of the project's options or folders.
set(joined ${PROJECT_BINARY_DIR}/single-file/minidxnn_decoder.cpp)
add_custom_command(OUTPUT libminidxnn_decoder.so
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -shared -fPIC -s ${joined} -o libminidxnn_decoder.so
  DEPENDS minidxnn-decoder-single-file minidxnn-decoder VERBATIM)
add_custom_target(decoder-alone ALL DEPENDS libminidxnn_decoder.so)

minidxnn_add_python_test(decoder-alone)
set_property(TEST decoder-alone APPEND PROPERTY ENVIRONMENT
  MINIDXNN_DECODER=${CMAKE_CURRENT_BINARY_DIR}/libminidxnn_decoder.so)

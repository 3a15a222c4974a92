# The decoder, which needs no other library: not even C++'s own, when it is linked.
set(sources
  block_choice.cpp blocks.cpp blocks/avx2_lanes.cpp blocks/plain_lanes.cpp
  container.cpp decode.cpp description.cpp float_network.cpp json.cpp kernels.cpp open.cpp version1.cpp
  filtered.cpp tiled_decode.cpp tiled_layers.cpp tiled_texture.cpp
  kernels/avx2.cpp kernels/avx_vnni.cpp kernels/avx512_vnni.cpp kernels/neon.cpp kernels/plain.cpp kernels/sse4.cpp
  kernels/wasm_simd.cpp)

add_library(minidxnn-decoder STATIC ${sources})
add_library(minidxnn::decoder ALIAS minidxnn-decoder)
minidxnn_compiler_options(minidxnn-decoder)
set_target_properties(minidxnn-decoder PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(minidxnn-decoder PRIVATE cxx_std_20)
target_compile_options(minidxnn-decoder PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-fno-exceptions>)
target_include_directories(minidxnn-decoder
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The same as two files, for engines that copy their dependencies. Whatever changes the library changes them.
set(joined ${PROJECT_BINARY_DIR}/single-file/minidxnn_decoder)
set(joiner ${PROJECT_SOURCE_DIR}/cmake/SingleFileDecoder.cmake)
add_custom_command(OUTPUT ${joined}.h ${joined}.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${sources}" -DOUTPUT=${joined} -P ${joiner}
  DEPENDS minidxnn-decoder ${joiner} VERBATIM)
add_custom_target(minidxnn-decoder-single-file ALL DEPENDS ${joined}.h ${joined}.cpp)

add_executable(decode-speed EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/decode_speed.cpp)
minidxnn_compiler_options(decode-speed)
target_compile_features(decode-speed PRIVATE cxx_std_20)
target_link_libraries(decode-speed PRIVATE minidxnn-decoder)

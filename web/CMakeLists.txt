# The decoder as WebAssembly: web/minidxnn.wasm, and the module that loads it. It is built if a Clang can link for WASI.
# Sets MINIDXNN_WASM to its path, or to nothing.
set(MINIDXNN_WASM "" PARENT_SCOPE)
if(NOT MINIDXNN_BUILD_WASM)
  return()
endif()

find_program(MINIDXNN_WASM_COMPILER clang++ HINTS $ENV{WASI_SDK_PATH}/bin DOC "A Clang with WASI's C and C++ libraries")
set(options --target=wasm32-wasi -std=c++20 -O2 -msimd128 -mbulk-memory -mnontrapping-fptoint -fno-exceptions -fno-rtti)
set(linking -nostdlib++ -lc++ -mexec-model=reactor)
if(MINIDXNN_WASM_COMPILER AND NOT MINIDXNN_WASM_LINKS)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe/probe.cpp "#include <cstdio>\n#include <span>\n")
  execute_process(COMMAND ${MINIDXNN_WASM_COMPILER} ${options} ${linking} probe.cpp -o probe.wasm
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/probe RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(MINIDXNN_WASM_LINKS ON CACHE INTERNAL "")
  endif()
endif()
if(NOT MINIDXNN_WASM_LINKS)
  message(STATUS "No Clang links for WASI, so the decoder is not built for browsers; see docs/install.md")
  return()
endif()

set(exports malloc free mdxn_block_bytes mdxn_close web_bytes_needed web_decode web_describe web_error web_open)
list(TRANSFORM exports PREPEND -Wl,--export=)
set(wasm ${CMAKE_CURRENT_BINARY_DIR}/minidxnn.wasm)
set(joined ${PROJECT_BINARY_DIR}/single-file/minidxnn_decoder.cpp)
add_custom_command(OUTPUT ${wasm}
  COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${MINIDXNN_WASM_COMPILER} ${options} -c ${joined} -o decoder.o
  COMMAND ${MINIDXNN_WASM_COMPILER} ${options} ${linking} -I${PROJECT_SOURCE_DIR}/include decoder.o
    ${CMAKE_CURRENT_SOURCE_DIR}/bindings.cpp ${exports} -Wl,--strip-all,--stack-first,-z,stack-size=262144 -o ${wasm}
  DEPENDS minidxnn-decoder-single-file ${joined} bindings.cpp VERBATIM)
add_custom_target(minidxnn-wasm ALL DEPENDS ${wasm})
configure_file(minidxnn.js minidxnn.js COPYONLY)
set(MINIDXNN_WASM ${wasm} PARENT_SCOPE)

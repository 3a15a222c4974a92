minidxnn_add_test(validate command_test.cpp dxc_test.cpp facts_test.cpp listings.cpp reader_test.cpp rules_test.cpp)
add_dependencies(test-validate minidxnn-cli)
target_compile_definitions(test-validate PRIVATE
  MINIDXNN_CMAKE="${CMAKE_COMMAND}"
  MINIDXNN_DOC_EXAMPLES="${PROJECT_BINARY_DIR}/tests/doc-examples"
  MINIDXNN_PROGRAM="$<TARGET_FILE:minidxnn-cli>"
  MINIDXNN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

option(MINIDXNN_BUILD_FUZZERS "Build the libFuzzer targets, which need clang" OFF)
if(MINIDXNN_BUILD_FUZZERS)
  # The reader is compiled anew, with coverage.
  file(GLOB reader CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/validate/*.cpp)
  add_executable(fuzz-listing fuzz_listing.cpp ${reader} ${PROJECT_SOURCE_DIR}/src/support/files.cpp
                 ${PROJECT_SOURCE_DIR}/src/support/process.cpp ${PROJECT_SOURCE_DIR}/src/support/text.cpp)
  set_target_properties(fuzz-listing PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(fuzz-listing PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(fuzz-listing PRIVATE -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_link_options(fuzz-listing PRIVATE -fsanitize=fuzzer,address,undefined)
  target_link_libraries(fuzz-listing PRIVATE minidxnn-core fmt::fmt)
endif()

# The target `sanitize` runs all that reads other people's files under AddressSanitizer and UndefinedBehaviorSanitizer.
# Only the readers are compiled again. Their objects come first in the link, and so replace the libraries' own.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

function(minidxnn_sanitized_objects name original)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_options(${name} PRIVATE -Og -g1 -w ${checks})
  target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${original},COMPILE_DEFINITIONS>)
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${original},INCLUDE_DIRECTORIES>)
  target_link_options(${name} INTERFACE ${checks})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
endfunction()

set(src ${PROJECT_SOURCE_DIR}/src)
get_target_property(sources minidxnn-decoder SOURCES)
list(TRANSFORM sources PREPEND ${src}/decoder/)
minidxnn_sanitized_objects(sanitized-decoder minidxnn-decoder ${sources})
file(GLOB sources CONFIGURE_DEPENDS ${src}/image/*.cpp)
minidxnn_sanitized_objects(sanitized-images minidxnn ${sources})
set(sources bin_file.cpp checkpoint.cpp config_json.cpp layout.cpp model.cpp model_file.cpp tensor_file.cpp)
list(TRANSFORM sources PREPEND ${src}/model/)
minidxnn_sanitized_objects(sanitized-models minidxnn ${sources})

add_executable(fuzz-decoder EXCLUDE_FROM_ALL ../decoder/fuzz_decoder.cpp)
minidxnn_compiler_options(fuzz-decoder)
target_include_directories(fuzz-decoder PRIVATE ${src} ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz-decoder PRIVATE minidxnn-core sanitized-decoder)

add_executable(test-sanitized EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:sanitized-decoder> $<TARGET_OBJECTS:sanitized-images> $<TARGET_OBJECTS:sanitized-models>
  $<TARGET_OBJECTS:test-decoder> $<TARGET_OBJECTS:test-image> $<TARGET_OBJECTS:test-model>)
set_target_properties(test-sanitized PROPERTIES LINKER_LANGUAGE CXX)
target_link_options(test-sanitized PRIVATE $<TARGET_PROPERTY:sanitized-decoder,INTERFACE_LINK_OPTIONS>)
get_target_property(libraries test-image LINK_LIBRARIES)
target_link_libraries(test-sanitized PRIVATE ${libraries})

file(GLOB frozen CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/texture/frozen/*.mdxn)
# A sanitizer's frames are larger than the promise about the stack allows. The fuzzer and the tests of streaming cut
# files short too, in far less time than every truncation takes.
add_custom_target(sanitize
  COMMAND test-sanitized --gtest_brief=1 --gtest_filter=-DecoderStack.*:Truncation.*
  COMMAND fuzz-decoder 1 3000 ${frozen}
  VERBATIM USES_TERMINAL)

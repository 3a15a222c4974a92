find_package(GTest REQUIRED)

add_library(minidxnn-test-support STATIC support/test_support.cpp)
minidxnn_compiler_options(minidxnn-test-support)
target_include_directories(minidxnn-test-support PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(minidxnn-test-support PUBLIC minidxnn fmt::fmt GTest::gmock GTest::gtest_main)

# minidxnn_add_test(NAME SOURCE...) makes the GoogleTest program bin/test-NAME. Its sources compile as one translation
# unit, because parsing GoogleTest takes longer than most of them do.
function(minidxnn_add_test name)
  add_executable(test-${name} ${ARGN})
  minidxnn_compiler_options(test-${name})
  set_target_properties(test-${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT MSVC)
    target_compile_options(test-${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  target_link_libraries(test-${name} PRIVATE minidxnn-test-support)
  add_test(NAME ${name} COMMAND test-${name} --gtest_brief=1)
endfunction()
add_subdirectory(engine)
add_subdirectory(fallback)
add_subdirectory(validate)

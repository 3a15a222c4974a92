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

# The first Python that has what the tests import. Debian's packages serve its own, which need not be first on PATH.
find_program(MINIDXNN_PYTHON_ON_PATH NAMES python3 python)
foreach(python IN ITEMS ${Python3_EXECUTABLE} ${MINIDXNN_PYTHON_ON_PATH} /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import numpy, PIL, pytest" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(test_python ${python})
    break()
  endif()
endforeach()

# minidxnn_add_python_test(NAME) runs pytest on the current folder, with MINIDXNN_CLI naming the minidxnn command.
function(minidxnn_add_python_test name)
  if(test_python)
    add_test(NAME ${name} COMMAND ${test_python} -B -m pytest -q -rsf -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT MINIDXNN_CLI=$<TARGET_FILE:minidxnn-cli>)
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "[  SKIPPED ] ${name}: no Python has NumPy, Pillow and pytest")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  endif()
endfunction()

add_subdirectory(cli)
add_subdirectory(cuda)
add_subdirectory(engine)
add_subdirectory(fallback)
add_subdirectory(image)
add_subdirectory(model)
add_subdirectory(texture)
add_subdirectory(validate)

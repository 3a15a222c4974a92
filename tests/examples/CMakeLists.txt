minidxnn_add_python_test(examples)
set_property(TEST examples APPEND PROPERTY ENVIRONMENT MINIDXNN_EXAMPLES=$<TARGET_FILE_DIR:01-texture-inference>)

minidxnn_add_test(example-common common_test.cpp)
target_link_libraries(test-example-common PRIVATE example-common)
if(NOT MSVC)
  target_compile_options(test-example-common PRIVATE -O0)
endif()

add_executable(write-test-models write_models.cpp)
minidxnn_compiler_options(write-test-models)
target_include_directories(write-test-models PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(write-test-models PRIVATE minidxnn fmt::fmt)

# scripts/test --all makes a Python that also has wgpu and Slang.
if(MINIDXNN_LANGUAGES_PYTHON)
  set(test_python ${MINIDXNN_LANGUAGES_PYTHON})
endif()
minidxnn_add_python_test(languages)

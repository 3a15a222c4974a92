minidxnn_add_test(model files_test.cpp half_test.cpp model_file_test.cpp model_test.cpp)
target_compile_definitions(test-model PRIVATE MINIDXNN_FROZEN_MODELS="${CMAKE_CURRENT_SOURCE_DIR}/frozen")

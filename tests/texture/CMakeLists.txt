minidxnn_add_test(texture compress_test.cpp decoder_test.cpp file_test.cpp filtering_test.cpp layouts_test.cpp)
target_compile_definitions(test-texture PRIVATE MINIDXNN_FROZEN_TEXTURES="${CMAKE_CURRENT_SOURCE_DIR}/frozen")

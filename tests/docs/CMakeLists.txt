minidxnn_add_test(docs docs_test.cpp)
minidxnn_test_pages(test-docs api models texture texture-shader)
target_compile_definitions(test-docs PRIVATE MINIDXNN_FROZEN_TEXTURES="${PROJECT_SOURCE_DIR}/tests/texture/frozen")

minidxnn_add_test(docs docs_test.cpp)
minidxnn_test_pages(test-docs api encodings networks texture texture-shader)

minidxnn_add_test(block-calls api_test.cpp)
minidxnn_add_python_test(blocks)

minidxnn_add_test(decoder tiled_test.cpp)

minidxnn_add_test(compute compute_test.cpp)

# What is particular to the cuda back end. Its results are tested with every other device's, in ../engine.
minidxnn_add_test(cuda compile_test.cpp gpu_test.cpp kernel_cache_test.cpp large_grid_test.cpp plan_test.cpp slice_scatter_test.cpp)

minidxnn_add_test(materials files_test.cpp meanings_test.cpp mips_test.cpp ranges_test.cpp surface_test.cpp)

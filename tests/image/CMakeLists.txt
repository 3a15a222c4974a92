minidxnn_add_test(image formats_test.cpp image_test.cpp pngsuite_test.cpp)
target_link_libraries(test-image PRIVATE JPEG::JPEG OpenEXR::OpenEXR ZLIB::ZLIB)

minidxnn_add_test(image formats_test.cpp image_test.cpp ordinary_files_test.cpp pngsuite_test.cpp profiles_test.cpp)
target_link_libraries(test-image PRIVATE JPEG::JPEG OpenEXR::OpenEXR TIFF::TIFF ZLIB::ZLIB minidxnn::lcms2
  minidxnn::webp)

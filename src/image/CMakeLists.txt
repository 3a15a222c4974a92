target_sources(minidxnn PRIVATE exr.cpp image.cpp jpeg.cpp png.cpp radiance.cpp tga.cpp)
target_link_libraries(minidxnn PRIVATE JPEG::JPEG OpenEXR::OpenEXR PNG::PNG)

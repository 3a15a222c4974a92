target_sources(minidxnn PRIVATE dds.cpp exr.cpp gpu_image.cpp image.cpp jpeg.cpp ktx2.cpp png.cpp radiance.cpp tga.cpp)
target_link_libraries(minidxnn PRIVATE JPEG::JPEG OpenEXR::OpenEXR PNG::PNG)

target_sources(minidxnn PRIVATE dds.cpp arrangement.cpp bmp.cpp color_profile.cpp exr.cpp exr_layers.cpp image_file.cpp tiff.cpp webp.cpp
  gpu_image.cpp image.cpp jpeg.cpp ktx2.cpp png.cpp radiance.cpp tga.cpp)
target_link_libraries(minidxnn PRIVATE JPEG::JPEG OpenEXR::OpenEXR PNG::PNG TIFF::TIFF
  minidxnn::lcms2 minidxnn::webp minidxnn::webpdemux)

find_path(MINIDXNN_STB_FOLDER stb_image.h PATH_SUFFIXES stb REQUIRED)
target_include_directories(minidxnn SYSTEM PRIVATE ${MINIDXNN_STB_FOLDER})

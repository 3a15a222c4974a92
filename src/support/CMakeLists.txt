target_sources(minidxnn PRIVATE digest.cpp files.cpp half.cpp kernel_cache.cpp memory.cpp output.cpp process.cpp
  shared_library.cpp text.cpp)
find_path(MINIDXNN_XXHASH_FOLDER xxhash.h REQUIRED)
# Its CMake package names the target differently in each version.
find_path(MINIDXNN_UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(minidxnn SYSTEM PRIVATE ${MINIDXNN_UTFCPP_INCLUDE_DIR} ${MINIDXNN_XXHASH_FOLDER})

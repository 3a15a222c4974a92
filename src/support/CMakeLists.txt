target_sources(minidxnn PRIVATE files.cpp half.cpp kernel_cache.cpp process.cpp shared_library.cpp)

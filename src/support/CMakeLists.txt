target_sources(minidxnn PRIVATE files.cpp half.cpp shared_library.cpp)

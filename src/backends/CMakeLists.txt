target_sources(minidxnn PRIVATE host_backend.cpp)

add_subdirectory(reference)

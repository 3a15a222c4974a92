target_sources(minidxnn PRIVATE backend.cpp host_backend.cpp)

add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(reference)
add_subdirectory(shader)

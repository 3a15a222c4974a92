# From files and folders to the maps of a material.
target_sources(minidxnn PRIVATE grouping.cpp map_loading.cpp map_options.cpp material_files.cpp sifting.cpp)

add_subdirectory(pipeline)

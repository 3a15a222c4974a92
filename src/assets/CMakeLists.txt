# From files and folders to the maps of a material.
target_sources(minidxnn PRIVATE
  file_kinds.cpp grouping.cpp map_loading.cpp map_options.cpp material_files.cpp named_maps.cpp sifting.cpp)

add_subdirectory(pipeline)

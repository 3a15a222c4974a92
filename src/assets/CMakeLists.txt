# From files and folders to the maps of a material.
minidxnn_add_unit(assets
  file_kinds.cpp grouping.cpp map_loading.cpp map_options.cpp material_files.cpp named_maps.cpp sifting.cpp)

add_subdirectory(pipeline)

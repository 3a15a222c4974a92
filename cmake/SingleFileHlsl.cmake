# Joins mlp.hlsl and the files that it includes into single-file/mlp.hlsl, for engines that copy one file; and likewise
# texture.hlsl and blocks.hlsl, each of which holds the one before. CMake runs again when one of them changes.

function(minidxnn_joined_hlsl source result)
  get_filename_component(folder ${source} DIRECTORY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} joined)
  string(REGEX MATCHALL "#include \"[^\"]+\"" directives "${joined}")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE "#include \"(.+)\"" "\\1" name "${directive}")
    get_filename_component(included ${name} ABSOLUTE BASE_DIR ${folder})
    minidxnn_joined_hlsl(${included} text)
    string(REPLACE "${directive}" "// ---- ${name} ----\n${text}" joined "${joined}")
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

function(minidxnn_join_hlsl name)
  minidxnn_joined_hlsl(${PROJECT_SOURCE_DIR}/include/minidxnn/hlsl/${name} joined)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/single-file/${name} CONTENT "@joined@" @ONLY)
endfunction()

minidxnn_join_hlsl(mlp.hlsl)
minidxnn_join_hlsl(texture.hlsl)
minidxnn_join_hlsl(blocks.hlsl)

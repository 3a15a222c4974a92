# Joins mlp.hlsl and the files that it includes into single-file/mlp.hlsl, for engines that copy one file. CMake runs
# again when one of them changes.

function(minidxnn_join_hlsl source output)
  get_filename_component(folder ${source} DIRECTORY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} joined)
  string(REGEX MATCHALL "#include \"[^\"]+\"" directives "${joined}")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE "#include \"(.+)\"" "\\1" name "${directive}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(REPLACE "${directive}" "// ---- ${name} ----\n${text}" joined "${joined}")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@joined@" @ONLY)
endfunction()

minidxnn_join_hlsl(${PROJECT_SOURCE_DIR}/include/minidxnn/hlsl/mlp.hlsl ${PROJECT_BINARY_DIR}/single-file/mlp.hlsl)

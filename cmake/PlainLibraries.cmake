# The libraries that come with no CMake package on some systems, as minidxnn::NAME. The installed package uses this too.
function(minidxnn_find_library name header)
  if(TARGET minidxnn::${name})
    return()
  endif()
  find_path(MINIDXNN_${name}_FOLDER ${header} REQUIRED)
  find_library(MINIDXNN_${name}_LIBRARY NAMES ${name} lib${name} REQUIRED)
  mark_as_advanced(MINIDXNN_${name}_FOLDER MINIDXNN_${name}_LIBRARY)
  add_library(minidxnn::${name} UNKNOWN IMPORTED)
  set_target_properties(minidxnn::${name} PROPERTIES IMPORTED_LOCATION ${MINIDXNN_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${MINIDXNN_${name}_FOLDER} INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

minidxnn_find_library(lcms2 lcms2.h)
minidxnn_find_library(webp webp/decode.h)
minidxnn_find_library(webpdemux webp/demux.h minidxnn::webp)

# Gives one of the project's programs what only an executable can ask of Windows.
function(minidxnn_windows_program target)
  if(NOT WIN32)
    return()
  endif()

  # Arguments, variables and narrow paths in UTF-8, as everywhere else. A legacy code page cannot name every file.
  set(manifest ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/utf8.manifest)
  if(MINGW)
    file(CONFIGURE OUTPUT ${target}.rc CONTENT "1 24 \"${manifest}\"\n") # Resource 1, of the type RT_MANIFEST.
    set(manifest ${CMAKE_CURRENT_BINARY_DIR}/${target}.rc)
  endif()
  target_sources(${target} PRIVATE ${manifest})
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/utf8_paths.cpp)
    target_link_options(${target} PRIVATE LINKER:--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
  endif()
  minidxnn_use_agility_sdk(${target})
endfunction()

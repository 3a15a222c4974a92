# What a wheel holds beside the Python files, given the built extension and the built command.
function(minidxnn_install_wheel_contents extension command)
  install(PROGRAMS ${extension} DESTINATION minidxnn COMPONENT wheel)
  install(PROGRAMS ${command} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  set(library ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include/minidxnn)
  install(DIRECTORY ${library}/hlsl ${library}/cpp
    DESTINATION minidxnn/include/minidxnn COMPONENT wheel)
  install(FILES ${library}/error.hpp DESTINATION minidxnn/include/minidxnn COMPONENT wheel)
endfunction()

# What `cmake --install` and CPack deliver. docs/install.md lists it.
if(NOT MINIDXNN_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/minidxnn)

install(DIRECTORY include/minidxnn DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_BINARY_DIR}/single-file/ DESTINATION ${CMAKE_INSTALL_DATADIR}/minidxnn)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/minidxnn)
# The manual links to the examples, and to the headers as its reference.
install(DIRECTORY docs example include DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/minidxnn PATTERN __pycache__ EXCLUDE)

# Each component of the package has its own file, so that a project needs only the libraries of those that it asks for.
function(minidxnn_install_component name target)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT minidxnn-${name} ${ARGN})
  install(EXPORT minidxnn-${name} NAMESPACE minidxnn:: FILE ${name}Targets.cmake DESTINATION ${package_folder})
endfunction()

minidxnn_install_component(core minidxnn-core INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT MINIDXNN_HEADERS_ONLY)
  minidxnn_install_component(decoder minidxnn-decoder INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  if(MINIDXNN_WASM)
    install(FILES ${MINIDXNN_WASM} web/minidxnn.js DESTINATION ${CMAKE_INSTALL_DATADIR}/minidxnn/web)
  endif()
  minidxnn_install_component(minidxnn minidxnn)
  minidxnn_install_component(cli minidxnn-cli)
  # So that it still finds libraries from outside the system's folders.
  set_target_properties(minidxnn-cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(WIN32 AND MINIDXNN_AGILITY_SDK)
    install(DIRECTORY $<TARGET_FILE_DIR:minidxnn-cli>/D3D12 TYPE BIN)  # The command has no Direct3D 12 without it.
  endif()
endif()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/minidxnnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/minidxnnConfig.cmake.in minidxnnConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/minidxnnConfig.cmake ${PROJECT_BINARY_DIR}/minidxnnConfigVersion.cmake
  cmake/AgilitySdk.cmake cmake/PlainLibraries.cmake src/backends/shader/d3d12/agility_exports.cpp DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/Packages.cmake)
endif()

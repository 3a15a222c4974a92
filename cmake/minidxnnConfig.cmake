# find_package(minidxnn [COMPONENTS core decoder cli minidxnn]) defines minidxnn::NAME for each component; with none
# named, for all that are installed. Only minidxnn, the static host library, needs other packages.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/AgilitySdk.cmake)

set(_minidxnn_wanted ${minidxnn_FIND_COMPONENTS})
if(NOT _minidxnn_wanted)
  set(_minidxnn_wanted cli minidxnn)
endif()

find_dependency(Threads)
if("minidxnn" IN_LIST _minidxnn_wanted AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/minidxnnTargets.cmake)
  find_dependency(ZLIB)
  find_dependency(JPEG)
  find_dependency(OpenEXR 3 CONFIG)
  find_dependency(PNG)
  find_dependency(TIFF 4.5)
  include(${CMAKE_CURRENT_LIST_DIR}/PlainLibraries.cmake)
  find_dependency(fmt)
  find_dependency(hwy 1.0 CONFIG)
endif()

foreach(_minidxnn_component IN ITEMS core decoder ${_minidxnn_wanted})
  include(${CMAKE_CURRENT_LIST_DIR}/${_minidxnn_component}Targets.cmake
    OPTIONAL RESULT_VARIABLE minidxnn_${_minidxnn_component}_FOUND)
  if(minidxnn_FIND_REQUIRED_${_minidxnn_component} AND NOT minidxnn_${_minidxnn_component}_FOUND)
    set(minidxnn_FOUND FALSE)
    set(minidxnn_NOT_FOUND_MESSAGE
      "There is no component \"${_minidxnn_component}\" here. A full installation has core, decoder, cli and minidxnn.")
  endif()
endforeach()
unset(_minidxnn_wanted)

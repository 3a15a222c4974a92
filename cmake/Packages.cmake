# CPack's archive, and a .deb where there are the tools to make one.
set(CPACK_GENERATOR TGZ)
if(WIN32)
  set(CPACK_GENERATOR ZIP)
endif()
find_program(MINIDXNN_DPKG_SHLIBDEPS dpkg-shlibdeps)
mark_as_advanced(MINIDXNN_DPKG_SHLIBDEPS)
if(MINIDXNN_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_VENDOR minidxnn)
set(CPACK_PACKAGE_CONTACT minidxnn CACHE STRING "The .deb's maintainer, as Name <address>")
string(TOLOWER "minidxnn-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The minidxnn command, the HLSL library and the C++ library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The command needs none of these; linking the static library does.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "libfmt-dev, libhwy-dev, libjpeg-dev, liblcms2-dev, libopenexr-dev, libpng-dev, libtiff-dev, libwebp-dev, zlib1g-dev")

include(CPack)

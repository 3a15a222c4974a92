if(NOT MINIDXNN_INSTALL OR NOT PROJECT_IS_TOP_LEVEL OR WIN32)
  minidxnn_skip_test(package "it needs the rules of MINIDXNN_INSTALL, a top-level build and a POSIX shell")
  return()
endif()

minidxnn_add_python_test(package)
set_property(TEST package APPEND PROPERTY ENVIRONMENT MINIDXNN_BUILD=${PROJECT_BINARY_DIR} CXX=${CMAKE_CXX_COMPILER})

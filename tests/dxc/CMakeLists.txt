minidxnn_add_python_test(dxc)
set_property(TEST dxc APPEND PROPERTY ENVIRONMENT MINIDXNN_BUILD=${PROJECT_BINARY_DIR})

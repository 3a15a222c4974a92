minidxnn_add_python_test(web)
if(test_python)
  set_property(TEST web APPEND PROPERTY ENVIRONMENT MINIDXNN_WASM=${MINIDXNN_WASM})
endif()

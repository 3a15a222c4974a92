# What is particular to Direct3D 12. Where there is a device, its results are tested with every other's, in ../engine.
if(NOT TARGET minidxnn-d3d12)
  minidxnn_skip_test(d3d12 "the back end is not built")
  return()
endif()

minidxnn_add_test(d3d12
  device_test.cpp recorded_linalg.cpp recorded_list.cpp recorder.cpp recorder_test.cpp setup_test.cpp system_test.cpp
  training_test.cpp upload_test.cpp)
target_link_libraries(test-d3d12 PRIVATE minidxnn-d3d12-headers)
minidxnn_test_pages(test-d3d12 d3d12)
minidxnn_windows_program(test-d3d12)
if(NOT MSVC)
  target_compile_options(test-d3d12 PRIVATE -O0) # It takes far longer to optimise than to run.
endif()
minidxnn_add_python_test(d3d12-preview)

# Windows has d3d12.h. Elsewhere it comes from DirectX-Headers, of any version: see preview.hpp.
set(have_headers ${WIN32})
if(NOT WIN32)
  find_path(MINIDXNN_DIRECTX_INCLUDE_DIR wsl/winadapter.h DOC "The include folder of DirectX-Headers")
  set(have_headers ${MINIDXNN_DIRECTX_INCLUDE_DIR})
endif()
if(NOT MINIDXNN_BUILD_D3D12 OR NOT have_headers)
  message(STATUS "No d3d12 device: it needs MINIDXNN_BUILD_D3D12, and outside Windows DirectX-Headers")
  target_sources(minidxnn-shader PRIVATE absent.cpp)
  return()
endif()

# What a source needs in order to include retail.hpp.
add_library(minidxnn-d3d12-headers INTERFACE)
if(NOT WIN32)
  target_include_directories(minidxnn-d3d12-headers SYSTEM INTERFACE
    ${MINIDXNN_DIRECTX_INCLUDE_DIR} ${MINIDXNN_DIRECTX_INCLUDE_DIR}/wsl/stubs)
endif()
if(MINIDXNN_ENABLE_SANITIZER_UNDEF_BEHAVIOR AND NOT MSVC)
  target_compile_options(minidxnn-d3d12-headers INTERFACE -fno-sanitize=vptr) # COM objects have no C++ type.
endif()

# A target of its own keeps Windows' macros from the rest of the library, and parses d3d12.h once.
add_library(minidxnn-d3d12 OBJECT
  compute_device.cpp conversion.cpp converter.cpp d3d12_api.cpp errors.cpp resources.cpp runtime.cpp session.cpp
  support.cpp upload.cpp work_queue.cpp)
minidxnn_compiler_options(minidxnn-d3d12)
set_target_properties(minidxnn-d3d12 PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  target_compile_options(minidxnn-d3d12 PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
target_include_directories(minidxnn-d3d12 PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-d3d12 PRIVATE minidxnn-core minidxnn-d3d12-headers fmt::fmt)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-d3d12>)

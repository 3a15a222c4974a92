find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
# That Python's own nanobind comes first, even if an earlier run found another's.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(nanobind_folder)
  set(nanobind_DIR ${nanobind_folder})
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(minidxnn-python STABLE_ABI NB_SUPPRESS_WARNINGS
  native/blocks.cpp native/build.cpp native/engine.cpp native/materials.cpp native/module.cpp native/tensors.cpp
  native/textures.cpp)
minidxnn_compiler_options(minidxnn-python)
target_compile_definitions(minidxnn-python PRIVATE MINIDXNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(minidxnn-python PRIVATE minidxnn)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The library's symbols stay private, so that another copy of it in the process cannot replace them.
  target_link_options(minidxnn-python PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(minidxnn-python PROPERTIES OUTPUT_NAME _native UNITY_BUILD ON)

if(SKBUILD)
  include(WheelContents.cmake)
  minidxnn_install_wheel_contents($<TARGET_FILE:minidxnn-python> $<TARGET_FILE:minidxnn-cli>)
endif()

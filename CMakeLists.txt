cmake_minimum_required(VERSION 3.21)
project(minidxnn VERSION 0.1.0 DESCRIPTION "Small neural networks that live inside shaders" LANGUAGES CXX)

option(MINIDXNN_HEADERS_ONLY "Define only minidxnn::core, which needs no other library" OFF)
option(MINIDXNN_INSTALL "Make the rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(MINIDXNN_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MINIDXNN_BUILD_VULKAN "Build the vulkan device, if Vulkan's headers are found" ON)
option(MINIDXNN_BUILD_D3D12 "Build the d3d12 device; outside Windows, if DirectX-Headers is found" ON)
option(MINIDXNN_BUILD_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(MINIDXNN_BUILD_TESTS "Build the tests" OFF)
option(MINIDXNN_BUILD_CPP_FALLBACK_ONLY "Make the examples run the shader source as C++ by default" OFF)
option(MINIDXNN_CPP_FALLBACK_ONLY "The older name of MINIDXNN_BUILD_CPP_FALLBACK_ONLY" OFF)
set(MINIDXNN_ARCH_FEATURE_LEVEL Amd64V3 CACHE STRING "x86-64 level of the examples' C++ fallback: Amd64V1 to Amd64V4")
option(MINIDXNN_WARNING_EXTRA "Warn about more, and treat warnings as errors" OFF)
option(MINIDXNN_ENABLE_SANITIZER_ADDRESS "Build with AddressSanitizer" OFF)
option(MINIDXNN_ENABLE_SANITIZER_UNDEF_BEHAVIOR "Build with UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/AgilitySdk.cmake)
include(cmake/CompilerOptions.cmake)
include(cmake/EmbedSources.cmake)
include(cmake/SingleFileHlsl.cmake)
include(cmake/WindowsProgram.cmake)

find_package(Threads REQUIRED)

# The shader library and its C++ fallback: headers only.
add_library(minidxnn-core INTERFACE)
add_library(minidxnn::core ALIAS minidxnn-core)
target_include_directories(minidxnn-core INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(minidxnn-core INTERFACE cxx_std_20)
target_link_libraries(minidxnn-core INTERFACE Threads::Threads)
if(MINIDXNN_CPP_FALLBACK_ONLY OR MINIDXNN_BUILD_CPP_FALLBACK_ONLY)
  target_compile_definitions(minidxnn-core INTERFACE MINIDXNN_CPP_FALLBACK_ONLY=1 MINIDXNN_BUILD_CPP_FALLBACK_ONLY=1)
endif()

if(MINIDXNN_HEADERS_ONLY)
  include(cmake/Install.cmake)
  return()
endif()

# cmake/minidxnnConfig.cmake finds the same libraries for the installed package.
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(OpenEXR 3 CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in fmt/core.h, which in earlier versions compiles much faster than fmt/format.h.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json 3.10 REQUIRED)

# The host library. Each folder of src/ adds its own sources.
add_library(minidxnn STATIC)
add_library(minidxnn::minidxnn ALIAS minidxnn)
minidxnn_compiler_options(minidxnn)
set_target_properties(minidxnn PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(minidxnn PRIVATE src)
target_link_libraries(minidxnn
  PUBLIC minidxnn-core
  PRIVATE ZLIB::ZLIB fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> ${CMAKE_DL_LIBS})

add_subdirectory(src/support)
add_subdirectory(src/model)
add_subdirectory(src/backends)
add_subdirectory(src/engine)
add_subdirectory(src/validate)
add_subdirectory(src/image)
add_subdirectory(src/texture)

add_subdirectory(cli)
if(MINIDXNN_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(MINIDXNN_BUILD_EXAMPLES)
  add_subdirectory(example)
endif()

include(cmake/Install.cmake)

if(MINIDXNN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

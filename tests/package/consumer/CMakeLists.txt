# A project of someone else's, which knows only the installed package.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

find_package(minidxnn 0.2 REQUIRED)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE minidxnn::minidxnn)

add_custom_command(OUTPUT shaders/wave.hlsl
  COMMAND train wave.mdxn
  COMMAND minidxnn::cli export wave.mdxn -o shaders --force
  DEPENDS train)

minidxnn_use_agility_sdk(train)

add_executable(shade shade.cxx shaders/wave.hlsl)
target_include_directories(shade PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shade PRIVATE minidxnn::core)

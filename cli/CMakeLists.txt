find_package(CLI11 REQUIRED)

add_executable(minidxnn-cli
  bench.cpp
  bench_blocks.cpp
  bench_data.cpp
  bench_measure.cpp
  bench_report.cpp
  bench_texture.cpp
  bench_workloads.cpp
  build.cpp
  compare.cpp
  compress.cpp
  decompress.cpp
  demo.cpp
  devices.cpp
  export.cpp
  info.cpp
  main.cpp
  map_files.cpp
  map_flags.cpp
  progress_bar.cpp
  validate.cpp
  view.cpp
)
add_executable(minidxnn::cli ALIAS minidxnn-cli)
minidxnn_compiler_options(minidxnn-cli)
minidxnn_windows_program(minidxnn-cli)
set_target_properties(minidxnn-cli PROPERTIES OUTPUT_NAME minidxnn)
target_compile_definitions(minidxnn-cli PRIVATE MINIDXNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(minidxnn-cli PRIVATE minidxnn CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

# The commands are glue around two large header-only libraries: one translation unit compiles those once.
set_target_properties(minidxnn-cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(NOT MSVC)
  target_compile_options(minidxnn-cli PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

# The filtered profile's encoder and its export, as one translation unit each.
add_library(minidxnn-filtered OBJECT
  compress.cpp file.cpp getters.cpp linear_start.cpp optimizer.cpp pins.cpp plan.cpp schedule.cpp shader.cpp targets.cpp)
minidxnn_compiler_options(minidxnn-filtered)
set_target_properties(minidxnn-filtered PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(compress.cpp linear_start.cpp optimizer.cpp pins.cpp plan.cpp schedule.cpp targets.cpp
  PROPERTIES UNITY_GROUP encoder)
set_source_files_properties(file.cpp getters.cpp shader.cpp PROPERTIES UNITY_GROUP export)
target_include_directories(minidxnn-filtered PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-filtered PRIVATE minidxnn-core fmt::fmt nlohmann_json::nlohmann_json)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-filtered>)

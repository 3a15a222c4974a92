# Writing shader text takes no time worth optimising for, and these files share their headers.
add_library(minidxnn-portable OBJECT code.cpp encodings.cpp expression.cpp layers.cpp model_layers.cpp
  model_shader.cpp)
minidxnn_compiler_options(minidxnn-portable)
set_target_properties(minidxnn-portable PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)
target_compile_options(minidxnn-portable PRIVATE $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${MSVC}>>>:-O1>)
target_include_directories(minidxnn-portable PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(minidxnn-portable PRIVATE minidxnn-core fmt::fmt)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-portable>)

# bricks.mdxn is the material that `minidxnn demo` makes.
set(MINIDXNN_EXAMPLE_MATERIAL ${CMAKE_CURRENT_SOURCE_DIR}/bricks.mdxn CACHE FILEPATH
  "The texture that 04-lit-material draws: it needs maps named basecolor, normal and roughness")

set(exported ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT ${exported}/material.hlsl
  COMMAND minidxnn-cli export ${MINIDXNN_EXAMPLE_MATERIAL} -o ${exported} --name material --force
  DEPENDS minidxnn-cli ${MINIDXNN_EXAMPLE_MATERIAL} VERBATIM)
set_source_files_properties(${exported}/material.hlsl PROPERTIES HEADER_FILE_ONLY ON)

add_executable(04-lit-material main.cpp ${exported}/material.hlsl)
minidxnn_compiler_options(04-lit-material)
minidxnn_windows_program(04-lit-material)
target_include_directories(04-lit-material PRIVATE ${exported})
target_compile_definitions(04-lit-material PRIVATE
  MATERIAL_FILE="${MINIDXNN_EXAMPLE_MATERIAL}" MINIDXNN_USE_SOFTWARE_LINALG_IMPL=0)
target_compile_options(04-lit-material PRIVATE ${level_options})
if(NOT MSVC)
  target_compile_options(04-lit-material PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
target_link_libraries(04-lit-material PRIVATE minidxnn)

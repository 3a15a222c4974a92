set(frozen ${CMAKE_CURRENT_SOURCE_DIR}/frozen)
set(exported ${CMAKE_CURRENT_BINARY_DIR}/exported)
set(exported_shaders ${exported}/random.hlsl ${exported}/trained.hlsl ${exported}/deep.hlsl)
add_custom_command(OUTPUT ${exported_shaders}
  COMMAND minidxnn-cli export ${frozen}/v1-random.mdxn -o ${exported} --name random --type fp32 --force
  COMMAND minidxnn-cli export ${frozen}/v1-trained.mdxn -o ${exported} --name trained --type fp16 --force
  COMMAND minidxnn-cli export ${frozen}/v1-trained.mdxn -o ${exported} --name deep --force
  DEPENDS minidxnn-cli VERBATIM)
set_source_files_properties(${exported_shaders} PROPERTIES HEADER_FILE_ONLY ON)

minidxnn_add_test(texture
  compress_test.cpp decoder_test.cpp encoder_test.cpp file_test.cpp shader_test.cpp
  ${exported_shaders})
target_include_directories(test-texture PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(test-texture PRIVATE MINIDXNN_FROZEN_TEXTURES="${frozen}" MINIDXNN_EXPORTED="${exported}")

minidxnn_add_test(shader-training shader_training_test.cpp)

minidxnn_add_test(tiled-shader tiled_shader_test.cpp)
target_compile_definitions(test-tiled-shader PRIVATE MINIDXNN_FROZEN_TEXTURES="${frozen}")

# tests/sanitized replaces the first unit, whole.
minidxnn_add_unit(model_files
  bin_file.cpp checkpoint.cpp config_json.cpp layout.cpp model.cpp model_file.cpp tensor_file.cpp)
minidxnn_add_unit(model
  emulated_converter.cpp encoding_layout.cpp hlsl_encoding.cpp packing.cpp shader_activations.cpp shader_export.cpp
  training_plan.cpp)
add_subdirectory(portable)

minidxnn_add_unit(model
  bin_file.cpp checkpoint.cpp config_json.cpp emulated_converter.cpp encoding_layout.cpp hlsl_encoding.cpp layout.cpp
  model.cpp model_file.cpp packing.cpp shader_activations.cpp shader_export.cpp tensor_file.cpp training_plan.cpp)
add_subdirectory(portable)

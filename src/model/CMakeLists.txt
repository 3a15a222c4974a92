target_sources(minidxnn PRIVATE
  checkpoint.cpp config_json.cpp layout.cpp model.cpp model_file.cpp tensor_file.cpp training_plan.cpp)

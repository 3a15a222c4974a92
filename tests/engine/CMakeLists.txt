minidxnn_add_test(engine
  agreement_test.cpp
  arguments_test.cpp
  cpu_test.cpp
  encoding_test.cpp
  error_model.cpp
  fixtures.cpp
  known_values_test.cpp
  large_batch_test.cpp
  model_cases.cpp
  reference_gradient_test.cpp
  reproducibility_test.cpp
  second_order_bounds.cpp
  second_order_test.cpp
  shader_test.cpp
  training_image_test.cpp
  user_reports_test.cpp
  warm_up_test.cpp
)

# One workload of each kind. The command fails if a result differs from the reference's.
add_test(NAME bench COMMAND minidxnn-cli bench --device cpu --bias
  --workload infer-32 --workload train-uv --workload hash-train --workload hash-infer-raster)

# MLX's CPU device hands each op to another thread, so programs that repeat many small plans, such as runtime_evaluation
# and autodiff_functions, take minutes there and are left out.
if(SINTER_SANITIZE)
  set(mlx_runs "backends_random_kernels|backends_random_kernels|SINTER_TEST_KERNELS=40"
               "ops_table|ops_table|SINTER_TEST_SHARD=0/16" kernels_attention_op network_convolution ops_own_kernels)
else()
  set(mlx_runs ${device_programs})
  list(FILTER mlx_runs INCLUDE REGEX "^(ops|kernels|network|optim|quantized|nn|training)_")
  list(FILTER mlx_runs EXCLUDE REGEX "_out_of_memory$")
  list(APPEND mlx_runs import_torch backends_operations backends_reductions backends_random_kernels backends_scan_and_sort
                       "plan_random_programs|plan_random_programs|SINTER_TEST_PROGRAMS=200" cli_commands data_fork io_checkpoint
                       models_language models_session runtime_memory runtime_numbers runtime_ownership runtime_streams runtime_threads
                       autodiff_backward autodiff_compiled cli_devices io_dlpack plan_fusion plan_whole_compositions runtime_errors
                       import_onnx_nodes)
endif()

# AddressSanitizer can pass an exception on only if the C++ library is there from the start.
if(SINTER_SANITIZE AND NOT APPLE)
  target_link_libraries(mlx_compiler PRIVATE -Wl,--no-as-needed stdc++)
  target_link_libraries(mlx_device PRIVATE -Wl,--no-as-needed stdc++)
endif()
add_dependencies(mlx_device sinter-mlx)
add_dependencies(mlx_compiler sinter-mlx)

target_link_libraries(webgpu_sharing PRIVATE wgpu_native)

# A software adapter spends its time in LLVM, most of it on optimizing.
set(quick GALLIVM_PERF=nopt LP_NUM_THREADS=0)
set_tests_properties(webgpu_accuracy webgpu_exit webgpu_layers webgpu_limits webgpu_sharing webgpu_tiles runtime_pairs
                     PROPERTIES ENVIRONMENT "${quick}")
# A lost device is never released.
set_property(TEST webgpu_sharing APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)

function(webgpu_run name program)
  string(JOIN "|" run ${name} ${program} ${quick} ${ARGN})
  set(webgpu_runs ${webgpu_runs} ${run} PARENT_SCOPE)
endfunction()

set(webgpu_runs)
webgpu_run(ops_own_kernels ops_own_kernels)
webgpu_run(data_fork data_fork)
if(NOT SINTER_SANITIZE)
  foreach(shard 0 1 2 3)
    webgpu_run(ops_table_${shard} ops_table SINTER_TEST_SHARD=${shard}/4 LP_NATIVE_VECTOR_WIDTH=128)
  endforeach()
  # Without f64: the cases that have it, and the ops that would use it inside.
  foreach(word f64 arange linspace isclose)
    webgpu_run(ops_table_narrow_${word} ops_table SINTER_WEBGPU_LIMITS=f64=0 SINTER_TEST_FILTER=${word})
  endforeach()
  foreach(program plan_random_programs ops_traps ops_encoded backends_operations backends_scan_and_sort runtime_errors runtime_ownership
                  runtime_threads runtime_streams runtime_memory models_locale autodiff_compiled cli_devices
                  network_loss_inputs nn_precision optim_lost_steps quantized_blocks kernels_paged_attention models_session)
    webgpu_run(${program} ${program})
  endforeach()
  webgpu_run(import_onnx_nodes import_onnx_nodes SINTER_TEST_SHARD=0/32)
  webgpu_run(kernels_attention_op kernels_attention_op SINTER_TEST_FILTER=a_finite_mask*)
  # Small boxes in the forms that large ones take.
  webgpu_run(backends_random_kernels backends_random_kernels SINTER_TEST_KERNELS=12 SINTER_WEBGPU_LIMITS=plain_points=0)
endif()

# The tool goes on, and says why WebGPU is off.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/libwgpu_native.so "")
add_test(NAME webgpu_broken_library COMMAND sinter_tool devices)
set_tests_properties(webgpu_broken_library PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/broken
                     PASS_REGULAR_EXPRESSION "cpu +usable.*webgpu +off[^\n]*libwgpu_native")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME webgpu_no_driver COMMAND sinter_tool devices)
  set_tests_properties(webgpu_no_driver PROPERTIES ENVIRONMENT VK_ICD_FILENAMES=${CMAKE_CURRENT_BINARY_DIR}/broken/none.json
                       PASS_REGULAR_EXPRESSION "cpu +usable.*webgpu +off[^\n]*no adapter was found")
endif()

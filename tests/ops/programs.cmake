foreach(set ${slower_sets})
  add_test(NAME ops_table_${set} COMMAND ops_table)
  set_tests_properties(ops_table_${set} PROPERTIES ENVIRONMENT SINTER_CPU_ISA=${set})
  add_test(NAME ops_fourier_${set} COMMAND ops_fourier)
  set_tests_properties(ops_fourier_${set} PROPERTIES ENVIRONMENT "SINTER_CPU_ISA=${set};OMP_NUM_THREADS=3")
endforeach()
add_test(NAME ops_table_eager COMMAND ops_table)
set_tests_properties(ops_table_eager PROPERTIES ENVIRONMENT SINTER_EAGER=1)

# A GPU compiles kernels for every case, so it takes a share of them.
foreach(device cuda mlx)
  list(TRANSFORM ${device}_runs REPLACE "^ops_transforms$" "ops_transforms|ops_transforms|SINTER_TEST_SHARD=0/8")
endforeach()

# It opens each device for itself.
foreach(device cuda webgpu mlx)
  list(REMOVE_ITEM ${device}_runs ops_support)
endforeach()

# Each case is a file, which is synced, so this takes a share of them, and only on the CPU.
target_link_libraries(ops_export PRIVATE sinter_import_core)
set_tests_properties(ops_export PROPERTIES ENVIRONMENT SINTER_TEST_SHARD=0/16)
foreach(device cuda webgpu mlx)
  list(REMOVE_ITEM ${device}_runs ops_export)
endforeach()

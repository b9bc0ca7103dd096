# A software adapter spends its time in LLVM, most of it on optimizing.
set(quick GALLIVM_PERF=nopt|LP_NUM_THREADS=0)
set(webgpu_runs)
if(NOT SINTER_SANITIZE)
  foreach(shard 0 1 2 3)
    list(APPEND webgpu_runs "ops_table_${shard}|ops_table|${quick}|SINTER_TEST_SHARD=${shard}/4")
  endforeach()
  list(APPEND webgpu_runs "plan_random_programs|plan_random_programs|${quick}")
endif()

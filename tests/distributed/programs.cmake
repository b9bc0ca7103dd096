# These programs run alone, without MPI, as all others do; and here as jobs of several ranks. Without MPI the last one
# counts as skipped, or fails if SINTER_TEST_REQUIRE lists mpi.
target_link_libraries(distributed_jobs PRIVATE cli_helpers)
foreach(device webgpu mlx)
  list(FILTER ${device}_runs EXCLUDE REGEX "^distributed_")
endforeach()
if(NOT TARGET sinter-mpi)
  return()
endif()

add_executable(misfit distributed/jobs/misfit.c)
target_link_libraries(misfit PRIVATE sinter MPI::MPI_C)
add_dependencies(distributed_jobs misfit sinter-mpi)
target_compile_definitions(distributed_jobs PRIVATE SINTER_HAS_MPI)

function(add_job name ranks program)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/distributed/mpirun.sh ${ranks} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

add_job(distributed_collectives.2_ranks 2 distributed_collectives)
add_job(distributed_training.2_ranks 2 distributed_training)
add_job(distributed_out_of_memory.1_rank 1 distributed_out_of_memory OMPI_MCA_orte_allowed_exit_without_sync=1)
if(SINTER_SANITIZE)
  return()
endif()

add_job(distributed_collectives.4_ranks 4 distributed_collectives)
add_job(distributed_training.4_ranks 4 distributed_training)
add_job(distributed_collectives.3_ranks_tcp 3 distributed_collectives OMPI_MCA_btl=self,tcp)
if(TARGET sinter-webgpu)
  add_job(distributed_training.through_the_host 2 distributed_training SINTER_TEST_DEVICE=webgpu GALLIVM_PERF=nopt
          LP_NUM_THREADS=0 NODEVICE_SELECT=1)
endif()

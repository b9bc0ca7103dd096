target_link_libraries(optim_lost_steps PRIVATE kernels_helpers)

# On a device that queues work, the next step is recorded before the host knows whether the last one was lost.
if(TARGET emulated_driver)
  add_test(NAME optim_emulated_lost_steps
           COMMAND ${CMAKE_COMMAND} -E env SINTER_TEST_DEVICE=cuda SINTER_CUDA_DECLINE=matmul SINTER_EMULATED_QUEUES=lazy
                   SINTER_TEST_FILTER=s*
                   LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulated_driver>:$<TARGET_FILE_DIR:emulated_compiler>
                   $<TARGET_FILE:optim_lost_steps>)
endif()

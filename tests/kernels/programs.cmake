foreach(set ${slower_sets})
  foreach(program kernels_matmul kernels_grouped kernels_integer kernels_conv kernels_attention kernels_paged_attention
                  kernels_quantized kernels_recurrence)
    add_test(NAME ${program}_${set} COMMAND ${program})
    set_tests_properties(${program}_${set} PROPERTIES ENVIRONMENT "SINTER_CPU_ISA=${set};OMP_NUM_THREADS=3")
  endforeach()
endforeach()

# The CUDA back end's own kernels run on the emulated GPU. NVIDIA's libraries need a real one.
if(TARGET emulated_driver)
  foreach(cases matmul:thin conv:shallow conv:depthwise attention:tiled attention:decoding attention:capped attention:ranges paged_attention:paged)
    string(REPLACE ":" ";" cases ${cases})
    list(POP_FRONT cases program kind)
    set(declined "")
    if(kind STREQUAL shallow)
      set(declined conv_input,matmul)
    elseif(kind STREQUAL capped)
      set(declined matmul)
    endif()
    add_test(NAME kernels_emulated_${kind}
             COMMAND ${CMAKE_COMMAND} -E env SINTER_TEST_DEVICE=cuda SINTER_TEST_FILTER=${kind}:*
                     SINTER_CUDA_DECLINE=${declined} SINTER_CUDA_KERNELS=special
                     LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulated_driver>:$<TARGET_FILE_DIR:emulated_compiler>
                     $<TARGET_FILE:kernels_${program}>)
  endforeach()
  # Each form takes a run of the host's compiler, so this is a share that has every width, group size and dtype.
  add_test(NAME kernels_emulated_quantized
           COMMAND ${CMAKE_COMMAND} -E env SINTER_TEST_DEVICE=cuda SINTER_TEST_FILTER=thin:* SINTER_TEST_SHARD=0/7
                   SINTER_CUDA_KERNELS=special
                   LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulated_driver>:$<TARGET_FILE_DIR:emulated_compiler>
                   $<TARGET_FILE:kernels_quantized>)
endif()

# The emulated GPU: see emulator/module.h. Any program runs on it with both folders on LD_LIBRARY_PATH.
set(emulator_source ${CMAKE_CURRENT_LIST_DIR}/emulator)
set(emulator_folder ${CMAKE_CURRENT_BINARY_DIR}/emulator)
add_library(emulated_driver SHARED ${emulator_source}/driver.c ${emulator_source}/grid.c ${emulator_source}/launch.c
                                   ${emulator_source}/queue.c)
add_library(emulated_compiler SHARED ${emulator_source}/compiler.c)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                 LIBRARY_OUTPUT_DIRECTORY ${emulator_folder}/driver)
set_target_properties(emulated_compiler PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13
                                                   LIBRARY_OUTPUT_DIRECTORY ${emulator_folder}/compiler)
target_link_libraries(emulated_driver PRIVATE sinter_base cuda_headers)
target_link_libraries(emulated_compiler PRIVATE cuda_headers)
add_library(emulated_blas SHARED ${emulator_source}/blas.c)
set_target_properties(emulated_blas PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13
                                               LIBRARY_OUTPUT_DIRECTORY ${emulator_folder}/blas)
target_link_libraries(emulated_blas PRIVATE emulated_driver cuda_headers)
# The sanitizers cannot follow its changes of stack.
set_source_files_properties(${emulator_source}/grid.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_compile_definitions(emulated_compiler PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                                                     DEVICE_HEADER="${emulator_source}/device.hpp")

target_compile_definitions(cuda_helpers PRIVATE EMULATED_DRIVER="$<TARGET_FILE:emulated_driver>"
                                                EMULATED_COMPILER="$<TARGET_FILE:emulated_compiler>"
                                                EMULATED_BLAS="$<TARGET_FILE:emulated_blas>")
target_link_libraries(cuda_helpers PUBLIC sinter_cuda_core $<TARGET_NAME_IF_EXISTS:backends_helpers>)
add_dependencies(cuda_helpers emulated_driver emulated_compiler emulated_blas sinter-cuda)

# The interpreter is compiled once, so what every back end must pass is quick on it.
foreach(program backends_operations backends_random_kernels)
  add_test(NAME cuda_interpreted_${program}
           COMMAND ${CMAKE_COMMAND} -E env SINTER_TEST_DEVICE=cuda SINTER_CUDA_KERNELS=general
                   LD_LIBRARY_PATH=$<TARGET_FILE_DIR:emulated_driver>:$<TARGET_FILE_DIR:emulated_compiler>
                   $<TARGET_FILE:${program}>)
endforeach()

# Linear algebra, with one library that stands in for both cuSOLVER and cuBLAS.
find_library(SINTER_LAPACKE_LIBRARY lapacke)
if(TARGET cusolver_headers AND SINTER_HAS_LAPACKE AND SINTER_LAPACKE_LIBRARY)
  add_library(emulated_solver SHARED ${emulator_source}/solver.c)
  set_target_properties(emulated_solver PROPERTIES OUTPUT_NAME cusolver SOVERSION 12
                                                   LIBRARY_OUTPUT_DIRECTORY ${emulator_folder}/solver)
  target_link_libraries(emulated_solver PRIVATE cusolver_headers ${SINTER_LAPACKE_LIBRARY})
  target_include_directories(emulated_solver SYSTEM PRIVATE ${SINTER_LAPACKE_INCLUDE})
  add_custom_command(TARGET emulated_solver POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libcusolver.so.12 ${emulator_folder}/solver/libcublas.so.13)
  add_test(NAME cuda_emulated_linalg
           COMMAND ${CMAKE_COMMAND} -E env SINTER_TEST_DEVICE=cuda SINTER_CUDA_KERNELS=general SINTER_CUDA_DECLINE=matmul
                   "SINTER_TEST_FILTER=^(solve|solve_triangular|inverse|det|lu|cholesky|qr|svd|eigh) f32"
                   LD_LIBRARY_PATH=${emulator_folder}/driver:${emulator_folder}/compiler:${emulator_folder}/solver
                   $<TARGET_FILE:ops_table>)
  set_tests_properties(cuda_emulated_linalg PROPERTIES FAIL_REGULAR_EXPRESSION "no library for linear algebra")
endif()

# On a GPU, a program that runs once gets whichever kernels are ready. These runs see to it that both sorts are tested.
foreach(program ops_table kernels_matmul kernels_attention kernels_quantized backends_scan_and_sort)
  foreach(sort special general)
    list(APPEND cuda_runs "${program}_${sort}|${program}|SINTER_CUDA_KERNELS=${sort}")
  endforeach()
endforeach()

file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.c)
add_executable(sinter-bench server.c workload.c ${workload_sources})
target_include_directories(sinter-bench PRIVATE . ../src)
target_link_libraries(sinter-bench PRIVATE sinter_models sinter_import)

add_executable(add-and-exit add_and_exit.c)
target_link_libraries(add-and-exit PRIVATE sinter)
add_dependencies(sinter-bench add-and-exit)

add_executable(sinter-overlap overlap.c)
target_link_libraries(sinter-overlap PRIVATE sinter)

add_executable(sinter-webgpu-bench webgpu.c workloads/ops.c)
target_include_directories(sinter-webgpu-bench PRIVATE . ../src)
target_link_libraries(sinter-webgpu-bench PRIVATE sinter m)

add_executable(sinter-readers readers.c)
target_link_libraries(sinter-readers PRIVATE sinter_models)

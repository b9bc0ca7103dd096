file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.c)
add_executable(sinter-bench server.c ${workload_sources})
target_include_directories(sinter-bench PRIVATE .)
target_link_libraries(sinter-bench PRIVATE sinter)

# Each C file here is a program, linked to the shared library as a user's would be.
file(GLOB example_sources CONFIGURE_DEPENDS *.c)
foreach(source ${example_sources})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE sinter m)
endforeach()

# These make their own data, take seconds, and exit with a failure unless they learn.
if(SINTER_TESTS)
  enable_testing()
  set(regression_arguments ${CMAKE_CURRENT_SOURCE_DIR}/throws.csv)
  foreach(name regression vae gan lstm translation reinforce fine_tune graph_attention own_kernel handwriting diffusion)
    add_test(NAME example_${name} COMMAND example_${name} ${${name}_arguments} cpu)
    set_tests_properties(example_${name} PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
  endforeach()
endif()

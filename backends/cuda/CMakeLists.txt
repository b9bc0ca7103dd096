# The plug-in needs only the toolkit's headers: it opens the driver and NVIDIA's libraries at run time.
option(SINTER_CUDA "Build the CUDA plug-in if the toolkit's headers are found" ON)
if(SINTER_CUDA)
  find_path(SINTER_CUDA_INCLUDE nvrtc.h HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
            PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include DOC "The folder with the CUDA toolkit's headers")
endif()
if(NOT SINTER_CUDA OR NOT SINTER_CUDA_INCLUDE)
  message(STATUS "CUDA back end: off (it needs SINTER_CUDA and the toolkit's headers; CUDA_HOME says where they are)")
  return()
endif()
file(STRINGS ${SINTER_CUDA_INCLUDE}/cuda.h toolkit_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" toolkit_version "${toolkit_version}")
if(toolkit_version LESS 13000)
  message(STATUS "CUDA back end: off (the toolkit in ${SINTER_CUDA_INCLUDE} is older than 13.0)")
  return()
endif()
message(STATUS "CUDA back end: on (${SINTER_CUDA_INCLUDE})")

# kernels/NAME.cu becomes `const char NAME_cu[]`.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cu)
foreach(source ${kernel_sources})
  cmake_path(GET source STEM name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_cu.c)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} embed.cmake COMMENT "Embedding ${name}.cu"
                     COMMAND ${CMAKE_COMMAND} -DINPUT=${source} -DOUTPUT=${output} -DNAME=${name}_cu
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  list(APPEND embedded_sources ${output})
endforeach()

# Tests of the plug-in's insides link this.
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.c ../emitter/*.c)
list(FILTER cuda_sources EXCLUDE REGEX "/entry\\.c$")
add_library(sinter_cuda_core STATIC ${cuda_sources} ${embedded_sources})
target_include_directories(sinter_cuda_core PUBLIC ..)
target_include_directories(sinter_cuda_core SYSTEM PUBLIC ${SINTER_CUDA_INCLUDE})
target_link_libraries(sinter_cuda_core PUBLIC sinter_base)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/entry.c)
  add_library(sinter-cuda MODULE entry.c)
  target_link_libraries(sinter-cuda PRIVATE sinter_cuda_core)
  target_link_options(sinter-cuda PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(sinter-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

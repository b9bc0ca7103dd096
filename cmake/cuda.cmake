# Finds the headers that the CUDA plug-in needs, in a toolkit or in the wheels that scripts/setup.sh unpacks. The plug-in
# opens the libraries at run time, so FindCUDAToolkit, which insists on nvcc and libcudart, asks for too much.
# Makes the targets cuda_headers, nccl_headers, cusolver_headers, cudnn_headers and cudnn_frontend_headers, each if its
# headers are there.
if(NOT SINTER_OPTIONAL)
  message(STATUS "CUDA is off: SINTER_OPTIONAL is off")
  return()
endif()

find_program(SINTER_NVCC nvcc)
cmake_path(GET SINTER_NVCC PARENT_PATH nvcc_folder)
set(SINTER_CUDA_ROOTS $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_folder}/.. /usr/local/cuda /opt/cuda
    CACHE STRING "Where to look for a CUDA toolkit, before the system's folders")
set(roots ${SINTER_CUDA_ROOTS} ${SINTER_DEPS}/cuda/files/nvidia/cu13 ${SINTER_DEPS}/cuda/files/nvidia/cudnn
          ${SINTER_DEPS}/cuda/files/nvidia/nccl ${SINTER_DEPS}/frontend/files)

function(sinter_find_cuda_headers target header needs feature)
  string(TOUPPER SINTER_${target} folder)
  find_path(${folder} ${header} HINTS ${roots} PATH_SUFFIXES include)
  if(needs AND NOT TARGET ${needs})
    return()
  elseif(NOT ${folder})
    message(STATUS "${feature} is off: ${header} was not found")
    return()
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${folder}})
  target_link_libraries(${target} INTERFACE ${needs})
endfunction()

find_path(SINTER_CUDA_HEADERS nvrtc.h HINTS ${roots} PATH_SUFFIXES include)
if(SINTER_CUDA_HEADERS)
  file(STRINGS ${SINTER_CUDA_HEADERS}/cuda.h too_old REGEX "^#define CUDA_VERSION (1[0-2]|[0-9])[0-9][0-9][0-9]$")
  if(too_old)
    message(STATUS "CUDA is off: the toolkit in ${SINTER_CUDA_HEADERS} is older than 13.0")
    return()
  endif()
endif()

sinter_find_cuda_headers(cuda_headers nvrtc.h "" "CUDA")
sinter_find_cuda_headers(nccl_headers nccl.h cuda_headers "NCCL")
sinter_find_cuda_headers(cusolver_headers cusolverDn.h cuda_headers "cuSOLVER")
sinter_find_cuda_headers(cudnn_headers cudnn.h cuda_headers "cuDNN")
sinter_find_cuda_headers(cudnn_frontend_headers cudnn_frontend.h cudnn_headers "cuDNN's fused attention")
find_library(SINTER_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 NAMES_PER_DIR HINTS ${roots} PATH_SUFFIXES lib64 lib)

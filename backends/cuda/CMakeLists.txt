# The plug-in needs only the toolkit's headers: it opens the driver and NVIDIA's libraries at run time.

sinter_embed_kernels(embedded_sources cu)

# Tests of the plug-in's insides link this.
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.c ../emitter/*.c)
list(FILTER cuda_sources EXCLUDE REGEX "/entry\\.c$")
if(NOT TARGET cudnn_headers)
  list(FILTER cuda_sources EXCLUDE REGEX "/cuda/dnn/[^/]*$")
elseif(NOT TARGET cudnn_frontend_headers)
  list(FILTER cuda_sources EXCLUDE REGEX "/cuda/dnn/fused_attention\\.c$")
endif()
add_library(sinter_cuda_core STATIC ${cuda_sources} ${embedded_sources})
target_include_directories(sinter_cuda_core PUBLIC ..)
target_link_libraries(sinter_cuda_core PUBLIC sinter_base cuda_headers)
if(TARGET cudnn_headers)
  target_link_libraries(sinter_cuda_core PRIVATE cudnn_headers)
  target_compile_definitions(sinter_cuda_core PRIVATE SINTER_HAS_CUDNN)
endif()
if(TARGET cudnn_frontend_headers)
  # The front end only builds graphs, so it is not worth the minutes that optimizing it takes.
  target_sources(sinter_cuda_core PRIVATE dnn/frontend.cpp)
  set_source_files_properties(dnn/frontend.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g0;-fvisibility=hidden;-fno-sanitize=all")
  target_link_libraries(sinter_cuda_core PRIVATE cudnn_frontend_headers)
  target_compile_definitions(sinter_cuda_core PRIVATE SINTER_HAS_CUDNN_FRONTEND)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/entry.c)
  sinter_add_plugin(cuda entry.c)
  target_link_libraries(sinter-cuda PRIVATE sinter_cuda_core)
endif()

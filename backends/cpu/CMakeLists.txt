# Sources in vector/ are compiled once for each instruction set; all others once.
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS *.c)
file(GLOB vector_sources CONFIGURE_DEPENDS vector/*.c)
list(FILTER cpu_sources EXCLUDE REGEX "/(vector|onednn|lapack)/[^/]*$")
target_sources(sinter_core PRIVATE ${cpu_sources})
target_include_directories(sinter_core PUBLIC ${PROJECT_SOURCE_DIR}/backends)

# A wide load of fields that were just stored one by one would wait for all the stores of the step before.
set_source_files_properties(fused/execute.c TARGET_DIRECTORY sinter_core PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

if(SINTER_OPTIONAL)
  find_package(OpenMP COMPONENTS C)
endif()
if(SINTER_OPTIONAL AND OpenMP_C_FOUND)
  target_link_libraries(sinter_core PRIVATE OpenMP::OpenMP_C)
  set_property(TARGET sinter_core APPEND PROPERTY SINTER_SYSTEM_LIBRARIES ${OpenMP_C_LIB_NAMES})
else()
  message(STATUS "OpenMP is off: CPU kernels run on one thread")
endif()

sinter_use_optional(sinter_core SLEEF sleef.h sleef)

# Only its header is needed: onednn/library.c opens the library on first use, at worst from the folder where it is now.
sinter_use_optional(sinter_core DNNL dnnl.h "")
if(SINTER_HAS_DNNL)
  find_library(SINTER_DNNL_LIBRARY dnnl HINTS ${SINTER_DNNL_INCLUDE}/../lib)
  cmake_path(GET SINTER_DNNL_LIBRARY PARENT_PATH dnnl_folder)
  if(NOT IS_ABSOLUTE "${dnnl_folder}")
    set(dnnl_folder /usr/local/lib)
  endif()
  target_compile_definitions(sinter_core PRIVATE SINTER_DNNL_FOLDER="${dnnl_folder}")
  target_sources(sinter_core PRIVATE onednn/library.c onednn/work.c onednn/matmul.c onednn/conv.c)
else()
  target_sources(sinter_core PRIVATE onednn/absent.c)
endif()

# The same goes for LAPACKE.
sinter_use_optional(sinter_core LAPACKE lapacke.h "")
if(SINTER_HAS_LAPACKE)
  target_sources(sinter_core PRIVATE lapack/library.c lapack/routines.c lapack/kernel.c)
else()
  target_sources(sinter_core PRIVATE lapack/absent.c)
endif()

function(add_instruction_set name)
  string(TOUPPER ${name} upper)
  add_library(sinter_${name} OBJECT ${vector_sources})
  target_link_libraries(sinter_${name} PRIVATE sinter_base)
  target_include_directories(sinter_${name} PRIVATE ${PROJECT_SOURCE_DIR}/backends)
  target_compile_definitions(sinter_${name} PRIVATE SIMD_${upper})
  # None of these changes a value. Loops read one register as several types, and are vectorized by `omp simd`.
  target_compile_options(sinter_${name} PRIVATE ${ARGN} -fno-math-errno -fno-trapping-math -fno-strict-aliasing
                                                -fopenmp-simd -Wno-psabi)
  if(SINTER_HAS_SLEEF)
    target_include_directories(sinter_${name} SYSTEM PRIVATE ${SINTER_SLEEF_INCLUDE})
    target_compile_definitions(sinter_${name} PRIVATE SINTER_HAS_SLEEF)
  endif()
  target_sources(sinter_core PRIVATE $<TARGET_OBJECTS:sinter_${name}>)
endfunction()

# The same list is CPU_ISAS in isa.h.
add_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_instruction_set(avx2 -mavx2 -mfma -mf16c)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_instruction_set(neon)
endif()

cmake_minimum_required(VERSION 3.22)
project(sinter VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Tensors, automatic differentiation and deep learning in C")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2) # inside a project that has chosen nothing
endif()
option(SINTER_WERROR "Treat compiler warnings as errors" OFF)
option(SINTER_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SINTER_OPTIONAL "Use the optional dependencies that are found" ON)
set(SINTER_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them: address,undefined or thread")
set(SINTER_DEPS "${PROJECT_SOURCE_DIR}/build/deps" CACHE PATH "Where scripts/setup.sh put its downloads")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/optional.cmake)
include(cmake/plugin.cmake)
include(cmake/static.cmake)
include(cmake/companion.cmake)
include(cmake/cuda.cmake)
find_package(Threads REQUIRED)

# What the library and its plug-ins each hold a copy of.
file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.c src/interface/*.c)
add_library(sinter_base STATIC ${base_sources})
target_include_directories(sinter_base PUBLIC include src)
target_link_libraries(sinter_base PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

# The library's code. Tests of its insides link this; everything else links `sinter`.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM core_sources ${base_sources} ${PROJECT_SOURCE_DIR}/src/runtime/version.c)
add_library(sinter_core STATIC ${core_sources})
target_link_libraries(sinter_core PUBLIC sinter_base)
if(NOT APPLE)
  # Recording an op is many short calls, which need not go through the loader's tables.
  target_compile_options(sinter_core PRIVATE -fno-plt -fno-semantic-interposition)
endif()

add_library(sinter SHARED src/runtime/version.c)
add_library(sinter::sinter ALIAS sinter)
if(APPLE)
  target_link_libraries(sinter PRIVATE -Wl,-force_load sinter_core -Wl,-force_load sinter_base)
else()
  target_link_libraries(sinter PRIVATE -Wl,--whole-archive sinter_core sinter_base -Wl,--no-whole-archive)
endif()
target_include_directories(sinter PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sinter PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
sinter_export_public_symbols(sinter)

include(cmake/install.cmake)

set(parts backends/cpu backends/webgpu backends/mlx src/data src/io transports models import cli)
if(TARGET cuda_headers)
  list(APPEND parts backends/cuda)
endif()
if(PROJECT_IS_TOP_LEVEL)
  list(APPEND parts examples bench)
endif()
foreach(part ${parts})
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

sinter_add_static(sinter_static sinter sinter_core sinter_base)
target_sources(sinter_static PRIVATE src/runtime/version.c)
target_include_directories(sinter_static PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
configure_file(cmake/sinter.pc.in sinter.pc @ONLY)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(SINTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

cmake_minimum_required(VERSION 3.22)
project(sinter VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(SINTER_WERROR "Treat compiler warnings as errors" OFF)
option(SINTER_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
add_compile_definitions(_GNU_SOURCE)
# A value must have the same bits in every kernel that computes it, so the compiler may not contract a * b + c.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${SINTER_WERROR}>:-Werror>
                    "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")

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

add_library(sinter SHARED src/runtime/version.c)
target_link_libraries(sinter PRIVATE -Wl,--whole-archive sinter_core -Wl,--no-whole-archive)
target_include_directories(sinter PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

foreach(part backends/cpu backends/cuda src/data src/io models cli examples bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
if(SINTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

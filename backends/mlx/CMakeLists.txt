# MLX's wheel holds its headers and library. Its own CMake package is passed over, as that changes the project's settings.
if(NOT SINTER_OPTIONAL)
  message(STATUS "MLX is off: SINTER_OPTIONAL is off")
  return()
endif()

file(GLOB wheels ${SINTER_DEPS}/mlx/lib/python*/site-packages/mlx)
find_path(SINTER_MLX_INCLUDE mlx/version.h HINTS ${SINTER_MLX_ROOT} ${wheels} PATH_SUFFIXES include)
find_library(SINTER_MLX_LIBRARY mlx HINTS ${SINTER_MLX_INCLUDE}/.. PATH_SUFFIXES lib lib64)
if(NOT SINTER_MLX_INCLUDE OR NOT SINTER_MLX_LIBRARY)
  message(STATUS "MLX is off: it was not found; scripts/setup.sh mlx installs it")
  return()
endif()
file(STRINGS ${SINTER_MLX_INCLUDE}/mlx/version.h version REGEX "define MLX_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
if(version VERSION_LESS 0.32.5 OR NOT version VERSION_LESS 0.33)
  message(STATUS "MLX is off: ${SINTER_MLX_INCLUDE} has version ${version}, and 0.32.5 or a later 0.32 is needed")
  return()
endif()

file(GLOB mlx_sources CONFIGURE_DEPENDS *.c)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mlx) # see cmake/package.cmake
sinter_add_plugin(mlx ${mlx_sources} bridge.cpp ../emitter/text.c)
target_include_directories(sinter-mlx SYSTEM PRIVATE ${SINTER_MLX_INCLUDE})
# Not for the C++ file, where <mlx/...> must mean MLX's own headers.
target_compile_options(sinter-mlx PRIVATE $<$<COMPILE_LANGUAGE:C>:-I${PROJECT_SOURCE_DIR}/backends>)
target_link_libraries(sinter-mlx PRIVATE ${SINTER_MLX_LIBRARY})
set_target_properties(sinter-mlx PROPERTIES CXX_STANDARD 20)
cmake_path(GET SINTER_MLX_LIBRARY PARENT_PATH mlx_folder)
set_property(TARGET sinter-mlx APPEND PROPERTY INSTALL_RPATH ${mlx_folder})
# The library was built with NDEBUG, on which its classes' layouts depend. The bridge only passes calls on.
set_source_files_properties(bridge.cpp PROPERTIES COMPILE_DEFINITIONS NDEBUG COMPILE_OPTIONS -O1)

if(NOT SINTER_OPTIONAL)
  message(STATUS "WebGPU is off: SINTER_OPTIONAL is off")
  return()
endif()
find_path(SINTER_WGPU_INCLUDE wgpu.h HINTS ${SINTER_DEPS}/webgpu/include PATH_SUFFIXES webgpu)
find_library(SINTER_WGPU_LIBRARY wgpu_native HINTS ${SINTER_DEPS}/webgpu/lib)
if(NOT SINTER_WGPU_INCLUDE OR NOT SINTER_WGPU_LIBRARY)
  message(STATUS "WebGPU is off: wgpu-native was not found; scripts/setup.sh webgpu gets it")
  return()
endif()

# One that scripts/setup.sh fetched goes beside the plug-in, away from the conda libraries that would hide the system's.
set(library ${SINTER_WGPU_LIBRARY})
cmake_path(IS_PREFIX SINTER_DEPS ${library} NORMALIZE fetched)
if(fetched)
  cmake_path(GET library FILENAME name)
  set(library ${PROJECT_BINARY_DIR}/${name})
  configure_file(${SINTER_WGPU_LIBRARY} ${library} COPYONLY)
  install(FILES ${library} DESTINATION ${CMAKE_INSTALL_LIBDIR}/sinter)
endif()

# The library has no soname, and its path must not become one.
add_library(wgpu_native SHARED IMPORTED GLOBAL)
set_target_properties(wgpu_native PROPERTIES IMPORTED_LOCATION ${library} IMPORTED_NO_SONAME ON
                                             INTERFACE_INCLUDE_DIRECTORIES ${SINTER_WGPU_INCLUDE})

sinter_embed_kernels(embedded_sources wgsl)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../emitter/*.c)
sinter_add_plugin(webgpu ${sources} ${embedded_sources})
target_include_directories(sinter-webgpu PRIVATE ..)
target_link_libraries(sinter-webgpu PRIVATE wgpu_native)
set_target_properties(sinter-webgpu PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)

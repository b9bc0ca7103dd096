# Shared objects: the library and its plug-ins.

# Hidden visibility alone would still export what C++ templates and static dependencies define.
function(sinter_export_public_symbols target)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_sn_*" LINKER:-dead_strip_dylibs)
    return()
  endif()
  set(map ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  # Threads keep destructors that point into the code, so dlclose must not unload it.
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--as-needed LINKER:-z,nodelete)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

# sinter_add_plugin(NAME SOURCES...) makes the target sinter-NAME. It is built beside libsinter.so and installed in the
# sinter/ folder beside it. A module is named .so on macOS too.
function(sinter_add_plugin name)
  add_library(sinter-${name} MODULE ${ARGN})
  target_link_libraries(sinter-${name} PRIVATE sinter_base)
  set_target_properties(sinter-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  sinter_export_public_symbols(sinter-${name})
  install(TARGETS sinter-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/sinter)
endfunction()

# Makes a C file of each kernels/NAME.ENDING, which defines `const char NAME_ENDING[]`, and sets `list` to those files.
function(sinter_embed_kernels list ending)
  file(GLOB sources CONFIGURE_DEPENDS kernels/*.${ending})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_${ending}.c)
    add_custom_command(OUTPUT ${output} DEPENDS ${source} ${script} COMMENT "Embedding ${name}.${ending}"
                       COMMAND ${CMAKE_COMMAND} -DINPUT=${source} -DOUTPUT=${output} -DNAME=${name}_${ending} -P ${script})
    list(APPEND outputs ${output})
  endforeach()
  set(${list} ${outputs} PARENT_SCOPE)
endfunction()

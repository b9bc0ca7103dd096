# Shared objects: the library and its plug-ins.

# Hidden visibility alone would still export what C++ templates and static dependencies define.
function(sinter_export_public_symbols target)
  set(map ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--as-needed)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

# sinter_add_plugin(NAME SOURCES...) makes the target sinter-NAME. It is built beside libsinter.so and installed in the
# sinter/ folder beside it.
function(sinter_add_plugin name)
  add_library(sinter-${name} MODULE ${ARGN})
  target_link_libraries(sinter-${name} PRIVATE sinter_base)
  set_target_properties(sinter-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  sinter_export_public_symbols(sinter-${name})
  install(TARGETS sinter-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/sinter)
endfunction()

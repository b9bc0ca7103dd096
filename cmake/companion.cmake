# A companion is a library of its own on the public API, such as the models: the C files below the calling folder, with
# its headers in include/sinter and a sinter-NAME.pc.in.

# sinter_add_companion_core(NAME) makes sinter_NAME_core. Tests link that beside `sinter_core`.
function(sinter_add_companion_core name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(sinter_${name}_core OBJECT ${sources})
  target_include_directories(sinter_${name}_core PUBLIC include ${PROJECT_SOURCE_DIR}/include
                                                 PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sinter_${name}_core PUBLIC m)
endfunction()

# Once the core has its dependencies, this makes and installs sinter_NAME, which everything else links, and its static form.
function(sinter_add_companion name)
  set(target sinter_${name})
  add_library(${target} SHARED)
  add_library(sinter::${name} ALIAS ${target})
  target_link_libraries(${target} PUBLIC sinter PRIVATE ${target}_core)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sinter-${name} EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  sinter_export_public_symbols(${target})

  sinter_add_static(${target}_static sinter-${name} ${target}_core)
  target_link_libraries(${target}_static INTERFACE sinter_static)
  target_include_directories(${target}_static INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

  install(TARGETS ${target} EXPORT sinter)
  install(DIRECTORY include/sinter TYPE INCLUDE)
  configure_file(sinter-${name}.pc.in sinter-${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sinter-${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The importers' code. Tests link this beside `sinter_core`; everything else links `sinter_import`.
file(GLOB_RECURSE import_sources CONFIGURE_DEPENDS *.c)
add_library(sinter_import_core OBJECT ${import_sources})
target_include_directories(sinter_import_core PUBLIC include ${PROJECT_SOURCE_DIR}/include
                                              PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sinter_import_core PUBLIC m)
sinter_use_optional(sinter_import_core JANSSON jansson.h jansson)
sinter_use_optional(sinter_import_core ZIP zip.h zip)
sinter_use_optional(sinter_import_core ZLIB zlib.h z) # libzip needs it in a static link
if(NOT SINTER_HAS_JANSSON OR NOT SINTER_HAS_ZIP)
  set_source_files_properties(torch/aliases.c torch/archive.c torch/nodes.c torch/sizes.c PROPERTIES HEADER_FILE_ONLY ON)
endif()

add_library(sinter_import SHARED)
add_library(sinter::import ALIAS sinter_import)
target_link_libraries(sinter_import PUBLIC sinter PRIVATE sinter_import_core)
target_include_directories(sinter_import PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(sinter_import PROPERTIES OUTPUT_NAME sinter-import EXPORT_NAME import VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sinter_export_public_symbols(sinter_import)

sinter_add_static(sinter_import_static sinter-import sinter_import_core)
target_link_libraries(sinter_import_static INTERFACE sinter_static)
target_include_directories(sinter_import_static INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

install(TARGETS sinter_import EXPORT sinter)
install(DIRECTORY include/sinter TYPE INCLUDE)
configure_file(sinter-import.pc.in sinter-import.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sinter-import.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

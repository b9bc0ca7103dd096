# The models' code. Tests link this beside `sinter_core`; everything else links `sinter_models`.
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS *.c)
add_library(sinter_models_core OBJECT ${model_sources})
target_include_directories(sinter_models_core PUBLIC include ${PROJECT_SOURCE_DIR}/include
                                              PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sinter_models_core PUBLIC m)
sinter_use_optional(sinter_models_core JANSSON jansson.h jansson)
sinter_use_optional(sinter_models_core ONIGURUMA oniguruma.h onig)
sinter_use_optional(sinter_models_core UTF8PROC utf8proc.h utf8proc)

add_library(sinter_models SHARED)
add_library(sinter::models ALIAS sinter_models)
target_link_libraries(sinter_models PUBLIC sinter PRIVATE sinter_models_core)
target_include_directories(sinter_models PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(sinter_models PROPERTIES OUTPUT_NAME sinter-models EXPORT_NAME models VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sinter_export_public_symbols(sinter_models)

sinter_add_static(sinter_models_static sinter-models sinter_models_core)
target_link_libraries(sinter_models_static INTERFACE sinter_static)
target_include_directories(sinter_models_static INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

install(TARGETS sinter_models EXPORT sinter)
install(DIRECTORY include/sinter TYPE INCLUDE)
configure_file(sinter-models.pc.in sinter-models.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sinter-models.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

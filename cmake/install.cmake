# The library, its headers, sinter.pc and the CMake package. All find each other by relative paths, so an installed
# tree can be moved. The tool and the plug-ins have their own rules.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path/${bin_to_lib}")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
endif()

install(TARGETS sinter EXPORT sinter)
install(DIRECTORY include/sinter TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sinter)
install(EXPORT sinter NAMESPACE sinter:: FILE sinter-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(sinter-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sinter-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
install(FILES ${PROJECT_BINARY_DIR}/sinter.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

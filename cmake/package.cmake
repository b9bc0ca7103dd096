# CPack: a source archive and a .deb.
set(CPACK_PACKAGE_CONTACT "The Sinter authors")
set(CPACK_PACKAGE_DESCRIPTION "A library for training and running neural networks on CPUs and GPUs, with its headers and tool.")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME sinter-${PROJECT_VERSION})
string(REGEX REPLACE "([][+.*?()^$])" "\\\\\\1" root ${PROJECT_SOURCE_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${root}/build[^/]*/" "^${root}/\\.(git(/|$)|[a-z]*_?cache/)" /__pycache__/)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
# These are opened at run time.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdnnl2 | libdnnl3, liblapacke, libopenblas0-openmp, libsndfile1, libmpg123-0, libvulkan1, libcurl4, libssl3, ca-certificates")
# The component `mlx` is left out: that plug-in needs the very library that it was built with, which Debian lacks.
include(CPack)
file(APPEND ${CPACK_OUTPUT_CONFIG_FILE} "set(CPACK_INSTALL_CMAKE_PROJECTS \"${PROJECT_BINARY_DIR};sinter;Unspecified;/\")\n")

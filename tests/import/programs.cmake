# Every program of this folder links the importers, and may include their inner headers.
get_property(programs DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER programs INCLUDE REGEX "^import_")
foreach(program ${programs})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/import ${PROJECT_SOURCE_DIR}/import/include)
  if(NOT program STREQUAL "import_helpers")
    target_link_libraries(${program} PRIVATE sinter_import_core)
  endif()
endforeach()

# Every program of this folder links the importers, and may include their inner headers.
get_property(programs DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER programs INCLUDE REGEX "^import_")
foreach(program ${programs})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/import ${PROJECT_SOURCE_DIR}/import/include)
  if(NOT program STREQUAL "import_helpers")
    target_link_libraries(${program} PRIVATE sinter_import_core)
  endif()
endforeach()

# ONNX's node tests are made by its Python package, and never kept in the source tree.
set(onnx_packages ${SINTER_DEPS}/onnx/packages)
if(EXISTS ${onnx_packages})
  add_custom_command(OUTPUT onnx_cases/cases DEPENDS import/onnx_cases.py import/onnx_variants.py ${onnx_packages}
                     COMMAND ${SINTER_DEPS}/onnx/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/import/onnx_cases.py onnx_cases)
  add_custom_target(onnx_cases DEPENDS onnx_cases/cases)
  add_dependencies(import_onnx_nodes onnx_cases)
endif()
target_link_libraries(import_export PRIVATE sinter_models_core)

# What tests/interop/imported.py drives.
add_executable(imported_probe interop/imported_probe.c)
target_link_libraries(imported_probe PRIVATE sinter_import Threads::Threads m)

# The node tests compile a kernel or more for each case, so CUDA runs a share of them.
list(REMOVE_ITEM cuda_runs import_onnx_nodes)
list(APPEND cuda_runs "import_onnx_nodes|import_onnx_nodes|SINTER_TEST_SHARD=0/4")

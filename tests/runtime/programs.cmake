# Faulty plug-ins. The first has no path to the second, which it needs.
add_library(plugin_of_other_version MODULE ${CMAKE_CURRENT_LIST_DIR}/plugins/other_version.c)
add_library(needed_by_plugin SHARED ${CMAKE_CURRENT_LIST_DIR}/plugins/needed.c)
target_link_libraries(plugin_of_other_version PRIVATE needed_by_plugin sinter_base)
set_target_properties(plugin_of_other_version PROPERTIES SKIP_BUILD_RPATH ON)
add_dependencies(runtime_plugins plugin_of_other_version)
target_compile_definitions(runtime_plugins PRIVATE OTHER_VERSION="$<TARGET_FILE:plugin_of_other_version>"
                                                   NEEDED_LIBRARY="$<TARGET_FILE:needed_by_plugin>")

# These choose their devices themselves.
foreach(device cuda webgpu mlx)
  list(REMOVE_ITEM ${device}_runs runtime_plugins runtime_pairs)
endforeach()

# Every program of this folder links the models.
get_property(programs DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(FILTER programs INCLUDE REGEX "^models_")
foreach(program ${programs})
  if(program STREQUAL "models_helpers")
    target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/models/include)
    target_compile_definitions(${program} PRIVATE $<TARGET_PROPERTY:sinter_models_core,INTERFACE_COMPILE_DEFINITIONS>)
  else()
    target_link_libraries(${program} PRIVATE sinter_models_core)
  endif()
endforeach()

# What tests/interop/models.py drives.
add_executable(model_probe interop/model_probe.c)
target_link_libraries(model_probe PRIVATE sinter_models)

# Drivers do not survive a failed allocation.
foreach(device cuda webgpu mlx)
  list(REMOVE_ITEM ${device}_runs models_scarce_memory)
endforeach()

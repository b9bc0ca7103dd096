# Each tests/FOLDER/test_NAME.c is a program, built with the other C files in its folder and those in tests/support.
# A folder whose programs need more says so in a file named programs.cmake.
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB test_mains CONFIGURE_DEPENDS */test_*.c)
file(GLOB folder_settings CONFIGURE_DEPENDS */programs.cmake)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE})
target_link_libraries(test_support PUBLIC sinter_core ${CMOCKA_LIBRARY})
target_compile_definitions(test_support PUBLIC TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

foreach(device cuda webgpu mlx)
  if(NOT TARGET sinter-${device})
    list(FILTER test_mains EXCLUDE REGEX "/tests/${device}/[^/]*$")
    list(FILTER folder_settings EXCLUDE REGEX "/tests/${device}/[^/]*$")
  endif()
endforeach()

if(APPLE)
  message(STATUS "The tests of running out of memory, of saving folders and of resuming are off: they need GNU ld's --wrap and inotify")
  list(FILTER test_mains EXCLUDE REGEX "/test_([a-z_]*out_of_memory|folder|resume)\\.c$")
endif()

# Programs run side by side, so their idle threads must not spin. Kernels are cached in the build folder.
# No test may fetch a model.
# gcc 12's LeakSanitizer can misjudge the bounds of a loaded library's thread-local block and crash, unless it is told
# not to track those blocks.
set(test_environment SINTER_PLUGIN_PATH=set:${PROJECT_BINARY_DIR} OMP_WAIT_POLICY=set:passive HF_HUB_OFFLINE=set:1
                     SINTER_CACHE_DIR=set:${CMAKE_CURRENT_BINARY_DIR}/cache NODEVICE_SELECT=set:1
                     MESA_SHADER_CACHE_DIR=set:${CMAKE_CURRENT_BINARY_DIR}/cache/mesa UBSAN_OPTIONS=set:print_stacktrace=1
                     ASAN_OPTIONS=set:allocator_may_return_null=1:protect_shadow_gap=0:intercept_tls_get_addr=0)
if(SINTER_NVRTC_LIBRARY)
  cmake_path(GET SINTER_NVRTC_LIBRARY PARENT_PATH nvrtc_folder)
  list(APPEND test_environment LD_LIBRARY_PATH=path_list_prepend:${nvrtc_folder})
endif()

foreach(main ${test_mains})
  cmake_path(GET main PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  cmake_path(GET main STEM name)
  string(REGEX REPLACE "^test_" "${group}_" name ${name})
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  if(helpers AND NOT TARGET ${group}_helpers)
    add_library(${group}_helpers STATIC ${helpers})
    target_link_libraries(${group}_helpers PUBLIC test_support)
  endif()
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:${group}_helpers> test_support)
  if(name MATCHES "_out_of_memory$")
    target_link_options(${name} PRIVATE -Wl,--wrap=block_take,--wrap=slot_take,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  if(NOT group MATCHES "^(base|cpu|webgpu|mlx)$")
    list(APPEND device_programs ${name})
  endif()
endforeach()

# The plain runs use the fastest instruction set. One that the processor lacks is skipped.
set(slower_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND slower_sets avx2)
endif()

# What runs on each plug-in's device; a programs.cmake may change these lists. An entry is a program's name, or
# NAME|PROGRAM|VARIABLE=VALUE|... for a run with settings of its own.
foreach(device cuda webgpu mlx)
  set(${device}_runs ${device_programs})
endforeach()

foreach(settings ${folder_settings})
  include(${settings})
endforeach()

set(linked_together $<TARGET_FILE:sinter_base> $<TARGET_FILE:sinter_core> $<TARGET_OBJECTS:sinter_import_core>
                    $<TARGET_OBJECTS:sinter_models_core>)
add_custom_command(OUTPUT names_checked COMMAND_EXPAND_LISTS COMMENT "Checking that no global name is defined twice"
                   COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-names.sh ${CMAKE_NM} ${linked_together}
                   COMMAND ${CMAKE_COMMAND} -E touch names_checked
                   DEPENDS sinter_base sinter_core sinter_import_core sinter_models_core ${linked_together})
add_custom_target(global_names ALL DEPENDS names_checked)

add_test(NAME public_headers COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-headers.sh ${CMAKE_C_COMPILER}
                                     ${CMAKE_CXX_COMPILER})
add_test(NAME exported_symbols COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-exports.sh $<TARGET_FILE:sinter>
                                       ${CMAKE_C_COMPILER})

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT_MODIFICATION ${test_environment})

add_executable(probe_device probe_device.c)
target_link_libraries(probe_device PRIVATE test_support)
configure_file(other_devices.cmake.in other_devices.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/other_devices.cmake)

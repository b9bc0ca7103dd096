# sinter_add_static(TARGET FILE_NAME PARTS...) makes libFILE_NAME.a of static or object libraries. They are first linked
# into one object whose hidden symbols are made local, so that none of their inner names can clash with a program's.
function(sinter_add_static target file_name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${file_name}.o)
  foreach(part ${ARGN})
    get_target_property(type ${part} TYPE)
    if(type STREQUAL OBJECT_LIBRARY)
      list(APPEND inputs $<TARGET_OBJECTS:${part}>)
    else()
      list(APPEND inputs $<TARGET_FILE:${part}>)
    endif()
    get_property(needed TARGET ${part} PROPERTY SINTER_SYSTEM_LIBRARIES)
    list(APPEND libraries ${needed})
  endforeach()
  if(APPLE) # its linker makes them local by itself
    set(commands COMMAND ${CMAKE_LINKER} -r -all_load ${inputs} -o ${object})
  else()
    set(commands COMMAND ${CMAKE_LINKER} -r --whole-archive ${inputs} -o ${object}
                 COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object})
  endif()
  add_custom_command(OUTPUT ${object} ${commands} DEPENDS ${ARGN} ${inputs} COMMAND_EXPAND_LISTS
                     COMMENT "Linking ${file_name}.o")

  add_library(${target} STATIC ${object})
  string(REGEX REPLACE "^sinter_" "" exported ${target})
  add_library(sinter::${exported} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name} EXPORT_NAME ${exported} LINKER_LANGUAGE C
                                             ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  list(APPEND libraries pthread m ${CMAKE_DL_LIBS})
  list(REMOVE_DUPLICATES libraries)
  target_link_libraries(${target} INTERFACE ${libraries})
  install(TARGETS ${target} EXPORT sinter)
  # For the .pc file.
  list(TRANSFORM libraries PREPEND -l)
  list(JOIN libraries " " flags)
  set(static_flags ${flags} PARENT_SCOPE)
endfunction()

sinter_add_companion_core(import)
sinter_use_optional(sinter_import_core JANSSON jansson.h jansson)
sinter_use_optional(sinter_import_core ZIP zip.h zip)
sinter_use_optional(sinter_import_core ZLIB zlib.h z) # libzip needs it in a static link
if(NOT SINTER_HAS_JANSSON OR NOT SINTER_HAS_ZIP)
  set_source_files_properties(torch/aliases.c torch/archive.c torch/nodes.c torch/sizes.c PROPERTIES HEADER_FILE_ONLY ON)
endif()
sinter_add_companion(import)

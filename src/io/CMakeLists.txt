sinter_use_optional(sinter_core JANSSON jansson.h jansson)
sinter_use_optional(sinter_core ZLIB zlib.h z)
sinter_use_optional(sinter_core ZIP zip.h zip)

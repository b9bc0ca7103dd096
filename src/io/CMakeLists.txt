sinter_use_optional(sinter_core JANSSON jansson.h jansson)
sinter_use_optional(sinter_core TURBOJPEG turbojpeg.h turbojpeg)
sinter_use_optional(sinter_core SPNG spng.h spng)
sinter_use_optional(sinter_core WEBP webp/decode.h webp)
sinter_use_optional(sinter_core ZIP zip.h zip)
sinter_use_optional(sinter_core ZLIB zlib.h z) # after those that use it, for a static link
sinter_use_optional(sinter_core DLPACK dlpack/dlpack.h "")
# These two are opened on first use, so only their headers are needed.
sinter_use_optional(sinter_core SNDFILE sndfile.h "")
sinter_use_optional(sinter_core MPG123 mpg123.h "")
if(APPLE) # elsewhere it is part of the C library
  target_link_libraries(sinter_core PUBLIC iconv)
endif()

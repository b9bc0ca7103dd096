/* On macOS every C file starts with this, which supplies the few calls of glibc's that the project uses. */
#ifndef SINTER_MACOS_H
#define SINTER_MACOS_H

#include <string.h>
#include <xlocale.h>

/* macOS does not translate its messages. */
static inline const char *strerrordesc_np(int code) { return strerror(code); }

static inline void *mempcpy(void *to, const void *from, size_t bytes) {
  return (char *)memcpy(to, from, bytes) + bytes;
}

#endif

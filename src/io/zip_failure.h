/* libzip's errors as ours. */
#ifndef SINTER_IO_ZIP_FAILURE_H
#define SINTER_IO_ZIP_FAILURE_H

#ifdef SINTER_HAS_ZIP
#include "io/common.h"

#include <errno.h>
#include <zip.h>

/* libzip reports some failed allocations as damage, so errno is cleared before it is used and consulted here. `format`
 * is what the file should be, with its article. */
static inline sn_status zip_failure(zip_error_t *error, const char *format) {
  int code = zip_error_code_zip(error);
  if (code == ZIP_ER_MEMORY || errno == ENOMEM) return sn_fail(SN_ERROR_MEMORY, "out of host memory in libzip");
  if (code == ZIP_ER_NOZIP) return sn_fail(SN_ERROR_FILE, "cut off, or not %s file: it has no zip directory", format);
  return sn_fail(SN_ERROR_FILE, "the zip archive is damaged or unusable: %s", zip_error_strerror(error));
}
#endif

#endif

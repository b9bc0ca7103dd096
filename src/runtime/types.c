/* The functions of <sinter/types.h>. */
#include "base/dtype.h"
#include "base/error.h"

size_t sn_dtype_size(sn_dtype dtype) { return dtype_has_row(dtype) ? dtype_size(dtype) : 0; }
const char *sn_dtype_name(sn_dtype dtype) { return dtype_name(dtype); }
bool sn_dtype_is_float(sn_dtype dtype) { return dtype_is_float(dtype); }
bool sn_dtype_is_integer(sn_dtype dtype) { return dtype_is_integer(dtype); }
bool sn_dtype_is_complex(sn_dtype dtype) { return dtype_is_complex(dtype); }

const char *sn_last_error(void) { return error_text(); }
sn_status sn_last_status(void) { return error_status(); }

sn_status sn_fail(sn_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status, format ? format : "", arguments);
  va_end(arguments);
  return status;
}

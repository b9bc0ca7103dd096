/* NumPy's array format, for files of their own and for the members of an npz archive. */
#ifndef SINTER_IO_NPY_H
#define SINTER_IO_NPY_H

#include "io/input.h"

/* Both give NULL on failure. The bytes are from malloc. */
sn_tensor *npy_read(sn_device *device, input_stream *stream);
char *npy_bytes(sn_tensor *x, size_t *size);

#endif

/* One file that torch.save wrote. Opening reads the pickle and checks every tensor against the file; a tensor's values
 * are read only when it is asked for. Threads may share it. */
#ifndef SINTER_IO_PYTORCH_PYTORCH_H
#define SINTER_IO_PYTORCH_PYTORCH_H

#include "io/input.h"
#include "io/pytorch/contents.h"

typedef struct pytorch_file pytorch_file;

/* Whether a file that begins with these bytes is a zip archive or a pickle. */
bool pytorch_may_be(const unsigned char start[4]);
/* The plain values go to `metadata`. NULL on failure. */
pytorch_file *pytorch_open(const input_file *file, sn_dict *metadata);
void pytorch_close(pytorch_file *p);
const pytorch_tensors *pytorch_tensors_of(const pytorch_file *p);
/* `file` is the one that was opened, or the same opened again. NULL on failure. */
sn_tensor *pytorch_read(const pytorch_file *p, const input_file *file, sn_device *device, const pytorch_tensor *t);

#endif

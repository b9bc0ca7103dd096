/* What sinter inspect shows of a GGUF file. */
#ifndef SINTER_CLI_INSPECT_GGUF_H
#define SINTER_CLI_INSPECT_GGUF_H

#include <sinter/gguf.h>

/* Without `values`, a long list is shown by its length alone. */
sn_status show_gguf(sn_device *device, const char *path, bool json, bool values);

#endif

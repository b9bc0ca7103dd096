/* Storage that is shared with the caller, whatever the back end calls its memory. */
#ifndef SINTER_OPS_FOREIGN_H
#define SINTER_OPS_FOREIGN_H

#include <sinter/types.h>

/* Whether the device's memory is known by addresses. */
bool check_addresses(const char *op, const sn_device *device);
/* sn_wrap after its checks. If the device is NULL, as after a failed check, it gives the last error. */
sn_tensor *wrap_memory(sn_device *device, void *memory, const sn_dims *shape, sn_dtype dtype,
                       void (*release)(void *context), void *context);
/* sn_export after its checks. `*memory` is NULL for an empty tensor. */
sn_tensor *lend_memory(sn_tensor *x, void **memory, int64_t *offset);

#endif

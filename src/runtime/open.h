/* Opening and closing devices, and the rest of <sinter/device.h>. */
#ifndef SINTER_RUNTIME_OPEN_H
#define SINTER_RUNTIME_OPEN_H

#include "runtime/device.h"

/* A new device on objects that the host has made, for a back end that has `adopt`. NULL with the error set. */
sn_device *device_adopt(const char *kind, void *const *natives);

#endif

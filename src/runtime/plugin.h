/* Loading back ends. */
#ifndef SINTER_RUNTIME_PLUGIN_H
#define SINTER_RUNTIME_PLUGIN_H

#include "interface/backend.h"

/* The table of the back end `name`, loading its plug-in if need be. NULL with the error set. */
const backend *backend_load(const char *name);

#endif

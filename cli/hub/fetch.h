/* A whole model from the hub into the cache. Only this folder of the project uses the network. */
#ifndef SINTER_CLI_HUB_FETCH_H
#define SINTER_CLI_HUB_FETCH_H

/* Brings the cache up to the main branch of `name`, with progress on stderr, and returns the model's folder or GGUF
 * file from malloc. Offline, it only looks in the cache. NULL on failure, with SN_ERROR_ARGUMENT if `name` is not a
 * name. */
char *fetch_model(const char *name);

#endif

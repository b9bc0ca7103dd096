/* One file from the hub into its blob, with resuming, progress and a checksum. */
#ifndef SINTER_CLI_HUB_DOWNLOAD_H
#define SINTER_CLI_HUB_DOWNLOAD_H

#include "hub/cache.h"
#include "hub/http.h"

/* The caller holds the blob's lock. After a failure the blob is as it was, and what arrived is kept for the next try
 * unless it is known to be wrong. */
sn_status download_blob(http_client *client, const char *url, const cached_model *model, const hub_file *file);

#endif

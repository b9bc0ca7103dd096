/* The hub's checksums, from OpenSSL's libcrypto, which is opened on first use. */
#ifndef SINTER_CLI_HUB_DIGEST_H
#define SINTER_CLI_HUB_DIGEST_H

#include "hub/listing.h"

/* Call it before file_matches. */
sn_status open_digests(void);
/* Sets `*matches` to whether `path` is there, with the size and the checksum of `file`. */
sn_status file_matches(const char *path, const hub_file *file, bool *matches);

#endif

/* Compiled kernels on disk. The cache only ever saves time: whatever goes wrong with it is a miss. */
#ifndef SINTER_CUDA_DISK_CACHE_H
#define SINTER_CUDA_DISK_CACHE_H

#include "cuda/compile/compiler.h"

#include <stdatomic.h>

typedef struct {
  int folder; /* a descriptor, or -1 if there is no cache */
  int64_t limit_bytes;
  _Atomic uint64_t writes;
} disk_cache;

/* Uses "cuda" under $SINTER_CACHE_DIR, $XDG_CACHE_HOME/sinter or ~/.cache/sinter. Its files are run as code, so a
 * folder that is another user's, or that others may write to, is not used. */
void disk_cache_open(disk_cache *cache);
void disk_cache_close(disk_cache *cache);

bool disk_cache_read(const disk_cache *cache, const char *key, machine_code *code);
/* Now and then also removes the entries longest unused, if the limit is passed. */
void disk_cache_write(disk_cache *cache, const char *key, const machine_code *code);

#endif

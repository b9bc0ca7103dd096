/* Writing to the cache of Hugging Face's client. A model's folder there holds:
 *
 *   blobs/CHECKSUM             a whole file, which has been checked
 *   blobs/CHECKSUM.incomplete  the beginning of one
 *   snapshots/COMMIT/PATH      a relative link to a blob
 *   refs/main                  the commit that was fetched last
 *
 * Each blob has a lock under CACHE/.locks, which the Python client takes too. All else appears by a rename, so a reader
 * needs no lock, and a process may die at any point. */
#ifndef SINTER_CLI_HUB_CACHE_H
#define SINTER_CLI_HUB_CACHE_H

#include "hub/listing.h"
#include "train/folder.h"

typedef struct {
  const char *folder; /* from sn_model_cache_folder */
  char commit[COMMIT_LENGTH + 1];
} cached_model;

path_text blob_path(const cached_model *model, const hub_file *file);
path_text partial_path(const cached_model *model, const hub_file *file);
path_text snapshot_folder(const cached_model *model);
path_text snapshot_path(const cached_model *model, const hub_file *file);

sn_status cache_make_folders(const cached_model *model);
/* Waits until no other process writes this blob. Returns a descriptor whose closing unlocks it, or -1. */
int cache_lock(const cached_model *model, const hub_file *file);
/* Puts the blob into the snapshot. The caller holds its lock. */
sn_status cache_link(const cached_model *model, const hub_file *file);
/* Makes the snapshot the one that the model's name stands for. */
sn_status cache_set_main(const cached_model *model);

/* Fails with "cannot ACTION PATH" and the text of errno. */
sn_status fail_on_file(const char *action, const char *path);
/* A line on stderr about a file, whose name came from the server and is made safe for a terminal. */
void say_of_file(const hub_file *file, const char *format, ...) SN_PRINTF(2, 3);

#endif

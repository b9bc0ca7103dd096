/* Writing a file so that its name always stands for the old contents or the whole new ones. */
#ifndef SINTER_IO_OUTPUT_H
#define SINTER_IO_OUTPUT_H

#include "io/common.h"

#include <sys/stat.h>

typedef struct {
  const char *path;
  char *partial_path; /* PATH.partial-PROCESS-NUMBER */
  int descriptor;
  uint64_t position; /* of the next write */
} output_file;

/* Whatever the outcome, output_finish must follow. */
sn_status output_open(output_file *file, const char *path);
sn_status output_write(output_file *file, const void *bytes, size_t size);
/* If `status` is SN_OK, syncs the file and gives it its name; otherwise removes it. A failure gets the path in front.
 */
sn_status output_finish(output_file *file, sn_status status);

/* For saves of one file and of several. A path starts from the descriptor `folder`, which may be AT_FDCWD. */

/* Refuses a target that may not be replaced. The mode in `*old` is 0 if there is none yet. */
sn_status output_check_target(int folder, const char *path, struct stat *old);
/* Gives a new file the owner and the permissions of the one that it replaces. */
void output_inherit(int descriptor, const struct stat *old);
/* Makes renames last through a power cut. Not every file system can, and the files are whole either way. */
void output_sync_folder(int folder, const char *path);

#endif

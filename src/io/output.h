/* Writing a file so that its name always stands for the old contents or the whole new ones. */
#ifndef SINTER_IO_OUTPUT_H
#define SINTER_IO_OUTPUT_H

#include "io/common.h"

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

#endif

/* The zip archive of a PyTorch file. All its records are in one folder, which their names here leave out. Threads may
 * share it. */
#ifndef SINTER_IO_PYTORCH_ARCHIVE_H
#define SINTER_IO_PYTORCH_ARCHIVE_H

#include "io/input.h"

typedef struct archive archive;

typedef struct {
  uint64_t index, size;
  bool compressed; /* so reading a part means reading all before it */
} archive_record;

/* NULL on failure. The archive does not keep `file`, so each read is given that or the same file opened again. */
archive *records_open(const input_file *file);
void records_close(archive *a);
/* Whether there is such a record. */
bool records_find(archive *a, const char *folder, const char *name, archive_record *record);
/* A part that lies inside the record, in memory from malloc. Reading a whole record verifies its checksum. NULL on
 * failure. */
char *records_read(archive *a, const input_file *file, uint64_t index, uint64_t offset, uint64_t size);

#endif

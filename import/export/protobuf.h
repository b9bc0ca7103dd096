/* Writing protobuf's wire format into memory. After a failure every call does nothing, so one check at the end is
 * enough.
 */
#ifndef SINTER_IMPORT_EXPORT_PROTOBUF_H
#define SINTER_IMPORT_EXPORT_PROTOBUF_H

#include <sinter/sinter.h>

typedef struct {
  char *bytes; /* for free() */
  size_t size, capacity;
  sn_status status; /* of the first failure, whose text is the thread's last error */
} proto_writer;

void proto_put_integer(proto_writer *out, int field, int64_t number);
void proto_put_float(proto_writer *out, int field, float number);
void proto_put_text(proto_writer *out, int field, const char *text);
/* Room for a field of `size` bytes, valid until the next call. NULL on failure. */
void *proto_put_room(proto_writer *out, int field, size_t size);
/* A message holds what is put until its end, which takes what its beginning returned. */
size_t proto_begin_message(proto_writer *out, int field);
void proto_end_message(proto_writer *out, size_t start);

#endif

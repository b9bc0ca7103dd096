/* Protobuf's wire format, read from a file through a small window. A field that holds bytes is only a range of the
 * file, so weights are passed over, and read later straight into their tensors. The first failure sets the thread's
 * error and stays in the file's status; every read after it finds nothing. */
#ifndef SINTER_IMPORT_ONNX_WIRE_H
#define SINTER_IMPORT_ONNX_WIRE_H

#include "text/file_stamp.h"

typedef struct {
  int descriptor;
  file_stamp stamp;
  sn_status status;
  uint64_t window_start, window_size;
  uint8_t window[1 << 14];
} wire_file;

/* The bytes from `at` up to `end`. */
typedef struct {
  uint64_t at, end;
} wire_span;

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } wire_type;

typedef struct {
  uint64_t number;
  wire_type type;
  uint64_t value;  /* of a number; a float's bits */
  wire_span bytes; /* of WIRE_BYTES, or where the number is written */
} wire_field;

/* Opens a regular file. Close it whatever the outcome. */
sn_status wire_open(wire_file *file, const char *path);
void wire_close(wire_file *file);
/* Fails if the file has been written to since it was opened. */
sn_status wire_check_unchanged(wire_file *file);
/* Records that the file is damaged near a byte, and returns false. */
bool wire_damaged(wire_file *file, uint64_t at, const char *why);

/* These take one thing from the front of a span. They return false at its end and on failure. */
bool wire_next_field(wire_file *file, wire_span *message, wire_field *field);
bool wire_next_number(wire_file *file, wire_span *numbers, wire_type type, uint64_t *value);

bool wire_copy(wire_file *file, wire_span bytes, void *out);

#endif

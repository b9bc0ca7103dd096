/* Python's pickle format, protocols 2 to 5, read as data. Where Python would import a name and call it, this notes the
 * name and the arguments, and leaves their meaning to the caller. Values may be shared, and may contain themselves. */
#ifndef SINTER_IO_PYTORCH_PICKLE_H
#define SINTER_IO_PYTORCH_PICKLE_H

#include "io/common.h"

enum { PICKLE_MAX_BYTES = 64 << 20, PICKLE_MAX_VALUES = 1 << 22 };

typedef enum {
  PICKLE_NONE,
  PICKLE_BOOL,
  PICKLE_INTEGER,
  PICKLE_REAL,
  PICKLE_TEXT,
  PICKLE_BYTES,     /* or an integer of more than 64 bits; the content is not kept */
  PICKLE_LIST,      /* or a tuple or a set */
  PICKLE_DICT,      /* the items are keys and values in turn */
  PICKLE_NAME,      /* of a class or a function, as "module.name" */
  PICKLE_CALL,      /* the items are those that were then set in its result, as for a dict */
  PICKLE_PERSISTENT /* a reference to something outside the pickle, which `arguments` identifies */
} pickle_kind;

typedef struct pickle_value pickle_value;

typedef struct {
  pickle_value **at;
  size_t count, capacity;
} pickle_list;

struct pickle_value {
  pickle_kind kind;
  union {
    int64_t integer;
    double real;
    const pickle_value *callee; /* a name */
  };
  const pickle_value *arguments, *state; /* `state` is optional */
  pickle_list items;
  pickle_value *older;
  char text[]; /* empty unless it is a text or a name */
};

typedef struct {
  bool (*allows)(const char *name); /* any other name is refused as soon as it is met */
  pickle_value *newest;
  size_t value_count;
  bool ran_out; /* the last failure was for want of more bytes */
} pickle_reader;

/* Reads one pickle that begins at `*position`, and moves that past it. The value belongs to the reader. NULL on
 * failure. */
const pickle_value *pickle_read(pickle_reader *reader, const char *bytes, size_t size, size_t *position);
/* Frees the values, and leaves the reader ready for more. */
void pickle_clear(pickle_reader *reader);

#endif

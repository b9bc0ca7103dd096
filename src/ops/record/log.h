/* The log that sn_capture keeps of the ops that are recorded. Recording goes on as usual, and each op adds an entry
 * that names its inputs' entries. A composite op that describes itself adds one after those of its parts, and since
 * later ops refer to the latest entry of a value, the parts drop out as unused. */
#ifndef SINTER_OPS_LOG_H
#define SINTER_OPS_LOG_H

#include "graph/tracing.h"

#include <sinter/capture.h>

enum { LOG_MAX_ATTRIBUTES = 6 };

typedef struct {
  const char *name;
  sn_attribute attributes[LOG_MAX_ATTRIBUTES]; /* up to the first without a name */
  const char *label;
} op_description;

typedef struct {
  node *value;       /* held */
  sn_captured_op op; /* its inputs and attributes are owned */
} logged_op;

struct op_log {
  ARRAY(logged_op) entries;
  size_t *latest, capacity; /* an open-addressed table: one more than the place of each node's latest entry */
};

#define WHOLE_ATTRIBUTE(text, number) ((sn_attribute){text, .whole = {1, {number}}})

/* NULL outside a capture. */
static inline op_log *log_now(void) {
  const tracing *open = tracing_now();
  return open ? open->log : NULL;
}

/* These are for inside a capture, which fails if they do. */

/* For a node that has just been made, and not yet evaluated. */
void log_primitive(node *value);
/* Says that `result` is this op of the `inputs`, of which any may be NULL. An error is passed over. */
void log_op(const op_description *what, const sn_tensor *result, sn_tensor *const *inputs, size_t count);

/* The place of the latest entry for the value, or SN_NO_INPUT. */
size_t log_find(const op_log *log, const node *value);
/* The same, but adds an entry for a value that has none. SN_NO_INPUT with the error set. */
size_t log_place(op_log *log, node *value);
void log_free(op_log *log);

#endif

/* What an op sees while it runs. An op records ordinary Sinter ops, and needs no checks and no releases:
 *
 *   static sn_tensor *softmax(import_call *call) {
 *     return sn_softmax(input_tensor(call, 0), (int)attribute_integer(call, "axis", -1));
 *   }
 *
 * It runs in a scope of its own. The call remembers the first failure, such as an input of the wrong kind, after which
 * these functions give harmless stand-ins and the outputs are ignored. An output that is an error tensor fails it too.
 */
#ifndef SINTER_IMPORT_CALL_H
#define SINTER_IMPORT_CALL_H

#include "graph/model.h"

typedef struct import_run import_run;

struct import_call {
  const import_model *model;
  const import_node *node;
  sn_device *device; /* where the module is now */
  /* node->output_count of them, and at least one. They start as none, and may be any values, the inputs included. */
  import_value *outputs;
  import_run *run;
};

/* Makes the call fail, unless it already has. The error gets the node's name. Returns an error tensor. */
sn_tensor *call_fail(import_call *call, sn_status status, const char *format, ...) SN_PRINTF(3, 4);
/* Makes it fail with the last error unless `status` is SN_OK, and says whether it still is sound. */
bool call_check(import_call *call, sn_status status);
bool call_is_sound(const import_call *call);

/* Whether the node's module is in training mode. An op that asks is OP_VARIES. */
bool call_is_training(const import_call *call);
/* The dtype to use where the file names `dtype`. They differ once the module has been cast, as to f64. */
sn_dtype call_dtype(const import_call *call, sn_dtype dtype);

/* None past the last. */
const import_value *call_input(const import_call *call, size_t index);
static inline size_t call_input_count(const import_call *call) { return call->node->input_count; }
static inline bool has_input(const import_call *call, size_t i) { return call_input(call, i)->kind != VALUE_NONE; }
/* None if there is no such attribute. */
const import_value *call_attribute(const import_call *call, const char *name);
/* Whether anything uses that output. One that is wanted and left as none is absent to those who use it. */
static inline bool wants_output(const import_call *call, size_t index) {
  return index < call->node->output_count && call->node->outputs[index] != NO_VALUE;
}
/* These do nothing past the last output. */
static inline void set_output(import_call *call, size_t index, import_value value) {
  if (index < call->node->output_count) call->outputs[index] = value;
}
static inline void set_output_tensor(import_call *call, size_t index, sn_tensor *x) {
  set_output(call, index, value_of_tensor(x));
}

/* Conversions. A host value becomes a tensor as needed. A tensor is read to give a host value, which waits for the
 * device, and fails inside sn_compile. */

sn_tensor *as_tensor(import_call *call, const import_value *v);
/* A number or an array; on failure an empty array. */
import_value as_host(import_call *call, const import_value *v);
/* Of a value with one element, or `absent` of none. */
int64_t as_integer(import_call *call, const import_value *v, int64_t absent);
double as_real(import_call *call, const import_value *v, double absent);
/* The elements, or a list's items: at most SN_MAX_RANK. None gives an empty list. */
sn_dims as_dims(import_call *call, const import_value *v);
/* `absent` of none. */
const char *as_text(import_call *call, const import_value *v, const char *absent);
/* A list's items as tensors, with NULL for none. Never NULL; on failure `*count` is 0. */
sn_tensor **as_tensors(import_call *call, const import_value *v, size_t *count);

static inline sn_tensor *input_tensor(import_call *call, size_t i) { return as_tensor(call, call_input(call, i)); }
/* NULL if it is absent. */
static inline sn_tensor *optional_tensor(import_call *call, size_t i) {
  return has_input(call, i) ? input_tensor(call, i) : NULL;
}
static inline int64_t input_integer(import_call *call, size_t i, int64_t absent) {
  return as_integer(call, call_input(call, i), absent);
}
static inline double input_real(import_call *call, size_t i, double absent) {
  return as_real(call, call_input(call, i), absent);
}
static inline sn_dims input_dims(import_call *call, size_t i) { return as_dims(call, call_input(call, i)); }

static inline int64_t attribute_integer(import_call *call, const char *name, int64_t absent) {
  return as_integer(call, call_attribute(call, name), absent);
}
static inline double attribute_real(import_call *call, const char *name, double absent) {
  return as_real(call, call_attribute(call, name), absent);
}
static inline sn_dims attribute_dims(import_call *call, const char *name) {
  return as_dims(call, call_attribute(call, name));
}
static inline const char *attribute_text(import_call *call, const char *name, const char *absent) {
  return as_text(call, call_attribute(call, name), absent);
}

/* New values and memory, which belong to the call. On failure they give none or NULL. */

/* Zeros, to be filled through `.block->numbers`. The rank is at least 1. */
import_value call_new_array(import_call *call, sn_dims shape, sn_dtype dtype);
/* A vector of SN_I64. */
import_value call_new_integers(import_call *call, const int64_t *integers, size_t count);
/* A list of copies of the items. */
import_value call_new_list(import_call *call, const import_value *items, size_t count);
/* Zeroed. */
void *call_allocate(import_call *call, size_t count, size_t size);
/* Hands a value that was retained over to the call, and returns it. */
import_value call_adopt(import_call *call, import_value retained);

/* Has another op do the work of this call. */
void call_op(import_call *call, const import_op *op);

/* Runs a subgraph, which the node has as an attribute or an input, and says whether the call still is sound. The counts
 * must be the graph's. The outputs are retained, so that a loop can release those of each round: pass each to
 * value_release or call_adopt. On failure they are none. */
bool call_graph(import_call *call, const import_value *graph, const import_value *inputs, size_t input_count,
                import_value *outputs, size_t output_count);

/* Runs a model, with one value for each of its inputs and outputs. The outputs are retained, or on failure none. Those
 * that were on the host are given as tensors. */
sn_status model_run(const import_model *model, const import_value *inputs, import_value *outputs);
/* Runs a node whose inputs are all constants, on the same terms but with the outputs as they come. */
sn_status model_run_node(const import_model *model, const import_node *node, import_value *outputs);

#endif

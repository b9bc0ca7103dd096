/* One trace of a compiled function: trace.c makes it, and call.c runs it. */
#ifndef SINTER_AUTODIFF_COMPILED_COMPILED_H
#define SINTER_AUTODIFF_COMPILED_COMPILED_H

#include "graph/watched.h"
#include "ops/record/check.h"
#include "runtime/routine.h"

#define NO_PLACE SIZE_MAX

enum { DOUBT_PLACE = 0 };

/* The places of two codes, each of which may be missing: that of a pass's own index checks, and one that also covers
 * the faults of what went in. */
typedef struct {
  size_t own, all;
} trace_checks;

/* An input, or a variable that the function used. */
typedef struct {
  variable *cell; /* held; NULL for an input */
  sn_device *device;
  sn_dims shape;
  sn_dtype dtype;
  bool is_variable, takes_gradient;
  bool is_local;   /* made by the function and not kept, so that each call starts from the same value */
  size_t place;    /* in the routine's table */
  size_t assigned; /* the place of its new value, or NO_PLACE */
} trace_source;

typedef struct {
  size_t source, place; /* the place is NO_PLACE if it is empty */
} trace_gradient;

/* Output i has the routine's stage i + 1 as its backward pass. */
typedef struct {
  size_t place; /* NO_PLACE if it is empty */
  sn_dims shape;
  sn_dtype dtype;
  int64_t low, high;
  size_t seed; /* a place */
  trace_checks checks;
  ARRAY(trace_gradient) gradients; /* none if it takes no gradient */
  failure *backward_error;         /* optional: why it has no backward pass, for whoever asks for one */
} trace_output;

typedef struct {
  shared *generator; /* held; NULL if the function made it and so always draws `key` */
  uint64_t key;
} trace_draw;

typedef struct {
  shared owner;
  routine *code;
  sn_device *device;
  /* What it was traced under. */
  bool grad;
  sn_dtype autocast;
  unsigned options;
  dependency_list dependencies;

  size_t input_count, output_count;
  ARRAY(trace_source) sources; /* the inputs first */
  ARRAY(trace_draw) draws;
  trace_checks checks;
  node *no_fault; /* held: an evaluated code of zero */
  bool has_ordered;
  trace_output outputs[];
} function_trace;

/* The inputs are checked. NULL with the error set. */
function_trace *function_trace_new(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                                   size_t output_count);
/* Whether it serves for these inputs, with the variables, settings and watched numbers as they now are. */
bool function_trace_fits(const function_trace *from, sn_tensor *const *inputs, size_t count);
/* Sets the outputs, in the innermost scope. */
sn_status function_trace_run(function_trace *from, sn_tensor *const *inputs, sn_tensor **outputs);

/* Calls the function, and checks that it has set each output. */
sn_status call_traced_function(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                               sn_tensor **outputs, size_t output_count);

#endif

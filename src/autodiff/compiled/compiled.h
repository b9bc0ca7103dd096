/* One trace of a compiled function. trace.c calls the function on stand-ins, passes.c turns what that recorded into
 * subgraphs, and run.c records one call of such a subgraph in place of the function. From there on it is a graph like
 * any other, which gets its plan in the usual way.
 *
 * A call keeps its nodes in a table, and the trace names them by their *places* in it. */
#ifndef SINTER_AUTODIFF_COMPILED_COMPILED_H
#define SINTER_AUTODIFF_COMPILED_COMPILED_H

#include "graph/tracing.h"
#include "ops/record/check.h"
#include "plan/subgraph.h"

#define NO_PLACE SIZE_MAX

typedef ARRAY(size_t) place_list;

/* The forward pass, or the backward pass from one output. */
typedef struct {
  subgraph *graph; /* held; NULL if it has no results */
  place_list arguments, results;
  size_t checks; /* the place of the code of its index checks, or NO_PLACE */
} trace_pass;

/* An input, or a variable that the function used. */
typedef struct {
  variable *cell; /* held; NULL for an input */
  sn_device *device;
  sn_dims shape;
  sn_dtype dtype, encoding; /* the second is that of an input's handle */
  bool is_variable, takes_gradient;
  bool is_local; /* made by the function and not kept, so that each call starts from the same value */
  size_t place;
  size_t assigned; /* the place of its new value, or NO_PLACE */
} trace_source;

typedef struct {
  size_t source, place; /* the place is NO_PLACE if it is empty */
} trace_gradient;

typedef struct {
  size_t place; /* NO_PLACE if it is empty */
  sn_dims shape;
  sn_dtype dtype, encoding;
  size_t seed; /* the place of its gradient */
  trace_pass backward;
  ARRAY(trace_gradient) gradients; /* none if it takes no gradient */
  failure *backward_error;         /* optional: why it has no backward pass, for whoever asks for one */
} trace_output;

typedef struct {
  shared *generator; /* held; NULL if the function made it and so always draws `key` */
  uint64_t key;
} trace_draw;

/* What a place holds, if not a source, a seed or a result. */
typedef struct {
  node *captured;      /* held; optional: a value from outside that the function used */
  unsigned times_left; /* its count at the time */
  size_t draw;         /* whose random key it is, or NO_PLACE */
  bool saved;          /* a backward pass reads it */
} trace_place;

typedef struct {
  shared owner;
  sn_device *device; /* held */
  /* What it was traced under. */
  bool grad;
  sn_dtype autocast;
  dependency_list dependencies;

  size_t input_count, output_count;
  ARRAY(trace_source) sources; /* the inputs first */
  ARRAY(trace_draw) draws;
  ARRAY(trace_place) places;
  trace_pass forward;
  bool has_ordered;
  trace_output outputs[];
} function_trace;

/* The inputs are checked. NULL with the error set. */
function_trace *function_trace_new(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                                   size_t output_count);
/* Whether it serves for these inputs, with the variables, settings and watched numbers as they now are. */
bool function_trace_fits(const function_trace *from, sn_tensor *const *inputs, size_t count);
/* Whether it can never serve again: a watched number is gone, or a tensor that it captured has been assigned to. */
bool function_trace_is_dead(const function_trace *from);
/* Sets the outputs, in the innermost scope. */
sn_status function_trace_run(function_trace *from, sn_tensor *const *inputs, sn_tensor **outputs);

/* Calls the function, and checks that it has set each output. */
sn_status call_traced_function(const char *op, sn_traced_function *function, void *context, sn_tensor *const *inputs,
                               size_t count, sn_tensor **outputs, size_t output_count);

/* A value that one of the passes must give. */
typedef struct {
  node *value; /* held */
  trace_pass *pass;
  size_t *place; /* where to note its place; optional */
} wanted_result;

/* Gives the trace its places and its passes their subgraphs. The places begin with those of the tracing's leaves, in
 * their order. The forward pass made the nodes with a serial below `forward_end`. */
sn_status passes_make(function_trace *result, const tracing *open, const wanted_result *wanted, size_t count,
                      uint64_t forward_end);

#endif

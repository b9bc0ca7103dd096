/* The frame of a function that is made of public ops: a scope for its temporaries, its tensors in the dtype it computes
 * in, and its own name in front of an error that arises inside it. */
#ifndef SINTER_NN_FUNCTIONAL_FRAME_H
#define SINTER_NN_FUNCTIONAL_FRAME_H

#include <sinter/sinter.h>

enum { FRAME_MOST_TENSORS = 4, FRAME_MOST_DEMANDS = 2 };

/* What every element of an argument must be. */
typedef enum { FROM_0_TO_1, NOT_NEGATIVE, PLUS_OR_MINUS_1 } domain;

typedef struct {
  const char *name;
  const char *tensor_names;                /* "a, b" */
  sn_tensor **tensors[FRAME_MOST_TENSORS]; /* the caller's variables; the first is floating point */
  size_t count;
  size_t optional; /* this many of the last may hold NULL */
  sn_scope *scope;
  sn_dtype dtype; /* of the result */
  bool inherited; /* the error is an argument's, and goes on as it is */
  struct {
    sn_tensor *met; /* for each element */
    const char *what;
    domain allowed;
  } demands[FRAME_MOST_DEMANDS];
  size_t demand_count;
} function_frame;

/* FRAME("mse_loss", &x, &targets) */
#define FRAME(function, ...)                                                                                           \
  { function, #__VA_ARGS__, {__VA_ARGS__}, .count = sizeof((sn_tensor **[]){__VA_ARGS__}) / sizeof(sn_tensor **) }

/* Replaces each tensor with itself in f32, or in f64 if any is. False, with the error set, if one is missing or an
 * error. Every begin needs one of the three ends below. */
bool frame_begin(function_frame *frame);
sn_tensor *frame_end(function_frame *frame, sn_tensor *result);
sn_tensor *frame_end_loss(function_frame *frame, sn_tensor *losses, sn_reduction reduction);
/* Returns the thread's last error. */
sn_tensor *frame_failed(function_frame *frame);

/* Make the result depend on a check of the argument `what`, as a class loss does on one of its labels. A prediction may
 * be NaN, since that shows in the loss and is how a loss scaler learns of an overflow. */
void demand_of_targets(function_frame *frame, const char *what, sn_tensor *targets, domain allowed);
void demand_of_predictions(function_frame *frame, const char *what, sn_tensor *predictions, domain allowed);

/* These are false, with the error set, unless the argument is as their names say. */
bool require_positive(const char *what, double value);
bool require_not_negative(const char *what, double value);
/* `targets` has the shape of `x`, or of its last axes, and so never makes a table of all pairs. */
bool require_targets_for(const sn_tensor *x, const sn_tensor *targets);
/* `other` (optional) broadcasts to the shape of `x`. */
bool require_broadcasts_to(const sn_tensor *x, const char *what, const sn_tensor *other);
/* The two have the same rank, unless one is a single item: a number, or with `item_rank` 1 a vector. */
bool require_same_rank(const char *a_name, const sn_tensor *a, const char *b_name, const sn_tensor *b, int item_rank);
bool require_zeros(const uint64_t *reserved, size_t size);
#define require_reserved(options) require_zeros((options)->reserved, sizeof((options)->reserved))

/* x with the shape that it and `other` broadcast to. */
sn_tensor *broadcast_with(sn_tensor *x, sn_tensor *other);

#endif

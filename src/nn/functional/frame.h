/* The frame of a function that is made of public ops: a scope for its temporaries, its tensors in the dtype it computes
 * in, and its own name in front of an error that arises inside it. */
#ifndef SINTER_NN_FUNCTIONAL_FRAME_H
#define SINTER_NN_FUNCTIONAL_FRAME_H

#include <sinter/sinter.h>

enum { FRAME_MOST_TENSORS = 4 };

typedef struct {
  const char *name;
  const char *tensor_names;                /* "a, b" */
  sn_tensor **tensors[FRAME_MOST_TENSORS]; /* the caller's variables; the first is floating point */
  size_t count;
  size_t optional; /* this many of the last may hold NULL */
  sn_scope *scope;
  sn_dtype dtype; /* of the result */
  bool inherited; /* the error is an argument's, and goes on as it is */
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

/* These are false, with the error set, unless the argument is as their names say. */
bool require_positive(const char *what, double value);
bool require_not_negative(const char *what, double value);
bool require_zeros(const uint64_t *reserved, size_t size);
#define require_reserved(options) require_zeros((options)->reserved, sizeof((options)->reserved))

/* x with the shape that it and `other` broadcast to. */
sn_tensor *broadcast_with(sn_tensor *x, sn_tensor *other);

#endif

/* What a function computes at any batch size. It is captured at several, and all the captures must have the same ops. A
 * number that differs between them must lie on one line, and is then written as a formula of the batch size. */
#ifndef SINTER_IMPORT_EXPORT_PROGRAM_H
#define SINTER_IMPORT_EXPORT_PROGRAM_H

#include <sinter/import.h>

enum { MOST_CAPTURES = 4 };

/* slope * batch + base */
typedef struct {
  int64_t slope, base;
} affine;

typedef struct {
  int count;
  affine at[SN_MAX_RANK];
} affine_list;

typedef struct {
  sn_capture *captures[MOST_CAPTURES];
  const sn_captured_op *ops[MOST_CAPTURES]; /* of each capture */
  size_t capture_count, op_count;
  const size_t *outputs;
  bool *fixed; /* for each op: whether its result is the same for all inputs */
} program;

/* `axes` has the batch axis of each example, or SN_UNMAPPED. The program needs freeing whatever the outcome. */
sn_status program_capture(program *p, sn_traced_function *function, void *context, sn_tensor *const *examples,
                          const int *axes, size_t count, size_t output_count, const sn_dict *names);
void program_free(program *p);

/* Whether an op is one number, the same at every batch size. It is written where it is used, if at all. */
bool program_is_number(const program *p, size_t op);

/* These fail if a number is no such formula. */
sn_status program_shape(const program *p, size_t op, affine_list *shape);
sn_status program_attribute(const program *p, size_t op, const char *name, affine_list *numbers);
sn_status program_real(const program *p, size_t op, const char *name, double *slope, double *base);

/* The error that the batch axis is not free, with the cause. */
sn_status program_not_free(const char *format, ...) SN_PRINTF(1, 2);

static inline affine affine_of(int64_t number) { return (affine){0, number}; }
static inline bool affine_same(affine a, affine b) { return a.slope == b.slope && a.base == b.base; }
static inline bool affine_is(affine a, int64_t number) { return !a.slope && a.base == number; }
/* a + b * times */
static inline affine affine_plus(affine a, affine b, int64_t times) {
  return (affine){a.slope + b.slope * times, a.base + b.base * times};
}

#endif

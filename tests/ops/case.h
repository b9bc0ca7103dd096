/* One line of tests/reference/ops.txt, which tests/reference/ops/ writes from the table of ops:
 *
 *   NAME ARGUMENT... -> CHECK OUTPUT... [gradients|numeric GRADIENT...]
 *   NAME ARGUMENT... -> error STATUS
 *
 * A tensor is f32[2,3]@OFFSET, with its elements at that offset of ops.bin; an argument may end in /VIEW. The other
 * arguments are numbers, (lists), `all`, dtypes, 'text' and `null`. There is a gradient for each float or complex
 * argument, of the outputs' weighted sum; `numeric` also asks for finite differences. */
#ifndef SINTER_TESTS_OPS_CASE_H
#define SINTER_TESTS_OPS_CASE_H

#include "support/test.h"

enum { CASE_TENSORS = 7, CASE_NUMBERS = 6, CASE_LINE_SIZE = 1024 };

typedef struct {
  sn_dtype dtype;
  sn_dims shape;
  const unsigned char *bytes; /* NULL for an absent argument */
  const char *view;
} stored_tensor;

typedef struct {
  stored_tensor at[CASE_TENSORS];
  size_t count;
} stored_tensors;

typedef enum {
  CHECK_EXACT,       /* the same bits, but any NaN for a NaN */
  CHECK_RELATIVE,    /* a few units in the last place, and the sign of a zero */
  CHECK_CLOSE,       /* relative to 1 + |expected| */
  CHECK_MOMENTS,     /* a random sample, against a stored mean and deviation */
  CHECK_UNSPECIFIED, /* only shape and dtype */
  CHECK_ERROR
} check_kind;

/* The arguments are sorted by kind, each kind in the order of the call. */
typedef struct {
  char words[CASE_LINE_SIZE];
  const char *name;
  stored_tensors inputs, outputs, gradients;
  double numbers[CASE_NUMBERS];
  int64_t integers[CASE_NUMBERS]; /* the same numbers */
  sn_dims lists[CASE_NUMBERS];
  size_t number_count, list_count;
  sn_dtype dtype;
  const char *text;
  check_kind check;
  sn_status status; /* with CHECK_ERROR; SN_OK stands for any error */
  bool numeric;
} op_case;

void case_parse(op_case *row, const char *line, const unsigned char *data);

/* A group's set-up and tear-down, and the text that they load. */
int case_table_load(void **state);
int case_table_free(void **state);
const char *case_table(void);
/* Parses the line at `*next` and moves past it. False at the end. */
bool case_next(const char **next, char line[CASE_LINE_SIZE], op_case *row);
/* A dtype of the case's that the device refuses, or -1. That is one reason to skip a case. */
int case_lacked_dtype(const op_case *row, const sn_device *device);
/* The other: it is a case of linear algebra, and the device has no library for that. */
bool case_lacks_solver(const op_case *row, sn_device *device);

/* Runs the cases that a test applies to, and fails it after listing those that do not pass. */
void run_cases(bool (*applies)(const op_case *row), bool (*passes)(const op_case *row));

/* Calls the op on the tensors `x`, and sets as many outputs as it has. */
void case_call(const op_case *row, sn_tensor *const *x, sn_tensor **outputs);

/* Each is true if the case passes, and otherwise prints why not. */
bool case_matches_reference(const op_case *row);
bool case_matches_differences(const op_case *row);
bool case_passes_errors_on(const op_case *row);

/* For those. */
sn_tensor *case_upload(const stored_tensor *stored);
void case_call_on_views(const op_case *row, sn_tensor *const *leaves, sn_tensor **outputs);
static inline bool has_slopes(sn_dtype dtype) { return sn_dtype_is_float(dtype) || sn_dtype_is_complex(dtype); }
/* A complex tensor as pairs of floats, and back if `like` is complex. Others stay as they are. */
static inline sn_tensor *case_real(sn_tensor *x) {
  return sn_dtype_is_complex(sn_dtype_of(x)) ? sn_view_as_real(x) : x;
}
static inline sn_tensor *case_like(sn_tensor *x, sn_dtype like) {
  return sn_dtype_is_complex(like) ? sn_view_as_complex(x) : x;
}
/* The sum of x's elements, each times a fixed weight. */
sn_tensor *case_weighted_sum(sn_tensor *x);
/* `slack` multiplies the tolerance. */
bool tensor_matches(const char *kind, size_t number, sn_tensor *x, const stored_tensor *expected, check_kind check,
                    double slack);
#define case_fault(...) (print_message("  " __VA_ARGS__), print_message("\n"), false)

#endif

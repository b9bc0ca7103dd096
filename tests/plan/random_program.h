/* Seeded random programs. A program is a list of seeds, one for each step. A step draws its kind, its operands and its
 * arguments as it runs, to suit the values that are live, so any part of a program is a program too. */
#ifndef SINTER_TESTS_PLAN_RANDOM_PROGRAM_H
#define SINTER_TESTS_PLAN_RANDOM_PROGRAM_H

#include "support/test.h"

enum { RANDOM_MAX_STEPS = 48, RANDOM_SLOTS = 8, RANDOM_MAX_DEPTH = 4, RANDOM_KEPT = -1 };

typedef struct {
  uint64_t steps[RANDOM_MAX_STEPS];
  int step_count;
  int rounds;           /* each runs the same steps with new data, scalars and offsets, and most with new sizes */
  bool carries;         /* kept values live on into the next round */
  bool tidy;            /* each op has a scope of its own for its temporaries */
  bool specials;        /* the data holds NaN, infinities and -0 */
  bool crowded;         /* all sizes are a few small numbers, so that sizes and strides are often equal by chance */
  int64_t max_elements; /* of new data */
} random_program;

random_program random_program_from_seed(uint64_t seed);
/* Whether it runs without an error and reads the same values fused as op by op. `log`, if given, gets its text. */
bool random_program_agrees(const random_program *code, FILE *log);

/* How far the two runs of a value may differ. */
typedef enum {
  SAME_BITS,
  SAME_VALUE, /* an extreme or an exact sum: the sign of a zero is open */
  CLOSE       /* a sum was rounded, so it may go on only through smooth ops */
} agreement;

typedef struct {
  sn_tensor *tensor;
  int name; /* in the log */
  agreement agrees;
  double bound; /* on the magnitude of its finite elements */
  bool whole;   /* they are whole numbers, so their sums are exact in any order */
  bool spent;   /* a backward pass may have freed its history */
  int depth;    /* of the scope that owns it, or RANDOM_KEPT */
} random_value;

/* The state of one run. */
typedef struct {
  const random_program *code;
  uint64_t structure; /* the same draws in every round */
  uint64_t numbers;   /* new draws in every round */
  uint64_t resizing;  /* how this round changes the sizes that the steps draw; 0 leaves them */
  random_value slots[RANDOM_SLOTS];
  random_value forced; /* if set, the next operand */
  int newest, names;
  sn_scope *scopes[RANDOM_MAX_DEPTH];
  int depth;
  struct random_readings *readings;
  bool failed;
  FILE *log;
} random_run;

/* From 0 to count - 1. */
int64_t random_below(uint64_t *state, int64_t count);
void random_log(const random_run *run, const char *format, ...) SN_PRINTF(2, 3);

/* A live value, most often the newest; new data if there is none. */
random_value random_operand(random_run *run);
random_value random_data(random_run *run, sn_dims shape, sn_dtype dtype);
/* Names and logs a new tensor that is otherwise like `like`. */
random_value random_derive(random_run *run, random_value like, sn_tensor *tensor, const char *format, ...)
    SN_PRINTF(4, 5);
/* Some value that is brought to this shape and dtype, or with `may_broadcast` to one that broadcasts to it. */
random_value random_fitted(random_run *run, sn_dims shape, sn_dtype dtype, bool may_broadcast);
/* A random op on live values. */
random_value random_op(random_run *run);
/* A new value in the shape and dtype of `x`, made from elements of `x` in the same or other places. */
random_value random_successor(random_run *run, random_value x);
/* The sum of two values of one dtype. */
random_value random_combined(random_run *run, random_value a, random_value b);
/* Brings a float's magnitude back into the range where rounding errors stay small. */
random_value random_tamed(random_run *run, random_value x);

#endif

/* How one structure serves many shapes.
 *
 * The planner works on the plain numbers of one trace, and does its arithmetic on them through the functions here,
 * which log it. Each distinct number is a *symbol*. So the planner may test sizes for equality as it likes: equal
 * numbers are one symbol, and stay equal in every shape that the structure accepts. For another shape, the trace gives
 * new values to its symbols, and replaying the log gives all the others. The log is also the structure's *guard*. It
 * refuses a shape if a symbol would get two values, if a comparison would end otherwise, or if a symbol would leave its
 * class: negative, 0, 1, or above 1.
 *
 * Two symbols may well get the same value. That is harmless, because the planner never relies on numbers being
 * different: it only forgoes a merge or a fusion.
 *
 * The rule for the passes is this. A number that goes into a kernel, or a test that makes a kernel right, comes from
 * the trace or from these functions. A choice between equally right plans may use plain arithmetic. */
#ifndef SINTER_PLAN_STRUCTURE_SIZES_H
#define SINTER_PLAN_STRUCTURE_SIZES_H

#include "base/intern.h"
#include "plan/structure/follow.h"
#include "plan/structure/guard.h"

/* None of the functions fails. If memory runs out they go on computing, and `status` says so. */
typedef struct {
  size_guard *guard;
  intern_table symbols, facts;
  sn_status status;
} size_log;

/* The rest of `log` starts as zeros. */
void size_log_begin(size_log *log, size_guard *guard);
void size_log_free(size_log *log);

/* Takes a number from the trace. size_guard_check gets its counterparts in the same order. */
void size_given(size_log *log, int64_t size);
symbol size_symbol(size_log *log, int64_t size);

int64_t size_product(size_log *log, int64_t a, int64_t b);
int64_t size_sum(size_log *log, int64_t a, int64_t b);
bool size_less(size_log *log, int64_t a, int64_t b);
/* scalar_cast, on a constant's bits. */
int64_t size_cast(size_log *log, int64_t bits, sn_dtype from, sn_dtype to);
follow_result size_follow(size_log *log, space *box, const access_map *outer, const view *window, access_map *inner);

/* Makes the guard refuse shapes in which this size is outside a range. */
void size_confine(size_log *log, int64_t size, int64_t low, int64_t high);
/* Whether a size is above a threshold that only tunes the plan. Near the threshold either answer is about as good, so
 * the guard accepts sizes that are up to four times on the wrong side. That keeps the classes of size wide and few. */
bool size_is_large(size_log *log, int64_t size, int64_t threshold);

#endif

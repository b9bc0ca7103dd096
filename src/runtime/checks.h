/* Checks that only the device can make. Each is an i64 value in the graph, its code: zero if every index was in range,
 * and otherwise a site's number above CHECK_INDEX_BITS bits that hold a bad index. So a check is fused, replayed and
 * ordered like any value, an assign can depend on it, and no back end knows of it. */
#ifndef SINTER_RUNTIME_CHECKS_H
#define SINTER_RUNTIME_CHECKS_H

#include "graph/node.h"

#define CHECK_INDEX_BITS 40
#define CHECK_INDEX_LIMIT (((int64_t)1 << (CHECK_INDEX_BITS - 1)) - 1)

/* What to add to a bad index, clamped to within CHECK_INDEX_LIMIT of zero, to make its code. */
int64_t check_code_base(const char *op, int64_t size);

/* The code of a failed check that is reported as `message`, which is copied. */
int64_t check_code_of_message(const char *message);

/* Adds it to the checks that this thread collects once they are evaluated; see pending_add_check. */
sn_status checks_watch(node *code);
/* Looks at the checks that the device has finished; with `wait`, at all that are evaluated. It fails only if
 * one cannot be read. */
sn_status checks_collect(bool wait);
/* Raises the oldest failed check that was collected and not reported. */
sn_status checks_take(void);
/* For a read that found this code behind its value: raises it if it is not zero, and counts it as reported. */
sn_status checks_report(int64_t code);
/* Drops the checks that are not evaluated, when the pending work that they belong to cannot run. */
void checks_abandon(void);
/* At the end of the thread. */
void checks_forget(void);

#endif

/* The inside of a user's kernel, and what its gradient rule is given. */
#ifndef SINTER_OPS_KERNEL_KERNEL_H
#define SINTER_OPS_KERNEL_KERNEL_H

#include "graph/history.h"
#include "interface/custom.h"

enum { REMEMBERED_FORMS = 64 };

/* The user, pending calls and their histories hold it; the last of them releases the context. */
typedef struct {
  shared owner;
  custom_kernel *custom;
  atomic_uint_fast64_t compiled[REMEMBERED_FORMS]; /* hashes of the forms that are known to compile */
} kernel_object;

extern const char KERNEL_HANDLE[];

/* The attributes of a RULE_KERNEL. */
typedef struct {
  kernel_object *kernel;
  size_t output_index;
  int64_t constants[SN_KERNEL_MAX_CONSTANTS];
} kernel_history;

#endif

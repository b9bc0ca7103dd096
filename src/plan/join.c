/* A back end may run neighbouring kernels as one: a matmul with the activation after it, say. Their reads and writes
 * then interleave, so this pass grants only runs in which that cannot show, and memory.c keeps their storage apart. */
#include "plan/planner.h"

/* How many of the kernels from `first` on come before one that writes what an earlier one touches. */
static size_t safe_length(planner *p, int first, size_t wanted) {
  for (size_t length = 0; length < wanted; length++) {
    const kernel *next = &p->result->kernels.at[(size_t)first + length];
    const operand *end = next->operands + next->operand_count;
    for (const operand *used = next->operands; used < end; used++)
      if (used->written && p->storages.at[used->slot].seen_from == first + 1) return length;
    for (const operand *used = next->operands; used < end; used++)
      if (used->slot != NO_SLOT) p->storages.at[used->slot].seen_from = first + 1;
  }
  return wanted;
}

static void mark_transient(planner *p, int first, int end) {
  for (int k = first; k < end; k++) {
    const kernel *next = &p->result->kernels.at[k];
    operand *operands = operands_of(p->result, next);
    for (int i = 0; i < next->operand_count; i++) {
      if (operands[i].slot == NO_SLOT) continue;
      const storage *place = &p->storages.at[operands[i].slot];
      operands[i].transient = is_temporary(place) && place->first >= first && place->last < end;
    }
  }
}

void join_kernels(planner *p) {
  const backend *table = p->request->table;
  plan *result = p->result;
  unsigned options = (unsigned)result->key[0];
  for (size_t k = 0; table->joins && k < result->kernels.count; k += kernel_span(&result->kernels.at[k])) {
    kernel *first = &result->kernels.at[k];
    size_t count = table->joins(first, result->kernels.count - k, options);
    size_t safe = count > 1 ? safe_length(p, (int)k, count) : count;
    if (safe < count) count = table->joins(first, safe, options);
    if (count < 2) continue;
    first->joined = count;
    mark_transient(p, (int)k, (int)(k + count));
  }
}

/* A node that is held from outside and gets no storage stays pending, and holds on to its inputs. This pass decides how
 * far down that goes. What backward has saved stops at the first values that have a home. What only a scope holds stops
 * at values that are in memory anyway, the latest first and within a budget, so that reading a second result of a
 * forward pass seldom repeats it while a long chain of handles still takes little memory. */
#include "plan/planner.h"

typedef enum { UNWANTED, WANTED_BY_SCOPE, WANTED_BY_BACKWARD } want;

enum { LEAST_BUDGET = 32 << 20 };

static int64_t budget_for_scopes(const planner *p) {
  int64_t largest = 0;
  for (int id = 0; id < (int)p->values.count; id++) {
    const value *next = &p->values.at[id];
    if (next->stored && next->is.kind != VALUE_INPUT) largest = max_i64(largest, value_bytes(p, id));
  }
  return max_i64(LEAST_BUDGET, 2 * largest);
}

static bool keep(planner *p, int id, want level, int64_t *budget) {
  value *kept = &p->values.at[id];
  if (!kept->live || !kept->homed || kept->is.kind == VALUE_INPUT || kept->diverted ||
      (kept->is.kind == VALUE_NAMED && kept->next_member != NONE))
    return false;
  int whole = kept->is.kind == VALUE_PART ? kept->is.inputs[0] : id;
  if (level == WANTED_BY_SCOPE && !kept->output && !p->values.at[whole].output && !p->values.at[whole].ordered) {
    bool worth_keeping = (kept->stored || kept->is.kind == VALUE_REDUCE) && !kept->updated;
    if (!worth_keeping || value_bytes(p, whole) > *budget) return false;
    *budget -= value_bytes(p, whole);
  }
  kept->stored = kept->output = p->values.at[whole].output = true;
  return true;
}

static sn_status leave_pending(planner *p, int number, uint8_t *wants) {
  traced *entry = &p->nodes[number];
  entry->flags &= ~(unsigned)TRACE_REPLACED;
  for (int i = 0; i < entry->input_count; i++)
    if (wants[entry->inputs[i]] < wants[number]) wants[entry->inputs[i]] = wants[number];
  value_kind under = p->values.at[value_as_strided(p, p->places[number].value).base].is.kind;
  bool is_work = under != VALUE_INPUT && !kind_is_generated(under);
  return !is_work || array_push(&p->result->unstored, number) ? SN_OK : SN_ERROR_MEMORY;
}

sn_status choose_outputs(planner *p) {
  uint8_t *wants = allocate_zeroed((size_t)p->node_count, sizeof *wants);
  if (!wants) return SN_ERROR_MEMORY;
  int64_t budget = budget_for_scopes(p);
  sn_status status = SN_OK;
  for (int number = p->node_count - 1; number >= 0 && status == SN_OK; number--) {
    unsigned flags = p->nodes[number].flags;
    placed *place = &p->places[number];
    if (flags & TRACE_SAVED) wants[number] = WANTED_BY_BACKWARD;
    if (flags & TRACE_HELD && wants[number] == UNWANTED) wants[number] = WANTED_BY_SCOPE;
    if (wants[number] == UNWANTED || place->result != NONE) continue;
    int id = value_under_reshape(p, place->value);
    if (keep(p, id, (want)wants[number], &budget)) {
      place->result = id;
      place->result_order = place->order;
    } else {
      status = leave_pending(p, number, wants);
    }
  }
  free(wants);
  return status;
}

/* A node that is held from outside and gets no storage stays pending, and holds on to its inputs. This pass decides how
 * far down that goes. What backward has saved stops at the first values that have a home. What only a scope holds stops
 * at values that are in memory anyway, the latest first and within a budget, so that reading a second result of a
 * forward pass seldom repeats it while a long chain of handles still takes little memory. */
#include "plan/structure/planner.h"

typedef enum { UNWANTED, WANTED_BY_SCOPE, WANTED_BY_BACKWARD } want;

enum { LEAST_BUDGET = 32 << 20 };

typedef struct {
  int64_t left, spent; /* bytes */
  int64_t *kept;       /* the elements of each value that it has paid for */
  size_t kept_count;
} budget;

static int64_t budget_for_scopes(const planner *p) {
  int64_t largest = 0;
  for (int id = 0; id < (int)p->values.count; id++) {
    const value *next = &p->values.at[id];
    if (next->stored && next->is.kind != VALUE_INPUT) largest = max_i64(largest, value_bytes(p, id));
  }
  return max_i64(LEAST_BUDGET, 2 * largest);
}

static bool pay_for(const planner *p, int id, budget *room) {
  int64_t elements = value_elements(p, id);
  if (value_bytes(p, id) > room->left) {
    size_confine(p->log, elements, elements / 4, INT64_MAX);
    return false;
  }
  room->left -= value_bytes(p, id);
  room->spent += value_bytes(p, id);
  room->kept[room->kept_count++] = elements;
  return true;
}

/* In other shapes the same values are kept, so those shapes must not take them far past the budget. */
static void confine_kept(const planner *p, const budget *room) {
  int64_t growth = max_i64(2, LEAST_BUDGET / max_i64(room->spent, 1));
  for (size_t i = 0; i < room->kept_count; i++) size_confine(p->log, room->kept[i], 0, room->kept[i] * growth);
}

static bool keep(planner *p, int id, want level, budget *room) {
  value *kept = &p->values.at[id];
  if (!kept->live || !kept->homed || kept->is.kind == VALUE_INPUT || kept->diverted ||
      (kept->is.kind == VALUE_NAMED && kept->next_member != NONE))
    return false;
  int whole = kept->is.kind == VALUE_PART ? kept->is.inputs[0] : id;
  if (level == WANTED_BY_SCOPE && !kept->output && !p->values.at[whole].output && !p->values.at[whole].ordered) {
    bool worth_keeping = (kept->stored || kept->is.kind == VALUE_REDUCE) && !kept->updated;
    if (!worth_keeping || !pay_for(p, whole, room)) return false;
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
  int origin = p->sources[number].origin;
  return !is_work || origin == NONE || array_push(&p->result->unstored, origin) ? SN_OK : SN_ERROR_MEMORY;
}

sn_status choose_outputs(planner *p) {
  uint8_t *wants = allocate_zeroed((size_t)p->node_count, sizeof *wants);
  budget room = {.left = budget_for_scopes(p), .kept = allocate((size_t)p->node_count, sizeof *room.kept)};
  sn_status status = wants && room.kept ? SN_OK : SN_ERROR_MEMORY;
  for (int number = p->node_count - 1; number >= 0 && status == SN_OK; number--) {
    unsigned flags = p->nodes[number].flags;
    placed *place = &p->places[number];
    if (flags & TRACE_SAVED) wants[number] = WANTED_BY_BACKWARD;
    if (flags & TRACE_HELD && wants[number] == UNWANTED) wants[number] = WANTED_BY_SCOPE;
    if (wants[number] == UNWANTED || place->result != NONE) continue;
    int id = value_under_reshape(p, place->value);
    if (p->sources[number].origin != NONE && keep(p, id, (want)wants[number], &room)) {
      place->result = id;
      place->result_order = place->order;
    } else {
      status = leave_pending(p, number, wants);
    }
  }
  confine_kept(p, &room);
  free(room.kept);
  free(wants);
  return status;
}

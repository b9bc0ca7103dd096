/* Each homed value, in program order, joins the kernel that makes one of its inputs, or else one that reads the same
 * data, or else starts a kernel. Every search here is bounded, so the pass is linear in the graph. */
#include "plan/structure/lower.h"

enum {
  MAX_NEEDS = KERNEL_MAX_OPERANDS + RECENT_READERS,
  MAX_CANDIDATES = 12,
  MAX_MOVED = 32,  /* groups that one join may bring forward */
  MAX_STEPS = 256, /* in the search for them */
  LEAST_SUMMED_ROWS = 128,
  SMALL_KERNEL = 1 << 16 /* points: below this, a launch costs more than the work */
};

typedef struct {
  int count;
  int at[MAX_NEEDS];
} id_list;

/* A value that is looking for a group. */
typedef struct {
  int id;
  space box;
  id_list loads; /* values */
  id_list needs; /* groups */
} applicant;

static bool list_has(const id_list *list, int id) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i] == id) return true;
  return false;
}

static void list_add(id_list *list, int id) {
  if (id != NONE && list->count < MAX_NEEDS && !list_has(list, id)) list->at[list->count++] = id;
}

static sn_status add_need(planner *p, int user, int needed) {
  group *kernel_group = &p->groups.at[user];
  if (needed == NONE || needed == user) return SN_OK;
  if (!array_push(&p->needs, (need){needed, kernel_group->first_need})) return SN_ERROR_MEMORY;
  kernel_group->first_need = (int)p->needs.count - 1;
  return SN_OK;
}

static void note_reader(value *read, int reader) {
  for (int i = 0; i < RECENT_READERS; i++)
    if (read->readers[i] == reader) return;
  memmove(read->readers + 1, read->readers, (RECENT_READERS - 1) * sizeof *read->readers);
  read->readers[0] = reader;
}

static void add_member(planner *p, int index, int id, extent per) {
  group *joined = &p->groups.at[index];
  *(joined->member_count++ ? &p->values.at[joined->last_member].next_member : &joined->first_member) = id;
  joined->last_member = id;
  joined->in_place |= p->values.at[id].replaces != NONE;
  p->values.at[id].group = index;
  p->values.at[id].per = per;
}

static sn_status start_group(planner *p, int id, const space *box, bool open) {
  group fresh = {.box = *box, .time = (double)p->groups.count, .first_member = NONE, .first_need = NONE, .open = open};
  if (!array_push(&p->groups, fresh)) return SN_ERROR_MEMORY;
  add_member(p, (int)p->groups.count - 1, id, p->values.at[id].is.kind == VALUE_REDUCE ? PER_ROW : PER_POINT);
  return SN_OK;
}

/* The groups that must run earlier than they now do, if a group is to need some more. */
typedef struct {
  int count;
  int at[MAX_MOVED];
  double earliest; /* they must stay after this time */
  bool only_small; /* bringing large kernels forward keeps their results alive for longer */
} move;

static bool move_add(planner *p, move *moved, int index, double deadline, uint32_t visit) {
  group *needed = &p->groups.at[index];
  if (needed->time < deadline) {
    if (needed->time > moved->earliest) moved->earliest = needed->time;
    return true;
  }
  if (needed->visit == visit) return true;
  if (needed->pinned || moved->count == MAX_MOVED) return false;
  if (moved->only_small && size_is_large(p->log, value_points(p, needed->first_member), SMALL_KERNEL)) return false;
  needed->visit = visit;
  moved->at[moved->count++] = index;
  return true;
}

/* False if one of the needs depends on the group itself, or if finding out would take too long. */
static bool find_move(planner *p, int index, const id_list *needs, move *moved) {
  double deadline = p->groups.at[index].time;
  uint32_t visit = ++p->lowering->round;
  *moved = (move){.earliest = deadline - 1, .only_small = !list_has(needs, index)};
  for (int i = 0; i < needs->count; i++)
    if (needs->at[i] != index && !move_add(p, moved, needs->at[i], deadline, visit)) return false;
  int steps = 0;
  for (int i = 0; i < moved->count; i++)
    for (int at = p->groups.at[moved->at[i]].first_need; at != NONE; at = p->needs.at[at].next) {
      int needed = p->needs.at[at].group;
      if (needed == index || ++steps > MAX_STEPS || !move_add(p, moved, needed, deadline, visit)) return false;
    }
  return moved->count == 0 || deadline - moved->earliest > 1e-5;
}

static void sort_by_time(const planner *p, int *groups, int count) {
  for (int i = 1; i < count; i++) {
    int next = groups[i], at = i;
    for (; at > 0 && p->groups.at[groups[at - 1]].time > p->groups.at[next].time; at--) groups[at] = groups[at - 1];
    groups[at] = next;
  }
}

static void apply_move(planner *p, move *moved, double deadline) {
  sort_by_time(p, moved->at, moved->count);
  for (int i = 0; i < moved->count; i++)
    p->groups.at[moved->at[i]].time = moved->earliest + (deadline - moved->earliest) * (i + 1) / (moved->count + 1);
}

static bool lowers_with(planner *p, const group *host, int id, extent per) {
  lowering_start_group(p, host);
  p->lowering->members[p->lowering->member_count++] = (member){.value = id, .per = per};
  return lower(p);
}

/* In a small kernel it would put a second launch in the way of all later work, to save a read from the cache. */
static bool may_sum_over_rows(const planner *p, const space *box, const formula *is) {
  int64_t longest = p->request->table->longest_summed_row;
  bool rows_are_last = box->reduced && box->reduced + (box->reduced & -box->reduced) == 1U << box->rank;
  if (!longest || is->kind != VALUE_REDUCE || is->op != REDUCE_SUM || is->dtype != SN_F32 || !rows_are_last)
    return false;
  int64_t length = space_points(p->log, box, ~box->reduced);
  if (size_is_large(p->log, length, longest) || !size_is_large(p->log, space_points(p->log, box, 0), SMALL_KERNEL) ||
      !size_is_large(p->log, space_points(p->log, box, box->reduced), LEAST_SUMMED_ROWS - 1))
    return false;
  size_confine(p->log, length, 0, longest);
  return true;
}

static bool try_join(planner *p, const applicant *next, int index) {
  group *host = &p->groups.at[index];
  const value *joining = &p->values.at[next->id];
  if (!host->open || host->member_count == KERNEL_MAX_OPERANDS) return false;
  bool reduces = joining->is.kind == VALUE_REDUCE;
  if (reduces ? host->in_place : joining->replaces != NONE && host->box.reduced) return false;
  int64_t points = value_points(p, next->id);
  bool per_row = points != space_points(p->log, &host->box, 0);
  if (per_row && (reduces || points != space_points(p->log, &host->box, host->box.reduced))) return false;
  move moved;
  if (!find_move(p, index, &next->needs, &moved)) return false;

  extent per = per_row || reduces ? PER_ROW : PER_POINT;
  if (!lowers_with(p, host, next->id, per)) {
    per = PER_COLUMN;
    if (!may_sum_over_rows(p, &host->box, &joining->is) || !lowers_with(p, host, next->id, per)) return false;
  }
  apply_move(p, &moved, host->time);
  host->box = p->lowering->box;
  add_member(p, index, next->id, per);
  return true;
}

static bool find_group(planner *p, const applicant *next) {
  id_list makers = {0}, candidates = {0};
  for (int i = 0; i < next->loads.count; i++) list_add(&makers, p->values.at[next->loads.at[i]].group);
  sort_by_time(p, makers.at, makers.count);
  for (int i = makers.count - 1; i >= 0; i--) list_add(&candidates, makers.at[i]);
  int64_t points = value_points(p, next->id);
  for (int i = 0; i < next->loads.count; i++) {
    if (value_elements(p, next->loads.at[i]) * 4 < points) continue;
    for (int k = 0; k < RECENT_READERS; k++) list_add(&candidates, p->values.at[next->loads.at[i]].readers[k]);
  }
  if (!size_is_large(p->log, points, SMALL_KERNEL)) list_add(&candidates, (int)p->groups.count - 1);
  for (int i = 0; i < candidates.count && i < MAX_CANDIDATES; i++)
    if (try_join(p, next, candidates.at[i])) return true;
  return false;
}

/* A barrier keeps its place, an indexed write its own loop, and the copy before an update must be free to be dropped.
 */
static bool stands_alone(const planner *p, int id) {
  const value *root = &p->values.at[id];
  if (root->is.kind != VALUE_WRITE) return root->early || (root->is.kind == VALUE_COPY && root->is.op);
  if (root->after != NONE) return true;
  const value *old = &p->values.at[value_under_reshape(p, root->is.inputs[0])];
  return old->updated && !kind_is_fused(old->is.kind);
}

static sn_status place_fused(planner *p, int id) {
  lowering_start_alone(p, id);
  lower(p);
  applicant next = {.id = id, .box = p->lowering->box};
  for (int i = 0; i < p->lowering->source_count; i++) list_add(&next.loads, p->lowering->sources[i].value);
  for (int i = 0; i < next.loads.count; i++) list_add(&next.needs, p->values.at[next.loads.at[i]].group);
  const value *root = &p->values.at[id];
  if (root->after != NONE) list_add(&next.needs, p->values.at[root->after].group);
  /* To take over the old value's storage it must come after that value's readers. */
  for (int k = 0; root->replaces != NONE && k < RECENT_READERS; k++)
    list_add(&next.needs, p->values.at[root->replaces].readers[k]);

  bool alone = stands_alone(p, id);
  if (alone || !find_group(p, &next)) TRY(start_group(p, id, &next.box, !alone));
  p->groups.at[root->group].pinned |= alone && root->is.kind == VALUE_COPY;
  for (int i = 0; i < next.needs.count; i++) TRY(add_need(p, root->group, next.needs.at[i]));
  for (int i = 0; i < next.loads.count; i++) {
    value *loaded = &p->values.at[next.loads.at[i]];
    if (loaded->group == root->group) continue;
    loaded->stored = true;
    note_reader(loaded, root->group);
  }
  return SN_OK;
}

/* A named kernel, or the point at which an assembly is complete. */
static sn_status place_listed(planner *p, int id) {
  TRY(start_group(p, id, &(space){0}, false));
  const value *user = &p->values.at[id];
  p->groups.at[user->group].pinned = user->ordered;
  for (int i = 0; i < user->list_count; i++) {
    value *input = &p->values.at[value_as_strided(p, p->lists.at[user->list + i]).base];
    note_reader(input, user->group);
    TRY(add_need(p, user->group, input->group));
  }
  return SN_OK;
}

sn_status fuse(planner *p) {
  for (int id = 0; id < (int)p->values.count; id++) {
    value *next = &p->values.at[id];
    if (!next->live || !next->homed || next->is.kind == VALUE_INPUT) continue;
    if (next->is.kind == VALUE_PART || next->diverted)
      next->group = p->values.at[value_under_reshape(p, next->is.inputs[0])].group;
    else
      TRY(kind_is_fused(next->is.kind) ? place_fused(p, id) : place_listed(p, id));
  }
  return SN_OK;
}

/* A value is either inlined, and computed by every kernel that uses it, or homed in one kernel. Inlining is right when
 * there is one use, or when recomputing reads no more memory than loading the result would. */
#include "plan/structure/lower.h"

enum {
  MAX_LEAVES = 6,
  RECOMPUTE_MAX_COST = 48,            /* in additions: about what a memory-bound kernel has to spare */
  HOST_RECOMPUTE_MAX_COST = 7,        /* a processor has less, and cannot hide an exponential behind a load */
  HOST_RECOMPUTE_MAX_ELEMENTS = 8192, /* but for fewer, another kernel would cost more */
  BROADCAST_MAX_COST = 3,
  FREE_MAX_COST = 12,
  FREE_LEAST_ELEMENTS = 1 << 14,
  BROADCAST_LEAST_GATHERED = 1 << 10, /* elements */
  LARGE_BYTES = 1 << 20
};

typedef struct {
  int uses;
  int until; /* the last value that is known to need it */
  bool broadcast;
  /* Of the expression, if it is inlined. Shared parts count each time. */
  int size, operands, cost;
  int leaf_count; /* the distinct homed values under it; past MAX_LEAVES they are not listed */
  int leaves[MAX_LEAVES];
} usage;

static bool is_inlined(const planner *p, int id) { return !p->values.at[id].homed || p->values.at[id].recomputed; }

static void give_home(planner *p, int id) {
  p->values.at[id].homed = true;
  p->values.at[id].recomputed = false;
}

static void needs_memory(planner *p, usage *usages, int id) {
  usages[id].uses += 2;
  value *kept = &p->values.at[id];
  kept->live = kept->homed = kept->stored = true;
}

/* Of the inputs that are computed along with the value. */
static int first_inlined_input(const formula *is) { return is->kind == VALUE_GATHER; }

static void count_uses(planner *p, usage *usages, int id) {
  value *user = &p->values.at[id];
  const formula *is = &user->is;
  if (is->kind == VALUE_INPUT || is->kind == VALUE_COPY || is->kind >= VALUE_REDUCE) user->homed = true;
  if (!kind_is_fused(is->kind)) user->stored = true;
  for (int i = 0; i < user->list_count; i++)
    needs_memory(p, usages, value_as_strided(p, p->lists.at[user->list + i]).base);
  if (is->kind == VALUE_GATHER || is->kind == VALUE_PART) needs_memory(p, usages, is->inputs[0]);
  bool passes_on = is->kind == VALUE_VIEW && !user->homed;
  for (int i = first_inlined_input(is); i < 3 && is->inputs[i] != NONE; i++) {
    int input = is->inputs[i];
    p->values.at[input].live = true;
    usages[input].until = (int)max_i64(usages[input].until, user->homed ? id : usages[id].until);
    usages[input].uses += passes_on && usages[id].uses > 1 ? 2 : 1;
    usages[input].broadcast |= passes_on && usages[id].broadcast;
    usages[input].broadcast |= is->kind == VALUE_VIEW && (value_elements(p, id) > value_elements(p, input) ||
                                                          value_elements(p, id) > view_distinct_elements(&is->window));
  }
}

static void add_leaf(usage *whole, int leaf) {
  if (whole->leaf_count > MAX_LEAVES) return;
  for (int i = 0; i < whole->leaf_count; i++)
    if (whole->leaves[i] == leaf) return;
  if (whole->leaf_count < MAX_LEAVES) whole->leaves[whole->leaf_count] = leaf;
  whole->leaf_count++;
}

static void measure(const planner *p, usage *usages, int id) {
  const formula *is = &p->values.at[id].is;
  usage *whole = &usages[id];
  whole->size = 1;
  whole->operands = is->kind == VALUE_IOTA || is->kind == VALUE_GATHER;
  whole->cost = is->kind == VALUE_COMPUTE ? operations[is->op].cost : 0;
  whole->leaf_count = 0;
  if (is->kind == VALUE_GATHER) add_leaf(whole, is->inputs[0]);
  for (int i = first_inlined_input(is); i < 3 && is->inputs[i] != NONE; i++) {
    const usage *part = &usages[is->inputs[i]];
    if (!is_inlined(p, is->inputs[i])) {
      whole->size++;
      whole->operands++;
      add_leaf(whole, is->inputs[i]);
    } else if (i == 0 || is->inputs[i] != is->inputs[i - 1]) {
      whole->size += part->size;
      whole->operands += part->operands;
      whole->cost += part->cost;
      for (int k = 0; k < part->leaf_count && k < MAX_LEAVES; k++) add_leaf(whole, part->leaves[k]);
      if (part->leaf_count > MAX_LEAVES) whole->leaf_count = part->leaf_count;
    }
  }
}

static void home_largest_input(planner *p, const usage *usages, const formula *is) {
  int largest = NONE;
  for (int i = first_inlined_input(is); i < 3 && is->inputs[i] != NONE; i++) {
    int input = is->inputs[i];
    if (is_inlined(p, input) && (largest == NONE || usages[input].size > usages[largest].size)) largest = input;
  }
  give_home(p, largest);
}

static bool is_cheap_to_recompute(const planner *p, const usage *whole, int id) {
  if (whole->cost > RECOMPUTE_MAX_COST || whole->leaf_count > MAX_LEAVES) return false;
  int64_t elements = value_elements(p, id), bytes = 0;
  for (int i = 0; i < whole->leaf_count; i++) {
    int leaf = whole->leaves[i];
    int64_t leaf_elements = min_i64(value_elements(p, leaf), elements);
    /* A leaf that is broadcast comes from the cache. */
    if (leaf_elements * 2 > elements) bytes += leaf_elements * (int64_t)dtype_size(p->values.at[leaf].is.dtype);
  }
  if (bytes > value_bytes(p, id)) return false;
  /* What is made of broadcasts alone, as all pairs of two lists are, may be far too large to store. */
  return !p->request->table->host_memory || !bytes || whole->cost <= HOST_RECOMPUTE_MAX_COST ||
         !size_is_large(p->log, elements, HOST_RECOMPUTE_MAX_ELEMENTS);
}

/* Batch norm's backward pass reads the norm's input, so the ReLU's output, which a convolution needed in memory, is
 * better computed from that than loaded too. The input must be needed until then anyway. */
static bool is_free_to_recompute(const planner *p, const usage *usages, int id) {
  const usage *whole = &usages[id];
  if (p->values.at[id].is.kind != VALUE_COMPUTE || whole->broadcast || whole->cost > FREE_MAX_COST ||
      value_elements(p, id) < FREE_LEAST_ELEMENTS || !is_cheap_to_recompute(p, whole, id))
    return false;
  for (int i = 0; i < whole->leaf_count; i++)
    if (value_elements(p, whole->leaves[i]) * 2 > value_elements(p, id) &&
        usages[whole->leaves[i]].until < whole->until)
      return false;
  return true;
}

/* Picking a few elements now lets a large temporary go, or be overwritten, before their use. */
static bool picks_from_large_temporary(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  return is->kind == VALUE_GATHER && p->values.at[is->inputs[0]].is.kind != VALUE_INPUT &&
         value_bytes(p, is->inputs[0]) > 64 * value_bytes(p, id) &&
         size_is_large(p->log, value_elements(p, is->inputs[0]), LARGE_BYTES / (int64_t)dtype_size(is->dtype));
}

/* A large result of a reduction is mostly stored, as pooling's gradient is. Rounding it first halves that traffic. */
static bool narrows_large_reduction(const planner *p, const usage *usages, int id) {
  const formula *is = &p->values.at[id].is;
  if (is->kind != VALUE_COMPUTE || is->op != OP_CAST) return false;
  int wide = value_as_strided(p, is->inputs[0]).base;
  return p->values.at[wide].is.kind == VALUE_REDUCE && usages[wide].uses == 1 &&
         value_elements(p, wide) == value_elements(p, id) && value_bytes(p, wide) > value_bytes(p, id) &&
         value_bytes(p, id) >= LARGE_BYTES;
}

static bool deserves_home(const planner *p, const usage *whole, int id) {
  value_kind kind = p->values.at[id].is.kind;
  if (kind != VALUE_COMPUTE && kind != VALUE_GATHER) return false;

  if (whole->broadcast && kind == VALUE_GATHER && value_elements(p, id) >= BROADCAST_LEAST_GATHERED) return true;
  if (whole->broadcast && whole->cost > (whole->leaf_count ? BROADCAST_MAX_COST : RECOMPUTE_MAX_COST)) return true;
  return whole->uses > 1 && !is_cheap_to_recompute(p, whole, id);
}

static bool may_read(const planner *p, const usage *usages, int id, int leaf) {
  if (!is_inlined(p, id)) return false;
  bool found = usages[id].leaf_count > MAX_LEAVES;
  for (int i = 0; i < usages[id].leaf_count && !found; i++) found = usages[id].leaves[i] == leaf;
  return found;
}

/* An update in place must have read what it needs of the old value before it writes. */
static void separate_from_old_value(planner *p, const usage *usages, const value *write) {
  int old = value_under_reshape(p, p->values.at[write->after].is.inputs[0]);
  for (int i = 0; i < 2; i++)
    if (may_read(p, usages, write->is.inputs[i], old)) give_home(p, write->is.inputs[i]);
}

/* A kernel that can write with strides puts an output that is only concatenated straight in its place. */
static void divert(planner *p, const usage *usages, int id) {
  value *write = &p->values.at[id];
  int under = value_under_reshape(p, write->is.inputs[0]);
  value *part = &p->values.at[under];
  if (part->is.kind != VALUE_PART || part->output || part->updated || usages[under].uses != 1) return;
  value *call = &p->values.at[part->is.inputs[0]];
  if (call->is.kind != VALUE_NAMED || call->output || write->after != NONE) return;
  view window;
  operand_layout layout = kernel_kinds[p->nodes[call->is.bits].words[0]].outputs;
  if (layout == LAYOUT_DENSE || !write_destination(p, id, &window) || !view_comply(p, &window, layout)) return;
  part->diverted = write->diverted = true;
  write->next_member = call->next_member;
  call->next_member = id;
}

/* Of a value and the cast that widens it, the narrow one is the one to store. */
static int narrowest_form(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  if (is->kind != VALUE_COMPUTE || is->op != OP_CAST) return id;
  const value *narrow = &p->values.at[is->inputs[0]];
  bool widens = dtype_size(narrow->is.dtype) < dtype_size(is->dtype);
  return widens && !narrow->homed && narrow->is.kind == VALUE_COMPUTE ? is->inputs[0] : id;
}

static void decide(planner *p, usage *usages, int id) {
  value *next = &p->values.at[id];
  if (next->is.kind == VALUE_WRITE) divert(p, usages, id);
  if (next->after != NONE) separate_from_old_value(p, usages, next);
  measure(p, usages, id);
  while (usages[id].size > EXPRESSION_MAX_SIZE || usages[id].operands > EXPRESSION_MAX_OPERANDS) {
    home_largest_input(p, usages, &next->is);
    measure(p, usages, id);
  }
  next->recomputed = next->homed && !next->output && !next->updated && is_free_to_recompute(p, usages, id);
  next->early = picks_from_large_temporary(p, id);
  next->homed |= next->early || narrows_large_reduction(p, usages, id);
  if (next->homed || !deserves_home(p, &usages[id], id)) return;
  p->values.at[narrowest_form(p, id)].homed = true;
  measure(p, usages, id);
}

/* Homes the views through which no loop can see. Each new home changes the expressions above it, so go round again. */
static sn_status home_obstacles(planner *p) {
  for (bool changed = true; changed;) {
    changed = false;
    for (int id = (int)p->values.count - 1; id >= 0; id--) {
      const value *root = &p->values.at[id];
      if (!root->live || !root->homed || !kind_is_fused(root->is.kind)) continue;
      for (lowering_start_alone(p, id); !lower(p); lowering_start_alone(p, id)) {
        int obstacle = p->lowering->obstacle;
        if (obstacle == NONE || p->values.at[obstacle].homed)
          return fail(SN_ERROR_UNSUPPORTED, "the planner cannot fit a value of shape %s in a kernel",
                      SHAPE_TEXT(*value_shape(p, id)));
        p->values.at[obstacle].homed = changed = true;
      }
    }
  }
  return SN_OK;
}

sn_status choose_homes(planner *p) {
  usage *usages = allocate_zeroed(p->values.count, sizeof *usages);
  if (!usages) return SN_ERROR_MEMORY;
  for (int id = (int)p->values.count - 1; id >= 0; id--)
    if (p->values.at[id].live) count_uses(p, usages, id);
  for (int id = 0; id < (int)p->values.count; id++)
    if (p->values.at[id].live && kind_is_fused(p->values.at[id].is.kind)) decide(p, usages, id);
  free(usages);
  return home_obstacles(p);
}

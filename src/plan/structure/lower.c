#include "plan/structure/lower.h"

void lowering_start_alone(planner *p, int id) {
  lowering *out = p->lowering;
  out->box = space_of(value_points(p, id));
  out->member_count = 1;
  out->members[0] = (member){.value = id, .per = p->values.at[id].is.kind == VALUE_REDUCE ? PER_ROW : PER_POINT};
}

void lowering_start_group(planner *p, const group *members) {
  lowering *out = p->lowering;
  out->box = members->box;
  out->member_count = 0;
  for (int id = members->first_member; id != NONE; id = p->values.at[id].next_member)
    out->members[out->member_count++] = (member){.value = id, .per = p->values.at[id].per};
}

static int give_up(lowering *out) {
  if (out->trouble == FOLLOWED) out->trouble = NOT_AFFINE;
  return NONE;
}

static axis_set moving_axes(const access_map *address) {
  axis_set axes = 0;
  for (int k = 0; k < KERNEL_MAX_AXES; k++) axes |= (axis_set)(address->strides[k] != 0) << k;
  return axes;
}

int lowering_append(lowering *out, instruction step) {
  if (out->trouble != FOLLOWED || out->instruction_count == KERNEL_MAX_INSTRUCTIONS) return give_up(out);
  for (int i = 0; i < 3; i++) {
    if (step.arguments[i] == NO_ARGUMENT) continue;
    const instruction *argument = &out->instructions[step.arguments[i]];
    step.varies |= argument->varies;
    if (argument->stage > step.stage) step.stage = argument->stage;
  }
  if (step.kind == INSTRUCTION_REDUCE) {
    step.varies &= ~out->box.reduced;
    step.stage++;
  } else if (step.kind != INSTRUCTION_CONSTANT && step.kind != INSTRUCTION_SCALAR && step.kind != INSTRUCTION_COMPUTE) {
    step.varies |= moving_axes(&out->sources[step.source].address);
  }
  out->instructions[out->instruction_count] = step;
  return out->instruction_count++;
}

int lowering_source(lowering *out, int id, const access_map *address, int64_t index_stride) {
  if (out->source_count == KERNEL_MAX_OPERANDS) return give_up(out);
  out->sources[out->source_count] = (source){id, *address, index_stride};
  return out->source_count++;
}

static instruction step_of(instruction_kind kind, const formula *is) {
  return (instruction){.kind = kind, .dtype = is->dtype, .arguments = {NO_ARGUMENT, NO_ARGUMENT, NO_ARGUMENT}};
}

static bool follow(planner *p, int id, const access_map *outer, const view *window, access_map *inner) {
  lowering *out = p->lowering;
  if (out->trouble != FOLLOWED) return false;
  out->trouble = size_follow(p->log, &out->box, outer, window, inner);
  if (out->trouble == NOT_AFFINE) out->obstacle = id;
  return out->trouble == FOLLOWED;
}

static const member *find_member(const lowering *out, int id) {
  for (int i = 0; i < out->member_count; i++)
    if (out->members[i].value == id) return &out->members[i];
  return NULL;
}

static int load(planner *p, int id, const access_map *address, int index, int64_t index_stride) {
  instruction step = step_of(INSTRUCTION_LOAD, &p->values.at[id].is);
  step.arguments[0] = index;
  step.source = lowering_source(p->lowering, id, address, index_stride);
  return lowering_append(p->lowering, step);
}

static int lower_uniform(lowering *out, const formula *is) {
  instruction step = step_of(is->kind == VALUE_SCALAR ? INSTRUCTION_SCALAR : INSTRUCTION_CONSTANT, is);
  if (is->kind == VALUE_SCALAR)
    step.source = (int)is->bits;
  else
    step.value.u64 = is->bits;
  return lowering_append(out, step);
}

static int lower_use(planner *p, int id, const access_map *address);

/* With lower_use it recurses, no deeper than EXPRESSION_MAX_SIZE. */
static int lower_formula(planner *p, int id, const access_map *address) { /* NOLINT(misc-no-recursion) */
  lowering *out = p->lowering;
  const formula *is = &p->values.at[id].is;
  access_map inner;
  switch (is->kind) {
  case VALUE_CONSTANT:
  case VALUE_SCALAR: return lower_uniform(out, is);
  case VALUE_IOTA: {
    instruction step = step_of(INSTRUCTION_POSITION, is);
    step.source = lowering_source(out, NONE, address, 0);
    return lowering_append(out, step);
  }
  case VALUE_VIEW: return follow(p, id, address, &is->window, &inner) ? lower_use(p, is->inputs[0], &inner) : NONE;
  case VALUE_GATHER:
    if (find_member(out, is->inputs[0])) return give_up(out);
    if (!follow(p, id, address, &is->window, &inner)) return NONE;
    return load(p, is->inputs[0], &inner, lower_use(p, is->inputs[1], address), is->index_stride);
  case VALUE_COMPUTE: {
    instruction step = step_of(INSTRUCTION_COMPUTE, is);
    step.op = is->op;
    for (int i = 0; i < 3 && is->inputs[i] != NONE; i++) step.arguments[i] = lower_use(p, is->inputs[i], address);
    return lowering_append(out, step);
  }
  default: return lower_use(p, is->inputs[0], address);
  }
}

static int lower_use(planner *p, int id, const access_map *address) { /* NOLINT(misc-no-recursion) */
  static const access_map anywhere;
  lowering *out = p->lowering;
  if (out->trouble != FOLLOWED) return NONE;
  value *used = &p->values.at[id];
  if (used->is.kind == VALUE_CONSTANT || used->is.kind == VALUE_SCALAR) address = &anywhere;
  if (used->memo_round != out->round) {
    used->memo_round = out->round;
    used->memo = NONE;
  }
  for (int at = used->memo; at != NONE; at = out->memos[at].next)
    if (access_equal(&out->memos[at].address, address)) return out->memos[at].instruction;

  const member *own = used->homed ? find_member(out, id) : NULL;
  if (own) return own->per != PER_COLUMN && access_equal(&own->address, address) ? own->result : give_up(out);
  int result = used->homed && !used->recomputed ? load(p, id, address, NO_ARGUMENT, 0) : lower_formula(p, id, address);
  if (result == NONE || out->memo_count == (int)COUNT_OF(out->memos)) return give_up(out);
  out->memos[out->memo_count] = (memo){*address, result, used->memo};
  used->memo = out->memo_count++;
  return result;
}

/* Marks the box's reduced axes, or checks that they suit this reduction. */
static void align_reduction(planner *p, const member *next) {
  lowering *out = p->lowering;
  const formula *is = &p->values.at[next->value].is;
  view spread = view_dense(p->log, &is->window.shape);
  spread.shape = *value_shape(p, is->inputs[0]);
  access_map points = access_dense(p->log, &out->box, 0), rows;
  if (!follow(p, NONE, &points, &spread, &rows)) return;
  axis_set kept = moving_axes(&rows), reduced = next->per == PER_COLUMN ? kept : ~kept & ((1U << out->box.rank) - 1);
  if (out->box.reduced && out->box.reduced != reduced) give_up(out);
  out->box.reduced = reduced;
}

static void lower_member(planner *p, member *next) {
  lowering *out = p->lowering;
  const formula *is = &p->values.at[next->value].is;
  access_map own = access_dense(p->log, &out->box,
                                next->per == PER_ROW      ? out->box.reduced
                                : next->per == PER_COLUMN ? ~out->box.reduced
                                                          : 0);
  next->address = own;
  next->index = NO_ARGUMENT;
  if (is->kind == VALUE_REDUCE) {
    access_map points = access_dense(p->log, &out->box, 0);
    instruction step = step_of(INSTRUCTION_REDUCE, is);
    step.op = is->op;
    step.arguments[0] = lower_use(p, is->inputs[0], &points);
    if (next->per == PER_COLUMN)
      next->result = ++out->column_sum_count <= KERNEL_MAX_STORED_SUMS ? step.arguments[0] : give_up(out);
    else
      next->result = ++out->reduction_count <= KERNEL_MAX_REDUCTIONS ? lowering_append(out, step) : give_up(out);
    return;
  }
  if (is->kind == VALUE_WRITE && follow(p, NONE, &own, &is->window, &next->address) && is->inputs[1] != NONE)
    next->index = lower_use(p, is->inputs[1], &own);
  next->result = lower_formula(p, next->value, &own);
}

bool lower(planner *p) {
  lowering *out = p->lowering;
  do {
    out->instruction_count = out->source_count = out->reduction_count = out->column_sum_count = out->memo_count = 0;
    out->round++;
    out->trouble = FOLLOWED;
    out->obstacle = NONE;
    for (int i = 0; i < out->member_count; i++)
      if (p->values.at[out->members[i].value].is.kind == VALUE_REDUCE) align_reduction(p, &out->members[i]);
    for (int i = 0; i < out->member_count && out->trouble == FOLLOWED; i++) lower_member(p, &out->members[i]);
  } while (out->trouble == SPLIT);
  return out->trouble == FOLLOWED && out->instruction_count + out->member_count <= KERNEL_MAX_INSTRUCTIONS &&
         out->source_count + out->member_count <= KERNEL_MAX_OPERANDS;
}

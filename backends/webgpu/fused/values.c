/* The source of single instructions. */
#include "webgpu/fused/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool has_unit_stride(const writer *out, const operand *view, int axis) {
  return axis == out->box->rank - 1 && view->strides[axis] == 1 && out->plan->lanes > 1;
}

/* Whether every position that an operand without a slot stands for fits an i32. */
static bool is_narrow(const writer *out, const operand *view) {
  double reach = fabs((double)view->offset);
  for (int axis = 0; axis < out->box->rank; axis++)
    reach += fabs((double)view->strides[axis]) * (double)out->box->sizes[axis];
  return view->slot != NO_SLOT || reach < INT32_MAX;
}

/* In the plain form a stride of 0 is like any other, so that broadcasts share a kernel. */
static bool uses_axis(const writer *out, const operand *view, int axis) {
  return view->strides[axis] || (out->plan->plain && !out->plan->reduces && out->plan->resident);
}

void writer_begin(writer *out, shader *to, const schedule *plan) {
  *out = (writer){.to = to, .plan = plan, .box = &plan->work->fused};
  for (int axis = 1; axis < out->box->rank; axis++) shader_argument(to, plan->extents[axis], "n%d", axis);
  for (int i = 0; i < plan->work->operand_count; i++) {
    const operand *view = &plan->work->operands[i];
    bool narrow = is_narrow(out, view);
    shader_argument(to, view->slot == NO_SLOT ? view->offset : view->index_stride, "x%d", i);
    if (!narrow) shader_argument(to, view->offset >> 32, "x%dh", i);
    for (int axis = 0; axis < out->box->rank; axis++) {
      if (uses_axis(out, view, axis)) shader_argument(to, view->strides[axis], "s%d_%d", i, axis);
      if (!narrow) shader_argument(to, view->strides[axis] >> 32, "s%d_%dh", i, axis);
    }
  }
}

value_name name_of(const writer *out, int value, int item, int lane) {
  value_name name;
  (void)snprintf(name.text, sizeof name.text, "v%d_%d_%d", value % KERNEL_MAX_INSTRUCTIONS,
                 out->plan->values[value].in_loop ? item % 64 : 0,
                 schedule_lanes(out->plan, value) > 1 ? lane % 64 : 0);
  return name;
}

void write_positions(writer *out, axis_set axes, int item, const char *rest) {
  const schedule *plan = out->plan;
  char left[32];
  (void)snprintf(left, sizeof left, "%s", rest);
  for (int axis = out->box->rank; axis-- > 0;) {
    if (!has_axis(axes, axis)) continue;
    int lanes = axis == out->box->rank - 1 ? plan->lanes : 1;
    if (!(axes & (((axis_set)1 << axis) - 1))) {
      EMIT(out, "let c%d_%d = %s * %du;\n", axis, item, left, lanes);
      return;
    }
    char extent[32];
    if (plan->window && has_axis(plan->looped, axis))
      (void)snprintf(extent, sizeof extent, "%" PRId64 "u", plan->extents[axis]);
    else
      (void)snprintf(extent, sizeof extent, "given.n%d", axis);
    EMIT(out, "let q%d_%d = %s / %s;\n", axis, item, left, extent);
    EMIT(out, "let c%d_%d = (%s - q%d_%d * %s) * %du;\n", axis, item, left, axis, item, extent, lanes);
    (void)snprintf(left, sizeof left, "q%d_%d", axis, item);
  }
}

static void write_coordinate(writer *out, int axis, int item, int lane) {
  EMIT(out, lane && axis == out->box->rank - 1 ? "(c%d_%d + %du)" : "c%d_%d", axis,
       has_axis(out->plan->looped, axis) ? item : 0, lane);
}

static void write_address(writer *out, const instruction *step, int item, int lane) {
  const operand *view = &out->plan->work->operands[step->source];
  EMIT(out, "0u");
  for (int axis = 0; axis < out->box->rank; axis++) {
    if (!uses_axis(out, view, axis)) continue;
    EMIT(out, " + ");
    write_coordinate(out, axis, item, lane);
    if (!has_unit_stride(out, view, axis)) EMIT(out, " * given.s%d_%d", step->source, axis);
  }
  int index = step->kind == INSTRUCTION_POSITION ? NO_ARGUMENT : step->arguments[0];
  if (index != NO_ARGUMENT)
    EMIT(out, " + given.x%d * %s%s", step->source, name_of(out, index, item, lane).text,
         dtype_size(out->box->instructions[index].dtype) == 8 ? ".x" : "");
}

static void write_position(writer *out, const instruction *step, int item, int lane) {
  const operand *view = &out->plan->work->operands[step->source];
  int source = step->source;
  if (is_narrow(out, view) || step->dtype == SN_I32) {
    EMIT(out, "%s(opaque(given.x%d) + ", step->dtype == SN_I32 ? "" : "i64_from_i32", source);
    write_address(out, step, item, lane);
    EMIT(out, ")");
    return;
  }
  for (int axis = 0; axis < out->box->rank; axis++)
    if (view->strides[axis]) EMIT(out, "add_u64(");
  EMIT(out, "vec2u(opaque(given.x%d), opaque(given.x%dh))", source, source);
  for (int axis = 0; axis < out->box->rank; axis++) {
    if (!view->strides[axis]) continue;
    EMIT(out, ", mul_u64(vec2u(given.s%d_%d, given.s%d_%dh), vec2u(", source, axis, source, axis);
    write_coordinate(out, axis, item, lane);
    EMIT(out, ", 0u)))");
  }
}

static void write_number(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  bool wide = dtype_size(step->dtype) == 8;
  if (step->kind == INSTRUCTION_CONSTANT && !out->plan->plain && is_worth_a_literal(out->box, value)) {
    write_bits(&out->to->code, step->value, step->dtype);
    return;
  }
  shader_argument(out->to, step->value.u32, "k%d", value);
  if (wide) shader_argument(out->to, step->value.i64 >> 32, "k%dh", value);
  if (step->kind == INSTRUCTION_SCALAR) shader_use_scalar(out->to, step->source, 1 + wide);
  EMIT(out, wide ? "vec2u(opaque(given.k%d), opaque(given.k%dh))" : "opaque(given.k%d)", value, value);
}

static void write_operation(writer *out, const instruction *step, int item, int lane) {
  value_name names[3];
  for (int i = 0; i < argument_count(step); i++) names[i] = name_of(out, step->arguments[i], item, lane);
  sn_dtype taken = out->box->instructions[step->arguments[0]].dtype;
  if (step->op == OP_CAST || step->op == OP_BITCAST) {
    write_cast(&out->to->code, taken, step->op == OP_CAST ? step->dtype : taken,
               name_of(out, step->arguments[0], item, lane).text);
  } else if (step->op == OP_WHERE) {
    EMIT(out, "select(%s, %s, %s != 0u)", names[2].text, names[1].text, names[0].text);
  } else {
    EMIT(out, "pack_%s(%s_%s(", dtype_name(step->dtype), operations[step->op].name, dtype_name(taken));
    for (int i = 0; i < argument_count(step); i++) EMIT(out, "unpack_%s(%s), ", dtype_name(taken), names[i].text);
    EMIT(out, "))");
  }
}

/* Declares the port, and gives the lanes of one access. */
static int access_lanes(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  port_mode mode = step->kind == INSTRUCTION_LOAD ? PORT_LOAD : step->kind == INSTRUCTION_STORE ? PORT_STORE : PORT_ADD;
  port used = port_of(&out->plan->work->operands[step->source], out->box->sizes, out->box->rank, mode);
  if (out->plan->values[value].access == ACCESS_VECTOR && used.size * out->plan->lanes <= VECTOR_ALIGNMENT)
    used.lanes = out->plan->lanes;
  used.contended = used.written && out->plan->atomic;
  if (!out->declared[value]) shader_port(out->to, used, "%d", value);
  out->declared[value] = true;
  return used.lanes;
}

static void write_load(writer *out, int value, int item) {
  const instruction *step = &out->box->instructions[value];
  bool given = out->product && operands_share_memory(out->product, &out->plan->work->operands[step->source]);
  bool tiled = out->plan->values[value].access == ACCESS_TILE;
  bool vector = !given && !tiled && access_lanes(out, value) > 1;
  if (vector) {
    EMIT(out, "let r%d_%d = load_%d(", value, item, value);
    write_address(out, step, item, 0);
    EMIT(out, ");\n");
  }
  for (int lane = 0; lane < schedule_lanes(out->plan, value); lane++) {
    EMIT(out, "let %s = ", name_of(out, value, item, lane).text);
    if (given) {
      EMIT(out, "product[%d];\n", lane);
    } else if (tiled) {
      EMIT(out, "t%d[(place * %du + %du) * (TILE + 1u) + member + %du * MEMBERS];\n", value, out->plan->lanes, lane,
           item);
    } else if (vector) {
      EMIT(out, "r%d_%d[%d];\n", value, item, lane);
    } else {
      EMIT(out, "load_%d(", value);
      write_address(out, step, item, lane);
      EMIT(out, ");\n");
    }
  }
}

void write_tile_load(writer *out, int value) {
  access_lanes(out, value);
  EMIT(out, "t%d[across * (TILE + 1u) + thread %% TILE] = load_%d(", value, value);
  write_address(out, &out->box->instructions[value], 0, 0);
  EMIT(out, ");\n");
}

static void write_store(writer *out, int value, int item) {
  const instruction *step = &out->box->instructions[value];
  int together = access_lanes(out, value);
  for (int first = 0; first < schedule_lanes(out->plan, value); first += together) {
    EMIT(out, "store_%d(", value);
    write_address(out, step, item, first);
    EMIT(out, together > 1 ? ", array(" : ", (");
    for (int lane = first; lane < first + together; lane++)
      EMIT(out, "%s%s", lane > first ? ", " : "", name_of(out, step->arguments[1], item, lane).text);
    EMIT(out, "));\n");
  }
}

void write_instruction(writer *out, int value, int item) {
  const instruction *step = &out->box->instructions[value];
  if (instruction_stores(step) || step->kind == INSTRUCTION_LOAD) {
    (instruction_stores(step) ? write_store : write_load)(out, value, item);
    return;
  }
  for (int lane = 0; lane < schedule_lanes(out->plan, value); lane++) {
    EMIT(out, "let %s = ", name_of(out, value, item, lane).text);
    if (step->kind == INSTRUCTION_COMPUTE)
      write_operation(out, step, item, lane);
    else if (step->kind == INSTRUCTION_POSITION)
      write_position(out, step, item, lane);
    else
      write_number(out, value);
    EMIT(out, ";\n");
  }
}

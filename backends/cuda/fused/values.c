/* The source of single instructions. */
#include "cuda/fused/writer.h"

#include <inttypes.h>

size_t add_word(writer *out, word_kind kind, uint64_t value) {
  if (!array_push(&out->result->words, (argument_word){kind, value})) out->body.failed = true;
  return out->result->words.count - 1;
}

static bool has_unit_stride(const writer *out, const operand *view, int axis) {
  return axis == out->box->rank - 1 && view->strides[axis] == 1;
}

static void declare_operand(writer *out, int number) {
  const operand *view = &out->plan->work->operands[number];
  const char *type = dtype_name(view->dtype);
  if (view->slot == NO_SLOT) {
    WRITE(out, "const u64 p%d = given.words[%zu];\n", number, add_word(out, WORD_OPERAND, number));
  } else if (view == out->vector) {
    WRITE(out, "%s *const p%d = vector;\n", type, number);
  } else {
    WRITE(out, "%s *const p%d = (%s *)given.words[%zu];\n", type, number, type, add_word(out, WORD_OPERAND, number));
    WRITE(out, "const offset x%d = (offset)given.words[%zu];\n", number,
          add_word(out, WORD_FIXED, (uint64_t)view->index_stride));
  }
  for (int axis = 0; axis < out->box->rank; axis++) {
    if (!view->strides[axis]) continue;
    WRITE(out, "const %s s%d_%d = ", view->slot == NO_SLOT ? "u64" : "offset", number, axis);
    if (has_unit_stride(out, view, axis))
      WRITE(out, "1;\n");
    else
      WRITE(out, "given.words[%zu];\n", add_word(out, WORD_FIXED, (uint64_t)view->strides[axis]));
  }
}

void write_arguments(writer *out) {
  for (int i = 0; i < out->plan->work->operand_count; i++) declare_operand(out, i);
  WRITE(out, "const u64 *const scalars = (const u64 *)given.words[%zu];\n", add_word(out, WORD_SCALAR_BLOCK, 0));
  for (int i = 0; i < out->box->instruction_count; i++) {
    const instruction *step = &out->box->instructions[i];
    if (step->kind != INSTRUCTION_CONSTANT && step->kind != INSTRUCTION_SCALAR) continue;
    WRITE(out, "const auto k%d = from_word<%s>(", i, dtype_name(step->dtype));
    if (step->kind == INSTRUCTION_SCALAR)
      WRITE(out, "read_scalar(scalars, given.words[%zu]));\n", add_word(out, WORD_SCALAR, i));
    else if (is_worth_a_literal(out->box, i))
      WRITE(out, "0x%" PRIx64 "ull);\n", step->value.u64);
    else
      WRITE(out, "given.words[%zu]);\n", add_word(out, WORD_FIXED, step->value.u64));
    out->written[i] = true;
  }
}

static bool is_kept(const writer *out, int value) {
  return out->plan->values[value].prefetched || out->plan->values[value].held || out->read_back[value];
}

void write_name(writer *out, int value) {
  instruction_kind kind = out->box->instructions[value].kind;
  const char *lane = schedule_lanes(out->plan, value) > 1 ? "l" : "0";
  if (kind == INSTRUCTION_CONSTANT || kind == INSTRUCTION_SCALAR)
    WRITE(out, "k%d", value);
  else
    WRITE(out, is_kept(out, value) ? "r%d[u][%s]" : "v%d[%s]", value, lane);
}

void write_address(writer *out, int value, axis_set skipped) {
  const instruction *step = &out->box->instructions[value];
  const operand *view = &out->plan->work->operands[step->source];
  bool by_lane = out->plan->values[value].access == ACCESS_LANES && schedule_lanes(out->plan, value) > 1;
  WRITE(out, "p%d + (0", step->source);
  for (int axis = 0; axis < out->box->rank; axis++)
    if (view->strides[axis] && !has_axis(skipped, axis))
      WRITE(out, " + (c%d%s) * s%d_%d", axis, by_lane && axis == out->box->rank - 1 ? " + l" : "", step->source, axis);
  if (step->kind != INSTRUCTION_POSITION && step->arguments[0] != NO_ARGUMENT) {
    /* A thread past the last row has reduced nothing, so an index that comes from a reduction means nothing there. */
    bool from_reduction = out->box->instructions[step->arguments[0]].stage > 0;
    WRITE(out, " + (%s ? x%d * (offset)", from_reduction ? "live" : "true", step->source);
    write_name(out, step->arguments[0]);
    WRITE(out, " : 0)");
  }
  WRITE(out, ")");
}

static void write_type(writer *out, int value) {
  bool packed = out->read_back[value] || (out->plan->values[value].access == ACCESS_VECTOR &&
                                          out->box->instructions[value].kind == INSTRUCTION_LOAD);
  WRITE(out, "%s<%s, %d> ", packed ? "packed" : "lanes", dtype_name(out->box->instructions[value].dtype),
        schedule_lanes(out->plan, value));
}

static void write_load(writer *out, int value) {
  const value_plan *plan = &out->plan->values[value];
  if (plan->access != ACCESS_VECTOR) WRITE(out, "EACH(l, %d) ", schedule_lanes(out->plan, value));
  WRITE(out, plan->prefetched ? "r%d[u]" : "v%d", value);
  if (plan->access == ACCESS_TILE) {
    WRITE(out, "[l] = t%d.at[team::row() * LANES + l][team::member() + u * STEP];\n", value);
    return;
  }
  WRITE(out, plan->access == ACCESS_VECTOR ? ".load(" : "[l] = *(");
  write_address(out, value, 0);
  WRITE(out, ");\n");
}

void declare_kept(writer *out, int value) {
  write_type(out, value);
  WRITE(out, "r%d[UNROLL];\n", value);
}

void write_read_back(writer *out, int store) {
  WRITE(out, "r%d[u].load(", out->box->instructions[store].arguments[1]);
  write_address(out, store, 0);
  WRITE(out, ");\n");
}

static void write_store(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  bool vector = out->plan->values[value].access == ACCESS_VECTOR;
  if (vector) {
    write_type(out, value);
    WRITE(out, "v%d; EACH(l, LANES) v%d[l] = ", value, value);
  } else {
    const char *how = step->kind == INSTRUCTION_STORE ? "store" : out->plan->atomic ? "add_atomically" : "add_to";
    WRITE(out, "EACH(l, %d) %s(", schedule_lanes(out->plan, value), how);
  }
  write_name(out, step->arguments[1]);
  if (vector) WRITE(out, "; %s_lanes(v%d", step->kind == INSTRUCTION_STORE ? "store" : "add", value);
  WRITE(out, ", ");
  write_address(out, value, 0);
  WRITE(out, ");\n");
}

static void write_operation(writer *out, const instruction *step) {
  WRITE(out, "op_%s", operations[step->op].name);
  if (step->op == OP_CAST || step->op == OP_BITCAST) WRITE(out, "<%s>", dtype_name(step->dtype));
  for (int i = 0; i < argument_count(step); i++) {
    WRITE(out, i ? ", " : "(");
    write_name(out, step->arguments[i]);
  }
}

static bool rounds_lanes(const writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  return step->kind == INSTRUCTION_COMPUTE && step->op == OP_CAST && dtype_is_half(step->dtype) &&
         out->box->instructions[step->arguments[0]].dtype == SN_F32 && schedule_lanes(out->plan, value) > 1 &&
         !is_kept(out, value);
}

static void write_rounding(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  WRITE(out, "lanes<f32, LANES> w%d; EACH(l, LANES) w%d[l] = ", value, value);
  write_name(out, step->arguments[0]);
  WRITE(out, "; const auto v%d = round_lanes<%s>(w%d);\n", value, dtype_name(step->dtype), value);
}

static bool inverts_lanes(const writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  if (step->kind != INSTRUCTION_COMPUTE || step->op != OP_DIV || step->dtype != SN_F32) return false;
  const instruction *numerator = &out->box->instructions[step->arguments[0]];
  return numerator->kind == INSTRUCTION_CONSTANT && numerator->value.f32 == 1 && schedule_lanes(out->plan, value) > 1;
}

static void write_inversion(writer *out, int value) {
  WRITE(out, "lanes<f32, LANES> w%d; EACH(l, LANES) w%d[l] = ", value, value);
  write_name(out, out->box->instructions[value].arguments[1]);
  WRITE(out, is_kept(out, value) ? "; r%d[u] = reciprocals(w%d);\n" : "; const auto v%d = reciprocals(w%d);\n", value,
        value);
}

void write_instruction(writer *out, int value) {
  const instruction *step = &out->box->instructions[value];
  if (step->kind == INSTRUCTION_STORE_SUM) {
    WRITE(out, "EACH(l, LANES) z%d[u].at[l].add(", value);
    write_name(out, step->arguments[1]);
    WRITE(out, ", 0);\n");
    return;
  }
  if (instruction_stores(step)) {
    bool once = out->vector && &out->plan->work->operands[step->source] != out->vector;
    if (once) WRITE(out, "if (blockIdx.x == 0) {\n");
    write_store(out, value);
    if (once) WRITE(out, "}\n");
    return;
  }
  if (rounds_lanes(out, value)) {
    write_rounding(out, value);
    return;
  }
  if (inverts_lanes(out, value)) {
    write_inversion(out, value);
    return;
  }
  if (!is_kept(out, value)) {
    write_type(out, value);
    WRITE(out, "v%d; ", value);
  }
  if (step->kind == INSTRUCTION_LOAD) {
    write_load(out, value);
    return;
  }
  WRITE(out, "EACH(l, %d) ", schedule_lanes(out->plan, value));
  write_name(out, value);
  WRITE(out, " = ");
  if (step->kind == INSTRUCTION_POSITION) {
    WRITE(out, "(%s)(", dtype_name(step->dtype));
    write_address(out, value, 0);
  } else {
    write_operation(out, step);
  }
  WRITE(out, ");\n");
}

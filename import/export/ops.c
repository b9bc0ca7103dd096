#include "export/ops.h"

static bool is_well(const export_step *s) { return s->w->out.status == SN_OK; }

bool step_has_input(const export_step *s, size_t index) {
  return index < s->op->input_count && s->op->inputs[index] != SN_NO_INPUT;
}

const sn_captured_op *step_source(const export_step *s, size_t index) { return &s->p->ops[0][s->op->inputs[index]]; }

sn_dtype working_dtype(sn_dtype dtype) {
  if (dtype == SN_BF16) return SN_F32;
  if (dtype == SN_U32) return SN_I64;
  return dtype == SN_U8 || dtype == SN_U16 || dtype == SN_I8 || dtype == SN_I16 ? SN_I32 : dtype;
}

static wire input_as(const export_step *s, size_t index, sn_dtype dtype) {
  const sn_captured_op *source = step_source(s, index);
  wire x = s->wires[s->op->inputs[index]];
  if (program_is_number(s->p, s->op->inputs[index]))
    x = source->attributes->whole.count ? write_whole(s->w, source->attributes->whole.at[0], source->dtype)
                                        : write_real(s->w, source->attributes->real, source->dtype);
  return write_cast(s->w, x, source->dtype, dtype);
}

wire step_input(const export_step *s, size_t index) {
  if (!step_has_input(s, index)) return (wire){0};
  sn_dtype dtype = step_source(s, index)->dtype;
  return input_as(s, index, s->widens ? working_dtype(dtype) : dtype);
}

wire step_operand(const export_step *s, size_t index) {
  return step_has_input(s, index) ? input_as(s, index, s->dtype) : (wire){0};
}

bool step_input_is_number(const export_step *s, size_t index, double *number) {
  if (!program_is_number(s->p, s->op->inputs[index])) return false;
  const sn_attribute *value = step_source(s, index)->attributes;
  *number = value->whole.count ? (double)value->whole.at[0] : value->real;
  return true;
}

static affine_list shape_at(const export_step *s, size_t place) {
  affine_list shape = {.count = s->p->ops[0][place].shape.count};
  if (is_well(s)) writer_check(s->w, program_shape(s->p, place, &shape));
  return shape;
}

affine_list step_shape(const export_step *s) { return shape_at(s, s->place); }
affine_list step_input_shape(const export_step *s, size_t index) { return shape_at(s, s->op->inputs[index]); }

affine_list step_sizes(const export_step *s, const char *name) {
  affine_list numbers = {0};
  if (is_well(s)) writer_check(s->w, program_attribute(s->p, s->place, name, &numbers));
  return numbers;
}

static void refuse_varying(const export_step *s) {
  if (is_well(s))
    writer_check(s->w, program_not_free("a setting of op %zu (%s) depends on its size", s->place, s->op->name));
}

int64_t step_fixed(const export_step *s, affine size) {
  if (size.slope) refuse_varying(s);
  return size.slope ? 0 : size.base;
}

sn_dims step_list(const export_step *s, const char *name) {
  affine_list numbers = step_sizes(s, name);
  sn_dims list = {numbers.count, {0}};
  for (int i = 0; i < numbers.count; i++) list.at[i] = step_fixed(s, numbers.at[i]);
  return list;
}

int64_t step_whole(const export_step *s, const char *name) { return step_list(s, name).at[0]; }

double step_real(const export_step *s, const char *name) {
  double slope = 0, base = 0;
  if (is_well(s)) writer_check(s->w, program_real(s->p, s->place, name, &slope, &base));
  if (slope != 0) refuse_varying(s);
  return base;
}

wire step_refuse(const export_step *s, const char *cause) {
  if (is_well(s)) writer_check(s->w, sn_fail(SN_ERROR_UNSUPPORTED, "%s cannot be written %s", s->op->name, cause));
  return (wire){0};
}

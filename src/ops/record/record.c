#include "ops/record/check.h"
#include "ops/record/log.h"
#include "ops/record/new_node.h"
#include "runtime/evaluate.h"

enum { FEW_INPUTS = 12 };

sn_tensor *first_error(sn_tensor *const *inputs, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (tensor_failed(inputs[i])) return tensor_of_failure(tensor_body(inputs[i])->error);
  return NULL;
}

static node *uniform_node(sn_device *device, primitive kind, const sn_dims *shape, scalar number, sn_dtype dtype) {
  if (!shape_elements(shape)) kind = PRIM_CONSTANT;
  node *value = node_new(device, kind, shape, dtype, NULL, 0, kind == PRIM_CONSTANT);
  if (!value) return NULL;
  memcpy(&value->value, &number, dtype_size(dtype));
  if (kind == PRIM_CONSTANT) value->words[0] = value->value.i64;
  infer_bounds(value);
  return value;
}

static node *with_faults(node *value, sn_tensor *const *inputs, size_t count) {
  for (size_t i = 0; value && i < count; i++) {
    fault *cause = tensor_value(inputs[i])->fault;
    if (!cause || node_add_fault(value, cause) == SN_OK) continue;
    node_drop(value, HOLD_WEAK);
    return NULL;
  }
  return value;
}

node *filled_node(const sn_dims *shape, scalar number, sn_dtype dtype, sn_tensor *const *inputs, size_t count) {
  return with_faults(uniform_node(tensor_value(inputs[0])->device, PRIM_CONSTANT, shape, number, dtype), inputs, count);
}

static node *record_node(primitive kind, const sn_dims *shape, sn_dtype dtype, sn_tensor *const *inputs,
                         size_t input_count, const int64_t *words, size_t word_count) {
  if (!shape_elements(shape)) return filled_node(shape, (scalar){0}, dtype, inputs, input_count);
  node *few[FEW_INPUTS], **values = input_count <= FEW_INPUTS ? few : allocate(input_count, sizeof(node *));
  if (!values) return NULL;
  values[0] = tensor_value(inputs[0]);
  size_t used = 0;
  bool has_fault = false;
  for (size_t i = 0; i < input_count; i++) {
    node *input = i ? tensor_value(inputs[i]) : values[0];
    has_fault |= input->fault != NULL;
    if (kind != PRIM_CONCAT || shape_elements(&input->shape)) values[used++] = input;
  }
  node *value = node_new(values[0]->device, kind, shape, dtype, values, used, word_count);
  if (values != few) free(values);
  if (!value) return NULL;
  if (word_count) memcpy(value->words, words, word_count * sizeof *words);
  infer_bounds(value);
  return has_fault ? with_faults(value, inputs, input_count) : value;
}

/* Even in eager mode a value takes no memory that its inputs do not: constants and broadcasts stay as they are. */
static bool is_worth_evaluating(const node *value) {
  if (!value->input_count) return false;
  return value->primitive != PRIM_VIEW || shape_elements(&value->shape) <= shape_elements(&value->inputs[0]->shape);
}

static node *logged(node *value) {
  if (value && log_now()) log_primitive(value);
  return value;
}

sn_tensor *record_finish(node *value) {
  if (logged(value) && settings()->eager && is_worth_evaluating(value) && evaluate_alone(value) != SN_OK) {
    node_drop(value, HOLD_WEAK);
    value = NULL;
  }
  return tensor_adopt(value, NULL);
}

sn_tensor *record_primitive(primitive kind, const sn_dims *shape, sn_dtype dtype, sn_tensor *const *inputs,
                            size_t input_count, const int64_t *words, size_t word_count) {
  return record_finish(record_node(kind, shape, dtype, inputs, input_count, words, word_count));
}

#define PASS_ERRORS(inputs, count)                                                                                     \
  do {                                                                                                                 \
    sn_tensor *error_ = first_error(inputs, count);                                                                    \
    if (error_) return error_;                                                                                         \
  } while (0)

sn_tensor *record_constant(sn_device *device, sn_dims shape, scalar value, sn_dtype dtype) {
  return tensor_adopt(logged(uniform_node(device, PRIM_CONSTANT, &shape, value, dtype)), NULL);
}

sn_tensor *record_scalar(sn_device *device, sn_dims shape, scalar value, sn_dtype dtype) {
  return tensor_adopt(logged(uniform_node(device, PRIM_SCALAR, &shape, value, dtype)), NULL);
}

sn_tensor *record_iota(sn_device *device, sn_dims shape, sn_dtype dtype) {
  return tensor_adopt(logged(uniform_node(device, PRIM_IOTA, &shape, (scalar){0}, dtype)), NULL);
}

sn_tensor *record_operation(operation op, sn_tensor *a, sn_tensor *b, sn_tensor *c) {
  sn_tensor *inputs[] = {a, b, c};
  size_t count = c ? 3 : b ? 2 : 1;
  const node *values[3];
  for (size_t i = 0; i < count; i++)
    if (!(values[i] = tensor_value(inputs[i]))) return first_error(inputs, count);
  sn_dims shape = values[0]->shape;
  for (size_t i = 1; i < count; i++) {
    const sn_dims *other = &values[i]->shape;
    if (!other->count || shape_equal(&shape, other)) continue;
    if (!shape_broadcast(&shape, other, &shape))
      return tensor_fail(SN_ERROR_SHAPE, "%s: shapes do not broadcast: %s and %s", operations[op].name,
                         SHAPE_TEXT(shape), SHAPE_TEXT(*other));
    if (shape_check(operations[op].name, &shape) != SN_OK) return tensor_of_last_error();
  }
  sn_dtype dtype = values[count - 1]->dtype;
  if (!operation_takes(op, dtype))
    return tensor_fail(SN_ERROR_DTYPE, "%s: not defined on %s", operations[op].name, dtype_name(dtype));
  return record_primitive(PRIM_ELEMENTWISE, &shape, operation_compares(op) ? SN_BOOL : dtype, inputs, count,
                          (int64_t[]){op}, 1);
}

sn_tensor *record_cast(operation op, sn_tensor *x, sn_dtype dtype) {
  PASS_ERRORS(&x, 1);
  node *value = tensor_value(x);
  if (value->dtype == dtype) return tensor_new(value, NULL);
  if (!check_device_dtype(operations[op].name, value->device, dtype)) return tensor_of_last_error();
  return record_primitive(PRIM_ELEMENTWISE, &value->shape, dtype, &x, 1, (int64_t[]){op}, 1);
}

sn_tensor *record_reshape(sn_tensor *x, sn_dims shape) {
  PASS_ERRORS(&x, 1);
  node *value = tensor_value(x);
  if (shape_equal(&value->shape, &shape)) return tensor_new(value, NULL);
  return record_primitive(PRIM_VIEW, &shape, value->dtype, &x, 1, NULL, 0);
}

sn_tensor *record_view(sn_tensor *x, sn_dims shape, sn_dims strides, int64_t offset) {
  PASS_ERRORS(&x, 1);
  if (shape_check("view", &shape) != SN_OK) return tensor_of_last_error();
  int64_t words[1 + SN_MAX_RANK] = {offset};
  for (int i = 0; i < shape.count; i++) words[1 + i] = shape.at[i] == 1 ? 0 : strides.at[i];
  return record_primitive(PRIM_VIEW, &shape, tensor_value(x)->dtype, &x, 1, words, 1 + (size_t)shape.count);
}

static node *starting_at(node *value, int64_t start) {
  if (value && value->input_count) value->value.i64 = start;
  return value;
}

sn_tensor *record_slice(sn_tensor *x, int axis, int64_t start, int64_t step, int64_t length) {
  PASS_ERRORS(&x, 1);
  node *value = tensor_value(x);
  sn_dims shape = value->shape;
  if (length == 1) step = 1;
  if (length == shape.at[axis] && step == 1) return tensor_new(value, NULL);
  shape.at[axis] = length;
  return record_finish(
      starting_at(record_node(PRIM_SLICE, &shape, value->dtype, &x, 1, (int64_t[]){axis, step}, 2), start));
}

sn_tensor *record_update(sn_tensor *x, int axis, int64_t start, int64_t step, sn_tensor *values, bool add) {
  sn_tensor *inputs[] = {x, values};
  PASS_ERRORS(inputs, 2);
  node *old = tensor_value(x);
  const sn_dims *part = &tensor_value(values)->shape;
  if (!shape_elements(part)) return tensor_new(old, NULL);
  int64_t words[] = {axis, add, part->at[axis] == 1 ? 1 : step};
  return record_finish(starting_at(record_node(PRIM_UPDATE, &old->shape, old->dtype, inputs, 2, words, 3), start));
}

sn_tensor *record_concat(sn_tensor *const *parts, size_t count, int axis) {
  PASS_ERRORS(parts, count);
  node *first = tensor_value(parts[0]);
  if (count == 1) return tensor_new(first, NULL);
  sn_dims shape = first->shape;
  for (size_t i = 1; i < count && shape.at[axis] <= SHAPE_MAX_ELEMENTS; i++)
    shape.at[axis] += tensor_value(parts[i])->shape.at[axis];
  if (shape_check("cat", &shape) != SN_OK) return tensor_of_last_error();
  return record_primitive(PRIM_CONCAT, &shape, first->dtype, parts, count, (int64_t[]){axis}, 1);
}

sn_tensor *record_reduce(reduction kind, sn_tensor *x, axis_set axes, sn_dtype dtype) {
  PASS_ERRORS(&x, 1);
  node *value = tensor_value(x);
  sn_dims shape = value->shape;
  int64_t length = 1;
  axis_set longer = 0;
  for (int i = 0; i < shape.count; i++) {
    if (!has_axis(axes, i) || shape.at[i] == 1) continue;
    longer |= 1U << i;
    length *= shape.at[i];
    shape.at[i] = 1;
  }
  bool finds = reduction_finds_position(kind);
  if (length == 1 && !finds) return tensor_new(value, NULL);
  if (length <= 1)
    return record_finish(filled_node(&shape, finds ? (scalar){0} : reduction_identity(kind, dtype), dtype, &x, 1));
  sn_tensor *result = record_primitive(PRIM_REDUCE, &shape, dtype, &x, 1, (int64_t[]){kind, longer}, 2);
  return finds ? record_bounds(result, 0, length - 1) : result;
}

sn_tensor *record_gather(sn_tensor *x, int axis, sn_tensor *index) {
  sn_tensor *inputs[] = {x, index};
  PASS_ERRORS(inputs, 2);
  const node *value = tensor_value(x);
  sn_dims shape = value->shape;
  shape.at[axis] = tensor_value(index)->shape.at[axis];
  if (shape_check("gather", &shape) != SN_OK) return tensor_of_last_error();
  if (!value->shape.at[axis]) return record_finish(filled_node(&shape, (scalar){0}, value->dtype, inputs, 2));
  return record_primitive(PRIM_GATHER, &shape, value->dtype, inputs, 2, (int64_t[]){axis}, 1);
}

sn_tensor *record_scatter(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, bool add) {
  sn_tensor *inputs[] = {x, index, values};
  PASS_ERRORS(inputs, 3);
  node *old = tensor_value(x);
  if (!shape_elements(&tensor_value(values)->shape)) return tensor_new(old, NULL);
  return record_primitive(PRIM_SCATTER, &old->shape, old->dtype, inputs, 3, (int64_t[]){axis, add}, 2);
}

sn_tensor *record_barrier(sn_tensor *x) {
  PASS_ERRORS(&x, 1);
  return record_primitive(PRIM_BARRIER, &tensor_value(x)->shape, tensor_value(x)->dtype, &x, 1, NULL, 0);
}

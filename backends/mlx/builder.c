#include "builder.h"

#include <inttypes.h>

sn_status builder_start(builder *b) {
  memset(&b->steps, 0, sizeof b->steps);
  if (!array_push(&b->steps, (step){.kind = STEP_ARANGE, .dtype = SN_F32})) b->status = SN_ERROR_MEMORY;
  return b->status;
}

int emit(builder *b, step made) {
  for (int axis = 0; axis < made.shape.rank && b->status == SN_OK; axis++)
    if (made.shape.sizes[axis] > INT32_MAX)
      b->status = fail(SN_ERROR_UNSUPPORTED, "mlx: an operand spans %" PRId64 " elements, and MLX's sizes end at %d",
                       made.shape.sizes[axis], INT32_MAX);
  if (b->status == SN_OK && !array_push(&b->steps, made)) b->status = SN_ERROR_MEMORY;
  return b->status == SN_OK ? (int)b->steps.count - 1 : NO_STEP;
}

box box_of(const sn_dims *shape) {
  box made = {.rank = shape->count};
  memcpy(made.sizes, shape->at, (size_t)shape->count * sizeof *made.sizes);
  return made;
}

box box_without(box shape, axis_set axes) {
  for (int axis = 0; axis < shape.rank; axis++)
    if (has_axis(axes, axis)) shape.sizes[axis] = 1;
  return shape;
}

void box_strides(const box *shape, int64_t *strides) {
  int64_t stride = 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    strides[axis] = shape->sizes[axis] == 1 ? 0 : stride;
    stride *= shape->sizes[axis];
  }
}

static bool box_equal(const box *a, const box *b) {
  return a->rank == b->rank && memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
}

static box box_joined(box a, box b) {
  box longer = a.rank >= b.rank ? a : b, shorter = a.rank >= b.rank ? b : a;
  int64_t *sizes = longer.sizes + longer.rank - shorter.rank;
  for (int axis = 0; axis < shorter.rank; axis++) sizes[axis] = max_i64(sizes[axis], shorter.sizes[axis]);
  return longer;
}

static step step_on(const builder *b, step_kind kind, int x) {
  return (step){.kind = kind, .dtype = dtype_of(b, x), .shape = shape_of(b, x), .arguments = {x}};
}

static step with_axes(step made, axis_set axes) {
  for (int axis = 0; axis < made.shape.rank; axis++)
    if (has_axis(axes, axis) && made.shape.sizes[axis] > 1) made.numbers[made.list_length++] = axis;
  return made;
}

int constant(builder *b, scalar value, sn_dtype dtype) {
  return emit(b, (step){.kind = STEP_CONSTANT, .dtype = dtype, .value = value});
}

int number_like(builder *b, int x, double value) {
  return constant(b, scalar_from_double(value, dtype_of(b, x)), dtype_of(b, x));
}

int positions(builder *b, const box *shape, const int64_t *strides, int64_t offset, sn_dtype dtype) {
  int total = offset ? constant(b, scalar_from_integer(offset, dtype), dtype) : NO_STEP;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (!strides[axis] || shape->sizes[axis] == 1) continue;
    int term = emit(b, (step){.kind = STEP_ARANGE, .dtype = dtype, .shape = BOX(shape->sizes[axis])});
    if (strides[axis] != 1)
      term = binary(b, OP_MUL, term, constant(b, scalar_from_integer(strides[axis], dtype), dtype));
    term = reshaped(b, term, box_without(*shape, ~(1U << axis)));
    total = total ? binary(b, OP_ADD, total, term) : term;
  }
  return total ? total : constant(b, (scalar){0}, dtype);
}

static int operation_step(builder *b, operation op, sn_dtype dtype, int x, int y, int z) {
  box shape = box_joined(box_joined(shape_of(b, x), shape_of(b, y)), shape_of(b, z));
  return emit(b, (step){.kind = STEP_OPERATION, .variant = op, .dtype = dtype, .shape = shape, .arguments = {x, y, z}});
}

int unary(builder *b, operation op, int x) { return operation_step(b, op, dtype_of(b, x), x, NO_STEP, NO_STEP); }

int binary(builder *b, operation op, int x, int y) {
  return operation_step(b, op, operation_compares(op) ? SN_BOOL : dtype_of(b, x), x, y, NO_STEP);
}

int with_number(builder *b, operation op, int x, double y) { return binary(b, op, x, number_like(b, x, y)); }

int choose(builder *b, int condition, int x, int y) {
  return operation_step(b, OP_WHERE, dtype_of(b, x), condition, x, y);
}

int converted(builder *b, int x, sn_dtype dtype) {
  return !x || dtype_of(b, x) == dtype ? x : operation_step(b, OP_CAST, dtype, x, NO_STEP, NO_STEP);
}

int bits_as(builder *b, int x, sn_dtype dtype) { return operation_step(b, OP_BITCAST, dtype, x, NO_STEP, NO_STEP); }

int reduced(builder *b, reduction kind, int x, axis_set axes) {
  step made = with_axes(step_on(b, STEP_REDUCE, x), axes);
  made.variant = kind;
  made.shape = box_without(made.shape, axes);
  return made.list_length ? emit(b, made) : x;
}

static int with_shape(builder *b, step_kind kind, int x, const box *shape) {
  step made = step_on(b, kind, x);
  if (box_equal(&made.shape, shape)) return x;
  made.shape = *shape;
  return emit(b, made);
}

int reshaped(builder *b, int x, box shape) {
  if (b->steps.at[x].kind == STEP_RESHAPE) x = b->steps.at[x].arguments[0];
  return with_shape(b, STEP_RESHAPE, x, &shape);
}

int broadcast(builder *b, int x, box shape) { return with_shape(b, STEP_BROADCAST, x, &shape); }

int transposed(builder *b, int x, const int *order) {
  step made = step_on(b, STEP_TRANSPOSE, x);
  bool moves = false;
  for (int axis = 0; axis < made.shape.rank; axis++) {
    made.numbers[made.list_length++] = order[axis];
    made.shape.sizes[axis] = b->steps.at[x].shape.sizes[order[axis]];
    moves |= order[axis] != axis;
  }
  return moves ? emit(b, made) : x;
}

int swapped(builder *b, int x, int first, int second) {
  int order[KERNEL_MAX_AXES];
  for (int axis = 0; axis < KERNEL_MAX_AXES; axis++)
    order[axis] = axis == first ? second : axis == second ? first : axis;
  return transposed(b, x, order);
}

/* A copy, so that no op of MLX meets a negative stride. */
int flipped(builder *b, int x, axis_set axes) {
  step made = with_axes(step_on(b, STEP_FLIP, x), axes);
  return made.list_length ? contiguous(b, emit(b, made)) : x;
}

int contiguous(builder *b, int x) {
  const step *source = &b->steps.at[x];
  if (source->kind == STEP_RESHAPE) source = &b->steps.at[source->arguments[0]];
  return source->kind == STEP_CONTIGUOUS || source->kind == STEP_MEMORY ? x : emit(b, step_on(b, STEP_CONTIGUOUS, x));
}

/* Whether a view may read an element twice, as windows do: an axis steps within what those of smaller strides cover. */
static bool overlaps_itself(const step *view) {
  for (int axis = 0; axis < view->shape.rank; axis++) {
    int64_t covered = 0;
    for (int other = 0; other < view->shape.rank; other++)
      if (other != axis && view->numbers[other] <= view->numbers[axis])
        covered += (view->shape.sizes[other] - 1) * view->numbers[other];
    if (view->shape.sizes[axis] > 1 && view->numbers[axis] <= covered) return true;
  }
  return false;
}

/* A view that overlaps itself is copied. MLX takes some of them for dense arrays, and reduces those wrongly. */
int strided(builder *b, int x, box shape, const int64_t *strides, int64_t offset) {
  step made = step_on(b, STEP_STRIDED, x);
  const int64_t available = box_elements(&made.shape);
  axis_set backwards = 0;
  int64_t dense_stride = 1;
  bool dense = true;
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    if (!strides[axis]) shape.sizes[axis] = 1;
    if (strides[axis] < 0) {
      backwards |= 1U << axis;
      offset += (shape.sizes[axis] - 1) * strides[axis];
    }
    made.numbers[axis] = shape.sizes[axis] == 1 ? dense_stride : llabs(strides[axis]);
    dense &= made.numbers[axis] == dense_stride;
    dense_stride *= shape.sizes[axis];
  }
  made.shape = shape;
  made.list_length = shape.rank;
  made.value.i64 = offset;
  const int view = dense && dense_stride == available ? reshaped(b, x, shape) : emit(b, made);
  return flipped(b, overlaps_itself(&made) ? contiguous(b, view) : view, backwards);
}

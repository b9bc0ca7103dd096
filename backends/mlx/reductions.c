/* Reductions, scans and sorting. */
#include "kernels.h"

static int64_t elements_on(const box *shape, axis_set axes) {
  const box part = box_without(*shape, ~axes);
  return box_elements(&part);
}

/* The CPU device adds one term at a time, and a thread of the GPU a long share, so a long sum is a tree of runs. */
static int float_sum(builder *b, int x, axis_set axes) {
  const int64_t run = b->on_gpu ? 4096 : 32;
  box shape = shape_of(b, x);
  for (int axis = shape.rank - 1; axis >= 0 && elements_on(&shape, axes) > run; axis--) {
    if (!has_axis(axes, axis)) continue;
    const int64_t outer = elements_on(&shape, (1U << axis) - 1), inner = elements_on(&shape, ~1U << axis);
    int64_t length = shape.sizes[axis];
    for (; length > run; length = divide_up(length, run)) {
      x = reshaped(b, x, BOX(outer, length, inner));
      if (length % run)
        x = emit(b, (step){.kind = STEP_PAD,
                           .dtype = dtype_of(b, x),
                           .shape = BOX(outer, round_up(length, run), inner),
                           .arguments = {x, number_like(b, x, 0)}});
      x = reduced(b, REDUCE_SUM, reshaped(b, x, BOX(outer, divide_up(length, run), run, inner)), 1U << 2);
    }
    shape.sizes[axis] = length;
    x = reduced(b, REDUCE_SUM, reshaped(b, x, shape), 1U << axis);
    shape.sizes[axis] = 1;
  }
  return reduced(b, REDUCE_SUM, x, axes);
}

static int sum(builder *b, int x, const box *shape, axis_set axes) {
  const sn_dtype dtype = dtype_of(b, x);
  const box own = shape_of(b, x);
  const int64_t repeats = elements_on(shape, axes) / elements_on(&own, axes);
  x = dtype_is_float(dtype) ? float_sum(b, x, axes) : reduced(b, REDUCE_SUM, x, axes);
  if (repeats == 1) return x;
  /* A sum starts from +0. */
  return with_number(b, OP_ADD, binary(b, OP_MUL, x, constant(b, scalar_from_integer(repeats, dtype), dtype)), 0);
}

/* If the extreme is a zero, all the other numbers have one sign, and the least bits are those of the right zero. */
static int extreme(builder *b, reduction kind, int x, axis_set axes) {
  const sn_dtype dtype = dtype_of(b, x);
  const int found = reduced(b, kind, x, axes);
  if (!dtype_is_float(dtype) || found == x) return found;
  const int bits = bits_as(b, x, kind == REDUCE_MAX ? unsigned_for(dtype) : signed_for(dtype));
  return choose(b, with_number(b, OP_EQUAL, found, 0), bits_as(b, reduced(b, REDUCE_MIN, bits, axes), dtype), found);
}

/* MLX's argmax passes over NaN, and takes one axis. */
static int first_extreme(builder *b, reduction kind, sn_dtype dtype, int x, const box *shape, axis_set axes) {
  int hits = binary(b, OP_EQUAL, x, reduced(b, kind == REDUCE_ARGMAX ? REDUCE_MAX : REDUCE_MIN, x, axes));
  if (dtype_is_float(dtype_of(b, x))) hits = binary(b, OP_OR, hits, binary(b, OP_NOT_EQUAL, x, x));
  const box row = box_without(*shape, ~axes);
  int64_t strides[KERNEL_MAX_AXES];
  box_strides(&row, strides);
  const int places = positions(b, &row, strides, 0, dtype);
  return reduced(b, REDUCE_MIN, choose(b, hits, places, constant(b, scalar_highest(dtype), dtype)), axes);
}

static int product(builder *b, int x, const box *shape, axis_set axes) {
  box whole = shape_of(b, x);
  for (int axis = 0; axis < whole.rank; axis++)
    if (has_axis(axes, axis)) whole.sizes[axis] = shape->sizes[axis];
  return reduced(b, REDUCE_PROD, contiguous(b, broadcast(b, x, whole)), axes);
}

int reduce(builder *b, reduction kind, sn_dtype dtype, int x, const box *shape, axis_set axes) {
  if (shape_of(b, x).rank == 0) x = reshaped(b, x, box_without(*shape, ~0U));
  if (kind == REDUCE_SUM) return sum(b, x, shape, axes);
  if (kind == REDUCE_PROD) return product(b, x, shape, axes);
  return reduction_finds_position(kind) ? first_extreme(b, kind, dtype, x, shape, axes) : extreme(b, kind, x, axes);
}

/* Between a float's bits and a signed integer of the same order, in which -0 is less than +0. It is its own inverse. */
static int reorder_bits(builder *b, int bits) {
  const sn_dtype dtype = dtype_of(b, bits);
  const int reversed = binary(b, OP_XOR, bits, constant(b, scalar_highest(dtype), dtype));
  return choose(b, with_number(b, OP_LESS, bits, 0), reversed, bits);
}

/* Every NaN gets the highest or the lowest key, and either stands for a NaN. */
static int ordered_keys(builder *b, int x, bool nan_is_highest) {
  const sn_dtype dtype = signed_for(dtype_of(b, x));
  const int for_nan = constant(b, nan_is_highest ? scalar_highest(dtype) : scalar_lowest(dtype), dtype);
  return choose(b, binary(b, OP_EQUAL, x, x), reorder_bits(b, bits_as(b, x, dtype)), for_nan);
}

static int scanned(builder *b, int x, const scan_attributes *how) {
  return emit(b, (step){.kind = STEP_SCAN,
                        .variant = (int)how->reduction,
                        .dtype = dtype_of(b, x),
                        .shape = shape_of(b, x),
                        .arguments = {x},
                        .numbers = {how->reverse, how->exclusive}});
}

int write_scan(builder *b, const kernel *job, const int *inputs) {
  const scan_attributes *how = &job->attributes.scan;
  const int x = inputs[0];
  const sn_dtype dtype = dtype_of(b, x);
  if (!dtype_is_float(dtype)) return scanned(b, x, how);
  if (how->reduction <= REDUCE_PROD)
    return converted(b, scanned(b, converted(b, x, b->on_gpu ? dtype : SN_F64), how), dtype);
  /* An exclusive scan of the keys starts with an integer beyond the infinity that it should. */
  const bool largest = how->reduction == REDUCE_MAX;
  const int start = ordered_keys(b, constant(b, reduction_identity((reduction)how->reduction, dtype), dtype), largest);
  const int keys = binary(b, largest ? OP_MAXIMUM : OP_MINIMUM, scanned(b, ordered_keys(b, x, largest), how), start);
  return bits_as(b, reorder_bits(b, keys), dtype);
}

/* MLX's sort is stable and ascending. */
int write_argsort(builder *b, const kernel *job, const int *inputs) {
  const sn_dtype dtype = dtype_of(b, inputs[0]);
  int keys = converted(b, inputs[0], dtype == SN_BOOL ? SN_I32 : dtype_for_arithmetic(dtype));
  if (dtype_is_float(dtype))
    keys = ordered_keys(b, choose(b, with_number(b, OP_EQUAL, keys, 0), number_like(b, keys, 0), keys), true);
  if (job->attributes.argsort.descending) keys = unary(b, OP_NOT, keys);
  const step sort = {.kind = STEP_ARGSORT, .dtype = SN_U32, .shape = shape_of(b, keys), .arguments = {keys}};
  return converted(b, emit(b, sort), SN_I64);
}

/* The ops of a random program. */
#include "random_program.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"

#include <inttypes.h>
#include <math.h>

static const double MAX_BOUND = 100;
enum { MAX_GROWTH = 4 }; /* a result has at most this many times the elements that new data may have */

static int64_t draw(random_run *run, int64_t count) { return random_below(&run->structure, count); }
static int64_t draw_anew(random_run *run, int64_t count) { return random_below(&run->numbers, count); }
#define ONE_OF(run, array) (array)[draw(run, (int64_t)COUNT_OF(array))]

/* A size as this round has it. In some rounds equal sizes stay equal, and in others they part. */
static int64_t resized(const random_run *run, int64_t size) {
  if (!run->resizing) return size;
  uint64_t state = run->resizing + (uint64_t)size + (run->resizing >> 20 & 1U ? run->structure : 0);
  if (run->code->crowded) {
    static const int64_t few[] = {2, 2, 2, 3, 3, 4, 4, 6, 8, 12};
    state = run->resizing + run->structure;
    return size <= 1 ? size : few[random_below(&state, COUNT_OF(few))];
  }
  int64_t choice = random_below(&state, 40);
  if (choice < 3) return min_i64(choice, 1);
  /* An axis of size 1 is another structure, so that stays more often. */
  if (choice < (size == 1 ? 34 : 15)) return size;
  const int64_t others[] = {size + 1, max_i64(size - 1, 2), 2 * size, max_i64(size / 2, 2), 2 + choice % 7};
  return others[random_below(&state, COUNT_OF(others))];
}

/* Makes the last axis such that there are about as many elements as where a class of sizes ends; see
 * plan/structure/sizes.h. */
static void move_to_an_edge(random_run *run, sn_dims *shape) {
  static const int64_t edges[] = {1 << 14, 1 << 16, 1 << 16, 1 << 18};
  uint64_t state = run->resizing + run->structure;
  int64_t edge = edges[random_below(&state, COUNT_OF(edges))];
  shape->at[shape->count - 1] = 1;
  int64_t rows = max_i64(shape_elements(shape), 1);
  shape->at[shape->count - 1] =
      max_i64(1, (edge < run->code->max_elements ? edge : edges[1]) / rows + random_below(&state, 3) - 1);
}

static sn_dtype dtype_of(random_value x) { return sn_dtype_of(x.tensor); }
static bool is_float(random_value x) { return dtype_is_float(dtype_of(x)); }
static int64_t count_of(random_value x) { return sn_element_count(x.tensor); }
static bool can_grow(const random_run *run, int64_t count) { return count <= MAX_GROWTH * run->code->max_elements; }

random_value random_derive(random_run *run, random_value like, sn_tensor *tensor, const char *format, ...) {
  like.tensor = tensor;
  like.name = run->names++;
  like.depth = run->depth;
  if (!is_float(like)) {
    like.agrees = SAME_BITS;
    like.whole = true;
    like.bound = dtype_of(like) == SN_BOOL ? 1 : INFINITY;
  }
  if (run->log) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    random_log(run, "t%d = %s: %s%s", like.name, text, dtype_name(dtype_of(like)), SHAPE_TEXT(sn_shape(tensor)));
  }
  return like;
}

static random_value joined(random_value a, random_value b) {
  a.agrees = a.agrees > b.agrees ? a.agrees : b.agrees;
  a.bound = fmax(a.bound, b.bound);
  a.whole &= b.whole;
  a.spent |= b.spent;
  return a;
}

static random_value uploaded(random_run *run, sn_dims shape, sn_dtype dtype, double *values, random_value like) {
  size_t count = (size_t)shape_elements(&shape);
  char text[128] = "";
  for (size_t i = 0; run->log && i < count && i < 8; i++)
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), i < 7 ? " %.3g" : " ...", values[i]);
  sn_tensor *tensor = tensor_of(shape, dtype, values, count);
  free(values);
  return random_derive(run, like, tensor, "data%s", text);
}

static double *new_values(sn_dims shape) {
  double *values = calloc((size_t)shape_elements(&shape) + 1, sizeof *values);
  assert_non_null(values);
  return values;
}

random_value random_data(random_run *run, sn_dims shape, sn_dtype dtype) {
  static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
  random_value like = {.bound = 3, .whole = draw(run, 3) > 0};
  double *values = new_values(shape);
  for (int64_t i = 0; i < shape_elements(&shape); i++) {
    values[i] = like.whole ? (double)(draw_anew(run, 7) - 3) : (double)draw_anew(run, 4001) / 1000 - 2;
    if (dtype == SN_BOOL) values[i] = values[i] > 0;
    if (run->code->specials && dtype_is_float(dtype) && !draw_anew(run, 16)) values[i] = specials[draw_anew(run, 4)];
  }
  return uploaded(run, shape, dtype, values, like);
}

/* Indices into an axis of `size`, some negative. Distinct ones are a run that wraps around. */
static random_value indices(random_run *run, sn_dims shape, int64_t size, bool distinct) {
  double *values = new_values(shape);
  int64_t first = draw_anew(run, size);
  for (int64_t i = 0; i < shape_elements(&shape); i++) {
    int64_t index = distinct ? (first + i) % size : draw_anew(run, size);
    values[i] = (double)(draw_anew(run, 4) ? index : index - size);
  }
  if (draw(run, 2)) return uploaded(run, shape, draw(run, 2) ? SN_I64 : SN_I32, values, (random_value){0});
  /* The range of these is not known at the call, so kernels check it and assigns wait for the verdict. */
  random_value floats = uploaded(run, shape, SN_F32, values, (random_value){0});
  return random_derive(run, floats, sn_cast(floats.tensor, SN_I64), "cast(t%d)", floats.name);
}

static sn_dtype any_dtype(random_run *run) {
  static const sn_dtype common[] = {SN_F32, SN_F32, SN_F32, SN_F32, SN_F32, SN_F64, SN_I32, SN_BF16};
  return draw(run, 6) ? ONE_OF(run, common) : (sn_dtype)draw(run, DTYPE_COUNT);
}

static random_value new_data(random_run *run) {
  static const int64_t sizes[] = {1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8, 16, 17, 33, 64, 130, 1030};
  sn_dims shape = {.count = (int)(draw(run, 12) ? 1 + draw(run, 3) : draw(run, 7))};
  int64_t count = 1;
  for (int i = 0; i < shape.count; i++) {
    int64_t size = draw(run, 150) ? ONE_OF(run, sizes) : 0;
    if (run->code->max_elements > 10000 && draw(run, 2)) size *= 9;
    if (run->code->crowded) size = min_i64(size, 6);
    bool fits = count * size <= run->code->max_elements;
    count *= fits ? max_i64(size, 1) : 1;
    shape.at[i] = resized(run, fits ? size : 1);
  }
  if (run->code->max_elements > 10000 && shape.count && draw(run, 2)) move_to_an_edge(run, &shape);
  sn_dtype dtype = any_dtype(run);
  if (draw(run, 8)) return random_data(run, shape, dtype);
  double value = (double)draw_anew(run, 4);
  return random_derive(run, (random_value){.bound = 3, .whole = true}, sn_full(test_device(), shape, value, dtype),
                       "full(%g)", value);
}

random_value random_operand(random_run *run) {
  random_value forced = run->forced;
  run->forced.tensor = NULL;
  if (forced.tensor) return forced;
  int64_t first = draw(run, 2) ? run->newest : draw(run, RANDOM_SLOTS);
  for (int64_t i = 0; i < RANDOM_SLOTS; i++)
    if (run->slots[(first + i) % RANDOM_SLOTS].tensor) return run->slots[(first + i) % RANDOM_SLOTS];
  return new_data(run);
}

random_value random_tamed(random_run *run, random_value x) {
  if (!is_float(x) || x.bound <= MAX_BOUND) return x;
  x.bound = x.agrees == CLOSE ? 1 : 9;
  if (x.agrees != CLOSE) return random_derive(run, x, sn_clamp(x.tensor, -9, 9), "clamp(t%d, -9, 9)", x.name);
  return random_derive(run, x, sn_tanh(x.tensor), "tanh(t%d)", x.name);
}

/* A value whose two runs differ cannot be rounded further, so new data stands in for it. Gradients are such values, so
 * none flows through a half. */
static random_value as_dtype(random_run *run, random_value x, sn_dtype dtype) {
  if (dtype_of(x) == dtype) return x;
  if (x.agrees == CLOSE && dtype != SN_F32 && dtype != SN_F64) return random_data(run, sn_shape(x.tensor), dtype);
  if (dtype_is_half(dtype)) x = random_derive(run, x, sn_detach(x.tensor), "detach(t%d)", x.name);
  return random_tamed(run, random_derive(run, x, sn_cast(x.tensor, dtype), "cast(t%d)", x.name));
}

/* For ops with a kink or a jump. */
static random_value exact(random_run *run, random_value x) {
  return x.agrees == CLOSE ? random_data(run, sn_shape(x.tensor), dtype_of(x)) : x;
}

static random_value as_number(random_run *run, random_value x) {
  return dtype_of(x) == SN_BOOL ? as_dtype(run, x, SN_F32) : x;
}

static random_value as_float(random_run *run, random_value x) { return is_float(x) ? x : as_dtype(run, x, SN_F32); }

static random_value widened(random_run *run, random_value x) {
  return dtype_of(x) == SN_F64 ? x : as_dtype(run, x, SN_F32);
}

static random_value reshaped(random_run *run, random_value x, sn_dims shape) {
  return random_derive(run, x, sn_reshape(x.tensor, shape), "reshape(t%d)", x.name);
}

static random_value with_an_axis(random_run *run, random_value x, int *axis) {
  if (!sn_rank(x.tensor)) x = reshaped(run, x, SN_DIMS(1));
  *axis = (int)draw(run, sn_rank(x.tensor));
  return x;
}

random_value random_fitted(random_run *run, sn_dims shape, sn_dtype dtype, bool may_broadcast) {
  random_value x = {0};
  for (int attempt = 0; attempt < 3; attempt++) {
    x = random_operand(run);
    sn_dims own = sn_shape(x.tensor), both;
    if (count_of(x) == shape_elements(&shape) && !shape_equal(&own, &shape))
      return as_dtype(run, reshaped(run, x, shape), dtype);
    if (!shape_broadcast(&own, &shape, &both) || !shape_equal(&both, &shape)) continue;
    if (!may_broadcast && !shape_equal(&own, &shape))
      x = random_derive(run, x, sn_expand(x.tensor, shape), "expand(t%d)", x.name);
    return as_dtype(run, x, dtype);
  }
  for (int i = 0; may_broadcast && i < shape.count; i++)
    if (!draw(run, 3)) shape.at[i] = 1;
  int64_t count = shape_elements(&shape);
  if (count_of(x) < count) return random_data(run, shape, dtype);
  if (count_of(x) > count) {
    int64_t start = draw_anew(run, count_of(x) - count + 1);
    x = reshaped(run, x, SN_DIMS(count_of(x)));
    x = random_derive(run, x, sn_slice(x.tensor, 0, start, start + count, 1), "t%d[%" PRId64 ":]", x.name, start);
  }
  return as_dtype(run, reshaped(run, x, shape), dtype);
}

static random_value like(random_run *run, random_value x) {
  return random_fitted(run, sn_shape(x.tensor), dtype_of(x), true);
}

/* What a sum of `terms` elements like those of `x` is like. */
static random_value summed(random_value x, int64_t terms) {
  x.bound *= (double)max_i64(terms, 1);
  x.agrees = x.agrees != CLOSE && x.whole && x.bound < 0x1p24 ? SAME_VALUE : CLOSE;
  return x;
}

static random_value summable(random_run *run, random_value x) { return x.whole ? as_number(run, x) : widened(run, x); }

#define NAMED(function) #function, sn_##function

static random_value unary(random_run *run) {
  static const struct {
    const char *name;
    sn_tensor *(*function)(sn_tensor *);
    bool smooth, keeps_whole;
  } ops[] = {{NAMED(neg), true, true},   {NAMED(abs), false, true},     {NAMED(floor), false, true},
             {NAMED(tanh), true, false}, {NAMED(sigmoid), true, false}, {NAMED(sin), true, false},
             {NAMED(erf), true, false},  {NAMED(detach), true, true}};
  __typeof__(*ops) op = ONE_OF(run, ops);
  random_value x = as_number(run, random_operand(run));
  if (!op.smooth) x = exact(run, x);
  if (!op.keeps_whole) x = as_float(run, x);
  x.whole &= op.keeps_whole;
  x.bound = op.keeps_whole ? ceil(x.bound) : 1;
  return random_derive(run, x, op.function(x.tensor), "%s(t%d)", op.name, x.name);
}

static random_value binary(random_run *run) {
  static const struct {
    const char *name;
    sn_tensor *(*function)(sn_tensor *, sn_tensor *);
    bool smooth;
  } ops[] = {{NAMED(add), true}, {NAMED(add), true},      {NAMED(sub), true},   {NAMED(mul), true},
             {NAMED(mul), true}, {NAMED(maximum), false}, {NAMED(less), false}, {NAMED(equal), false}};
  __typeof__(*ops) op = ONE_OF(run, ops);
  random_value pair[2] = {as_number(run, random_operand(run))};
  pair[1] = like(run, pair[0]);
  for (int i = 0; i < 2 && !op.smooth; i++) pair[i] = exact(run, pair[i]);
  int64_t first = draw(run, 2);
  random_value a = pair[first], b = pair[1 - first], result = joined(a, b);
  result.bound = op.function == sn_mul ? a.bound * b.bound : a.bound + b.bound;
  return random_derive(run, result, op.function(a.tensor, b.tensor), "%s(t%d, t%d)", op.name, a.name, b.name);
}

static random_value with_scalar(random_run *run) {
  random_value x = as_number(run, random_operand(run));
  double number = (double)draw_anew(run, 4);
  bool fraction = is_float(x) && draw(run, 2), adds = draw(run, 2);
  if (fraction) number = number / 3 - 0.6;
  x.whole &= !fraction;
  x.bound = adds ? x.bound + 3 : x.bound * 3;
  sn_tensor *result = adds ? sn_add_scalar(x.tensor, number) : sn_mul_scalar(x.tensor, number);
  return random_derive(run, x, result, "t%d %c %g", x.name, adds ? '+' : '*', number);
}

static random_value where(random_run *run) {
  random_value a = random_operand(run), b = like(run, a);
  random_value condition = random_fitted(run, sn_shape(a.tensor), SN_BOOL, true);
  return random_derive(run, joined(a, b), sn_where(condition.tensor, a.tensor, b.tensor), "where(t%d, t%d, t%d)",
                       condition.name, a.name, b.name);
}

/* More inputs and steps than one kernel takes. */
static random_value long_expression(random_run *run) {
  random_value x = as_number(run, random_operand(run));
  for (int64_t terms = draw(run, 8) ? 0 : draw(run, 100); terms > 0; terms--) {
    random_value term = draw(run, 2) ? like(run, x) : random_data(run, sn_shape(x.tensor), dtype_of(x));
    random_value result = joined(x, term);
    result.bound = x.bound + term.bound;
    x = random_tamed(run,
                     random_derive(run, result, sn_sub(term.tensor, x.tensor), "sub(t%d, t%d)", term.name, x.name));
  }
  return x;
}

static random_value cast(random_run *run) {
  random_value x = random_operand(run);
  return as_dtype(run, x, any_dtype(run));
}

static random_value reshape(random_run *run) {
  random_value x = random_operand(run);
  sn_dims shape = {.count = 1 + (int)draw(run, 4)};
  int64_t rest = count_of(x);
  for (int i = 0; i < shape.count - 1; i++) {
    int64_t size = 1 + draw(run, 8);
    while (rest % size) size--;
    shape.at[i] = size;
    rest /= size;
  }
  shape.at[shape.count - 1] = rest;
  return reshaped(run, x, shape);
}

static random_value view(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  int other = (int)draw(run, sn_rank(x.tensor));
  int64_t size = sn_size(x.tensor, axis), copies = max_i64(1, resized(run, 2 + draw(run, 3)));
  bool grows = sn_rank(x.tensor) < 6 && can_grow(run, count_of(x) * copies);
  switch (draw(run, 8)) {
  case 0: return random_derive(run, x, sn_flip(x.tensor, SN_DIMS(axis)), "flip(t%d, %d)", x.name, axis);
  case 1:
  case 2:
    if (!grows) break;
    sn_tensor *raised = sn_unsqueeze(x.tensor, axis);
    sn_dims shape = sn_shape(raised);
    shape.at[axis] = copies;
    return random_derive(run, x, sn_expand(raised, shape), "expand(unsqueeze(t%d, %d))", x.name, axis);
  case 3:
  case 5:
    if (!grows || size < copies) break;
    int64_t step = max_i64(1, resized(run, 1 + draw(run, 3)));
    return random_derive(run, x, sn_unfold(x.tensor, axis, copies, step), "unfold(t%d, %d, step %d)", x.name, axis,
                         (int)step);
  case 4:
    if (axis == other) break;
    return random_derive(run, x, sn_diagonal(x.tensor, axis, other, 0), "diagonal(t%d, %d, %d)", x.name, axis, other);
  default: break;
  }
  return random_derive(run, x, sn_transpose(x.tensor, axis, other), "transpose(t%d, %d, %d)", x.name, axis, other);
}

/* A slice's length follows the size of its axis, and where it starts changes from round to round. */
static random_value slice(random_run *run) {
  static const int64_t steps[] = {1, 1, 1, 1, 2, 3, -1, -2};
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  sn_dims shape = sn_shape(x.tensor);
  int64_t size = shape.at[axis], step = ONE_OF(run, steps);
  if (!size) return x;
  shape.at[axis] = 1 + draw(run, (size - 1) / llabs(step) + 1);
  int64_t span = (shape.at[axis] - 1) * llabs(step) + 1, low = draw_anew(run, size - span + 1);
  int64_t start = step > 0 ? low : low + span - 1, stop = step > 0 ? low + span : low ? low - 1 : -SN_END;
  char range[96];
  (void)snprintf(range, sizeof range, "t%d, %d, %" PRId64 ":%" PRId64 ":%" PRId64, x.name, axis, start, stop, step);
  int64_t kind = draw(run, 5);
  if (kind < 2) return random_derive(run, x, sn_slice(x.tensor, axis, start, stop, step), "slice(%s)", range);
  random_value values = random_fitted(run, shape, dtype_of(x), true), result = joined(x, values);
  bool adds = kind == 2 && dtype_of(x) != SN_BOOL;
  if (adds) result.bound *= 2;
  sn_tensor *tensor = (adds ? sn_slice_add : sn_slice_assign)(x.tensor, axis, start, stop, step, values.tensor);
  return random_derive(run, result, tensor, "slice_%s(%s, t%d)", adds ? "add" : "assign", range, values.name);
}

static random_value gather(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  sn_dims shape = sn_shape(x.tensor);
  int64_t size = shape.at[axis];
  shape.at[axis] = 1 + draw(run, size + 2);
  if (!size || !can_grow(run, shape_elements(&shape))) return x;
  bool each = draw(run, 2);
  random_value index = indices(run, each ? shape : SN_DIMS(shape.at[axis]), size, false);
  return random_derive(run, x, (each ? sn_gather : sn_index_select)(x.tensor, axis, index.tensor), "%s(t%d, %d, t%d)",
                       each ? "gather" : "index_select", x.name, axis, index.name);
}

static random_value scatter(random_run *run) {
  static const struct {
    const char *name;
    sn_tensor *(*function)(sn_tensor *, int, sn_tensor *, sn_tensor *);
  } ops[] = {{NAMED(index_assign)}, {NAMED(index_add)}, {NAMED(scatter_add)}};
  int axis;
  int64_t kind = draw(run, 3);
  random_value x = with_an_axis(run, random_operand(run), &axis);
  if (kind && !dtype_is_integer(dtype_of(x))) x = widened(run, x);
  sn_dims shape = sn_shape(x.tensor);
  int64_t size = shape.at[axis];
  if (!size) return x;
  shape.at[axis] = 1 + draw(run, kind ? size + 2 : size);
  random_value index = indices(run, kind == 2 ? shape : SN_DIMS(shape.at[axis]), size, kind == 0);
  random_value values = random_fitted(run, shape, dtype_of(x), kind < 2), result = joined(x, values);
  return random_derive(run, kind ? summed(result, shape.at[axis] + 1) : result,
                       ops[kind].function(x.tensor, axis, index.tensor, values.tensor), "%s(t%d, %d, t%d, t%d)",
                       ops[kind].name, x.name, axis, index.name, values.name);
}

static random_value cat(random_run *run) {
  int axis;
  random_value a = with_an_axis(run, random_operand(run), &axis);
  sn_dims shape = sn_shape(a.tensor);
  if (draw(run, 2)) shape.at[axis] = resized(run, draw(run, 4));
  if (!can_grow(run, 2 * count_of(a) + shape_elements(&shape))) return a;
  random_value b = random_fitted(run, shape, dtype_of(a), false);
  size_t count = 2 + (size_t)draw(run, 2);
  return random_derive(run, joined(a, b), sn_cat((sn_tensor *[]){a.tensor, b.tensor, a.tensor}, count, axis),
                       "cat(%zu of {t%d, t%d, t%d}, %d)", count, a.name, b.name, a.name, axis);
}

static random_value reduce(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  sn_dims axes = SN_DIMS(axis);
  int64_t terms = sn_size(x.tensor, axis);
  for (int i = 0; i < sn_rank(x.tensor); i++) {
    if (i == axis || draw(run, 4)) continue;
    axes.at[axes.count++] = i;
    terms *= sn_size(x.tensor, i);
  }
  bool keep = draw(run, 3) > 0;
  int64_t kind = terms ? draw(run, 8) : 7;
  x = kind < 3 ? exact(run, as_number(run, x)) : summable(run, x);
  if (kind == 0) return random_derive(run, x, sn_argmax(x.tensor, axis, keep), "argmax(t%d, %d)", x.name, axis);
  if (kind >= 3)
    return random_derive(run, summed(x, terms), sn_sum(x.tensor, axes, keep), "sum(t%d, %s)", x.name, SHAPE_TEXT(axes));
  x.agrees = SAME_VALUE;
  return random_derive(run, x, sn_max(x.tensor, axes, keep), "max(t%d, %s)", x.name, SHAPE_TEXT(axes));
}

static random_value along_axis(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  bool reverse = draw(run, 2), inclusive = draw(run, 2);
  switch (draw(run, 5)) {
  case 0:
    x = exact(run, x);
    return random_derive(run, x, sn_sort(x.tensor, axis, reverse), "sort(t%d, %d, %d)", x.name, axis, reverse);
  case 2:
    x = widened(run, x);
    if (!sn_size(x.tensor, axis)) return x;
    x.agrees = CLOSE;
    x.whole = false;
    return random_derive(run, x, sn_mean(x.tensor, SN_DIMS(axis), true), "mean(t%d, %d)", x.name, axis);
  case 1:
    x = summable(run, x);
    return random_derive(run, summed(x, sn_size(x.tensor, axis)), sn_cumsum(x.tensor, axis, reverse, inclusive),
                         "cumsum(t%d, %d, %d, %d)", x.name, axis, reverse, inclusive);
  default:
    x = widened(run, x);
    return random_derive(run, (random_value){.agrees = CLOSE, .bound = 1, .spent = x.spent}, sn_softmax(x.tensor, axis),
                         "softmax(t%d, %d)", x.name, axis);
  }
}

static random_value matmul(random_run *run) {
  int axis;
  random_value a = with_an_axis(run, summable(run, random_operand(run)), &axis);
  sn_dims shape = sn_shape(a.tensor);
  int64_t inner = sn_size(a.tensor, -1), columns = draw(run, 2) ? resized(run, 1 + draw(run, 9)) : inner % 40;
  if (!can_grow(run, max_i64(count_of(a), inner) * columns / max_i64(min_i64(inner, 4), 1)) || !count_of(a))
    columns = 1;
  if (shape.count < 3 || draw(run, 2)) shape.count = 2;
  bool transposed = draw(run, 2);
  shape.at[shape.count - 2] = transposed ? columns : inner;
  shape.at[shape.count - 1] = transposed ? inner : columns;
  random_value b = random_fitted(run, shape, dtype_of(a), false);
  if (transposed) b = random_derive(run, b, sn_transpose(b.tensor, -1, -2), "transpose(t%d, -1, -2)", b.name);
  if (!b.whole) {
    a = widened(run, a);
    b = widened(run, b);
  }
  random_value product = joined(a, b);
  product.bound = a.bound * b.bound;
  return random_derive(run, summed(product, inner), sn_matmul(a.tensor, b.tensor), "matmul(t%d, t%d)", a.name, b.name);
}

static random_value shifted(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis);
  int64_t shift = draw(run, 5) - 2;
  if (draw(run, 2) || !can_grow(run, 3 * count_of(x)) || !count_of(x))
    return random_derive(run, x, sn_roll(x.tensor, axis, shift), "roll(t%d, %d, %d)", x.name, axis, (int)shift);
  shift = max_i64(shift, -1);
  return random_derive(run, x, sn_pad(x.tensor, SN_DIMS(shift), SN_DIMS(1), SN_PAD_CONSTANT, 0), "pad(t%d, %d, 1)",
                       x.name, (int)shift);
}

/* The ops that back ends have kernels of their own for, whose layouts the planner chooses. */
static random_value network(random_run *run) {
  int64_t kind = draw(run, 4), channels = max_i64(1, resized(run, 1 + draw(run, 4)));
  int64_t width = max_i64(2, resized(run, 2 + draw(run, 5)));
  random_value x = random_operand(run);
  if (sn_rank(x.tensor) != 4 || dtype_of(x) != SN_F32 || sn_size(x.tensor, 2) < 2 || sn_size(x.tensor, 3) < 2 ||
      !count_of(x) || !can_grow(run, count_of(x) * 6))
    x = random_fitted(run, SN_DIMS(1 + draw(run, 2), channels, 4, width), SN_F32, false);
  if (kind == 0) {
    x = exact(run, x);
    x.agrees = SAME_VALUE;
    return random_derive(run, x, sn_max_pool(x.tensor, SN_DIMS(2, 2), NULL), "max_pool(t%d, 2)", x.name);
  }
  sn_dims shape = kind == 1   ? SN_DIMS(sn_size(x.tensor, 3))
                  : kind == 2 ? SN_DIMS(channels, sn_size(x.tensor, 3))
                              : SN_DIMS(channels, sn_size(x.tensor, 1), 3, 3);
  random_value weight = random_fitted(run, shape, SN_F32, false);
  random_value bias = random_fitted(run, SN_DIMS(shape.at[0]), SN_F32, false), y = joined(joined(x, weight), bias);
  y.bound = x.bound * weight.bound + bias.bound;
  y.whole &= kind != 1;
  /* An epsilon of 1 keeps a nearly constant row from magnifying rounding errors. */
  sn_tensor *tensor = kind == 1 ? sn_layer_norm(x.tensor, weight.tensor, bias.tensor, 1)
                      : kind == 2
                          ? sn_linear(x.tensor, weight.tensor, bias.tensor)
                          : sn_conv(x.tensor, weight.tensor, bias.tensor, &(sn_conv_options){.padding = {1, {1}}});
  if (kind == 3) y.whole = false; /* a library may convolve by a transform, which rounds */
  y = random_derive(run, summed(y, shape_elements(&shape)), tensor, "%s(t%d, t%d, t%d)",
                    (const char *[]){"layer_norm", "linear", "conv"}[kind - 1], x.name, weight.name, bias.name);
  return y.agrees == CLOSE || draw(run, 2) ? y : random_derive(run, y, sn_relu(y.tensor), "relu(t%d)", y.name);
}

static random_value applied(random_run *run, random_value (*op)(random_run *), random_value x) {
  run->forced = x;
  return random_tamed(run, op(run));
}

static random_value (*const movers[])(random_run *) = {view, view, view, slice, reshape, gather};
static random_value (*const users[])(random_run *) = {unary, binary, reduce, matmul, matmul, gather, scatter, cat};

/* Views of views are where the planner's arithmetic on sizes is. */
static random_value through_views(random_run *run) {
  random_value x = random_operand(run);
  if (!draw(run, 4)) x = reshaped(run, x, SN_DIMS(count_of(x)));
  for (int64_t links = 1 + draw(run, 3); links > 0; links--) x = applied(run, ONE_OF(run, movers), x);
  return applied(run, ONE_OF(run, users), x);
}

/* One op on two values of one shape that lie differently in memory. As in a model's layers, the kernels are the same or
 * nearly so. */
static random_value twice(random_run *run) {
  int axis;
  random_value x = with_an_axis(run, random_operand(run), &axis), results[2];
  random_value (*op)(random_run *) = ONE_OF(run, users);
  uint64_t draws = (uint64_t)draw(run, INT64_MAX);
  for (int i = 0; i < 2; i++) {
    sn_dims shape = sn_shape(x.tensor);
    int64_t size = shape.at[axis], step = 1 + draw(run, 2), start = draw(run, 3);
    shape.at[axis] = size * step + start;
    random_value whole = random_data(run, shape, dtype_of(x));
    random_value part = random_derive(run, whole, sn_slice(whole.tensor, axis, start, SN_END, step), "t%d[%d::%d]",
                                      whole.name, (int)start, (int)step);
    /* A slice's start may be given at run time, and these strides are always in the kernel. */
    if (size && draw(run, 2))
      part = random_derive(run, whole, sn_select(sn_unfold(whole.tensor, axis, 1 + start, step), -1, 0), "t%d[::%d]",
                           whole.name, (int)step);
    uint64_t own_draws = run->structure;
    run->structure = draws;
    results[i] = applied(run, op, part);
    if (draw(run, 3)) results[i] = applied(run, along_axis, results[i]); /* so that the two do not share a kernel */
    run->structure = own_draws;
  }
  sn_dims shapes[] = {sn_shape(results[0].tensor), sn_shape(results[1].tensor)};
  if (dtype_of(results[0]) != dtype_of(results[1]) || !shape_equal(&shapes[0], &shapes[1])) return results[1];
  return random_derive(run, joined(results[0], results[1]),
                       sn_stack((sn_tensor *[]){results[0].tensor, results[1].tensor}, 2, 0), "stack(t%d, t%d)",
                       results[0].name, results[1].name);
}

random_value random_op(random_run *run) {
  if (!draw(run, run->code->crowded ? 2 : 12)) {
    random_value x = random_operand(run);
    run->forced = x;
    return sn_rank(x.tensor) < 6 && can_grow(run, 2 * count_of(x)) && !draw(run, 3) ? twice(run) : through_views(run);
  }
  static random_value (*const ops[])(random_run *) = {
      new_data, unary,  unary,   binary, binary,     binary, binary,  with_scalar, with_scalar,
      where,    cast,   reshape, view,   view,       slice,  slice,   gather,      scatter,
      cat,      reduce, reduce,  reduce, along_axis, matmul, shifted, network,     long_expression};
  return random_tamed(run, ONE_OF(run, ops)(run));
}

random_value random_combined(random_run *run, random_value a, random_value b) {
  random_value sum = joined(a, b);
  sum.bound = a.bound + b.bound;
  return random_tamed(run, random_derive(run, sum, sn_add(a.tensor, b.tensor), "add(t%d, t%d)", a.name, b.name));
}

random_value random_successor(random_run *run, random_value x) {
  static random_value (*const ops[])(random_run *) = {with_scalar, binary, view,    view,       slice,  slice,
                                                      scatter,     reduce, shifted, along_axis, matmul, reshape};
  sn_dims shape = sn_shape(x.tensor);
  random_value next = x;
  for (int64_t links = 1 + draw(run, 3); links > 0; links--) {
    run->forced = next;
    random_value made = random_tamed(run, ONE_OF(run, ops)(run));
    run->forced = made;
    made = random_fitted(run, shape, dtype_of(x), false);
    next = made.tensor == next.tensor || draw(run, 2) ? random_combined(run, made, x) : made;
  }
  return next;
}

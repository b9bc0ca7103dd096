#include "base/hash.h"
#include "plan/structure/planner.h"

/* The rank is hashed apart from the sizes, which skips the padding between them. */
static uint64_t formula_hash(const formula *is) {
  uint64_t hash = hash_bytes((uint64_t)is->window.offset, is, offsetof(formula, window));
  for (int i = 0; i < is->window.shape.count; i++)
    hash = hash_word(hash, (uint64_t)is->window.shape.at[i] * 31 + (uint64_t)is->window.strides[i]);
  return hash;
}

static bool formula_equal(const formula *a, const formula *b) {
  return memcmp(a, b, offsetof(formula, window)) == 0 && a->window.offset == b->window.offset &&
         shape_equal(&a->window.shape, &b->window.shape) &&
         memcmp(a->window.strides, b->window.strides, (size_t)a->window.shape.count * sizeof(int64_t)) == 0;
}

/* The entry that has this formula, or the empty one where it belongs. With `is` NULL, the first empty one. */
static struct table_entry *find_entry(const planner *p, uint32_t hash, const formula *is) {
  for (size_t at = hash;; at++) {
    struct table_entry *entry = &p->table[at & (p->table_size - 1)];
    if (entry->value == NONE || (is && entry->hash == hash && formula_equal(&p->values.at[entry->value].is, is)))
      return entry;
  }
}

sn_status values_reserve(planner *p, size_t count) {
  size_t needed = p->values.count + count;
  if (needed > INT32_MAX / 4) return fail(SN_ERROR_MEMORY, "a graph of %zu values is too large to plan", needed);
  if (!array_reserve(&p->values, needed) || !array_reserve(&p->lists, p->lists.count + count)) return SN_ERROR_MEMORY;
  if (2 * needed <= p->table_size) return SN_OK;
  size_t old_size = p->table_size, size = 128;
  while (size < 4 * needed) size *= 2;
  struct table_entry *old = p->table, *table = allocate(size, sizeof *table);
  if (!table) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < size; i++) table[i].value = NONE;
  p->table = table;
  p->table_size = size;
  for (size_t i = 0; i < old_size; i++)
    if (old[i].value != NONE) *find_entry(p, old[i].hash, NULL) = old[i];
  free(old);
  return SN_OK;
}

formula formula_of(value_kind kind, sn_dtype dtype, const sn_dims *shape) {
  return (formula){.kind = kind, .dtype = dtype, .inputs = {NONE, NONE, NONE}, .window = {.shape = *shape}};
}

int value_append(planner *p, const formula *is) {
  p->values.at[p->values.count] = (value){.is = *is,
                                          .elements = dense_strides(p->log, &is->window.shape, NULL),
                                          .assembly = NONE,
                                          .after = NONE,
                                          .replaces = NONE,
                                          .group = NONE,
                                          .next_member = NONE,
                                          .readers = {NONE, NONE, NONE, NONE},
                                          .storage = NONE};
  return (int)p->values.count++;
}

int value_find_or_append(planner *p, const formula *is) {
  uint32_t hash = (uint32_t)formula_hash(is);
  struct table_entry *entry = find_entry(p, hash, is);
  if (entry->value == NONE) *entry = (struct table_entry){value_append(p, is), hash};
  return entry->value;
}

int value_constant(planner *p, scalar constant, sn_dtype dtype, const sn_dims *shape) {
  formula is = formula_of(VALUE_CONSTANT, dtype, shape);
  is.bits = constant.u64;
  return value_find_or_append(p, &is);
}

static int append_compute(planner *p, operation op, sn_dtype dtype, int a, int b, int c) {
  formula is = formula_of(VALUE_COMPUTE, dtype, value_shape(p, a));
  is.op = (int)op;
  is.inputs[0] = a;
  is.inputs[1] = b;
  is.inputs[2] = c;
  return value_find_or_append(p, &is);
}

int value_cast(planner *p, int source, sn_dtype dtype) {
  const formula *from = &p->values.at[source].is;
  if (from->dtype == dtype) return source;
  if (from->kind == VALUE_CONSTANT) {
    scalar cast = {.i64 = size_cast(p->log, (int64_t)from->bits, from->dtype, dtype)};
    return value_constant(p, cast, dtype, &from->window.shape);
  }
  bool widened_half =
      from->kind == VALUE_COMPUTE && from->op == OP_CAST && from->dtype == SN_F32 && dtype_is_half(dtype);
  if (widened_half && p->values.at[from->inputs[0]].is.dtype == dtype) return from->inputs[0];
  return append_compute(p, OP_CAST, dtype, source, NONE, NONE);
}

static bool is_one(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  scalar one = scalar_from_integer(1, is->dtype);
  if (is->kind != VALUE_CONSTANT || is->bits != one.u64) return false;
  size_confine(p->log, one.i64, one.i64, one.i64);
  return true;
}

int value_compute(planner *p, operation op, sn_dtype dtype, int a, int b, int c) {
  if (op == OP_CAST) return value_cast(p, a, dtype);
  if (op == OP_BITCAST) return append_compute(p, op, dtype, a, NONE, NONE);
  int inputs[3] = {a, b, c};
  if ((op == OP_MUL || op == OP_DIV) && is_one(p, b)) return a;
  if (op == OP_MUL && is_one(p, a)) return b;
  for (int i = 0; i < operations[op].arity; i++)
    inputs[i] = value_cast(p, inputs[i], dtype_for_arithmetic(p->values.at[inputs[i]].is.dtype));
  return value_cast(p, append_compute(p, op, dtype_for_arithmetic(dtype), inputs[0], inputs[1], inputs[2]), dtype);
}

int value_view(planner *p, strided source) {
  view *window = &source.window;
  for (int i = 0; i < window->shape.count; i++)
    if (window->shape.at[i] == 1) window->strides[i] = 0;
  const formula *base = &p->values.at[source.base].is;
  while (base->kind == VALUE_VIEW && view_fold(p->log, window, &base->window)) {
    source.base = base->inputs[0];
    base = &p->values.at[source.base].is;
  }
  if (shape_equal(&window->shape, &base->window.shape) && view_is_dense(p->log, window)) return source.base;
  bool uniform = base->kind == VALUE_CONSTANT || base->kind == VALUE_SCALAR;
  formula is = formula_of(uniform ? base->kind : VALUE_VIEW, base->dtype, &window->shape);
  if (uniform) {
    is.bits = base->bits;
  } else {
    is.inputs[0] = source.base;
    is.window = *window;
  }
  return value_find_or_append(p, &is);
}

int value_copy(planner *p, int source) {
  formula is = formula_of(VALUE_COPY, p->values.at[source].is.dtype, value_shape(p, source));
  is.inputs[0] = source;
  return value_find_or_append(p, &is);
}

strided value_as_strided(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  return is->kind == VALUE_VIEW ? (strided){is->inputs[0], is->window}
                                : (strided){id, view_dense(p->log, &is->window.shape)};
}

int value_under_reshape(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  bool reshapes = is->kind == VALUE_VIEW && value_elements(p, is->inputs[0]) == value_elements(p, id) &&
                  view_is_dense(p->log, &is->window);
  return reshapes ? is->inputs[0] : id;
}

bool write_destination(const planner *p, int write, view *window) {
  const formula *is = &p->values.at[write].is;
  *window = view_dense(p->log, value_shape(p, value_under_reshape(p, is->inputs[0])));
  return view_fold(p->log, window, &is->window);
}

/* Whether the last two axes can be read with `unit` consecutive and `other` a leading dimension. */
static bool comply_as_matrix(const planner *p, view *window, int unit, int other) {
  const int64_t *sizes = window->shape.at;
  if (sizes[unit] != 1 && window->strides[unit] != 1) return false;
  if (sizes[other] != 1 && size_less(p->log, window->strides[other], sizes[unit])) return false;
  window->strides[unit] = 1;
  if (sizes[other] == 1) window->strides[other] = sizes[unit];
  return true;
}

bool view_comply(const planner *p, view *window, operand_layout layout) {
  int last = window->shape.count - 1;
  bool dense = view_is_dense(p->log, window);
  for (int i = 0; i <= last; i++)
    if (window->strides[i] < 0) return false;
  if (layout == LAYOUT_STRIDED) return true;
  if (!dense && (layout == LAYOUT_DENSE || last == 0)) return false;
  if (!dense && layout == LAYOUT_MATRIX)
    return comply_as_matrix(p, window, last, last - 1) || comply_as_matrix(p, window, last - 1, last);
  int64_t row_major[SN_MAX_RANK];
  dense_strides(p->log, &window->shape, row_major);
  for (int i = 0; i <= last; i++)
    if (window->shape.at[i] == 1) window->strides[i] = row_major[i];
  return dense || window->strides[last] == 1;
}

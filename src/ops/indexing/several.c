/* Indexing by several tensors at once. The indexed axes are brought together and merged, and the indices become one
 * index into that axis, so the rest is sn_index_select and its reverse. */
#include "ops/encoded/encoded.h"
#include "ops/record/compose.h"

typedef struct {
  op_call call;
  sn_tensor *inputs[2 + SN_MAX_RANK]; /* x, perhaps values, and the indices */
  sn_tensor *const *indices;
  size_t count;
  int first_axis[SN_MAX_RANK + 1]; /* of each index, and the axis after the last one's */
} several_call;

static bool is_mask(const sn_tensor *index) { return index && sn_dtype_of(index) == SN_BOOL; }

static bool check_entry(several_call *self, size_t i) {
  const sn_tensor *index = self->indices[i];
  const char *op = self->call.name;
  sn_dims shape = sn_shape(self->inputs[0]);
  int first = self->first_axis[i], covered = is_mask(index) ? sn_rank(index) : 1;
  self->first_axis[i + 1] = first + covered;
  if (first + covered > shape.count)
    return refuse(SN_ERROR_SHAPE, "%s: there are too many indices for %s", op, SHAPE_TEXT(shape));
  if (!is_mask(index)) return !index || check_integer(op, "an index that is no mask", index);
  for (int axis = 0; axis < covered; axis++)
    if (sn_size(index, axis) != shape.at[first + axis])
      return refuse(SN_ERROR_SHAPE, "%s: a mask of shape %s does not fit %s at axis %d", op,
                    SHAPE_TEXT(sn_shape(index)), SHAPE_TEXT(shape), first);
  return true;
}

/* The name and the required inputs are set. */
static bool begin_several(several_call *self, sn_tensor *const *indices, size_t count) {
  op_call *call = &self->call;
  self->indices = indices;
  self->count = indices && count <= SN_MAX_RANK ? count : 0;
  for (size_t i = 0; i < self->count; i++) self->inputs[call->required + i] = indices[i];
  call->inputs = self->inputs;
  call->count = call->required + self->count;
  if (!op_begin(call)) return false;
  if (self->count != count)
    return refuse(SN_ERROR_ARGUMENT, "%s: the list of indices is NULL or longer than %d", call->name, SN_MAX_RANK);
  for (size_t i = 0; i < count; i++)
    if (!check_entry(self, i)) return false;
  return true;
}

static axis_set axes_of_entry(const several_call *self, size_t i) {
  return self->indices[i] ? all_axes(self->first_axis[i + 1]) & ~all_axes(self->first_axis[i]) : 0;
}

/* How many whole axes come before the indices' axes in the result. As in PyTorch, a single number has no say. */
static int whole_axes_before(const several_call *self) {
  int whole = 0, before = -1;
  for (size_t i = 0; i < self->count; i++) {
    const sn_tensor *index = self->indices[i];
    whole += !index;
    if (!index || (!is_mask(index) && sn_rank(index) == 0)) continue;
    if (before >= 0 && before != whole) return 0;
    before = whole;
  }
  return before < 0 ? 0 : before;
}

/* The row-major position within the indexed axes that the indices name together. */
static sn_tensor *merged_index(const several_call *self) {
  sn_dims shape = sn_shape(self->inputs[0]), both;
  sn_device *device = self->call.device;
  sn_tensor *merged = sn_zeros(device, SN_SCALAR, SN_I64);
  for (size_t i = 0; i < self->count; i++) {
    sn_tensor *index = self->indices[i];
    if (!index) continue;
    int64_t size = shape_elements_on(&shape, axes_of_entry(self, i));
    index = is_mask(index) ? sn_masked_select(record_iota(device, sn_shape(index), SN_I64), index)
                           : as_dtype(record_checked_index(self->call.name, index, size, true), SN_I64);
    if (sn_check(merged) != SN_OK || sn_check(index) != SN_OK ||
        !check_broadcast(self->call.name, TENSORS(merged, index), &both))
      return tensor_of_last_error();
    merged = sn_add(sn_mul(merged, record_constant(device, SN_SCALAR, (scalar){.i64 = size}, SN_I64)), index);
  }
  return merged;
}

typedef struct {
  sn_dims order;    /* the permutation that brings the indexed axes together */
  sn_dims permuted; /* x's shape after it */
  sn_dims result;   /* what sn_index gives */
  sn_tensor *x;     /* as [before, indexed, after] */
  sn_tensor *index; /* a vector, in range for the middle axis */
} merged_indexing;

static bool merge(const several_call *self, merged_indexing *out) {
  sn_tensor *x = self->inputs[0], *index = merged_index(self);
  if (sn_check(index) != SN_OK) return false;
  axis_set indexed = 0;
  for (size_t i = 0; i < self->count; i++) indexed |= axes_of_entry(self, i);
  sn_dims shape = sn_shape(x), moved = axes_listed(indexed);
  int before = whole_axes_before(self);
  out->order = axes_listed(all_axes(shape.count) & ~indexed);
  out->result = shape_reduced(shape, indexed, false);
  if (out->result.count + sn_rank(index) > SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: indices of shape %s into %s would pass rank %d", self->call.name,
                  SHAPE_TEXT(sn_shape(index)), SHAPE_TEXT(shape), SN_MAX_RANK);
  sn_dims around = SN_DIMS(shape_elements_on(&out->result, all_axes(before)), shape_elements_on(&shape, indexed),
                           shape_elements_on(&out->result, ~all_axes(before)));
  for (int i = 0; i < moved.count; i++) out->order = shape_inserted(out->order, before + i, moved.at[i]);
  for (int i = 0; i < sn_rank(index); i++) out->result = shape_inserted(out->result, before + i, sn_size(index, i));
  x = sn_permute(x, out->order);
  out->permuted = sn_shape(x);
  out->x = as_shape(x, around);
  out->index = record_bounds(as_shape(index, SN_DIMS(sn_element_count(index))), 0, max_i64(around.at[1] - 1, 0));
  return sn_check(out->x) == SN_OK && sn_check(out->index) == SN_OK && check_shape(self->call.name, &out->result);
}

sn_tensor *sn_index(sn_tensor *x, sn_tensor *const *indices, size_t count) {
  MOVE_BY_PARTS("index", x, sn_index(PART, indices, count));
  several_call self = {.call = {.name = "index", .input_names = "x, an index", .required = 1}, .inputs = {x}};
  merged_indexing merged;
  if (!begin_several(&self, indices, count) || !merge(&self, &merged)) return op_failed(&self.call);
  return op_end(&self.call, as_shape(sn_index_select(merged.x, 1, merged.index), merged.result));
}

/* The one entry, if it is a mask, in a shape that broadcasts to x. Otherwise NULL. */
static sn_tensor *only_mask(const several_call *self) {
  sn_tensor *mask = NULL;
  axis_set covered = 0;
  for (size_t i = 0; i < self->count; i++) {
    if (!self->indices[i]) continue;
    if (mask || !is_mask(self->indices[i])) return NULL;
    mask = self->indices[i];
    covered = axes_of_entry(self, i);
  }
  return as_shape(mask, shape_reduced(sn_shape(self->inputs[0]), ~covered, true));
}

sn_tensor *sn_index_put(sn_tensor *x, sn_tensor *const *indices, size_t count, sn_tensor *values, bool add) {
  several_call self = {.call = {.name = "index_put", .input_names = "x, values, an index", .required = 2},
                       .inputs = {x, values}};
  op_call *call = &self.call;
  if (!begin_several(&self, indices, count) || !check_same_dtype(call->name, x, values)) return op_failed(call);
  sn_tensor *mask = sn_rank(values) == 0 ? only_mask(&self) : NULL;
  if (mask) return op_end(call, sn_where(mask, add ? sn_add(x, values) : values, x));

  merged_indexing merged;
  if (!merge(&self, &merged) || !check_broadcasts_to(call->name, "values", values, &merged.result))
    return op_failed(call);
  values = as_shape(broadcast_to(values, merged.result), shape_with(sn_shape(merged.x), 1, sn_size(merged.index, 0)));
  sn_tensor *written = (add ? sn_index_add : sn_index_assign)(merged.x, 1, merged.index, values);
  sn_dims back = merged.order;
  for (int i = 0; i < back.count; i++) back.at[merged.order.at[i]] = i;
  return op_end(call, sn_permute(as_shape(written, merged.permuted), back));
}

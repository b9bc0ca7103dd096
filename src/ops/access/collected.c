/* The gradients that variables collect. One that is zero but in a few rows, as an embedding's is, is kept as a list of
 * those rows, with an entry for each backward pass. Whoever asks for the whole gets the rows added into zeros. */
#include "ops/access/variable.h"

#include "graph/tracing.h"
#include "ops/record/compose.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"

static sn_status check_gradient_use(const char *op, const sn_tensor *x) {
  TRY(check_variable(op, x));
  return tracing_forbid("use a collected gradient: use sn_derivatives");
}

static history *leaf_of(const sn_tensor *x) { return tensor_body(x)->variable->leaf; }

/* A scope for the temporaries, and the gradient lock, so that threads that share a variable lose none of each other's
 * gradients. */
static void begin_locked(sn_scope *local) {
  scope_open(local);
  local->settings.detect_nan = false;
  pthread_mutex_lock(&gradient_lock);
}

static sn_tensor *end_locked(sn_scope *local, sn_tensor *result) {
  pthread_mutex_unlock(&gradient_lock);
  return scope_close(local, result);
}

typedef struct {
  sn_tensor *indices, *values;
} row_list;

/* All the entries as one, the earliest first. */
static row_list joined(const gradient_rows *latest) {
  if (!latest->earlier) return (row_list){tensor_new(latest->indices, NULL), tensor_new(latest->values, NULL)};
  size_t count = 0;
  for (const gradient_rows *next = latest; next; next = next->earlier) count++;
  sn_tensor **parts = allocate(2 * count, sizeof(sn_tensor *));
  if (!parts) return (row_list){tensor_of_last_error(), tensor_of_last_error()};
  for (size_t i = count; latest && i-- > 0; latest = latest->earlier) {
    parts[i] = as_dtype(tensor_new(latest->indices, NULL), SN_I64);
    parts[count + i] = tensor_new(latest->values, NULL);
  }
  row_list all = {record_concat(parts, count, 0), record_concat(parts + count, count, 0)};
  free((void *)parts);
  return all;
}

/* Sorts the rows by index, and gives each the sum of those with its index. They are added up at the first of them. */
static row_list summed(row_list rows, int64_t size) {
  if (tensor_failed(rows.values) || tensor_failed(rows.indices)) return rows;
  sn_dims column = sn_shape(rows.indices), line = SN_DIMS(column.at[0]);
  sn_tensor *order = NULL, *places = record_iota(sn_device_of(rows.values), line, index_dtype(line.at[0]));
  sn_tensor *sorted = sn_sort_with_indices(as_shape(rows.indices, line), 0, false, &order);
  sn_tensor *before = record_gather(sorted, 0, apply_constant(OP_MAXIMUM, apply_constant(OP_SUB, places, 1), 0));
  sn_tensor *first = apply_where(apply_binary(OP_EQUAL, sorted, before), constant_like(places, 0), places);
  first = as_shape(sn_cummax(first, 0, false, true), column);
  sn_tensor *values = widened(record_gather(rows.values, 0, as_shape(order, column)));
  sn_tensor *sums = record_scatter(zeros_shaped(values, sn_shape(values)), 0, first, values, true);
  return (row_list){record_bounds(record_cast(OP_CAST, sorted, SN_I64), 0, size - 1),
                    as_dtype(record_gather(sums, 0, first), sn_dtype_of(rows.values))};
}

/* `whole` is optional, and has `size` rows. */
static sn_tensor *with_rows_added(sn_tensor *whole, row_list rows, int64_t size) {
  if (!whole) whole = zeros_shaped(rows.values, shape_with(sn_shape(rows.values), 0, size));
  return record_scatter(whole, 0, rows.indices, rows.values, true);
}

/* Under the lock. NULL if the leaf has collected nothing. */
static sn_tensor *whole_gradient(const history *leaf, int64_t size) {
  if (!leaf->rows) return leaf->gradient ? tensor_new(leaf->gradient, NULL) : NULL;
  row_list rows = joined(leaf->rows);
  sn_dtype dtype = sn_dtype_of(rows.values);
  if (dtype_for_arithmetic(dtype) == dtype) return with_rows_added(NULL, rows, size);
  /* Halves that are added one by one stop growing at a few hundred times their size. */
  row_list sums = summed(rows, size);
  return record_scatter(zeros_shaped(sums.values, shape_with(sn_shape(rows.values), 0, size)), 0,
                        as_shape(sums.indices, sn_shape(rows.indices)), sums.values, false);
}

static node *hold_pending(node *value) {
  node_hold(value, HOLD_FIRM);
  pending_add(value, PENDING_STATE);
  return value;
}

/* Under the lock, and after a reserve if `gradient` is given. */
static void set_whole(history *leaf, node *gradient) {
  node *old = leaf->gradient;
  leaf->gradient = gradient ? hold_pending(gradient) : NULL;
  node_drop(old, HOLD_FIRM);
  gradient_rows_free(leaf->rows);
  leaf->rows = NULL;
}

void replace_gradient(history *leaf, node *gradient) {
  pthread_mutex_lock(&gradient_lock);
  set_whole(leaf, gradient);
  pthread_mutex_unlock(&gradient_lock);
}

sn_tensor *sn_grad(sn_tensor *variable_handle) {
  if (check_gradient_use("grad", variable_handle) != SN_OK) return tensor_of_last_error();
  const node *value = tensor_body(variable_handle)->variable->value;
  sn_scope local;
  begin_locked(&local);
  sn_tensor *gradient = end_locked(&local, whole_gradient(leaf_of(variable_handle), value->shape.at[0]));
  if (!gradient) gradient = record_constant(value->device, value->shape, (scalar){0}, value->dtype);
  return tensor_encode(gradient, tensor_encoding(variable_handle));
}

static bool has_collected(const sn_tensor *x, bool whole_too) {
  if (!sn_is_variable(x)) return false;
  pthread_mutex_lock(&gradient_lock);
  bool has = leaf_of(x)->rows || (whole_too && leaf_of(x)->gradient);
  pthread_mutex_unlock(&gradient_lock);
  return has;
}

bool sn_has_grad(const sn_tensor *x) { return has_collected(x, true); }
bool sn_has_sparse_grad(const sn_tensor *x) { return has_collected(x, false) && tensor_encoding(x) == NOT_ENCODED; }

static row_list sparse_gradient(const op_call *call) {
  pthread_mutex_lock(&gradient_lock);
  const gradient_rows *latest = leaf_of(call->inputs[0])->rows;
  row_list rows = latest ? joined(latest) : (row_list){NULL, NULL};
  pthread_mutex_unlock(&gradient_lock);
  if (latest) return summed(rows, sn_size(call->inputs[0], 0));
  return (row_list){NULL, tensor_fail(SN_ERROR_ARGUMENT, "%s: the gradient is not sparse: use sn_grad", call->name)};
}

sn_tensor *sn_sparse_grad(sn_tensor *variable_handle, sn_tensor **indices) {
  op_call call = OP_CALL_LIST("sparse_grad", &variable_handle, 1);
  bool valid = op_begin_with_rule(&call) && check_gradient_use(call.name, variable_handle) == SN_OK;
  call.scope.settings.detect_nan = false;
  row_list rows = valid ? sparse_gradient(&call) : (row_list){NULL, tensor_of_last_error()};
  return op_end(&call, op_also_return(&call, rows.values, rows.indices, indices));
}

sn_status sn_set_grad(sn_tensor *variable_handle, sn_tensor *gradient) {
  TRY(check_gradient_use("set_grad", variable_handle));
  TRY(tensor_check("set_grad", "gradient", gradient));
  TRY(check_same_encoding("set_grad", variable_handle, gradient));
  TRY(check_fits("set_grad", tensor_body(variable_handle)->variable->value, tensor_value(gradient)));
  TRY(pending_reserve(1));
  replace_gradient(leaf_of(variable_handle), tensor_value(gradient));
  return SN_OK;
}

sn_status sn_zero_grad(sn_tensor *variable_handle) {
  TRY(check_gradient_use("zero_grad", variable_handle));
  replace_gradient(leaf_of(variable_handle), NULL);
  return SN_OK;
}

/* Under the lock. The entries of a sparse gradient become one. */
static sn_status scale_gradient(history *leaf, sn_tensor *factor) {
  if (!leaf->rows && !leaf->gradient) return SN_OK;
  row_list old = leaf->rows ? joined(leaf->rows) : (row_list){NULL, tensor_new(leaf->gradient, NULL)};
  sn_tensor *wide = widened(old.values);
  TRY(sn_check(wide));
  sn_tensor *scaled =
      as_dtype(apply_binary(OP_MUL, wide, as_dtype(factor, sn_dtype_of(wide))), sn_dtype_of(old.values));
  TRY(sn_check(scaled));
  if (old.indices) TRY(sn_check(old.indices));
  TRY(pending_reserve(2));
  if (!leaf->rows) {
    set_whole(leaf, tensor_value(scaled));
    return SN_OK;
  }
  gradient_rows *fresh = allocate(1, sizeof *fresh);
  if (!fresh) return SN_ERROR_MEMORY;
  *fresh = (gradient_rows){hold_pending(tensor_value(old.indices)), hold_pending(tensor_value(scaled)),
                           leaf->rows->total, NULL};
  gradient_rows_free(leaf->rows);
  leaf->rows = fresh;
  return SN_OK;
}

sn_status sn_scale_grad(sn_tensor *variable_handle, sn_tensor *factor) {
  const char *op = "scale_grad";
  TRY(check_gradient_use(op, variable_handle));
  TRY(tensor_check(op, "factor", factor));
  if (!check_float(op, factor)) return error_status();
  if (sn_rank(factor) != 0)
    return fail(SN_ERROR_SHAPE, "%s: factor is %s, expected a scalar", op, SHAPE_TEXT(sn_shape(factor)));
  if (sn_device_of(factor) != sn_device_of(variable_handle))
    return fail(SN_ERROR_DEVICE, "%s: the variable is on %s but factor is on %s", op,
                sn_device_name(sn_device_of(variable_handle)), sn_device_name(sn_device_of(factor)));
  sn_scope local;
  begin_locked(&local);
  local.settings.grad = false;
  sn_status status = scale_gradient(leaf_of(variable_handle), factor);
  end_locked(&local, NULL);
  return status;
}

/* What a leaf will have: a whole gradient, or one more entry, which holds nothing yet. */
typedef struct {
  sn_tensor *whole;
  gradient_rows *entry;
} addition;

static sn_status prepare_addition(const leaf_gradient *found, addition *out) {
  const history *leaf = found->leaf;
  int64_t total = found->indices ? sn_size(found->indices, 0) + (leaf->rows ? leaf->rows->total : 0) : 0;
  if (found->indices && !leaf->gradient && rows_are_few(total, found->size)) {
    if (!(out->entry = allocate(1, sizeof *out->entry))) return SN_ERROR_MEMORY;
    *out->entry = (gradient_rows){.total = total, .earlier = leaf->rows};
    return SN_OK;
  }
  sn_tensor *old = whole_gradient(leaf, found->indices ? found->size : tensor_value(found->gradient)->shape.at[0]);
  if (found->indices)
    out->whole = with_rows_added(old, (row_list){found->indices, found->gradient}, found->size);
  else
    out->whole = old ? apply_binary(OP_ADD, old, found->gradient) : found->gradient;
  return tensor_check("backward", "gradient", out->whole);
}

/* Under the lock. */
static sn_status add_gradients(const leaf_gradient *found, size_t count, addition *sums) {
  for (size_t i = 0; i < count; i++) TRY(prepare_addition(&found[i], &sums[i]));
  TRY(pending_reserve(2 * count + 1));
  for (size_t i = 0; i < count; i++) {
    if (!sums[i].entry) {
      set_whole(found[i].leaf, tensor_value(sums[i].whole));
      continue;
    }
    sums[i].entry->indices = hold_pending(tensor_value(found[i].indices));
    sums[i].entry->values = hold_pending(tensor_value(found[i].gradient));
    found[i].leaf->rows = sums[i].entry;
  }
  return SN_OK;
}

sn_status collect_gradients(sn_tensor *loss, const leaf_gradient *found, size_t count) {
  TRY(tracing_forbid("call sn_backward: call it on the result, or use sn_derivatives"));
  TRY(tracing_check_real(tensor_value(loss)));
  TRY(statistics_end_batch(tensor_value(loss)->fault));
  TRY(pending_begin_round());
  addition *sums = allocate_zeroed(count, sizeof *sums);
  if (!sums) return SN_ERROR_MEMORY;
  sn_scope local;
  begin_locked(&local);
  sn_status status = add_gradients(found, count, sums);
  if (status == SN_OK) pending_add(tensor_value(loss), PENDING_LOSS);
  end_locked(&local, NULL);
  for (size_t i = 0; status != SN_OK && i < count; i++) free(sums[i].entry);
  free(sums);
  return status == SN_OK ? pending_end_phase(PHASE_BACKWARD) : status;
}

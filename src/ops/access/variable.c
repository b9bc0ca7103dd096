#include "ops/access/variable.h"

#include "graph/tracing.h"
#include "ops/record/check.h"
#include "ops/record/new_node.h"
#include "ops/record/replay.h"
#include "runtime/checks.h"
#include "runtime/evaluate.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"

static sn_status check_variable(const char *op, const sn_tensor *x) {
  TRY(tensor_check(op, "variable", x));
  return tensor_body(x)->variable ? SN_OK : fail(SN_ERROR_ARGUMENT, "%s: the tensor is not a variable", op);
}

static sn_status check_gradient_use(const char *op, const sn_tensor *x) {
  TRY(check_variable(op, x));
  return tracing_forbid("use a collected gradient: use sn_derivatives");
}

static sn_status check_trainable_dtype(const char *op, sn_dtype dtype) {
  if (dtype_is_float(dtype) || dtype_is_complex(dtype)) return SN_OK;
  return fail(SN_ERROR_DTYPE, "%s: only a floating-point variable collects a gradient, not %s", op, dtype_name(dtype));
}

static sn_tensor *new_variable(const char *op, sn_tensor *value, bool trainable) {
  if (tensor_check(op, "value", value) != SN_OK || replay_note_use(value) != SN_OK) return tensor_of_last_error();
  node *start = tensor_value(value);
  if ((trainable && check_trainable_dtype(op, sn_dtype_of(value)) != SN_OK) || pending_reserve(1) != SN_OK)
    return tensor_of_last_error();
  history *leaf = history_new(start->device, RULE_LEAF, 0, NULL, 0);
  variable *cell = leaf ? allocate(1, sizeof *cell) : NULL;
  if (!cell) return tensor_adopt(NULL, leaf);
  *cell = (variable){.references = 1, .value = node_hold(start, HOLD_FIRM), .leaf = leaf, .trainable = trainable};
  pending_add(start, PENDING_KEPT);
  sn_tensor *handle = tracing_note_variable(cell) == SN_OK ? tensor_of_variable(cell) : tensor_of_last_error();
  variable_release(cell);
  return tensor_encode(handle, tensor_encoding(value));
}

sn_tensor *sn_variable(sn_tensor *value) { return new_variable("variable", value, true); }
sn_tensor *sn_state(sn_tensor *value) { return new_variable("state", value, false); }

sn_tensor *sn_share(sn_tensor *x) {
  if (tensor_check("share", "x", x) != SN_OK || replay_note_use(x) != SN_OK) return tensor_of_last_error();
  const tensor_fields *body = tensor_body(x);
  return tensor_encode(body->variable ? tensor_of_variable(body->variable) : tensor_new(body->value, body->past),
                       tensor_encoding(x));
}

sn_tensor *sn_detach(sn_tensor *x) {
  if (tensor_check("detach", "x", x) != SN_OK || replay_note_use(x) != SN_OK) return tensor_of_last_error();
  return tensor_alias(x, false);
}

bool sn_is_variable(const sn_tensor *x) { return x && tensor_body(x)->variable; }
bool sn_same_variable(const sn_tensor *a, const sn_tensor *b) {
  return sn_is_variable(a) && b && tensor_body(a)->variable == tensor_body(b)->variable;
}
bool sn_requires_grad(const sn_tensor *x) { return x && !tensor_failed(x) && tensor_history(x); }

sn_status sn_set_requires_grad(sn_tensor *variable_handle, bool on) {
  TRY(check_variable("set_requires_grad", variable_handle));
  sn_dtype dtype = tensor_encoding(variable_handle);
  if (dtype == NOT_ENCODED) dtype = tensor_body(variable_handle)->variable->value->dtype;
  if (on) TRY(check_trainable_dtype("set_requires_grad", dtype));
  tensor_body(variable_handle)->variable->trainable = on;
  return SN_OK;
}

static sn_status check_same_encoding(const char *op, const sn_tensor *target, const sn_tensor *value) {
  if (tensor_encoding(target) == tensor_encoding(value)) return SN_OK;
  return fail(SN_ERROR_DTYPE, "%s: the target is %s but the value is %s", op, dtype_name(sn_dtype_of(target)),
              dtype_name(sn_dtype_of(value)));
}

static sn_status check_fits(const char *op, const node *old, const node *fresh) {
  if (old->device != fresh->device)
    return fail(SN_ERROR_DEVICE, "%s: the target is on %s but the value is on %s", op, old->device->name,
                fresh->device->name);
  if (!shape_equal(&old->shape, &fresh->shape))
    return fail(SN_ERROR_SHAPE, "%s: the target has shape %s but the value has %s", op, SHAPE_TEXT(old->shape),
                SHAPE_TEXT(fresh->shape));
  if (old->dtype != fresh->dtype)
    return fail(SN_ERROR_DTYPE, "%s: the target is %s but the value is %s", op, dtype_name(old->dtype),
                dtype_name(fresh->dtype));
  return SN_OK;
}

/* What the target will stand for. `of_step` (optional) covers the value's own fault, if that is on the same device.
 * NULL with the error set. */
static node *assigned_value(node *old, node *fresh, const fault *of_step) {
  const fault *cause = of_step && of_step->code->device == old->device ? of_step : fresh->fault;
  if (!shape_elements(&old->shape)) return node_hold(old, HOLD_WEAK);
  if (!cause && node_is_evaluated(fresh)) return node_hold(fresh, HOLD_WEAK);
  node *inputs[] = {fresh, old, cause ? cause->code : NULL};
  node *value = node_new(old->device, PRIM_ASSIGN, &old->shape, old->dtype, inputs, cause ? 3 : 2, 0);
  if (!value) return NULL;
  infer_bounds(value);
  if (node_add_fault(value, cause ? old->fault : NULL) == SN_OK &&
      (!settings()->eager || evaluate_alone(value) == SN_OK))
    return value;
  node_drop(value, HOLD_WEAK);
  return NULL;
}

static sn_status check_assigns(const char *op, sn_tensor *const *targets, sn_tensor *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    TRY(tensor_check(op, "target", targets[i]));
    TRY(tensor_check(op, "value", values[i]));
    if (!tracing_now()) TRY(tracing_check_real(tensor_value(values[i])));
    TRY(check_same_encoding(op, targets[i], values[i]));
    TRY(check_fits(op, tensor_value(targets[i]), tensor_value(values[i])));
    TRY(replay_note_use(values[i]));
  }
  return SN_OK;
}

sn_status assign_all(sn_tensor *const *targets, sn_tensor *const *values, size_t count, const fault *of_step) {
  replay_log *second_run = replay_in_progress();
  for (size_t i = 0; second_run && i < count; i++) TRY(replay_assign(second_run, targets[i], tensor_value(values[i])));
  if (second_run) return SN_OK;
  for (size_t i = 0; i < count; i++) TRY(tracing_check_target(targets[i]));
  TRY(pending_reserve(count));
  node *one, **fresh = count <= 1 ? &one : allocate(count, sizeof(node *));
  size_t made = 0;
  while (fresh && made < count &&
         (fresh[made] = assigned_value(tensor_value(targets[made]), tensor_value(values[made]), of_step)))
    made++;
  for (size_t i = 0; i < made; i++) {
    if (made == count) {
      tensor_replace(targets[i], fresh[i]);
      pending_add(fresh[i], PENDING_STATE);
    }
    node_drop(fresh[i], HOLD_WEAK);
  }
  if (fresh != &one) free(fresh);
  return made == count ? SN_OK : error_status();
}

sn_status sn_assign(sn_tensor *target, sn_tensor *value) {
  TRY(check_assigns("assign", &target, &value, 1));
  TRY(assign_all(&target, &value, 1, NULL));
  const variable *cell = tensor_body(target)->variable;
  if (cell && cell->is_statistic && !tracing_now() && !replay_in_progress()) statistics_forget(cell);
  return SN_OK;
}

sn_status sn_assign_statistic(sn_tensor *target, sn_tensor *value) {
  TRY(check_assigns("assign_statistic", &target, &value, 1));
  variable *cell = tensor_body(target)->variable;
  if (cell) cell->is_statistic = true;
  if (cell && !tracing_now() && !replay_in_progress()) TRY(statistics_note(cell));
  return assign_all(&target, &value, 1, NULL);
}

/* Sets `*passed` to a constant false that depends on all the values' checks, or leaves it NULL if they have none. */
static sn_status join_faults(sn_tensor *const *values, size_t count, node **passed) {
  for (size_t i = 0; i < count; i++) {
    const node *value = tensor_value(values[i]);
    if (!value->fault || (*passed && (*passed)->device != value->device)) continue;
    if (!*passed && !(*passed = filled_node(&SN_SCALAR, (scalar){0}, SN_BOOL, &values[i], 1))) return SN_ERROR_MEMORY;
    TRY(node_add_fault(*passed, value->fault));
  }
  return SN_OK;
}

/* Whether the step is lost is one more assign, of false over true. So it is also true if the step cannot run at all. */
static sn_status assign_step(sn_tensor *const *targets, sn_tensor *const *values, size_t count, node *passed) {
  node *lost = NULL;
  if (passed) {
    sn_tensor *truth = record_constant(passed->device, SN_SCALAR, scalar_from_integer(1, SN_BOOL), SN_BOOL);
    lost = tensor_failed(truth) ? NULL : assigned_value(tensor_value(truth), passed, NULL);
    sn_release(truth);
    if (!lost) return error_status();
  }
  sn_status status = pending_reserve(count + 1);
  if (status == SN_OK) status = assign_all(targets, values, count, passed ? passed->fault : NULL);
  if (status == SN_OK) pending_set_outcome((step_outcome){true, lost});
  if (status == SN_OK && lost) pending_add(lost, PENDING_STATE);
  node_drop(lost, HOLD_WEAK);
  return status;
}

sn_status sn_apply_step(sn_tensor *const *targets, sn_tensor *const *values, size_t count) {
  pending_set_outcome((step_outcome){0});
  if (count && (!targets || !values))
    return fail(SN_ERROR_ARGUMENT, "apply_step: %s is NULL", targets ? "values" : "targets");
  TRY(tracing_forbid("take an optimizer step: take it outside, or use sn_assign"));
  TRY(pending_take_refusal());
  TRY(check_assigns("apply_step", targets, values, count));
  node *passed = NULL;
  sn_status status = join_faults(values, count, &passed);
  if (status == SN_OK) status = assign_step(targets, values, count, passed);
  node_drop(passed, HOLD_WEAK);
  if (status == SN_OK && (status = pending_end_phase(PHASE_STEP)) != SN_OK) pending_set_outcome((step_outcome){0});
  return status == SN_OK ? checks_take() : status;
}

bool sn_step_was_taken(sn_tensor **lost) {
  step_outcome last = pending_outcome();
  if (lost) *lost = last.lost ? tensor_new(last.lost, NULL) : NULL;
  return last.taken;
}

static void replace_gradient(history *leaf, node *gradient);

sn_status sn_variable_reset(sn_tensor *variable_handle, sn_tensor *value) {
  TRY(check_variable("variable_reset", variable_handle));
  TRY(tracing_forbid("reset a variable"));
  TRY(tensor_check("variable_reset", "value", value));
  TRY(check_same_encoding("variable_reset", variable_handle, value)); /* its other handles would not know */
  node *start = tensor_value(value);
  if (tensor_body(variable_handle)->variable->trainable) TRY(check_trainable_dtype("variable_reset", start->dtype));
  TRY(pending_reserve(1));
  /* What was recorded before would bring gradients of the old shape, so it must not reach the leaf. A leaf that nothing
   * else holds can stay, which lets a caller undo a reset when memory has run out. */
  variable *cell = tensor_body(variable_handle)->variable;
  bool stays = cell->leaf && cell->leaf->device == start->device && atomic_load(&cell->leaf->references) == 1;
  history *leaf = stays ? history_retain(cell->leaf) : history_new(start->device, RULE_LEAF, 0, NULL, 0);
  if (!leaf) return SN_ERROR_MEMORY;
  statistics_forget(cell);
  history_release(cell->leaf);
  cell->leaf = leaf;
  replace_gradient(leaf, NULL);
  tensor_replace(variable_handle, start);
  pending_add(start, PENDING_KEPT);
  return SN_OK;
}

/* A handle to what the leaf has collected, or NULL. */
static sn_tensor *collected(const history *leaf) {
  pthread_mutex_lock(&gradient_lock);
  node *gradient = leaf->gradient ? node_hold(leaf->gradient, HOLD_WEAK) : NULL;
  pthread_mutex_unlock(&gradient_lock);
  return gradient ? tensor_adopt(gradient, NULL) : NULL;
}

/* After a reserve, if `gradient` is given. Returns the old one, for the caller to drop. */
static node *exchange_gradient(history *leaf, node *gradient) {
  node *old = leaf->gradient;
  leaf->gradient = gradient ? node_hold(gradient, HOLD_FIRM) : NULL;
  if (gradient) pending_add(gradient, PENDING_STATE);
  return old;
}

static void replace_gradient(history *leaf, node *gradient) {
  pthread_mutex_lock(&gradient_lock);
  node *old = exchange_gradient(leaf, gradient);
  pthread_mutex_unlock(&gradient_lock);
  node_drop(old, HOLD_FIRM);
}

sn_tensor *sn_grad(sn_tensor *variable_handle) {
  if (check_gradient_use("grad", variable_handle) != SN_OK) return tensor_of_last_error();
  const node *value = tensor_body(variable_handle)->variable->value;
  sn_tensor *gradient = collected(tensor_body(variable_handle)->variable->leaf);
  if (!gradient) gradient = record_constant(value->device, value->shape, (scalar){0}, value->dtype);
  return tensor_encode(gradient, tensor_encoding(variable_handle));
}

bool sn_has_grad(const sn_tensor *x) {
  if (!sn_is_variable(x)) return false;
  pthread_mutex_lock(&gradient_lock);
  bool has = tensor_body(x)->variable->leaf->gradient != NULL;
  pthread_mutex_unlock(&gradient_lock);
  return has;
}

sn_status sn_set_grad(sn_tensor *variable_handle, sn_tensor *gradient) {
  TRY(check_gradient_use("set_grad", variable_handle));
  TRY(tensor_check("set_grad", "gradient", gradient));
  TRY(check_same_encoding("set_grad", variable_handle, gradient));
  TRY(check_fits("set_grad", tensor_body(variable_handle)->variable->value, tensor_value(gradient)));
  TRY(pending_reserve(1));
  replace_gradient(tensor_body(variable_handle)->variable->leaf, tensor_value(gradient));
  return SN_OK;
}

sn_status sn_zero_grad(sn_tensor *variable_handle) {
  TRY(check_gradient_use("zero_grad", variable_handle));
  replace_gradient(tensor_body(variable_handle)->variable->leaf, NULL);
  return SN_OK;
}

/* Under the gradient lock, so that threads that share a variable lose none of each other's gradients. */
static sn_status add_gradients(history *const *leaves, sn_tensor *const *gradients, size_t count, sn_tensor **sums) {
  for (size_t i = 0; i < count; i++) {
    node *old = leaves[i]->gradient;
    sums[i] = old ? record_operation(OP_ADD, tensor_new(old, NULL), gradients[i], NULL) : gradients[i];
    TRY(tensor_check("backward", "gradient", sums[i]));
  }
  TRY(pending_reserve(count + 1));
  for (size_t i = 0; i < count; i++) node_drop(exchange_gradient(leaves[i], tensor_value(sums[i])), HOLD_FIRM);
  return SN_OK;
}

sn_status collect_gradients(sn_tensor *loss, history *const *leaves, sn_tensor *const *gradients, size_t count) {
  TRY(tracing_forbid("call sn_backward: call it on the result, or use sn_derivatives"));
  TRY(tracing_check_real(tensor_value(loss)));
  TRY(statistics_end_batch(tensor_value(loss)->fault));
  TRY(pending_begin_round());
  sn_tensor **sums = allocate(count, sizeof(sn_tensor *));
  if (!sums) return SN_ERROR_MEMORY;
  sn_scope local;
  scope_open(&local);
  pthread_mutex_lock(&gradient_lock);
  sn_status status = add_gradients(leaves, gradients, count, sums);
  pthread_mutex_unlock(&gradient_lock);
  if (status == SN_OK) pending_add(tensor_value(loss), PENDING_LOSS);
  scope_close(&local, NULL);
  free(sums);
  return status == SN_OK ? pending_end_phase(PHASE_BACKWARD) : status;
}

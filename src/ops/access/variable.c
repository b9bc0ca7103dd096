#include "ops/access/variable.h"

#include "graph/tracing.h"
#include "ops/record/check.h"
#include "ops/record/new_node.h"
#include "ops/record/replay.h"
#include "runtime/checks.h"
#include "runtime/evaluate.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"

sn_status check_variable(const char *op, const sn_tensor *x) {
  TRY(tensor_check(op, "variable", x));
  return tensor_body(x)->variable ? SN_OK : fail(SN_ERROR_ARGUMENT, "%s: the tensor is not a variable", op);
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

sn_status check_same_encoding(const char *op, const sn_tensor *target, const sn_tensor *value) {
  if (tensor_encoding(target) == tensor_encoding(value)) return SN_OK;
  return fail(SN_ERROR_DTYPE, "%s: the target is %s but the value is %s", op, dtype_name(sn_dtype_of(target)),
              dtype_name(sn_dtype_of(value)));
}

sn_status check_fits(const char *op, const node *old, const node *fresh) {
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

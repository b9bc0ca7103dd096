/* The public collectives and their gradients. */
#include "distributed/group.h"

#include <stdlib.h>

typedef struct {
  group_object *group; /* held */
  collective what;
} collective_op;

static sn_tensor *forward(sn_tensor *const *inputs, size_t count, void *context) {
  const collective_op *op = context;
  sn_tensor *result;
  return record_collective(op->group, &op->what, inputs, count, &result) == SN_OK ? result : sn_last_error_tensor();
}

/* The ranks whose value is the maximum share its gradient. */
static sn_tensor *among_ties(group_object *group, sn_tensor *gradient, sn_tensor *x, sn_tensor *maximum) {
  sn_tensor *wins = sn_cast(sn_equal(x, maximum), sn_dtype_of(x));
  return sn_div(sn_mul(gradient, wins), sn_all_reduce(group->handle, wins, SN_COMBINE_SUM));
}

static sn_tensor *input_gradient(const collective_op *op, sn_tensor *gradient, sn_tensor *x, sn_tensor *result) {
  group_object *group = op->group;
  sn_combine how = op->what.how;
  switch (op->what.kind) {
  case ALL_REDUCE:
    gradient = sn_all_reduce(group->handle, gradient, how == SN_COMBINE_MEAN ? how : SN_COMBINE_SUM);
    return how == SN_COMBINE_MAX ? among_ties(group, gradient, x, result) : gradient;
  case ALL_GATHER: return sn_reshape(sn_reduce_scatter(group->handle, gradient, 0, SN_COMBINE_SUM), sn_shape(x));
  case REDUCE_SCATTER:
    gradient = sn_all_gather(group->handle, gradient, 0);
    if (how == SN_COMBINE_MAX)
      return among_ties(group, gradient, x, sn_all_gather(group->handle, sn_detach(result), 0));
    return how == SN_COMBINE_MEAN ? sn_div_scalar(gradient, group->place.size) : gradient;
  default:
    /* A choice rather than plain zeros, so that a second derivative has the same collectives on every rank. */
    gradient = sn_all_reduce(group->handle, gradient, SN_COMBINE_SUM);
    return sn_where(sn_full(sn_device_of(x), SN_SCALAR, group->place.rank == op->what.root, SN_BOOL), gradient,
                    sn_zeros_like(x));
  }
}

static sn_status backward(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                          sn_tensor **gradients, void *context) {
  (void)count;
  TRY(group_check(((const collective_op *)context)->group));
  gradients[0] = input_gradient(context, gradient, inputs[0], output);
  return sn_check(gradients[0]);
}

static void release(void *context) {
  group_release(((collective_op *)context)->group);
  free(context);
}

/* With the thread's last error. */
static sn_tensor *refused(group_object *group) {
  group_refuse(group);
  return sn_last_error_tensor();
}

/* NULL if the call may go on. */
static sn_tensor *objection(group_object *group, const char *call, const sn_tensor *x) {
  if (group_check(group) != SN_OK) return sn_last_error_tensor();
  if (!x) sn_fail(SN_ERROR_ARGUMENT, "%s: x is NULL", call);
  return !x || sn_check(x) != SN_OK ? refused(group) : NULL;
}

static sn_tensor *apply(group_object *group, collective what, sn_tensor *x) {
  sn_tensor *error = objection(group, what.call, x);
  if (error) return error;
  collective_op *op = group_allocate(1, sizeof *op);
  if (!op) return refused(group);
  *op = (collective_op){group, what};
  atomic_fetch_add(&group->references, 1);
  return sn_apply_custom(
      &(sn_custom_op){.name = what.call, .forward = forward, .backward = backward, .release = release}, &x, 1, op);
}

static sn_tensor *apply_along(group_object *group, collective what, sn_tensor *x, int axis) {
  sn_tensor *error = objection(group, what.call, x);
  if (error) return error;
  int rank = sn_rank(x), axes = rank || what.kind == REDUCE_SCATTER ? rank : 1;
  if (axis < -axes || axis >= axes) {
    sn_fail(SN_ERROR_ARGUMENT, "%s: %s has no axis %d", what.call, spell_type(x).text, axis);
    return refused(group);
  }
  if (what.kind == REDUCE_SCATTER && sn_size(x, axis) % group->place.size) {
    sn_fail(SN_ERROR_SHAPE, "%s: %d ranks do not divide axis %d of %s", what.call, group->place.size, axis,
            spell_type(x).text);
    return refused(group);
  }
  if (axis == 0 || axis == -axes) return apply(group, what, x);
  sn_scope *scope = sn_scope_begin();
  return sn_scope_return(scope, sn_move_axis(apply(group, what, sn_move_axis(x, axis, 0)), 0, axis));
}

sn_tensor *sn_all_reduce(sn_group *group_handle, sn_tensor *x, sn_combine how) {
  group_object *group = group_of(group_handle, "all_reduce");
  return apply(group, (collective){.call = "all_reduce", .kind = ALL_REDUCE, .how = how}, x);
}

sn_tensor *sn_all_gather(sn_group *group_handle, sn_tensor *x, int axis) {
  group_object *group = group_of(group_handle, "all_gather");
  return apply_along(group, (collective){.call = "all_gather", .kind = ALL_GATHER}, x, axis);
}

sn_tensor *sn_reduce_scatter(sn_group *group_handle, sn_tensor *x, int axis, sn_combine how) {
  group_object *group = group_of(group_handle, "reduce_scatter");
  return apply_along(group, (collective){.call = "reduce_scatter", .kind = REDUCE_SCATTER, .how = how}, x, axis);
}

sn_tensor *sn_broadcast(sn_group *group_handle, sn_tensor *x, int root) {
  group_object *group = group_of(group_handle, "broadcast");
  return apply(group, (collective){.call = "broadcast", .kind = BROADCAST, .root = root}, x);
}

sn_tensor *sn_barrier(sn_group *group_handle, sn_tensor *x) {
  group_object *group = group_of(group_handle, "barrier");
  collective what = {.call = "barrier", .kind = ALL_REDUCE, .how = SN_COMBINE_MAX};
  sn_tensor *error = objection(group, what.call, x);
  if (error) return error;
  sn_scope *scope = sn_scope_begin();
  return sn_scope_return(scope, sn_where(apply(group, what, sn_any(x, SN_ALL_AXES, false)), x, x));
}

static sn_status apply_to_list(group_object *group, collective what, sn_tensor *const *tensors, size_t count,
                               sn_tensor **results) {
  saved_error error = save_error(record_collective(group, &what, tensors, count, results));
  for (size_t i = 0; error.status != SN_OK && results && i < count; i++)
    results[i] = sn_error(error.status, "%s", error.text);
  return restore_error(&error);
}

sn_status sn_all_reduce_list(sn_group *group_handle, sn_tensor *const *tensors, size_t count, sn_combine how,
                             sn_tensor **results) {
  group_object *group = group_of(group_handle, "all_reduce_list");
  return apply_to_list(group, (collective){.call = "all_reduce", .kind = ALL_REDUCE, .how = how}, tensors, count,
                       results);
}

sn_status sn_all_gather_list(sn_group *group_handle, sn_tensor *const *tensors, size_t count, sn_tensor **results) {
  group_object *group = group_of(group_handle, "all_gather_list");
  return apply_to_list(group, (collective){.call = "all_gather", .kind = ALL_GATHER}, tensors, count, results);
}

sn_status sn_broadcast_list(sn_group *group_handle, sn_tensor *const *tensors, size_t count, int root,
                            sn_tensor **results) {
  group_object *group = group_of(group_handle, "broadcast_list");
  return apply_to_list(group, (collective){.call = "broadcast", .kind = BROADCAST, .root = root}, tensors, count,
                       results);
}

/* One by one under its name, so that ranks whose models differ learn where. */
static sn_status broadcast_state(group_object *group, const sn_dict *state, int root, sn_dict *received) {
  for (size_t i = 0; i < sn_dict_count(state); i++) {
    const char *name = sn_dict_name(state, i);
    char call[96];
    (void)snprintf(call, sizeof call, "broadcast_module (%.60s)", name);
    sn_tensor *x = sn_dict_get(state, name);
    TRY(record_collective(group, &(collective){.call = call, .kind = BROADCAST, .root = root}, &x, 1, &x));
    TRY(sn_eval(&x, 1));
    TRY(sn_dict_set(received, name, x));
  }
  intent ending = intent_of("the end of broadcast_module");
  TRY(group_catch_up(group));
  return group_concur(group, &ending, NULL);
}

sn_status sn_broadcast_module(sn_group *group_handle, sn_module *module, int root) {
  group_object *group = group_of(group_handle, "broadcast_module");
  TRY(group_check(group));
  sn_scope *scope = sn_scope_begin();
  sn_dict *state = sn_module_state_dict(module), *received = state ? sn_dict_new() : NULL;
  sn_status status = received ? broadcast_state(group, state, root, received) : group_refuse(group);
  if (status == SN_OK) status = sn_module_load_state_dict(module, received, NULL);
  sn_dict_release(received);
  sn_dict_release(state);
  sn_scope_end(scope);
  return status;
}

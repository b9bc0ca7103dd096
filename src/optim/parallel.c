/* Data-parallel training. Before a step the ranks tell each other on the host how many examples they have, which
 * parameters have gradients and whether anything has failed, so that all of them take the step or none does. */
#include "optim/optim.h"

#include <stdlib.h>
#include <string.h>

/* What a rank tells the others; a byte for each parameter follows, which says whether it has a gradient. */
typedef struct {
  double examples;
  bool failed, has_late_error;
} report;

static void remember_error(sn_tensor **place) {
  if (!*place) *place = sn_keep(sn_last_error_tensor());
}

/* A failed check comes to light at different times on different ranks. It is kept back, so that all report it at one
 * step. */
static sn_status apply_step_quietly(optimizer_object *optimizer, size_t count) {
  sn_status status = sn_apply_step(optimizer->targets, optimizer->values, count);
  if (status == SN_OK || !sn_step_was_taken(NULL)) return status;
  remember_error(&optimizer->late_error);
  return SN_OK;
}

static sn_status take_error(sn_tensor **place) {
  sn_status status = *place ? sn_check(*place) : SN_OK;
  sn_release(*place);
  *place = NULL;
  return status;
}

static int64_t shard_length(const optimizer_object *optimizer, const parameter *each) {
  int ranks = sn_group_size(optimizer->ranks);
  return (sn_element_count(each->variable) + ranks - 1) / ranks;
}

sn_dims parameter_slot_shape(const optimizer_object *optimizer, const parameter *each) {
  return optimizer->sharded ? SN_DIMS(shard_length(optimizer, each)) : sn_shape(each->variable);
}

/* The last shards are filled up with zeros. */
sn_tensor *parameter_shard(const optimizer_object *optimizer, const parameter *each, sn_tensor *whole) {
  if (!optimizer->sharded) return whole;
  int64_t length = shard_length(optimizer, each), start = sn_group_rank(optimizer->ranks) * length;
  sn_tensor *shard =
      sn_slice(sn_reshape(whole, SN_DIMS(sn_element_count(each->variable))), 0, start, start + length, 1);
  int64_t missing = length - sn_element_count(shard);
  return missing ? sn_pad(shard, SN_DIMS(0), SN_DIMS(missing), SN_PAD_CONSTANT, 0) : shard;
}

sn_tensor *parameter_from_shards(const parameter *each, sn_tensor *gathered) {
  return sn_reshape(sn_slice(gathered, 0, 0, sn_element_count(each->variable), 1), sn_shape(each->variable));
}

static sn_status check_distribution(const optimizer_object *optimizer, const sn_distribute_options *options) {
  const char *call = "optimizer_distribute";
  if (!optimizer) return optim_inherit_failure(call, "optimizer");
  if (!optim_check_reserved(call, options->reserved)) return SN_ERROR_ARGUMENT;
  if (optimizer->ranks) return sn_fail(SN_ERROR_ARGUMENT, "%s: the optimizer has a group already", call);
  if (optimizer_follow_model(optimizer, call) != SN_OK) return sn_last_status();
  if (options->shard_state && optimizer->algorithm->needs_matrices)
    return sn_fail(SN_ERROR_UNSUPPORTED, "%s: %s updates whole matrices, so its state cannot be sharded", call,
                   optimizer->algorithm->name);
  return SN_OK;
}

sn_status sn_optimizer_distribute(sn_optimizer *optimizer_handle, sn_group *group,
                                  const sn_distribute_options *options) {
  optimizer_object *optimizer = optimizer_handle ? optimizer_of(optimizer_handle, "optimizer_distribute") : NULL;
  if (!group) return optim_inherit_failure("optimizer_distribute", "group");
  sn_distribute_options given = GIVEN(sn_distribute_options, options);
  sn_status status = sn_group_agree(group, check_distribution(optimizer, &given));
  if (status != SN_OK || !optimizer) return status;
  status = sn_broadcast_module(group, optimizer->selection, 0);
  if (status != SN_OK) return status;
  /* Loading its own state cuts the moments into shards. */
  sn_dict *state = given.shard_state ? sn_optimizer_state_dict(optimizer_handle) : NULL;
  optimizer->ranks = group;
  optimizer->sharded = state != NULL;
  if (given.shard_state) status = state ? sn_optimizer_load_state_dict(optimizer_handle, state) : sn_last_status();
  sn_dict_release(state);
  if (status != SN_OK) optimizer->ranks = NULL, optimizer->sharded = false;
  return sn_group_agree(group, status == SN_OK ? optimizer_prepare(optimizer) : status);
}

/* What would fail this rank's step. */
static sn_status find_obstacle(optimizer_object *optimizer, sn_tensor *loss, double examples) {
  sn_status status = apply_step_quietly(optimizer, 0);
  if (optimizer->out_of_step) return sn_check(optimizer->out_of_step);
  if (status == SN_OK) status = optimizer_follow_model(optimizer, "average_gradients");
  if (status != SN_OK) return status;
  if (!optim_check_range("average_gradients", "examples", examples, 0, INFINITY)) return SN_ERROR_ARGUMENT;
  if (!loss || examples == 0) return SN_OK;
  if (sn_check(loss) != SN_OK || sn_element_count(loss) == 1) return sn_check(loss);
  return sn_fail(SN_ERROR_SHAPE, "average_gradients: the loss has %zu elements, not one",
                 (size_t)sn_element_count(loss));
}

/* Leaves in `reports`, which has room for one more than the ranks, what all of them come to together. */
static sn_status compare_reports(optimizer_object *optimizer, char *reports, size_t size, double examples,
                                 sn_status own) {
  report total = {examples, own != SN_OK, optimizer->late_error != NULL};
  memcpy(reports, &total.examples, sizeof total.examples);
  reports[offsetof(report, failed)] = (char)total.failed;
  reports[offsetof(report, has_late_error)] = (char)total.has_late_error;
  char *used = reports + sizeof total;
  for (size_t i = 0; i < optimizer->count; i++)
    used[i] = (char)(examples > 0 && sn_has_grad(optimizer->parameters[i].variable));
  sn_tensor *error = own != SN_OK ? sn_last_error_tensor() : NULL;
  sn_status status = sn_group_exchange(optimizer->ranks, reports, size, reports + size);
  total.examples = 0;
  for (int rank = 0; status == SN_OK && rank < sn_group_size(optimizer->ranks); rank++) {
    const char *theirs = reports + (1 + (size_t)rank) * size;
    report one;
    memcpy(&one, theirs, sizeof one);
    total =
        (report){total.examples + one.examples, total.failed || one.failed, total.has_late_error || one.has_late_error};
    for (size_t i = 0; i < optimizer->count; i++) used[i] = (char)(used[i] | theirs[sizeof one + i]);
  }
  memcpy(reports, &total, sizeof total);
  if (status != SN_OK) return error ? sn_check(error) : status;
  if (total.failed) return sn_group_agree(optimizer->ranks, error ? sn_check(error) : SN_OK);
  if (total.has_late_error && sn_group_agree(optimizer->ranks, take_error(&optimizer->late_error)) != SN_OK)
    remember_error(&optimizer->agreed_error);
  return total.examples > 0 ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "average_gradients: no rank has an example");
}

/* The list is the loss and then the gradients, from the last parameter to the first, which is about the order in which
 * a backward pass makes them. Returns the loss. */
static sn_tensor *reduce(optimizer_object *optimizer, const char *used, sn_tensor *loss, double share) {
  sn_tensor *first = optimizer->parameters[0].variable, **list = optimizer->values;
  sn_dtype dtype = optim_working_dtype(first);
  loss = loss && share > 0 ? sn_to_device(sn_reshape(loss, SN_SCALAR), sn_device_of(first)) : NULL;
  list[0] = loss ? sn_mul_scalar(sn_cast(loss, dtype), share) : sn_zeros(sn_device_of(first), SN_SCALAR, dtype);
  size_t count = 1;
  for (size_t i = optimizer->count; i-- > 0;) {
    if (!used[i]) continue;
    sn_tensor *gradient = optim_widened(sn_grad(optimizer->parameters[i].variable));
    list[count++] = share > 0 ? sn_mul_scalar(gradient, share) : sn_zeros_like(gradient); /* which may be NaN */
  }
  for (size_t i = 0; i < optimizer->count; i++) sn_zero_grad(optimizer->parameters[i].variable);
  sn_status status = sn_all_reduce_list(optimizer->ranks, list, count, SN_COMBINE_SUM, list);
  for (size_t i = 0; status == SN_OK && i < optimizer->count; i++) {
    sn_tensor *variable = optimizer->parameters[i].variable;
    if (used[i]) status = sn_set_grad(variable, sn_cast(list[--count], sn_dtype_of(variable)));
  }
  if (status == SN_OK) return list[0];
  remember_error(&optimizer->out_of_step);
  return sn_last_error_tensor();
}

static sn_tensor *average(optimizer_object *optimizer, sn_tensor *loss, double examples) {
  size_t size = sizeof(report) + optimizer->count;
  sn_status status = find_obstacle(optimizer, loss, examples);
  char *reports = optim_allocate(1 + (size_t)sn_group_size(optimizer->ranks), size);
  if (!reports) remember_error(&optimizer->out_of_step);
  if (!reports || compare_reports(optimizer, reports, size, examples, status) != SN_OK) {
    free(reports);
    return sn_last_error_tensor();
  }
  sn_tensor *mean = reduce(optimizer, reports + sizeof(report), loss, examples / ((const report *)reports)->examples);
  free(reports);
  return mean;
}

static sn_tensor *average_and_remember(optimizer_object *optimizer, sn_tensor *loss, double examples) {
  if (!optimizer->ranks)
    return sn_error(SN_ERROR_ARGUMENT, "average_gradients: the optimizer has no group: call sn_optimizer_distribute");
  sn_scope *scope = optim_plain_scope();
  sn_tensor *mean = average(optimizer, loss, examples);
  optimizer->averaged = true;
  if (sn_check(mean) != SN_OK) remember_error(&optimizer->refusal);
  return sn_scope_return(scope, mean);
}

sn_tensor *sn_average_gradients(sn_optimizer *optimizer_handle, sn_tensor *loss, double examples) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "average_gradients");
  return optimizer ? average_and_remember(optimizer, loss, examples) : sn_last_error_tensor();
}

sn_status optimizer_ensure_averaged(optimizer_object *optimizer) {
  if (optimizer->ranks && !optimizer->averaged) sn_release(average_and_remember(optimizer, NULL, 1));
  return optimizer->refusal ? sn_check(optimizer->refusal) : SN_OK;
}

/* The new weights of the parameters that have gradients are at the start of the optimizer's values. */
static void gather_weights(optimizer_object *optimizer, size_t count) {
  sn_all_gather_list(optimizer->ranks, optimizer->values, count, optimizer->values);
  for (size_t i = 0, next = 0; i < optimizer->count; i++) {
    if (!sn_has_grad(optimizer->parameters[i].variable)) continue;
    optimizer->values[next] = parameter_from_shards(&optimizer->parameters[i], optimizer->values[next]);
    next++;
  }
}

sn_status optimizer_apply_in_step(optimizer_object *optimizer, sn_status recorded, size_t weight_count, size_t count) {
  if (recorded == SN_OK && optimizer->sharded) gather_weights(optimizer, weight_count);
  sn_status status = recorded == SN_OK ? apply_step_quietly(optimizer, count) : recorded;
  if (status != SN_OK) remember_error(&optimizer->out_of_step);
  return status == SN_OK ? take_error(&optimizer->agreed_error) : status;
}

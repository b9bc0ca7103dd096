/* A round is the transfers of one collective call. Each is a pair of ordered kernels, a start and a finish, and all the
 * starts come first: the planner runs each as soon as its bucket is computed, so the work for later buckets overlaps
 * the transfers of earlier ones. The first transfer is a flag that says whether any rank's input is behind a failed
 * check, and before it the ranks compare their intents. */
#include "distributed/group.h"

enum { KIND, MAXIMUM, ROOT, OPENS_ROUND, PURPOSE, CONSTANT_COUNT };

#define FAILED_ELSEWHERE "an index is out of range, or a check has failed, on another rank"

/* `output` is the operand that has the result's shape. */
static transfer transfer_of(const sn_kernel_arguments *arguments, const sn_kernel_array *output) {
  const int64_t *constants = arguments->constants;
  return (transfer){.kind = (transfer_kind)constants[KIND],
                    .maximum = (int)constants[MAXIMUM],
                    .root = (int)constants[ROOT],
                    .dtype = output->dtype,
                    .count = output->shape.at[output->shape.count - 1],
                    .element_bytes = (int64_t)sn_dtype_size(output->dtype)};
}

static intent *remembered(group_object *group, uint64_t hash) { return &group->purposes[hash % REMEMBERED_PURPOSES]; }

static sn_status open_round(group_object *group, uint64_t hash) {
  const intent *known = remembered(group, hash);
  return group_concur(group, known->hash == hash ? known : &(intent){hash, "a collective"}, NULL);
}

static sn_status run_start(const sn_kernel_arguments *arguments, const route *path) {
  group_object *group = arguments->context;
  TRY(restore_error(&group->failure));
  if (arguments->constants[OPENS_ROUND]) TRY(open_round(group, (uint64_t)arguments->constants[PURPOSE]));
  const sn_kernel_array *room = arguments->outputs;
  transfer what = transfer_of(arguments, room);
  if (path->table->start(path->line, &what, arguments->inputs->data, room->data, arguments->queue) != SN_OK)
    return group_strand(group);
  group->kernels_waiting -= group->kernels_waiting > 0;
  group->transfers_under_way++;
  return SN_OK;
}

static sn_status run_finish(const sn_kernel_arguments *arguments, const route *path) {
  group_object *group = arguments->context;
  TRY(restore_error(&group->failure));
  transfer what = transfer_of(arguments, arguments->outputs);
  if (!group->transfers_under_way) sn_fail(SN_ERROR_BACKEND, "the start of a collective was lost");
  if (!group->transfers_under_way || path->table->finish(path->line, &what, arguments->inputs->data,
                                                         arguments->outputs->data, arguments->queue) != SN_OK)
    return group_strand(group);
  group->kernels_waiting -= group->kernels_waiting > 0;
  group->transfers_under_way--;
  return SN_OK;
}

static sn_status start_on_cpu(const sn_kernel_arguments *a) { return run_start(a, &((group_object *)a->context)->mpi); }
static sn_status start_on_gpu(const sn_kernel_arguments *a) {
  return run_start(a, &((group_object *)a->context)->nccl);
}
static sn_status finish_on_cpu(const sn_kernel_arguments *a) {
  return run_finish(a, &((group_object *)a->context)->mpi);
}
static sn_status finish_on_gpu(const sn_kernel_arguments *a) {
  return run_finish(a, &((group_object *)a->context)->nccl);
}

static void release_group(void *context) { group_release(context); }

sn_status make_round_kernels(group_object *group) {
  static const char *const constants[] = {"kind", "maximum", "root", "opens_round", "purpose"};
  /* A finish takes `source` to keep it in memory, and `check` for its result to depend on. */
  static const sn_kernel_operand inputs[] = {{.name = "x"}, {.name = "source"}, {.name = "check"}};
  static const sn_kernel_operand in_place = {.name = "y", .like = "x", .may_reuse = true}, resized = {.name = "y"};
  for (int i = 0; i < ROUND_KERNEL_COUNT; i++) {
    bool finishes = i == FINISH_KERNEL;
    atomic_fetch_add(&group->references, 1);
    group->kernels[i] =
        sn_kernel_new(&(sn_kernel_definition){.name = finishes ? "collective_finish" : "collective_start",
                                              .inputs = inputs,
                                              .input_count = finishes ? 3 : 1,
                                              .outputs = i == RESIZING_START_KERNEL ? &resized : &in_place,
                                              .output_count = 1,
                                              .constants = constants,
                                              .constant_count = CONSTANT_COUNT,
                                              .cpu = finishes ? finish_on_cpu : start_on_cpu,
                                              .cuda_launch = finishes ? finish_on_gpu : start_on_gpu,
                                              .ordered = true,
                                              .context = group,
                                              .release = release_group});
    if (!group->kernels[i]) return sn_last_status();
  }
  return SN_OK;
}

static sn_dims result_shape(const group_object *group, const collective *what, const sn_tensor *bucket) {
  return what->kind == ALL_GATHER ? SN_DIMS(group->place.size, sn_size(bucket, -1)) : SN_DIMS(sn_size(bucket, -1));
}

static sn_kernel_options options_for(const collective *what) {
  return (sn_kernel_options){
      .constants = {[KIND] = what->kind, [MAXIMUM] = what->how == SN_COMBINE_MAX, [ROOT] = what->root}};
}

static sn_tensor *record(group_object *group, round_kernel which, sn_tensor *const *inputs,
                         const sn_kernel_options *options) {
  sn_tensor *result;
  group->kernels_waiting++;
  if (sn_kernel_call(group->kernels[which], inputs, which == FINISH_KERNEL ? 3 : 1, options, &result) != SN_OK)
    group_strand(group);
  return result;
}

/* `purpose` is given for the first of a round. */
static sn_tensor *start(group_object *group, const collective *what, const intent *purpose, sn_tensor *bucket) {
  sn_dims shape = result_shape(group, what, bucket);
  if (!sn_element_count(bucket)) return sn_zeros(sn_device_of(bucket), shape, sn_dtype_of(bucket));
  sn_kernel_options options = options_for(what);
  if (purpose) {
    *remembered(group, purpose->hash) = *purpose;
    options.constants[OPENS_ROUND] = true;
    options.constants[PURPOSE] = (int64_t)purpose->hash;
  }
  if (what->kind == ALL_REDUCE || what->kind == BROADCAST) return record(group, START_KERNEL, &bucket, &options);
  options.shapes[0] = shape;
  options.dtypes[0] = sn_dtype_of(bucket);
  return record(group, RESIZING_START_KERNEL, &bucket, &options);
}

static sn_tensor *finish(group_object *group, const collective *what, sn_tensor *room, sn_tensor *source,
                         sn_tensor *check) {
  if (!sn_element_count(room)) return room;
  sn_kernel_options options = options_for(what);
  return record(group, FINISH_KERNEL, (sn_tensor *[]){room, source, check}, &options);
}

/* `failed` is an i32 [1]; it becomes the largest of the ranks'. With `checks` the results depend on that. */
static sn_status record_transfers(group_object *group, const collective *what, const intent *purpose,
                                  sn_tensor **buckets, size_t count, sn_tensor **failed, bool checks) {
  static const collective largest = {.kind = ALL_REDUCE, .how = SN_COMBINE_MAX};
  if (sn_check(*failed) != SN_OK) return group_refuse(group);
  sn_tensor *own = *failed, *flag = start(group, &largest, purpose, own), *source = buckets[0];
  for (size_t i = 0; i < count; i++) buckets[i] = start(group, what, NULL, buckets[i]);
  sn_tensor *check = *failed = finish(group, &largest, flag, own, own);
  /* A rank whose own check failed has the better message. */
  if (checks) check = sn_require(check, sn_less_equal(check, own), FAILED_ELSEWHERE);
  for (size_t i = 0; i < count; i++)
    buckets[i] = finish(group, what, buckets[i], what->kind == REDUCE_SCATTER ? source : check, check);
  return restore_error(&group->failure);
}

/* Moving a bucket reports a failed check behind it, so the check is made anew on the way back. */
static sn_status go_through_host(group_object *group, const collective *what, const intent *purpose,
                                 sn_tensor **buckets, size_t count) {
  sn_device *device = sn_device_of(buckets[0]);
  saved_error cause = {SN_OK, FAILED_ELSEWHERE};
  if (sn_eval(buckets, count) != SN_OK) return group_refuse(group);
  for (size_t i = 0; i < count; i++) {
    sn_tensor *moved = sn_to_device(buckets[i], group->cpu);
    if (sn_check(moved) == SN_ERROR_INDEX) {
      cause = save_error(SN_ERROR_INDEX);
      moved = sn_zeros(group->cpu, sn_shape(buckets[i]), sn_dtype_of(buckets[i]));
    }
    if (sn_check(buckets[i] = moved) != SN_OK) return group_refuse(group);
  }
  sn_tensor *failed = sn_full(group->cpu, SN_DIMS(1), cause.status != SN_OK, SN_I32);
  double any_failed = 0;
  TRY(record_transfers(group, what, purpose, buckets, count, &failed, false));
  TRY(sn_eval(buckets, count));
  TRY(sn_item(failed, &any_failed));
  for (size_t i = 0; i < count; i++) buckets[i] = sn_to_device(buckets[i], device);
  if (any_failed == 0) return SN_OK;
  /* After the moves, which would evaluate the check, so that the step that it guards might report it. */
  sn_tensor *passed = sn_zeros(device, SN_SCALAR, SN_BOOL);
  passed = sn_require(passed, passed, cause.text);
  for (size_t i = 0; i < count; i++) buckets[i] = sn_where(passed, buckets[i], buckets[i]);
  return SN_OK;
}

sn_status record_round(group_object *group, const route *direct, const collective *what, const intent *purpose,
                       sn_tensor **buckets, size_t count) {
  if (!direct) return go_through_host(group, what, purpose, buckets, count);
  sn_tensor *failed = sn_reshape(sn_cast(sn_any_failed(buckets, count), SN_I32), SN_DIMS(1));
  return record_transfers(group, what, purpose, buckets, count, &failed, true);
}

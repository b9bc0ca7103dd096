/* A collective on a list of tensors: checks them, packs neighbours into buckets, and cuts the results apart again. */
#include "distributed/group.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A smaller bucket leaves sooner, but each costs the link's latency, and a GPU's links are the faster. */
enum { MPI_BUCKET_BYTES = 4 << 20, NCCL_BUCKET_BYTES = 25 << 20 };

typedef struct {
  group_object *group;
  const collective *what;
  sn_tensor *const *tensors;
  size_t count;
  sn_tensor **parts, **buckets; /* one part for each tensor */
  size_t *ends;                 /* of each bucket, in the parts */
  size_t bucket_count;
} packing;

type_text spell_type(const sn_tensor *x) {
  type_text type;
  size_t length = (size_t)snprintf(type.text, sizeof type.text, "%s [", sn_dtype_name(sn_dtype_of(x)));
  for (int i = 0; i < sn_rank(x) && length < sizeof type.text; i++)
    length +=
        (size_t)snprintf(type.text + length, sizeof type.text - length, "%s%" PRId64, i ? ", " : "", sn_size(x, i));
  if (length < sizeof type.text) (void)snprintf(type.text + length, sizeof type.text - length, "]");
  return type;
}

/* Complex numbers and fp8 have no form on the wire. */
static bool can_travel(sn_dtype dtype) {
  return dtype == SN_BOOL || sn_dtype_is_integer(dtype) || sn_dtype_is_float(dtype);
}

static sn_status check_arguments(const packing *p) {
  const collective *what = p->what;
  int ranks = p->group->place.size;
  if ((unsigned)what->how > SN_COMBINE_MAX)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: %d is not a way to combine", what->call, (int)what->how);
  if (what->root < 0 || what->root >= ranks)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: there is no rank %d among %d", what->call, what->root, ranks);
  for (size_t i = 0; i < p->count; i++) {
    const sn_tensor *x = p->tensors[i];
    if (!x) return sn_fail(SN_ERROR_ARGUMENT, "%s: tensor %zu is NULL", what->call, i);
    TRY(sn_check(x));
    if (sn_device_of(x) != sn_device_of(p->tensors[0]))
      return sn_fail(SN_ERROR_DEVICE, "%s: the tensors are on %s and %s", what->call,
                     sn_device_name(sn_device_of(p->tensors[0])), sn_device_name(sn_device_of(x)));
    if (!can_travel(sn_dtype_of(x)))
      return sn_fail(SN_ERROR_DTYPE, "%s: is not defined for %s", what->call, sn_dtype_name(sn_dtype_of(x)));
    if (what->how == SN_COMBINE_MEAN && !sn_dtype_is_float(sn_dtype_of(x)))
      return sn_fail(SN_ERROR_DTYPE, "%s: the mean is for floats, not %s", what->call, spell_type(x).text);
  }
  return SN_OK;
}

static intent describe(const packing *p, const route *direct) {
  static const char *const ways[] = {"sum", "mean", "max"};
  const collective *what = p->what;
  char how[32] = "", more[48] = "";
  if (what->kind == BROADCAST)
    (void)snprintf(how, sizeof how, " from rank %d", what->root);
  else if (what->kind != ALL_GATHER)
    (void)snprintf(how, sizeof how, " (%s)", ways[what->how]);
  if (p->count > 1) (void)snprintf(more, sizeof more, " and %zu more", p->count - 1);
  intent purpose = intent_of("%s%s of %s%s%s", what->call, how, spell_type(p->tensors[0]).text, more,
                             direct == &p->group->nccl ? " on a GPU" : "");
  for (size_t i = 1; i < p->count; i++) {
    sn_dims shape = sn_shape(p->tensors[i]);
    intent_mix(&purpose, (int[]){shape.count, (int)sn_dtype_of(p->tensors[i])}, sizeof(int[2]));
    intent_mix(&purpose, shape.at, (size_t)shape.count * sizeof *shape.at);
  }
  intent_mix(&purpose, p->ends, p->bucket_count * sizeof *p->ends);
  return purpose;
}

/* The elements of one rank's part of a tensor. */
static int64_t part_length(const packing *p, size_t index) {
  return sn_element_count(p->tensors[index]) / (p->what->kind == REDUCE_SCATTER ? p->group->place.size : 1);
}

static sn_status pack(packing *p, int64_t bucket_bytes) {
  for (size_t i = 0; i < p->count; i++) {
    int64_t length = part_length(p, i);
    sn_dims flat = p->what->kind == REDUCE_SCATTER ? SN_DIMS(p->group->place.size, length) : SN_DIMS(length);
    TRY(sn_check(p->parts[i] = sn_reshape(to_wire(p->what, p->tensors[i]), flat)));
  }
  for (size_t first = 0, end = 0; first < p->count; first = end) {
    sn_dtype dtype = sn_dtype_of(p->parts[first]);
    for (int64_t bytes = 0; end < p->count && sn_dtype_of(p->parts[end]) == dtype && bytes < bucket_bytes; end++)
      bytes += sn_element_count(p->parts[end]) * (int64_t)sn_dtype_size(dtype);
    p->ends[p->bucket_count] = end;
    TRY(sn_check(p->buckets[p->bucket_count++] = sn_cat(p->parts + first, end - first, -1)));
  }
  return SN_OK;
}

static sn_dims result_shape(const packing *p, size_t index) {
  sn_dims shape = sn_shape(p->tensors[index]);
  if (p->what->kind == ALL_GATHER && !shape.count) shape = SN_DIMS(1);
  if (p->what->kind == ALL_GATHER) shape.at[0] *= p->group->place.size;
  if (p->what->kind == REDUCE_SCATTER) shape.at[0] /= p->group->place.size;
  return shape;
}

static void unpack(packing *p) {
  for (size_t bucket = 0, i = 0; bucket < p->bucket_count; bucket++)
    for (int64_t offset = 0; i < p->ends[bucket]; offset += part_length(p, i++)) {
      sn_tensor *part = sn_slice(p->buckets[bucket], -1, offset, offset + part_length(p, i), 1);
      part = from_wire(p->what, part, sn_dtype_of(p->tensors[i]), p->group->place.size);
      p->parts[i] = sn_reshape(part, result_shape(p, i));
    }
}

/* Leaves the results in the parts. */
static sn_status exchange_parts(packing *p) {
  group_object *group = p->group;
  if (!group->mpi.table) {
    for (size_t i = 0; i < p->count; i++) p->parts[i] = sn_reshape(sn_detach(p->tensors[i]), result_shape(p, i));
    return SN_OK;
  }
  const route *direct;
  TRY(find_route(group, sn_device_of(p->tensors[0]), &direct));
  int64_t usual_bytes = direct == &group->nccl ? NCCL_BUCKET_BYTES : MPI_BUCKET_BYTES;
  if (pack(p, group->bucket_bytes ? group->bucket_bytes : usual_bytes) != SN_OK) return group_refuse(group);
  intent purpose = describe(p, direct);
  TRY(record_round(group, direct, p->what, &purpose, p->buckets, p->bucket_count));
  unpack(p);
  return SN_OK;
}

/* The results leave the scope as kept handles, which then give way to the caller's own. */
static sn_status record_in_scope(packing *p, sn_tensor **results) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_scope_set_detect_nan(scope, false); /* which would read a bucket that is under way */
  sn_status status = exchange_parts(p);
  for (size_t i = 0; status == SN_OK && i < p->count; i++) status = sn_check(p->parts[i]);
  for (size_t i = 0; status == SN_OK && i < p->count; i++) sn_keep(p->parts[i]);
  saved_error error = save_error(status);
  sn_scope_end(scope);
  TRY(restore_error(&error));
  for (size_t i = p->count; i-- > 0;) {
    results[i] = sn_share(p->parts[i]);
    sn_release(p->parts[i]);
  }
  for (size_t i = 0; status == SN_OK && i < p->count; i++) status = sn_check(results[i]);
  for (size_t i = 0; status != SN_OK && i < p->count; i++) sn_release(results[i]);
  return status;
}

sn_status record_collective(group_object *group, const collective *what, sn_tensor *const *tensors, size_t count,
                            sn_tensor **results) {
  TRY(group_check(group));
  if (count && (!tensors || !results)) {
    sn_fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", what->call, tensors ? "results" : "tensors");
    return group_refuse(group);
  }
  packing p = {.group = group, .what = what, .tensors = tensors, .count = count};
  if (check_arguments(&p) != SN_OK) return group_refuse(group);
  if (!count) return SN_OK;
  p.parts = (sn_tensor **)group_allocate(count, 2 * sizeof(sn_tensor *));
  p.buckets = p.parts ? p.parts + count : NULL;
  p.ends = group_allocate(count, sizeof *p.ends);
  sn_status status = p.parts && p.ends ? record_in_scope(&p, results) : group_refuse(group);
  free((void *)p.parts);
  free(p.ends);
  return status;
}

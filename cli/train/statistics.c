#include "train/statistics.h"

#include "text.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLED_VALUES = 4 << 20, FEWEST_SAMPLED = 32 };

static int64_t sample_size(const sn_dataset *dataset) {
  return SAMPLED_VALUES / (1 + elements_of(sn_dataset_field(dataset, 0).shape)) + FEWEST_SAMPLED;
}

/* `count` examples from `first` on, spread evenly over `span` of them. */
static void read_examples(const sn_dataset *dataset, int64_t first, int64_t count, int64_t span, sn_device *cpu,
                          sn_tensor **fields) {
  int64_t *indices = calloc((size_t)count, sizeof *indices);
  for (int64_t i = 0; indices && i < count; i++) indices[i] = first + i * span / count;
  if (indices)
    sn_dataset_batch(cpu, dataset, indices, (size_t)count, fields, 2);
  else
    fields[0] = fields[1] = sn_error(SN_ERROR_MEMORY, "out of host memory");
  free(indices);
}

void read_sample(const sn_dataset *dataset, sn_device *cpu, sn_tensor **fields) {
  int64_t total = sn_dataset_count(dataset), count = sample_size(dataset);
  read_examples(dataset, 0, count < total ? count : total, total, cpu, fields);
}

static sn_status measure_target(const examples *data, sn_tensor *targets, sn_device *cpu, statistics *measured) {
  sn_tensor *test[2];
  sn_dataset_batch(cpu, data->test, NULL, (size_t)sn_dataset_count(data->test), test, 2);
  double deviation = 0;
  if (sn_item(sn_mean(targets, SN_ALL_AXES, false), &measured->target_mean) != SN_OK ||
      sn_item(sn_std(targets, SN_ALL_AXES, 0, false), &deviation) != SN_OK ||
      sn_item(sn_var(sn_cast(test[1], SN_F64), SN_ALL_AXES, 0, false), &measured->test_variance) != SN_OK)
    return sn_last_status();
  measured->target_scale = 1 / deviation;
  if (deviation > 1e-9 * fabs(measured->target_mean) + 1e-30) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "the target is the same in all rows to train on, so there is nothing to learn");
}

/* All of a table is looked at, since a sample could miss a rare category. A feature that never varies there is scaled
 * to zero: its weights learn nothing, and would turn any other value into noise. */
sn_status measure_examples(const examples *data, sn_dims shape, statistics *measured) {
  sn_device *cpu = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_tensor *sample[2];
  if (data->layout)
    sn_dataset_batch(cpu, data->train, NULL, (size_t)sn_dataset_count(data->train), sample, 2);
  else
    read_sample(data->train, cpu, sample);
  sn_tensor *x = sn_reshape(sn_cast(sample[0], SN_F64), SN_DIMS(sn_size(sample[0], 0), shape.at[0], -1));
  sn_tensor *deviation = sn_std(x, SN_DIMS(0, 2), 0, false);
  sn_tensor *mean = sn_mean(x, SN_DIMS(0, 2), false);
  sn_tensor *varies = sn_greater(deviation, sn_add_scalar(sn_mul_scalar(sn_abs(mean), 1e-9), 1e-30));
  sn_tensor *scale =
      sn_where(varies, sn_scalar_div(1, deviation), (data->layout ? sn_zeros_like : sn_ones_like)(deviation));
  for (int i = 1; i < shape.count; i++) shape.at[i] = 1;
  sn_tensor *results[] = {mean, scale};
  for (size_t i = 0; i < COUNT(results); i++) results[i] = sn_keep(sn_reshape(sn_cast(results[i], SN_F32), shape));
  *measured = (statistics){.mean = results[0], .scale = results[1]};
  sn_status status = sn_eval(results, COUNT(results));
  if (status == SN_OK && is_regression(data)) status = measure_target(data, sn_cast(sample[1], SN_F64), cpu, measured);
  sn_scope_end(scope);
  sn_device_close(cpu);
  return status;
}

/* FNV-1a, with the high half folded in. Each step can be undone, so one changed value always changes the result. */
static uint64_t mix(uint64_t hash, uint32_t bits) { return (hash ^ bits ^ (hash >> 32)) * 0x100000001b3U; }

sn_status add_to_hash(uint64_t *hash, sn_tensor *x) {
  size_t count = (size_t)sn_element_count(x);
  uint32_t *bits = calloc(count + 1, sizeof *bits);
  if (!bits) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  sn_status status = sn_read(x, bits, count, SN_F32);
  uint64_t result = *hash;
  for (size_t i = 0; i < count; i++) result = mix(result, bits[i]);
  *hash = result;
  free(bits);
  return status;
}

static void add_text(uint64_t *hash, const char *text) {
  do *hash = mix(*hash, (unsigned char)*text);
  while (*text++);
}

static sn_status add_examples(uint64_t *hash, const sn_dataset *dataset, sn_device *cpu) {
  sn_status status = SN_OK;
  for (int64_t first = 0, total = sn_dataset_count(dataset), most = sample_size(dataset);
       first < total && status == SN_OK; first += most) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *fields[2];
    int64_t count = total - first < most ? total - first : most;
    read_examples(dataset, first, count, count, cpu, fields);
    for (size_t i = 0; i < COUNT(fields) && status == SN_OK; i++) status = add_to_hash(hash, fields[i]);
    sn_scope_end(scope);
  }
  return status;
}

sn_status digest_examples(const examples *data, uint64_t *hash) {
  *hash = FIRST_HASH;
  for (size_t i = 0; i < sn_dataset_class_count(data->named); i++)
    add_text(hash, sn_dataset_class_name(data->named, i));
  const char *key;
  for (size_t i = 0; (key = sn_dict_metadata_key(data->layout, i)); i++)
    if (ends_with(key, ".name") || ends_with(key, ".values") || ends_with(key, ".offset"))
      add_text(hash, sn_dict_metadata(data->layout, key));
  sn_device *cpu = sn_device_open("cpu");
  sn_status status = cpu ? add_examples(hash, data->train, cpu) : sn_last_status();
  if (status == SN_OK) status = add_examples(hash, data->test, cpu);
  sn_device_close(cpu);
  return status;
}

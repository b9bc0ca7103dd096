/* Orders that a seed decides. They are drawn on the host, so they are the same for every device. */
#include "data/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
  uint64_t z = *state += 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

/* Fisher and Yates, inside out. The remainder's bias is at most count / 2^64. */
void shuffle_order(int64_t *order, int64_t count, uint64_t seed, uint64_t epoch) {
  uint64_t state = next_random(&seed) ^ epoch;
  state = next_random(&state);
  for (int64_t i = 0; i < count; i++) {
    int64_t other = (int64_t)(next_random(&state) % (uint64_t)(i + 1));
    order[i] = other == i ? i : order[other];
    order[other] = i;
  }
}

sn_status sn_dataset_split(sn_dataset *dataset, int64_t held_out_count, uint64_t seed, sn_dataset **rest,
                           sn_dataset **held_out) {
  if (rest) *rest = NULL;
  if (held_out) *held_out = NULL;
  if (sn_handle_check("dataset", dataset, "dataset_split") != SN_OK) return SN_ERROR_ARGUMENT;
  if (!rest || !held_out) {
    data_null_argument("dataset_split", !rest ? "rest" : "held_out");
    return SN_ERROR_ARGUMENT;
  }
  int64_t count = sn_dataset_count(dataset);
  if (held_out_count < 0 || held_out_count > count)
    return sn_fail(SN_ERROR_ARGUMENT, "dataset_split: cannot hold out %" PRId64 " of %" PRId64 " examples",
                   held_out_count, count);
  int64_t *order = data_allocate((size_t)count, sizeof *order);
  if (!order) return SN_ERROR_MEMORY;
  shuffle_order(order, count, seed, UINT64_MAX);
  sn_dataset *chosen = sn_dataset_subset(dataset, order, (size_t)held_out_count);
  *rest = chosen ? sn_dataset_subset(dataset, order + held_out_count, (size_t)(count - held_out_count)) : NULL;
  free(order);
  if (*rest)
    *held_out = chosen;
  else
    sn_dataset_release(chosen);
  return *rest ? SN_OK : sn_last_status();
}

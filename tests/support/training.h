/* For tests of models and training: reference files, state dicts and the device's counters. */
#ifndef SINTER_TESTS_TRAINING_H
#define SINTER_TESTS_TRAINING_H

#include "support/counters.h"

/* A new dict of the entries of tests/reference/FILE.safetensors whose names start with `name`, without it. */
sn_dict *reference_part(const char *file, const char *name);

void check_same_dicts(const sn_dict *dict, const sn_dict *expected, const char *file, int line);
/* They have the same names and exactly the same values. */
#define assert_same_dicts(dict, expected) check_same_dicts(dict, expected, __FILE__, __LINE__)
/* A constructor gave NULL, with that error. */
#define assert_refused(handle, expected, text) assert_error((handle) ? SN_OK : sn_last_status(), expected, text)

/* A tiny network with dropout, AdamW on a schedule and a shuffling loader: all that a checkpoint holds. */
sn_training_state small_run_begin(uint64_t seed, int64_t width, int64_t batch_size);
sn_status small_run_step(sn_training_state run);
void small_run_end(sn_training_state run);

/* The counters once the test device has finished. */
sn_counters counters_at_rest(void);

#endif

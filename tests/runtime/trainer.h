/* A small classifier and its training step, for tests of what happens around a step. */
#ifndef SINTER_TESTS_TRAINER_H
#define SINTER_TESTS_TRAINER_H

#include "support/counters.h"

enum { BATCH = 8, FEATURES = 12, HIDDEN = 16, CLASSES = 4 };

typedef struct {
  sn_module *model;
  sn_optimizer *optimizer;
} trainer;

/* Always with the same weights. A member is NULL on failure. */
trainer trainer_new(void);
void trainer_free(trainer *self);
/* The batch number `step`, whose first label is `first_label`. */
sn_tensor *trainer_loss(const trainer *self, int step, uint8_t first_label);

typedef enum { READ_NEVER, READ_BEFORE_BACKWARD, READ_BEFORE_STEP, READ_AFTER_STEP, READ_AFTER_SCOPE } read_time;

/* One step in a scope of its own; returns the first failure. */
sn_status trainer_step(const trainer *self, int step, read_time when, double *loss);
/* A number that any change to a weight changes. */
double trainer_fingerprint(const trainer *self);

#endif

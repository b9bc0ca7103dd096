/* The state of one call of a model, which only the interpreter sees. Each call has its own. */
#ifndef SINTER_IMPORT_RUN_H
#define SINTER_IMPORT_RUN_H

#include "graph/call.h"

struct import_run {
  const import_model *model;
  sn_device *device;
  sn_dtype dtype;      /* what the model's stored dtype stands for now */
  import_value *slots; /* the computed values */
  import_value *held;  /* a stack of what belongs to the calls under way */
  size_t held_count, held_capacity;
  sn_status status;
  bool named; /* the failure has the name of its node */
  char failure[MODEL_MESSAGE_SIZE];
};

static inline const import_value *run_value(const import_run *run, value_id id) {
  const model_value *known = &run->model->values[id];
  return known->source == SOURCE_COMPUTED ? &run->slots[known->index] : &known->value;
}

#endif

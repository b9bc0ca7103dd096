#include "workload.h"

static sn_module *build_table(sn_device *device, const sn_dict *settings) {
  return SN_SEQUENTIAL(sn_nn_embedding(device, setting(settings, "rows"), setting(settings, "width"), NULL));
}

static sn_optimizer *sgd(const sn_module *model) { return sn_sgd(model, 10, 0, NULL); }
static sn_optimizer *sparse_adam(const sn_module *model) { return sn_sparse_adam(model, 0.05, 0, NULL); }

const workload sparse_workloads[] = {{"table_sgd", classification_loss, build_table, .optimizer = sgd},
                                     {"table_adam", classification_loss, build_table, .optimizer = sparse_adam},
                                     {0}};

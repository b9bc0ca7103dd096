#include "workload.h"

static sn_module *build_table(sn_device *device, const sn_dict *settings) {
  return SN_SEQUENTIAL(sn_nn_embedding(device, setting(settings, "rows"), setting(settings, "width"), NULL));
}

enum { TABLES = 8 };

typedef struct {
  sn_module *tables[TABLES], *head;
} recommender;

/* `ids` is [batch, tables, bag]. The head gets the mean of each bag's rows. */
static sn_tensor *recommender_forward(sn_module *module, sn_tensor *ids) {
  const recommender *self = sn_module_data(module);
  sn_tensor *means[TABLES];
  for (int i = 0; i < TABLES; i++)
    means[i] = sn_mean(sn_forward(self->tables[i], sn_select(ids, 1, i)), SN_DIMS(1), false);
  return sn_forward(self->head, sn_cat(means, TABLES, 1));
}

static sn_module *build_recommender(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width"), joined = TABLES * width;
  sn_module *module = sn_module_begin("Recommender", recommender_forward);
  recommender self;
  for (int i = 0; i < TABLES; i++) self.tables[i] = sn_nn_embedding(device, setting(settings, "rows"), width, NULL);
  sn_module_add(module, "tables", sn_nn_sequential(self.tables, TABLES));
  self.head = sn_module_add(
      module, "head",
      SN_SEQUENTIAL(sn_nn_linear(device, joined, joined, NULL), sn_nn_relu(), sn_nn_linear(device, joined, 2, NULL)));
  return sn_module_end(module, &self, sizeof self);
}

static sn_optimizer *gentle_sgd(const sn_module *model) { return sn_sgd(model, 0.5, 0, NULL); }
static sn_optimizer *sgd(const sn_module *model) { return sn_sgd(model, 10, 0, NULL); }
static sn_optimizer *sparse_adam(const sn_module *model) { return sn_sparse_adam(model, 0.05, 0, NULL); }

const workload sparse_workloads[] = {{"table_sgd", classification_loss, build_table, .optimizer = sgd},
                                     {"table_adam", classification_loss, build_table, .optimizer = sparse_adam},
                                     {"recommender", classification_loss, build_recommender, .optimizer = gentle_sgd},
                                     {0}};

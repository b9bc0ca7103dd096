/* A graph network in the manner of GraphSAGE, which classifies every node. */
#include "workload.h"

enum { LAYERS = 4 };

typedef struct {
  sn_module *own[LAYERS], *neighbours[LAYERS], *norms[LAYERS], *head;
} network;

/* The inputs are the nodes' features, the edges' sources and targets, and the nodes' labels. */
static sn_tensor *node_loss(sn_module *model, sn_tensor *const *inputs) {
  const network *self = sn_module_data(model);
  sn_tensor *x = inputs[0], *sources = inputs[1], *targets = inputs[2];
  sn_device *device = sn_device_of(x);
  sn_tensor *ones = sn_full(device, SN_DIMS(sn_size(targets, 0), 1), 1, SN_F32);
  sn_tensor *degrees = sn_index_add(sn_full(device, SN_DIMS(sn_size(x, 0), 1), 1, SN_F32), 0, targets, ones);
  for (int i = 0; i < LAYERS; i++) {
    sn_tensor *mean = sn_div(sn_index_add(x, 0, targets, sn_index_select(x, 0, sources)), degrees);
    sn_tensor *mixed = sn_add(sn_forward(self->own[i], x), sn_forward(self->neighbours[i], mean));
    x = sn_add(x, sn_relu(sn_forward(self->norms[i], mixed)));
  }
  return sn_cross_entropy(sn_forward(self->head, x), inputs[3], NULL);
}

static sn_module *build_network(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  sn_module *module = sn_module_begin("GraphNetwork", NULL);
  network self;
  for (int i = 0; i < LAYERS; i++) {
    self.own[i] = sn_nn_linear(device, width, width, NULL);
    self.neighbours[i] = sn_nn_linear(device, width, width, NULL);
    self.norms[i] = sn_nn_layer_norm(device, SN_DIMS(width), NULL);
  }
  sn_module_add(module, "own", sn_nn_sequential(self.own, LAYERS));
  sn_module_add(module, "neighbours", sn_nn_sequential(self.neighbours, LAYERS));
  sn_module_add(module, "norms", sn_nn_sequential(self.norms, LAYERS));
  self.head = sn_module_add(module, "head", sn_nn_linear(device, width, setting(settings, "classes"), NULL));
  return sn_module_end(module, &self, sizeof self);
}

const workload graph_workloads[] = {{"graph_network", node_loss, .build = build_network}, {0}};

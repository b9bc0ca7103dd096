/* A graph attention network names the class of each node, which only a few of its neighbours know. The others show a
 * class at random, so the network must learn whom to listen to. Every step has a new graph. Usage: graph_attention
 * [DEVICE] */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 200, CLASSES = 4, FEATURES = CLASSES + 1, HEADS = 2, WIDTH = 8 };
enum { NODES = 256, RANDOM_EDGES = 8 * NODES, WITNESSES = NODES / 4 };

typedef struct {
  sn_tensor *features;          /* [NODES, FEATURES]: the class that a node shows, and whether it is a witness */
  sn_tensor *sources, *targets; /* the two ends of each edge */
  sn_tensor *labels;
} graph;

/* Each node has an edge from one witness, whose shown class is its label, and any number from nodes that are none. */
static graph random_graph(sn_device *device) {
  sn_tensor *nodes = sn_arange(device, 0, NODES, 1, SN_I64);
  sn_tensor *shown = sn_randint(device, SN_DIMS(NODES), 0, CLASSES, SN_I64, NULL);
  sn_tensor *columns[] = {sn_one_hot(shown, CLASSES, SN_F32), sn_unsqueeze(sn_less_scalar(nodes, WITNESSES), 1)};
  sn_tensor *sources[] = {sn_randint(device, SN_DIMS(NODES), 0, WITNESSES, SN_I64, NULL),
                          sn_randint(device, SN_DIMS(RANDOM_EDGES), WITNESSES, NODES, SN_I64, NULL)};
  sn_tensor *targets[] = {nodes, sn_randint(device, SN_DIMS(RANDOM_EDGES), 0, NODES, SN_I64, NULL)};
  return (graph){sn_cat(columns, 2, 1), sn_cat(sources, 2, 0), sn_cat(targets, 2, 0),
                 sn_index_select(shown, 0, sources[0])};
}

typedef struct {
  sn_module *project, *as_source, *as_target, *classify;
} network;

static sn_module *network_new(sn_device *device) {
  sn_module *module = sn_module_begin("GraphAttention", NULL);
  network self;
  self.project = sn_module_add(module, "project", sn_nn_linear(device, FEATURES, (int64_t)HEADS * WIDTH, NULL));
  self.as_source = sn_module_add(module, "as_source", sn_nn_linear(device, (int64_t)HEADS * WIDTH, HEADS, NULL));
  self.as_target = sn_module_add(module, "as_target", sn_nn_linear(device, (int64_t)HEADS * WIDTH, HEADS, NULL));
  self.classify = sn_module_add(module, "classify", sn_nn_linear(device, (int64_t)HEADS * WIDTH, CLASSES, NULL));
  return sn_module_end(module, &self, sizeof self);
}

/* [NODES, CLASSES]. Each head scores every edge by its two ends, and a node sums what comes in by those scores. */
static sn_tensor *logits_of(sn_module *module, const graph *g) {
  const network *self = sn_module_data(module);
  sn_tensor *h = sn_forward(self->project, g->features);
  sn_tensor *scores = sn_add(sn_index_select(sn_forward(self->as_source, h), 0, g->sources),
                             sn_index_select(sn_forward(self->as_target, h), 0, g->targets));
  sn_tensor *attention = sn_segment_softmax(sn_leaky_relu(scores, 0.2), 0, g->targets, NODES);
  sn_tensor *messages = sn_reshape(sn_index_select(h, 0, g->sources), SN_DIMS(-1, HEADS, WIDTH));
  sn_tensor *heard =
      sn_segment_reduce(sn_mul(messages, sn_unsqueeze(attention, 2)), 0, g->targets, NODES, SN_AGGREGATE_SUM);
  return sn_forward(self->classify, sn_elu(sn_flatten(heard, 1, 2), 1));
}

static sn_tensor *accuracy(sn_tensor *scores, const graph *g) {
  return sn_mean(sn_cast(sn_equal(sn_argmax(scores, 1, false), g->labels), SN_F32), SN_ALL_AXES, false);
}

/* Gives the network's accuracy on a new graph, and that of a vote among each node's neighbours. */
static sn_status run(sn_device *device, double accuracies[2]) {
  sn_module *model = network_new(device);
  sn_optimizer *adam = sn_adam(model, 2e-2, 0, NULL);
  sn_status status = sn_optimizer_set_schedule(adam, sn_schedule_cosine(STEPS, 0));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    graph g = random_graph(device);
    sn_backward(sn_cross_entropy(logits_of(model, &g), g.labels, NULL));
    status = sn_optimizer_step(adam);
    sn_scope_end(step);
  }
  if (status == SN_OK) {
    sn_scope *test = sn_scope_begin();
    graph g = random_graph(device);
    sn_tensor *shown = sn_index_select(sn_slice(g.features, 1, 0, CLASSES, 1), 0, g.sources);
    sn_tensor *votes = sn_segment_reduce(shown, 0, g.targets, NODES, SN_AGGREGATE_SUM);
    sn_tensor *both[] = {accuracy(logits_of(model, &g), &g), accuracy(votes, &g)};
    status = sn_read(sn_stack(both, 2, 0), accuracies, 2, SN_F64);
    sn_scope_end(test);
  }
  sn_optimizer_release(adam);
  sn_module_release(model);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  double accuracies[2] = {0, 0};
  if (device && run(device, accuracies) == SN_OK)
    printf("%.0f%% of the nodes are right, against %.0f%% by a vote\n", 100 * accuracies[0], 100 * accuracies[1]);
  else
    fprintf(stderr, "graph_attention: %s\n", sn_last_error());
  sn_device_close(device);
  return accuracies[0] > 0.95 ? 0 : 1;
}

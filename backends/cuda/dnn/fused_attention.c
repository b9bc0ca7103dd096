#include "cuda/dnn/fused_attention.h"

#include "cuda/dnn/frontend.h"
#include "cuda/dnn/handle.h"

struct fused_attention {
  dnn_part *part;
  frontend_graph *graph; /* NULL if cuDNN refused */
  attention_problem problem;
  int64_t scratch_bytes, lengths_offset;
};

static int64_t lengths_bytes(const attention_problem *p) {
  return round_up(p->batch * (int64_t)sizeof(int32_t), MEMORY_ALIGNMENT);
}

static sn_status make_setup(void *part, const void *key, void *setup, int64_t *bytes) {
  enum { GRAPH_BYTES = 1 << 20 }; /* a guess: it has kernels of its own */
  *bytes = GRAPH_BYTES;
  const attention_problem *problem = key;
  fused_attention *fused = setup;
  fused->part = part;
  fused->problem = *problem;
  fused->graph = frontend_build(fused->part->library, fused->part->handle, problem, &fused->scratch_bytes);
  fused->lengths_offset = round_up(fused->scratch_bytes, MEMORY_ALIGNMENT);
  fused->scratch_bytes = fused->lengths_offset + 2 * lengths_bytes(problem);
  return SN_OK;
}

static void clear_setup(void *setup) { frontend_free(((fused_attention *)setup)->graph); }

static const cache_kind kind = {sizeof(fused_attention), clear_setup, make_setup};

/* The fast backward adds with atomics. */
bool fused_attention_suits(const preparation *context, const attention_problem *p) {
  return context->device->architecture >= 80 && !p->options.drop_below && !p->options.has_mask &&
         !(p->backward && program_has_option(context->code, SN_OPTION_DETERMINISTIC)) && dnn_is_installed();
}

bool fused_attention_is_known(backend_device *device, const attention_problem *problem) {
  void *found = cache_find(&device->setups, &kind, problem, sizeof *problem);
  cache_release(found);
  return found;
}

/* The backward pass sums the queries' gradient in f32, and with shared keys has theirs once for each head. That is
 * what the front end asks for. An engine adds an amount that is not documented, so there is room for it twice over. */
int64_t fused_attention_scratch_bound(const attention_problem *p) {
  enum { TILE = 128, SPARE_BYTES = 8 << 20 };
  int64_t width = round_up(p->width, 64), floats = 2 * round_up(p->queries, TILE) * (width + 4);
  if (p->key_heads != p->heads) floats += round_up(p->keys, TILE) * (width + round_up(p->value_width, 64));
  return SPARE_BYTES + (p->backward ? p->batch * p->heads * floats * (int64_t)sizeof(float) : 0);
}

sn_status fused_attention_find(backend_device *device, const attention_problem *problem, fused_attention **found,
                               int64_t *scratch_bytes) {
  void *setup = NULL;
  TRY(dnn_find_setup(device, &kind, problem, sizeof *problem, &setup));
  fused_attention *fused = setup;
  if (fused->graph)
    *found = fused, *scratch_bytes = fused->scratch_bytes;
  else
    cache_release(fused);
  return SN_OK;
}

sn_status fused_attention_launch(fused_attention *fused, const launch *at) {
  const attention_problem *p = &fused->problem;
  void *addresses[FRONTEND_ADDRESS_COUNT] = {0};
  for (int i = 0; i < 2 && frontend_needs_lengths(p); i++) {
    CUdeviceptr lengths = at->scratch + fused->lengths_offset + i * lengths_bytes(p);
    TRY(DRIVER(cuMemsetD32Async, lengths, (unsigned)(i ? p->keys : p->queries), p->batch, at->stream));
    addresses[FRONTEND_QUERY_LENGTHS + i] = device_pointer(lengths);
  }
  for (int role = 0; role < ATTENTION_ROLE_COUNT; role++)
    if (p->places[role] != NO_OPERAND) addresses[role] = device_pointer(at->operands[p->places[role]]);
  pthread_mutex_lock(&fused->part->lock);
  sn_status status = DNN(cudnnSetStream, fused->part->handle, at->stream);
  if (status == SN_OK)
    status = frontend_execute(fused->graph, fused->part->handle, addresses, device_pointer(at->scratch));
  pthread_mutex_unlock(&fused->part->lock);
  return status;
}

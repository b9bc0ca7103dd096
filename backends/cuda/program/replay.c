#include "cuda/program/replay.h"

#include "base/hash.h"
#include "cuda/device/staging.h"
#include "cuda/program/capture.h"

enum {
  MOST_GRAPHS = 8,
  REMEMBERED_MISSES = 16,
  STALE_RUNS = 64,   /* a graph unused for this long may be replaced; replacing any would capture in circles */
  MOST_FAILURES = 3, /* of captures in a row; the program is then launched directly for good */
  /* A slot's restlessness rises by NOVELTY with each address that is not one of its last two, and falls by 1 otherwise.
   */
  NOVELTY = 8,
  RESTLESS = 3 * NOVELTY - 4,
  MOST_RESTLESS = 64,
  TINY_BYTES = 512,
  /* Copying this much takes about as long as the launch that a graph saves. */
  COPY_BYTES_PER_KERNEL = 2 << 20,
  GRAPH_BYTES_PER_KERNEL = 4 << 10 /* a guess at what the driver keeps */
};

/* A slot whose address keeps changing, such as a loader's batch, gets a stand-in that the graph uses in its place. */
typedef struct {
  void *recent[2];
  int restlessness;
  bool stands_in;
  CUdeviceptr stand_in;
} slot_history;

typedef struct {
  CUgraphExec graph;
  void **slots;
  int64_t scratch_offset;
  uint64_t last_run;
} known_graph;

/* Runs on two streams may overlap, so each has its own stand-ins, scalars and graphs. */
struct replay {
  int stream;
  replay *next;

  uint64_t runs;
  int failures;
  slot_history *history;
  int64_t copy_budget;
  void **slots; /* of this run, with the stand-ins */
  known_graph known[MOST_GRAPHS];
  uint64_t misses[REMEMBERED_MISSES];
  size_t miss_count;

  CUdeviceptr scalar_block;
  scalar *scalars; /* what the block holds, if `scalars_known` */
  bool scalars_known;
};

static int64_t graph_bytes(const program *code) {
  return (int64_t)(code->kernel_count * GRAPH_BYTES_PER_KERNEL + code->slot_count * sizeof(void *));
}

static void forget_graph(backend_program *prepared, known_graph *known) {
  if (known->graph) {
    driver.cuGraphExecDestroy(known->graph);
    prepared->bytes -= graph_bytes(prepared->context.code);
  }
  free((void *)known->slots);
  *known = (known_graph){0};
}

static void free_state(const preparation *context, replay *state) {
  for (size_t i = 0; state->history && i < context->code->slot_count; i++)
    device_free(context->device, state->history[i].stand_in);
  device_free(context->device, state->scalar_block);
  free(state->history);
  free((void *)state->slots);
  free(state->scalars);
  free(state);
}

static replay *new_state(const preparation *context) {
  const program *code = context->code;
  replay *state = allocate_zeroed(1, sizeof *state);
  if (!state) return NULL;
  state->history = allocate_zeroed(code->slot_count, sizeof *state->history);
  state->slots = (void **)allocate(code->slot_count, sizeof *state->slots);
  state->scalars = allocate(code->scalar_count, sizeof *state->scalars);
  state->copy_budget = (int64_t)code->kernel_count * COPY_BYTES_PER_KERNEL;
  if (state->history && state->slots && state->scalars) return state;
  free_state(context, state);
  return NULL;
}

void replay_forget_graphs(backend_program *prepared) {
  for (replay *state = prepared->graphs; state; state = state->next)
    for (int i = 0; i < MOST_GRAPHS; i++) forget_graph(prepared, &state->known[i]);
}

void replay_destroy(backend_program *prepared) {
  replay_forget_graphs(prepared);
  while (prepared->graphs) {
    replay *state = prepared->graphs;
    prepared->graphs = state->next;
    free_state(&prepared->context, state);
  }
}

/* NULL if there is no memory for it. */
static replay *state_on(backend_program *prepared, const backend_device *stream) {
  replay **link = &prepared->graphs;
  while (*link && (*link)->stream != stream->number) link = &(*link)->next;
  if (!*link && (*link = new_state(&prepared->context))) {
    (*link)->stream = stream->number;
    const program *code = prepared->context.code;
    prepared->bytes += (int64_t)(sizeof(replay) + code->slot_count * (sizeof(slot_history) + sizeof(void *)) +
                                 2 * code->scalar_count * sizeof(scalar));
  }
  return *link;
}

static void note_address(slot_history *history, void *address) {
  bool novel = address != history->recent[0] && address != history->recent[1];
  history->restlessness = (int)min_i64(MOST_RESTLESS, max_i64(0, history->restlessness + (novel ? NOVELTY : -1)));
  if (address == history->recent[0]) return;
  history->recent[1] = history->recent[0];
  history->recent[0] = address;
}

/* A small slot keeps its stand-in for good, since the copy costs less than another capture. Tiny buffers trade places
 * among themselves, so where a run `copies` anyway, one that has moved gets its stand-in at once. */
static void choose_stand_in(backend_program *prepared, replay *state, slot_history *history, const slot_info *slot,
                            bool copies) {
  int64_t cost = slot->bytes * (slot->written ? 3 : 1);
  if (history->stands_in && history->restlessness == 0 && cost > COPY_BYTES_PER_KERNEL) {
    history->stands_in = false;
    state->copy_budget += cost;
  }
  bool wanders = history->restlessness >= RESTLESS || (copies && history->recent[1] && slot->bytes <= TINY_BYTES);
  if (history->stands_in || !wanders || !slot->bytes || cost > state->copy_budget) return;
  if (!history->stand_in) {
    if (driver.cuMemAlloc(&history->stand_in, (size_t)slot->bytes) != CUDA_SUCCESS) {
      history->stand_in = 0;
      history->restlessness = 0;
      return;
    }
    prepared->bytes += slot->bytes;
  }
  history->stands_in = true;
  state->copy_budget -= cost;
}

static void choose_addresses(backend_program *prepared, replay *state, const bindings *bound) {
  const program *code = prepared->context.code;
  bool copies = false;
  for (size_t i = 0; i < code->slot_count; i++) {
    note_address(&state->history[i], bound->slots[i]);
    copies |= state->history[i].stands_in || state->history[i].restlessness >= RESTLESS;
  }
  for (size_t i = 0; i < code->slot_count; i++) {
    slot_history *history = &state->history[i];
    if (i != WORKSPACE_SLOT) choose_stand_in(prepared, state, history, &code->slots[i], copies);
    state->slots[i] = history->stands_in ? device_pointer(history->stand_in) : bound->slots[i];
  }
}

static known_graph *find_graph(replay *state, const bindings *stable, size_t slot_bytes) {
  for (known_graph *known = state->known; known < state->known + MOST_GRAPHS; known++)
    if (known->graph && known->scratch_offset == stable->scratch_offset &&
        memcmp((const void *)known->slots, (const void *)stable->slots, slot_bytes) == 0)
      return known;
  return NULL;
}

static bool missed_before(replay *state, uint64_t hash) {
  for (size_t i = 0; i < state->miss_count && i < REMEMBERED_MISSES; i++)
    if (state->misses[i] == hash) return true;
  state->misses[state->miss_count++ % REMEMBERED_MISSES] = hash;
  return false;
}

static sn_status capture_into(backend_program *prepared, replay *state, const bindings *stable, known_graph *known) {
  const program *code = prepared->context.code;
  if (code->scalar_count && !state->scalar_block) {
    CUdeviceptr block = 0;
    TRY(DRIVER(cuMemAlloc, &block, code->scalar_count * sizeof(scalar)));
    state->scalar_block = block;
  }
  known->scratch_offset = stable->scratch_offset;
  known->slots = (void **)duplicate((const void *)stable->slots, code->slot_count, sizeof *stable->slots);
  if (!known->slots) return SN_ERROR_MEMORY;
  CUgraphExec graph = NULL;
  TRY(capture_program(prepared, stable, state->scalar_block, &graph));
  known->graph = graph;
  prepared->bytes += graph_bytes(code);
  prepared->context.device->graph_captures++;
  return SN_OK;
}

/* NULL if there is no room or the capture fails; the run then goes on without a graph. */
static known_graph *add_graph(backend_program *prepared, replay *state, const bindings *stable) {
  known_graph *oldest = state->known;
  for (known_graph *known = state->known; known < state->known + MOST_GRAPHS; known++)
    if (known->last_run < oldest->last_run) oldest = known;
  if (state->failures >= MOST_FAILURES || (oldest->graph && state->runs - oldest->last_run < STALE_RUNS)) return NULL;
  forget_graph(prepared, oldest);
  bool captured = capture_into(prepared, state, stable, oldest) == SN_OK;
  state->failures = captured ? 0 : state->failures + 1;
  return captured ? oldest : NULL;
}

static sn_status fill_inputs(replay *state, const program *code, const bindings *bound, staging *batch) {
  size_t scalar_bytes = code->scalar_count * sizeof(scalar);
  if (scalar_bytes && (!state->scalars_known || memcmp(state->scalars, bound->scalars, scalar_bytes) != 0)) {
    state->scalars_known = false;
    memcpy(state->scalars, bound->scalars, scalar_bytes);
    TRY(staging_set(batch, state->scalar_block, bound->scalars, code->scalar_count));
  }
  /* A written slot is copied in too, since the program may read it or write only part of it. */
  for (size_t i = 0; i < code->slot_count; i++)
    if (state->history[i].stands_in)
      TRY(staging_copy(batch, state->history[i].stand_in, device_address(bound->slots[i]), code->slots[i].bytes));
  TRY(staging_flush(batch));
  state->scalars_known = true;
  return SN_OK;
}

static sn_status launch_graph(backend_program *prepared, replay *state, CUstream queue, const bindings *bound,
                              CUgraphExec graph) {
  const program *code = prepared->context.code;
  backend_device *device = prepared->context.device;
  if (!device->stage) device->stage = cache_retain(prepared->stage);
  staging batch = {.device = device, .queue = queue, .function = prepared->stage};
  TRY(fill_inputs(state, code, bound, &batch));
  TRY(DRIVER(cuGraphLaunch, graph, queue));
  device->graph_launches++;
  for (size_t i = 0; i < code->slot_count; i++)
    if (state->history[i].stands_in && code->slots[i].written)
      TRY(staging_copy(&batch, device_address(bound->slots[i]), state->history[i].stand_in, code->slots[i].bytes));
  return staging_flush(&batch);
}

sn_status replay_run(backend_program *prepared, const backend_device *stream, const bindings *bound, bool may_capture,
                     bool *replayed) {
  const program *code = prepared->context.code;
  replay *state = state_on(prepared, stream);
  if (!state) return SN_OK;
  size_t slot_bytes = code->slot_count * sizeof *state->slots;
  state->runs++;
  choose_addresses(prepared, state, bound);
  bindings stable = {.slots = state->slots, .scalars = bound->scalars, .scratch_offset = bound->scratch_offset};
  known_graph *known = find_graph(state, &stable, slot_bytes);
  if (!known && missed_before(state, hash_bytes(0, (const void *)state->slots, slot_bytes)) && may_capture)
    known = add_graph(prepared, state, &stable);
  if (!known) return SN_OK;
  known->last_run = state->runs;
  *replayed = true;
  return launch_graph(prepared, state, stream->queue, bound, known->graph);
}

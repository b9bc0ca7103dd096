/* Where each step puts its tile: straight into an output where that is safe, else in a register that steps share. */
#include "cpu/fused/steps.h"

#include <limits.h>

enum { REGISTER_ALIGNMENT = 64, FOREVER = INT_MAX };

typedef struct {
  int position;  /* in the order of running */
  int last_use;  /* a position */
  int next_free; /* the step whose register was freed before this one's */
} lifetime;

typedef struct {
  tile_program *code;
  step *ordered;
  int count;
  lifetime *lives; /* by step number */
  int last_freed;
} placer;

static step *numbered(const placer *state, int number) { return &state->ordered[state->lives[number].position]; }

static void order_by_section(placer *state) {
  tile_program *code = state->code;
  int *starts = code->section_starts, next[MOST_SECTIONS];
  for (int number = 0; number < state->count; number++) starts[code->steps.at[number].section + 1]++;
  for (int section = 0; section < MOST_SECTIONS; section++) {
    next[section] = starts[section];
    starts[section + 1] += starts[section];
  }
  for (int number = 0; number < state->count; number++)
    state->ordered[next[code->steps.at[number].section]++] = code->steps.at[number];
}

/* What a repeated section takes from an earlier one must last through all its repeats. */
static void find_last_uses(placer *state) {
  for (int position = 0; position < state->count; position++)
    state->lives[state->ordered[position].number] = (lifetime){position, position, NO_STEP};
  for (int position = 0; position < state->count; position++) {
    const step *user = &state->ordered[position];
    for (int k = 0; k < MOST_INPUTS; k++) {
      if (user->inputs[k] == NO_STEP) continue;
      int section = numbered(state, user->inputs[k])->section, until = position;
      if (section != user->section && is_body(user->section)) until = state->code->section_starts[user->section + 1];
      if (section != user->section && section == PROLOGUE) until = FOREVER;
      lifetime *life = &state->lives[user->inputs[k]];
      if (until > life->last_use) life->last_use = until;
    }
  }
}

static void find_inner_values(placer *state) {
  for (int position = state->count - 1, chain_end = 0; position >= 0; position--) {
    step *current = &state->ordered[position];
    if (current->ends_chain) chain_end = position;
    current->is_inner = current->chained && state->lives[current->number].last_use <= chain_end && !current->kept &&
                        !current->destination.memory;
  }
}

static bool reads_from(const step *load, const operand *written) {
  if (load->kind != STEP_LOAD && load->kind != STEP_GATHER) return false;
  const operand *read = load->operand.memory;
  return read->slot == written->slot && read->begin < written->end && written->begin < read->end;
}

/* A load that is still in use when its memory is overwritten must have made a copy. */
static void protect_loads(placer *state, const step *store) {
  for (step *load = state->ordered; load < store; load++)
    if (reads_from(load, store->operand.memory) && state->lives[load->number].last_use > store - state->ordered)
      load->borrows = false;
}

static void try_destination(placer *state, const step *store) {
  step *maker = numbered(state, store->inputs[0]);
  bool makes = maker->kind == STEP_COMPUTE || maker->kind == STEP_GATHER || maker->kind == STEP_POSITION ||
               (maker->kind == STEP_LOAD && !maker->borrows);
  bool in_heads = maker->section != PROLOGUE && !is_body(maker->section) && !is_body(store->section);
  bool once = in_heads ? state->code->tiles.parts == 1 : maker->section == store->section;
  if (!makes || !once || maker->destination.memory || maker->shape != store->shape ||
      store->operand.column_stride != store->size || reads_from(maker, store->operand.memory))
    return;
  for (const step *load = state->ordered; load < store; load++) {
    if (!reads_from(load, store->operand.memory)) continue;
    maker->streaming = NULL; /* the memory is in the cache already */
    bool same_place = load->size == maker->size && maker->kind == STEP_COMPUTE;
    if (state->lives[load->number].last_use + !same_place > maker - state->ordered) return;
  }
  maker->destination = store->operand;
}

/* Streaming stores stall the loop that makes them, where prefetched ones would overlap with other steps. */
static bool streaming_pays(const placer *state, const step *maker) {
  for (const step *other = state->ordered; other < state->ordered + state->count; other++)
    if (other != maker && other->kind == STEP_COMPUTE && other->shape == maker->shape) return false;
  return maker->destination.memory != NULL;
}

static void pin_inputs(placer *state, const step *user) {
  for (int k = 0; k < MOST_INPUTS; k++) {
    if (user->inputs[k] == NO_STEP) continue;
    step *input = numbered(state, user->inputs[k]);
    input->pinned |=
        input->triggers != ALL_AXES && (input->triggers != user->triggers || input->section != user->section);
  }
}

static int64_t reserve(tile_program *code, int64_t bytes) {
  int64_t offset = code->thread_bytes;
  code->thread_bytes += round_up(bytes, REGISTER_ALIGNMENT);
  return offset;
}

static int64_t shape_elements_of(const tiling *tiles, tile_shape shape) {
  int64_t pitch = round_up(tiles->width, CHUNK);
  return (const int64_t[]){CHUNK, pitch, round_up(tiles->rows, CHUNK), pitch * tiles->rows}[shape];
}

/* Sets a step's strides, and gives the bytes of its register. */
static int64_t lay_out(const tile_program *code, step *current) {
  const tiling *tiles = &code->tiles;
  if (current->is_inner) return code->link_table->elements * (int64_t)sizeof(float);
  const int64_t chunk = CHUNK * current->size;
  if (current->kind == STEP_SPREAD) {
    current->row_stride = current->shape == BY_ROW ? chunk : 0;
    return current->shape == BY_ROW ? chunk * tiles->rows : chunk;
  }
  current->chunk_stride = current->shape == UNIFORM ? 0 : chunk;
  current->row_stride = current->shape == BY_BOTH ? round_up(tiles->width, CHUNK) * current->size : 0;
  return shape_elements_of(tiles, current->shape) * current->size;
}

/* Registers that are only a fallback have a pool of their own, so that they take no cached one out of use. */
static bool is_fallback(const step *current) { return current->borrows || current->destination.memory; }
static bool owns_register(const step *current) {
  return current->kind < STEP_RECALL && !current->kept && !current->pinned;
}

static void take_register(placer *state, step *current) {
  const tiling *tiles = &state->code->tiles;
  const int64_t bytes = lay_out(state->code, current);
  if (current->kept) {
    current->tile_bytes = bytes;
    current->offset = reserve(state->code, bytes * tiles->serial.length);
    return;
  }
  for (int *link = &state->last_freed; *link != NO_STEP && !current->pinned; link = &state->lives[*link].next_free) {
    step *former = numbered(state, *link);
    if (lay_out(state->code, former) != bytes || is_fallback(former) != is_fallback(current) ||
        former->is_inner != current->is_inner)
      continue;
    current->offset = former->offset;
    *link = state->lives[*link].next_free;
    return;
  }
  current->offset = reserve(state->code, bytes);
}

/* A computation may overwrite an input that is laid out as its result is. */
static bool can_overwrite(const step *current, const step *input) {
  return current->kind == STEP_COMPUTE && input->kind != STEP_SPREAD && input->shape == current->shape &&
         input->size == current->size;
}

static void free_registers(placer *state, int position, bool overwritable) {
  for (const step *earlier = state->ordered; earlier < state->ordered + position; earlier++) {
    lifetime *life = &state->lives[earlier->number];
    if (life->last_use != position || !owns_register(earlier)) continue;
    if (can_overwrite(&state->ordered[position], earlier) != overwritable) continue;
    life->next_free = state->last_freed;
    state->last_freed = earlier->number;
  }
}

static void place_accumulator(tile_program *code, accumulator *total, tile_shape shape) {
  total->elements = (int)shape_elements_of(&code->tiles, shape);
  total->level_bytes = total->elements * total->size;
  total->result_bytes = total->level_bytes + total->elements * total->position_size;
  total->offset = reserve(code, total->result_bytes + (total->levels - 1) * total->level_bytes);
  total->shared_offset = code->part_bytes;
  code->part_bytes += total->result_bytes;
}

static void place_recall(placer *state, step *recall) {
  tile_program *code = state->code;
  const step *source = numbered(state, recall->source);
  (void)lay_out(code, recall);
  if (source->kind != STEP_REDUCE) {
    recall->offset = source->offset;
    recall->tile_bytes = source->tile_bytes;
    recall->destination = source->destination;
    return;
  }
  accumulator *total = &code->accumulators[source->source];
  if (!total->elements) place_accumulator(code, total, recall->shape);
  recall->offset = total->offset + (recall->finds_positions ? total->level_bytes : 0);
}

/* Whether one chain reads the kernel's inputs where they lie and writes its results to their places. */
static bool is_one_chain(const placer *state) {
  int chains = 0;
  for (const step *current = state->ordered; current < state->ordered + state->count; current++) {
    chains += current->ends_chain;
    if (current->kind == STEP_REDUCE || current->kind == STEP_SCATTER) return false;
    if (current->shape == UNIFORM || current->borrows || current->kind == STEP_STORE) continue;
    if (!current->chained || !(current->is_inner || current->destination.memory)) return false;
  }
  return chains == 1;
}

static void place_all(placer *state) {
  order_by_section(state);
  const bool has_chains = find_chains(state->code, state->ordered, state->count);
  find_last_uses(state);
  find_inner_values(state);
  step *const end = state->ordered + state->count;
  for (const step *store = state->ordered; store < end; store++)
    if (store->kind >= STEP_STORE) protect_loads(state, store);
  for (const step *store = state->ordered; store < end; store++)
    if (store->kind == STEP_STORE) try_destination(state, store);
  for (step *current = state->ordered; current < end; current++) {
    if (current->streaming && !streaming_pays(state, current)) current->streaming = NULL;
    if (runs_for_every_tile(&state->code->tiles, current)) current->triggers = ALL_AXES;
    pin_inputs(state, current);
  }
  if (is_one_chain(state)) lengthen_tiles(&state->code->tiles, state->code->job->fused.rank, state->code->threads);
  (void)reserve(state->code, (int64_t)sizeof(view) * state->count * (has_chains ? 1 + MOST_FETCHES : 1));
  for (int position = 0; position < state->count; position++) {
    step *current = &state->ordered[position];
    free_registers(state, position, true);
    if (current->kind < STEP_RECALL) take_register(state, current);
    if (current->kind == STEP_RECALL) place_recall(state, current);
    free_registers(state, position, false);
    for (int k = 1; k < MOST_INPUTS && current->kind == STEP_COMPUTE; k++)
      if (current->inputs[k] == NO_STEP) current->inputs[k] = current->inputs[0];
  }
}

sn_status place_steps(tile_program *code) {
  placer state = {.code = code, .count = (int)code->steps.count, .last_freed = NO_STEP};
  state.ordered = allocate(code->steps.count, sizeof(step));
  state.lives = allocate_zeroed(code->steps.count, sizeof(lifetime));
  bool allocated = state.ordered && state.lives;
  if (allocated) place_all(&state);
  free(code->steps.at);
  code->steps.at = state.ordered;
  code->steps.capacity = code->steps.count;
  free(state.lives);
  return allocated ? SN_OK : SN_ERROR_MEMORY;
}

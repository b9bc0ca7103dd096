/* Runs the steps of one section on one tile. */
#include "cpu/fused/steps.h"

typedef struct {
  int rows, width, chunks;
} extent;

static inline extent extent_of(tile_shape shape, int rows, int width) {
  const int length = shape & BY_COLUMN ? width : shape == BY_ROW ? rows : 1;
  return (extent){shape == BY_BOTH ? rows : 1, length, (int)((unsigned)(length + CHUNK - 1) / CHUNK)};
}

static int64_t elements_to_tile(const tile_cursor *cursor, const int64_t *strides) {
  int64_t elements = 0;
  for (int axis = 0; axis < cursor->code->job->fused.rank; axis++) elements += cursor->origin[axis] * strides[axis];
  return elements;
}

/* The steps point at the operands of the kernel that they were made for. */
static inline const operand *own_operand(const tile_cursor *cursor, const access *where) {
  return cursor->operands + (where->memory - cursor->code->job->operands);
}

/* `shift` is the elements that an index adds. */
static inline grid memory_grid(const tile_cursor *cursor, const access *where, int size, int64_t shift) {
  const operand *memory = own_operand(cursor, where);
  int64_t offset = memory->offset + (elements_to_tile(cursor, memory->strides) + shift) * size;
  return (grid){(char *)cursor->bound->slots[memory->slot] + offset, where->row_stride, where->column_stride};
}

static grid view_grid(const view *values, int size) {
  return (grid){values->at, values->row_stride, values->chunk_stride ? size : 0};
}

static inline view place_of(const tile_cursor *cursor, const step *current, extent span) {
  if (current->destination.memory && span.width % CHUNK == 0) {
    grid target = memory_grid(cursor, &current->destination, current->size, 0);
    return (view){target.at, target.row_stride, current->chunk_stride};
  }
  return (view){cursor->scratch + current->offset + cursor->tile * current->tile_bytes, current->row_stride,
                current->chunk_stride};
}

static bool is_flat(const view *values, int chunks) { return values->row_stride == chunks * values->chunk_stride; }

static inline void compute(const tile_cursor *cursor, const step *current, const view *views, extent span) {
  const view *out = &views[current->number];
  bool flat = span.rows > 1 && is_flat(out, span.chunks);
  lookahead ahead[MOST_FETCHES] = {0};
  for (int i = 0; i < current->fetch_count; i++) {
    const fetch *wanted = &current->fetches[i];
    const char *present = memory_grid(cursor, &(access){.memory = wanted->memory}, current->size, 0).at;
    ahead[i].distance = (uintptr_t)present + (uintptr_t)wanted->lead - (uintptr_t)out->at;
    ahead[i].per_row = (uintptr_t)(wanted->row_stride - out->row_stride);
    flat &= ahead[i].per_row == 0;
  }
  for (int k = 0; k < MOST_INPUTS && flat; k++) flat = is_flat(&views[current->inputs[k]], span.chunks);
  const bool streams = current->streaming && span.width % CHUNK == 0 &&
                       ((uintptr_t)out->at | (uintptr_t)out->row_stride) % (CHUNK * sizeof(float)) == 0;
  (streams ? current->streaming : current->compute)(views, current->number, current->inputs, flat ? 1 : span.rows,
                                                    flat ? span.rows * span.chunks : span.chunks, ahead);
}

static inline void run_member(const tile_cursor *cursor, const step *current, view *views, extent span) {
  const tile_program *code = cursor->code;
  for (int i = 0; i < current->fetch_count; i++) {
    const fetch *wanted = &current->fetches[i];
    char *present = memory_grid(cursor, &(access){.memory = wanted->memory}, current->size, 0).at;
    views[fetch_view(code, current, i)] = (view){present + wanted->lead, wanted->row_stride, CHUNK * sizeof(float)};
  }
  if (!current->ends_chain) return;
  const bool open = current->condition != NO_STEP && *views[current->condition].at;
  const link_range chain = open ? current->open_links : current->links;
  /* A kernel that reduces comes back to what it has loaded, which is then near. */
  const bool is_far = code->is_far && !code->job->fused.reduced;
  code->link_table->run(&code->links.at[chain.first], chain.count, views, span.rows, span.chunks, is_far);
}

static indexing indexing_of(const step *current, const view *positions) {
  return (indexing){view_grid(positions, sizeof(int64_t)), current->operand.memory->index_stride * current->size};
}

/* For a few elements the general loop would spend its time on choosing how. */
static inline void copy_tile(const sized_moves *moves, const grid *to, const grid *from, extent span, int size) {
  if (span.rows == 1 && span.width < CHUNK && to->column_stride == size && from->column_stride == size)
    memmove(to->at, from->at, (size_t)span.width * (size_t)size);
  else
    moves->copy(to, from, span.rows, span.width);
}

static inline void load(const tile_cursor *cursor, const step *current, view *views, extent span) {
  const sized_moves *moves = &cursor->code->moves->by_size[current->size];
  view *out = &views[current->number];
  int64_t shift = 0;
  if (current->kind == STEP_LOAD && current->inputs[0] != NO_STEP) {
    memcpy(&shift, views[current->inputs[0]].at, sizeof shift);
    shift *= current->operand.memory->index_stride;
  }
  const grid from = memory_grid(cursor, &current->operand, current->size, shift);
  if (current->borrows && span.width % CHUNK == 0) {
    *out = (view){from.at, from.row_stride, current->chunk_stride};
    return;
  }
  *out = place_of(cursor, current, span);
  if (current->shape == UNIFORM) {
    moves->spread(out->at, from.at, 1);
    return;
  }
  if (span.width % CHUNK) moves->clear_last_chunks(out, span.rows, span.chunks);
  const grid to = view_grid(out, current->size);
  if (current->kind == STEP_GATHER) {
    const indexing index = indexing_of(current, &views[current->inputs[0]]);
    moves->gather(&to, &from, &index, span.rows, span.width);
  } else {
    copy_tile(moves, &to, &from, span, current->size);
  }
}

static inline void store(const tile_cursor *cursor, const step *current, const view *views, extent span) {
  const grid to = memory_grid(cursor, &current->operand, current->size, 0);
  const grid from = view_grid(&views[current->inputs[0]], current->size);
  if (current->kind == STEP_SCATTER) {
    const indexing index = indexing_of(current, &views[current->inputs[1]]);
    current->indexed(&to, &from, &index, span.rows, span.width);
  } else if (to.at != from.at) {
    copy_tile(&cursor->code->moves->by_size[current->size], &to, &from, span, current->size);
  }
}

static void reduce(const tile_cursor *cursor, const step *current, const view *views, extent span) {
  const tile_program *code = cursor->code;
  const accumulator *total = &code->accumulators[current->source];
  const view *input = &views[current->inputs[0]];
  reduce_job job = {.input = {input->at, input->row_stride, input->chunk_stride},
                    .rows = span.rows,
                    .width = span.width,
                    .first = (total->levels > 1 ? cursor->tile % SUM_RUN : cursor->tile) == 0,
                    .rows_reduced = code->tiles.rows == 1 || code->position_strides[code->tiles.row_axis],
                    .results = cursor->scratch + total->offset,
                    .positions = cursor->scratch + total->offset + total->level_bytes,
                    .pitch = round_up(code->tiles.width, CHUNK),
                    .position = total->merge ? elements_to_tile(cursor, code->position_strides) : 0,
                    .row_length = code->position_strides[code->tiles.row_axis]};
  const bool reduces_within = job.rows_reduced || code->position_strides[code->tiles.column_axis];
  if (!reduces_within && job.pitch == span.chunks * CHUNK && is_flat(&job.input, span.chunks)) {
    job.width = span.rows * span.chunks * CHUNK;
    job.rows = 1;
  }
  total->reduce(&job);
}

/* The steps that need only their register. */
static void fill(const tile_cursor *cursor, const step *current, const view *views, extent span) {
  const view *out = &views[current->number];
  spread_loop *spread = cursor->code->moves->by_size[current->size].spread;
  const access *numbering = &current->operand;
  switch (current->kind) {
  case STEP_CONSTANT: spread(out->at, (const char *)&current->value, 1); break;
  case STEP_SCALAR: spread(out->at, (const char *)&cursor->bound->scalars[current->source], 1); break;
  case STEP_SPREAD: spread(out->at, views[current->inputs[0]].at, span.width); break;
  case STEP_POSITION:
    current->count(out, own_operand(cursor, numbering)->offset + elements_to_tile(cursor, numbering->memory->strides),
                   numbering->row_stride, numbering->column_stride, span.rows, span.chunks);
    break;
  default: break;
  }
}

void run_section(const tile_cursor *cursor, int section, axis_set moved) {
  const tile_program *code = cursor->code;
  const tiling *tiles = &code->tiles;
  const int rows = (int)min_i64(tiles->rows, tiles->sizes[tiles->row_axis] - cursor->origin[tiles->row_axis]);
  const int width = (int)min_i64(tiles->width, tiles->sizes[tiles->column_axis] - cursor->origin[tiles->column_axis]);
  view *views = (view *)cursor->scratch;
  const step *end = code->steps.at + code->section_starts[section + 1];
  for (const step *current = code->steps.at + code->section_starts[section]; current < end; current++) {
    if (!(current->triggers & moved)) continue;
    const extent span = extent_of(current->shape, rows, width);
    switch (current->kind) {
    case STEP_COMPUTE:
      views[current->number] = place_of(cursor, current, span);
      if (current->chained)
        run_member(cursor, current, views, span);
      else
        compute(cursor, current, views, span);
      break;
    case STEP_LOAD:
    case STEP_GATHER: load(cursor, current, views, span); break;
    case STEP_REDUCE: reduce(cursor, current, views, span); break;
    case STEP_STORE:
    case STEP_SCATTER:
      if (!cursor->skips_stores) store(cursor, current, views, span);
      break;
    default: views[current->number] = place_of(cursor, current, span); fill(cursor, current, views, span);
    }
  }
}

/* Takes a fused kernel through its blocks, stages and tiles, on one thread or several. */
#include "cpu/fused/steps.h"

#include <stdalign.h>

/* A kernel that needs no more scratch than this takes it from the stack. */
enum { STACK_SCRATCH = 4096 };

typedef struct {
  const tile_program *code;
  const operand *operands;
  const bindings *bound;
  char *scratch;
  int stage; /* the one that blocks in parts have reached */
} launch;

static void seek(tile_cursor *cursor, const tile_walk *walk, int64_t tile) {
  const tiling *tiles = &cursor->code->tiles;
  for (int i = walk->count - 1; i >= 0; i--) {
    int axis = walk->axes[i];
    int64_t count = divide_up(tiles->sizes[axis], tiles->extents[axis]);
    cursor->origin[axis] = tile % count * tiles->extents[axis];
    tile /= count;
  }
}

/* Gives the axes that changed. After the last tile comes the first. */
static axis_set advance(tile_cursor *cursor, const tile_walk *walk) {
  const tiling *tiles = &cursor->code->tiles;
  for (int i = walk->count - 1; i >= 0; i--) {
    int axis = walk->axes[i];
    if ((cursor->origin[axis] += tiles->extents[axis]) < tiles->sizes[axis]) return walk->set >> axis << axis;
    cursor->origin[axis] = 0;
  }
  return walk->set;
}

static bool has_steps(const tile_program *code, int section) {
  return code->section_starts[section] < code->section_starts[section + 1];
}

/* `results` come from earlier points than `later`. If they are `empty`, they are just replaced. */
static void take_in(const accumulator *total, char *results, char *later, bool empty) {
  const view views[] = {{results, 0, CHUNK * total->size}, {later, 0, CHUNK * total->size}};
  if (empty)
    memcpy(results, later, (size_t)total->result_bytes);
  else if (total->merge)
    total->merge(results, results + total->level_bytes, later, later + total->level_bytes, total->elements);
  else
    total->combine(views, 0, (const int[MOST_INPUTS]){0, 1}, 1, total->elements / CHUNK,
                   (const lookahead[MOST_FETCHES]){0});
}

/* The levels of a sum work as the digits of the count of tiles: a level holds something if its digit is not 0. */
static int64_t digit(int64_t tiles, int level) { return tiles >> (level * SUM_RUN_BITS) & (SUM_RUN - 1); }

static void carry_levels(const tile_cursor *cursor, const accumulator *total) {
  char *lower = cursor->scratch + total->offset;
  for (int level = 1; level < total->levels && digit(cursor->tile, level - 1) == 0; level++) {
    take_in(total, lower + total->level_bytes, lower, digit(cursor->tile, level) == 1);
    lower += total->level_bytes;
  }
}

static void collapse_levels(const tile_cursor *cursor, const accumulator *total) {
  char *lowest = cursor->scratch + total->offset;
  bool empty = digit(cursor->tile, 0) == 0;
  for (int level = 1; level < total->levels; level++) {
    if (digit(cursor->tile, level) == 0) continue;
    take_in(total, lowest, lowest + level * total->level_bytes, empty);
    empty = false;
  }
}

static void run_pass(tile_cursor *cursor, int stage, int64_t tile_count) {
  const tile_program *code = cursor->code;
  const accumulator *const end = code->accumulators + code->accumulator_count;
  for (axis_set moved = ALL_AXES; cursor->tile < tile_count;) {
    run_section(cursor, body_section(stage), moved);
    moved = advance(cursor, &code->tiles.serial);
    if (++cursor->tile % SUM_RUN) continue;
    for (const accumulator *total = code->accumulators; total < end; total++)
      if (total->stage == stage) carry_levels(cursor, total);
  }
  for (const accumulator *total = code->accumulators; total < end; total++)
    if (total->stage == stage) collapse_levels(cursor, total);
  cursor->tile = 0;
}

static void start_thread(tile_cursor *cursor, const launch *task, int thread) {
  cursor->code = task->code;
  cursor->operands = task->operands;
  cursor->bound = task->bound;
  cursor->scratch = task->scratch + thread * task->code->thread_bytes;
  cursor->tile = 0;
  cursor->skips_stores = false;
  memset(cursor->origin, 0, sizeof cursor->origin);
  if (has_steps(task->code, PROLOGUE)) run_section(cursor, PROLOGUE, ALL_AXES);
}

static void run_blocks(void *context, int64_t begin, int64_t end, int thread) {
  const tile_program *code = ((const launch *)context)->code;
  tile_cursor cursor;
  start_thread(&cursor, context, thread);
  if (begin) seek(&cursor, &code->tiles.blocks, begin);
  axis_set moved = ALL_AXES;
  for (int64_t block = begin; block < end; block++, moved = advance(&cursor, &code->tiles.blocks)) {
    for (int stage = 0; stage < code->stage_count; stage++) {
      if (has_steps(code, head_section(stage))) run_section(&cursor, head_section(stage), moved);
      if (has_steps(code, body_section(stage))) run_pass(&cursor, stage, code->tiles.serial.length);
    }
  }
  if (code->end_streaming) code->end_streaming();
}

static char *part_results(const launch *task, const accumulator *total, int64_t block, int64_t part) {
  const tile_program *code = task->code;
  return task->scratch + code->threads * code->thread_bytes + (block * code->tiles.parts + part) * code->part_bytes +
         total->shared_offset;
}

/* One stage of one part of a block. The merged results of the earlier stages are where part 0 left its own. */
static void run_part(const launch *task, tile_cursor *cursor, int64_t block, int64_t part) {
  const tile_program *code = task->code;
  const accumulator *const end = code->accumulators + code->accumulator_count;
  const int64_t each = code->tiles.serial.length / code->tiles.parts,
                extra = code->tiles.serial.length % code->tiles.parts;
  const bool has_body = has_steps(code, body_section(task->stage));
  if (part && !has_body) return;
  seek(cursor, &code->tiles.blocks, block);
  seek(cursor, &code->tiles.serial, part * each + min_i64(part, extra));
  for (const accumulator *total = code->accumulators; total < end; total++)
    if (total->stage < task->stage)
      take_in(total, cursor->scratch + total->offset, part_results(task, total, block, 0), true);
  cursor->skips_stores = part > 0;
  for (int stage = 0; stage <= task->stage; stage++) run_section(cursor, head_section(stage), ALL_AXES);
  cursor->skips_stores = false;
  if (has_body) run_pass(cursor, task->stage, each + (part < extra));
  for (const accumulator *total = code->accumulators; total < end; total++)
    if (total->stage == task->stage)
      take_in(total, part_results(task, total, block, part), cursor->scratch + total->offset, true);
}

/* Neighbouring tasks are the same part of neighbouring blocks, which tend to be near in memory. */
static void run_parts(void *context, int64_t begin, int64_t end, int thread) {
  const launch *task = context;
  const int64_t blocks = task->code->tiles.blocks.length;
  tile_cursor cursor;
  start_thread(&cursor, task, thread);
  for (int64_t i = begin; i < end; i++) run_part(task, &cursor, i % blocks, i / blocks);
}

/* Pairwise, into part 0. */
static void merge_block(const launch *task, const accumulator *total, int64_t block) {
  const int parts = task->code->tiles.parts;
  for (int gap = 1; gap < parts; gap *= 2)
    for (int part = 0; part + gap < parts; part += 2 * gap)
      take_in(total, part_results(task, total, block, part), part_results(task, total, block, part + gap), false);
}

static void merge_parts(const launch *task) {
  const tile_program *code = task->code;
  for (const accumulator *total = code->accumulators; total < code->accumulators + code->accumulator_count; total++)
    for (int64_t block = 0; block < code->tiles.blocks.length && total->stage == task->stage; block++)
      merge_block(task, total, block);
}

static bool fits_stack(const tile_program *code) {
  return code->threads == 1 && code->tiles.parts == 1 && code->thread_bytes <= STACK_SCRATCH;
}

static sn_status fused_run(backend_device *device, const kernel *job, void *prepared, const bindings *bound,
                           void *scratch) {
  (void)device;
  const tile_program *code = prepared;
  alignas(64) char stack[STACK_SCRATCH];
  launch task = {code, job->operands, bound, fits_stack(code) ? stack : scratch, 0};
  if (code->tiles.parts == 1) {
    parallel_for(code->threads, code->tiles.blocks.length, run_blocks, &task);
    return SN_OK;
  }
  for (; task.stage < code->stage_count; task.stage++) {
    int threads = has_steps(code, body_section(task.stage)) ? code->threads : 1;
    parallel_for(threads, code->tiles.blocks.length * code->tiles.parts, run_parts, &task);
    merge_parts(&task);
  }
  return SN_OK;
}

static void fused_discard(void *prepared) {
  tile_program *code = prepared;
  free(code->steps.at);
  free(code->links.at);
  free(code);
}

static sn_status make_program(const backend_device *device, const kernel *job, tile_program *code,
                              prepared_kernel *made) {
  code->job = job;
  TRY(compile_steps(device, code));
  code->threads =
      code->tiles.blocks.length * code->tiles.parts > 1 ? threads_for(device->threads, code->tiles.work) : 1;
  TRY(place_steps(code));
  plan_fetches(code);
  TRY(link_chains(code));
  made->state_bytes =
      (int64_t)(sizeof *code + code->steps.capacity * sizeof(step) + code->links.capacity * sizeof(chain_link));
  int64_t stride = 1;
  for (int axis = job->fused.rank - 1; axis >= 0; axis--) {
    if (!has_axis(job->fused.reduced, axis)) continue;
    code->position_strides[axis] = stride;
    stride *= job->fused.sizes[axis];
  }
  const int64_t tasks = code->tiles.blocks.length * code->tiles.parts;
  if (code->threads > 1) code->thread_bytes = round_up(code->thread_bytes, MEMORY_ALIGNMENT);
  const int64_t bytes = code->threads * code->thread_bytes + (code->tiles.parts > 1 ? tasks * code->part_bytes : 0);
  if (!fits_stack(code)) made->scratch_bytes = bytes;
  return SN_OK;
}

static sn_status fused_prepare(backend_device *device, const program *whole, const kernel *job, prepared_kernel *made) {
  tile_program *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  state->is_far = plan_outgrows_caches(whole);
  sn_status status = make_program(device, job, state, made);
  if (status == SN_OK)
    made->state = state;
  else
    fused_discard(state);
  return status;
}

const kernel_hooks fused_hooks = {.prepare = fused_prepare, .run = fused_run, .discard = fused_discard};

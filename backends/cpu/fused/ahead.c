/* A tile's steps run one after another, so memory would idle while they compute, and they would then wait for it. So
 * the costliest computations also fetch what a later tile will load and store. */
#include "cpu/fused/steps.h"

#include <math.h>

enum {
  CACHE_A_THREAD = 16 << 20, /* few processors have more; the sizes that they report include other dies' */
  FAR_BYTES = 64 << 10,      /* a smaller operand is likely to be in a near cache */
  CACHED_BYTES = 64 << 10,   /* a block up to this size is fetched while the one before it runs */
  LONG_WALK = 8              /* tiles along an axis, for most of them to have a successor there */
};

bool outgrows_caches(const kernel *job, int threads) {
  double bytes = 0, points = 1;
  for (int axis = 0; axis < job->fused.rank; axis++) points *= (double)job->fused.sizes[axis];
  for (const operand *memory = job->operands; memory < job->operands + job->operand_count; memory++)
    if (memory->slot != NO_SLOT)
      bytes += fmin((double)(memory->end - memory->begin), points * (double)dtype_size(memory->dtype));
  return bytes > (double)CACHE_A_THREAD * (double)max_i64(threads, 2);
}

bool plan_outgrows_caches(const program *whole) {
  int64_t bytes = 0;
  for (size_t i = 0; i < whole->slot_count && bytes <= CACHE_A_THREAD; i++) bytes += whole->slots[i].bytes;
  return bytes > CACHE_A_THREAD;
}

/* The axis along which a tile's counterpart comes soon; NO_AXIS if there is none. */
static int onward_axis(const tiling *tiles, const tile_walk *walk) {
  int64_t between = 1;
  for (int i = walk->count - 1; i >= 0 && between < LONG_WALK; i--) {
    const int axis = walk->axes[i];
    const int64_t count = divide_up(tiles->sizes[axis], tiles->extents[axis]);
    if (count >= LONG_WALK) return axis;
    between *= count;
  }
  return NO_AXIS;
}

/* The far memory that a step goes through row by row, or NULL. */
static const access *streamed_by(const step *current) {
  const bool plain = current->kind == STEP_STORE || (current->kind == STEP_LOAD && current->inputs[0] == NO_STEP);
  const access *where = plain ? &current->operand : &current->destination;
  if (!where->memory || current->section == PROLOGUE || !(current->shape & BY_COLUMN)) return NULL;
  return where->column_stride == current->size && where->memory->end - where->memory->begin >= FAR_BYTES ? where : NULL;
}

/* Whether `host` runs as often as `stream` wants fetching. Each stage of a long block goes through memory anew. */
static bool keeps_pace(const step *host, const step *stream, bool each_stage) {
  if (each_stage) return host->section == stream->section;
  return host->section != PROLOGUE && is_body(host->section) == is_body(stream->section);
}

static bool already_fetches(const step *host, const operand *memory) {
  for (int i = 0; i < host->fetch_count; i++) {
    const operand *other = host->fetches[i].memory;
    if (other->slot == memory->slot && other->offset == memory->offset) return true;
  }
  return false;
}

/* The computation with the most time for each thing that it fetches; NULL if none can, or one does already. */
static step *choose_host(tile_program *code, const step *stream, bool each_stage) {
  step *best = NULL;
  for (step *host = code->steps.at; host < code->steps.at + code->steps.count; host++) {
    if (host->kind != STEP_COMPUTE || !keeps_pace(host, stream, each_stage)) continue;
    if (already_fetches(host, streamed_by(stream)->memory)) return NULL;
    if (host->shape != stream->shape || host->size != stream->size || host->triggers != ALL_AXES ||
        host->fetch_count == host->most_fetches)
      continue;
    if (!best || host->cost * (best->fetch_count + 1) > best->cost * (host->fetch_count + 1)) best = host;
  }
  return best;
}

static bool is_streamed_to(const tile_program *code, const operand *memory) {
  for (const step *maker = code->steps.at; maker < code->steps.at + code->steps.count; maker++)
    if (maker->streaming && maker->destination.memory == memory) return true;
  return false;
}

void plan_fetches(tile_program *code) {
  const tiling *tiles = &code->tiles;
  for (const step *stream = code->steps.at; stream < code->steps.at + code->steps.count; stream++) {
    const access *where = streamed_by(stream);
    if (!where || is_streamed_to(code, where->memory)) continue;
    const bool each_stage =
        is_body(stream->section) &&
        (tiles->parts > 1 || tiles->serial.length > CACHED_BYTES / (tiles->rows * tiles->width * stream->size));
    const int axis = onward_axis(tiles, each_stage ? &tiles->serial : &tiles->blocks);
    const int64_t lead = operand_stride(where->memory, axis) * tiles->extents[axis] * stream->size;
    step *host = lead ? choose_host(code, stream, each_stage) : NULL;
    /* A chain loads a whole accumulator at once, which hides the wait for anything that is in a cache. */
    if (host && (code->is_far || !host->chained))
      host->fetches[host->fetch_count++] = (fetch){where->memory, lead, where->row_stride};
  }
}

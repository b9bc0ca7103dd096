#include "segment.h"

static bool contains(const operand *a, const operand *b) {
  return a->slot == b->slot && a->begin <= b->begin && b->end <= a->end;
}

static const store *last_store_to(const translation *t, const place *at) {
  for (size_t i = t->open.stores.count; i-- > 0;)
    if (operands_share_memory(&t->open.stores.at[i].at.view, &at->view)) return &t->open.stores.at[i];
  return NULL;
}

sn_status segment_will_read(translation *t, const place *at) {
  const store *last = last_store_to(t, at);
  const bool served =
      !last || (last->dense && last->at.view.dtype == at->view.dtype && contains(&last->at.view, &at->view));
  return served ? SN_OK : segment_end(t);
}

/* The flat array that holds the place's range, and where its element (0, 0, ...) lies in that. */
static int flat_source(translation *t, const place *at, int64_t *origin) {
  const store *last = last_store_to(t, at);
  *origin = last ? (at->view.offset - last->at.view.begin) / (int64_t)dtype_size(at->view.dtype) : place_origin(at);
  if (last) return last->value;
  return emit(&t->steps, (step){.kind = STEP_MEMORY,
                                .variant = at->view.slot,
                                .dtype = at->view.dtype,
                                .shape = BOX(place_span(at)),
                                .numbers = {at->view.begin}});
}

/* A flat array has fewer than 2^31 elements, so sums that wrap on the way still come right. */
static int addresses(builder *b, const place *at, int64_t origin, int index) {
  const int own = positions(b, &at->shape, at->view.strides, origin, SN_I32);
  if (!at->indexed) return own;
  const int stride = constant(b, scalar_from_integer(at->view.index_stride, SN_I32), SN_I32);
  return binary(b, OP_ADD, binary(b, OP_MUL, converted(b, index, SN_I32), stride), own);
}

int segment_load(translation *t, const place *at, int index) {
  builder *b = &t->steps;
  int64_t origin = 0;
  const int flat = flat_source(t, at, &origin);
  if (!at->indexed) return strided(b, flat, at->shape, at->view.strides, origin);
  const int where = addresses(b, at, origin, index);
  return emit(
      b, (step){.kind = STEP_TAKE, .dtype = at->view.dtype, .shape = shape_of(b, where), .arguments = {flat, where}});
}

static void drop_stores_within(segment *part, const place *at) {
  size_t kept = 0;
  for (size_t i = 0; i < part->stores.count; i++)
    if (!contains(&at->view, &part->stores.at[i].at.view)) part->stores.at[kept++] = part->stores.at[i];
  part->stores.count = kept;
}

void segment_store(translation *t, const place *at, int value, int index) {
  builder *b = &t->steps;
  int order[KERNEL_MAX_AXES];
  store made = {.at = *at, .dense = place_is_dense(at, order), .kernel = t->kernel};
  value = broadcast(b, value, at->shape);
  if (made.dense) {
    made.at = place_whole(at);
    made.value = reshaped(b, contiguous(b, transposed(b, value, order)), made.at.shape);
    drop_stores_within(&t->open, at);
  } else {
    made.value = contiguous(b, value);
    made.index = at->indexed ? contiguous(b, converted(b, index, SN_I64)) : NO_STEP;
    made.index_shape = shape_of(b, made.index);
  }
  if (b->status == SN_OK && !array_push(&t->open.stores, made)) b->status = SN_ERROR_MEMORY;
}

/* The GPU adds with atomics, in no fixed order, and has none for 8 bytes. */
static void scatter_add(translation *t, const place *at, const box *shape, int value, int index) {
  builder *b = &t->steps;
  const place whole = place_whole(at);
  const int64_t count = box_elements(shape);
  const int where = reshaped(b, broadcast(b, addresses(b, at, place_origin(at), index), *shape), BOX(count));
  const step sum = {
      .kind = STEP_SCATTER_ADD,
      .variant = b->deterministic || dtype_size(at->view.dtype) == 8,
      .dtype = at->view.dtype,
      .shape = whole.shape,
      .arguments = {segment_load(t, &whole, NO_STEP), where, reshaped(b, broadcast(b, value, *shape), BOX(count, 1))}};
  segment_store(t, &whole, emit(b, sum), NO_STEP);
}

/* Points meet only along axes whose stride is 0. If the index is the same along those, their values are summed first,
 * and nothing is copied but what changes. Halves are rounded after each term, so they cannot go that way. */
void segment_add(translation *t, const place *at, const box *shape, int value, int index) {
  builder *b = &t->steps;
  const sn_dtype dtype = at->view.dtype, wide = dtype == SN_BOOL ? SN_I32 : dtype_for_arithmetic(dtype);
  const box index_shape = shape_of(b, index);
  axis_set meeting = 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (at->view.strides[axis] || shape->sizes[axis] == 1) continue;
    meeting |= 1U << axis;
    if (dtype_is_half(dtype) || (index_shape.rank && index_shape.sizes[axis] > 1)) {
      scatter_add(t, at, shape, value, index);
      return;
    }
  }
  place distinct = *at;
  distinct.shape = box_without(at->shape, meeting);
  const int added = reduce(b, REDUCE_SUM, wide, cast(b, value, wide), shape, meeting);
  const int total = binary(b, OP_ADD, cast(b, segment_load(t, &distinct, index), wide), added);
  segment_store(t, &distinct, cast(b, total, dtype), index);
}

/* Whether the operand is stored with no regard to what was there, and to every byte of its range. */
static bool replaces_range(const kernel *job, int number, place *at) {
  const operand *view = &job->operands[number];
  box shape = box_of(&view->shape);
  if (job->kind == KERNEL_FUSED) {
    shape.rank = job->fused.rank;
    memcpy(shape.sizes, job->fused.sizes, sizeof shape.sizes);
    for (int i = job->fused.instruction_count - 1; i >= 0 && instruction_stores(&job->fused.instructions[i]); i--) {
      const instruction *code = &job->fused.instructions[i];
      if (code->source == number && (code->kind != INSTRUCTION_STORE || code->arguments[0] != NO_ARGUMENT))
        return false;
    }
  }
  int order[KERNEL_MAX_AXES];
  *at = place_of(view, shape, false);
  return view->written && place_is_dense(at, order);
}

/* It may err towards true. */
static bool is_needed(const translation *t, const store *waiting) {
  operand left = waiting->at.view;
  if (left.slot != WORKSPACE_SLOT) return true;
  for (size_t k = waiting->kernel == t->kernel ? t->kernel + 1 : t->kernel; k < t->code->kernel_count; k++) {
    const kernel *job = &t->code->kernels[k];
    const operand before = left;
    for (int i = 0; i < job->operand_count; i++) {
      place at;
      if (!operands_share_memory(&job->operands[i], &before)) continue;
      if (!replaces_range(job, i, &at)) return true;
      if (at.view.begin <= left.begin) left.begin = max_i64(left.begin, at.view.end);
      if (at.view.end >= left.end) left.end = min_i64(left.end, at.view.begin);
    }
    if (left.begin >= left.end) break;
  }
  return false;
}

static bool make_result(segment *part, int *value) {
  const int made = *value;
  *value = (int)part->results.count;
  return array_push(&part->results, made);
}

/* MLX's compiler keeps its trace of a function. This is a guess at what it holds for each step. */
enum { TRACED_STEP_BYTES = 512 };

sn_status segment_end(translation *t) {
  TRY(t->steps.status);
  segment *part = &t->open;
  size_t kept = 0;
  for (size_t i = 0; i < part->stores.count; i++) {
    store waiting = part->stores.at[i];
    if (!is_needed(t, &waiting)) continue;
    if (!make_result(part, &waiting.value) || (waiting.at.indexed && !make_result(part, &waiting.index)))
      return SN_ERROR_MEMORY;
    part->stores.at[kept++] = waiting;
  }
  part->stores.count = kept;
  if (!kept) {
    t->steps.steps.count = NO_STEP + 1;
    return SN_OK;
  }
  const graph code = {t->steps.steps.at, t->steps.steps.count, part->results.at, part->results.count};
  TRY(bridge_function_new(&code, t->steps.on_gpu, t->compiled, &part->function));
  if (!array_push(&t->made->segments, *part)) return SN_ERROR_MEMORY;
  t->made->segments.at[t->made->segments.count - 1].steps = t->steps.steps.at;
  t->made->bytes +=
      (int64_t)(t->steps.steps.capacity * sizeof(step) + part->results.capacity * sizeof(int) +
                part->stores.capacity * sizeof(store) + (t->compiled ? code.step_count * TRACED_STEP_BYTES : 0));
  *part = (segment){0};
  return builder_start(&t->steps);
}

void segment_free(segment *part) {
  bridge_function_free(part->function);
  bridge_kernel_free(part->metal);
  free(part->steps);
  free(part->results.at);
  free(part->stores.at);
}

static void make_stores(const void *context, const bindings *bound, const void *const *results) {
  const segment *part = context;
  for (size_t i = 0; i < part->stores.count; i++) {
    const store *next = &part->stores.at[i];
    place_fill(&next->at, bound->slots[next->at.view.slot], results[next->value],
               next->at.indexed ? results[next->index] : NULL, &next->index_shape);
  }
}

sn_status segment_run(const segment *part, const bindings *bound) {
  return part->custom ? custom_run(part, bound) : bridge_call(part->function, bound, make_stores, part);
}

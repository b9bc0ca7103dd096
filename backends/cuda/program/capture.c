#include "cuda/program/capture.h"

/* The search for dependencies is quadratic, so a long program is cut into spans that run one after another. */
enum { SPAN = 1024, SPAN_WORDS = SPAN / 64 };
enum { LARGE_KERNEL_BYTES = 16 << 20, LINKS_PER_BREAK = 16, MOST_SIDE_BY_SIDE = 64 };

typedef struct {
  uint64_t ancestors[SPAN_WORDS];
  size_t first_node, node_count; /* the graph's nodes with which it ends */
  bool awaited;
} recorded_step;

typedef struct {
  const backend_program *prepared;
  CUstream stream;
  recorded_step *steps; /* of the current span */
  ARRAY(CUgraphNode) nodes, awaited, previous_span;
} recording;

static bool overlap(int64_t begin, int64_t end, int64_t other_begin, int64_t other_end) {
  return max_i64(begin, other_begin) < min_i64(end, other_end);
}

static bool kernels_conflict(const kernel *one, const kernel *other) {
  for (const operand *a = one->operands; a < one->operands + one->operand_count; a++)
    for (const operand *b = other->operands; b < other->operands + other->operand_count; b++)
      if ((a->written || b->written) && operands_share_memory(a, b)) return true;
  return false;
}

static bool must_be_ordered(const backend_program *prepared, size_t first, size_t second) {
  const program_step *one = &prepared->steps[first], *other = &prepared->steps[second];
  if (overlap(one->scratch_begin, one->scratch_end, other->scratch_begin, other->scratch_end)) return true;
  const kernel *kernels = prepared->context.code->kernels;
  for (size_t i = first; i < first + one->span; i++)
    for (size_t j = second; j < second + other->span; j++)
      if (kernels_conflict(&kernels[i], &kernels[j])) return true;
  return false;
}

static bool await_nodes(recording *record, const CUgraphNode *nodes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    size_t at = 0;
    while (at < record->awaited.count && record->awaited.at[at] != nodes[i]) at++;
    if (at == record->awaited.count && !array_push(&record->awaited, nodes[i])) return false;
  }
  return true;
}

static bool await_step(recording *record, recorded_step *step) {
  step->awaited = true;
  return !step->node_count || await_nodes(record, &record->nodes.at[step->first_node], step->node_count);
}

/* Going from the latest kernel back, and skipping those already implied, leaves no edge that others imply. */
static bool find_awaited(recording *record, size_t base, size_t place) {
  recorded_step *step = &record->steps[place];
  *step = (recorded_step){0};
  record->awaited.count = 0;
  for (size_t earlier = place; earlier-- > 0;) {
    uint64_t bit = (uint64_t)1 << earlier % 64;
    if ((step->ancestors[earlier / 64] & bit) || !must_be_ordered(record->prepared, base + earlier, base + place))
      continue;
    if (!await_step(record, &record->steps[earlier])) return false;
    step->ancestors[earlier / 64] |= bit;
    for (size_t word = 0; word < SPAN_WORDS; word++) step->ancestors[word] |= record->steps[earlier].ancestors[word];
  }
  return record->awaited.count || await_nodes(record, record->previous_span.at, record->previous_span.count);
}

static bool end_span(recording *record) {
  record->awaited.count = 0;
  for (size_t place = 0; place < SPAN; place++)
    if (!record->steps[place].awaited && !await_step(record, &record->steps[place])) return false;
  record->previous_span.count = record->nodes.count = 0;
  for (size_t i = 0; i < record->awaited.count; i++)
    if (!array_push(&record->previous_span, record->awaited.at[i])) return false;
  return true;
}

static sn_status note_last_nodes(recording *record, recorded_step *step) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode *nodes = NULL;
  const CUgraphEdgeData *edges = NULL;
  TRY(DRIVER(cuStreamGetCaptureInfo, record->stream, &status, NULL, NULL, &nodes, &edges, &step->node_count));
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return fail(SN_ERROR_BACKEND, "cuda: a capture was broken off");
  step->first_node = record->nodes.count;
  for (size_t i = 0; i < step->node_count; i++)
    if (!array_push(&record->nodes, nodes[i])) return SN_ERROR_MEMORY;
  return SN_OK;
}

static bool is_nearly_a_chain(const backend_program *prepared) {
  size_t links = 0, breaks = 0;
  for (size_t i = 0, next; (next = i + prepared->steps[i].span) < prepared->context.code->kernel_count; i = next)
    ++*(must_be_ordered(prepared, i, next) ? &links : &breaks);
  return breaks * LINKS_PER_BREAK <= links;
}

/* Kernels that fill the device gain nothing from running side by side, and a graph that is one line has the shortest
 * gaps between them. */
static bool gains_from_branches(const backend_program *prepared) {
  size_t count = prepared->context.code->kernel_count;
  int64_t mean_bytes = 0;
  for (size_t i = 0; i < count; i++) mean_bytes += prepared->steps[i].bytes / (int64_t)count;
  return mean_bytes < LARGE_KERNEL_BYTES && !is_nearly_a_chain(prepared);
}

static sn_status await_earlier_steps(recording *record, size_t index) {
  size_t place = index % SPAN;
  if ((index && !place && !end_span(record)) || !find_awaited(record, index - place, place)) return SN_ERROR_MEMORY;
  return DRIVER(cuStreamUpdateCaptureDependencies, record->stream, record->awaited.count ? record->awaited.at : NULL,
                NULL, record->awaited.count, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

static bool is_fused_step(const backend_program *prepared, size_t index) {
  return prepared->steps[index].span == 1 && prepared->context.code->kernels[index].kind == KERNEL_FUSED;
}

/* In a line, fused kernels that do not depend on each other still overlap, which hides their starts and ends. */
static bool may_run_beside(const backend_program *prepared, size_t leader, size_t index) {
  if (index == prepared->context.code->kernel_count || index - leader >= MOST_SIDE_BY_SIDE) return false;
  for (size_t earlier = leader; earlier < index; earlier++)
    if (!is_fused_step(prepared, earlier) || must_be_ordered(prepared, earlier, index)) return false;
  return is_fused_step(prepared, index);
}

static sn_status record_steps(recording *record, const bindings *bound, CUdeviceptr scalar_block) {
  bool branches = gains_from_branches(record->prepared);
  launch at = {.stream = record->stream, .capturing = true, .scalar_block = scalar_block};
  for (size_t index = 0, leader = 0; index < record->prepared->context.code->kernel_count; index++) {
    at.independent = at.leads;
    if (!at.independent) leader = index;
    at.leads = !branches && may_run_beside(record->prepared, leader, index + 1);
    if (branches) TRY(await_earlier_steps(record, index));
    TRY(program_launch_step(record->prepared, index, bound, &at));
    if (branches) TRY(note_last_nodes(record, &record->steps[index % SPAN]));
  }
  return SN_OK;
}

/* In the relaxed mode a capture forbids nothing to any thread, the host program's included. */
static sn_status record_graph(recording *record, const bindings *bound, CUdeviceptr scalar_block, CUgraphExec *graph) {
  TRY(DRIVER(cuStreamBeginCapture, record->stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  sn_status status = record_steps(record, bound, scalar_block);
  CUgraph recorded = NULL;
  CUresult ended = driver.cuStreamEndCapture(record->stream, &recorded);
  if (status == SN_OK) status = driver_check(ended, "cuStreamEndCapture");
  if (status == SN_OK) status = DRIVER(cuGraphInstantiate, graph, recorded, 0);
  if (recorded) driver.cuGraphDestroy(recorded);
  return status;
}

sn_status capture_program(const backend_program *prepared, const bindings *bound, CUdeviceptr scalar_block,
                          CUgraphExec *graph) {
  size_t count = prepared->context.code->kernel_count;
  recording record = {.prepared = prepared, .stream = prepared->context.device->recorder};
  record.steps = allocate(count < SPAN ? count : SPAN, sizeof *record.steps);
  sn_status status = record.steps ? record_graph(&record, bound, scalar_block, graph) : SN_ERROR_MEMORY;
  free(record.steps);
  free((void *)record.nodes.at);
  free((void *)record.awaited.at);
  free((void *)record.previous_span.at);
  return status;
}

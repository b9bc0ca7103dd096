/* Sizes and launches kernels/scan.cu. */
#include "cuda/program/runner.h"

#include "emitter/geometry.h"

extern const char arithmetic_cu[], scan_cu[];

enum { THREADS = 256, RUN = 4, BLOCKS_PER_PROCESSOR = 4, FEWEST_STEPS = 4, MOST_SEGMENTS = 1024 };

typedef struct {
  int64_t outer, length, inner, segments, segment_length;
  int64_t lanes, columns, members;
  bool contiguous;
  launch_shape shape;
  device_function *find_totals, *scan;
} prepared_scan;

static int64_t count_teams(const prepared_scan *scan) {
  return scan->outer * divide_up(scan->inner, scan->columns * scan->lanes);
}

/* Segments cost a second reading of the input, so columns are first spread over narrower teams. */
static void choose_teams(prepared_scan *scan, int64_t size, int alignment, int64_t processors) {
  scan->lanes = alignment / size;
  while (scan->inner % scan->lanes) scan->lanes /= 2;
  scan->contiguous = scan->inner == 1 && scan->length % RUN == 0 && alignment == 16;
  scan->columns = min_i64(WARP, power_of_two_from(scan->inner / scan->lanes));
  while (scan->columns > 8 && count_teams(scan) < processors * BLOCKS_PER_PROCESSOR) scan->columns /= 2;
  scan->members = min_i64(THREADS / scan->columns, power_of_two_from(divide_up(scan->length, RUN)));
  int64_t blocks = divide_up(count_teams(scan), THREADS / (scan->members * scan->columns));
  int64_t step = scan->members * RUN, steps = divide_up(scan->length, step);
  int64_t segments = blocks >= processors ? 1 : processors * BLOCKS_PER_PROCESSOR / blocks;
  segments = max_i64(1, min_i64(min_i64(segments, MOST_SEGMENTS), steps / FEWEST_STEPS));
  scan->segment_length = divide_up(steps, segments) * step;
  scan->segments = divide_up(scan->length, scan->segment_length);
  scan->shape =
      (launch_shape){.grid = {(unsigned)blocks, (unsigned)scan->segments}, .block = {THREADS}, .starts_early = true};
}

static sn_status request(preparation *context, const kernel *work, const prepared_scan *scan, bool totals,
                         device_function **function) {
  const scan_attributes *how = &work->attributes.scan;
  script source = {0};
  SCRIPT(&source,
         "#define OFFSET i64\n%s#define STATE %s_of\ntypedef %s T;\nconstexpr int THREADS = %d, RUN = %d, LANES = %d, "
         "COLUMNS = %d, MEMBERS = %d;\nconstexpr bool CONTIGUOUS = %d, TOTALS = %d;\n%s",
         arithmetic_cu, reduction_names[how->reduction], dtype_name(work->operands[0].dtype), THREADS, RUN,
         (int)scan->lanes, (int)scan->columns, (int)scan->members, scan->contiguous, totals, scan_cu);
  return function_request(context, &source, "scan", function);
}

/* The general form gives each column to a warp. */
static void give_columns_to_warps(preparation *context, prepared_scan *scan) {
  scan->lanes = scan->columns = scan->segments = 1;
  scan->members = WARP;
  scan->segment_length = scan->length;
  scan->shape = (launch_shape){.grid = {(unsigned)divide_up(count_teams(scan), THREADS / WARP)}, .block = {THREADS}};
  context->general_seconds += 1e-6 * (double)(divide_up(scan->length, (int64_t)WARP * RUN) *
                                              divide_up(scan->shape.grid[0], context->device->processors));
}

static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  const operand *x = &work->operands[0];
  int64_t size = (int64_t)dtype_size(x->dtype);
  int alignment =
      (int)min_i64(operand_alignment(context->code, x), operand_alignment(context->code, &work->operands[1]));
  prepared_scan scan = {.outer = x->shape.at[0], .length = x->shape.at[1], .inner = x->shape.at[2]};
  if (context->general && scan.outer * scan.inner > INT32_MAX) return SN_ERROR_UNSUPPORTED;
  if (context->general)
    give_columns_to_warps(context, &scan);
  else
    choose_teams(&scan, size, alignment, context->device->processors);
  if (scan.segments > 1) {
    *scratch_bytes = count_teams(&scan) * scan.columns * scan.lanes * scan.segments * size;
    TRY(request(context, work, &scan, true, &scan.find_totals));
  }
  TRY(request(context, work, &scan, false, &scan.scan));
  *state = duplicate(&scan, 1, sizeof scan);
  return *state ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status launch_scan(void *state, const launch *at) {
  prepared_scan *scan = state;
  CUdeviceptr x = at->operands[0], y = at->operands[1], totals = at->scratch;
  bool reverse = at->work->attributes.scan.reverse, exclusive = at->work->attributes.scan.exclusive;
  void *arguments[] = {
      &x,       &y,        &totals, &scan->outer, &scan->length, &scan->inner, &scan->segments, &scan->segment_length,
      &reverse, &exclusive};
  if (scan->find_totals) TRY(function_launch(scan->find_totals, at, &scan->shape, arguments));
  return function_launch(scan->scan, at, &scan->shape, arguments);
}

extern const runner scan_runner;
const runner scan_runner = {.prepare = prepare, .launch = launch_scan};

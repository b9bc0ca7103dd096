/* Products of a few rows with a quantized weight, through kernels/quantized.cu. */
#include "cuda/named/codes.h"

extern const char quantized_cu[];

enum { THREADS = 128, RUN = 32, MOST_ROWS = 8 };

/* As in kernels/quantized.cu. */
typedef struct {
  CUdeviceptr x, codes, scales, biases, experts, bias, out;
  int64_t m, n, k, blocks_along, blocks_down;
} quantized_arguments;

typedef struct {
  int64_t team, rows, vectors, blocks_along, blocks_down;
} quantized_schedule;

typedef struct {
  quantized_problem problem;
  quantized_schedule schedule;
  device_function *function;
} quantized_state;

/* A small weight is bound by latency, so each thread gets one run of it. A large one is bound by arithmetic: no thread
 * of a team should idle, and rows share the work on x. */
static quantized_schedule schedule_for(const backend_device *device, const quantized_problem *p) {
  if (!p->options.transposed) return (quantized_schedule){2, 1, 1, divide_up(p->n, 2L * RUN), p->m};
  quantized_schedule s = {.team = 4, .rows = 2, .blocks_down = divide_up(p->m, THIN_MOST_VECTORS)};
  s.vectors = divide_up(p->m, s.blocks_down);
  int64_t runs = p->k / RUN;
  bool is_large = p->batch * p->n > device->processors * 4096L / runs && p->batch * p->n >= device->processors * 32L;
  while (s.team < THREADS && s.team * (is_large ? 4 : 1) < runs) s.team *= 2;
  if (is_large && s.vectors == 1) s.rows = 4;
  s.blocks_along = divide_up(p->n, THREADS / s.team * s.rows);
  return s;
}

static quantized_schedule general_schedule(const quantized_problem *p) {
  enum { TEAM = 32, ROWS = 2, VECTORS = 2 };
  return (quantized_schedule){TEAM, ROWS, VECTORS, divide_up(p->n, THREADS / TEAM * ROWS), divide_up(p->m, VECTORS)};
}

/* With more rows, dequantizing for the matrix units is faster. With experts that would copy a matrix for each. */
static bool quantized_supports(backend_device *device, const kernel *work) {
  quantized_problem p = quantized_problem_of(work);
  quantized_schedule s = schedule_for(device, &p);
  return p.dtype != SN_F64 && p.scale_dtype != SN_F64 && (p.m <= MOST_ROWS || p.options.has_experts) &&
         p.k <= INT32_MAX && p.batch * s.blocks_down * s.blocks_along <= INT32_MAX;
}

static sn_status quantized_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  *scratch_bytes = 0;
  quantized_state state = {.problem = quantized_problem_of(work)};
  const quantized_problem *p = &state.problem;
  state.schedule = context->general && p->options.transposed ? general_schedule(p) : schedule_for(context->device, p);
  if (p->batch * state.schedule.blocks_down * state.schedule.blocks_along > INT32_MAX) return SN_ERROR_UNSUPPORTED;
  bool aligned = operand_alignment(context->code, &work->operands[0]) == 16 &&
                 operand_alignment(context->code, &work->operands[1]) == 16;
  script head = {0};
  write_codes(&head, p, aligned);
  SCRIPT(&head,
         "#define ELEMENT %s\n#define THREADS %d\n#define TEAM %d\n#define ROWS %d\n#define VECTORS %d\n"
         "#define TRANSPOSED %d\n%s",
         dtype_name(p->dtype), THREADS, (int)state.schedule.team, (int)state.schedule.rows, (int)state.schedule.vectors,
         (int)p->options.transposed, quantized_cu);
  TRY(function_request(context, &head, "quantized", &state.function));
  *result = duplicate(&state, 1, sizeof state);
  return *result ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status quantized_launch(void *prepared, const launch *at) {
  const quantized_state *state = prepared;
  const quantized_problem *p = &state->problem;
  const quantized_schedule *s = &state->schedule;
  const CUdeviceptr *in = at->operands, *out = &at->operands[at->work->operand_count - 1];
  CUdeviceptr experts = p->options.has_experts ? in[p->experts_operand] : 0, bias = p->options.has_bias ? out[-1] : 0;
  bool blocks = is_block_format(p->options.bits);
  quantized_arguments arguments = {in[0], in[1], blocks ? 0 : in[2], blocks ? 0 : in[3], experts, bias, *out, p->m,
                                   p->n,  p->k,  s->blocks_along,    s->blocks_down};
  launch_shape shape = {
      .grid = {(unsigned)(p->batch * s->blocks_down * s->blocks_along)}, .block = {THREADS}, .starts_early = true};
  return function_launch(state->function, at, &shape, (void *[]){&arguments});
}

extern const runner quantized_runner;
const runner quantized_runner = {
    .supports = quantized_supports, .prepare = quantized_prepare, .launch = quantized_launch};

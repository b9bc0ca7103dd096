/* The three convolutions: shallow ones through kernels/shallow_conv.cu, and the rest through cuDNN. */
#include "cuda/program/runner.h"
#include "interface/problems.h"

extern const char shallow_conv_cu[];

#ifdef SINTER_HAS_CUDNN
extern const runner dnn_conv_runner;
static const runner *const library = &dnn_conv_runner;
#else
static const runner *const library = NULL;
#endif

enum { THREADS = 256, MOST_TAPS = 27, MOST_WEIGHTS = 1024 };

/* As in kernels/shallow_conv.cu. */
typedef struct {
  CUdeviceptr x, weight, y, parts;
  int32_t in[2], out[2], stride[2], padding[2], dilation[2];
  uint32_t positions, blocks;
} shallow_arguments;

typedef struct {
  void *of_library;
  conv_places places;
  shallow_arguments arguments;
  device_function *main, *total;
  int64_t weights;
} conv_state;

static int64_t taps_of(const conv_problem *p) { return p->window[0] * p->window[1] * p->in_channels; }

static bool is_shallow(const conv_problem *p) {
  int64_t out = p->out_channels, reach = 0;
  for (int axis = 0; axis < 2; axis++)
    reach |= p->in[axis] | p->steps.padding[axis] | p->steps.stride[axis] | p->steps.dilation[axis];
  return p->kind != KERNEL_CONV_INPUT && p->axes == 2 && p->steps.groups == 1 && taps_of(p) <= MOST_TAPS && out >= 4 &&
         out <= 128 && (out & (out - 1)) == 0 && out * taps_of(p) <= MOST_WEIGHTS && reach < 1 << 24;
}

/* A bias is declined because an add of its own fuses with what follows. */
static bool conv_supports(backend_device *device, const kernel *work) {
  conv_problem problem = conv_problem_of(work);
  if (problem.has_bias || (problem.dtype != SN_F32 && !dtype_is_half(problem.dtype))) return false;
  for (int i = 0; i < work->operand_count; i++)
    if (shape_elements(&work->operands[i].shape) > INT32_MAX) return false;
  return is_shallow(&problem) || (library && library->supports(device, work));
}

static sn_status request(preparation *context, const kernel *work, const char *macro, const char *entry,
                         device_function **function) {
  conv_problem p = conv_problem_of(work);
  int pack = operand_alignment(context->code, &work->operands[conv_places_of(&p).y]) == 16 ? 4 : 1;
  script source = {0};
  SCRIPT(&source,
         "#define %s\n#define ELEMENT %s\n#define HEIGHT %d\n#define WIDTH %d\n#define IN %d\n#define OUT %d\n"
         "#define PACK %d\n%s",
         macro, dtype_name(p.dtype), (int)p.window[0], (int)p.window[1], (int)p.in_channels, (int)p.out_channels, pack,
         shallow_conv_cu);
  return function_request(context, &source, entry, function);
}

static int64_t parts_bytes(const conv_state *state) {
  return state->arguments.blocks * state->weights * (int64_t)sizeof(float);
}

static sn_status prepare_shallow(preparation *context, const kernel *work, const conv_problem *p, conv_state *state,
                                 int64_t *scratch_bytes) {
  shallow_arguments *a = &state->arguments;
  for (int axis = 0; axis < 2; axis++) {
    a->in[axis] = (int32_t)p->in[axis], a->out[axis] = (int32_t)p->out[axis];
    a->stride[axis] = (int32_t)p->steps.stride[axis], a->padding[axis] = (int32_t)p->steps.padding[axis];
    a->dilation[axis] = (int32_t)p->steps.dilation[axis];
  }
  a->positions = (uint32_t)(p->batch * p->out[0] * p->out[1]);
  a->blocks =
      (uint32_t)min_i64(divide_up(a->positions * p->out_channels / 4, THREADS), 3L * context->device->processors);
  state->places = conv_places_of(p);
  state->weights = p->out_channels * taps_of(p);
  if (p->kind == KERNEL_CONV) return request(context, work, "FORWARD", "shallow_conv", &state->main);
  *scratch_bytes = parts_bytes(state);
  TRY(request(context, work, "WEIGHT_PARTS", "shallow_conv_weight_parts", &state->main));
  return request(context, work, "WEIGHT_TOTAL", "shallow_conv_weight_total", &state->total);
}

static sn_status conv_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  conv_problem problem = conv_problem_of(work);
  conv_state *state = allocate_zeroed(1, sizeof *state);
  if (!state) return SN_ERROR_MEMORY;
  sn_status status = library && !is_shallow(&problem)
                         ? library->prepare(context, work, &state->of_library, scratch_bytes)
                         : prepare_shallow(context, work, &problem, state, scratch_bytes);
  if (status == SN_OK)
    *result = state;
  else
    free(state);
  return status;
}

static sn_status conv_launch(void *prepared, const launch *at) {
  const conv_state *state = prepared;
  if (library && state->of_library) return library->launch(state->of_library, at);
  shallow_arguments a = state->arguments;
  a.x = at->operands[state->places.x], a.weight = at->operands[state->places.weight];
  a.y = at->operands[state->places.y], a.parts = at->scratch;
  launch_shape shape = {.grid = {a.blocks}, .block = {THREADS}, .starts_early = true};
  TRY(function_launch(state->main, at, &shape, (void *[]){&a}));
  shape.grid[0] = (unsigned)divide_up(state->weights, THREADS / 32);
  return state->total ? function_launch(state->total, at, &shape, (void *[]){&a}) : SN_OK;
}

static int64_t conv_tune(void *prepared, const launch *at, int64_t room) {
  const conv_state *state = prepared;
  if (library && state->of_library) return library->tune(state->of_library, at, room);
  return state->total ? parts_bytes(state) : 0;
}

static void conv_discard(void *state) {
  if (library && ((conv_state *)state)->of_library) library->discard(((conv_state *)state)->of_library);
  free(state);
}

static const char *conv_describe(void *state) { return ((conv_state *)state)->of_library ? "cuDNN" : "shallow"; }

extern const runner conv_runner;
const runner conv_runner = {.supports = conv_supports,
                            .prepare = conv_prepare,
                            .launch = conv_launch,
                            .tune = conv_tune,
                            .discard = conv_discard,
                            .describe = conv_describe};

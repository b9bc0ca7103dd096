/* The first layer on grey or colour images, through kernels/shallow_conv.cu. */
#include "cuda/conv/conv.h"

extern const char shallow_conv_cu[];

enum { THREADS = 256, MOST_TAPS = 27, MOST_WEIGHTS = 1024 };

/* As in the kernel. */
typedef struct {
  CUdeviceptr x, weight, y, parts;
  int32_t in[2], out[2], stride[2], padding[2], dilation[2];
  uint32_t positions, blocks;
} shallow_arguments;

typedef struct {
  conv_places places;
  shallow_arguments arguments;
  device_function *main;
  weight_total total;
} shallow_state;

static bool shallow_supports(backend_device *device, const kernel *work) {
  (void)device;
  conv_problem p = conv_problem_of(work);
  int64_t out = p.out_channels, taps = p.window[0] * p.window[1] * p.in_channels, reach = 0;
  for (int axis = 0; axis < 2; axis++)
    reach |= p.in[axis] | p.steps.padding[axis] | p.steps.stride[axis] | p.steps.dilation[axis];
  return p.kind != KERNEL_CONV_INPUT && p.axes == 2 && p.steps.groups == 1 && taps <= MOST_TAPS && out >= 4 &&
         out <= 128 && (out & (out - 1)) == 0 && out * taps <= MOST_WEIGHTS && reach < 1 << 24;
}

static sn_status shallow_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  conv_problem p = conv_problem_of(work);
  shallow_state state = {.places = conv_places_of(&p)};
  shallow_arguments *a = &state.arguments;
  for (int axis = 0; axis < 2; axis++) {
    a->in[axis] = (int32_t)p.in[axis], a->out[axis] = (int32_t)p.out[axis];
    a->stride[axis] = (int32_t)p.steps.stride[axis], a->padding[axis] = (int32_t)p.steps.padding[axis];
    a->dilation[axis] = (int32_t)p.steps.dilation[axis];
  }
  a->positions = (uint32_t)(p.batch * p.out[0] * p.out[1]);
  a->blocks = (uint32_t)min_i64(divide_up(a->positions * p.out_channels / 4, THREADS), 3L * context->device->processors);
  bool forward = p.kind == KERNEL_CONV;
  script source = {0};
  SCRIPT(&source,
         "#define %s\n#define ELEMENT %s\n#define HEIGHT %d\n#define WIDTH %d\n#define IN %d\n#define OUT %d\n"
         "#define PACK %d\n%s",
         forward ? "FORWARD" : "WEIGHT_PARTS", dtype_name(p.dtype), (int)p.window[0], (int)p.window[1],
         (int)p.in_channels, (int)p.out_channels,
         operand_alignment(context->code, &work->operands[state.places.y]) == 16 ? 4 : 1, shallow_conv_cu);
  TRY(function_request(context, &source, forward ? "shallow_conv" : "shallow_conv_weight_parts", &state.main));
  if (!forward) TRY(weight_total_prepare(context, &p, a->blocks, &state.total, scratch_bytes));
  return (*result = duplicate(&state, 1, sizeof state)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status shallow_launch(void *prepared, const launch *at) {
  const shallow_state *state = prepared;
  shallow_arguments a = state->arguments;
  a.x = at->operands[state->places.x], a.weight = at->operands[state->places.weight];
  a.y = at->operands[state->places.y], a.parts = at->scratch;
  launch_shape shape = {.grid = {a.blocks}, .block = {THREADS}, .starts_early = true};
  TRY(function_launch(state->main, at, &shape, (void *[]){&a}));
  return weight_total_launch(state->total, at, a.weight);
}

const runner shallow_conv_runner = {.supports = shallow_supports, .prepare = shallow_prepare, .launch = shallow_launch};

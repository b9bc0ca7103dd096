/* The first layer on grey or colour images: through kernels/stem_conv.cu for halves on the tensor cores, and else
 * through kernels/shallow_conv.cu if it is small. */
#include "cuda/conv/conv.h"

extern const char shallow_conv_cu[], stem_conv_cu[];

enum { THREADS = 256, MOST_TAPS = 27, MOST_WEIGHTS = 1024 };
enum { STEM_THREADS = 128, STEM_MOST_SIDE = 15, STEM_MOST_CHANNELS = 4, STEM_MOST_SUMS = 96 };

/* As in both kernels. */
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
  unsigned threads;
} shallow_state;

static int64_t taps_of(const conv_problem *p) { return p->window[0] * p->window[1] * p->in_channels; }

/* The fewest warps among which the weights' gradients fit in registers, or 0 if the stem's kernels do not serve. */
static int stem_slices(const backend_device *device, const conv_problem *p) {
  if (!dtype_is_half(p->dtype) || device->architecture < 80 || p->in_channels > STEM_MOST_CHANNELS ||
      p->out_channels % 16 || p->out_channels > STEM_MOST_SUMS ||
      max_i64(p->window[0], p->window[1]) > STEM_MOST_SIDE || taps_of(p) > 256)
    return 0;
  for (int slices = 1; slices <= STEM_THREADS / 32; slices *= 2)
    if (p->out_channels / 4 * divide_up(taps_of(p), 8L * slices) <= STEM_MOST_SUMS && taps_of(p) <= 64L * slices)
      return slices;
  return 0;
}

static bool is_small(const conv_problem *p) {
  int64_t out = p->out_channels;
  return taps_of(p) <= MOST_TAPS && out >= 4 && out <= 128 && (out & (out - 1)) == 0 &&
         out * taps_of(p) <= MOST_WEIGHTS;
}

static bool shallow_supports(backend_device *device, const kernel *work) {
  conv_problem p = conv_problem_of(work);
  int64_t reach = 0;
  for (int axis = 0; axis < 2; axis++)
    reach |= p.in[axis] | p.steps.padding[axis] | p.steps.stride[axis] | p.steps.dilation[axis];
  return p.kind != KERNEL_CONV_INPUT && p.axes == 2 && p.steps.groups == 1 && reach < 1 << 24 &&
         (is_small(&p) || stem_slices(device, &p));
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
  bool aligned = operand_alignment(context->code, &work->operands[state.places.y]) == 16,
       forward = p.kind == KERNEL_CONV;
  int slices = aligned ? stem_slices(context->device, &p) : 0;
  if (!slices && !is_small(&p)) return SN_ERROR_UNSUPPORTED;
  state.threads = slices ? STEM_THREADS : THREADS;
  int64_t for_position = !slices ? p.out_channels / 4 : forward ? 1 : slices; /* threads */
  a->blocks =
      (uint32_t)min_i64(divide_up(a->positions * for_position, state.threads), 3L * context->device->processors);
  script source = {0};
  SCRIPT(&source,
         "#define %s\n#define ELEMENT %s\n#define HEIGHT %d\n#define WIDTH %d\n#define IN %d\n#define OUT %d\n"
         "#define PACK %d\n#define SLICES %d\n%s",
         forward ? "FORWARD" : "WEIGHT_PARTS", dtype_name(p.dtype), (int)p.window[0], (int)p.window[1],
         (int)p.in_channels, (int)p.out_channels, aligned ? 4 : 1, slices, slices ? stem_conv_cu : shallow_conv_cu);
  static const char *const entries[2][2] = {{"shallow_conv_weight_parts", "shallow_conv"},
                                            {"stem_conv_weight_parts", "stem_conv"}};
  TRY(function_request(context, &source, entries[slices > 0][forward], &state.main));
  int64_t parts = (int64_t)a->blocks * (slices ? STEM_THREADS / 32 / slices : 1);
  if (!forward) TRY(weight_total_prepare(context, &p, parts, &state.total, scratch_bytes));
  return (*result = duplicate(&state, 1, sizeof state)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status shallow_launch(void *prepared, const launch *at) {
  const shallow_state *state = prepared;
  shallow_arguments a = state->arguments;
  a.x = at->operands[state->places.x], a.weight = at->operands[state->places.weight];
  a.y = at->operands[state->places.y], a.parts = at->scratch;
  launch_shape shape = {.grid = {a.blocks}, .block = {state->threads}, .starts_early = true};
  TRY(function_launch(state->main, at, &shape, (void *[]){&a}));
  return weight_total_launch(state->total, at, a.weight);
}

const runner shallow_conv_runner = {.supports = shallow_supports, .prepare = shallow_prepare, .launch = shallow_launch};

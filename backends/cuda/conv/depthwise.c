/* Convolutions with a group for each channel, through kernels/depthwise.cu. */
#include "cuda/conv/conv.h"

#include <math.h>

extern const char depthwise_cu[];

enum {
  THREADS = 128,
  MOST_LANES = 32,
  MOST_TAPS = 64,
  MOST_STRIDE = 4,
  MOST_PADDING = 1 << 16,
  MOST_SPAN = 256, /* elements that a window spans, since the kernel's loops over them are unrolled */
  LONGEST_SIDE = 8,
  WEIGHT_REGISTERS = 100,
  TILE_REGISTERS = 56
};

/* As in the kernel. */
typedef struct {
  CUdeviceptr source, tiled, weight, parts;
  uint32_t source_sizes[2], tiled_sizes[2], tile_counts[2], channels, tiles, run, lanes, teams;
} depthwise_arguments;

typedef struct {
  int source, tiled, weight; /* places among the operands */
  depthwise_arguments arguments;
  launch_shape shape;
  device_function *main;
  weight_total total;
} depthwise_state;

typedef struct {
  conv_problem problem;
  const int64_t *tiled_sizes;
  int64_t taps, pack, resident_threads;
} sizing;

static int64_t span_of(const conv_problem *p, int axis) { return (p->window[axis] - 1) * p->steps.dilation[axis] + 1; }

static bool depthwise_supports(backend_device *device, const kernel *work) {
  (void)device;
  conv_problem p = conv_with_two_axes(conv_problem_of(work));
  bool suits = p.axes == 2 && p.steps.groups == p.in_channels && p.out_channels == p.in_channels && p.in_channels > 1;
  for (int axis = 0; suits && axis < 2; axis++)
    suits = p.steps.stride[axis] <= MOST_STRIDE && p.steps.padding[axis] <= MOST_PADDING &&
            p.steps.dilation[axis] <= MOST_SPAN;
  return suits && p.window[0] * p.window[1] <= MOST_TAPS && span_of(&p, 0) * span_of(&p, 1) <= MOST_SPAN;
}

/* The input's gradient has tiles of whole strides. */
static int64_t least_side(const conv_problem *p, int axis) {
  return p->kind == KERNEL_CONV_INPUT ? p->steps.stride[axis] : 1;
}

/* The instructions of the busiest thread. A larger tile has fewer loads for each sum, but may hang over the image's
 * edge, or leave processors idle. */
static double cost_of(const sizing *size, const int64_t sides[2]) {
  enum { FOR_A_LOAD = 5, FOR_A_TILE = 100 };
  const conv_problem *p = &size->problem;
  int64_t tiles = p->batch * (p->in_channels / size->pack), loads = 1, points = sides[0] * sides[1], sums = points;
  for (int axis = 0; axis < 2; axis++) {
    int64_t stride = p->steps.stride[axis], apart = least_side(p, axis);
    tiles *= divide_up(size->tiled_sizes[axis], sides[axis]);
    loads *= (sides[axis] - 1) * stride / apart / apart + divide_up(span_of(p, axis), apart);
    sums /= apart;
  }
  int64_t instructions = sums * size->taps * size->pack + (loads + points) * (size->pack + FOR_A_LOAD) + FOR_A_TILE;
  return (double)instructions * (double)divide_up(tiles, size->resident_threads);
}

static void choose_sides(const sizing *size, int64_t best[2]) {
  const int64_t steps[2] = {best[0], best[1]};
  double least = INFINITY;
  for (int64_t height = steps[0]; height <= LONGEST_SIDE; height += steps[0]) {
    for (int64_t width = steps[1]; width <= LONGEST_SIDE && height * width * size->pack <= TILE_REGISTERS;
         width += steps[1]) {
      double cost = cost_of(size, (int64_t[]){height, width});
      if (cost < least) least = cost, best[0] = height, best[1] = width;
    }
  }
}

static int64_t pack_for(const preparation *context, const kernel *work, const depthwise_state *state, int64_t taps) {
  const operand *source = &work->operands[state->source];
  int alignments =
      operand_alignment(context->code, source) | operand_alignment(context->code, &work->operands[state->tiled]);
  int64_t channels = source->shape.at[source->shape.count - 1], pack = taps <= 16 ? 4 : 2;
  while (pack > 1 && (pack * taps > WEIGHT_REGISTERS || channels % pack ||
                      alignments % (pack * (int64_t)dtype_size(source->dtype))))
    pack /= 2;
  return pack;
}

/* The count of lanes that leaves the fewest threads idle, but covers some whole sectors of memory. */
static int64_t lanes_for(int64_t packs) {
  int64_t best = min_i64(packs, MOST_LANES);
  double most = 0;
  for (int64_t lanes = best; lanes >= MOST_LANES / 2; lanes--) {
    int64_t teams = THREADS / lanes;
    double busy = (double)(packs * teams) / (double)divide_up(packs, lanes) * (lanes % 8 ? 0.9 : 1);
    if (busy > most) most = busy, best = lanes;
  }
  return best;
}

static void share_tiles(const sizing *size, const int64_t sides[2], depthwise_state *state) {
  const conv_problem *p = &size->problem;
  depthwise_arguments *a = &state->arguments;
  int64_t tiles = p->batch, packs = p->in_channels / size->pack, lanes = lanes_for(packs), teams = THREADS / lanes;
  for (int axis = 0; axis < 2; axis++) {
    a->tiled_sizes[axis] = (uint32_t)size->tiled_sizes[axis];
    a->source_sizes[axis] = (uint32_t)(p->kind == KERNEL_CONV_INPUT ? p->out : p->in)[axis];
    tiles *= a->tile_counts[axis] = (uint32_t)divide_up(size->tiled_sizes[axis], sides[axis]);
  }
  int64_t across = divide_up(packs, lanes), runs = max_i64(1, size->resident_threads / THREADS / across);
  a->channels = (uint32_t)p->in_channels, a->lanes = (uint32_t)lanes, a->teams = (uint32_t)teams;
  a->tiles = (uint32_t)tiles, a->run = (uint32_t)round_up(divide_up(tiles, runs), teams);
  state->shape = (launch_shape){
      .grid = {(unsigned)across, (unsigned)divide_up(tiles, a->run)}, .block = {THREADS}, .starts_early = true};
}

/* The general form has the smallest tiles. */
static sn_status depthwise_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  sizing size = {.problem = conv_with_two_axes(conv_problem_of(work))};
  const conv_problem *p = &size.problem;
  conv_places places = conv_places_of(p);
  bool back = p->kind == KERNEL_CONV_INPUT;
  depthwise_state state = {
      .source = back ? places.y : places.x, .tiled = back ? places.x : places.y, .weight = places.weight};
  size.tiled_sizes = back ? p->in : p->out;
  size.taps = p->window[0] * p->window[1];
  size.pack = pack_for(context, work, &state, size.taps);
  int resident = size.taps * size.pack > WEIGHT_REGISTERS / 2 ? 2 : 3;
  size.resident_threads = (int64_t)context->device->processors * resident * THREADS;
  int64_t sides[2] = {least_side(p, 0), least_side(p, 1)};
  if (!context->general) choose_sides(&size, sides);
  share_tiles(&size, sides, &state);

  script source = {0};
  SCRIPT(&source, "#define ELEMENT %s\n#define KIND %s\n#define PACK %d\n#define RESIDENT %d\n", dtype_name(p->dtype),
         p->kind == KERNEL_CONV ? "FORWARD"
         : back                 ? "TO_INPUT"
                                : "TO_WEIGHT",
         (int)size.pack, resident);
  for (int axis = 0; axis < 2; axis++)
    SCRIPT(&source, "#define %s %d, %d, %d, %d, %d\n", axis ? "ACROSS" : "DOWN", (int)p->window[axis],
           (int)p->steps.stride[axis], (int)p->steps.padding[axis], (int)p->steps.dilation[axis], (int)sides[axis]);
  SCRIPT(&source, "%s", depthwise_cu);
  TRY(function_request(context, &source, "depthwise", &state.main));
  if (p->kind == KERNEL_CONV_WEIGHT)
    TRY(weight_total_prepare(context, p, state.shape.grid[1], &state.total, scratch_bytes));
  return (*result = duplicate(&state, 1, sizeof state)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status depthwise_launch(void *prepared, const launch *at) {
  const depthwise_state *state = prepared;
  depthwise_arguments a = state->arguments;
  a.source = at->operands[state->source], a.tiled = at->operands[state->tiled];
  a.weight = at->operands[state->weight], a.parts = at->scratch;
  TRY(function_launch(state->main, at, &state->shape, (void *[]){&a}));
  return weight_total_launch(state->total, at, a.weight);
}

const runner depthwise_runner = {
    .supports = depthwise_supports, .prepare = depthwise_prepare, .launch = depthwise_launch};

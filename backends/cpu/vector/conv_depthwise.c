/* Depthwise convolutions and their gradients. Vectors run along the channels. A run of neighbouring positions gets a
 * table with the address of the input under each place of each window, or of zeros, and then goes through all the
 * channels. So the inner loops know nothing of strides, dilation or edges. */
#include "cpu/conv_forward.h"
#include "cpu/conv_weight.h"
#include "cpu/vector/patches.h"

#define UNROLL _Pragma("GCC unroll 8")

/* The sums of a run, two vectors wide, and two vectors of weights fill 16 registers. */
enum { RUN = 7, VECTORS = 2, PANEL_CHANNELS = 16 * WIDE, SHARE_RUNS = 512, MOST_SHARES = 32 };

typedef struct {
  int64_t place; /* in the window, in row-major order */
  const f32 *x[RUN];
} tap_row;

typedef struct {
  const conv_problem *problem;
  const int64_t *spacing;
  const f32 *x, *zeros;
  tap_row *taps;
  int64_t tap_count; /* places that lie off the input for the whole line of positions are left out */
  int64_t shift;     /* what to add to the addresses: runs that meet no edge share one table */
  bool is_inside;
  int64_t position, count; /* the run's first, and how many it has */
  int64_t image, at[3];    /* the same first position */
} cursor;

static int64_t padded_channels(const conv_problem *p) { return round_up(p->in_channels, WIDE); }
static int64_t runs_in_line(const conv_problem *p) { return divide_up(p->out[p->axes - 1], RUN); }
static int64_t count_runs(const conv_problem *p) { return conv_positions(p) / p->out[p->axes - 1] * runs_in_line(p); }

static int64_t cursor_bytes(const conv_problem *p) {
  return round_up(padded_channels(p) * (int64_t)sizeof(f32) + volume(p, p->window) * (int64_t)sizeof(tap_row),
                  MEMORY_ALIGNMENT);
}

/* It stands just before the run with that number. */
static cursor cursor_before(const conv_problem *p, const int64_t *spacing, const f32 *x, int64_t run, f32 *scratch) {
  const int64_t last = p->axes - 1;
  cursor c = {p, spacing, x, scratch, (tap_row *)(scratch + padded_channels(p)), .image = run / runs_in_line(p)};
  memset(scratch, 0, (size_t)padded_channels(p) * sizeof(f32));
  c.at[last] = run % runs_in_line(p) * RUN;
  c.position = c.image * p->out[last] + c.at[last];
  for (int64_t axis = last - 1; axis >= 0; axis--) c.at[axis] = c.image % p->out[axis], c.image /= p->out[axis];
  return c;
}

/* The input's element along an axis under a place of the cursor's first window; negative if there is none. */
static inline int64_t source_along(const cursor *c, int64_t axis, int64_t place) {
  const conv_attributes *steps = &c->problem->steps;
  int64_t along = c->at[axis] * steps->stride[axis] - steps->padding[axis] + place * steps->dilation[axis];
  if (c->spacing[axis] > 1) along = along % c->spacing[axis] ? -1 : along / c->spacing[axis];
  return along < c->problem->in[axis] ? along : -1;
}

/* Adds the taps of one line of the window, which lies on that line of the input. */
static inline void add_line(cursor *c, int64_t line_number, int64_t input_line) {
  const conv_problem *p = c->problem;
  const int64_t last = p->axes - 1, channels = p->in_channels, stride = p->steps.stride[last], size = p->in[last];
  const int64_t spacing = c->spacing[last], count = c->count;
  const f32 *line = c->x + input_line * size * channels, *zeros = c->zeros;
  for (int64_t place = 0; place < p->window[last]; place++) {
    tap_row *tap = &c->taps[c->tap_count++];
    tap->place = line_number * p->window[last] + place;
    int64_t along = c->at[last] * stride - p->steps.padding[last] + place * p->steps.dilation[last];
    if (spacing == 1) {
      UNROLL for (int i = 0; i < RUN; i++, along += stride) tap->x[i] =
          i < count && (u64)along < (u64)size ? line + along * channels : zeros;
      continue;
    }
    UNROLL for (int i = 0; i < RUN; i++) tap->x[i] = zeros;
    int64_t source = divide_up(max_i64(along, 0), spacing);
    for (int64_t i = source * spacing - along; i < count && source < size; i += spacing)
      tap->x[i] = line + source++ * channels;
  }
}

static void next_run(cursor *c) {
  const conv_problem *p = c->problem;
  const int64_t last = p->axes - 1;
  c->position += c->count, c->at[last] += c->count;
  for (int64_t axis = last; axis >= 0 && c->at[axis] == p->out[axis]; axis--)
    c->at[axis] = 0, ++*(axis ? &c->at[axis - 1] : &c->image);
  c->count = min_i64(RUN, p->out[last] - c->at[last]);
  const int64_t stride = p->steps.stride[last], first = c->at[last] * stride - p->steps.padding[last];
  const bool follows_inside = c->is_inside && c->at[last] > 0;
  c->is_inside = c->spacing[last] == 1 && c->count == RUN && first >= 0 &&
                 first + (RUN - 1) * stride + (p->window[last] - 1) * p->steps.dilation[last] < p->in[last];
  if (follows_inside && c->is_inside) {
    c->shift += RUN * stride * p->in_channels;
    return;
  }
  c->tap_count = c->shift = 0;
  if (last == 0) add_line(c, 0, c->image);
  for (int64_t i = 0; last > 0 && i < p->window[0]; i++) {
    const int64_t outer = source_along(c, 0, i), sheet = c->image * p->in[0] + outer;
    if (outer >= 0 && last == 1) add_line(c, i, sheet);
    for (int64_t j = 0; outer >= 0 && last == 2 && j < p->window[1]; j++) {
      const int64_t inner = source_along(c, 1, j);
      if (inner >= 0) add_line(c, i * p->window[1] + j, sheet * p->in[1] + inner);
    }
  }
}

/* The weights are packed as [places, padded channels]. */
static void pack_panels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_call *run = context;
  const conv_problem *p = &run->schedule->problem;
  const int64_t first = begin * PANEL_CHANNELS, channels = min_i64(end * PANEL_CHANNELS, p->in_channels) - first;
  for (int64_t place = 0; place < volume(p, p->window); place++)
    PRODUCTS.pack(run->packed + place * padded_channels(p) + first, 0,
                  (matrix_view){(char *)weights_at(run, first, place), SN_F32, 0, run->weight.group}, 1, channels);
}

/* `lanes` is below WIDE only for the channels after the last whole vector. */
SIMD_INLINE void convolve_run(const conv_call *run, const cursor *c, int64_t channel, int vectors, int lanes) {
  const int64_t channels = c->problem->in_channels, row = padded_channels(c->problem), count = c->count;
  vf32 sums[RUN][VECTORS];
  UNROLL for (int64_t j = 0; j < vectors; j++) {
    const vf32 bias = run->bias ? load_first_f32(run->bias + channel + j * WIDE, lanes) : splat_f32(0);
    UNROLL for (int i = 0; i < RUN; i++) sums[i][j] = bias;
  }
  for (const tap_row *tap = c->taps; tap < c->taps + c->tap_count; tap++) {
    vf32 weights[VECTORS];
    UNROLL for (int64_t j = 0; j < vectors; j++) weights[j] =
        load_f32(run->packed + tap->place * row + channel + j * WIDE);
    UNROLL for (int i = 0; i < RUN; i++) {
      UNROLL for (int64_t j = 0; j < vectors; j++) sums[i][j] =
          fma_f32(load_first_f32(tap->x[i] + (c->shift + channel) + j * WIDE, lanes), weights[j], sums[i][j]);
    }
  }
  f32 *out = run->out + c->position * channels + channel;
  UNROLL for (int i = 0; i < RUN; i++) {
    UNROLL for (int64_t j = 0; j < vectors; j++) if (i < count)
        store_first_f32(out + i * channels + j * WIDE, sums[i][j], lanes);
  }
}

static void convolve_runs(void *context, int64_t begin, int64_t end, int thread) {
  const conv_call *run = context;
  const conv_schedule *s = run->schedule;
  const int64_t channels = s->problem.in_channels;
  cursor c = cursor_before(&s->problem, s->spacing, run->x, begin, (f32 *)(run->scratch + thread * s->thread_scratch));
  for (int64_t task = begin; task < end; task++) {
    next_run(&c);
    int64_t channel = 0;
    for (; channel + (int64_t)VECTORS * WIDE <= channels; channel += (int64_t)VECTORS * WIDE)
      convolve_run(run, &c, channel, VECTORS, WIDE);
    for (; channel + WIDE <= channels; channel += WIDE) convolve_run(run, &c, channel, 1, WIDE);
    if (channel < channels) convolve_run(run, &c, channel, 1, (int)(channels - channel));
  }
}

static bool schedule_forward(conv_schedule *s) {
  const conv_problem *p = &s->problem;
  s->tasks = count_runs(p), s->panels = divide_up(p->in_channels, PANEL_CHANNELS);
  s->packed_bytes = volume(p, p->window) * padded_channels(p) * (int64_t)sizeof(f32);
  s->thread_scratch = cursor_bytes(p);
  return true;
}

const conv_method SIMD_NAME(conv_depthwise) = {schedule_forward, pack_panels, convolve_runs};

SIMD_INLINE void add_run(const conv_weight_call *run, const cursor *c, f32 *sums, int64_t channel, int lanes) {
  const int64_t channels = c->problem->in_channels, row = run->schedule->sum_row;
  vf32 gradients[RUN];
  UNROLL for (int i = 0; i < RUN; i++) gradients[i] =
      i < c->count ? load_first_f32(run->gradient + (c->position + i) * channels + channel, lanes) : splat_f32(0);
  for (const tap_row *tap = c->taps, *end = tap + c->tap_count; tap < end; tap++) {
    vf32 sum = splat_f32(0);
    UNROLL for (int i = 0; i < RUN; i++) sum =
        fma_f32(load_first_f32(tap->x[i] + (c->shift + channel), lanes), gradients[i], sum);
    f32 *total = sums + tap->place * row + channel;
    store_f32(total, load_f32(total) + sum);
  }
}

/* The schedule's positions are runs here, and the sums are [shares, places, padded channels]. */
static void sum_share(const conv_weight_call *run, const weight_block *at, void *scratch) {
  static const int64_t no_spacing[3] = {1, 1, 1};
  const conv_weight_schedule *s = run->schedule;
  const int64_t channels = s->problem.in_channels;
  f32 *sums = memset(run->sums + at->share * s->taps * s->sum_row, 0, (size_t)(s->taps * s->sum_row) * sizeof(f32));
  cursor c = cursor_before(&s->problem, no_spacing, run->x, at->first, scratch);
  for (int64_t number = at->first; number < at->end; number++) {
    next_run(&c);
    int64_t channel = 0;
    for (; channel + WIDE <= channels; channel += WIDE) add_run(run, &c, sums, channel, WIDE);
    if (channel < channels) add_run(run, &c, sums, channel, (int)(channels - channel));
  }
}

/* A task adds up the shares of one vector of channels. */
static void finish_channels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_weight_call *run = context;
  const conv_weight_schedule *s = run->schedule;
  for (int64_t channel = begin * WIDE; channel < end * WIDE; channel += WIDE) {
    f32 *sums = run->sums + channel;
    for (int64_t share = 1; share < s->shares; share++)
      for (int64_t i = 0; i < s->taps * s->sum_row; i += s->sum_row)
        store_f32(sums + i, load_f32(sums + i) + load_f32(sums + share * s->taps * s->sum_row + i));
    PRODUCTS.unpack((matrix_view){(char *)(run->out + channel * s->taps), SN_F32, 1, s->taps}, sums, s->sum_row,
                    s->taps, min_i64(WIDE, s->problem.in_channels - channel));
  }
}

/* More shares than threads keep the sums short, and so their error small. */
static bool schedule_weight(conv_weight_schedule *s) {
  const conv_problem *p = &s->problem;
  s->taps = s->block_taps = volume(p, p->window), s->positions = count_runs(p);
  s->tap_blocks = s->channel_blocks = 1;
  const int64_t shares = round_up(min_i64(divide_up(s->positions, SHARE_RUNS), MOST_SHARES), s->threads);
  s->share_positions = divide_up(s->positions, shares), s->shares = divide_up(s->positions, s->share_positions);
  s->sum_row = padded_channels(p), s->finishing_tasks = s->sum_row / WIDE;
  s->thread_bytes = cursor_bytes(p), s->sum_bytes = s->shares * s->taps * s->sum_row * (int64_t)sizeof(f32);
  return p->dtype == SN_F32;
}

const conv_weight_loops SIMD_NAME(conv_weight_depthwise) = {schedule_weight, sum_share, finish_channels};

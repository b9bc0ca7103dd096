/* The steps of a recurrence. ops/network/recurrence.c has the same formulas in tensors. */
#include "cpu/recurrence.h"

#include "cpu/product.h"
#include "cpu/vector/elementary.h"

enum { WIDE = LANES(f32) };

/* A vector of the units of one row at one step. */
typedef struct {
  int64_t width, lanes;
  int64_t state, cell; /* where it lies among the states after the step; the second is in an LSTM's other part */
  int64_t size;        /* of one state */
  int64_t gate, kept;  /* where its first gate lies among the inputs, and among the kept gates */
} place;

static place place_of(const recurrence_job *job, int64_t time, int64_t row, int64_t unit) {
  const int64_t size = job->batch * job->width, state = time * size + row * job->width + unit;
  const int64_t before = ((time - 1) * job->batch + row) * job->width;
  return (place){.width = job->width,
                 .lanes = min_i64(WIDE, job->width - unit),
                 .state = state,
                 .cell = state + (job->steps + 1) * size,
                 .size = size,
                 .gate = before * cell_gates(job->cell) + unit,
                 .kept = before * KEPT_GATES + unit};
}

static __attribute__((noinline)) vf32 get_part(const f32 *from, int64_t lanes) {
  vf32 value = {0};
  memcpy(&value, from, (size_t)lanes * sizeof(f32));
  return value;
}

static __attribute__((noinline)) void put_part(f32 *to, vf32 value, int64_t lanes) {
  memcpy(to, &value, (size_t)lanes * sizeof(f32));
}

/* Of the gate number `gate` from `from` on, or with 0 of a state. */
SIMD_INLINE vf32 get(const place *at, const f32 *from, int64_t gate) {
  from += gate * at->width;
  return at->lanes == WIDE ? load_f32(from) : get_part(from, at->lanes);
}

SIMD_INLINE void put(const place *at, f32 *to, int64_t gate, vf32 value) {
  if (at->lanes == WIDE)
    store_f32(to + gate * at->width, value);
  else
    put_part(to + gate * at->width, value, at->lanes);
}

SIMD_INLINE vf32 sigmoid(vf32 x) { return 1 / (1 + exp_f32(-x)); }

SIMD_INLINE void put_gates(const place *at, f32 *to, int count, const vf32 *gates) {
  for (int gate = 0; gate < count; gate++) put(at, to, gate, gates[gate]);
}

/* `sums` is the projected state, whose gates lie a block's units apart. */
static void advance(const recurrence_job *job, const place *at, const f32 *sums) {
  const f32 *x = job->inputs + at->gate;
  f32 *hidden = job->states + at->state;
  const int64_t apart = job->block_units;
  vf32 kept[KEPT_GATES], first = get(at, x, 0) + load_f32(sums);
  if (job->cell == CELL_TANH) {
    put(at, hidden, 0, tanh_f32(first));
    return;
  }
  kept[0] = sigmoid(first);
  kept[1] = sigmoid(get(at, x, 1) + load_f32(sums + apart));
  if (job->cell == CELL_LSTM) {
    f32 *cell = job->states + at->cell;
    kept[2] = tanh_f32(get(at, x, 2) + load_f32(sums + 2 * apart));
    kept[3] = sigmoid(get(at, x, 3) + load_f32(sums + 3 * apart));
    const vf32 fresh = kept[1] * get(at, cell - at->size, 0) + kept[0] * kept[2];
    put(at, cell, 0, fresh);
    put(at, hidden, 0, kept[3] * tanh_f32(fresh));
  } else {
    kept[3] = load_f32(sums + 2 * apart);
    kept[2] = tanh_f32(get(at, x, 2) + kept[0] * kept[3]);
    put(at, hidden, 0, kept[2] + kept[1] * (get(at, hidden - at->size, 0) - kept[2]));
  }
  if (job->gates) put_gates(at, job->gates + at->kept, KEPT_GATES, kept);
}

static const vf32 no_gates[KEPT_GATES];

static void stay(const recurrence_job *job, const place *at) {
  put(at, job->states + at->state, 0, get(at, job->states + at->state - at->size, 0));
  if (job->cell == CELL_LSTM) put(at, job->states + at->cell, 0, get(at, job->states + at->cell - at->size, 0));
  if (job->gates) put_gates(at, job->gates + at->kept, KEPT_GATES, no_gates);
}

/* From the gradient of the state after a step, writes those of the step's gates, and leaves in `of_state` what the
 * state before gets other than through the weight. */
static void retreat(const recurrence_job *job, const place *at, vf32 of_state[2]) {
  const vf32 of_hidden = of_state[0];
  f32 *of_inputs = job->of_inputs + at->gate;
  of_state[0] = splat_f32(0);
  if (job->cell == CELL_TANH) {
    const vf32 hidden = get(at, job->states + at->state, 0);
    put(at, of_inputs, 0, of_hidden * (1 - hidden * hidden));
    return;
  }
  const f32 *kept = job->gates + at->kept;
  const vf32 candidate = get(at, kept, 2);
  if (job->cell == CELL_LSTM) {
    const vf32 input = get(at, kept, 0), forget = get(at, kept, 1), output = get(at, kept, 3);
    const vf32 squashed = tanh_f32(get(at, job->states + at->cell, 0));
    const vf32 of_cell = of_state[1] + of_hidden * (output * (1 - squashed * squashed));
    put(at, of_inputs, 0, of_cell * (candidate * input * (1 - input)));
    put(at, of_inputs, 1, of_cell * (get(at, job->states + at->cell - at->size, 0) * forget * (1 - forget)));
    put(at, of_inputs, 2, of_cell * (input * (1 - candidate * candidate)));
    put(at, of_inputs, 3, of_hidden * (squashed * output * (1 - output)));
    of_state[1] = of_cell * forget;
    return;
  }
  const vf32 reset = get(at, kept, 0), update = get(at, kept, 1);
  vf32 of_gates[3] = {[2] = of_hidden * ((1 - update) * (1 - candidate * candidate))};
  of_gates[0] = of_gates[2] * (get(at, kept, 3) * reset * (1 - reset));
  of_gates[1] = of_hidden * ((get(at, job->states + at->state - at->size, 0) - candidate) * update * (1 - update));
  put_gates(at, of_inputs, 3, of_gates);
  of_gates[2] *= reset;
  put_gates(at, job->of_sums + at->gate, 3, of_gates);
  of_state[0] = of_hidden * update;
}

/* `through_weight` is what the state gets from the next step's gates. */
static void gather_gradient(const recurrence_job *job, const place *at, int64_t time, bool counts,
                            vf32 through_weight) {
  f32 *carried = job->of_start + at->state - time * at->size;
  vf32 of_state[2] = {get(at, job->of_states + at->state, 0) + get(at, carried, 0) + through_weight};
  if (job->cell == CELL_LSTM) of_state[1] = get(at, job->of_states + at->cell, 0) + get(at, carried + at->size, 0);
  if (counts) {
    retreat(job, at, of_state);
  } else if (time) {
    put_gates(at, job->of_inputs + at->gate, cell_gates(job->cell), no_gates);
    put_gates(at, job->of_sums + at->gate, cell_gates(job->cell), no_gates);
  }
  put(at, carried, 0, of_state[0]);
  if (job->cell == CELL_LSTM) put(at, carried + at->size, 0, of_state[1]);
}

/* Forward a block is [width, gates, units] and then the bias [gates, units]. Backward it is [gates * width, units]. */
static void pack_block(const recurrence_job *job, int64_t block) {
  const int64_t width = job->width, gates = cell_gates(job->cell), apart = job->block_units, first = block * apart;
  const int64_t units = min_i64(apart, width - first);
  f32 *packed = job->packed + block * recurrence_block_size(job);
  if (units < apart) memset(packed, 0, (size_t)recurrence_block_size(job) * sizeof(f32));
  const matrix_view weight = {(char *)job->weight, SN_F32, width, 1};
  if (job->backward) SIMD_NAME(products_f32).pack(packed, apart, view_from(weight, 0, first), gates * width, units);
  for (int64_t gate = 0; !job->backward && gate < gates; gate++) {
    const matrix_view part = view_transposed(view_from(weight, gate * width + first, 0));
    SIMD_NAME(products_f32).pack(packed + gate * apart, gates * apart, part, width, units);
    memcpy(packed + (width * gates + gate) * apart, job->bias + gate * width + first, (size_t)units * sizeof(f32));
  }
}

static void multiply_block(const recurrence_job *job, int64_t time, int64_t block, int64_t first_row,
                           block_product product) {
  const int64_t gates = cell_gates(job->cell);
  const f32 *packed = job->packed + block * recurrence_block_size(job);
  product.b = packed;
  product.a_column = 1;
  product.c_row = RECURRENCE_COLUMNS;
  product.a_row = product.depth = job->backward ? gates * job->width : job->width;
  product.b_row = product.columns = job->backward ? job->block_units : gates * job->block_units;
  if (job->backward) {
    product.a = job->of_sums + (time * job->batch + first_row) * product.depth;
  } else {
    product.a = job->states + ((time - 1) * job->batch + first_row) * product.depth;
    product.start = packed + product.depth * product.columns;
  }
  SIMD_NAME(products_f32).multiply(&product);
}

static void run_step(const recurrence_job *job, int64_t time, int64_t block, int64_t first_row, int64_t rows) {
  _Alignas(SIMD_BYTES) f32 sums[RECURRENCE_ROWS][RECURRENCE_COLUMNS];
  if (job->backward && time == job->steps)
    memset(sums, 0, (size_t)rows * sizeof *sums);
  else
    multiply_block(job, time, block, first_row, (block_product){.rows = rows, .c = sums});
  const int64_t first = block * job->block_units, units = min_i64(job->block_units, job->width - first);
  for (int64_t row = 0; row < rows; row++) {
    const bool counts = time && (!job->mask || job->mask[(time - 1) * job->batch + first_row + row]);
    for (int64_t unit = 0; unit < units; unit += WIDE) {
      const place at = place_of(job, time, first_row + row, first + unit);
      if (job->backward)
        gather_gradient(job, &at, time, counts, load_f32(&sums[row][unit]));
      else if (counts)
        advance(job, &at, &sums[row][unit]);
      else
        stay(job, &at);
    }
  }
}

const recurrence_loops SIMD_NAME(recurrence) = {pack_block, run_step};

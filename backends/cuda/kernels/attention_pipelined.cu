/* Attention of halves with heads of 64, for compute capability 9.0; it follows attention.cu, attention_mask.cu and
 * hopper.cu. One of FORWARD, QUERY_GRADIENT and KEY_GRADIENTS is defined.
 *
 * Blocks stay on their processors. Each of a block's GROUPS groups of four warps owns 64 queries, or for the last
 * kernel 64 keys, while tiles of the other side pass through a ring in shared memory. One
 * more warp fills the ring. The groups drift apart, so that one's exponentials run beside another's products.
 *
 * The weights stay in registers, as the first factor of the products that use them. That is why the backward pass
 * computes them twice, in two kernels, and in return it needs no atomics. */
#ifdef KEY_GRADIENTS
const bool OWNS_KEYS = true;
#else
const bool OWNS_KEYS = false;
#endif
#if defined FORWARD
const int OWN_BOXES = 1;
#elif defined QUERY_GRADIENT
const int OWN_BOXES = 3;
#else
const int OWN_BOXES = 2;
#endif
const int GROUPS = TEAM, SIDE = 64, STAGES = 7, BOX_BYTES = SIDE * LINE, ROW_FACTS_BYTES = 2 * SIDE * sizeof(f32);
const f32 LOG2_E = 1.44269504F;

struct sources {
  tensor_map q, k, v, out, gradient;
  int turns, tiles, paired;
  u32 zero;
};

/* A stage has two boxes of 64 rows and, of queries, their log-sum-exps to base 2 and then their sums of out * gradient.
 */
struct stage_ring : ring_place<STAGES> {
  static const int OWN = STAGES * 2 * BOX_BYTES, RESULTS = OWN + 8 * BOX_BYTES;
  static const int FACTS = RESULTS + 4 * BOX_BYTES, BARRIERS = FACTS + STAGES * ROW_FACTS_BYTES;
  u32 base;

  INLINE u32 box(int which) const { return base + (2 * stage + which) * BOX_BYTES; }
  INLINE u32 own_box(int group, int which) const { return base + OWN + (8 / GROUPS * group + which) * BOX_BYTES; }
  INLINE u32 facts() const { return base + FACTS + stage * ROW_FACTS_BYTES; }
  INLINE barrier filled() const { return {base + BARRIERS + 8 * stage}; }
  INLINE barrier emptied() const { return {filled().place + 8 * STAGES}; }
  INLINE barrier own_filled(int group) const { return {base + BARRIERS + 8 * (2 * STAGES + group)}; }

  INLINE void wait() const { filled().wait(parity); }
  INLINE void release() const {
    if (threadIdx.x % 32 == 0) emptied().arrive();
  }
  INLINE void skip(int count) { NO_UNROLL for (int i = 0; i < count; i++, advance()) wait(), release(); }
};

/* The rows that a block owns. Under a causal mask a turn is a long tile and then a short one, so that all turns take
 * as long, and neighbouring blocks share a head in the cache. */
struct owned_rows {
  const sources &from;
  const arguments &a;
  int turn = blockIdx.x, second = 0;
  int batch, index, first;

  INLINE int rank() const { return turn % (from.paired ? (from.tiles + 1) / 2 : from.tiles); }
  INLINE bool locate() {
    const int heads = OWNS_KEYS ? a.key_heads : a.heads;
    const int which = turn / (from.paired ? (from.tiles + 1) / 2 : from.tiles);
    batch = which / heads, index = which % heads;
    first = (second == OWNS_KEYS ? from.tiles - 1 - rank() : rank()) * (GROUPS * SIDE);
    return turn < from.turns;
  }
  INLINE void advance() {
    second = from.paired && !second && 2 * rank() + 1 < from.tiles;
    if (!second) turn += gridDim.x;
  }
};

INLINE int tiles_of(int rows) { return (rows + SIDE - 1) / SIDE; }

/* The tiles of keys that `count` queries see end here. */
INLINE int end_of_keys(const arguments &a, int first, int count) {
  return first >= a.queries ? 0 : tiles_of(a.causal ? least(first + count + a.keys - a.queries, a.keys) : a.keys);
}

/* The tiles of queries that see keys from `first` on begin here. */
INLINE int first_of_queries(const arguments &a, int first) {
  return first >= a.keys ? tiles_of(a.queries) : a.causal ? max(0, first - (a.keys - a.queries)) / SIDE : 0;
}

INLINE f32 *facts_of(const arguments &a, int batch, int index, int tile) {
  return a.scratch + (((i64)batch * a.heads + index) * tiles_of(a.queries) + tile) * (2 * SIDE);
}

INLINE void fill_stage(stage_ring &ring, const tensor_map &one, const tensor_map &other, const f32 *facts, int tile,
                       int index, int batch) {
  ring.emptied().wait(ring.parity);
  if (elected()) {
    ring.filled().arrive_expecting(2 * BOX_BYTES + (OWNS_KEYS ? ROW_FACTS_BYTES : 0));
    copy_rows(ring.box(0), one, tile * SIDE, index, batch, ring.filled());
    copy_rows(ring.box(1), other, tile * SIDE, index, batch, ring.filled());
    if (OWNS_KEYS) copy_bytes(ring.facts(), facts, ROW_FACTS_BYTES, ring.filled());
  }
  ring.advance();
}

INLINE void fill_ring(const sources &from, const arguments &a, stage_ring ring) {
  const int sharing = a.heads / a.key_heads;
  for (owned_rows own = {from, a}; own.locate(); own.advance()) {
    if (OWNS_KEYS) {
      for (int index = own.index * sharing; index < (own.index + 1) * sharing; index++)
        NO_UNROLL for (int tile = first_of_queries(a, own.first); tile < tiles_of(a.queries); tile++)
            fill_stage(ring, from.q, from.gradient, facts_of(a, own.batch, index, tile), tile, index, own.batch);
    } else {
      NO_UNROLL for (int tile = 0, end = end_of_keys(a, own.first, GROUPS * SIDE); tile < end; tile++)
          fill_stage(ring, from.k, from.v, nullptr, tile, own.index / sharing, own.batch);
    }
  }
}

INLINE int own_row(int which) { return threadIdx.x % GROUP / 32 * 16 + which * 8 + threadIdx.x % 32 / 4; }

/* Once the whole group is done with the boxes from `box` on. The queries' gradient also needs their log-sum-exps. */
INLINE void fetch_own_rows(const owned_rows &own, const stage_ring &ring, int group, int box, f32 (&logs)[2]) {
  const barrier filled = ring.own_filled(group);
  const int first = own.first + group * SIDE;
  const tensor_map *const maps[] = {OWNS_KEYS ? &own.from.k : &own.from.q, OWNS_KEYS ? &own.from.v : &own.from.gradient,
                                    &own.from.out};
#ifdef QUERY_GRADIENT
  EACH(r, 2) logs[r] = *row_of<f32>(own.a.log_sum, own.batch, own.index, least(first + own_row(r), own.a.queries - 1));
#endif
  wait_for_group(group);
  if (threadIdx.x % GROUP) return;
  filled.arrive_expecting(OWN_BOXES * BOX_BYTES);
  EACH(i, OWN_BOXES) copy_rows(ring.own_box(group, box + i), *maps[i], first, own.index, own.batch, filled);
}

INLINE void fetch_next_rows(owned_rows next, const stage_ring &ring, int group, int box, f32 (&logs)[2]) {
  next.advance();
  if (next.locate()) fetch_own_rows(next, ring, group, box, logs);
}

/* A group's 64 by 64 matrix, as hopper.cu spreads it: element i of a thread is in its row i / 2 % 2. */
typedef f32 square[32];
typedef u32 halves[16];

INLINE int first_column() { return threadIdx.x % 4 * 2; }
INLINE constexpr int column_step(int i) { return i / 4 * 8 + i % 2; }

INLINE u32 place_of_part(int part) {
  return swizzled(threadIdx.x % GROUP / 32 * 16 + threadIdx.x % 16, 2 * part + threadIdx.x % 32 / 16);
}

INLINE void take_box(halves &to, u32 box) { EACH(part, 4) load_matrices(box + place_of_part(part), to + 4 * part); }

INLINE void round_square(halves &to, const square &from) {
  EACH(i, 16) to[i] = round_pair<T>(from[2 * i], from[2 * i + 1]);
}

/* Starts to = left right^T, of two boxes. */
INLINE void start_dots(square &to, u32 left, u32 right) {
  const u64 a = box_descriptor(left), b = box_descriptor(right);
  EACH(step, 4) start_square(to, a + 2 * step, b + 2 * step, step > 0);
  end_products();
}

/* The same from registers, which spares half of the reading of shared memory. */
INLINE void start_dots(square &to, halves &left, u32 right) {
  EACH(step, 4) start_square<0>(to, left + 4 * step, box_descriptor(right) + 2 * step, step > 0);
  end_products();
}

/* Starts to += left box. */
INLINE void start_adding(square &to, halves &left, u32 box) {
  EACH(step, 4) start_square<1>(to, left + 4 * step, box_descriptor(box) + LINE * step, true);
  end_products();
}

/* By way of shared memory, so that each row is written whole. */
INLINE void store_square(square &values, f32 low_scale, f32 high_scale, const view &to, const owned_rows &own,
                         int first, int rows) {
  u8 *const box = shared + stage_ring::RESULTS + threadIdx.x / GROUP * BOX_BYTES;
  halves rounded;
  EACH(i, 32) values[i] *= i / 2 % 2 ? high_scale : low_scale;
  round_square(rounded, values);
  __syncwarp();
  EACH(part, 4) store_matrices(shared_address(box) + place_of_part(part), rounded + 4 * part);
  __syncwarp();
  EACH(i, 4) {
    const int row = threadIdx.x % GROUP / 32 * 16 + i * 4 + threadIdx.x % 32 / 8, eighth = threadIdx.x % 8;
    const pack<u32, 4> words = *(const pack<u32, 4> *)(box + swizzled(row, eighth));
    if (first + row < rows) ((pack<u32, 4> *)row_of<T>(to, own.batch, own.index, first + row))[eighth] = words;
  }
}

/* For a thread's elements of one tile: bit i says whether the mask shows element i, and whether dropout keeps it. */
struct tile_marks {
  u32 shown, kept;
};

/* Gives the marks of a head's tiles in turn. The mask's bits are read a tile ahead. */
struct marker {
  dropout_stream stream;
  const u32 *bits;
  u32 coming;

  INLINE marker(const arguments &a, int batch, int index, int first, int tile, int end) : stream(a, batch, index) {
    if (!MASK || tile >= end) return;
    bits = mask_bits_at(a, OWNS_KEYS, batch, index, first / SIDE, tile) + threadIdx.x % GROUP;
    coming = *bits;
  }

  INLINE tile_marks next(const arguments &a, int first, int tile, bool more) {
    tile_marks marks = {coming, 0};
    if (MASK && more) coming = *(bits += mask_bits_step(a, OWNS_KEYS));
    if (DROPOUT) EACH(i, 32) {
        const int own = first + own_row(i / 2 % 2), other = tile * SIDE + first_column() + column_step(i);
        marks.kept |= (u32)stream.keeps(a, OWNS_KEYS ? other : own, OWNS_KEYS ? own : other) << i;
      }
    return marks;
  }
};

INLINE void hide_masked(square &scores, u32 shown) {
  if (MASK) EACH(i, 32) scores[i] = shown >> i & 1 ? scores[i] : -ENDLESS;
}

INLINE f32 if_kept(u32 bits, int i, f32 value) { return !DROPOUT || bits >> i & 1 ? value : 0; }

INLINE void hide_later_keys(square &scores, const arguments &a, int first, int tile) {
  const int seen_by_first = a.causal ? first + 1 + a.keys - a.queries : a.keys;
  if ((tile + 1) * SIDE <= least(seen_by_first, a.keys)) return;
  int seen[2];
  EACH(r, 2) seen[r] = least(seen_by_first + own_row(r), a.keys) - tile * SIDE - first_column();
  EACH(i, 32) if (column_step(i) >= seen[i / 2 % 2]) scores[i] = -ENDLESS;
}

INLINE void hide_earlier_queries(square &scores, const arguments &a, int first, int tile) {
  const int hidden_from_first = first - (a.keys - a.queries) - tile * SIDE;
  if (!a.causal || hidden_from_first + SIDE <= 1) return;
  EACH(i, 32) if (column_step(i) < hidden_from_first + own_row(i / 2 % 2) - first_column()) scores[i] = -ENDLESS;
}

#ifdef FORWARD
INLINE void work_on(const arguments &a, const owned_rows &own, stage_ring &ring, int group, u32 parity,
                    f32 (&logs)[2]) {
  const int first = own.first + group * SIDE, end = end_of_keys(a, first, SIDE);
  const f32 scale = a.scale * LOG2_E;
  square out = {};
  f32 tops[2] = {-ENDLESS, -ENDLESS}, totals[2] = {};
  fetch_next_rows(own, ring, group, parity ^ 1, logs);
  marker tiles(a, own.batch, own.index, first, 0, end);
  NO_UNROLL for (int tile = 0; tile < end; tile++, ring.advance()) {
    const auto [shown, kept] = tiles.next(a, first, tile, tile + 1 < end);
    square scores;
    ring.wait();
    begin_products();
    start_dots(scores, ring.own_box(group, parity), ring.box(0));
    await_products<0>();
    settle(scores);
    hide_later_keys(scores, a, first, tile);
    hide_masked(scores, shown);
    EACH(r, 2) {
      f32 top = tops[r];
      EACH(i, 32) if (i / 2 % 2 == r) top = fmaxf(top, scores[i]);
      top = max_across<1, 4>(top);
      const f32 base = top == -ENDLESS ? 0 : top, shrink = power_of_two((tops[r] - base) * scale);
      tops[r] = top;
      totals[r] *= shrink;
      EACH(i, 32) if (i / 2 % 2 == r) {
        const f32 weight = power_of_two(fmaf(scores[i], scale, -base * scale));
        totals[r] += weight;
        scores[i] = if_kept(kept, i, weight);
        out[i] *= shrink;
      }
    }
    halves weights;
    round_square(weights, scores);
    settle(out), settle(weights);
    begin_products();
    start_adding(out, weights, ring.box(1));
    await_products<0>();
    settle(out);
    ring.release();
  }
  ring.skip(end_of_keys(a, own.first, GROUPS * SIDE) - end);
  EACH(r, 2) {
    totals[r] = sum_across<1, 4>(totals[r]);
    if (first + own_row(r) < a.queries && !first_column())
      *row_of<f32>(a.log_sum, own.batch, own.index, first + own_row(r)) = log_sum_of(tops[r] * a.scale, totals[r]);
    totals[r] = inverse_of(totals[r]) * dropout_factor(a, true);
  }
  store_square(out, totals[0], totals[1], a.out, own, first, a.queries);
}
#endif

#ifndef FORWARD
/* What a backward kernel carries from tile to tile. `changes`, the gradient of the scores of the stage `before`, has
 * yet to be added to `sum`: putting that off lets every product run beside the group's own arithmetic. */
struct carried {
  square sum, value_sum, scores;
  halves changes, own[2];
  f32 facts[4];
  stage_ring before;
  bool holds;
  u32 zero;
};

template <bool MORE>
INLINE void take_tile(carried &c, const arguments &a, stage_ring &ring, int first, int tile, tile_marks marks) {
  const u32 kept = marks.kept;
  square weights, slopes;
  halves rounded;
  settle(c.changes), renew(c.own[1], c.zero);
  begin_products();
  start_dots(slopes, c.own[1], ring.box(1));
  start_adding(c.sum, c.changes, c.before.box(0));
  /* Of element i's query: its log-sum-exp (0) or its sum of out * gradient (1). */
  const f32 *const of_columns = (const f32 *)(shared + ring.FACTS + ring.stage * ROW_FACTS_BYTES) + first_column();
  const auto fact = [&](int which, int i) {
    return OWNS_KEYS ? ((const pack<f32, 2> *)(of_columns + which * SIDE))[i / 4 * 4].at[i % 2]
                     : c.facts[2 * which + i / 2 % 2];
  };
  OWNS_KEYS ? hide_earlier_queries(c.scores, a, first, tile) : hide_later_keys(c.scores, a, first, tile);
  hide_masked(c.scores, marks.shown);
  EACH(i, 32) weights[i] = power_of_two(fmaf(c.scores[i], a.scale * LOG2_E, -fact(0, i)));
  EACH(i, 16)
  rounded[i] = round_pair<T>(if_kept(kept, 2 * i, weights[2 * i]), if_kept(kept, 2 * i + 1, weights[2 * i + 1]));
  settle(weights);
  if (MORE) renew(c.own[0], c.zero);
  const stage_ring now = ring;
  ring.advance();
  if (MORE) ring.wait();
  await_products<0>();
  settle(slopes), settle(c.sum);
  if (c.holds) c.before.release();
  c.before = now, c.holds = true;
  if (OWNS_KEYS) settle(rounded);
  if (OWNS_KEYS || MORE) begin_products();
  if (MORE) start_dots(c.scores, c.own[0], ring.box(0));
  if (OWNS_KEYS) start_adding(c.value_sum, rounded, now.box(1));
  EACH(i, 32) weights[i] *= if_kept(kept, i, slopes[i] * dropout_factor(a, true)) - fact(1, i);
  round_square(c.changes, weights);
  settle(c.changes);
  await_products<0>();
  settle(c.scores);
  if (OWNS_KEYS) settle(c.value_sum);
}

INLINE void take_tiles(carried &c, const arguments &a, stage_ring &ring, int batch, int index, int first, int begin,
                       int end) {
  if (begin == end) return;
  marker tiles(a, batch, index, first, begin, end);
  renew(c.own[0], c.zero);
  ring.wait();
  begin_products();
  start_dots(c.scores, c.own[0], ring.box(0));
  await_products<0>();
  settle(c.scores);
  c.before = ring, c.holds = false;
  EACH(i, 16) c.changes[i] = 0;
  NO_UNROLL for (int tile = begin; tile < end - 1; tile++)
      take_tile<true>(c, a, ring, first, tile, tiles.next(a, first, tile, true));
  take_tile<false>(c, a, ring, first, end - 1, tiles.next(a, first, end - 1, false));
  begin_products();
  start_adding(c.sum, c.changes, c.before.box(0));
  await_products<0>();
  settle(c.sum);
  c.before.release();
}
#endif

#ifdef QUERY_GRADIENT
/* Sets the log-sum-exp and the sum of out * gradient of the thread's rows, and leaves them for the keys' kernel. A row
 * past the last gets weights of 0. */
INLINE void find_facts(carried &c, const owned_rows &own, int first, const halves &out, const f32 (&logs)[2]) {
  f32 sums[2] = {};
  EACH(i, 32) {
    const T x = {(u16)(out[i / 2] >> i % 2 * 16)}, y = {(u16)(c.own[1][i / 2] >> i % 2 * 16)};
    sums[i / 2 % 2] = fmaf(to_f32(x), to_f32(y), sums[i / 2 % 2]);
  }
  EACH(r, 2) {
    c.facts[r] = first + own_row(r) < own.a.queries ? logs[r] * LOG2_E : ENDLESS;
    c.facts[2 + r] = sum_across<1, 4>(sums[r]);
    f32 *const left = facts_of(own.a, own.batch, own.index, first / SIDE) + own_row(r);
    if (first < own.a.queries && !first_column()) left[0] = c.facts[r], left[SIDE] = c.facts[2 + r];
  }
}

INLINE void work_on(const arguments &a, const owned_rows &own, stage_ring &ring, int group, u32 parity,
                    f32 (&logs)[2]) {
  const int first = own.first + group * SIDE, end = end_of_keys(a, first, SIDE);
  carried c = {};
  halves out;
  c.zero = own.from.zero;
  EACH(i, 3) take_box(i < 2 ? c.own[i] : out, ring.own_box(group, i));
  find_facts(c, own, first, out, logs);
  fetch_next_rows(own, ring, group, 0, logs);
  take_tiles(c, a, ring, own.batch, own.index, first, 0, end);
  ring.skip(end_of_keys(a, own.first, GROUPS * SIDE) - end);
  store_square(c.sum, a.scale, a.scale, a.dq, own, first, a.queries);
}
#endif

#ifdef KEY_GRADIENTS
INLINE void work_on(const arguments &a, const owned_rows &own, stage_ring &ring, int group, u32 parity,
                    f32 (&logs)[2]) {
  const int first = own.first + group * SIDE, begin = first_of_queries(a, first), end = tiles_of(a.queries);
  const int sharing = a.heads / a.key_heads;
  carried sums = {};
  sums.zero = own.from.zero;
  EACH(i, 2) take_box(sums.own[i], ring.own_box(group, i));
  fetch_next_rows(own, ring, group, 0, logs);
  NO_UNROLL for (int index = own.index * sharing; index < (own.index + 1) * sharing; index++) {
    ring.skip(begin - first_of_queries(a, own.first));
    take_tiles(sums, a, ring, own.batch, index, first, begin, end);
  }
  store_square(sums.sum, a.scale, a.scale, a.dk, own, first, a.keys);
  store_square(sums.value_sum, dropout_factor(a, true), dropout_factor(a, true), a.dv, own, first, a.keys);
}
#endif

extern "C" __global__ void __launch_bounds__((GROUPS + 1) * GROUP, 1)
    attention_pipelined(const __grid_constant__ sources from, const __grid_constant__ arguments a) {
  /* The shuffles tell the compiler that a warp agrees on these. */
  stage_ring ring = {{0, 0}, __shfl_sync(~0u, shared_address(shared), 0)};
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (threadIdx.x == 0) {
    stage_ring each = ring;
    EACH(stage, STAGES) each.filled().start(1), each.emptied().start(4 * GROUPS), each.advance();
    EACH(group, GROUPS) ring.own_filled(group).start(1);
    publish_barriers();
  }
  __syncthreads();
  await_inputs();
  if (warp >= 4 * GROUPS) {
    shrink_registers<GROUPS == 2 ? 40 : 32>();
    if (warp == 4 * GROUPS) fill_ring(from, a, {{0, 1}, ring.base});
    return;
  }
  grow_registers<GROUPS == 2 ? 232 : 112>();
  owned_rows own = {from, a};
  f32 logs[2];
  if (own.locate()) fetch_own_rows(own, ring, warp / 4, 0, logs);
  for (u32 parity = 0; own.locate(); own.advance(), parity ^= 1) {
    ring.own_filled(warp / 4).wait(parity);
    work_on(a, own, ring, warp / 4, parity, logs);
  }
}

/* What the attention kernels share; it follows arithmetic.cu. Their memory is linear in the length, they sum in f32,
 * and they use no atomics.
 *
 * ELEMENT              the element type
 * WIDTH, VALUE_WIDTH   of a head
 * PACK                 elements of q, k, v or the result's gradient in one load
 * MASK                 0 for none, 1 for bool, 2 for f32
 * DROPOUT              whether weights are dropped
 * RANGES, CAPPED       whether each query has a range of keys, and whether scores have a soft cap; forward only
 * PAGE                 the size of a page of keys, or 0 if there is no page table; forward only */
typedef ELEMENT T;

/* A pack in whole words, so that halves are not spread over a register each while loads are in flight. */
#if PACK > 1
typedef pack<u32, 4> raw_pack;
#else
typedef T raw_pack;
#endif

struct view {
  u8 *at;
  i64 batch, head, row, column;
};

/* The views are in the order of attention_role. */
struct arguments {
  view q, k, v, mask, lengths, ranges, sinks, dropout_key, out, gradient, log_sum, dq, dk, dv, ds;
  const i32 *pages;
  i64 pages_stride;
  f32 *scratch;
  u32 *bits, *shows_any, bit_sizes[4]; /* see attention_mask.cu */
  int heads, key_heads, queries, keys, causal, wide_lengths, splits;
  u32 drop_below;
  f32 scale, kept_scale, soft_cap;
};

#define ENDLESS bit_cast<f32>(0x7f800000U)

template <class Element>
INLINE Element *row_of(const view &of, i64 batch, i64 head, i64 row) {
  return (Element *)of.at + batch * of.batch + head * of.head + row * of.row;
}

INLINE int least(int a, int b) { return a < b ? a : b; }

struct head {
  int batch, index, key_head;
  int keys; /* in use */
};

INLINE head head_of(const arguments &a, int batch, int index) {
  i64 keys = a.keys;
  if (a.lengths.at) keys = a.wide_lengths ? *row_of<i64>(a.lengths, batch, 0, 0) : *row_of<i32>(a.lengths, batch, 0, 0);
  return {batch, index, index / (a.heads / a.key_heads), (int)(keys < 0 ? 0 : keys < a.keys ? keys : a.keys)};
}

INLINE int keys_seen_by(const arguments &a, const head &h, int query) {
  return query >= a.queries ? 0 : a.causal ? h.keys - (a.queries - 1 - query) : h.keys;
}

/* The keys from `first` to before `end`; there are none if `end` is not the greater. */
struct key_range {
  int first, end;
};

INLINE key_range range_of(const arguments &a, const head &h, int query) {
  int seen = keys_seen_by(a, h, query);
  if (!RANGES || query >= a.queries) return {0, seen};
  const i32 *range = row_of<i32>(a.ranges, h.batch, 0, query);
  return {range[0], least(range[1], seen)};
}

/* The same for the queries that see a key, but for ranges. */
INLINE key_range queries_that_see(const arguments &a, const head &h, int key) {
  const int earliest = key - h.keys + a.queries;
  return {key >= h.keys ? a.queries : a.causal && earliest > 0 ? earliest : 0, a.queries};
}

/* The least range that holds those of a warp's lanes. */
INLINE key_range widest_across_warp(key_range range) {
  for (int apart = 1; apart < 32; apart *= 2) {
    range.first = least(range.first, __shfl_xor_sync(~0U, range.first, apart));
    range.end = -least(-range.end, -__shfl_xor_sync(~0U, range.end, apart));
  }
  return range;
}

/* Where a key lies in k and v. */
INLINE int row_of_key(const arguments &a, int batch, int key) {
#if PAGE
  return a.pages[batch * a.pages_stride + (u32)key / PAGE] * PAGE + (u32)key % PAGE;
#else
  return key;
#endif
}

/* Among the rows of [batch, heads, queries]. */
INLINE i64 place_of(const arguments &a, const head &h, int query) {
  return ((i64)h.batch * a.heads + h.index) * a.queries + query;
}

INLINE f32 scaled(const arguments &a, f32 dot) {
  return CAPPED ? a.soft_cap * op_tanh(dot * (a.scale / a.soft_cap)) : dot * a.scale;
}

/* The caller sees to the ranges. */
INLINE f32 score_of(const arguments &a, const head &h, int query, int key, f32 dot) {
  if (key >= keys_seen_by(a, h, query)) return -ENDLESS;
  if (MASK == 0) return scaled(a, dot);
  if (MASK == 1) return row_of<u8>(a.mask, h.batch, h.index, query)[key * a.mask.column] ? scaled(a, dot) : -ENDLESS;
  return scaled(a, dot) + row_of<f32>(a.mask, h.batch, h.index, query)[key * a.mask.column];
}

INLINE f32 sink_of(const arguments &a, const head &h) {
  return a.sinks.at ? *row_of<f32>(a.sinks, 0, h.index, 0) : -ENDLESS;
}

/* Which weights of one head dropout keeps; interface/named.h has the formula. */
struct dropout_stream {
  static const u32 STEP = 0x9e3779b9U;
  u32 low = 0, high = 0, row_step = 0;

  INLINE dropout_stream(const arguments &a, int batch, int index) {
    if (!DROPOUT) return;
    const u64 seed = op_random(*(const u64 *)a.dropout_key.at, (u64)batch * a.heads + index);
    low = (u32)seed, high = (u32)(seed >> 32), row_step = a.keys * STEP;
  }

  INLINE bool keeps(const arguments &a, u32 query, u32 key) const {
    u32 x = low + query * row_step + key * STEP;
    x = (x ^ x >> 16) * 0x21f0aaadU;
    return !DROPOUT || (x ^ x >> 15 ^ high) * 0x735a2d97U >= a.drop_below;
  }
};

INLINE f32 dropout_factor(const arguments &a, bool kept) { return !DROPOUT ? 1 : kept ? a.kept_scale : 0; }

INLINE f32 power_of_two(f32 x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return exp2f(x);
#endif
}

/* The quicker form loses more digits as x falls, which halves do not show. */
INLINE f32 exponential(f32 x) { return sizeof(T) == 2 ? power_of_two(x * 1.44269504F) : expf(x); }
/* e^(score - top), or 0 if both are -infinity. */
INLINE f32 weight_of(f32 score, f32 top) { return exponential(score - (top == -ENDLESS ? 0 : top)); }
INLINE f32 inverse_of(f32 total) { return total == 0 ? 0 : 1 / total; }
INLINE f32 log_sum_of(f32 top, f32 total) { return total == 0 ? ENDLESS : top + logf(total); }

/* With an f32 mask the log-sum-exp is kept in two terms; see interface/named.h. */
INLINE void store_log_sum(const arguments &a, f32 *place, f32 top, f32 total) {
  *place = log_sum_of(MASK == 2 ? 0 : top, total);
  if (MASK == 2) place[a.queries] = total == 0 ? 0 : top;
}

/* The term to subtract from a score before the other. */
INLINE f32 stored_top(const arguments &a, const head &h, int query) {
  return MASK == 2 && query < a.queries ? row_of<f32>(a.log_sum, h.batch, h.index, query)[a.queries] : 0;
}

/* Over the lanes of a warp whose numbers differ only in the bits from FROM to below TO. */
template <int FROM, int TO>
INLINE f32 sum_across(f32 value) {
#pragma unroll
  for (int apart = FROM; apart < TO; apart *= 2) value += __shfl_xor_sync(~0U, value, apart);
  return value;
}

template <int FROM, int TO>
INLINE f32 max_across(f32 value) {
#pragma unroll
  for (int apart = FROM; apart < TO; apart *= 2) value = fmaxf(value, __shfl_xor_sync(~0U, value, apart));
  return value;
}

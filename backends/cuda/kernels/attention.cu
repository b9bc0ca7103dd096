/* Attention with memory linear in the length, in f32 arithmetic and with no atomics. One of FORWARD, QUERY_GRADIENT,
 * KEY_GRADIENTS, DECODING and MERGING picks the kernel. It follows arithmetic.cu.
 *
 * ELEMENT              the element type
 * WIDTH, VALUE_WIDTH   of a head
 * PACK                 elements of q, k, v or the result's gradient in one load
 * DROPOUT              whether weights are dropped
 * TILE                 queries or keys that a tiled kernel holds at once: 16, 32 or 64
 * TEAM                 the threads that share a key when decoding */
typedef ELEMENT T;

struct view {
  u8 *at;
  i64 batch, head, row, column;
};

/* The views are in the order of attention_role. */
struct arguments {
  view q, k, v, mask, lengths, sinks, dropout_key, out, gradient, log_sum, dq, dk, dv;
  f32 *scratch;
  i64 heads, key_heads, queries, keys, causal, boolean_mask, wide_lengths, drop_below, splits;
  f32 scale, kept_scale;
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
  return {batch, index, index / ((int)a.heads / (int)a.key_heads), (int)(keys < 0 ? 0 : keys < a.keys ? keys : a.keys)};
}

INLINE int keys_seen_by(const arguments &a, const head &h, int query) {
  return query >= a.queries ? 0 : a.causal ? h.keys - ((int)a.queries - 1 - query) : h.keys;
}

/* Among the rows of [batch, heads, queries]. */
INLINE i64 place_of(const arguments &a, const head &h, int query) {
  return (h.batch * a.heads + h.index) * a.queries + query;
}

INLINE f32 score_of(const arguments &a, const head &h, int query, int key, f32 dot) {
  if (key >= keys_seen_by(a, h, query)) return -ENDLESS;
  if (!a.mask.at) return dot * a.scale;
  if (a.boolean_mask)
    return row_of<u8>(a.mask, h.batch, h.index, query)[key * a.mask.column] ? dot * a.scale : -ENDLESS;
  return dot * a.scale + row_of<f32>(a.mask, h.batch, h.index, query)[key * a.mask.column];
}

INLINE f32 sink_of(const arguments &a, const head &h) {
  return a.sinks.at ? *row_of<f32>(a.sinks, 0, h.index, 0) : -ENDLESS;
}

/* What dropout multiplies a weight by. */
INLINE f32 dropout_factor(const arguments &a, const head &h, int query, int key) {
  if (!DROPOUT) return 1;
  u32 bits = (u32)op_random(*(const u64 *)a.dropout_key.at, (u64)place_of(a, h, query) * a.keys + key);
  return bits >= (u32)a.drop_below ? a.kept_scale : 0;
}

/* e^(score - top), or 0 if both are -infinity. */
INLINE f32 weight_of(f32 score, f32 top) { return expf(score - (top == -ENDLESS ? 0 : top)); }
INLINE f32 inverse_of(f32 total) { return total == 0 ? 0 : 1 / total; }
INLINE f32 log_sum_of(f32 top, f32 total) { return total == 0 ? ENDLESS : top + logf(total); }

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

#if defined(FORWARD) || defined(QUERY_GRADIENT) || defined(KEY_GRADIENTS)

/* A block is 16 by 16 threads. It owns a tile of queries, or of keys, and walks over tiles of the other kind. A thread
 * has the own rows down + 16 i, and of their scores the columns across + 16 j. */
enum { THREADS = 256, SIDE = TILE / 16 };
#define DOWN ((int)threadIdx.x / 16)
#define ACROSS ((int)threadIdx.x % 16)
#define FOR_EACH(i) EACH(i, SIDE)

/* The padding spreads a column over the banks. attention.c computes the same size. */
template <int COLUMNS>
struct alignas(16) tile {
  enum { PADDED = (COLUMNS + 15) / 16 * 16 };
  f32 at[TILE][PADDED + 4];

  /* Rows from `end` on are zeros, and are not read. */
  INLINE void load(const view &from, int batch, int head_index, int first, int end) {
    const T *rows = row_of<T>(from, batch, head_index, first);
#pragma unroll 4
    for (int n = threadIdx.x * PACK; n < TILE * PADDED; n += THREADS * PACK) {
      int row = n / PADDED, column = n % PADDED;
      pack<T, PACK> values = {};
      if (first + row < end && column < COLUMNS) values = *(const pack<T, PACK> *)(rows + row * from.row + column);
#pragma unroll
      for (int e = 0; e < PACK; e++) at[row][column + e] = to_f32(values.at[e]);
    }
  }

  template <int N>
  INLINE pack<f32, N> read(int row, int column) const {
    return *(const pack<f32, N> *)&at[row][column];
  }
};

struct dots {
  f32 at[SIDE][SIDE];

  template <int COLUMNS>
  INLINE dots(const tile<COLUMNS> &own, const tile<COLUMNS> &other) : at{} {
#pragma unroll 2
    for (int column = 0; column < COLUMNS; column += 4) {
      pack<f32, 4> a[SIDE], b[SIDE];
      FOR_EACH(i) {
        a[i] = own.template read<4>(DOWN + 16 * i, column);
        b[i] = other.template read<4>(ACROSS + 16 * i, column);
      }
#pragma unroll
      for (int e = 0; e < 4; e++) FOR_EACH(i) FOR_EACH(j) at[i][j] = fmaf(a[i].at[e], b[j].at[e], at[i][j]);
    }
  }
};

/* A thread's part of the sums for the own rows. */
template <int COLUMNS>
struct sums {
  enum { COUNT = tile<COLUMNS>::PADDED / 16, RUN = COUNT % 4 == 0 ? 4 : COUNT % 2 == 0 ? 2 : 1 };
  f32 at[SIDE][COUNT];

  static INLINE int column_of(int c) { return (c / RUN * 16 + ACROSS) * RUN + c % RUN; }

  INLINE void add(const tile<TILE> &weights, const tile<COLUMNS> &other) {
#pragma unroll 2
    for (int row = 0; row < TILE; row += 4) {
      pack<f32, 4> a[SIDE];
      FOR_EACH(i) a[i] = weights.template read<4>(DOWN + 16 * i, row);
#pragma unroll
      for (int n = 0; n < 4 * COUNT; n += RUN) {
        int e = n / COUNT, c = n % COUNT;
        pack<f32, RUN> b = other.template read<RUN>(row + e, column_of(c));
#pragma unroll
        for (int r = 0; r < RUN; r++) FOR_EACH(i) at[i][c + r] = fmaf(a[i].at[e], b.at[r], at[i][c + r]);
      }
    }
  }

  INLINE void scale(int i, f32 factor) {
#pragma unroll
    for (int c = 0; c < COUNT; c++) at[i][c] *= factor;
  }

  INLINE void store(int i, f32 factor, T *row) const {
#pragma unroll
    for (int c = 0; c < COUNT; c++)
      if (column_of(c) < COLUMNS) row[column_of(c)] = from_f32<T>(at[i][c] * factor);
  }
};

/* Forward uses only those before `gradient`. */
struct tiles {
  tile<WIDTH> q, k;
  tile<VALUE_WIDTH> v;
  tile<TILE> weights;
  tile<VALUE_WIDTH> gradient;
};

/* The last queries see the most keys under a causal mask, so their blocks start first. */
struct query_tile {
  head h;
  int first, keys;

  INLINE query_tile(const arguments &a) {
    u32 count = (u32)(a.queries + TILE - 1) / TILE, heads = gridDim.x / count, index = blockIdx.x % heads;
    h = head_of(a, index / (u32)a.heads, index % (u32)a.heads);
    first = (count - 1 - blockIdx.x / heads) * TILE;
    keys = keys_seen_by(a, h, least(first + TILE, (int)a.queries) - 1);
  }
};

INLINE void load_keys(const arguments &a, const head &h, int first, tiles &s) {
  __syncthreads();
  s.k.load(a.k, h.batch, h.key_head, first, h.keys);
  s.v.load(a.v, h.batch, h.key_head, first, h.keys);
  __syncthreads();
}

#endif

#ifdef FORWARD
extern "C" __global__ void __launch_bounds__(THREADS) attention_forward(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  query_tile own(a);
  const head &h = own.h;
  s.q.load(a.q, h.batch, h.index, own.first, (int)a.queries);
  sums<VALUE_WIDTH> out = {};
  f32 top[SIDE], total[SIDE]; /* the total is of this thread's columns */
  FOR_EACH(i) top[i] = sink_of(a, h), total[i] = ACROSS == 0 ? weight_of(top[i], top[i]) : 0;

  for (int first = 0; first < own.keys; first += TILE) {
    load_keys(a, h, first, s);
    dots scores(s.q, s.k);
    FOR_EACH(i) {
      int query = own.first + DOWN + 16 * i;
      f32 highest = top[i];
      FOR_EACH(j) {
        scores.at[i][j] = score_of(a, h, query, first + ACROSS + 16 * j, scores.at[i][j]);
        highest = fmaxf(highest, scores.at[i][j]);
      }
      highest = max_across<1, 16>(highest);
      f32 fade = weight_of(top[i], highest);
      top[i] = highest, total[i] *= fade;
      out.scale(i, fade);
      FOR_EACH(j) {
        f32 weight = weight_of(scores.at[i][j], highest);
        total[i] += weight;
        s.weights.at[DOWN + 16 * i][ACROSS + 16 * j] = weight * dropout_factor(a, h, query, first + ACROSS + 16 * j);
      }
    }
    __syncthreads();
    out.add(s.weights, s.v);
  }
  FOR_EACH(i) {
    int query = own.first + DOWN + 16 * i;
    total[i] = sum_across<1, 16>(total[i]);
    if (query >= a.queries) continue;
    out.store(i, inverse_of(total[i]), row_of<T>(a.out, h.batch, h.index, query));
    if (ACROSS == 0) *row_of<f32>(a.log_sum, h.batch, h.index, query) = log_sum_of(top[i], total[i]);
  }
}
#endif

/* With the weights P, the dropout factors D and the gradient G of the result O:
 *   centre = sum(G O);  dS = P (D (G V^T) - centre);  dQ = scale dS K;  dK = scale dS^T Q;  dV = (P D)^T G.
 * The first kernel leaves the centres in scratch for the second. */
#ifdef QUERY_GRADIENT
extern "C" __global__ void __launch_bounds__(THREADS) attention_query_gradient(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  query_tile own(a);
  const head &h = own.h;
  s.q.load(a.q, h.batch, h.index, own.first, (int)a.queries);
  s.gradient.load(a.gradient, h.batch, h.index, own.first, (int)a.queries);
  s.v.load(a.out, h.batch, h.index, own.first, (int)a.queries);
  __syncthreads();
  f32 centre[SIDE], log_sum[SIDE];
  FOR_EACH(i) {
    int row = DOWN + 16 * i, query = own.first + row;
    f32 sum = 0;
    for (int c = ACROSS; c < VALUE_WIDTH; c += 16) sum = fmaf(s.gradient.at[row][c], s.v.at[row][c], sum);
    centre[i] = sum_across<1, 16>(sum);
    log_sum[i] = query < a.queries ? *row_of<f32>(a.log_sum, h.batch, h.index, query) : ENDLESS;
    if (query < a.queries && ACROSS == 0) a.scratch[place_of(a, h, query)] = centre[i];
  }

  sums<WIDTH> dq = {};
  for (int first = 0; first < own.keys; first += TILE) {
    load_keys(a, h, first, s);
    dots scores(s.q, s.k), pulls(s.gradient, s.v);
    FOR_EACH(i) FOR_EACH(j) {
      int query = own.first + DOWN + 16 * i, key = first + ACROSS + 16 * j;
      f32 weight = expf(score_of(a, h, query, key, scores.at[i][j]) - log_sum[i]);
      s.weights.at[DOWN + 16 * i][ACROSS + 16 * j] =
          weight * (dropout_factor(a, h, query, key) * pulls.at[i][j] - centre[i]);
    }
    __syncthreads();
    dq.add(s.weights, s.k);
  }
  FOR_EACH(i) {
    int query = own.first + DOWN + 16 * i;
    if (query < a.queries) dq.store(i, a.scale, row_of<T>(a.dq, h.batch, h.index, query));
  }
}
#endif

#ifdef KEY_GRADIENTS
INLINE void add_query_tile(const arguments &a, const head &h, int first_query, int first_key, tiles &s, sums<WIDTH> &dk,
                           sums<VALUE_WIDTH> &dv) {
  __syncthreads();
  s.q.load(a.q, h.batch, h.index, first_query, (int)a.queries);
  s.gradient.load(a.gradient, h.batch, h.index, first_query, (int)a.queries);
  __syncthreads();
  dots scores(s.k, s.q), pulls(s.v, s.gradient);
  FOR_EACH(j) {
    int query = first_query + ACROSS + 16 * j;
    f32 log_sum = query < a.queries ? *row_of<f32>(a.log_sum, h.batch, h.index, query) : ENDLESS;
    f32 centre = query < a.queries ? a.scratch[place_of(a, h, query)] : 0;
    FOR_EACH(i) {
      int key = first_key + DOWN + 16 * i;
      f32 weight = expf(score_of(a, h, query, key, scores.at[i][j]) - log_sum);
      f32 factor = dropout_factor(a, h, query, key);
      s.weights.at[DOWN + 16 * i][ACROSS + 16 * j] = weight * factor;
      pulls.at[i][j] = weight * (factor * pulls.at[i][j] - centre);
    }
  }
  __syncthreads();
  dv.add(s.weights, s.gradient);
  __syncthreads();
  FOR_EACH(i) FOR_EACH(j) s.weights.at[DOWN + 16 * i][ACROSS + 16 * j] = pulls.at[i][j];
  __syncthreads();
  dk.add(s.weights, s.q);
}

extern "C" __global__ void __launch_bounds__(THREADS) attention_key_gradients(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  u32 key_heads = gridDim.x / ((u32)(a.keys + TILE - 1) / TILE), index = blockIdx.x % key_heads;
  int first_key = blockIdx.x / key_heads * TILE, group = (int)a.heads / (int)a.key_heads;
  head h = head_of(a, index / (u32)a.key_heads, index % (u32)a.key_heads * group);
  load_keys(a, h, first_key, s);
  int earliest = first_key >= h.keys ? (int)a.queries : a.causal ? first_key + (int)a.queries - h.keys : 0;
  sums<WIDTH> dk = {};
  sums<VALUE_WIDTH> dv = {};
  for (int member = 0; member < group; member++, h.index++)
    for (int query = earliest < 0 ? 0 : earliest; query < a.queries; query += TILE)
      add_query_tile(a, h, query, first_key, s, dk, dv);
  FOR_EACH(i) {
    int key = first_key + DOWN + 16 * i;
    if (key >= a.keys) continue;
    dk.store(i, a.scale, row_of<T>(a.dk, h.batch, h.key_head, key));
    dv.store(i, 1, row_of<T>(a.dv, h.batch, h.key_head, key));
  }
}
#endif

#if defined(DECODING) || defined(MERGING)
/* A block takes one query. With several splits it takes a share of the keys, and leaves in scratch its top score, its
 * total and its sums, for the merging kernel. */
enum { THREADS = 512, WARPS = THREADS / 32, SHARE_SIZE = VALUE_WIDTH + 2 };

INLINE head head_of_block(const arguments &a) {
  u32 index = blockIdx.x / (u32)a.queries;
  return head_of(a, index / (u32)a.heads, index % (u32)a.heads);
}

INLINE void finish(const arguments &a, const head &h, int column, f32 top, f32 total, f32 sum) {
  int query = blockIdx.x % (u32)a.queries;
  row_of<T>(a.out, h.batch, h.index, query)[column] = from_f32<T>(sum * inverse_of(total));
  if (column == 0) *row_of<f32>(a.log_sum, h.batch, h.index, query) = log_sum_of(top, total);
}
#endif

#ifdef DECODING
/* A thread's part of a row that its team shares. */
template <int COLUMNS>
struct part {
  enum { COUNT = (COLUMNS + TEAM * PACK - 1) / (TEAM * PACK) * PACK };
  pack<T, PACK> packs[COUNT / PACK];

  static INLINE int column_of(int c) { return (c / PACK * TEAM + threadIdx.x % TEAM) * PACK + c % PACK; }
  INLINE f32 operator[](int c) const { return to_f32(packs[c / PACK].at[c % PACK]); }

  INLINE void load(const T *row, bool present) {
#pragma unroll
    for (int c = 0; c < COUNT; c += PACK) {
      packs[c / PACK] = {};
      if (present && column_of(c) < COLUMNS) packs[c / PACK] = *(const pack<T, PACK> *)(row + column_of(c));
    }
  }
};

/* One team's running softmax. */
struct progress {
  enum { AHEAD = 4, TEAMS = THREADS / TEAM, COUNT = part<VALUE_WIDTH>::COUNT };
  f32 top, total, sums[COUNT];

  INLINE void raise_top(f32 highest) {
    f32 fade = weight_of(top, highest);
    top = highest, total *= fade;
#pragma unroll
    for (int c = 0; c < COUNT; c++) sums[c] *= fade;
  }

  INLINE void add_keys(const arguments &a, const head &h, int query, const part<WIDTH> &q, int first, int end) {
    part<WIDTH> k[AHEAD];
    part<VALUE_WIDTH> v[AHEAD];
    f32 scores[AHEAD], highest = top;
#pragma unroll
    for (int n = 0, key = first; n < AHEAD; n++, key += TEAMS) {
      k[n].load(row_of<T>(a.k, h.batch, h.key_head, key), key < end);
      v[n].load(row_of<T>(a.v, h.batch, h.key_head, key), key < end);
    }
#pragma unroll
    for (int n = 0, key = first; n < AHEAD; n++, key += TEAMS) {
      f32 dot = 0;
#pragma unroll
      for (int c = 0; c < part<WIDTH>::COUNT; c++) dot = fmaf(q[c], k[n][c], dot);
      dot = sum_across<1, TEAM>(dot);
      scores[n] = key < end ? score_of(a, h, query, key, dot) : -ENDLESS;
      highest = fmaxf(highest, scores[n]);
    }
    raise_top(highest);
#pragma unroll
    for (int n = 0, key = first; n < AHEAD; n++, key += TEAMS) {
      f32 weight = weight_of(scores[n], top);
      total += weight;
      weight *= dropout_factor(a, h, query, key);
#pragma unroll
      for (int c = 0; c < COUNT; c++) sums[c] = fmaf(weight, v[n][c], sums[c]);
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) attention_decoding(const arguments a) {
  __shared__ f32 tops[WARPS], totals[WARPS], sums[WARPS][VALUE_WIDTH];
  await_inputs();
  head h = head_of_block(a);
  int query = blockIdx.x % (u32)a.queries, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  int seen = keys_seen_by(a, h, query), share = seen <= 0 ? 0 : (seen + (int)a.splits - 1) / (int)a.splits;
  int begin = blockIdx.y * share, end = least(begin + share, seen);
  part<WIDTH> q;
  q.load(row_of<T>(a.q, h.batch, h.index, query), true);
  progress own = {blockIdx.y == 0 && threadIdx.x < TEAM ? sink_of(a, h) : -ENDLESS};
  own.total = weight_of(own.top, own.top);
  for (int first = begin; first < end; first += progress::AHEAD * progress::TEAMS)
    own.add_keys(a, h, query, q, first + threadIdx.x / TEAM, end);

  own.raise_top(max_across<TEAM, 32>(own.top));
  own.total = sum_across<TEAM, 32>(own.total);
  if (lane == 0) tops[warp] = own.top, totals[warp] = own.total;
#pragma unroll
  for (int c = 0; c < progress::COUNT; c++) {
    f32 sum = sum_across<TEAM, 32>(own.sums[c]);
    int column = part<VALUE_WIDTH>::column_of(c);
    if (lane < TEAM && column < VALUE_WIDTH) sums[warp][column] = sum;
  }
  __syncthreads();
  for (int column = threadIdx.x; column < VALUE_WIDTH; column += THREADS) {
    f32 top = -ENDLESS, total = 0, sum = 0;
    for (int w = 0; w < WARPS; w++) top = fmaxf(top, tops[w]);
    for (int w = 0; w < WARPS; w++) {
      f32 fade = weight_of(tops[w], top);
      total = fmaf(totals[w], fade, total), sum = fmaf(sums[w][column], fade, sum);
    }
    if (a.splits == 1) {
      finish(a, h, column, top, total, sum);
    } else {
      f32 *mine = a.scratch + (blockIdx.x * a.splits + blockIdx.y) * SHARE_SIZE;
      mine[2 + column] = sum;
      if (column == 0) mine[0] = top, mine[1] = total;
    }
  }
}
#endif

#ifdef MERGING
extern "C" __global__ void __launch_bounds__(THREADS) attention_merging(const arguments a) {
  await_inputs();
  const f32 *begin = a.scratch + blockIdx.x * a.splits * SHARE_SIZE, *end = begin + a.splits * SHARE_SIZE;
  for (int column = threadIdx.x; column < VALUE_WIDTH; column += THREADS) {
    f32 top = -ENDLESS, total = 0, sum = 0;
    for (const f32 *share = begin; share < end; share += SHARE_SIZE) top = fmaxf(top, share[0]);
    for (const f32 *share = begin; share < end; share += SHARE_SIZE) {
      f32 fade = weight_of(share[0], top);
      total = fmaf(share[1], fade, total), sum = fmaf(share[2 + column], fade, sum);
    }
    finish(a, head_of_block(a), column, top, total, sum);
  }
}
#endif

/* Attention for a few queries; it follows attention.cu. DECODING or MERGING picks the kernel, and TEAM threads share a
 * key.
 *
 * A block takes one query. With several splits it takes a share of the keys, and leaves in scratch its top score, its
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
      weight *= dropout_factor(a, is_kept(a, h, query, key));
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
  int seen = keys_seen_by(a, h, query), share = seen <= 0 ? 0 : (seen + a.splits - 1) / a.splits;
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
      f32 *mine = a.scratch + ((i64)blockIdx.x * a.splits + blockIdx.y) * SHARE_SIZE;
      mine[2 + column] = sum;
      if (column == 0) mine[0] = top, mine[1] = total;
    }
  }
}
#endif

#ifdef MERGING
extern "C" __global__ void __launch_bounds__(THREADS) attention_merging(const arguments a) {
  await_inputs();
  const f32 *begin = a.scratch + (i64)blockIdx.x * a.splits * SHARE_SIZE, *end = begin + a.splits * SHARE_SIZE;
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

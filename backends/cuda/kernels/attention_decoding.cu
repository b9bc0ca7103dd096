/* Attention for a few queries; it follows attention.cu. DECODING or MERGING picks the kernel, and TEAM threads share a
 * key.
 *
 * A block takes one query. With several splits it takes a share of the keys, and leaves in scratch its top score, its
 * total and its sums, for the merging kernel. */
enum { THREADS = 512, WARPS = THREADS / 32, SHARE_SIZE = VALUE_WIDTH + 2 };

static_assert(VALUE_WIDTH <= THREADS, "a thread finishes one column");

INLINE head head_of_block(const arguments &a) {
  u32 index = blockIdx.x / (u32)a.queries;
  return head_of(a, index / (u32)a.heads, index % (u32)a.heads);
}

INLINE T *result_row(const arguments &a, const head &h) {
  return row_of<T>(a.out, h.batch, h.index, blockIdx.x % (u32)a.queries);
}

INLINE f32 *log_sum_place(const arguments &a, const head &h) {
  return row_of<f32>(a.log_sum, h.batch, h.index, blockIdx.x % (u32)a.queries);
}

#ifdef DECODING
/* Keeps the compiler from putting off the computation of an address until its use. */
template <class Item>
INLINE Item *computed_now(Item *address) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

/* A thread's part of a row that its team shares. */
template <int COLUMNS>
struct part {
  enum { COUNT = (COLUMNS + TEAM * PACK - 1) / (TEAM * PACK) * PACK };
  raw_pack packs[COUNT / PACK];

  static INLINE int column_of(int c) { return (c / PACK * TEAM + threadIdx.x % TEAM) * PACK + c % PACK; }
  INLINE f32 operator[](int c) const { return to_f32(bit_cast<pack<T, PACK>>(packs[c / PACK]).at[c % PACK]); }

  /* `first` is the thread's own first column. */
  INLINE void load(const T *first, bool present) {
    EACH(p, COUNT / PACK) {
      packs[p] = {};
      if (present && column_of(p * PACK) < COLUMNS) packs[p] = *(const raw_pack *)(first + p * TEAM * PACK);
    }
  }
};

/* In a round, a warp takes WARP_KEYS neighbouring keys, so that with few keys few warps have anything to do. */
enum { AHEAD = 4, WARP_TEAMS = 32 / TEAM, WARP_KEYS = AHEAD * WARP_TEAMS, ROUND = WARPS * WARP_KEYS };

/* A team's place among its block's share of the keys. */
struct cursor {
  int key, end;
  int batch;
  const T *k, *v; /* at `key`, or with pages at row 0 */

  INLINE cursor(const arguments &a, const head &h, int query) : batch(h.batch) {
    key_range seen = range_of(a, h, query);
    int share = seen.end <= seen.first ? 0 : (seen.end - seen.first + a.splits - 1) / a.splits;
    key = seen.first + blockIdx.y * share + threadIdx.x / 32 * WARP_KEYS + threadIdx.x % 32 / TEAM;
    end = least(seen.first + (blockIdx.y + 1) * share, seen.end);
    k = row_of<T>(a.k, h.batch, h.key_head, PAGE ? 0 : key) + part<WIDTH>::column_of(0);
    v = row_of<T>(a.v, h.batch, h.key_head, PAGE ? 0 : key) + part<VALUE_WIDTH>::column_of(0);
  }

  INLINE bool warp_has_keys() const { return __any_sync(~0U, has(0)); }
  INLINE bool has(int n) const { return key + n * WARP_TEAMS < end; }
  INLINE int rows_to(const arguments &a, int n) const {
    return !PAGE ? n * WARP_TEAMS : has(n) ? row_of_key(a, batch, key + n * WARP_TEAMS) : 0;
  }
  INLINE const T *k_of(const arguments &a, int n) const { return k + rows_to(a, n) * a.k.row; }
  INLINE const T *v_of(const arguments &a, int n) const { return v + rows_to(a, n) * a.v.row; }
  INLINE void advance(const arguments &a) {
    key += ROUND;
    if (!PAGE) k += ROUND * a.k.row, v += ROUND * a.v.row;
  }
};

struct round_of_keys {
  part<WIDTH> k[AHEAD];
  part<VALUE_WIDTH> v[AHEAD];

  INLINE void load(const arguments &a, const cursor &at) {
    EACH(n, AHEAD) k[n].load(at.k_of(a, n), at.has(n));
    EACH(n, AHEAD) v[n].load(at.v_of(a, n), at.has(n));
  }
};

/* One team's running softmax. A warp's teams have the same top. */
struct progress {
  enum { COUNT = part<VALUE_WIDTH>::COUNT };
  f32 top, total, sums[COUNT];

  INLINE void add_keys(const arguments &a, const head &h, int query, const part<WIDTH> &q, const round_of_keys &rows,
                       const cursor &at) {
    f32 scores[AHEAD], highest = top;
    EACH(n, AHEAD) {
      f32 dot = 0;
      EACH(c, part<WIDTH>::COUNT) dot = fmaf(q[c], rows.k[n][c], dot);
      dot = sum_across<1, TEAM>(dot);
      scores[n] = !at.has(n) ? -ENDLESS : MASK ? score_of(a, h, query, at.key + n * WARP_TEAMS, dot) : scaled(a, dot);
      highest = fmaxf(highest, scores[n]);
    }
    highest = max_across<TEAM, 32>(highest);
    f32 fade = weight_of(top, highest);
    top = highest, total *= fade;
    EACH(c, COUNT) sums[c] *= fade;
    EACH(n, AHEAD) {
      f32 weight = weight_of(scores[n], top);
      total += weight;
      weight *= dropout_factor(a, dropout_stream(a, h.batch, h.index).keeps(a, query, at.key + n * WARP_TEAMS));
      EACH(c, COUNT) sums[c] = fmaf(weight, rows.v[n][c], sums[c]);
    }
  }
};

struct of_warps {
  f32 tops[WARPS], totals[WARPS], sums[WARPS][VALUE_WIDTH];

  INLINE void post(const progress &own) {
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    f32 total = sum_across<TEAM, 32>(own.total);
    if (lane == 0) tops[warp] = own.top, totals[warp] = total;
    EACH(c, progress::COUNT) {
      f32 sum = sum_across<TEAM, 32>(own.sums[c]);
      if (lane < TEAM && part<VALUE_WIDTH>::column_of(c) < VALUE_WIDTH)
        sums[warp][part<VALUE_WIDTH>::column_of(c)] = sum;
    }
  }

  /* What a warp with no keys would post. */
  INLINE void clear() {
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (lane == 0) tops[warp] = -ENDLESS, totals[warp] = 0;
    for (int column = lane; column < VALUE_WIDTH; column += 32) sums[warp][column] = 0;
    __syncwarp();
  }
};

/* The low word of the batch's key length. It is read past the first-level cache, which could keep a stale one. */
INLINE int keys_in_use(const arguments &a, const volatile i32 *length) {
  int keys = a.lengths.at ? *length : a.keys;
  return keys < 0 ? 0 : least(keys, a.keys);
}

/* With a short cache the time goes to the instructions after await_inputs(), so all that can comes before it. The key
 * length may not be written by then, but it nearly always is: what is there serves as a guess. Ranges and pages
 * are not guessed. */
extern "C" __global__ void __launch_bounds__(THREADS) attention_decoding(const arguments a) {
  __shared__ of_warps shared;
  constexpr bool GUESSES = !RANGES && !PAGE;
  if (!GUESSES) await_inputs();
  const int query = blockIdx.x % (u32)a.queries, lane = threadIdx.x % 32, column = threadIdx.x;
  arguments unlimited = a;
  unlimited.lengths.at = nullptr;
  head h = head_of_block(unlimited);
  const i32 *length = (const i32 *)a.lengths.at + (h.batch * a.lengths.batch << a.wide_lengths);
  h.keys = keys_in_use(a, length);
  cursor at(a, h, query);
  EACH(n, AHEAD) {
    if (GUESSES && at.has(n) && part<WIDTH>::column_of(0) < WIDTH) prefetch(at.k_of(a, n));
    if (GUESSES && at.has(n) && part<VALUE_WIDTH>::column_of(0) < VALUE_WIDTH) prefetch(at.v_of(a, n));
  }
  const T *q_at = computed_now(row_of<T>(a.q, h.batch, h.index, query) + part<WIDTH>::column_of(0));
  T *out = computed_now(result_row(a, h) + column);
  f32 *log_sum = computed_now(log_sum_place(a, h));
  shared.clear();
  if (GUESSES) await_inputs();

  int keys = GUESSES ? keys_in_use(a, length) : h.keys;
  part<WIDTH> q;
  round_of_keys rows;
  q.load(q_at, true);
  if (at.warp_has_keys()) rows.load(a, at);
  if (keys != h.keys) {
    h.keys = keys;
    at = cursor(a, h, query);
    rows.load(a, at);
  }
  if (at.warp_has_keys()) {
    progress own = {-ENDLESS};
    for (;;) {
      own.add_keys(a, h, query, q, rows, at);
      at.advance(a);
      if (!at.warp_has_keys()) break;
      rows.load(a, at);
    }
    shared.post(own);
  }
  __syncthreads();

  /* A thread finishes one column, and the last also the totals. A lane speaks for a warp, and one more for the sink. */
  if (!__any_sync(~0U, column < VALUE_WIDTH || column == THREADS - 1)) return;
  f32 own_top = lane < WARPS ? shared.tops[lane] : lane == WARPS && blockIdx.y == 0 ? sink_of(a, h) : -ENDLESS;
  f32 top = max_across<1, 32>(own_top), fade = weight_of(own_top, top), sum = 0;
  f32 total = sum_across<1, 32>(lane < WARPS ? shared.totals[lane] * fade : fade);
  EACH(w, WARPS) sum = fmaf(shared.sums[w][column < VALUE_WIDTH ? column : 0], __shfl_sync(~0U, fade, w), sum);
  if (a.splits == 1) {
    if (column < VALUE_WIDTH) *out = from_f32<T>(sum * inverse_of(total));
    if (column == THREADS - 1) store_log_sum(a, log_sum, top, total);
  } else {
    f32 *mine = a.scratch + ((i64)blockIdx.x * a.splits + blockIdx.y) * SHARE_SIZE;
    if (column < VALUE_WIDTH) mine[2 + column] = sum;
    if (column == THREADS - 1) mine[0] = top, mine[1] = total;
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
    result_row(a, head_of_block(a))[column] = from_f32<T>(sum * inverse_of(total));
    if (column == 0) store_log_sum(a, log_sum_place(a, head_of_block(a)), top, total);
  }
}
#endif

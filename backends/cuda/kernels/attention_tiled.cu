/* Tiled attention; it follows attention.cu, attention_mask.cu and one of tiles_f32.cu and tiles_half.cu. FORWARD,
 * QUERY_GRADIENT or KEY_GRADIENTS picks the kernel, and with SCORES the second also stores the gradient of the scores.
 *
 * A block owns a tile of queries, or of keys, and walks over tiles of the other kind. Of the `dots` of two tiles' rows
 * a thread has OWN by OTHERS, and of the `sums` for the own rows OWN by COUNT. SHARING neighbours have the same own
 * rows. Each tile is loaded while the block works on another.
 */

const bool HAS_BITS = MASK == 1 && TENSOR_CORES; /* as in attention_mask.cu */

/* Forward uses only those before `gradient`. */
struct tiles {
  tile<WIDTH> q, k;
  tile<VALUE_WIDTH> v;
  relay between;
  tile<VALUE_WIDTH> gradient;
};

/* Starts to fill a tile from `rows`, which for keys may lie in pages. Rows from `end` on are zeros, and are not read.
 * The tile is whole after await_tiles(). */
template <bool PAGED, int COLUMNS>
INLINE void start_loading(tile<COLUMNS> &to, const arguments &a, int batch, const T *rows, i64 stride, int first,
                          int end) {
  enum { PADDED = tile<COLUMNS>::PADDED, ROUND = THREADS * PACK, STEPS = (TILE * PADDED + ROUND - 1) / ROUND };
  enum { AT_ONCE = STEPS < 8 ? STEPS : 8 };
  constexpr bool DIRECT = COPIES_LATER && PACK > 1 && sizeof(to.at[0][0]) == sizeof(T);
  const int own_row = threadIdx.x * PACK / PADDED, own_column = threadIdx.x * PACK % PADDED;
  const T *const own = rows + (PAGED ? 0 : (first + own_row) * stride);
  /* Mostly a round is whole rows, and then a thread keeps its column. */
  const auto rows_down = [&](int n) {
    return ROUND % PADDED ? (own_column + n * ROUND) / PADDED : n * (ROUND / PADDED);
  };
  const auto column_of = [&](int n) { return ROUND % PADDED ? (own_column + n * ROUND) % PADDED : own_column; };
  for (int step = 0; step < STEPS; step += AT_ONCE) {
    raw_pack values[AT_ONCE] = {};
    EACH(n, AT_ONCE) {
      const int row = own_row + rows_down(step + n), column = column_of(step + n);
      const bool inside = (STEPS * ROUND == TILE * PADDED && STEPS % AT_ONCE == 0) || row < TILE;
      const bool present = inside && first + row < end && (COLUMNS == PADDED || column < COLUMNS);
      const int down = !PAGED ? rows_down(step + n) : present ? row_of_key(a, batch, first + row) : 0;
      const T *const from = own + column + down * stride;
      if (DIRECT && inside) copy_later(&to.at[row][column], from, present);
      if (!DIRECT && present) values[n] = *(const raw_pack *)from;
    }
    if (!DIRECT) EACH(n, AT_ONCE) {
        const int row = own_row + rows_down(step + n);
        if (row < TILE) to.write(row, column_of(step + n), bit_cast<pack<T, PACK>>(values[n]));
      }
  }
}

/* It also sees to it that all threads are done with the tiles that are not being loaded. */
INLINE void await_tiles() {
  await_copies();
  __syncthreads();
}

template <int COLUMNS>
INLINE void load_keys(tile<COLUMNS> &to, const arguments &a, const view &from, const head &h, int first) {
  start_loading<PAGE != 0>(to, a, h.batch, row_of<T>(from, PAGE ? 0 : h.batch, h.key_head, 0), from.row, first, h.keys);
}

template <int COLUMNS>
INLINE void load_queries(tile<COLUMNS> &to, const arguments &a, const view &from, const head &h, int first) {
  start_loading<false>(to, a, h.batch, row_of<T>(from, h.batch, h.index, 0), from.row, first, a.queries);
}

template <int COLUMNS>
INLINE void store(const sums<COLUMNS> &from, int i, f32 factor, T *row) {
  enum { RUN = sums<COLUMNS>::STORED_TOGETHER };
  EACH(run, sums<COLUMNS>::COUNT / RUN) {
    pack<T, RUN> values;
    EACH(e, RUN) values.at[e] = from_f32<T>(from.at[i][run * RUN + e] * factor);
    if (from.column_of(run * RUN) < COLUMNS) *(pack<T, RUN> *)(row + from.column_of(run * RUN)) = values;
  }
}

/* What hides, shifts and drops a thread's scores in one pair of tiles. It is made before the tiles have come, so that
 * its loads run beside theirs. */
template <bool OWNS_KEYS>
struct marks {
  int begin[OWN], end[OWN]; /* of the rows that an own row sees, counted from the thread's first other row */
  u32 shown = 0, kept = 0;
  f32 added[MASK == 2 ? OWN : 1][OTHERS];

  static INLINE int step_of(int j) { return other_row(j) - other_row(0); }
  INLINE bool is_in_range(int i, int j) const {
    return (!(OWNS_KEYS || RANGES) || step_of(j) >= begin[i]) && step_of(j) < end[i];
  }

  INLINE marks(const arguments &a, const head &h, int first_own, int first_other) {
    const dropout_stream stream(a, h.batch, h.index);
    const int other = first_other + other_row(0);
    const i64 own_stride = OWNS_KEYS ? a.mask.column : a.mask.row, stride = OWNS_KEYS ? a.mask.row : a.mask.column;
    if (HAS_BITS)
      shown = mask_bits_at(a, OWNS_KEYS, h.batch, h.index, first_own / TILE, first_other / TILE)[threadIdx.x];
    EACH(i, OWN) {
      const int own = first_own + own_row(i);
      const key_range seen = OWNS_KEYS ? queries_that_see(a, h, own) : range_of(a, h, own);
      const i64 place = h.batch * a.mask.batch + h.index * a.mask.head + own * own_stride + other * stride;
      begin[i] = seen.first - other, end[i] = seen.end - other;
      EACH(j, OTHERS) {
        const i64 at = is_in_range(i, j) ? place + step_of(j) * stride : 0;
        if (MASK == 2) added[i][j] = ((const f32 *)a.mask.at)[at];
        if (MASK == 1 && !HAS_BITS) shown |= (u32)(a.mask.at[at] != 0) << bit_of(i, j);
        const int query = OWNS_KEYS ? other + step_of(j) : own, key = OWNS_KEYS ? own : other + step_of(j);
        if (DROPOUT) kept |= (u32)stream.keeps(a, query, key) << bit_of(i, j);
      }
    }
  }

  INLINE f32 score(const arguments &a, int i, int j, f32 dot) const {
    const bool counts = is_in_range(i, j) && (MASK != 1 || shown >> bit_of(i, j) & 1);
    return !counts ? -ENDLESS : MASK == 2 ? scaled(a, dot) + added[i][j] : scaled(a, dot);
  }

  /* What dropout multiplies a weight by. */
  INLINE f32 factor(const arguments &a, int i, int j) const { return dropout_factor(a, kept >> bit_of(i, j) & 1); }
};

/* Leaves out the tiles at both ends of a range that the mask's bits hide. With bits, the range then starts on a tile.
 */
INLINE key_range trimmed(key_range range, const arguments &a, bool owns_keys, const head &h, int first_own) {
  if (!HAS_BITS || range.first >= range.end) return range;
  key_range found = {range.end, 0};
  for (int tile = range.first / TILE + threadIdx.x % 32; tile * TILE < range.end; tile += 32)
    if (mask_shows_any(a, owns_keys, h.batch, h.index, first_own / TILE, tile))
      found = {least(found.first, tile * TILE), least((tile + 1) * TILE, range.end)};
  return widest_across_warp(found);
}

INLINE bool leads_its_rows() { return threadIdx.x % SHARING == 0; }

/* The last queries see the most keys under a causal mask, so their blocks start first. */
struct query_tile {
  head h;
  int first, keys;

  INLINE query_tile(const arguments &a) {
    u32 count = (a.queries + TILE - 1) / TILE, heads = gridDim.x / count, index = blockIdx.x % heads;
    h = head_of(a, index / a.heads, index % a.heads);
    first = (count - 1 - blockIdx.x / heads) * TILE;
    keys = keys_seen_by(a, h, least(first + TILE, a.queries) - 1);
  }
};

#ifdef FORWARD
/* The least range that holds those of a tile's queries. Each warp works it out. */
INLINE key_range range_of_tile(const arguments &a, const query_tile &own) {
  if (!RANGES) return {0, own.keys};
  key_range all = {a.keys, 0};
  for (int row = threadIdx.x % 32; row < TILE; row += 32) {
    key_range one = range_of(a, own.h, own.first + row);
    if (one.first < one.end) all = {least(all.first, one.first), -least(-all.end, -one.end)};
  }
  return widest_across_warp(all);
}

extern "C" __global__ void __launch_bounds__(THREADS, TENSOR_CORES ? 3 : 1) attention_forward(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  await_inputs();
  query_tile own(a);
  const head &h = own.h;
  load_queries(s.q, a, a.q, h, own.first);
  const key_range all = trimmed(range_of_tile(a, own), a, false, h, own.first);
  if (all.first < all.end) load_keys(s.k, a, a.k, h, all.first);
  sums<VALUE_WIDTH> out = {};
  f32 top[OWN], total[OWN]; /* the total is of this thread's keys */
  EACH(i, OWN) top[i] = sink_of(a, h), total[i] = leads_its_rows() ? weight_of(top[i], top[i]) : 0;

  for (int first = all.first; first < all.end; first += TILE) {
    const marks<false> marked(a, h, own.first, first);
    await_tiles();
    load_keys(s.v, a, a.v, h, first);
    dots scores(s.q, s.k);
    EACH(i, OWN) {
      f32 highest = top[i];
      EACH(j, OTHERS) highest = fmaxf(highest, scores.at[i][j] = marked.score(a, i, j, scores.at[i][j]));
      highest = max_across<1, SHARING>(highest);
      f32 fade = weight_of(top[i], highest);
      top[i] = highest, total[i] *= fade;
      EACH(c, sums<VALUE_WIDTH>::COUNT) out.at[i][c] *= fade;
      EACH(j, OTHERS) {
        f32 weight = weight_of(scores.at[i][j], highest);
        total[i] += weight;
        scores.at[i][j] = weight * marked.factor(a, i, j);
      }
    }
    await_tiles();
    if (first + TILE < all.end) load_keys(s.k, a, a.k, h, first + TILE);
    out.add(scores, s.v, s.between);
  }
  await_copies();
  EACH(i, OWN) total[i] = sum_across<1, SHARING>(total[i]);
  EACH(i, OWN) {
    int query = own.first + own_row(i);
    if (query >= a.queries) continue;
    store(out, i, inverse_of(total[i]), row_of<T>(a.out, h.batch, h.index, query));
    if (leads_its_rows()) store_log_sum(a, row_of<f32>(a.log_sum, h.batch, h.index, query), top[i], total[i]);
  }
}
#endif

/* With the weights P, the dropout factors D and the gradient G of the result O:
 *   centre = sum(G O);  dS = P (D (G V^T) - centre);  dQ = scale dS K;  dK = scale dS^T Q;  dV = (P D)^T G.
 * The first kernel leaves the centres in scratch for the second. */
#ifdef QUERY_GRADIENT
INLINE void store_scores(const arguments &a, const head &h, int first_query, int first_key, const dots &changes) {
  enum { RUN = TENSOR_CORES ? 2 : 1 };
  const bool aligned = ((u64)a.ds.at / sizeof(T) | a.ds.batch | a.ds.head | a.ds.row | a.keys) % RUN == 0;
  EACH(i, OWN) EACH(run, OTHERS / RUN) {
    const int query = first_query + own_row(i), key = first_key + other_row(run * RUN);
    T *const place = row_of<T>(a.ds, h.batch, h.index, query) + key;
    pack<T, RUN> values;
    EACH(e, RUN) values.at[e] = from_f32<T>(changes.at[i][run * RUN + e]);
    if (query >= a.queries || key >= a.keys) continue;
    if (aligned)
      *(pack<T, RUN> *)place = values;
    else
      EACH(e, RUN) if (key + e < a.keys) place[e] = values.at[e];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) attention_query_gradient(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  await_inputs();
  query_tile own(a);
  const head &h = own.h;
  load_queries(s.q, a, a.q, h, own.first);
  load_queries(s.gradient, a, a.gradient, h, own.first);
  load_queries(s.v, a, a.out, h, own.first);
  const key_range all = trimmed({0, SCORES ? a.keys : own.keys}, a, false, h, own.first);
  await_tiles();
  f32 centre[OWN], top[OWN], log_sum[OWN];
  EACH(i, OWN) {
    int row = own_row(i), query = own.first + row;
    f32 sum = 0;
    for (int c = threadIdx.x % SHARING; c < VALUE_WIDTH; c += SHARING)
      sum = fmaf(to_f32(s.gradient.at[row][c]), to_f32(s.v.at[row][c]), sum);
    centre[i] = sum_across<1, SHARING>(sum);
    top[i] = stored_top(a, h, query);
    log_sum[i] = query < a.queries ? *row_of<f32>(a.log_sum, h.batch, h.index, query) : ENDLESS;
    if (query < a.queries && leads_its_rows()) a.scratch[place_of(a, h, query)] = centre[i];
  }

  __syncthreads();
  if (all.first < all.end) load_keys(s.v, a, a.v, h, all.first);
  sums<WIDTH> dq = {};
  for (int first = all.first; first < all.end; first += TILE) {
    const marks<false> marked(a, h, own.first, first);
    await_tiles();
    load_keys(s.k, a, a.k, h, first);
    dots pulls(s.gradient, s.v);
    await_tiles();
    if (first + TILE < all.end) load_keys(s.v, a, a.v, h, first + TILE);
    dots scores(s.q, s.k);
    EACH(i, OWN) EACH(j, OTHERS) {
      f32 weight = exponential(marked.score(a, i, j, scores.at[i][j]) - top[i] - log_sum[i]);
      pulls.at[i][j] = weight * (marked.factor(a, i, j) * pulls.at[i][j] - centre[i]);
    }
    if (SCORES) store_scores(a, h, own.first, first, pulls);
    dq.add(pulls, s.k, s.between);
  }
  EACH(i, OWN) {
    int query = own.first + own_row(i);
    if (query < a.queries) store(dq, i, a.scale, row_of<T>(a.dq, h.batch, h.index, query));
  }
}
#endif

#ifdef KEY_GRADIENTS
/* What the first kernel has left of the queries of a tile. The first threads have one query each. */
struct query_facts {
  f32 top, log_sum, centre;

  INLINE query_facts(const arguments &a, const head &h, int first) : top(0), log_sum(ENDLESS), centre(0) {
    const int query = first + threadIdx.x;
    if (threadIdx.x >= TILE || query >= a.queries) return;
    top = stored_top(a, h, query), log_sum = *row_of<f32>(a.log_sum, h.batch, h.index, query);
    centre = a.scratch[place_of(a, h, query)];
  }
};

INLINE void add_head(const arguments &a, const head &h, int first_key, tiles &s, sums<WIDTH> &dk,
                     sums<VALUE_WIDTH> &dv) {
  __shared__ f32 tops[MASK == 2 ? TILE : 1], log_sums[TILE], centres[TILE];
  const key_range all = trimmed(queries_that_see(a, h, first_key), a, true, h, first_key);
  if (all.first >= all.end) return;
  load_queries(s.q, a, a.q, h, all.first);
  query_facts facts(a, h, all.first);
  for (int first = all.first; first < all.end; first += TILE) {
    const marks<true> marked(a, h, first_key, first);
    if (threadIdx.x < TILE) {
      if (MASK == 2) tops[threadIdx.x] = facts.top;
      log_sums[threadIdx.x] = facts.log_sum, centres[threadIdx.x] = facts.centre;
    }
    await_tiles();
    load_queries(s.gradient, a, a.gradient, h, first);
    dots weights(s.k, s.q);
    EACH(j, OTHERS) EACH(i, OWN) {
      const f32 top = MASK == 2 ? tops[other_row(j)] : 0;
      weights.at[i][j] = exponential(marked.score(a, i, j, weights.at[i][j]) - top - log_sums[other_row(j)]);
    }
    await_tiles();
    dots pulls(s.v, s.gradient);
    EACH(j, OTHERS) EACH(i, OWN) {
      pulls.at[i][j] = weights.at[i][j] * (marked.factor(a, i, j) * pulls.at[i][j] - centres[other_row(j)]);
      weights.at[i][j] *= marked.factor(a, i, j);
    }
    dk.add(pulls, s.q, s.between);
    __syncthreads();
    if (first + TILE < all.end) {
      load_queries(s.q, a, a.q, h, first + TILE);
      facts = query_facts(a, h, first + TILE);
    }
    dv.add(weights, s.gradient, s.between);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) attention_key_gradients(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  await_inputs();
  u32 key_heads = gridDim.x / ((a.keys + TILE - 1) / TILE), index = blockIdx.x % key_heads;
  int first_key = blockIdx.x / key_heads * TILE, group = a.heads / a.key_heads;
  head h = head_of(a, index / a.key_heads, index % a.key_heads * group);
  load_keys(s.k, a, a.k, h, first_key);
  load_keys(s.v, a, a.v, h, first_key);
  sums<WIDTH> dk = {};
  sums<VALUE_WIDTH> dv = {};
  NO_UNROLL for (int member = 0; member < group; member++, h.index++) add_head(a, h, first_key, s, dk, dv);
  await_copies();
  EACH(i, OWN) {
    int key = first_key + own_row(i);
    if (key >= a.keys) continue;
    store(dk, i, a.scale, row_of<T>(a.dk, h.batch, h.key_head, key));
    store(dv, i, 1, row_of<T>(a.dv, h.batch, h.key_head, key));
  }
}
#endif

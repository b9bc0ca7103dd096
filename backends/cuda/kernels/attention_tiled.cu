/* Tiled attention; it follows attention.cu and one of tiles_f32.cu and tiles_half.cu. FORWARD, QUERY_GRADIENT or
 * KEY_GRADIENTS picks the kernel.
 *
 * A block owns a tile of queries, or of keys, and walks over tiles of the other kind. Of the `dots` of two tiles' rows
 * a thread has OWN by OTHERS, and of the `sums` for the own rows OWN by COUNT. SHARING neighbours have the same own
 * rows.
 */

/* Forward uses only those before `gradient`. */
struct tiles {
  tile<WIDTH> q, k;
  tile<VALUE_WIDTH> v;
  relay between;
  tile<VALUE_WIDTH> gradient;
};

/* Rows from `end` on are zeros, and are not read. */
template <int COLUMNS>
INLINE void load(tile<COLUMNS> &to, const view &from, int batch, int head_index, int first, int end) {
  enum { PADDED = tile<COLUMNS>::PADDED, STEPS = (TILE * PADDED + THREADS * PACK - 1) / (THREADS * PACK) };
  const T *rows = row_of<T>(from, batch, head_index, first);
#pragma unroll 4
  for (int step = 0; step < STEPS; step++) {
    int place = (step * THREADS + threadIdx.x) * PACK, row = place / PADDED, column = place % PADDED;
    pack<T, PACK> values = {};
    if (row < TILE && first + row < end && column < COLUMNS)
      values = *(const pack<T, PACK> *)(rows + row * from.row + column);
    if (row < TILE) to.write(row, column, values);
  }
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

/* The same through the page table. All the loads are issued before the first is stored. */
template <int COLUMNS>
struct paged_rows {
  enum { PADDED = tile<COLUMNS>::PADDED, STEPS = (TILE * PADDED + THREADS * PACK - 1) / (THREADS * PACK) };
  enum { AT_ONCE = STEPS < 8 ? STEPS : 8 };

  static INLINE void load(tile<COLUMNS> &to, const arguments &a, const view &from, const head &h, int first) {
    const T *rows = row_of<T>(from, 0, h.key_head, 0);
    for (int step = 0; step < STEPS; step += AT_ONCE) {
      raw_pack values[AT_ONCE];
      EACH(n, AT_ONCE) {
        int place = ((step + n) * THREADS + threadIdx.x) * PACK, row = place / PADDED, column = place % PADDED;
        values[n] = {};
        if (row < TILE && first + row < h.keys && column < COLUMNS)
          values[n] = *(const raw_pack *)(rows + row_of_key(a, h.batch, first + row) * from.row + column);
      }
      EACH(n, AT_ONCE) {
        int place = ((step + n) * THREADS + threadIdx.x) * PACK, row = place / PADDED;
        if (row < TILE) to.write(row, place % PADDED, bit_cast<pack<T, PACK>>(values[n]));
      }
    }
  }
};

INLINE void load_keys(const arguments &a, const head &h, int first, tiles &s) {
  __syncthreads();
#if PAGE
  paged_rows<WIDTH>::load(s.k, a, a.k, h, first);
  paged_rows<VALUE_WIDTH>::load(s.v, a, a.v, h, first);
#else
  load(s.k, a.k, h.batch, h.key_head, first, h.keys);
  load(s.v, a.v, h.batch, h.key_head, first, h.keys);
#endif
  __syncthreads();
}

INLINE void load_queries(const arguments &a, const head &h, int first, tiles &s) {
  load(s.q, a.q, h.batch, h.index, first, a.queries);
  load(s.gradient, a.gradient, h.batch, h.index, first, a.queries);
}

/* What dropout multiplies a thread's weights by. */
struct dropout {
  u32 kept = 0;

  INLINE dropout(const arguments &a, const head &h, int first_query, int first_key, bool owns_queries) {
    const dropout_stream stream(a, h.batch, h.index);
    if (DROPOUT) EACH(n, OWN * OTHERS) {
      int own = own_row(n / OTHERS), other = other_row(n % OTHERS);
      kept |= (u32)stream.keeps(a, first_query + (owns_queries ? own : other), first_key + (owns_queries ? other : own))
              << n;
    }
  }

  INLINE f32 factor(const arguments &a, int i, int j) const { return dropout_factor(a, kept >> (i * OTHERS + j) & 1); }
};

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
  key_range all = {own.keys, 0};
  for (int row = threadIdx.x % 32; row < TILE; row += 32) {
    key_range one = range_of(a, own.h, own.first + row);
    if (one.first < one.end) all = {least(all.first, one.first), -least(-all.end, -one.end)};
  }
  for (int apart = 1; apart < 32; apart *= 2) {
    all.first = least(all.first, __shfl_xor_sync(~0U, all.first, apart));
    all.end = -least(-all.end, -__shfl_xor_sync(~0U, all.end, apart));
  }
  return all;
}

extern "C" __global__ void __launch_bounds__(THREADS) attention_forward(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  query_tile own(a);
  const head &h = own.h;
  load(s.q, a.q, h.batch, h.index, own.first, a.queries);
  sums<VALUE_WIDTH> out = {};
  f32 top[OWN], total[OWN]; /* the total is of this thread's keys */
  EACH(i, OWN) top[i] = sink_of(a, h), total[i] = leads_its_rows() ? weight_of(top[i], top[i]) : 0;
  key_range all = range_of_tile(a, own), seen[OWN];
  EACH(i, OWN) seen[i] = range_of(a, h, own.first + own_row(i));

  for (int first = all.first; first < all.end; first += TILE) {
    load_keys(a, h, first, s);
    dropout drops(a, h, own.first, first, true);
    dots scores(s.q, s.k);
    EACH(i, OWN) {
      int query = own.first + own_row(i);
      f32 highest = top[i];
      EACH(j, OTHERS) {
        int key = first + other_row(j);
        bool in_range = !RANGES || (key >= seen[i].first && key < seen[i].end);
        scores.at[i][j] = in_range ? score_of(a, h, query, key, scores.at[i][j]) : -ENDLESS;
        highest = fmaxf(highest, scores.at[i][j]);
      }
      highest = max_across<1, SHARING>(highest);
      f32 fade = weight_of(top[i], highest);
      top[i] = highest, total[i] *= fade;
      EACH(c, sums<VALUE_WIDTH>::COUNT) out.at[i][c] *= fade;
      EACH(j, OTHERS) {
        f32 weight = weight_of(scores.at[i][j], highest);
        total[i] += weight;
        scores.at[i][j] = weight * drops.factor(a, i, j);
      }
    }
    out.add(scores, s.v, s.between);
  }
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
extern "C" __global__ void __launch_bounds__(THREADS) attention_query_gradient(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  query_tile own(a);
  const head &h = own.h;
  load_queries(a, h, own.first, s);
  load(s.v, a.out, h.batch, h.index, own.first, a.queries);
  __syncthreads();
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

  sums<WIDTH> dq = {};
  for (int first = 0; first < own.keys; first += TILE) {
    load_keys(a, h, first, s);
    dropout drops(a, h, own.first, first, true);
    dots scores(s.q, s.k), pulls(s.gradient, s.v);
    EACH(i, OWN) EACH(j, OTHERS) {
      int query = own.first + own_row(i), key = first + other_row(j);
      f32 weight = exponential(score_of(a, h, query, key, scores.at[i][j]) - top[i] - log_sum[i]);
      pulls.at[i][j] = weight * (drops.factor(a, i, j) * pulls.at[i][j] - centre[i]);
    }
    dq.add(pulls, s.k, s.between);
  }
  EACH(i, OWN) {
    int query = own.first + own_row(i);
    if (query < a.queries) store(dq, i, a.scale, row_of<T>(a.dq, h.batch, h.index, query));
  }
}
#endif

#ifdef KEY_GRADIENTS
INLINE void add_query_tile(const arguments &a, const head &h, int first_query, int first_key, tiles &s, sums<WIDTH> &dk,
                           sums<VALUE_WIDTH> &dv) {
  __shared__ f32 tops[MASK == 2 ? TILE : 1], log_sums[TILE], centres[TILE];
  __syncthreads();
  load_queries(a, h, first_query, s);
  if (threadIdx.x < TILE) {
    int query = first_query + threadIdx.x;
    if (MASK == 2) tops[threadIdx.x] = stored_top(a, h, query);
    log_sums[threadIdx.x] = query < a.queries ? *row_of<f32>(a.log_sum, h.batch, h.index, query) : ENDLESS;
    centres[threadIdx.x] = query < a.queries ? a.scratch[place_of(a, h, query)] : 0;
  }
  __syncthreads();
  dropout drops(a, h, first_query, first_key, false);
  dots scores(s.k, s.q), pulls(s.v, s.gradient);
  EACH(j, OTHERS) EACH(i, OWN) {
    int query = first_query + other_row(j), key = first_key + own_row(i);
    f32 top = MASK == 2 ? tops[other_row(j)] : 0;
    f32 weight = exponential(score_of(a, h, query, key, scores.at[i][j]) - top - log_sums[other_row(j)]);
    f32 factor = drops.factor(a, i, j);
    scores.at[i][j] = weight * factor;
    pulls.at[i][j] = weight * (factor * pulls.at[i][j] - centres[other_row(j)]);
  }
  dv.add(scores, s.gradient, s.between);
  dk.add(pulls, s.q, s.between);
}

extern "C" __global__ void __launch_bounds__(THREADS) attention_key_gradients(const arguments a) {
  DYNAMIC_SHARED(memory);
  tiles &s = *(tiles *)memory;
  u32 key_heads = gridDim.x / ((a.keys + TILE - 1) / TILE), index = blockIdx.x % key_heads;
  int first_key = blockIdx.x / key_heads * TILE, group = a.heads / a.key_heads;
  head h = head_of(a, index / a.key_heads, index % a.key_heads * group);
  load_keys(a, h, first_key, s);
  int earliest = first_key >= h.keys ? a.queries : a.causal ? first_key - h.keys + a.queries : 0;
  sums<WIDTH> dk = {};
  sums<VALUE_WIDTH> dv = {};
  for (int member = 0; member < group; member++, h.index++)
    for (int query = earliest < 0 ? 0 : earliest; query < a.queries; query += TILE)
      add_query_tile(a, h, query, first_key, s, dk, dv);
  EACH(i, OWN) {
    int key = first_key + own_row(i);
    if (key >= a.keys) continue;
    store(dk, i, a.scale, row_of<T>(a.dk, h.batch, h.key_head, key));
    store(dv, i, 1, row_of<T>(a.dv, h.batch, h.key_head, key));
  }
}
#endif

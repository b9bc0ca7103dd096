/* A thin_problem of interface/problems.h: a few vectors times a matrix that is read once.
 *
 * ELEMENT   the element type
 * SUM       the type that sums are in
 * THREADS   of a block
 * VECTORS   how many vectors a block takes
 * PACK      elements of the matrix in one load
 * TEAM      with ALONG_DEPTH, the threads that share a row; else the threads that lie side by side along the length */
typedef ELEMENT T;

enum { WARPS = THREADS / 32 };

/* A pack in whole words, so that halves are not spread over a register each while loads are in flight. */
#if PACK > 1
typedef pack<u32, 4> raw;
#else
typedef T raw;
#endif

struct view {
  T *at;
  i64 batch, row, column;
};

struct arguments {
  view x, matrix, out, bias;
  i64 vectors, length, depth, blocks_along, groups;
};

template <class From>
INLINE SUM widen(From value) {
  return to_f32(value);
}
INLINE f64 widen(f64 value) { return value; }

template <class To>
INLINE To narrow(f32 value) {
  return from_f32<To>(value);
}
template <class To>
INLINE To narrow(f64 value) {
  return value;
}

INLINE f32 multiply_add(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
INLINE f64 multiply_add(f64 a, f64 b, f64 c) { return fma(a, b, c); }

INLINE SUM element(raw words, int e) { return widen(bit_cast<pack<T, PACK>>(words).at[e]); }

struct task {
  i64 batch, vector, block;
  const T *x[VECTORS]; /* past the last vector, the last again */
};

INLINE task task_of(const arguments &a) {
  u32 rest = blockIdx.x / (u32)a.blocks_along;
  task t = {rest / (u32)a.groups, (i64)(rest % (u32)a.groups) * VECTORS, blockIdx.x % (u32)a.blocks_along};
#pragma unroll
  for (int v = 0; v < VECTORS; v++)
    t.x[v] = a.x.at + t.batch * a.x.batch + (t.vector + v < a.vectors ? t.vector + v : a.vectors - 1) * a.x.row;
  return t;
}

INLINE void finish(const arguments &a, const task &t, int v, i64 i, SUM sum) {
  i64 vector = t.vector + v;
  if (vector >= a.vectors || i >= a.length) return;
  if (a.bias.at) sum += widen(a.bias.at[vector * a.bias.row + i * a.bias.column]);
  a.out.at[t.batch * a.out.batch + vector * a.out.row + i * a.out.column] = narrow<T>(sum);
}

#if ALONG_DEPTH

/* Asking for few blocks lets the compiler spend registers on loads in flight. */
extern "C" __global__ void __launch_bounds__(THREADS, VECTORS == 1 ? 4 : 1) thin(const arguments a) {
  enum { AHEAD = 4 };
  __shared__ SUM of_warps[WARPS][VECTORS];
  task t = task_of(a);
  int member = threadIdx.x % TEAM;
  i64 i = t.block * (THREADS / TEAM) + threadIdx.x / TEAM, depth = i < a.length ? a.depth : 0;
  const T *row = a.matrix.at + t.batch * a.matrix.batch + i * a.matrix.row;
  for (int j = member * PACK; j < depth && j < AHEAD * TEAM * PACK; j += TEAM * PACK) prefetch(row + j);
  await_inputs();

  SUM sums[VECTORS] = {};
  for (i64 first = member * PACK; first < depth; first += AHEAD * TEAM * PACK) {
    raw weights[AHEAD] = {}, x[AHEAD][VECTORS] = {};
    EACH(n, AHEAD) {
      i64 j = first + n * TEAM * PACK;
      if (j < depth) weights[n] = *(const raw *)(row + j);
      EACH(v, VECTORS) {
        if (j < depth) x[n][v] = *(const raw *)(t.x[v] + (PACK > 1 ? j : j * a.x.column));
      }
    }
    EACH(n, AHEAD) EACH(v, VECTORS) EACH(e, PACK) {
      sums[v] = multiply_add(element(weights[n], e), element(x[n][v], e), sums[v]);
    }
  }
#pragma unroll
  for (int v = 0; v < VECTORS; v++) {
    for (int apart = (TEAM < 32 ? TEAM : 32) / 2; apart > 0; apart /= 2)
      sums[v] += __shfl_xor_sync(~0U, sums[v], apart);
    if (TEAM > 32 && threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32][v] = sums[v];
  }
  if (TEAM > 32) __syncthreads();
  if (member != 0) return;
#pragma unroll
  for (int v = 0; v < VECTORS; v++) {
    for (int warp = 1; warp < TEAM / 32; warp++) sums[v] += of_warps[threadIdx.x / 32 + warp][v];
    finish(a, t, v, i, sums[v]);
  }
}

#else

extern "C" __global__ void __launch_bounds__(THREADS) thin(const arguments a) {
  enum { AHEAD = THREADS > 512 ? 6 : 8, SLICES = THREADS / TEAM, SPAN = TEAM * PACK };
  __shared__ SUM of_warps[WARPS][VECTORS][SPAN];
  task t = task_of(a);
  int member = threadIdx.x % TEAM, slice = threadIdx.x / TEAM;
  i64 i = t.block * SPAN + member * PACK, depth = i < a.length ? a.depth : 0;
  const T *column = a.matrix.at + t.batch * a.matrix.batch + i;
  for (int j = slice; j < depth && j < 4 * AHEAD * SLICES; j += SLICES) prefetch(column + j * a.matrix.column);
  await_inputs();

  SUM sums[VECTORS][PACK] = {};
  for (i64 first = slice; first < depth; first += AHEAD * SLICES) {
    raw weights[AHEAD] = {};
    T x[AHEAD][VECTORS] = {};
    EACH(n, AHEAD) {
      i64 j = first + n * SLICES;
      if (j < depth) weights[n] = *(const raw *)(column + j * a.matrix.column);
      EACH(v, VECTORS) {
        if (j < depth) x[n][v] = t.x[v][j * a.x.column];
      }
    }
    EACH(n, AHEAD) EACH(v, VECTORS) EACH(e, PACK) {
      sums[v][e] = multiply_add(element(weights[n], e), widen(x[n][v]), sums[v][e]);
    }
  }
#pragma unroll
  for (int n = 0; n < VECTORS * PACK; n++) {
    SUM sum = sums[n / PACK][n % PACK];
    for (int apart = 16; apart >= TEAM; apart /= 2) sum += __shfl_xor_sync(~0U, sum, apart);
    if (threadIdx.x % 32 < TEAM) of_warps[threadIdx.x / 32][n / PACK][member * PACK + n % PACK] = sum;
  }
  __syncthreads();
  for (int n = threadIdx.x; n < VECTORS * SPAN; n += THREADS) {
    SUM sum = 0;
    for (int warp = 0; warp < WARPS; warp++) sum += of_warps[warp][n / SPAN][n % SPAN];
    finish(a, t, n / SPAN, t.block * SPAN + n % SPAN, sum);
  }
}

#endif

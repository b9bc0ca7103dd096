/* A quantized_problem of interface/problems.h with few rows of x, bound by reading the codes. It follows codes.cu,
 * and a thread takes a run at a time.
 *
 * ELEMENT         the type of x
 * ALIGNED         whether x and the codes start at multiples of 16 bytes
 * THREADS         of a block
 * TEAM            the threads that lie side by side along a row of the weight
 * ROWS, VECTORS   if TRANSPOSED, how many rows of the weight and of x a team takes */
typedef ELEMENT T;

enum { WARPS = THREADS / 32, TEAMS = THREADS / TEAM };

struct arguments {
  const T *x;
  const u32 *codes;
  const SCALE *scales, *biases;
  const i64 *experts;
  const T *bias;
  T *out;
  i64 m, n, k, blocks_along, blocks_down;
};

struct task {
  u32 batch, down, along;
};

INLINE task task_of(const arguments &a) {
  u32 rest = blockIdx.x / (u32)a.blocks_along;
  return {rest / (u32)a.blocks_down, rest % (u32)a.blocks_down, blockIdx.x % (u32)a.blocks_along};
}

#if TRANSPOSED

#if ALIGNED
/* In whole words, so that halves are not spread over a register each while loads are in flight. */
typedef packs<u32, RUN * sizeof(T) / 4, 4> x_run;
INLINE f32 element(const x_run &x, int e) {
  enum { IN_WORD = 4 / sizeof(T) };
  return to_f32(bit_cast<pack<T, IN_WORD>>(x[e / IN_WORD]).at[e % IN_WORD]);
}
#else
typedef packs<T, RUN, 1> x_run;
INLINE f32 element(const x_run &x, int e) { return to_f32(x[e]); }
#endif

/* Adds scale * sum(code * x) + bias * sum(x). The two groups of a run, or else its even and odd terms, are summed
 * apart, which halves the chains. */
INLINE void add_run(f32 (&sums)[ROWS][VECTORS], const weight_run (&weights)[ROWS], const x_run (&x)[VECTORS]) {
  f32 dots[ROWS][VECTORS][2] = {}, totals[VECTORS][2] = {};
  EACH(e, RUN) EACH(v, VECTORS) {
    const int chain = GROUPS_IN_RUN == 2 ? e / GROUP : e % 2;
    totals[v][chain] += element(x[v], e);
    EACH(r, ROWS) dots[r][v][chain] = fmaf(code_of(weights[r].words, e), element(x[v], e), dots[r][v][chain]);
  }
  EACH(r, ROWS) EACH(v, VECTORS) {
    if (GROUPS_IN_RUN == 1)
      sums[r][v] += scaled(weights[r], 0, dots[r][v][0] + dots[r][v][1], totals[v][0] + totals[v][1]);
    else
      EACH(g, GROUPS_IN_RUN) sums[r][v] += scaled(weights[r], g, dots[r][v][g], totals[v][g]);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) quantized(const arguments a) {
  __shared__ f32 of_warps[WARPS][ROWS][VECTORS];
  task t = task_of(a);
  int member = threadIdx.x % TEAM, runs = (int)(a.k / RUN);
  i64 row = ((i64)t.along * TEAMS + threadIdx.x / TEAM) * ROWS, vector = (i64)t.down * VECTORS;
  u64 first[ROWS]; /* past the last row, the last again */
  EACH(r, ROWS) first[r] = (u64)(row + r < a.n ? row + r : a.n - 1) * runs;
  for (int run = member; !a.experts && run < runs && run < 4 * TEAM; run += TEAM) {
    EACH(r, ROWS) prefetch_run(a.codes, member % 2 ? a.biases : a.scales, first[r] + run);
  }
  if (a.bias && member == 0 && row < a.n) prefetch(a.bias + row);
  await_inputs();

  u64 matrix = a.experts ? a.experts[t.batch] * a.n * runs : 0;
  f32 sums[ROWS][VECTORS] = {}, bias[ROWS];
  EACH(r, ROWS) bias[r] = a.bias && row + r < a.n ? to_f32(a.bias[row + r]) : 0;
  for (int run = member; run < runs; run += TEAM) {
    weight_run weights[ROWS];
    x_run x[VECTORS];
    EACH(r, ROWS) weights[r] = load_run(a.codes, a.scales, a.biases, matrix + first[r] + run);
    EACH(v, VECTORS)
    x[v] = ((const x_run *)a.x)[(t.batch * a.m + (vector + v < a.m ? vector + v : a.m - 1)) * runs + run];
    add_run(sums, weights, x);
  }
  EACH(r, ROWS) EACH(v, VECTORS) {
    for (int apart = (TEAM < 32 ? TEAM : 32) / 2; apart > 0; apart /= 2)
      sums[r][v] += __shfl_xor_sync(~0U, sums[r][v], apart);
    if (TEAM > 32 && threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32][r][v] = sums[r][v];
  }
  if (TEAM > 32) __syncthreads();
  if (member != 0) return;
  EACH(r, ROWS) EACH(v, VECTORS) {
    for (int warp = 1; warp < TEAM / 32; warp++) sums[r][v] += of_warps[threadIdx.x / 32 + warp][r][v];
    if (row + r < a.n && vector + v < a.m)
      a.out[(t.batch * a.m + vector + v) * a.n + row + r] = from_f32<T>(sums[r][v] + bias[r]);
  }
}

#else

extern "C" __global__ void __launch_bounds__(THREADS) quantized(const arguments a) {
  __shared__ f32 of_warps[WARPS][TEAM * RUN];
  task t = task_of(a);
  int member = threadIdx.x % TEAM;
  i64 runs = a.n / RUN, run = (i64)t.along * TEAM + member, vector = t.batch * a.m + t.down;
  await_inputs();

  i64 matrix = a.experts ? a.experts[t.batch] * a.k : 0;
  f32 sums[RUN] = {};
  for (i64 row = threadIdx.x / TEAM; run < runs && row < a.k; row += TEAMS) {
    weight_run weights = load_run(a.codes, a.scales, a.biases, (matrix + row) * runs + run);
    f32 x = to_f32(a.x[vector * a.k + row]);
    EACH(e, RUN) sums[e] = fmaf(scaled(weights, e / GROUP, code_of(weights.words, e), 1), x, sums[e]);
  }
  EACH(e, RUN) {
    for (int apart = 16; apart >= TEAM; apart /= 2) sums[e] += __shfl_xor_sync(~0U, sums[e], apart);
    if (threadIdx.x % 32 < TEAM) of_warps[threadIdx.x / 32][member * RUN + e] = sums[e];
  }
  __syncthreads();
  i64 column = (i64)t.along * TEAM * RUN + threadIdx.x;
  if (threadIdx.x >= TEAM * RUN || column >= a.n) return;
  f32 sum = 0;
  for (int warp = 0; warp < WARPS; warp++) sum += of_warps[warp][threadIdx.x];
  a.out[vector * a.n + column] = from_f32<T>(sum);
}

#endif

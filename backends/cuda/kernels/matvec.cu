/* One vector times a matrix [rows, depth], as in decoding. Such a kernel is over in about the time of two trips to
 * memory, so it fetches its weights while the kernels before it still run, and does their and the next ones' small
 * work.
 *
 * A piece is 16 bytes of a row, or a run of codes. A warp takes a tile of 8 rows: four threads to a row, each with DEEP
 * pieces of one slice of the depth. A block takes all the slices of some tiles, and has x in shared memory.
 *
 * ELEMENT        the type of x and of the result
 * BITS           of a code, or 0 for floats; with codes it follows codes.cu
 * TENSOR_CORES   whether they multiply
 * LOOPS          whether a warp may have more than one slice, and a thread more than one result
 * PROLOGUE       whether prologue() computes x; that and epilogue() are as in fused/inline.h */
typedef ELEMENT T;

enum { THREADS = 256, WARPS = THREADS / 32, TILE = 8, QUAD = 4 };

struct arguments {
  T *x; /* with a prologue, where to store it, if anywhere */
  const void *matrix, *scales, *biases;
  const T *bias;
  T *out;
  i64 stride; /* between rows, in pieces */
  int rows, pieces, slices, block_tiles, x_at, sums_at;
};

typedef pack<u32, 4> chunk;

#if BITS
enum { PIECE = RUN };
typedef weight_run piece;

INLINE piece load_piece(const arguments &a, i64 first, int step) {
#if BLOCKS
  return load_run(a.matrix, nullptr, nullptr, first + step * QUAD);
#else
  /* A quad's runs are whole groups, so all the addresses are the first ones plus a constant. */
  u64 group = (u64)first / (GROUP / RUN);
  return load_run((const run_words *)a.matrix + first, (const SCALE *)a.scales + group, (const SCALE *)a.biases + group,
                  step * QUAD);
#endif
}
#else
enum { PIECE = sizeof(chunk) / sizeof(T) };
typedef chunk piece;

INLINE piece load_piece(const arguments &a, i64 first, int step) {
  const piece *at = (const piece *)a.matrix + first + step * QUAD;
  piece words;
#ifdef __CUDA_ARCH__
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3])
               : "l"(at));
#else
  words = *at;
#endif
  return words;
}
#endif

INLINE f32 sum_of_quad(f32 sum) {
  sum += __shfl_xor_sync(~0U, sum, 1);
  return sum + __shfl_xor_sync(~0U, sum, 2);
}

/* row_sum() gives a quad's pieces times x, whose pointer is at the thread's first piece. */
#if TENSOR_CORES && !BITS

/* A piece's even words make a row of the left matrix, and its odd words the row 8 below. They meet the even and the odd
 * words of x in neighbouring columns. */
INLINE f32 row_sum(const piece (&weights)[DEEP], const T *x) {
  enum { CHAINS = DEEP < 3 ? DEEP : 3 };
  f32 upper[CHAINS][2] = {}, lower[CHAINS][2] = {}, sum = 0;
  EACH(n, DEEP) {
    const u32 *words = (const u32 *)(x + n * QUAD * PIECE) + threadIdx.x / QUAD % 2;
    multiply_matrices(T{}, upper[n % CHAINS], lower[n % CHAINS], weights[n].at, words[0], words[2]);
  }
  EACH(c, CHAINS) sum += upper[c][0] + lower[c][1];
  return sum;
}

#elif TENSOR_CORES

enum : u32 { FRACTION = same<T, bf16> ? 7 : 10, ONES = same<T, bf16> ? 0x3f803f80 : 0x3c003c00 };

#if BLOCKS
enum { RAISED_BY = 1 << FRACTION };

/* RAISED_BY plus pair `e` of the run's eight codes number `eighth`, as two halves. */
INLINE u32 raised_pair(const run_words &words, int eighth, int e) {
  return __byte_perm(words[2 * eighth + e / 2], same<T, bf16> ? 0x43 : 0x64, e % 2 ? 0x4342 : 0x4140);
}

INLINE chunk paired(chunk x) { return x; }
#else
enum { RAISED_BY = 16 };

/* The same for 4-bit codes, whose pair is number `e` and e + 4 of a word. */
INLINE u32 raised_pair(const run_words &words, int eighth, int e) {
  const u32 word = words[eighth];
  const int lowest = FRACTION - 4, shift = lowest - 4 * e;
  return masked_into(shift >= 0 ? word << shift : word >> -shift, 0xf000fU << lowest, ONES + (0x40004U << FRACTION));
}

/* Eight elements of x in the order of raised_pair(). */
INLINE chunk paired(chunk x) {
  return {__byte_perm(x.at[0], x.at[2], 0x5410), __byte_perm(x.at[0], x.at[2], 0x7632),
          __byte_perm(x.at[1], x.at[3], 0x5410), __byte_perm(x.at[1], x.at[3], 0x7632)};
}
#endif

/* A run as four left matrices, with its even eights of codes in the upper rows and its odd ones in the lower. */
struct raised_run {
  u32 codes[4][4];
  f32 scale, bias; /* of the raised codes */

  raised_run() = default;
  INLINE raised_run(const weight_run &run)
      : scale(to_f32(run.scales[0])), bias(fmaf(-RAISED_BY - ZERO, scale, to_f32(run.biases[0]))) {
    EACH(m, 4) EACH(i, 4) codes[m][i] = raised_pair(run.words, m / 2 * 2 + i % 2, m % 2 * 2 + i / 2);
  }
};

/* The threads of a quad have different scales, so each gets two columns of the right matrix, in which only its own x is
 * not zero. One more product, with ones, leaves the sum of its x in the same two columns. */
template <class Run>
INLINE f32 row_sum(const Run (&weights)[DEEP], const T *x) {
  const int lane = threadIdx.x % 32, column = lane / QUAD, member = lane % QUAD;
  const u32 ones[4] = {ONES, ONES, ONES, ONES};
  f32 sum = 0;
  EACH(n, DEEP) {
    const raised_run run = weights[n];
    const T *own = x + n * QUAD * PIECE;
    f32 dots[2][4] = {}, totals[4] = {};
    EACH(w, 2) {
      chunk eight = {};
      if (column / 2 == member) eight = ((const chunk *)own)[2 * w + column % 2];
      if (!LOOPS) eight = paired(eight);
      EACH(h, 2)
      multiply_matrices(T{}, dots[w], dots[w] + 2, run.codes[2 * w + h], eight.at[2 * h], eight.at[2 * h + 1]);
    }
    pack<u32, 2> four = ((const pack<u32, 2> *)(own - member * PIECE))[lane];
    multiply_matrices(T{}, totals, totals + 2, ones, four.at[0], four.at[1]);
    f32 dot = (dots[0][0] + dots[0][3]) + (dots[1][0] + dots[1][3]);
    sum += fmaf(run.scale, dot, run.bias * (totals[0] + totals[1]));
  }
  return sum_of_quad(sum);
}

#else

INLINE f32 row_sum(const piece (&weights)[DEEP], const T *x) {
  f32 sum = 0;
  EACH(n, DEEP) {
    packed<T, PIECE> own;
    own.load(x + n * QUAD * PIECE);
    f32 dot = 0;
#if BITS
    f32 dots[GROUPS_IN_RUN] = {}, totals[GROUPS_IN_RUN] = {};
    EACH(e, PIECE) {
      dots[e / GROUP] = fmaf(code_of(weights[n].words, e), to_f32(own[e]), dots[e / GROUP]);
      totals[e / GROUP] += to_f32(own[e]);
    }
    dot = scaled(weights[n], 0, dots[0], totals[0]);
    if (GROUPS_IN_RUN == 2)
      dot += scaled(weights[n], GROUPS_IN_RUN - 1, dots[GROUPS_IN_RUN - 1], totals[GROUPS_IN_RUN - 1]);
#else
    EACH(e, PIECE) dot = fmaf(to_f32(packed<T, PIECE>{weights[n]}[e]), to_f32(own[e]), dot);
#endif
    sum += dot;
  }
  return sum_of_quad(sum);
}

#endif

/* Where the registers allow, codes are raised while the kernel waits. */
#if TENSOR_CORES && BITS && !LOOPS && DEEP <= 3
typedef raised_run held_piece;
#else
typedef piece held_piece;
#endif

/* Where a thread's part of a slice is. Past the last row it is the last again. */
struct position {
  int row, slice; /* the row is counted within the block */
  int in_row;     /* the first piece */
  i64 in_matrix;

  INLINE position(const arguments &a, int first_row, u32 item)
      : row(item / (u32)a.slices * TILE + threadIdx.x % 32 / QUAD), slice(item % (u32)a.slices),
        in_row(slice * (DEEP * QUAD) + threadIdx.x % QUAD),
        in_matrix((first_row + row < a.rows ? first_row + row : a.rows - 1) * a.stride + in_row) {}
};

/* Past the end of a row x is zero, and so are the weights. Blocks are decoded as they come, so behind branches their
 * loads would wait for one another; they repeat the row's last run instead. */
INLINE void load_slice(held_piece (&weights)[DEEP], const arguments &a, const position &at) {
  piece loaded[DEEP] = {};
  EACH(n, DEEP) {
#if BLOCKS
    const int excess = at.in_row + n * QUAD - (a.pieces - 1);
    loaded[n] = load_piece(a, at.in_matrix - (excess > 0 ? excess : 0), n);
#else
    if (at.in_row + n * QUAD < a.pieces) loaded[n] = load_piece(a, at.in_matrix, n);
#endif
  }
  EACH(n, DEEP) weights[n] = loaded[n];
}

/* Loads what the row's result needs besides its sum, and gives the function that takes that. */
INLINE auto finisher(const arguments &a, const attached &given, int row) {
  T bias = a.bias ? a.bias[row] : T{};
  auto rest = epilogue(given, row);
  return [=, out = a.out](f32 sum) {
    T result = from_f32<T>(sum + to_f32(bias));
    if (out) out[row] = result;
    rest(result);
  };
}

INLINE void copy_chunks(const T *from, T *to, int count) {
  UNROLL_BY_4 for (int i = threadIdx.x; i < count; i += THREADS)((chunk *)to)[i] = ((const chunk *)from)[i];
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) matvec(const arguments a, const attached given) {
  enum { CHUNKS = PIECE * sizeof(T) / sizeof(chunk) };
  if (BITS) let_next_start(); /* raising the codes waits for them */
  DYNAMIC_SHARED(shared);
  T *x = (T *)(shared + a.x_at);
  f32 *sums = (f32 *)(shared + a.sums_at);
  const int most_rows = a.block_tiles * TILE, first_row = blockIdx.x * most_rows;
  const int rows = a.rows - first_row < most_rows ? a.rows - first_row : most_rows;
  const int items = (rows + TILE - 1) / TILE * a.slices;
  int item = threadIdx.x / 32;
  position at(a, first_row, item);
  held_piece weights[DEEP];
  if (item < items) load_slice(weights, a, at);
  for (int i = a.pieces * CHUNKS + threadIdx.x; i < a.slices * (DEEP * QUAD * CHUNKS); i += THREADS)
    ((chunk *)x)[i] = {};
  auto finish = finisher(a, given, first_row + ((int)threadIdx.x < rows ? threadIdx.x : 0));

#if PROLOGUE
  prologue(given, shared, x);
#else
  await_inputs();
  copy_chunks(a.x, x, a.pieces * CHUNKS);
#endif
  __syncthreads();
  if (PROLOGUE && a.x && blockIdx.x == 0) copy_chunks(x, a.x, a.pieces * CHUNKS);
#if TENSOR_CORES && BITS && !BLOCKS && LOOPS
  for (int i = threadIdx.x; i < a.pieces * CHUNKS; i += THREADS) ((chunk *)x)[i] = paired(((chunk *)x)[i]);
  __syncthreads();
#endif

  NO_UNROLL while (item < items) {
    f32 sum = row_sum(weights, x + at.in_row * PIECE);
    if (threadIdx.x % QUAD == 0) sums[at.slice * most_rows + at.row] = sum;
    if (!LOOPS || (item += WARPS) >= items) break;
    at = position(a, first_row, item);
    load_slice(weights, a, at);
  }
  __syncthreads();

  auto total_of = [&](int row) {
    f32 total = 0;
    if (LOOPS)
      for (int slice = 0; slice < a.slices; slice++) total += sums[slice * most_rows + row];
    else
      EACH(slice, WARPS) total += slice < a.slices ? sums[slice * most_rows + row] : 0;
    return total;
  };
  if ((int)threadIdx.x < rows) finish(total_of(threadIdx.x));
  for (int row = threadIdx.x + THREADS; LOOPS && row < rows; row += THREADS)
    finisher(a, given, first_row + row)(total_of(row));
}

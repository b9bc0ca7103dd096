/* The arithmetic of the Fourier transform, for the type REAL. Only the forward transform is written out: exchanging the
 * two planes before and after it gives the inverse. */
#include "cpu/fft.h"
#include "cpu/vector/simd.h"

typedef struct {
  REAL re, im;
} number;

typedef struct {
  REAL *re, *im;
} planes;

SIMD_INLINE number get(planes from, int64_t at) { return (number){from.re[at], from.im[at]}; }
SIMD_INLINE void put(planes to, int64_t at, number z) { to.re[at] = z.re, to.im[at] = z.im; }
SIMD_INLINE planes planes_of(fft_table table) { return (planes){table.at, (REAL *)table.at + table.count}; }
SIMD_INLINE planes exchanged(planes z) { return (planes){z.im, z.re}; }

SIMD_INLINE number add(number a, number b) { return (number){a.re + b.re, a.im + b.im}; }
SIMD_INLINE number sub(number a, number b) { return (number){a.re - b.re, a.im - b.im}; }
SIMD_INLINE number mul(number a, number b) { return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
SIMD_INLINE number scaled(number z, double by) { return (number){z.re * (REAL)by, z.im * (REAL)by}; }
SIMD_INLINE number conjugate(number z) { return (number){z.re, -z.im}; }
SIMD_INLINE number over_i(number z) { return (number){z.im, -z.re}; }

/* One pass's operands. The passes with formulas work on element q of group p at a time. */
typedef struct {
  planes to, from, twiddles;
  int64_t groups;
} sweep;

SIMD_INLINE number input(sweep w, int64_t stride, int64_t p, int64_t q, int64_t j) {
  return get(w.from, q + stride * (p + w.groups * j));
}

SIMD_INLINE void output(sweep w, int64_t stride, int64_t p, int64_t q, int64_t radix, int64_t k, number z) {
  put(w.to, q + stride * (radix * p + k), k ? mul(z, get(w.twiddles, (k - 1) * w.groups + p)) : z);
}

#define IN(j) input(w, stride, p, q, j)
#define OUT(radix, k, z) output(w, stride, p, q, radix, k, z)

SIMD_INLINE void butterfly_2(sweep w, int64_t stride, int64_t p, int64_t q) {
  number a = IN(0), b = IN(1);
  OUT(2, 0, add(a, b));
  OUT(2, 1, sub(a, b));
}

SIMD_INLINE void butterfly_3(sweep w, int64_t stride, int64_t p, int64_t q) {
  const double sine = 0.86602540378443864676;
  number a = IN(0), sum = add(IN(1), IN(2));
  number even = sub(a, scaled(sum, 0.5)), odd = over_i(scaled(sub(IN(1), IN(2)), sine));
  OUT(3, 0, add(a, sum));
  OUT(3, 1, add(even, odd));
  OUT(3, 2, sub(even, odd));
}

SIMD_INLINE void butterfly_4(sweep w, int64_t stride, int64_t p, int64_t q) {
  number a = add(IN(0), IN(2)), b = sub(IN(0), IN(2)), c = add(IN(1), IN(3)), d = over_i(sub(IN(1), IN(3)));
  OUT(4, 0, add(a, c));
  OUT(4, 1, add(b, d));
  OUT(4, 2, sub(a, c));
  OUT(4, 3, sub(b, d));
}

SIMD_INLINE void butterfly_5(sweep w, int64_t stride, int64_t p, int64_t q) {
  const double cos1 = 0.30901699437494742410, sin1 = 0.95105651629515357212; /* of one and two fifths of a turn */
  const double cos2 = -0.80901699437494742410, sin2 = 0.58778525229247312917;
  number a = IN(0), sum1 = add(IN(1), IN(4)), sum2 = add(IN(2), IN(3));
  number gap1 = over_i(sub(IN(1), IN(4))), gap2 = over_i(sub(IN(2), IN(3)));
  number even1 = add(a, add(scaled(sum1, cos1), scaled(sum2, cos2))),
         odd1 = add(scaled(gap1, sin1), scaled(gap2, sin2));
  number even2 = add(a, add(scaled(sum1, cos2), scaled(sum2, cos1))),
         odd2 = sub(scaled(gap1, sin2), scaled(gap2, sin1));
  OUT(5, 0, add(a, add(sum1, sum2)));
  OUT(5, 1, add(even1, odd1));
  OUT(5, 2, add(even2, odd2));
  OUT(5, 3, sub(even2, odd2));
  OUT(5, 4, sub(even1, odd1));
}

#define PRAGMA(text) _Pragma(#text)
#define EACH(i, count) PRAGMA(omp simd) for (int64_t i = 0; (i) < (count); (i)++)

/* Vectors run along the stride, or in the first pass, which has none, along the groups. */
#define PASS(radix)                                                                                                    \
  static void pass_##radix(sweep w, int64_t stride) {                                                                  \
    if (stride == 1) {                                                                                                 \
      EACH(p, w.groups) butterfly_##radix(w, 1, p, 0);                                                                 \
    } else if (stride < LANES(REAL)) {                                                                                 \
      for (int64_t p = 0; p < w.groups; p++) {                                                                         \
        PRAGMA(omp simd simdlen(4)) for (int64_t q = 0; q < stride; q++) butterfly_##radix(w, stride, p, q);           \
      }                                                                                                                \
    } else {                                                                                                           \
      for (int64_t p = 0; p < w.groups; p++) {                                                                         \
        EACH(q, stride) butterfly_##radix(w, stride, p, q);                                                            \
      }                                                                                                                \
    }                                                                                                                  \
  }

PASS(2)
PASS(3)
PASS(4)
PASS(5)

/* Any radix, by the definition. */
static void pass_of_sums(sweep w, const fft_pass *pass) {
  const int64_t radix = pass->radix, stride = pass->stride;
  const planes roots = planes_of(pass->roots);
  for (int64_t p = 0; p < w.groups; p++)
    for (int64_t k = 0; k < radix; k++) {
      const int64_t first = stride * (radix * p + k);
      EACH(q, stride) put(w.to, first + q, IN(0));
      for (int64_t j = 1, turn = k; j < radix; j++, turn += k - (turn + k >= radix ? radix : 0)) {
        const number root = get(roots, turn);
        EACH(q, stride) put(w.to, first + q, add(get(w.to, first + q), mul(IN(j), root)));
      }
      if (!k) continue;
      const number twiddle = get(w.twiddles, (k - 1) * w.groups + p);
      EACH(q, stride) put(w.to, first + q, mul(get(w.to, first + q), twiddle));
    }
}

/* A row, and as much room again. The two change places as the work goes on. */
typedef struct {
  planes now, spare;
} workspace;

static workspace workspace_in(const fft_plan *plan, REAL *scratch) {
  return (workspace){{scratch, scratch + plan->plane}, {scratch + 2 * plan->plane, scratch + 3 * plan->plane}};
}

static void run_passes(const fft_plan *plan, workspace *row) {
  for (const fft_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
    sweep w = {row->spare, row->now, planes_of(pass->twiddles), pass->groups};
    switch (pass->radix) {
    case 2: pass_2(w, pass->stride); break;
    case 3: pass_3(w, pass->stride); break;
    case 4: pass_4(w, pass->stride); break;
    case 5: pass_5(w, pass->stride); break;
    default: pass_of_sums(w, pass); break;
    }
    *row = (workspace){w.to, w.from};
  }
}

static void multiply(planes z, fft_table table) {
  const planes by = planes_of(table);
  EACH(i, table.count) put(z, i, mul(get(z, i), get(by, i)));
}

/* Bluestein's: since 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp. */
static void convolve(const fft_plan *plan, workspace *row) {
  const size_t rest = (size_t)(plan->computed - plan->length) * sizeof(REAL);
  multiply(row->now, plan->chirp);
  memset(row->now.re + plan->length, 0, rest);
  memset(row->now.im + plan->length, 0, rest);
  run_passes(plan, row);
  multiply(row->now, plan->filter);
  row->now = exchanged(row->now);
  run_passes(plan, row);
  row->now = exchanged(row->now);
  multiply(row->now, plan->chirp);
}

static void transform(const fft_plan *plan, workspace *row, bool inverse) {
  if (inverse) row->now = exchanged(row->now);
  if (plan->computed == plan->length)
    run_passes(plan, row);
  else
    convolve(plan, row);
  if (inverse) row->now = exchanged(row->now);
}

static void split(planes to, const REAL *pairs, int64_t count) {
  EACH(i, count) put(to, i, (number){pairs[2 * i], pairs[2 * i + 1]});
}

static void interleave(REAL *pairs, planes from, int64_t count, REAL scale) {
  EACH(i, count) {
    pairs[2 * i] = from.re[i] * scale;
    pairs[2 * i + 1] = from.im[i] * scale;
  }
}

/* A real signal of 2n is taken as n complex numbers, whose transform holds those of its even and its odd samples. These
 * two go between that and twice the signal's own transform. Each reads elements 0 to n. */

static void untangle(const fft_plan *plan, workspace *row) {
  const planes from = row->now, to = row->spare, turns = planes_of(plan->untangling);
  const int64_t n = plan->length;
  EACH(k, n + 1) {
    number a = get(from, k), b = conjugate(get(from, n - k));
    put(to, k, add(add(a, b), mul(over_i(sub(a, b)), get(turns, k))));
  }
  *row = (workspace){to, from};
}

static void tangle(const fft_plan *plan, workspace *row) {
  const planes from = row->now, to = row->spare, turns = planes_of(plan->untangling);
  const int64_t n = plan->length;
  EACH(k, n) {
    number a = get(from, k), b = conjugate(get(from, n - k));
    put(to, k, sub(add(a, b), mul(over_i(sub(a, b)), conjugate(get(turns, k)))));
  }
  *row = (workspace){to, from};
}

static void from_real(const fft_plan *plan, const fft_attributes *how, REAL *to, const REAL *from, workspace row) {
  const int64_t n = plan->length;
  const bool halved = n != how->length;
  if (halved) {
    split(row.now, from, n);
    transform(plan, &row, false);
    put(row.now, n, get(row.now, 0));
    untangle(plan, &row);
    row.now.im[n] = 0;
  } else {
    memcpy(row.now.re, from, (size_t)n * sizeof(REAL));
    memset(row.now.im, 0, (size_t)n * sizeof(REAL));
    transform(plan, &row, false);
  }
  row.now.im[0] = 0;
  interleave(to, row.now, how->length / 2 + 1, (REAL)(halved ? how->scale / 2 : how->scale));
}

static void to_real(const fft_plan *plan, const fft_attributes *how, REAL *to, const REAL *from, workspace row) {
  const int64_t n = plan->length;
  const REAL scale = (REAL)how->scale;
  split(row.now, from, how->length / 2 + 1);
  row.now.im[0] = 0;
  if (n != how->length) {
    row.now.im[n] = 0;
    tangle(plan, &row);
    transform(plan, &row, true);
    interleave(to, row.now, n, scale);
    return;
  }
  for (int64_t k = 1; k <= n / 2; k++) put(row.now, n - k, conjugate(get(row.now, k)));
  transform(plan, &row, true);
  const REAL *samples = row.now.re;
  EACH(i, n) to[i] = samples[i] * scale;
}

static void transform_row(const fft_plan *plan, const fft_attributes *how, void *to, const void *from, void *scratch) {
  workspace row = workspace_in(plan, scratch);
  if (how->form == FFT_FROM_REAL) {
    from_real(plan, how, to, from, row);
  } else if (how->form == FFT_TO_REAL) {
    to_real(plan, how, to, from, row);
  } else {
    split(row.now, from, plan->length);
    transform(plan, &row, how->inverse);
    interleave(to, row.now, plan->length, (REAL)how->scale);
  }
}

static void copy_planes(planes to, planes from, int64_t count) {
  memcpy(to.re, from.re, (size_t)count * sizeof(REAL));
  memcpy(to.im, from.im, (size_t)count * sizeof(REAL));
}

static void transform_table(const fft_plan *plan, fft_table numbers, void *scratch) {
  workspace row = workspace_in(plan, scratch);
  copy_planes(row.now, planes_of(numbers), numbers.count);
  run_passes(plan, &row);
  copy_planes(planes_of(numbers), row.now, numbers.count);
}

const fft_loops LOOPS = {transform_row, transform_table};

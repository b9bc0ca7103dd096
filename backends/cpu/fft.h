/* Fourier transforms of rows. fft.c plans and shares them out, and vector/fft_loops.h does the arithmetic.
 *
 * A row is split into a plane of real parts and one of imaginary parts, so that a vector holds like things. Stockham's
 * passes then go back and forth between two such pairs, and leave the result in order. */
#ifndef SINTER_CPU_FFT_H
#define SINTER_CPU_FFT_H

#include "cpu/isa.h"
#include "interface/named.h"

/* A length with a larger prime factor than this takes Bluestein's convolution. */
enum { FFT_LARGEST_RADIX = 23, FFT_MOST_PASSES = 32 };

/* Tables hold numbers of the transform's dtype: `count` real parts, and then as many imaginary ones. */
typedef struct {
  void *at;
  int64_t count;
} fft_table;

/* With length = stride * radix * groups, it transforms each `radix` elements that lie stride * groups apart, and
 * multiplies result k of group p by twiddle (k - 1) * groups + p. */
typedef struct {
  int64_t radix, stride, groups;
  fft_table twiddles, roots; /* the roots are the radix's own, for those that have no formula */
} fft_pass;

typedef struct {
  int64_t length;   /* of the complex transform: half that of an even real one */
  int64_t computed; /* the length that the passes have, which is greater for a convolution */
  int64_t plane;    /* the elements between two planes of scratch, of which a thread needs four */
  int pass_count;
  fft_pass passes[FFT_MOST_PASSES];
  fft_table chirp, filter; /* for a convolution; the filter is the transformed conjugate chirp, over `computed` */
  fft_table untangling;    /* for an even real transform of n: e^(-2 pi i k / n), for k up to n / 2 */
} fft_plan;

typedef struct {
  void (*row)(const fft_plan *plan, const fft_attributes *how, void *to, const void *from, void *scratch);
  /* Runs the passes on a table of `computed` numbers, in place. */
  void (*table)(const fft_plan *plan, fft_table numbers, void *scratch);
} fft_loops;

extern const fft_loops ISA_VERSIONS(fft_f32);
extern const fft_loops ISA_VERSIONS(fft_f64);

#endif

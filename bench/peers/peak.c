/* Independent multiply-adds in the widest registers, on every thread. The result is the FLOPs of one call. */
#include "serve.h"

#include <omp.h>

#if defined(__AVX512F__)
enum { BYTES = 64, SUMS = 24 };
#elif defined(__AVX__)
enum { BYTES = 32, SUMS = 12 };
#elif defined(__aarch64__)
enum { BYTES = 16, SUMS = 24 };
#else
enum { BYTES = 16, SUMS = 12 };
#endif
enum { ROUNDS = 1 << 22 };

typedef float vector __attribute__((vector_size(BYTES)));
static const volatile float unknown = 0.5F;

void peer_open(char **arguments) {
  (void)arguments;
  printf("FMA peak: %d-bit vectors", 8 * BYTES);
}

void peer_call(void) {
#pragma omp parallel
  {
    vector sums[SUMS], factor = (vector){0} + unknown, total = {0};
    _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) sums[i] = factor + (float)i;
    for (int round = 0; round < ROUNDS; round++) {
      _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * factor + factor;
    }
    _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) total += sums[i];
    /* Every sum tends to 1. Using each lane keeps the compiler from dropping any of the work. */
    for (size_t lane = 0; lane < BYTES / sizeof(float); lane++) REQUIRE(total[lane] > SUMS - 1);
  }
}

void peer_check(FILE *result) {
  float flops = 2.0F * ROUNDS * SUMS * BYTES / sizeof(float) * (float)omp_get_max_threads();
  REQUIRE(fwrite(&flops, sizeof flops, 1, result) == 1);
}

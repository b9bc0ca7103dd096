#define REAL f64
#define LOOPS SIMD_NAME(fft_f64)
#include "cpu/vector/fft_loops.h"

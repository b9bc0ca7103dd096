#define REAL f32
#define LOOPS SIMD_NAME(fft_f32)
#include "cpu/vector/fft_loops.h"

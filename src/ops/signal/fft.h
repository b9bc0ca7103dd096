/* The one descriptor behind all the Fourier transforms. */
#ifndef SINTER_OPS_FFT_H
#define SINTER_OPS_FFT_H

#include "ops/encoded/encoded.h"

enum { FFT_MAX_LENGTH = 1 << 27 };

/* The named kernel of interface/named.h as a differentiable op, on f32 or f64 rows that have its layout. */
sn_tensor *transform_rows(sn_tensor *rows, fft_attributes how);

/* The precision that a signal is transformed in. */
static inline sn_dtype signal_precision(const sn_tensor *x) {
  return dtype_carrier(sn_dtype_of(x)) == SN_F64 ? SN_F64 : SN_F32;
}

#endif

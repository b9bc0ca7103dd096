/* Making complex tensors and taking them apart. docs/signal.md lists the other ops that take them; the rest refuse
 * them.
 *
 * An element is its real part and then its imaginary part, as in C, and a complex tensor has at most 7 axes. The
 * gradient of a real loss L by z = x + iy is dL/dx + i dL/dy, as in PyTorch. */
#ifndef SINTER_COMPLEX_H
#define SINTER_COMPLEX_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* From two floats of one dtype, which broadcast: SN_C128 from SN_F64, and SN_C64 from the others. */
sn_tensor *sn_complex(sn_tensor *real, sn_tensor *imaginary);
/* The same for magnitude * e^(i angle). */
sn_tensor *sn_polar(sn_tensor *magnitude, sn_tensor *angle);

/* The real part, and the conjugate. Each gives a real tensor as it is. */
sn_tensor *sn_real(sn_tensor *x);
sn_tensor *sn_conj(sn_tensor *x);
/* The imaginary part of a complex tensor. */
sn_tensor *sn_imag(sn_tensor *x);
/* The angle from the positive real axis, from -pi to pi, of any number. Its gradient at zero is 0. */
sn_tensor *sn_angle(sn_tensor *x);

/* A complex tensor as SN_F32 or SN_F64 with a new last axis of its two parts, and back. Neither copies. */
sn_tensor *sn_view_as_real(sn_tensor *x);
sn_tensor *sn_view_as_complex(sn_tensor *x);

SN_END_DECLARATIONS

#endif

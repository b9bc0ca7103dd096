/* Matmul and convolution through oneDNN 2 or 3. The library is large, so it is opened on first use. */
#ifndef SINTER_CPU_ONEDNN_H
#define SINTER_CPU_ONEDNN_H

#include "cpu/device.h"
#include "interface/problems.h"

/* "oneDNN 2.6", or "no oneDNN" in a build without it. */
extern const char onednn_description[];

/* These leave `made` alone if the library is absent or has only its slow reference code for the problem. */
sn_status onednn_prepare_matmul(backend_device *device, const matmul_problem *problem, prepared_kernel *made);
sn_status onednn_prepare_conv(backend_device *device, const conv_problem *problem, prepared_kernel *made);
/* Whether the second would fill it in. This generates no code, and the answer is remembered. */
bool onednn_takes_conv(backend_device *device, const conv_problem *problem);

#endif

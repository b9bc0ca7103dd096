/* Matmul and convolution through oneDNN 2 or 3. The library is large, so it is opened on first use. */
#ifndef SINTER_CPU_ONEDNN_H
#define SINTER_CPU_ONEDNN_H

#include "cpu/device.h"
#include "interface/problems.h"

/* Released with setup_release. */
typedef struct onednn_work onednn_work;

/* "oneDNN 2.6", or "no oneDNN" in a build without it. */
extern const char onednn_description[];

/* `*work` stays NULL if the library is absent or has only its slow reference code for the problem. */
sn_status onednn_matmul(backend_device *device, const matmul_problem *problem, onednn_work **work);
sn_status onednn_conv(backend_device *device, const conv_problem *problem, onednn_work **work);

int64_t onednn_scratch_bytes(const onednn_work *work);
sn_status onednn_run(const onednn_work *work, const kernel *job, const bindings *bound, void *scratch);

#endif

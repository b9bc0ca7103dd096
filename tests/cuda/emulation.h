/* Gives the tests of the CUDA back end a GPU where there is none. Call these before anything opens the device.
 * They also choose the special kernels, unless SINTER_CUDA_KERNELS is set. */
#ifndef SINTER_TESTS_EMULATION_H
#define SINTER_TESTS_EMULATION_H

#include "cuda/emulator/blas.h"
#include "support/test.h"

/* Makes test_device() an emulated GPU, unless SINTER_TEST_DEVICE asks for a real one. True if it is emulated. */
bool emulate_unless_real(void);
/* Makes test_device() a GPU whose kernels the real NVRTC compiles, and that never runs them. */
void emulate_driver_only(void);
/* From now on the emulated GPU fails every call that queues or waits. */
void emulate_loss(void);
/* Gives the emulated GPU a cuBLASLt, and so matmuls. */
blas_record *emulate_blas(void);
/* While it is broken, the emulated compiler fails at once. */
void emulate_broken_compiler(bool broken);
/* For kernels that cannot be emulated: the same with every named kernel, unless there is a real GPU. True if there is
 * none. */
bool compile_unless_real(void);
/* Whether SINTER_TEST_DEVICE asks for a real GPU. Ask before any of the others. */
bool wants_real_gpu(void);
/* Opens the GPU anew, with the working directory as its cache of kernels. */
sn_device *open_gpu_caching_here(void);

#endif

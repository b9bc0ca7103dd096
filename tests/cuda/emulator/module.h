/* An emulated GPU, for testing the CUDA back end where there is none: a libcuda.so.1 that runs kernels on the host, and
 * a libnvrtc.so.13 that compiles them with the host's C++ compiler. This file is what the driver and a compiled kernel
 * share. It includes nothing, so that kernels compile quickly. */
#ifndef SINTER_EMULATOR_MODULE_H
#define SINTER_EMULATOR_MODULE_H

typedef struct {
  unsigned x, y, z;
} emulated_index;

typedef struct {
  emulated_index thread, block, block_size, grid_size; /* of the thread that is running */
  unsigned char *shared;
  void (*wait_for_block)(void);
  /* Every lane of the warp offers a value, and gets that of `lane`. */
  unsigned long long (*exchange)(unsigned long long value, unsigned lane);
  void (*cluster_arrive)(void);
  void (*cluster_wait)(void);
  const void *(*in_block)(const void *place, unsigned block);
  float (*f16_to_f32)(unsigned short half);
  unsigned short (*f32_to_f16)(float value);
} emulated_machine;

enum { EMULATED_PARAMETERS = 32 };

/* A module exports one, as `emulated_entry`. */
typedef struct {
  void (*run)(const emulated_machine *machine, void **arguments);
  unsigned long parameter_sizes[EMULATED_PARAMETERS]; /* 0 after the last */
} emulated_kernel;

#endif

/* What the code for one kind of kernel implements, and what it may use. runners.c has the table of kinds. */
#ifndef SINTER_CUDA_RUNNER_H
#define SINTER_CUDA_RUNNER_H

#include "base/memory.h"
#include "cuda/compile/script.h"
#include "cuda/device/device.h"

typedef struct device_function device_function;

typedef struct {
  device_function *function;
  bool awaited; /* `prepare` does not return without it */
} requested_function;

typedef struct {
  backend_device *device;
  const program *code;
  bool patient; /* the program waits for its special kernels, so nothing need stand in for them */
  bool general; /* asks for a form of the kernel that serves all sizes, to run while the special one is compiled */
  ARRAY(requested_function) functions;

  /* Runners add to the rest. */
  int64_t bytes;          /* that their states hold besides themselves */
  double general_seconds; /* a guess at what the general forms add to a run */
  bool tunable;           /* some `tune` has work to do */
  int64_t tuning_bytes;   /* the most scratch that a `tune` could use */
} preparation;

typedef struct {
  backend_device *device;
  const kernel *work;
  CUstream stream;
  bool capturing;
  /* Set only for fused kernels in a graph that is one line. An independent one shares no written memory with any kernel
   * back to the last that was not, which `leads`, and so may run beside them. */
  bool independent, leads;
  CUdeviceptr operands[KERNEL_MAX_OPERANDS]; /* of each operand's first element */
  CUdeviceptr scratch;                       /* its contents are undefined; aligned to MEMORY_ALIGNMENT */
  const bindings *bound;
  const scalar *scalars;
  CUdeviceptr scalar_block; /* under capture, where each replay's scalars will be; otherwise 0 */
} launch;

/* Of the first element of any operand of the program, such as those of the kernels joined to `work`. For one
 * that stands for positions, it is the first position. */
static inline CUdeviceptr launch_address(const launch *at, const operand *view) {
  return (view->slot == NO_SLOT ? 0 : device_address(at->bound->slots[view->slot])) + view->offset;
}

/* They run with the device's context current, except `supports`.
 *
 * Launches of one device never overlap on the host, so they may share a library's handle without a lock. Calls of
 * `prepare` may overlap with anything. On the device, independent kernels may run at the same time, each with its own
 * scratch: `state` must hold no device memory that a launch writes.
 *
 * A kernel's twins share its state, so that holds nothing that says where operands lie, unless `holds_places`. A
 * captured launch is replayed with the same addresses, and may only add work to the stream. */
typedef struct {
  bool (*supports)(backend_device *device, const kernel *work);
  /* `state` and `scratch_bytes` start as zero. The state is from malloc. If it fails, it has freed what it made. It may
   * answer a request for the general form with SN_ERROR_UNSUPPORTED, and need set no error then. */
  sn_status (*prepare)(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes);
  sn_status (*launch)(void *state, const launch *at);
  /* Optional. For a program that keeps coming back: makes the launches from now on as fast as it can, which may take
   * long, and may write the kernel's outputs. `at` has `room` bytes of scratch, and is launched next. It returns how
   * many of them a launch needs. A failure leaves the state as it was. Never with SN_OPTION_DETERMINISTIC. */
  int64_t (*tune)(void *state, const launch *at, int64_t room);
  void (*discard)(void *state);         /* NULL means free() */
  const char *(*describe)(void *state); /* for profiles; may be NULL */
  /* Of a runner of joined kernels, as in interface/backend.h. It is asked again before `prepare`, which gets the first
   * kernel and may return SN_ERROR_UNSUPPORTED to have them run one by one. */
  size_t (*joins)(const kernel *kernels, size_t count, unsigned options);
  bool holds_places;
  bool avoids_graphs; /* a launch may wait for the device, so its program is never captured */
} runner;

/* NULL for a kind that this back end declines. */
const runner *runner_for(kernel_kind kind);
/* The last resort for a fused kernel's general form. */
extern const runner interpreter_runner;
/* The most kernels that any runner would join. */
size_t runners_join(const kernel *kernels, size_t count, unsigned options);
/* The joining runner that wants just `first` and the kernels joined to it, if there are any; or NULL. */
const runner *runner_for_joined(const kernel *first, unsigned options);

/* The largest power of two, up to 16, that divides the address of the operand's first element in every run. */
static inline int operand_alignment(const program *code, const operand *view) {
  int64_t bits = view->offset | code->slots[view->slot].alignment | 16;
  return (int)(bits & -bits);
}

/* The `extern "C" __global__` function `entry` of the text made of kernels/prelude.cu and then `source`, which it
 * frees. No header can be included, and a * b + c is not contracted: write fmaf.
 *
 * The program owns the function, and sees to it that it is compiled before the state is launched. */
sn_status function_request(preparation *context, script *source, const char *entry, device_function **function);

typedef struct {
  unsigned grid[3], block[3]; /* 0 stands for 1 */
  unsigned shared_bytes;      /* dynamic; up to the device's shared_bytes */
  unsigned cluster;           /* blocks along x that form a cluster; 0 for none */
  /* The kernel calls await_inputs() before it touches memory that another kernel writes or writes any itself, so it may
   * be started while the one before it still runs. */
  bool starts_early;
} launch_shape;

/* `arguments` holds the address of each of the kernel's parameters. */
sn_status function_launch(device_function *function, const launch *at, const launch_shape *shape, void **arguments);

#endif

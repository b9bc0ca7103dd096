/* Users' own kernels: a C function on the CPU, and CUDA C, WGSL or Metal source on the other devices. A call records an
 * op like any other. docs/kernels.md says what a source may use. */
#ifndef SINTER_KERNEL_H
#define SINTER_KERNEL_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

#define SN_KERNEL_MAX_INPUTS 12
#define SN_KERNEL_MAX_OUTPUTS 4
#define SN_KERNEL_MAX_CONSTANTS 8

/* A member of a set of dtypes or ranks, as in SN_SET(SN_F32) | SN_SET(SN_F16). */
#define SN_SET(member) (1U << (member))

typedef struct sn_kernel sn_kernel;
typedef struct sn_prepared_kernel sn_prepared_kernel;

/* An input or an output, and what each call checks of it. */
typedef struct {
  const char *name;       /* an identifier, by which the source knows it */
  uint32_t dtypes, ranks; /* those that it may have; 0 for any */
  const char *like;       /* optional: an earlier input, whose shape and dtype it has */
  bool may_reuse;         /* of a sole output: it may lie where the input `like` does, if nothing else needs that */
  uint64_t reserved[4];
} sn_kernel_operand;

/* An operand as a function sees it: row-major, in the device's memory. An input must not be written to. */
typedef struct {
  void *data;
  sn_dims shape;
  sn_dtype dtype;
} sn_kernel_array;

typedef struct {
  const sn_kernel_array *inputs, *outputs;
  const int64_t *constants;
  void *queue; /* the CUstream on CUDA, whose context is current; NULL on the CPU */
  void *context;
} sn_kernel_arguments;

/* Runs while a plan does, on the thread that submitted it, and may call nothing of Sinter's but sn_fail. A failure
 * loses that plan's results. */
typedef sn_status sn_kernel_function(const sn_kernel_arguments *arguments);

/* The gradient rule for one output. It is called for each output that has a gradient, and the results are summed. */
typedef struct {
  size_t output_index;
  sn_tensor *output, *gradient;
  sn_tensor *const *inputs;
  const int64_t *constants;
  void *context;
} sn_kernel_gradient_arguments;

/* Sets gradients[i] to the gradient for input i, in its shape, or leaves it NULL for none. */
typedef sn_status sn_kernel_gradient(const sn_kernel_gradient_arguments *arguments, sn_tensor **gradients);

typedef struct {
  const char *body;   /* the statements that each thread runs; NULL if there are none in this language */
  const char *header; /* optional: declarations that go before them */
} sn_kernel_source;

typedef struct {
  const char *name; /* an identifier */
  const sn_kernel_operand *inputs, *outputs;
  size_t input_count, output_count; /* at least one of each */
  const char *const *constants;     /* the names of integers that a call gives, and that a source is compiled with */
  size_t constant_count;

  sn_kernel_function *cpu;
  sn_kernel_source cuda, wgsl, metal;
  sn_kernel_function *cuda_launch; /* in place of `cuda`: puts work of its own on the queue, at every run */

  sn_kernel_gradient *backward; /* without one, a backward pass that reaches an output fails */
  /* For side effects. A thread's ordered calls run once each, in the order in which they were made and ahead of work
   * that they do not need, by its next read, wait or step, whether or not their outputs are used. */
  bool ordered;
  void *context;
  void (*release)(void *context); /* optional; called once, when `context` is no longer needed, also on failure */
  uint64_t reserved[8];
} sn_kernel_definition;

typedef struct {
  int64_t constants[SN_KERNEL_MAX_CONSTANTS];
  /* Of each output that is `like` no input. */
  sn_dims shapes[SN_KERNEL_MAX_OUTPUTS];
  sn_dtype dtypes[SN_KERNEL_MAX_OUTPUTS];
  /* Threads along x, y and z, rounded up to whole groups. By default there is one for each element of the first output,
   * in groups of 256. Where any size is given, 0 stands for 1. */
  int64_t threads[3], group[3];
  uint64_t reserved[8];
} sn_kernel_options;

/* Copies the definition and its strings. NULL on failure. */
sn_kernel *sn_kernel_new(const sn_kernel_definition *definition);
/* Calls that are recorded keep it alive. NULL is fine. */
void sn_kernel_release(sn_kernel *kernel);

/* Checks the inputs, which are on one device and not empty, and sets one result for each declared output. The first
 * call with given dtypes, ranks and constants compiles the source; an error there holds the compiler's text. On failure
 * every result is the error. */
sn_status sn_kernel_call(sn_kernel *kernel, sn_tensor *const *inputs, size_t count, const sn_kernel_options *options,
                         sn_tensor **results);

/* Checks and compiles now, for calls with these options on inputs of the same shapes, dtypes and device as `examples`,
 * whose values are not used. NULL on failure. */
sn_prepared_kernel *sn_kernel_prepare(sn_kernel *kernel, sn_tensor *const *examples, size_t count,
                                      const sn_kernel_options *options);
/* As sn_kernel_call, but never compiles. */
sn_status sn_prepared_kernel_call(sn_prepared_kernel *prepared, sn_tensor *const *inputs, size_t count,
                                  sn_tensor **results);
/* NULL is fine. */
void sn_prepared_kernel_release(sn_prepared_kernel *prepared);

SN_END_DECLARATIONS

#endif

/* A program as a list of dispatches, which one submission runs. */
#ifndef SINTER_WEBGPU_PROGRAM_H
#define SINTER_WEBGPU_PROGRAM_H

#include "webgpu/memory.h"
#include "webgpu/pipeline.h"

enum { STAGING_SLOT = -2 };

typedef struct {
  int slot;
  int64_t begin, end;
} slot_range;

/* A range that a dispatch finds in the device's staging memory. */
typedef struct {
  slot_range from;
  int64_t place;
  bool written;
} staged_range;

typedef struct {
  pipeline *compiled;
  uint32_t grid[3];
  size_t first_word, word_count; /* its arguments, among the program's */
  size_t first_scalar, scalar_count;
  struct port *ports; /* for its twins, until the program is prepared */
  size_t port_count;
  ARRAY(slot_range) bindings;
  ARRAY(staged_range) staged;

  /* Those of the last run, under the device's lock. */
  WGPUBindGroup group;
  uint64_t serials[MOST_BINDINGS];
} dispatch;

typedef struct {
  size_t word, word_count;
  int source;
} scalar_use;

struct backend_program {
  backend_device *device;
  const program *code;
  ARRAY(dispatch) dispatches;
  ARRAY(uint32_t) words;
  ARRAY(scalar_use) scalars;
  int64_t scratch_bytes, staging_bytes;
  size_t truncations; /* how often a kernel did not fit, and was tried in another form */
  bool uses_staging;  /* it is counted among the device's staging_users */
  device_memory *arguments;
  int64_t bytes; /* all that it holds but its pipelines */
};

/* Entries of the back end's table. */
sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes);
sn_status program_run(backend_device *device, backend_program *prepared, const bindings *bound);
void program_discard(backend_device *device, backend_program *prepared);

void dispatch_free(dispatch *step);
/* Takes back the dispatches after the first `count`. */
void program_truncate(backend_program *prepared, size_t count);

/* Each kind of kernel adds its dispatches. SN_ERROR_UNSUPPORTED means that the device's limits do not allow them. */
sn_status add_fused(backend_program *prepared, const kernel *work);
/* With its epilogue, if it is joined to one. */
sn_status add_matmul(backend_program *prepared, const kernel *work);
sn_status add_scan(backend_program *prepared, const kernel *work);
sn_status add_argsort(backend_program *prepared, const kernel *work);
sn_status add_custom(backend_program *prepared, const kernel *work);

typedef struct {
  size_t begin, end;
} dispatch_range;

/* Copies the dispatches of a twin's original, if their shaders serve for it too. */
sn_status add_twin(backend_program *prepared, const kernel *twin, dispatch_range model, bool *added);

bool matmul_is_worthwhile(const backend_device *device, const kernel *named);
size_t matmul_joins(const kernel *kernels, size_t count, unsigned options);

#endif

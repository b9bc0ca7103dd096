/* The three convolutions, through oneDNN. What it cannot do is declined. */
#include "cpu/onednn.h"

static bool conv_supports(backend_device *device, const kernel *job) {
  conv_problem problem = conv_problem_of(job);
  onednn_work *work = NULL;
  bool supported = onednn_conv(device, &problem, &work) == SN_OK && work;
  setup_release(work);
  return supported;
}

static sn_status conv_prepare(backend_device *device, const program *code, const kernel *job, void **state,
                              int64_t *scratch_bytes) {
  (void)code;
  conv_problem problem = conv_problem_of(job);
  onednn_work *work = NULL;
  TRY(onednn_conv(device, &problem, &work));
  if (!work) return fail(SN_ERROR_UNSUPPORTED, "cpu: oneDNN cannot run this %s", kernel_kinds[job->kind].name);
  *state = work;
  *scratch_bytes = onednn_scratch_bytes(work);
  return SN_OK;
}

static sn_status conv_run(backend_device *device, const kernel *job, void *state, const bindings *bound,
                          void *scratch) {
  (void)device;
  return onednn_run(state, job, bound, scratch);
}

static void conv_discard(backend_device *device, void *state) {
  (void)device;
  setup_release(state);
}

const kernel_hooks conv_hooks = {conv_supports, conv_prepare, conv_run, conv_discard};

/* The three convolutions: each goes to the first of the runners that supports it, and can take its operands. */
#include "cuda/conv/conv.h"

typedef struct {
  const runner *kind;
  const char *name;
} route;

static const route routes[] = {{&shallow_conv_runner, "shallow"},
                               {&depthwise_runner, "depthwise"},
#ifdef SINTER_HAS_CUDNN
                               {&dnn_conv_runner, "cuDNN"}
#endif
};

typedef struct {
  const route *taken;
  void *state;
  int64_t scratch_bytes;
} conv_state;

conv_problem conv_with_two_axes(conv_problem p) {
  if (p.axes != 1) return p;
  int64_t *lists[] = {p.in, p.window, p.out, p.steps.stride, p.steps.dilation, p.steps.padding};
  for (size_t i = 0; i < COUNT_OF(lists); i++) lists[i][1] = lists[i][0], lists[i][0] = 1;
  p.steps.padding[0] = 0;
  p.axes = 2;
  return p;
}

/* A bias is declined because an add of its own fuses with what follows. */
static bool conv_supports(backend_device *device, const kernel *work) {
  conv_problem problem = conv_problem_of(work);
  if (problem.has_bias || (problem.dtype != SN_F32 && !dtype_is_half(problem.dtype))) return false;
  for (int i = 0; i < work->operand_count; i++)
    if (shape_elements(&work->operands[i].shape) > INT32_MAX) return false;
  for (size_t i = 0; i < COUNT_OF(routes); i++)
    if (routes[i].kind->supports(device, work)) return true;
  return false;
}

static sn_status conv_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  conv_state *made = allocate_zeroed(1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  sn_status status = SN_ERROR_UNSUPPORTED;
  for (size_t i = 0; i < COUNT_OF(routes) && status == SN_ERROR_UNSUPPORTED; i++) {
    made->taken = &routes[i];
    if (routes[i].kind->supports(context->device, work))
      status = routes[i].kind->prepare(context, work, &made->state, scratch_bytes);
  }
  made->scratch_bytes = *scratch_bytes;
  if (status == SN_ERROR_UNSUPPORTED && !made->taken->kind->supports(context->device, work))
    status = fail(status, "cuda: this convolution of unaligned data needs cuDNN");
  if (status == SN_OK)
    *result = made;
  else
    free(made);
  return status;
}

static sn_status conv_launch(void *prepared, const launch *at) {
  const conv_state *conv = prepared;
  return conv->taken->kind->launch(conv->state, at);
}

static int64_t conv_tune(void *prepared, const launch *at, int64_t room) {
  const conv_state *conv = prepared;
  return conv->taken->kind->tune ? conv->taken->kind->tune(conv->state, at, room) : conv->scratch_bytes;
}

static void conv_discard(void *prepared) {
  conv_state *conv = prepared;
  (conv->taken->kind->discard ? conv->taken->kind->discard : free)(conv->state);
  free(conv);
}

static const char *conv_describe(void *state) { return ((conv_state *)state)->taken->name; }

extern const runner conv_runner;
const runner conv_runner = {.supports = conv_supports,
                            .prepare = conv_prepare,
                            .launch = conv_launch,
                            .tune = conv_tune,
                            .discard = conv_discard,
                            .describe = conv_describe};

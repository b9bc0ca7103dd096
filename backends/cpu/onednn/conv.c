/* Describes a convolution, or one of its gradients, to oneDNN. */
#include "cpu/onednn/work.h"
#include "cpu/product.h"

/* [outer, channels, spatial...], with the channels innermost in memory. With groups, the outer axis is split. */
static geometry channels_last(int64_t groups, int64_t outer, int64_t channels, const int64_t *spatial, int64_t axes) {
  int first = groups > 1;
  geometry shape = {.rank = first + 2 + (int)axes, .sizes = {groups}};
  int64_t stride = channels;
  for (int64_t axis = axes - 1; axis >= 0; axis--) {
    shape.sizes[first + 2 + axis] = spatial[axis], shape.strides[first + 2 + axis] = stride;
    stride *= spatial[axis];
  }
  shape.strides[0] = stride * (outer / groups);
  shape.sizes[first] = outer / groups, shape.strides[first] = stride;
  shape.sizes[first + 1] = channels, shape.strides[first + 1] = 1;
  return shape;
}

typedef struct {
  const_layout x, weight, bias, y;
} conv_layouts;

static dnnl_status_t describe_conv_step(onednn_step *made, const conv_problem *p, int64_t kind, conv_layouts at,
                                        const_dnnl_primitive_desc_t forward) {
  dnnl_dims_t stride = {0}, gaps = {0}, padding = {0};
  for (int axis = 0; axis < p->axes; axis++) {
    stride[axis] = p->steps.stride[axis];
    gaps[axis] = p->steps.dilation[axis] - 1;
    padding[axis] = p->steps.padding[axis];
  }
  dnnl_alg_kind_t direct = dnnl_convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
  if (kind == KERNEL_CONV)
    return dnnl.convolution_forward_primitive_desc_create(&made->description, dnnl.engine, dnnl_forward_training,
                                                          direct, at.x, at.weight, at.bias, at.y, stride, gaps, padding,
                                                          padding, dnnl.attributes);
  if (kind == KERNEL_CONV_INPUT)
    return dnnl.convolution_backward_data_primitive_desc_create(&made->description, dnnl.engine, direct, at.x,
                                                                at.weight, at.y, stride, gaps, padding, padding,
                                                                forward, dnnl.attributes);
  return dnnl.convolution_backward_weights_primitive_desc_create(&made->description, dnnl.engine, direct, at.x,
                                                                 at.weight, NULL, at.y, stride, gaps, padding, padding,
                                                                 forward, dnnl.attributes);
#else
  dnnl_convolution_desc_t conv;
  if (kind == KERNEL_CONV)
    CHECK(dnnl.dilated_convolution_forward_desc_init(&conv, dnnl_forward_training, direct, at.x, at.weight, at.bias,
                                                     at.y, stride, gaps, padding, padding));
  else if (kind == KERNEL_CONV_INPUT)
    CHECK(dnnl.dilated_convolution_backward_data_desc_init(&conv, direct, at.x, at.weight, at.y, stride, gaps, padding,
                                                           padding));
  else
    CHECK(dnnl.dilated_convolution_backward_weights_desc_init(&conv, direct, at.x, at.weight, NULL, at.y, stride, gaps,
                                                              padding, padding));
  return dnnl.primitive_desc_create(&made->description, &conv, dnnl.attributes, dnnl.engine, forward);
#endif
}

/* A backward step takes the forward one as a hint. */
static dnnl_status_t describe_conv_with(onednn_step *made, const conv_problem *p, conv_layouts at) {
  onednn_step forward = {0};
  dnnl_status_t status = p->kind == KERNEL_CONV ? dnnl_success : describe_conv_step(&forward, p, KERNEL_CONV, at, NULL);
  if (status == dnnl_success) status = describe_conv_step(made, p, p->kind, at, forward.description);
  onednn_step_clear(&forward);
  return status;
}

static bool is_direct(const onednn_step *of) {
  return !onednn_is_named(of, "ref") && (!onednn_is_named(of, "gemm") || onednn_is_named(of, "brg"));
}

static dnnl_status_t describe_conv(const void *key, onednn_work *work, layouts *all) {
  const conv_problem *p = key;
  bool forward = p->kind == KERNEL_CONV;
  conv_places places = conv_places_of(p);
  geometry shapes[MOST_ARGUMENTS] = {[2] = {1, {p->out_channels}, {1}}};
  int names[MOST_ARGUMENTS] = {[2] = DNNL_ARG_BIAS};
  shapes[places.x] = channels_last(1, p->batch, p->in_channels, p->in, p->axes);
  shapes[places.y] = channels_last(1, p->batch, p->out_channels, p->out, p->axes);
  shapes[places.weight] =
      channels_last(p->steps.groups, p->out_channels, p->in_channels / p->steps.groups, p->window, p->axes);
  names[places.x] = p->kind == KERNEL_CONV_INPUT ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  names[places.y] = forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST;
  names[places.weight] = p->kind == KERNEL_CONV_WEIGHT ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
  for (int i = 0; i < 3 + p->has_bias; i++) CHECK(onednn_add_argument(work, all, names[i], &shapes[i], p->dtype));

  conv_layouts at = {all->given[places.x], all->open[places.weight], p->has_bias ? all->given[2] : NULL,
                     all->given[places.y]};
  dnnl_status_t status = describe_conv_with(&work->main, p, at);
  if (status == dnnl_out_of_memory || (status == dnnl_success && is_direct(&work->main))) return status;
  /* A direct kernel for another layout is worth the reorders. */
  onednn_step other = {0};
  at.x = all->open[places.x], at.y = all->open[places.y];
  dnnl_status_t second = describe_conv_with(&other, p, at);
  if (second == dnnl_success && (is_direct(&other) || status != dnnl_success || onednn_is_named(&work->main, "ref"))) {
    onednn_step_clear(&work->main);
    work->main = other;
    return dnnl_success;
  }
  onednn_step_clear(&other);
  return second == dnnl_out_of_memory ? second : status;
}

static onednn_request request_for(const backend_device *device, const conv_problem *problem) {
  _Static_assert(sizeof(conv_problem) != sizeof(matmul_problem), "their keys must differ in the caches");
  return (onednn_request){problem, sizeof *problem, describe_conv,
                          threads_for_products(device->threads, conv_work(problem))};
}

static bool has_dtype(const conv_problem *problem) { return problem->dtype == SN_F32 || dtype_is_half(problem->dtype); }

bool onednn_takes_conv(backend_device *device, const conv_problem *problem) {
  onednn_request asked = request_for(device, problem);
  bool takes = false;
  return has_dtype(problem) && onednn_takes(device, &asked, &takes) == SN_OK && takes;
}

sn_status onednn_prepare_conv(backend_device *device, const conv_problem *problem, prepared_kernel *made) {
  onednn_request asked = request_for(device, problem);
  return has_dtype(problem) ? onednn_prepare(device, &asked, made) : SN_OK;
}

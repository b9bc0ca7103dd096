/* An op of one's own, for every back end: soft shrinking, which moves each element towards zero by a threshold. It has
 * a gradient rule, and may work in place. The program learns a threshold through it. */
#include <math.h>
#include <sinter/sinter.h>
#include <stdio.h>

static sn_status shrink_on_cpu(const sn_kernel_arguments *call) {
  const float *x = call->inputs[0].data, threshold = *(const float *)call->inputs[1].data;
  float *y = call->outputs[0].data;
  for (int64_t i = 0; i < call->inputs[0].shape.at[0]; i++) y[i] = x[i] - fminf(fmaxf(x[i], -threshold), threshold);
  return SN_OK;
}

static const char shrink_in_cuda[] = "if (thread_x < x_count)\n"
                                     "  y[thread_x] = x[thread_x] - fminf(fmaxf(x[thread_x], -limit[0]), limit[0]);";
static const char shrink_in_wgsl[] = "if (thread_x < x_count) {\n"
                                     "  y[thread_x] = x[thread_x] - clamp(x[thread_x], -limit[0], limit[0]);\n"
                                     "}";
static const char shrink_in_metal[] = "if (thread_x < x_count)\n"
                                      "  y[thread_x] = x[thread_x] - clamp(x[thread_x], -limit[0], limit[0]);";

/* Where the output is not zero, it moves with x and against the threshold. */
static sn_status shrink_backward(const sn_kernel_gradient_arguments *call, sn_tensor **gradients) {
  sn_tensor *direction = sn_sign(call->output);
  gradients[0] = sn_mul(call->gradient, sn_abs(direction));
  gradients[1] = sn_reshape(sn_neg(sn_sum(sn_mul(call->gradient, direction), SN_ALL_AXES, false)), SN_DIMS(1));
  return SN_OK;
}

static sn_kernel *define_shrink(void) {
  const sn_kernel_operand inputs[] = {{.name = "x", .dtypes = SN_SET(SN_F32), .ranks = SN_SET(1)},
                                      {.name = "limit", .dtypes = SN_SET(SN_F32), .ranks = SN_SET(1)}};
  const sn_kernel_operand output = {.name = "y", .like = "x", .may_reuse = true};
  return sn_kernel_new(&(sn_kernel_definition){.name = "shrink",
                                               .inputs = inputs,
                                               .input_count = 2,
                                               .outputs = &output,
                                               .output_count = 1,
                                               .cpu = shrink_on_cpu,
                                               .cuda.body = shrink_in_cuda,
                                               .wgsl.body = shrink_in_wgsl,
                                               .metal.body = shrink_in_metal,
                                               .backward = shrink_backward});
}

/* Finds the threshold, 0.7, with which some data was shrunk. */
static sn_status fit(sn_device *device, sn_kernel *kernel, double *found) {
  sn_tensor *x = sn_normal(device, SN_DIMS(4096), 0, 1, SN_F32, NULL);
  sn_tensor *wanted = sn_sub(x, sn_clamp(x, -0.7, 0.7));
  sn_tensor *inputs[] = {x, sn_variable(sn_full(device, SN_DIMS(1), 0.1, SN_F32))};
  sn_prepared_kernel *shrink = sn_kernel_prepare(kernel, inputs, 2, NULL);
  sn_status status = shrink ? SN_OK : sn_last_status();
  for (int step = 0; step < 40 && status == SN_OK; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *y;
    sn_prepared_kernel_call(shrink, inputs, 2, &y);
    sn_tensor *slope = sn_derivative(sn_mse_loss(y, wanted, SN_REDUCE_MEAN), inputs[1]);
    status = sn_assign(inputs[1], sn_sub(inputs[1], sn_mul_scalar(slope, 0.5)));
    if (status == SN_OK) status = sn_item(inputs[1], found);
    sn_scope_end(scope);
  }
  sn_prepared_kernel_release(shrink);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_kernel *kernel = device ? define_shrink() : NULL;
  sn_scope *scope = sn_scope_begin();
  double threshold = 0;
  if (kernel && fit(device, kernel, &threshold) == SN_OK)
    printf("the threshold is %.4f on %s\n", threshold, sn_device_name(device));
  else
    fprintf(stderr, "own_kernel: %s\n", sn_last_error());
  sn_scope_end(scope);
  sn_kernel_release(kernel);
  sn_device_close(device);
  return fabs(threshold - 0.7) < 1e-3 ? 0 : 1;
}

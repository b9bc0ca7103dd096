/* The ops of networks under the transforms and their compositions, against loops and reverse mode. Each op is mapped
 * over every set of its inputs, since a kernel is batched in another way for each. tests/ops has the basic ops. */
#include "support/ops.h"

enum { INPUTS = 3, EXAMPLES = 3 };
static const double TOLERANCE = 2e-4;

typedef sn_tensor *program(sn_tensor *a, sn_tensor *b, sn_tensor *c);

static sn_tensor *wavy_sum(sn_tensor *y) {
  sn_tensor *places = sn_arange(test_device(), 0, (double)sn_element_count(y), 1, SN_F32);
  return total(sn_sin(sn_add(y, sn_reshape(places, sn_shape(y)))));
}

/* The program's value, and the gradients of a function of it. */
static sn_status value_and_gradients(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  sn_tensor *x[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) x[i] = sn_track(inputs[i]);
  outputs[0] = (**(program **)context)(x[0], x[1], x[2]);
  return sn_derivatives(wavy_sum(outputs[0]), NULL, x, count, outputs + 1);
}

/* With gradients off, the backward pass takes the kernels that have no gradient of their own. */
static sn_status value_and_plain_gradients(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  sn_tensor *x[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) x[i] = sn_track(inputs[i]);
  outputs[0] = (**(program **)context)(x[0], x[1], x[2]);
  sn_tensor *loss = wavy_sum(outputs[0]);
  sn_scope_set_grad(sn_scope_begin(), false);
  return sn_derivatives(loss, NULL, x, count, outputs + 1);
}

static void loop(sn_traced_function *function, program *run, sn_tensor *const *x, const int *axes,
                 sn_tensor **outputs) {
  sn_tensor *each[1 + INPUTS][EXAMPLES];
  for (int example = 0; example < EXAMPLES; example++) {
    sn_tensor *inputs[INPUTS], *y[1 + INPUTS];
    for (size_t i = 0; i < INPUTS; i++) inputs[i] = axes[i] ? x[i] : sn_select(x[i], 0, example);
    assert_ok(function(inputs, INPUTS, y, (void *)&run));
    for (size_t i = 0; i <= INPUTS; i++) each[i][example] = y[i];
  }
  for (size_t i = 0; i <= INPUTS; i++) outputs[i] = sn_stack(each[i], EXAMPLES, 0);
}

enum { THROUGH_VALUE = 1 + INPUTS, THROUGH_GRADIENT = THROUGH_VALUE + INPUTS, RESULTS = THROUGH_GRADIENT + INPUTS };

static void differentiate(sn_tensor *const *x, sn_tensor **results) {
  sn_tensor *losses[] = {wavy_sum(results[0]), wavy_sum(results[1])};
  sn_scope *plain = sn_scope_begin();
  sn_scope_set_grad(plain, false);
  assert_ok(sn_derivatives(losses[0], NULL, x, INPUTS, results + THROUGH_VALUE));
  assert_ok(sn_derivatives(losses[1], NULL, x, INPUTS, results + THROUGH_GRADIENT));
  sn_scope_set_grad(plain, true);
  assert_ok(sn_eval(results, RESULTS));
}

static void check_vmap(program *run, const sn_dims *shapes, unsigned mapped) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x[INPUTS], *got[RESULTS], *expected[RESULTS], *plain[1 + INPUTS];
  int axes[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) {
    axes[i] = mapped >> i & 1U ? 0 : SN_UNMAPPED;
    sn_tensor *examples[EXAMPLES] = {random_tensor(shapes[i]), random_tensor(shapes[i]), random_tensor(shapes[i])};
    x[i] = sn_variable(sn_mul_scalar(axes[i] ? examples[0] : sn_stack(examples, EXAMPLES, 0), 0.5));
  }
  loop(value_and_gradients, run, x, axes, expected);
  differentiate(x, expected);
  assert_ok(sn_vmap(value_and_gradients, (void *)&run, x, axes, INPUTS, got, 1 + INPUTS));
  differentiate(x, got);
  for (size_t i = 0; i < RESULTS; i++)
    assert_close(got[i], expected[i], i < THROUGH_GRADIENT ? TOLERANCE : 10 * TOLERANCE);
  assert_ok(sn_vmap(value_and_plain_gradients, (void *)&run, x, axes, INPUTS, plain, 1 + INPUTS));
  for (size_t i = 0; i <= INPUTS; i++) assert_close(plain[i], expected[i], TOLERANCE);
  sn_scope_end(scope);
}

/* w . (J v) = (J^T w) . v for each input. */
static void check_forward(program *run, const sn_dims *shapes) {
  sn_tensor *x[INPUTS], *gradients[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) x[i] = sn_variable(sn_mul_scalar(random_tensor(shapes[i]), 0.5));
  sn_tensor *y = run(x[0], x[1], x[2]), *w = random_tensor(sn_shape(y));
  assert_ok(sn_derivatives(y, w, x, INPUTS, gradients));
  for (size_t i = 0; i < INPUTS; i++) {
    sn_tensor *v = random_tensor(shapes[i]), *tangent = NULL;
    assert_ok(sn_jvp(&y, 1, &x[i], &v, 1, &tangent));
    assert_close(total(sn_mul(w, tangent)), total(sn_mul(gradients[i], v)), TOLERANCE);
  }
}

static void check_program(program *run, const sn_dims *shapes) {
  sn_manual_seed(0);
  check_forward(run, shapes);
  for (unsigned mapped = 1; mapped < 1U << INPUTS; mapped++) check_vmap(run, shapes, mapped);
}

/* Integers from 0 to below the size of the last axis, which differ between examples if `x` does. */
static sn_tensor *choices(sn_tensor *x) { return sn_argmax(x, -1, false); }

static sn_quantized quantized_like(sn_tensor *scales) {
  sn_dims shape = sn_shape(scales);
  shape.at[shape.count - 1] *= 32;
  sn_tensor *places = sn_arange(test_device(), 0, (double)sn_element_count(scales) * 32, 1, SN_F32);
  sn_quantized weight = sn_quantize(sn_reshape(sn_sin(places), shape), 4, 32);
  weight.scales = sn_mul(weight.scales, scales);
  return weight;
}

static sn_tensor *squashed(sn_tensor *const *x, size_t count, void *weight) {
  return sn_tanh(sn_mul(sn_matmul(x[0], weight), x[count - 1]));
}

static sn_tensor *checkpointed(sn_tensor *a, sn_tensor *b, sn_tensor *c) {
  return sn_gradient_checkpoint(squashed, LIST(a, c), sn_keep(sn_share(b)), (void (*)(void *))sn_release);
}

#define SHAPES(...) ((const sn_dims[INPUTS]){__VA_ARGS__})
#define CONV(...) (&(sn_conv_options){__VA_ARGS__})
#define ATTENTION(...) (&(sn_attention_options){__VA_ARGS__})
#define PROGRAMS(X)                                                                                                    \
  X(linear, sn_linear(a, b, c), SN_DIMS(2, 4), SN_DIMS(5, 4), SN_DIMS(5))                                              \
  X(matmul, sn_matmul(sn_matmul(a, b), c), SN_DIMS(2, 4, 5), SN_DIMS(2, 5, 2), SN_DIMS(2))                             \
  X(conv, sn_conv(a, b, c, CONV(.padding = SN_DIMS(1), .groups = 2)), SN_DIMS(2, 4, 4, 3), SN_DIMS(6, 2, 3, 2),        \
    SN_DIMS(6))                                                                                                        \
  X(conv_transpose, sn_conv_transpose(a, b, c, CONV(.stride = SN_DIMS(2))), SN_DIMS(1, 2, 4), SN_DIMS(2, 4, 3),        \
    SN_DIMS(4))                                                                                                        \
  X(pooling, sn_avg_pool(sn_max_pool(sn_relu(sn_add(sn_mul(a, b), c)), SN_DIMS(2), NULL), SN_DIMS(2), NULL),           \
    SN_DIMS(1, 2, 4, 5), SN_DIMS(5), SN_DIMS(2, 1, 1))                                                                 \
  X(resizing, sn_adaptive_max_pool(sn_resize_linear(sn_add(sn_mul(a, b), c), SN_DIMS(5, 4), false), SN_DIMS(2)),       \
    SN_DIMS(1, 2, 2, 3), SN_DIMS(3), SN_SCALAR)                                                                        \
  X(layer_norm, sn_rms_norm(sn_layer_norm(a, b, c, 1e-1), b, 1e-1), SN_DIMS(2, 8), SN_DIMS(8), SN_DIMS(8))             \
  X(channel_norms, sn_batch_norm(sn_group_norm(a, 2, b, c, 1e-1), NULL, NULL, c, b, true, 0, 1e-1), SN_DIMS(2, 4, 3),  \
    SN_DIMS(4), SN_DIMS(4))                                                                                            \
  X(activations, sn_add(sn_gelu(a), sn_prelu(sn_silu(sn_mul(a, b)), c)), SN_DIMS(2, 4), SN_DIMS(4), SN_DIMS(4))        \
  X(embedding, sn_mul(sn_embedding(choices(b), a, NULL), c), SN_DIMS(5, 4), SN_DIMS(6, 5), SN_DIMS(4))                 \
  X(cross_entropy, sn_cross_entropy(sn_mul(a, c), choices(b), NULL), SN_DIMS(2, 5), SN_DIMS(2, 5), SN_DIMS(5))         \
  X(rope, sn_mul(sn_rope(sn_rope(a, NULL), &(sn_rope_options){.positions = choices(b)}), c), SN_DIMS(1, 2, 4, 8),      \
    SN_DIMS(4, 5), SN_DIMS(8))                                                                                         \
  X(attention, sn_attention(a, b, c, ATTENTION(.causal = true)), SN_DIMS(2, 2, 4, 8), SN_DIMS(2, 1, 5, 8),             \
    SN_DIMS(2, 1, 5, 8))                                                                                               \
  X(masked_attention, sn_attention(a, a, a, ATTENTION(.mask = b, .sinks = c)), SN_DIMS(2, 2, 4, 8), SN_DIMS(4, 4),     \
    SN_DIMS(2))                                                                                                        \
  X(attention_lengths,                                                                                                 \
    sn_attention(a, a, a, ATTENTION(.mask = sn_greater_scalar(b, -0.5), .key_lengths = choices(c))),                   \
    SN_DIMS(2, 1, 4, 8), SN_DIMS(2, 1, 1, 4), SN_DIMS(1, 5))                                                           \
  X(quantized, sn_quantized_linear(a, quantized_like(b), c, NULL), SN_DIMS(2, 32), SN_DIMS(4, 1), SN_DIMS(4))          \
  X(experts, sn_quantized_linear(a, quantized_like(b), NULL, &(sn_quantized_options){.experts = choices(c)}),          \
    SN_DIMS(2, 1, 32), SN_DIMS(4, 5, 1), SN_DIMS(2, 4))                                                                \
  X(checkpoint, checkpointed(a, b, c), SN_DIMS(2, 4), SN_DIMS(4, 5), SN_DIMS(5))

#define X(name, expression, ...)                                                                                       \
  static sn_tensor *run_##name(sn_tensor *a, sn_tensor *b, sn_tensor *c) { return expression; }                        \
  TEST(name) { check_program(run_##name, SHAPES(__VA_ARGS__)); }
PROGRAMS(X)
#undef X

int main(void) {
#define X(name, ...) scoped_test(name),
  const struct CMUnitTest tests[] = {PROGRAMS(X)};
#undef X
  return cmocka_run_group_tests(tests, NULL, NULL);
}

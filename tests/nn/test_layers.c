/* Every layer against PyTorch: names, shapes, outputs, gradients, buffers and initialization. See reference/layers.py.
 */
#include "support/training.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define TOLERANCE 1e-4
#define DEVICE test_device()
enum { MOST = 3 };

typedef void runner(sn_module *module, sn_tensor *const *x, sn_tensor **y);

static sn_tensor *lengths(void) { return tensor_of(SN_DIMS(2), SN_I32, VALUES(4, 2)); }

static void plain(sn_module *module, sn_tensor *const *x, sn_tensor **y) { y[0] = sn_forward(module, x[0]); }

static void evaluating(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  assert_ok(sn_module_set_training(module, false));
  plain(module, x, y);
}

static void bags(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  y[0] = sn_forward_bags(module, sn_flatten(x[0], 0, 1), tensor_of(SN_DIMS(2), SN_I32, VALUES(0, 3)), NULL);
  assert_close(sn_forward(module, x[0]), y[0], TOLERANCE);
}

static void with_state(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  sn_recurrent_state state = {x[1], x[2]};
  y[0] = sn_forward_recurrent(module, x[0], x[1] ? NULL : lengths(), &state, &state);
  y[1] = state.hidden;
  y[2] = state.cell;
}

static void crossing(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  y[0] = sn_forward_attention(module, x[0], x[1], x[2], &(sn_attend_options){.key_lengths = lengths()});
}

static void encoding(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  y[0] = sn_forward_encoder(module, x[0],
                            &(sn_attend_options){.mask = sn_tril(sn_ones(DEVICE, SN_DIMS(3, 3), SN_BOOL), 0)});
}

static const sn_attend_options causal = {.causal = true};

static void decoding(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  y[0] = sn_forward_decoder(module, x[0], x[1], &causal, &(sn_attend_options){.key_lengths = lengths()});
}

static void translating(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  sn_attend_options padded = {.key_lengths = lengths()};
  y[0] = sn_forward_transformer(module, x[0], x[1], &padded, &causal, &padded);
}

static void two_outputs(sn_module *module, sn_tensor *const *x, sn_tensor **y) {
  assert_ok(sn_forward_many(module, x, 1, y, 2, NULL));
}

static sn_module *tied_model(void) {
  sn_module *embedding = sn_nn_embedding(DEVICE, 5, 3, NULL);
  sn_nn_linear_options head = {.no_bias = true, .weight = sn_module_tensor(embedding, "weight")};
  return SN_SEQUENTIAL(embedding, sn_nn_tanh(), sn_nn_linear(DEVICE, 3, 5, &head));
}

#define CONV(...)                                                                                                      \
  &(sn_nn_conv_options) { __VA_ARGS__ }
#define NORM(...)                                                                                                      \
  &(sn_nn_norm_options) { __VA_ARGS__ }
static const sn_nn_recurrent_options deep = {.layers = 2, .bidirectional = true};
static const sn_nn_transformer_options classic = {.feedforward_width = 6}, wide = {.feedforward_width = 500};
static const sn_nn_transformer_options modern = {
    .feedforward_width = 6, .activation = sn_gelu, .norm_first = true, .no_bias = true, .final_norm = true};

/* clang-format off */
#define LAYERS(CASE) \
  CASE(identity, plain, sn_nn_identity()) \
  CASE(relu, plain, sn_nn_relu()) \
  CASE(leaky_relu, plain, sn_nn_leaky_relu(0.2)) \
  CASE(prelu, plain, sn_nn_prelu(DEVICE, 4)) \
  CASE(elu, plain, sn_nn_elu(0.5)) \
  CASE(gelu, plain, sn_nn_gelu()) \
  CASE(gelu_tanh, plain, sn_nn_gelu_tanh()) \
  CASE(silu, plain, sn_nn_silu()) \
  CASE(mish, plain, sn_nn_mish()) \
  CASE(softplus, plain, sn_nn_softplus()) \
  CASE(sigmoid, plain, sn_nn_sigmoid()) \
  CASE(tanh, plain, sn_nn_tanh()) \
  CASE(hard_sigmoid, plain, sn_nn_hard_sigmoid()) \
  CASE(hard_swish, plain, sn_nn_hard_swish()) \
  CASE(selu, plain, sn_nn_selu()) \
  CASE(relu6, plain, sn_nn_relu6()) \
  CASE(softsign, plain, sn_nn_softsign()) \
  CASE(tanh_shrink, plain, sn_nn_tanh_shrink()) \
  CASE(log_sigmoid, plain, sn_nn_log_sigmoid()) \
  CASE(celu, plain, sn_nn_celu(0.5)) \
  CASE(hard_shrink, plain, sn_nn_hard_shrink(0.4)) \
  CASE(soft_shrink, plain, sn_nn_soft_shrink(0.4)) \
  CASE(hard_tanh, plain, sn_nn_hard_tanh(-0.3, 0.6)) \
  CASE(threshold, plain, sn_nn_threshold(0.2, -2)) \
  CASE(softmin, plain, sn_nn_softmin(1)) \
  CASE(rrelu, plain, sn_nn_rrelu(0.25, 0.25)) \
  CASE(glu, plain, sn_nn_glu(1)) \
  CASE(softmax, plain, sn_nn_softmax(0)) \
  CASE(log_softmax, plain, sn_nn_log_softmax(-1)) \
  CASE(normalize, plain, sn_nn_normalize(1)) \
  CASE(positions, plain, sn_nn_sinusoidal_positions()) \
  CASE(rope, plain, sn_nn_rope(&(sn_rope_options){ \
      .offset = 2, .frequencies = tensor_of(SN_DIMS(2), SN_F32, VALUES(1, 0.25))})) \
  CASE(unflatten, plain, sn_nn_unflatten(SN_DIMS(2, 2))) \
  CASE(linear, plain, sn_nn_linear(DEVICE, 4, 3, NULL)) \
  CASE(linear_no_bias, plain, sn_nn_linear(DEVICE, 4, 3, &(sn_nn_linear_options){.no_bias = true})) \
  CASE(embedding, plain, sn_nn_embedding(DEVICE, 5, 3, \
      &(sn_nn_embedding_options){.has_padding_index = true, .padding_index = -1})) \
  CASE(mixture, two_outputs, sn_nn_mixture_of_experts(DEVICE, 4, 3, 5, 2, NULL)) \
  CASE(tied, plain, tied_model()) \
  CASE(lora, plain, sn_nn_lora(DEVICE, sn_nn_linear(DEVICE, 4, 3, NULL), 4, 3, 2, &(sn_nn_lora_options){.alpha = 6})) \
  CASE(cnn, plain, SN_SEQUENTIAL(sn_nn_conv(DEVICE, 1, 2, SN_DIMS(3, 3), CONV(.padding = SN_DIMS(1))), sn_nn_relu(), \
      sn_nn_max_pool(SN_DIMS(2), NULL), sn_nn_flatten(), sn_nn_linear(DEVICE, 8, 3, NULL))) \
  CASE(conv1d, plain, sn_nn_conv(DEVICE, 2, 3, SN_DIMS(3), CONV(.stride = SN_DIMS(2), .padding = SN_DIMS(1)))) \
  CASE(conv2d, plain, sn_nn_conv(DEVICE, 4, 6, SN_DIMS(3, 2), \
      CONV(.dilation = SN_DIMS(1, 2), .groups = 2, .no_bias = true))) \
  CASE(conv3d, plain, sn_nn_conv(DEVICE, 1, 2, SN_DIMS(3, 3, 3), CONV(.same_padding = true))) \
  CASE(conv_transpose1d, plain, sn_nn_conv_transpose(DEVICE, 2, 3, SN_DIMS(3), \
      CONV(.stride = SN_DIMS(2), .padding = SN_DIMS(1), .output_padding = SN_DIMS(1)))) \
  CASE(conv_transpose2d, plain, sn_nn_conv_transpose(DEVICE, 4, 2, SN_DIMS(2, 2), \
      CONV(.dilation = SN_DIMS(2), .groups = 2))) \
  CASE(conv_transpose3d, plain, sn_nn_conv_transpose(DEVICE, 2, 1, SN_DIMS(2, 2, 2), CONV(.stride = SN_DIMS(2)))) \
  CASE(max_pool, plain, sn_nn_max_pool(SN_DIMS(3), &(sn_pool_options){.stride = SN_DIMS(2), .padding = SN_DIMS(1)})) \
  CASE(avg_pool, plain, sn_nn_avg_pool(SN_DIMS(2, 2), &(sn_pool_options){.ceil_mode = true})) \
  CASE(adaptive_max_pool, plain, sn_nn_adaptive_max_pool(SN_DIMS(2, 3))) \
  CASE(adaptive_avg_pool, plain, sn_nn_adaptive_avg_pool(SN_DIMS(1))) \
  CASE(resize_nearest, plain, sn_nn_resize(&(sn_nn_resize_options){.factor = 2})) \
  CASE(resize_bilinear, plain, sn_nn_resize(&(sn_nn_resize_options){ \
      .sizes = SN_DIMS(3, 5), .linear = true, .align_corners = true})) \
  CASE(resize_bicubic, plain, sn_nn_resize(&(sn_nn_resize_options){.scale = 1.5, .mode = SN_RESIZE_CUBIC})) \
  CASE(pixel_shuffle, plain, sn_nn_pixel_shuffle(2)) \
  CASE(pixel_unshuffle, plain, sn_nn_pixel_unshuffle(2)) \
  CASE(batch_norm, plain, sn_nn_batch_norm(DEVICE, 4, NORM(.momentum = 0.3))) \
  CASE(batch_norm_evaluation, evaluating, sn_nn_batch_norm(DEVICE, 4, NORM(.epsilon = 0.1))) \
  CASE(batch_norm_bare, evaluating, sn_nn_batch_norm(DEVICE, 4, NORM(.no_affine = true, .no_running_stats = true))) \
  CASE(group_norm, plain, sn_nn_group_norm(DEVICE, 2, 4, NULL)) \
  CASE(layer_norm, plain, sn_nn_layer_norm(DEVICE, SN_DIMS(4), NORM(.no_bias = true))) \
  CASE(layer_norm_two_axes, plain, sn_nn_layer_norm(DEVICE, SN_DIMS(3, 4), NULL)) \
  CASE(rms_norm, plain, sn_nn_rms_norm(DEVICE, SN_DIMS(4), NULL)) \
  CASE(embedding_bag, bags, sn_nn_embedding_bag(DEVICE, 5, 3, \
      &(sn_embedding_bag_options){.has_padding_index = true, .padding_index = 4})) \
  CASE(instance_norm, plain, sn_nn_instance_norm(DEVICE, 4, NULL)) \
  CASE(instance_norm_tracking, plain, sn_nn_instance_norm(DEVICE, 4, \
      &(sn_nn_instance_norm_options){.momentum = 0.3, .affine = true, .running_stats = true})) \
  CASE(instance_norm_evaluation, evaluating, sn_nn_instance_norm(DEVICE, 4, \
      &(sn_nn_instance_norm_options){.affine = true, .running_stats = true})) \
  CASE(weight_norm, plain, sn_nn_weight_norm(sn_nn_linear(DEVICE, 4, 3, NULL))) \
  CASE(weight_norm_transposed, plain, sn_nn_weight_norm(sn_nn_conv_transpose(DEVICE, 4, 2, SN_DIMS(3), \
      CONV(.stride = SN_DIMS(2), .no_bias = true)))) \
  CASE(spectral_norm, plain, sn_nn_spectral_norm(sn_nn_conv(DEVICE, 4, 3, SN_DIMS(2, 2), CONV(.padding = SN_DIMS(1))))) \
  CASE(spectral_norm_transposed, plain, sn_nn_spectral_norm(sn_nn_conv_transpose(DEVICE, 4, 2, SN_DIMS(3), NULL))) \
  CASE(spectral_norm_evaluation, evaluating, sn_nn_spectral_norm(sn_nn_linear(DEVICE, 4, 3, NULL))) \
  CASE(dropout_evaluation, evaluating, sn_nn_dropout(0.5)) \
  CASE(lstm, plain, sn_nn_lstm(DEVICE, 4, 3, NULL)) \
  CASE(lstm_with_state, with_state, sn_nn_lstm(DEVICE, 4, 3, &deep)) \
  CASE(lstm_packed, with_state, sn_nn_lstm(DEVICE, 4, 3, &deep)) \
  CASE(gru_with_state, with_state, sn_nn_gru(DEVICE, 4, 3, &deep)) \
  CASE(gru_no_bias, plain, sn_nn_gru(DEVICE, 4, 3, &(sn_nn_recurrent_options){.no_bias = true})) \
  CASE(rnn, plain, sn_nn_rnn(DEVICE, 4, 3, &deep)) \
  CASE(self_attention, plain, sn_nn_attention(DEVICE, 4, 2, NULL)) \
  CASE(cross_attention, crossing, sn_nn_attention(DEVICE, 4, 2, \
      &(sn_nn_attention_options){.key_width = 3, .value_width = 5})) \
  CASE(encoder_layer, plain, sn_nn_encoder_layer(DEVICE, 4, 2, &classic)) \
  CASE(encoder, encoding, sn_nn_encoder(DEVICE, 4, 2, 2, &modern)) \
  CASE(decoder_layer, decoding, sn_nn_decoder_layer(DEVICE, 4, 2, &modern)) \
  CASE(decoder, decoding, sn_nn_decoder(DEVICE, 4, 2, 2, &classic)) \
  CASE(transformer, translating, sn_nn_transformer(DEVICE, 4, 2, 1, 2, &classic))

#define FRESH_LAYERS(CASE) \
  CASE(linear, sn_nn_linear(DEVICE, 50, 400, NULL)) \
  CASE(embedding, sn_nn_embedding(DEVICE, 400, 8, NULL)) \
  CASE(conv, sn_nn_conv(DEVICE, 4, 400, SN_DIMS(3, 2), CONV(.groups = 2))) \
  CASE(conv_transpose, sn_nn_conv_transpose(DEVICE, 6, 400, SN_DIMS(3), CONV(.groups = 2))) \
  CASE(batch_norm, sn_nn_batch_norm(DEVICE, 3, NULL)) \
  CASE(prelu, sn_nn_prelu(DEVICE, 1)) \
  CASE(gru, sn_nn_gru(DEVICE, 10, 140, NULL)) \
  CASE(attention, sn_nn_attention(DEVICE, 32, 2, &(sn_nn_attention_options){.key_width = 20})) \
  CASE(encoder_layer, sn_nn_encoder_layer(DEVICE, 400, 2, &wide)) \
  CASE(transformer, sn_nn_transformer(DEVICE, 400, 2, 1, 1, &wide))
/* clang-format on */

/* NULL if there is no such entry. */
static sn_tensor *numbered(const sn_dict *reference, const char *stem, int index) {
  char name[16];
  (void)snprintf(name, sizeof name, "%s%d", stem, index);
  return sn_dict_has(reference, name) ? sn_dict_get(reference, name) : NULL;
}

/* Loads PyTorch's state dict, and checks that ours has the same names in the same order, and the same dtypes. */
static void check_state(sn_module *module, const sn_dict *reference) {
  sn_dict *theirs = sn_dict_select(reference, "state.");
  assert_ok(sn_module_load_state_dict(module, theirs, NULL));
  sn_dict *ours = sn_module_state_dict(module);
  char names[4096] = "";
  for (size_t i = 0, used = 0; i < sn_dict_count(ours); i++) {
    const char *name = sn_dict_name(ours, i);
    used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "", name);
    assert_true(used < sizeof names);
    assert_close(sn_dict_get(ours, name), sn_dict_get(theirs, name), 0);
    assert_int_equal(sn_dtype_of(sn_dict_get(ours, name)), sn_dtype_of(sn_dict_get(theirs, name)));
  }
  assert_string_equal(names, sn_dict_metadata(reference, "names"));
  sn_dict_release(ours);
  sn_dict_release(theirs);
}

static void check_gradients_and_buffers(sn_module *module, const sn_dict *reference) {
  sn_dict *parameters = sn_module_parameters(module, NULL), *gradients = sn_dict_select(reference, "grad.");
  size_t compared = 0;
  for (size_t i = 0; i < sn_dict_count(parameters); i++) {
    const char *name = sn_dict_name(parameters, i);
    if (!sn_has_grad(sn_dict_get(parameters, name))) continue;
    assert_close(sn_grad(sn_dict_get(parameters, name)), sn_dict_get(gradients, name), TOLERANCE);
    compared++;
  }
  assert_int_equal(compared, sn_dict_count(gradients));
  sn_dict *buffers = sn_dict_select(reference, "after.");
  for (size_t i = 0; i < sn_dict_count(buffers); i++)
    assert_close(sn_module_tensor(module, sn_dict_name(buffers, i)), sn_dict_get(buffers, sn_dict_name(buffers, i)),
                 TOLERANCE);
  sn_dict_release(buffers);
  sn_dict_release(gradients);
  sn_dict_release(parameters);
}

static void check_layer(sn_dict *reference, runner *run, sn_module *module) {
  if (!module) fail_test("%s", sn_last_error());
  check_state(module, reference);
  sn_tensor *x[MOST], *y[MOST] = {NULL}, *total = sn_zeros(DEVICE, SN_SCALAR, SN_F32);
  for (int i = 0; i < MOST; i++) {
    x[i] = numbered(reference, "x", i);
    if (numbered(reference, "grad_x", i)) x[i] = sn_variable(x[i]);
  }
  run(module, x, y);
  for (int i = 0; i < MOST && (y[i] || numbered(reference, "y", i)); i++) {
    assert_close(y[i], numbered(reference, "y", i), TOLERANCE);
    total = sn_add(total, sn_sum(sn_mul(y[i], numbered(reference, "dy", i)), SN_ALL_AXES, false));
  }
  assert_ok(sn_backward(total));
  for (int i = 0; i < MOST; i++)
    if (numbered(reference, "grad_x", i)) assert_close(sn_grad(x[i]), numbered(reference, "grad_x", i), TOLERANCE);
  check_gradients_and_buffers(module, reference);
  sn_module_release(module);
  sn_dict_release(reference);
}

/* Each random tensor has 400 elements or more, so the margins below are at least four standard errors. */
static void check_start(sn_dict *reference, sn_module *module) {
  assert_true(sn_dict_count(reference) > 0);
  for (size_t i = 0; i < sn_dict_count(reference); i++) {
    const char *name = sn_dict_name(reference, i);
    enum { MEAN, DEVIATION, LARGEST, STATISTICS };
    double theirs[STATISTICS], ours[STATISTICS];
    sn_tensor *x = sn_cast(sn_module_tensor(module, name), SN_F32);
    sn_tensor *statistics[] = {sn_mean(x, SN_ALL_AXES, false), sn_std(x, SN_ALL_AXES, 0, false),
                               sn_max(sn_abs(x), SN_ALL_AXES, false)};
    assert_ok(sn_read(sn_stack(statistics, STATISTICS, 0), ours, STATISTICS, SN_F64));
    assert_ok(sn_read(sn_dict_get(reference, name), theirs, STATISTICS, SN_F64));
    bool uniform = theirs[LARGEST] < 2 * theirs[DEVIATION];
    if (!(fabs(ours[MEAN] - theirs[MEAN]) <= 0.3 * theirs[DEVIATION]) ||
        !(fabs(ours[DEVIATION] - theirs[DEVIATION]) <= 0.13 * theirs[DEVIATION]) ||
        !(fabs(ours[LARGEST] - theirs[LARGEST]) <= (uniform ? 0.03 : 0.4) * theirs[LARGEST]))
      fail_test("%s has mean, deviation and largest %g %g %g, but in PyTorch %g %g %g", name, ours[0], ours[1], ours[2],
                theirs[0], theirs[1], theirs[2]);
  }
  sn_module_release(module);
  sn_dict_release(reference);
}

#define DEFINE_MATCH(name, run, ...)                                                                                   \
  TEST(name##_matches) {                                                                                               \
    sn_dict *reference = reference_part("layers", #name "/");                                                          \
    check_layer(reference, run, __VA_ARGS__);                                                                          \
  }
#define DEFINE_START(name, ...)                                                                                        \
  TEST(name##_starts_alike) {                                                                                          \
    sn_dict *reference = reference_part("layers", "start/" #name "/");                                                 \
    check_start(reference, __VA_ARGS__);                                                                               \
  }
LAYERS(DEFINE_MATCH)
FRESH_LAYERS(DEFINE_START)

#define LIST_MATCH(name, ...) scoped_test(name##_matches),
#define LIST_START(name, ...) scoped_test(name##_starts_alike),

int main(void) {
  const struct CMUnitTest tests[] = {LAYERS(LIST_MATCH) FRESH_LAYERS(LIST_START)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

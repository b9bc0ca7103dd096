/* Bad arguments give an error that names the function and the cause. */
#include "network/cases.h"

#include <math.h>

#define FLOATS(...) sn_zeros(test_device(), SN_DIMS(__VA_ARGS__), SN_F32)
#define DOUBLES(...) sn_zeros(test_device(), SN_DIMS(__VA_ARGS__), SN_F64)
#define INTEGERS(...) sn_zeros(test_device(), SN_DIMS(__VA_ARGS__), SN_I64)
#define REFUSED(call, status, text) assert_error(sn_check(call), SN_ERROR_##status, text)

TEST(activations) {
  REFUSED(sn_gelu(INTEGERS(2)), DTYPE, "gelu");
  REFUSED(sn_relu(sn_cast(FLOATS(2), SN_BOOL)), DTYPE, "relu");
  REFUSED(sn_prelu(FLOATS(2, 3), FLOATS(2)), SHAPE, "prelu: weight is [2], expected [3]");
  REFUSED(sn_prelu(FLOATS(2, 3), DOUBLES(3)), DTYPE, "prelu");
  REFUSED(sn_glu(FLOATS(2, 3), -1), SHAPE, "glu: axis 1 of [2, 3] has an odd size");
  REFUSED(sn_dropout(FLOATS(2), NAN, NULL), ARGUMENT, "dropout: probability is nan");
  REFUSED(sn_dropout(INTEGERS(2), 0.5, NULL), DTYPE, "dropout: x is i64");
}

TEST(maps_and_positions) {
  REFUSED(sn_linear(FLOATS(2, 3), FLOATS(4, 5), NULL), SHAPE,
          "linear: the last sizes of x and weight differ: [2, 3] and [4, 5]");
  REFUSED(sn_linear(FLOATS(3), FLOATS(3), NULL), SHAPE, "linear: weight is [3]");
  REFUSED(sn_linear(FLOATS(3), FLOATS(4, 3), FLOATS(3)), SHAPE, "linear: bias is [3], expected [4]");
  REFUSED(sn_linear(FLOATS(3), FLOATS(4, 3), DOUBLES(4)), DTYPE, "linear");
  REFUSED(sn_linear(FLOATS(3), NULL, NULL), ARGUMENT, "weight");
  REFUSED(sn_linear(FLOATS(1LL << 40, 1), FLOATS(1LL << 40, 1), NULL), SHAPE, "linear");
  REFUSED(sn_embedding(FLOATS(2), FLOATS(4, 3), NULL), DTYPE, "embedding");
  REFUSED(sn_embedding(INTEGERS(2), FLOATS(0, 3), NULL), INDEX, "embedding: weight has no rows");
  REFUSED(sn_embedding(INTEGERS(1, 1, 1, 1, 1, 1, 1, 1), FLOATS(4, 3), NULL), SHAPE, "embedding: indices of rank 8");
  REFUSED(sn_embedding(INTEGERS(2), FLOATS(4, 3), WITH(embedding, .padding_index = 1)), ARGUMENT, "has_padding_index");
  REFUSED(sn_embedding(INTEGERS(2), FLOATS(4, 3), WITH(embedding, .has_padding_index = true, .padding_index = 4)),
          ARGUMENT, "padding_index 4 is out of range for 4 rows");
  REFUSED(sn_rope(FLOATS(2, 5), NULL), SHAPE, "rope: the width is 5");
  REFUSED(sn_rope(FLOATS(2, 4), WITH(rope, .width = 6)), SHAPE, "rope: the width is 6");
  REFUSED(sn_rope(FLOATS(4), NULL), SHAPE, "rope: x is [4]");
  REFUSED(sn_rope(FLOATS(2, 4), WITH(rope, .base = -1)), ARGUMENT, "rope: base is -1");
  REFUSED(sn_rope(FLOATS(2, 4), WITH(rope, .frequencies = FLOATS(4))), SHAPE, "frequencies is [4], expected [2]");
  REFUSED(sn_rope(FLOATS(2, 4), WITH(rope, .positions = INTEGERS(3))), SHAPE, "positions");
  REFUSED(sn_sinusoidal_positions(NULL, 2, 2, 0, SN_F32), ARGUMENT, "sinusoidal_positions");
  REFUSED(sn_sinusoidal_positions(test_device(), -2, 2, 0, SN_F32), SHAPE, "sinusoidal_positions");
  REFUSED(sn_sinusoidal_positions(test_device(), 2, 2, 0, SN_I32), DTYPE, "dtype is i32");
}

TEST(convolutions) {
  sn_tensor *x = FLOATS(1, 4, 5, 5), *weight = FLOATS(4, 4, 3, 3);
  REFUSED(sn_conv(x, FLOATS(4, 4), NULL, NULL), SHAPE, "conv: weight is [4, 4]");
  REFUSED(sn_conv(x, FLOATS(4, 4, 0, 3), NULL, NULL), SHAPE, "conv: weight is [4, 4, 0, 3]");
  REFUSED(sn_conv(FLOATS(4, 5), weight, NULL, NULL), SHAPE, "needs rank 3 or 4");
  REFUSED(sn_conv(x, FLOATS(4, 3, 3, 3), NULL, NULL), SHAPE, "x has 4 channels, but weight [4, 3, 3, 3]");
  REFUSED(sn_conv(x, weight, FLOATS(3), NULL), SHAPE, "conv: bias is [3], expected [4]");
  REFUSED(sn_conv(x, DOUBLES(4, 4, 3, 3), NULL, NULL), DTYPE, "conv");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .groups = 3)), ARGUMENT, "does not divide into 3 groups");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .groups = -1)), ARGUMENT, "-1 groups");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .stride = SN_DIMS(1, 0))), ARGUMENT, "conv: stride is [1, 0]");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .padding = SN_DIMS(INT64_MAX))), ARGUMENT, "conv: padding");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .padding = SN_DIMS(INT32_MAX))), SHAPE, "conv");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .stride = SN_DIMS(1, 1, 1))), ARGUMENT, "3 entries for 2 spatial axes");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .dilation = SN_DIMS(3))), SHAPE, "the window spans 7");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .output_padding = SN_DIMS(1))), ARGUMENT, "only for conv_transpose");
  REFUSED(sn_conv(x, weight, NULL, WITH(conv, .same_padding = true, .stride = SN_DIMS(2))), ARGUMENT, "same_padding");
  REFUSED(sn_conv_transpose(x, weight, NULL, WITH(conv, .same_padding = true)), ARGUMENT, "same_padding");
  REFUSED(sn_conv_transpose(x, weight, NULL, WITH(conv, .output_padding = SN_DIMS(1))), ARGUMENT, "output_padding [1]");
  REFUSED(sn_conv_transpose(x, weight, NULL, WITH(conv, .padding = SN_DIMS(4))), SHAPE, "would have size -1");
}

TEST(pooling_and_resizing) {
  sn_tensor *x = FLOATS(1, 4, 5, 5);
  REFUSED(sn_max_pool(FLOATS(4, 5), SN_DIMS(2), NULL), SHAPE, "max_pool: x is [4, 5]");
  REFUSED(sn_max_pool(FLOATS(1, 4, 0), SN_DIMS(2), NULL), SHAPE, "max_pool: x is [1, 4, 0]");
  REFUSED(sn_max_pool(x, SN_SCALAR, NULL), ARGUMENT, "window has 0 entries");
  REFUSED(sn_max_pool(x, SN_DIMS(6), NULL), SHAPE, "the window spans 6");
  REFUSED(sn_max_pool(x, SN_DIMS(3), WITH(pool, .padding = SN_DIMS(2))), ARGUMENT, "more than half the window");
  REFUSED(sn_max_pool(x, SN_DIMS(INT32_MAX), WITH(pool, .padding = SN_DIMS(INT32_MAX / 2))), SHAPE, "max_pool");
  REFUSED(sn_avg_pool(x, SN_DIMS(2), WITH(pool, .dilation = SN_DIMS(2))), ARGUMENT, "avg_pool: dilation is 2");
  REFUSED(sn_avg_pool(INTEGERS(1, 1, 4), SN_DIMS(2), NULL), DTYPE, "avg_pool");
  REFUSED(sn_adaptive_avg_pool(x, SN_DIMS(0)), ARGUMENT, "adaptive_avg_pool: sizes is [0]");
  REFUSED(sn_adaptive_avg_pool(x, SN_DIMS(INT32_MAX)), SHAPE, "adaptive_avg_pool");
  REFUSED(sn_adaptive_max_pool(sn_cast(x, SN_BOOL), SN_DIMS(1)), DTYPE, "adaptive_max_pool");
  REFUSED(sn_resize_nearest(x, SN_ALL_AXES), ARGUMENT, "resize_nearest: sizes");
  REFUSED(sn_resize_linear(INTEGERS(1, 1, 4), SN_DIMS(2), false), DTYPE, "resize_linear");
}

TEST(norms) {
  sn_tensor *x = FLOATS(2, 4), *mean = sn_state(sn_add_scalar(FLOATS(4), 3)), *variance = sn_state(FLOATS(4));
  REFUSED(sn_layer_norm(x, NULL, FLOATS(2), 1e-5), SHAPE, "layer_norm: bias is [2], expected [4]");
  REFUSED(sn_layer_norm(x, DOUBLES(4), NULL, 1e-5), DTYPE, "layer_norm: x is f32, but weight is f64");
  REFUSED(sn_rms_norm(x, NULL, -1), ARGUMENT, "rms_norm: epsilon is -1");
  REFUSED(sn_group_norm(x, 3, NULL, NULL, 1e-5), ARGUMENT, "4 channels do not divide into 3 groups");
  REFUSED(sn_group_norm(x, 0, NULL, NULL, 1e-5), ARGUMENT, "0 groups");
  REFUSED(sn_batch_norm(FLOATS(4), NULL, NULL, NULL, NULL, true, 0.1, 1e-5), SHAPE, "batch_norm: x is [4]");
  REFUSED(sn_batch_norm(x, NULL, NULL, NULL, NULL, false, 0.1, 1e-5), ARGUMENT, "running_mean is NULL");
  REFUSED(sn_batch_norm(x, mean, NULL, NULL, NULL, true, 0.1, 1e-5), ARGUMENT, "running_variance is NULL");
  REFUSED(sn_batch_norm(x, mean, FLOATS(2), NULL, NULL, true, 0.1, 1e-5), SHAPE, "running_variance is [2]");
  REFUSED(sn_batch_norm(x, mean, variance, NULL, NULL, true, 2, 1e-5), ARGUMENT, "momentum is 2");
  REFUSED(sn_batch_norm(FLOATS(1, 4), mean, variance, NULL, NULL, true, 0.1, 1e-5), SHAPE, "more than one value");
  assert_values(mean, 0, 3, 3, 3, 3);
  REFUSED(sn_cosine_similarity(x, FLOATS(3), -1, 1e-8), SHAPE, "cosine_similarity: ");
}

TEST(losses) {
  sn_tensor *x = FLOATS(2, 3), *labels = INTEGERS(2);
  REFUSED(sn_cross_entropy(x, INTEGERS(3), NULL), SHAPE,
          "cross_entropy: i64 targets for an input of [2, 3] must be [2], not [3]");
  REFUSED(sn_cross_entropy(x, FLOATS(2), NULL), SHAPE, "f32 targets for an input of [2, 3] must be [2, 3], not [2]");
  REFUSED(sn_cross_entropy(FLOATS(2, 0), labels, NULL), SHAPE, "with some classes");
  REFUSED(sn_cross_entropy(x, sn_cast(labels, SN_BOOL), NULL), DTYPE, "targets");
  REFUSED(sn_cross_entropy(x, NULL, NULL), ARGUMENT, "targets");
  REFUSED(sn_cross_entropy(x, labels, WITH(cross_entropy, .label_smoothing = 2)), ARGUMENT, "label_smoothing is 2");
  REFUSED(sn_cross_entropy(x, labels, WITH(cross_entropy, .ignore_index = 2)), ARGUMENT, "has_ignore_index");
  REFUSED(sn_cross_entropy(x, x, WITH(cross_entropy, .has_ignore_index = true)), ARGUMENT, "needs class targets");
  REFUSED(sn_nll_loss(x, labels, WITH(cross_entropy, .weight = FLOATS(2))), SHAPE, "nll_loss: weight is [2]");
  REFUSED(sn_nll_loss(x, labels, WITH(cross_entropy, .weight = sn_variable(FLOATS(3)))), ARGUMENT,
          "cannot take a gradient");
  REFUSED(sn_nll_loss(x, labels, WITH(cross_entropy, .reduction = (sn_reduction)9)), ARGUMENT, "9 is no reduction");
  REFUSED(sn_mse_loss(x, x, (sn_reduction)9), ARGUMENT, "9 is no reduction");
  REFUSED(sn_mse_loss(x, FLOATS(2), SN_REDUCE_MEAN), SHAPE, "mse_loss: ");
  REFUSED(sn_mse_loss(x, NULL, SN_REDUCE_MEAN), ARGUMENT, "mse_loss: targets is NULL");
  REFUSED(sn_l1_loss(labels, labels, SN_REDUCE_MEAN), DTYPE, "l1_loss: the input is i64");
  REFUSED(sn_huber_loss(x, x, 0, SN_REDUCE_MEAN), ARGUMENT, "huber_loss: delta is 0");
  REFUSED(sn_smooth_l1_loss(x, x, -1, SN_REDUCE_MEAN), ARGUMENT, "smooth_l1_loss: beta is -1");
  REFUSED(sn_focal_loss(x, x, 2, 2, SN_REDUCE_MEAN), ARGUMENT, "focal_loss: alpha is 2");
  REFUSED(sn_binary_cross_entropy(x, FLOATS(2), NULL), SHAPE, "binary_cross_entropy: ");
  REFUSED(sn_contrastive_loss(x, x, INTEGERS(2, 1), 1, SN_REDUCE_MEAN), SHAPE, "one for each pair");
  REFUSED(sn_info_nce_loss(x, FLOATS(1, 3), 0.1, SN_REDUCE_MEAN), SHAPE, "2 queries have only 1 keys");
  REFUSED(sn_info_nce_loss(x, x, 0, SN_REDUCE_MEAN), ARGUMENT, "temperature is 0");
}

#define DIRTY(kind) WITH(kind, .reserved = {0, 0, 0, 1})

TEST(reserved_space_must_be_zero) {
  sn_tensor *x = FLOATS(2, 2, 2);
  REFUSED(sn_conv(x, x, NULL, DIRTY(conv)), ARGUMENT, "reserved");
  REFUSED(sn_max_pool(x, SN_DIMS(2), DIRTY(pool)), ARGUMENT, "reserved");
  REFUSED(sn_embedding(INTEGERS(2), FLOATS(2, 2), DIRTY(embedding)), ARGUMENT, "reserved");
  REFUSED(sn_rope(x, DIRTY(rope)), ARGUMENT, "reserved");
  REFUSED(sn_cross_entropy(x, x, DIRTY(cross_entropy)), ARGUMENT, "reserved");
  REFUSED(sn_binary_cross_entropy(x, x, DIRTY(binary_cross_entropy)), ARGUMENT, "reserved");
  REFUSED(sn_binary_cross_entropy_with_logits(x, x, DIRTY(binary_cross_entropy)), ARGUMENT, "reserved");
  REFUSED(sn_gaussian_nll_loss(x, x, x, DIRTY(gaussian_nll)), ARGUMENT, "reserved");
  REFUSED(sn_poisson_nll_loss(x, x, DIRTY(poisson_nll)), ARGUMENT, "reserved");
  REFUSED(sn_triplet_margin_loss(x, x, x, 1, DIRTY(triplet)), ARGUMENT, "reserved");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(activations),
                                     scoped_test(maps_and_positions),
                                     scoped_test(convolutions),
                                     scoped_test(pooling_and_resizing),
                                     scoped_test(norms),
                                     scoped_test(losses),
                                     scoped_test(reserved_space_must_be_zero)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The real NVRTC compiles each form of the kernels for thin products, convolutions and attention. Nothing runs. */
#include "cuda/emulation.h"
#include "support/blocks.h"

#include "base/shape.h"

#include <stdlib.h>

static sn_tensor *blank(sn_dims shape, sn_dtype dtype) {
  static const double zeros[1 << 16];
  assert_true((size_t)shape_elements(&shape) * sn_dtype_size(dtype) <= sizeof zeros);
  return sn_from_data(test_device(), zeros, shape, dtype);
}

/* Evaluating `x` builds at least `count` kernels. */
static void assert_builds(sn_tensor *x, uint64_t count) {
  sn_counters before, after;
  assert_ok(sn_device_counters(test_device(), &before));
  assert_ok(sn_eval(&x, 1));
  assert_ok(sn_device_counters(test_device(), &after));
  assert_true(after.kernels_compiled + after.kernels_loaded >= before.kernels_compiled + before.kernels_loaded + count);
}

TEST(thin_products) {
  for (sn_dtype dtype = SN_F16; dtype <= SN_F64; dtype++) {
    int64_t vectors = 1 + dtype - SN_F16, depth = dtype == SN_F16 ? 77 : 2048;
    sn_tensor *x = blank(SN_DIMS(vectors, depth), dtype);
    assert_builds(sn_matmul(x, blank(SN_DIMS(depth, 16), dtype)), 1);
    assert_builds(sn_matmul(x, sn_transpose(blank(SN_DIMS(16, depth), dtype), 0, 1)), 1);
  }
}

TEST(quantized_products) {
  for (sn_dtype dtype = SN_F16; dtype <= SN_F32; dtype++) {
    int64_t m = 1 + dtype - SN_F16, bits = 2 + m;
    sn_quantized weight = {blank(SN_DIMS(8, 64 * bits), SN_U32), blank(SN_DIMS(8, 32), dtype),
                           blank(SN_DIMS(8, 32), dtype), (int)bits, 64};
    assert_builds(sn_quantized_linear(blank(SN_DIMS(m, 2048), dtype), weight, NULL, NULL), 1);
    assert_builds(sn_quantized_matmul(blank(SN_DIMS(m, 8), dtype), weight, NULL), 1);
  }
}

TEST(products_with_blocks) {
  sn_quantized five = random_blocks(test_device(), SN_Q5_1, SN_DIMS(64, 256), 1, 1);
  sn_quantized sixes = random_blocks(test_device(), SN_Q4_K, SN_DIMS(64, 256), 1, 1);
  sn_quantized halves = random_blocks(test_device(), SN_Q3_K, SN_DIMS(64, 256), 1, 1);
  assert_builds(sn_quantized_matmul(blank(SN_DIMS(2, 64), SN_F32), five, NULL), 1);
  assert_builds(sn_quantized_linear(blank(SN_DIMS(1, 256), SN_BF16), sixes, NULL, NULL), 1);
  assert_builds(sn_quantized_linear(blank(SN_DIMS(3, 256), SN_F16), halves, NULL, NULL), 1);
}

TEST(one_vector_with_its_neighbours) {
  sn_tensor *x = blank(SN_DIMS(1, 128), SN_BF16), *groups = blank(SN_DIMS(64, 2), SN_BF16);
  sn_tensor *weight = blank(SN_DIMS(64, 128), SN_BF16);
  sn_quantized packed = {blank(SN_DIMS(64, 16), SN_U32), groups, groups, 4, 64};
  assert_builds(sn_gelu(sn_linear(sn_rms_norm(x, NULL, 1e-5), weight, NULL)), 1);
  assert_builds(sn_quantized_linear(x, packed, NULL, NULL), 1);
}

TEST(shallow_convolutions) {
  for (sn_dtype dtype = SN_BF16; dtype <= SN_F32; dtype++) {
    sn_tensor *weight = sn_variable(blank(SN_DIMS(32, 3, 3, 3), dtype));
    sn_tensor *y = sn_conv(blank(SN_DIMS(2, 3, 8, 8), dtype), weight, NULL, NULL);
    assert_builds(y, 1);
    assert_ok(sn_backward_with(y, y));
    assert_builds(sn_grad(weight), 1 + (dtype == SN_F32));
  }
}

TEST(depthwise_convolutions) {
  sn_tensor *x = sn_variable(blank(SN_DIMS(2, 12, 8, 8), SN_F16));
  sn_tensor *weight = sn_variable(blank(SN_DIMS(12, 1, 3, 3), SN_F16));
  sn_tensor *y = sn_conv(x, weight, NULL, &(sn_conv_options){.stride = SN_DIMS(2), .groups = 12});
  assert_builds(y, 1);
  assert_ok(sn_backward_with(y, y));
  assert_builds(sn_grad(weight), 3);
}

TEST(tiled_attention) {
  sn_tensor *x = sn_variable(blank(SN_DIMS(1, 2, 40, 64), SN_F32));
  sn_tensor *out = sn_attention(x, x, x, NULL);
  assert_builds(out, 1);
  assert_ok(sn_backward_with(out, out));
  assert_builds(sn_grad(x), 2);
  sn_tensor *half = sn_variable(blank(SN_DIMS(1, 2, 40, 32), SN_BF16));
  out = sn_attention(half, half, half, &(sn_attention_options){.mask = blank(SN_DIMS(40), SN_BOOL)});
  assert_ok(sn_backward_with(out, out));
  assert_builds(sn_grad(half), 3);
  sn_tensor *odd = blank(SN_DIMS(1, 2, 40, 131), SN_F16);
  assert_builds(sn_attention(odd, odd, odd, &(sn_attention_options){.dropout = 0.5}), 1);
}

TEST(decoding) {
  sn_tensor *cache = blank(SN_DIMS(1, 1, 2048, 64), SN_BF16);
  assert_builds(sn_attention(blank(SN_DIMS(1, 4, 1, 64), SN_BF16), cache, cache, NULL), 2);
}

/* One query, a batch whose heads are stacked, and ragged queries. */
TEST(paged_attention) {
  sn_tensor *cache = blank(SN_DIMS(1, 2, 64, 128), SN_BF16);
  const int64_t sizes[][2] = {{1, 1}, {64, 1}, {1, 40}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    int64_t rows = sizes[i][0], queries = sizes[i][1];
    sn_attention_options options = {.soft_cap = rows == 1 ? 30 : 0,
                                    .key_ranges = rows == 1 ? blank(SN_DIMS(1, queries, 2), SN_I32) : NULL,
                                    .page_table = blank(SN_DIMS(rows, 8), SN_I32),
                                    .page_size = 16};
    assert_builds(sn_attention(blank(SN_DIMS(rows, 8, queries, 128), SN_BF16), cache, cache, &options), 1);
  }
}

int main(void) {
  emulate_driver_only();
  unsetenv("SINTER_CUDA_DECLINE");
  const struct CMUnitTest tests[] = {scoped_test(thin_products),        scoped_test(quantized_products),
                                     scoped_test(products_with_blocks), scoped_test(one_vector_with_its_neighbours),
                                     scoped_test(shallow_convolutions), scoped_test(depthwise_convolutions),
                                     scoped_test(tiled_attention),      scoped_test(decoding),
                                     scoped_test(paged_attention)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

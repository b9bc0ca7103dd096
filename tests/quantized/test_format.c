/* Quantizing and dequantizing, against what MLX made, and the checks of arguments. */
#include "support/counters.h"

#include <math.h>

static const int all_bits[] = {2, 3, 4, 5, 6, 8};

static sn_dict *load_reference(void) {
#ifndef SINTER_HAS_JANSSON
  print_message("the reference file needs Jansson\n");
  skip();
#endif
  sn_dict *file = sn_load_safetensors(test_device(), test_file("reference/quantized.safetensors"));
  assert_non_null(file);
  return file;
}

static sn_tensor *part_of(const sn_dict *file, int bits, sn_dtype dtype, const char *part) {
  char name[32];
  (void)snprintf(name, sizeof name, "%d.%s.%s", bits, sn_dtype_name(dtype), part);
  return sn_dict_get(file, name);
}

static void assert_same_bits(sn_tensor *x, sn_tensor *expected) {
  sn_dtype words = sn_dtype_size(sn_dtype_of(expected)) == 2 ? SN_U16 : SN_U32;
  assert_ok(sn_check(x));
  assert_int_equal(sn_dtype_of(x), sn_dtype_of(expected));
  assert_close(sn_bitcast(x, words), sn_bitcast(expected, words), 0);
}

TEST(every_format_is_mlx_bit_for_bit) {
  sn_dict *file = load_reference();
  for (int i = 0; i < 6; i++)
    for (sn_dtype dtype = SN_F16; dtype <= SN_F32; dtype++) {
      int bits = all_bits[i];
      if (!test_in_shard(3L * i + dtype)) continue;
      sn_quantized theirs = {part_of(file, bits, dtype, "codes"), part_of(file, bits, dtype, "scales"),
                             part_of(file, bits, dtype, "biases"), bits, 0};
      theirs.group_size = 128 / (int)sn_size(theirs.scales, 1);
      sn_quantized ours = sn_quantize(sn_cast(sn_dict_get(file, "weight"), dtype), bits, theirs.group_size);
      assert_same_bits(ours.codes, theirs.codes);
      assert_same_bits(ours.scales, theirs.scales);
      assert_same_bits(ours.biases, theirs.biases);
      assert_same_bits(sn_dequantize(theirs), part_of(file, bits, dtype, "values"));
      sn_tensor *rows = tensor_of(SN_DIMS(2, 2), SN_U8, VALUES(6, 0, 2, 6));
      assert_same_bits(sn_quantized_embedding(rows, theirs),
                       sn_embedding(rows, part_of(file, bits, dtype, "values"), NULL));
    }
  sn_dict_release(file);
}

TEST(a_model_saved_by_mlx_loads) {
  sn_dict *file = load_reference(), *saved = sn_dict_select(file, "model.");
  sn_module *model =
      SN_SEQUENTIAL(sn_nn_embedding(test_device(), 10, 64, NULL), sn_nn_linear(test_device(), 64, 5, NULL));
  assert_ok(sn_module_quantize(model, 4, 32, NULL));
  assert_ok(sn_module_load_state_dict(model, saved, NULL));
  assert_close(sn_forward(model, tensor_of(SN_DIMS(3), SN_I32, VALUES(3, 0, 9))), sn_dict_get(file, "output"), 1e-6);
  sn_module_release(model);
  sn_dict_release(saved);
  sn_dict_release(file);
}

TEST(any_rank_and_empty_tensors) {
  sn_tensor *x = sn_cast(random_tensor(SN_DIMS(2, 1, 1, 3, 1, 1, 2, 64)), SN_F64);
  assert_close(sn_dequantize(sn_quantize(x, 8, 32)), x, 0.04);
  sn_quantized no_rows = sn_quantize(sn_zeros(test_device(), SN_DIMS(0, 64), SN_F32), 3, 64);
  assert_int_equal(sn_size(no_rows.codes, 1), 6);
  assert_close(sn_dequantize(no_rows), sn_zeros(test_device(), SN_DIMS(0, 64), SN_F32), 0);
  assert_values(sn_quantized_matmul(sn_zeros(test_device(), SN_DIMS(0), SN_F32), no_rows, NULL), 0, [63] = 0);
  sn_quantized no_columns = sn_quantize(sn_zeros(test_device(), SN_DIMS(2, 0), SN_F32), 4, 32);
  sn_tensor *bias = tensor_of(SN_DIMS(2), SN_F32, VALUES(5, 7));
  assert_values(sn_quantized_linear(sn_zeros(test_device(), SN_DIMS(1, 0), SN_F32), no_columns, bias, NULL), 0, 5, 7);
}

TEST(a_nan_spoils_only_its_group) {
  sn_tensor *x =
      sn_slice_assign(random_tensor(SN_DIMS(64)), 0, 40, 41, 1, sn_full(test_device(), SN_SCALAR, NAN, SN_F32));
  sn_tensor *spoiled = sn_reshape(sn_isnan(sn_dequantize(sn_quantize(x, 4, 32))), SN_DIMS(2, 32));
  assert_values(sn_sum(spoiled, SN_DIMS(1), false), 0, 0, 32);
}

static sn_tensor *error_of_groups(sn_tensor *x, sn_quantized w) {
  sn_tensor *difference = sn_sub(sn_cast(sn_dequantize(w), SN_F32), sn_cast(x, SN_F32));
  return sn_sum(sn_square(sn_reshape(difference, SN_DIMS(-1, 64))), SN_DIMS(1), false);
}

TEST(the_search_comes_closer_than_plain_rounding) {
  sn_tensor *x = random_tensor(SN_DIMS(40, 64));
  x = sn_slice_assign(x, 0, 0, 1, 1, sn_zeros(test_device(), SN_SCALAR, SN_F32));
  x = sn_slice_assign(x, 0, 1, 2, 1, sn_full(test_device(), SN_SCALAR, 0.3, SN_F32));
  sn_tensor *plain = error_of_groups(x, sn_quantize(x, 4, 64)),
            *searched = error_of_groups(x, sn_quantize_closest(x, 4, 64));
  assert_true(item_of(sn_max(sn_sub(searched, plain), SN_ALL_AXES, false)) <= 1e-6);
  assert_true(item_of(sn_sum(searched, SN_ALL_AXES, false)) < 0.9 * item_of(sn_sum(plain, SN_ALL_AXES, false)));
}

#define assert_refused(x, status, text) assert_error(sn_check(x), status, text)

TEST(bad_formats_are_named) {
  sn_tensor *x = random_tensor(SN_DIMS(3, 64));
  assert_refused(sn_quantize(x, 7, 32).codes, SN_ERROR_ARGUMENT, "quantize: bits is 7");
  assert_refused(sn_quantize(x, 4, 0).scales, SN_ERROR_ARGUMENT, "group_size is 0");
  assert_refused(sn_quantize(x, 4, 128).biases, SN_ERROR_SHAPE,
                 "[3, 64], expected a last size that is a multiple of 128");
  assert_refused(sn_quantize(sn_cast(x, SN_I32), 4, 32).codes, SN_ERROR_DTYPE, "i32");
  assert_refused(sn_dequantize(sn_quantize(NULL, 4, 32)), SN_ERROR_ARGUMENT, "quantize: x is NULL");
  sn_quantized w = sn_quantize(x, 4, 32);
  assert_refused(sn_dequantize((sn_quantized){w.codes, NULL, w.biases, 4, 32}), SN_ERROR_ARGUMENT, "scales is NULL");
  assert_refused(sn_dequantize((sn_quantized){w.codes, w.scales, w.biases, 8, 32}), SN_ERROR_SHAPE,
                 "codes [3, 8], scales [3, 2] and biases [3, 2] do not fit 8 bits in groups of 32");
  assert_refused(sn_dequantize((sn_quantized){w.codes, w.scales, x, 4, 32}), SN_ERROR_SHAPE, "biases [3, 64]");
  assert_refused(sn_dequantize((sn_quantized){x, w.scales, w.biases, 4, 32}), SN_ERROR_DTYPE, "the codes are f32");
  assert_refused(sn_dequantize((sn_quantized){w.codes, w.scales, sn_cast(w.biases, SN_F16), 4, 32}), SN_ERROR_DTYPE,
                 "f16");
}

TEST(bad_products_are_named) {
  sn_tensor *x = random_tensor(SN_DIMS(3, 64)), *index = tensor_of(SN_DIMS(2), SN_I32, VALUES(0, 3));
  sn_quantized w = sn_quantize(x, 4, 32), stack = sn_quantize(random_tensor(SN_DIMS(3, 5, 64)), 4, 32);
  sn_quantized_options experts = {.experts = index};
  assert_refused(sn_quantized_matmul(x, w, NULL), SN_ERROR_SHAPE, "x is [3, 64], expected [..., 3]");
  assert_refused(sn_quantized_linear(x, w, x, NULL), SN_ERROR_SHAPE, "bias is [3, 64], expected [3]");
  assert_refused(sn_quantized_linear(sn_cast(x, SN_I8), w, NULL, NULL), SN_ERROR_DTYPE, "i8");
  assert_refused(sn_quantized_linear(x, stack, NULL, NULL), SN_ERROR_SHAPE, "[3, 5, 64], expected [out, in]");
  assert_refused(sn_quantized_linear(x, w, NULL, &experts), SN_ERROR_SHAPE, "expected [experts, out, in]");
  assert_refused(sn_quantized_linear(sn_unsqueeze(x, 1), stack, NULL, &experts), SN_ERROR_SHAPE, "does not broadcast");
  assert_refused(sn_quantized_linear(x, stack, NULL, &(sn_quantized_options){.experts = x}), SN_ERROR_DTYPE, "experts");
  assert_refused(sn_quantized_linear(x, w, NULL, &(sn_quantized_options){.reserved = {1}}), SN_ERROR_ARGUMENT,
                 "reserved");
  assert_refused(sn_quantized_embedding(index, stack), SN_ERROR_SHAPE, "expected [count, width]");
  float values[128];
  assert_error(sn_read(sn_quantized_linear(x, stack, NULL, &experts), values, 30, SN_F32), SN_ERROR_INDEX,
               "quantized_linear");
  assert_error(sn_read(sn_quantized_embedding(index, w), values, 128, SN_F32), SN_ERROR_INDEX, "quantized_embedding");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(every_format_is_mlx_bit_for_bit),
                                     scoped_test(a_model_saved_by_mlx_loads),
                                     scoped_test(any_rank_and_empty_tensors),
                                     scoped_test(a_nan_spoils_only_its_group),
                                     scoped_test(the_search_comes_closer_than_plain_rounding),
                                     scoped_test(bad_formats_are_named),
                                     scoped_test(bad_products_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* ggml's block formats, against what the gguf package reads from random blocks, and the layers that hold them. */
#include "support/counters.h"
#include "support/scratch.h"

static const int formats[] = {SN_Q4_0, SN_Q4_1, SN_Q5_0, SN_Q5_1, SN_Q8_0, SN_Q2_K, SN_Q3_K, SN_Q4_K, SN_Q5_K, SN_Q6_K};
enum { FORMATS = sizeof formats / sizeof *formats, ROWS = 3, COLUMNS = 512 };

static sn_tensor *reference(int format, const char *part) {
  require_library("Jansson");
  char name[32];
  (void)snprintf(name, sizeof name, "%s.%s", sn_weight_format_describe(format).name, part);
  sn_dict *file = sn_load_safetensors(test_device(), test_file("reference/blocks.safetensors"));
  assert_non_null(file);
  sn_tensor *x = sn_detach(sn_dict_get(file, name));
  sn_dict_release(file);
  return x;
}

static sn_quantized weight_in(int format) {
  return (sn_quantized){.codes = reference(format, "blocks"), .bits = format};
}

TEST(every_format_decodes_exactly) {
  for (int i = 0; i < FORMATS; i++) {
    if (!test_in_shard(i)) continue;
    sn_quantized w = weight_in(formats[i]);
    sn_weight_format_info info = sn_weight_format_describe(formats[i]);
    assert_int_equal(info.block_values * sn_size(w.codes, 1), COLUMNS);
    assert_int_equal(info.block_bytes, sn_size(w.codes, 2));
    assert_int_equal(sn_dtype_of(sn_dequantize(w)), SN_F32);
    assert_close(sn_dequantize(w), reference(formats[i], "values"), 0);
  }
}

TEST(rows_are_looked_up_and_gradients_reach_the_input) {
  for (int format = SN_Q5_1; format <= SN_Q4_K; format += SN_Q4_K - SN_Q5_1) {
    sn_quantized w = weight_in(format);
    sn_tensor *values = reference(format, "values"), *rows = tensor_of(SN_DIMS(2, 2), SN_I32, VALUES(2, 0, 1, 2));
    assert_close(sn_quantized_embedding(rows, w), sn_embedding(rows, values, NULL), 0);
    sn_tensor *x = sn_variable(sn_mul_scalar(random_tensor(SN_DIMS(2, COLUMNS)), 0.1)), *ours, *plain;
    assert_ok(sn_derivatives(sn_mean(sn_square(sn_quantized_linear(x, w, NULL, NULL)), SN_ALL_AXES, false), NULL, &x, 1,
                             &ours));
    assert_ok(sn_derivatives(sn_mean(sn_square(sn_linear(x, values, NULL)), SN_ALL_AXES, false), NULL, &x, 1, &plain));
    assert_close(ours, plain, 1e-4);
  }
}

static sn_module *tied_pair(sn_quantized w) {
  sn_module *embedding = sn_nn_quantized_embedding(w);
  return SN_SEQUENTIAL(embedding, sn_nn_quantized_linear(sn_module_quantized_weight(embedding), NULL, NULL));
}

/* Rows of Q4_0 and of Q4_K have the same number of bytes. */
TEST(layers_save_and_load_in_their_own_format_only) {
  sn_quantized w = weight_in(SN_Q4_K);
  sn_module *saved = tied_pair(w), *other = tied_pair(weight_in(SN_Q4_0));
  sn_module *loaded = tied_pair((sn_quantized){.codes = sn_zeros_like(w.codes), .bits = SN_Q4_K});
  assert_ok(sn_module_save(saved, "model.safetensors"));
  assert_ok(sn_module_load(loaded, "model.safetensors", NULL));
  assert_error(sn_module_load(other, "model.safetensors", NULL), SN_ERROR_SHAPE, "[3, 2, 144]");
  sn_tensor *tokens = tensor_of(SN_DIMS(2), SN_I32, VALUES(2, 0)), *values = reference(SN_Q4_K, "values");
  sn_tensor *expected = sn_linear(sn_embedding(tokens, values, NULL), values, NULL);
  assert_close(sn_forward(loaded, tokens), expected, 1e-4);
  assert_ok(sn_module_dequantize(loaded));
  assert_close(sn_module_tensor(loaded, "1.weight"), values, 0);
  assert_null(sn_module_quantized_weight(sn_module_child_at(loaded, 0)).codes);
  sn_module *const all[] = {saved, other, loaded};
  for (int i = 0; i < 3; i++) sn_module_release(all[i]);
}

TEST(lora_learns_through_blocks) {
  sn_quantized first = weight_in(SN_Q8_0);
  first.codes = sn_reshape(sn_tile(first.codes, SN_DIMS(11, 1, 1)), SN_DIMS(-1, 1, 34));
  first.codes = sn_slice(first.codes, 0, 0, COLUMNS, 1);
  sn_module *model = SN_SEQUENTIAL(sn_nn_quantized_linear(first, NULL, NULL), sn_nn_tanh(),
                                   sn_nn_quantized_linear(weight_in(SN_Q6_K), NULL, NULL));
  assert_ok(sn_module_add_lora(model, "0", 4, NULL));
  sn_tensor *x = sn_mul_scalar(random_tensor(SN_DIMS(4, 32)), 0.1), *y = random_tensor(SN_DIMS(4, ROWS));
  double start = item_of(sn_mse_loss(sn_forward(model, x), y, SN_REDUCE_MEAN));
  sn_optimizer *adam = sn_adam(model, 0.02, 0, NULL);
  for (int step = 0; step < 50; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_backward(sn_mse_loss(sn_forward(model, x), y, SN_REDUCE_MEAN));
    assert_ok(sn_optimizer_step(adam));
    sn_scope_end(scope);
  }
  sn_optimizer_release(adam);
  assert_true(item_of(sn_mse_loss(sn_forward(model, x), y, SN_REDUCE_MEAN)) < start / 10);
  sn_module_release(model);
}

#define assert_fails(x, status, text) assert_error(sn_check(x), status, text)

TEST(bad_blocks_are_named) {
  sn_tensor *blocks = sn_zeros(test_device(), SN_DIMS(3, 2, 18), SN_U8), *x = random_tensor(SN_DIMS(2, 32));
  assert_fails(sn_dequantize((sn_quantized){.codes = blocks, .bits = SN_Q4_K}), SN_ERROR_SHAPE,
               "the blocks are [3, 2, 18], expected [..., blocks, 144] for Q4_K");
  assert_fails(sn_dequantize((sn_quantized){.codes = x, .bits = SN_Q4_0}), SN_ERROR_DTYPE, "f32, expected u8");
  assert_fails(sn_dequantize((sn_quantized){blocks, x, x, SN_Q4_0, 32}), SN_ERROR_ARGUMENT, "Q4_0 takes no scales");
  assert_fails(sn_dequantize((sn_quantized){.codes = blocks, .bits = 109}), SN_ERROR_ARGUMENT,
               "109, which is no format");
  assert_fails(sn_dequantize((sn_quantized){.bits = SN_Q4_0}), SN_ERROR_ARGUMENT, "codes is NULL");
  assert_fails(sn_quantized_linear(x, (sn_quantized){.codes = blocks, .bits = SN_Q4_0}, NULL, NULL), SN_ERROR_SHAPE,
               "for a weight of [3, 64]");
  assert_fails(sn_quantize(x, SN_Q4_0, 32).codes, SN_ERROR_UNSUPPORTED, "Q4_0 can be read but not made");
  assert_null(sn_weight_format_describe(109).name);
  assert_int_equal(sn_quantized_shape((sn_quantized){.codes = blocks, .bits = SN_Q8_0}).count, 0);
  assert_null(sn_nn_quantized_linear((sn_quantized){.codes = blocks, .bits = SN_Q8_0}, NULL, NULL));
  assert_error(sn_last_status(), SN_ERROR_SHAPE, "for Q8_0");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(every_format_decodes_exactly),
                                     scoped_test(rows_are_looked_up_and_gradients_reach_the_input),
                                     scratch_test(layers_save_and_load_in_their_own_format_only),
                                     scoped_test(lora_learns_through_blocks), scoped_test(bad_blocks_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

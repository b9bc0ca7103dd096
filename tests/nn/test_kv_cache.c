/* The KV cache, alone and inside Transformers. */
#include "support/training.h"

#define DEVICE test_device()

static const sn_attention_options causal = {.causal = true};

static sn_tensor *span(sn_tensor *x, int axis, int64_t start, int64_t stop) {
  return sn_slice(x, axis, start, stop, 1);
}

TEST(attends_to_what_was_appended_truncated_and_reordered) {
  sn_kv_cache *cache = sn_kv_cache_new(DEVICE, SN_DIMS(2, 1, 8, 4), SN_F32);
  sn_tensor *q = random_tensor(SN_DIMS(2, 2, 2, 4)), *k = random_tensor(SN_DIMS(2, 1, 5, 4)),
            *v = random_tensor(SN_DIMS(2, 1, 5, 4));
  assert_ok(sn_kv_cache_append(cache, span(k, 2, 0, 3), span(v, 2, 0, 3)));
  assert_ok(sn_kv_cache_append(cache, v, k));
  assert_ok(sn_kv_cache_truncate(cache, 3));
  assert_ok(sn_kv_cache_append(cache, span(k, 2, 3, 5), span(v, 2, 3, 5)));
  assert_close(sn_kv_cache_attend(cache, q, &causal), sn_attention(q, k, v, &causal), 1e-5);
  sn_tensor *rows = tensor_of(SN_DIMS(2), SN_I64, VALUES(1, 0));
  assert_ok(sn_kv_cache_reorder(cache, rows));
  assert_close(sn_kv_cache_attend(cache, q, NULL),
               sn_attention(q, sn_flip(k, SN_DIMS(0)), sn_flip(v, SN_DIMS(0)), NULL), 1e-5);

  assert_error(sn_kv_cache_append(cache, k, v), SN_ERROR_SHAPE, "5 positions after 5 exceed the capacity of 8");
  assert_error(sn_kv_cache_append(cache, q, q), SN_ERROR_SHAPE, "do not fit a cache of [2, 1, 8, 4]");
  assert_error(sn_kv_cache_truncate(cache, 6), SN_ERROR_ARGUMENT, "6 of 5");
  assert_int_equal(sn_kv_cache_length(cache), 5);
  assert_refused(sn_kv_cache_new(DEVICE, SN_DIMS(2, 8), SN_F32), SN_ERROR_SHAPE, "[2, 8]");
  sn_kv_cache_release(cache);
}

TEST(takes_joined_keys_and_values_and_any_number_of_rows) {
  sn_kv_cache *cache = sn_kv_cache_new(DEVICE, SN_DIMS(1, 2, 8, 4), SN_F32);
  sn_tensor *q = random_tensor(SN_DIMS(3, 2, 1, 4)), *both = random_tensor(SN_DIMS(1, 4, 5, 4));
  assert_ok(sn_kv_cache_append_joined(cache, both));
  assert_error(sn_kv_cache_append_joined(cache, q), SN_ERROR_SHAPE, "[3, 2, 1, 4] does not fit");
  assert_close(span(sn_kv_cache_storage(cache), 2, 0, 5), both, 0);
  assert_ok(sn_kv_cache_select(cache, sn_zeros(DEVICE, SN_DIMS(3), SN_I64)));
  sn_attention_options lengths = {.key_lengths = tensor_of(SN_DIMS(3), SN_I64, VALUES(5, 2, 4))};
  assert_close(sn_kv_cache_attend(cache, q, &lengths),
               sn_attention(q, span(both, 1, 0, 2), span(both, 1, 2, 4), &lengths), 1e-5);
  sn_kv_cache_release(cache);
}

TEST(a_gradient_that_cannot_reach_the_keys_is_an_error) {
  sn_kv_cache *cache = sn_kv_cache_new(DEVICE, SN_DIMS(1, 1, 8, 4), SN_F32);
  sn_tensor *q = sn_variable(random_tensor(SN_DIMS(1, 1, 2, 4))), *k = sn_variable(random_tensor(SN_DIMS(1, 1, 2, 4)));
  sn_tensor *fixed = sn_detach(k);
  assert_ok(sn_kv_cache_append(cache, fixed, fixed));
  assert_ok(sn_kv_cache_append(cache, fixed, sn_neg(k)));
  assert_ok(sn_kv_cache_append(cache, fixed, fixed));
  sn_tensor *loss = sn_sum(sn_kv_cache_attend(cache, q, NULL), SN_ALL_AXES, false);
  assert_error(sn_check(sn_derivative(loss, k)), SN_ERROR_UNSUPPORTED, "no gradient can reach the keys and values");
  assert_error(sn_backward(loss), SN_ERROR_UNSUPPORTED, "kv_cache_attend");
  assert_error(sn_apply_step(NULL, NULL, 0), SN_ERROR_UNSUPPORTED, "kv_cache_attend");

  assert_ok(sn_kv_cache_truncate(cache, 2));
  assert_close(sn_derivative(sn_sum(sn_kv_cache_attend(cache, q, NULL), SN_ALL_AXES, false), q),
               sn_derivative(sn_sum(sn_attention(q, fixed, fixed, NULL), SN_ALL_AXES, false), q), 1e-5);
  sn_kv_cache_release(cache);
}

static void check_decoding(void) {
  enum { LENGTH = 24, PROMPT = 3, WARM = 8 };
  sn_module *decoder = sn_nn_decoder(DEVICE, 8, 2, 2, &(sn_nn_transformer_options){.feedforward_width = 16});
  sn_kv_cache *caches[2];
  for (int i = 0; i < 2; i++) caches[i] = sn_kv_cache_new(DEVICE, SN_DIMS(2, 2, LENGTH, 4), SN_F32);
  sn_tensor *x = random_tensor(SN_DIMS(2, LENGTH, 8)), *memory = random_tensor(SN_DIMS(2, 3, 8));
  sn_tensor *whole = sn_forward_decoder(decoder, x, memory, &(sn_attend_options){.causal = true}, NULL);
  assert_ok(sn_eval((sn_tensor *[]){x, memory, whole}, 3));
  sn_attend_options cached = {.causal = true, .caches = caches};
  assert_error(sn_check(sn_forward_decoder(decoder, x, random_tensor(SN_DIMS(2, 3, 5)), &cached, NULL)), SN_ERROR_SHAPE,
               "5");
  sn_counters before = {0};
  for (int start = 0, stop = PROMPT; stop <= LENGTH; start = stop++) {
    if (start == WARM) before = counters_at_rest();
    sn_scope *token = sn_scope_begin();
    assert_close(sn_forward_decoder(decoder, span(x, 1, start, stop), memory, &cached, NULL),
                 span(whole, 1, start, stop), 1e-4);
    sn_scope_end(token);
  }
  assert_int_equal(counters_at_rest().bytes_in_use, before.bytes_in_use);
  assert_steady(&before);
  for (int i = 0; i < 2; i++) sn_kv_cache_release(caches[i]);
  sn_module_release(decoder);
}

TEST(decoding_token_by_token_matches_and_reaches_a_steady_state) {
  check_decoding();
  sn_scope_set_grad(*state, false);
  check_decoding();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(attends_to_what_was_appended_truncated_and_reordered),
      scoped_test(takes_joined_keys_and_values_and_any_number_of_rows),
      scoped_test(a_gradient_that_cannot_reach_the_keys_is_an_error),
      scoped_test(decoding_token_by_token_matches_and_reaches_a_steady_state),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Handles, scopes, assigns and storage. */
#include "support/counters.h"

#include <pthread.h>
#include <string.h>

static sn_tensor *vector(void) { return tensor_of(SN_DIMS(3), SN_F32, VALUES(1, 2, 3)); }

static uint64_t tensor_bytes(void) {
  assert_ok(sn_device_trim(test_device()));
  return counters_now().bytes_in_use;
}

TEST(every_result_is_a_fresh_handle) {
  sn_tensor *x = vector();
  sn_tensor *same[] = {
      sn_cast(x, SN_F32),          sn_reshape(x, SN_DIMS(3)),    sn_detach(x),     sn_to_device(x, test_device()),
      sn_sum(x, SN_SCALAR, false), sn_slice(x, 0, 0, SN_END, 1), sn_cat(&x, 1, 0), sn_share(x)};
  for (size_t i = 0; i < sizeof same / sizeof(sn_tensor *); i++) {
    assert_ptr_not_equal(same[i], x);
    assert_ok(sn_assign(same[i], sn_neg(x)));
    sn_release(same[i]);
  }
  assert_values(x, 0, 1, 2, 3);
}

TEST(a_scope_frees_what_is_not_kept_or_returned) {
  uint64_t before = tensor_bytes();
  sn_scope *outer = sn_scope_begin();
  sn_scope *inner = sn_scope_begin();
  vector();
  sn_tensor *kept = sn_keep(vector());
  sn_scope_begin();
  sn_tensor *made = vector();
  assert_ptr_equal(sn_scope_return(inner, made), made);
  assert_int_equal(tensor_bytes() - before, 24);
  assert_values(made, 0, 1, 2, 3);
  sn_scope_end(outer);
  assert_int_equal(tensor_bytes() - before, 12);
  sn_release(kept);
  assert_int_equal(tensor_bytes(), before);
}

TEST(with_no_scope_the_caller_owns) {
  sn_scope *was = sn_scope_swap(NULL);
  sn_tensor *x = vector(), *y = sn_add(x, x);
  sn_release(x);
  sn_scope *coroutine = sn_scope_begin();
  sn_scope_set_grad(coroutine, false);
  assert_ptr_equal(sn_scope_swap(was), coroutine);
  assert_true(sn_grad_enabled());
  sn_scope_swap(coroutine);
  assert_false(sn_grad_enabled());
  sn_scope_end(coroutine);
  assert_values(y, 0, 2, 4, 6);
  sn_release(y);
  assert_null(sn_scope_swap(was));
}

TEST(settings_are_inherited_and_end_with_their_scope) {
  sn_tensor *w = sn_variable(vector());
  sn_scope *outer = sn_scope_begin();
  sn_scope_set_grad(outer, false);
  assert_ok(sn_scope_set_autocast(outer, SN_BF16));
  assert_error(sn_scope_set_autocast(outer, SN_I8), SN_ERROR_DTYPE, "i8");
  sn_scope_begin();
  assert_false(sn_requires_grad(sn_exp(w)));
  assert_int_equal(sn_dtype_of(sn_matmul(w, w)), SN_BF16);
  sn_scope_end(outer);
  assert_true(sn_requires_grad(sn_exp(w)));
  assert_int_equal(sn_autocast_dtype(), SN_F32);
}

TEST(what_came_from_the_old_value_still_sees_it) {
  sn_tensor *w = sn_variable(vector()), *alias = sn_share(w);
  sn_tensor *view = sn_flip(w, SN_DIMS(0)), *loss = sn_sum(sn_mul(w, w), SN_ALL_AXES, false);
  assert_ok(sn_assign(w, sn_mul_scalar(w, 10)));
  assert_values(alias, 0, 10, 20, 30);
  assert_values(view, 0, 3, 2, 1);
  assert_ok(sn_backward(loss));
  assert_values(sn_grad(w), 0, 2, 4, 6);
  assert_ok(sn_backward(sn_sum(w, SN_ALL_AXES, false)));
  assert_values(sn_grad(alias), 0, 3, 5, 7);
  assert_ok(sn_zero_grad(w));
  assert_values(sn_grad(w), 0, 0, 0, 0);
}

TEST(an_update_may_read_its_own_target) {
  sn_tensor *a = sn_state(tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(1, 5, 2, 7)));
  sn_tensor *b = sn_state(vector()), *c = sn_state(sn_neg(vector())), *d = sn_state(vector());
  assert_ok(sn_eval(&c, 1));
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_assign(a, sn_add(a, sn_transpose(a, 0, 1))));
  assert_ok(sn_apply_step((sn_tensor *[]){b, c}, (sn_tensor *[]){sn_add_scalar(c, 1), sn_add_scalar(b, 1)}, 2));
  assert_ok(sn_assign(d, sn_slice_assign(d, 0, 1, 3, 1, sn_slice(d, 0, 0, 2, 1))));
  sn_scope_end(scope);
  assert_values(a, 0, 2, 7, 7, 14);
  assert_values(b, 0, 0, -1, -2);
  assert_values(c, 0, 2, 3, 4);
  assert_values(d, 0, 1, 1, 2);
}

static void require_addresses(void) {
  if (sn_webgpu_handles(test_device(), NULL, NULL) != SN_OK) return;
  print_message("skipped: WebGPU memory has no addresses; webgpu_sharing lends and wraps its buffers\n");
  skip();
}

static const void *address_of(sn_tensor *x) {
  const void *address;
  sn_tensor *lent = sn_export(x, &address);
  assert_ok(sn_check(lent));
  sn_release(lent);
  return address;
}

static void add_one(sn_tensor *x) {
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_assign(x, sn_add_scalar(x, 1)));
  sn_scope_end(scope);
  assert_ok(sn_synchronize(test_device()));
}

TEST(storage_is_reused_unless_it_is_lent) {
  require_addresses();
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_scope_return(scope, sn_state(vector()));
  const void *first = address_of(x), *lent_address;
  add_one(x);
  assert_ptr_equal(address_of(x), first);
  sn_tensor *lent = sn_export(x, &lent_address);
  add_one(x);
  assert_ptr_not_equal(address_of(x), lent_address);
  assert_values(lent, 0, 2, 3, 4);
  assert_values(x, 0, 3, 4, 5);
  sn_release(lent);
}

static void count_release(void *count) { ++*(int *)count; }

TEST(wrapped_memory_is_never_written) {
  require_addresses();
  const void *memory;
  sn_tensor *owner = sn_export(tensor_of(SN_DIMS(4), SN_F32, VALUES(9, 1, 2, 3)), &memory);
  int releases = 0;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *wrapped = sn_wrap(test_device(), (const float *)memory + 1, SN_DIMS(3), SN_F32, count_release, &releases);
  sn_tensor *x = sn_scope_return(scope, sn_state(wrapped));
  assert_int_equal(releases, 0);
  add_one(x);
  assert_int_equal(releases, 1);
  assert_values(x, 0, 2, 3, 4);
  assert_values(owner, 0, 9, 1, 2, 3);
  sn_tensor *misaligned =
      sn_wrap(test_device(), (const char *)memory + 1, SN_DIMS(1), SN_F32, count_release, &releases);
  assert_error(sn_check(misaligned), SN_ERROR_ARGUMENT, "not aligned");
  assert_int_equal(releases, 2);
  sn_release(owner);
}

TEST(a_wrapped_bool_is_true_for_any_nonzero_byte) {
  require_addresses();
  const void *memory;
  sn_tensor *owner = sn_export(tensor_of(SN_DIMS(3), SN_U8, VALUES(200, 0, 1)), &memory);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *flags = sn_wrap(test_device(), memory, SN_DIMS(3), SN_BOOL, NULL, NULL);
  assert_values(sn_sum(flags, SN_ALL_AXES, false), 0, 2);
  assert_values(sn_gather(tensor_of(SN_DIMS(2), SN_F32, VALUES(5, 6)), 0, sn_cast(flags, SN_I64)), 0, 6, 5, 6);
  sn_scope_end(scope);
  sn_release(owner);
}

TEST(a_kept_loss_holds_no_activations_after_backward) {
  sn_tensor *w = sn_variable(random_tensor(SN_DIMS(64, 64)));
  uint64_t before = tensor_bytes();
  sn_scope *scope = sn_scope_begin();
  sn_tensor *hidden = sn_tanh(sn_matmul(random_tensor(SN_DIMS(512, 64)), w));
  sn_tensor *loss = sn_keep(sn_sum(sn_matmul(hidden, w), SN_ALL_AXES, false));
  item_of(loss);
  assert_ok(sn_backward(loss));
  sn_scope_end(scope);
  assert_int_equal(tensor_bytes() - before, sizeof(float) * (64 * 64 + 1));
  assert_int_equal(sn_backward(loss), SN_ERROR_ARGUMENT);
  assert_int_equal(sn_apply_step(NULL, NULL, 0), SN_ERROR_ARGUMENT);
  sn_release(loss);
}

static void *release_and_close(void *tensor) {
  sn_device *device = sn_device_of(tensor);
  sn_device_close(device);
  sn_release(tensor);
  return NULL;
}

TEST(a_device_is_shared_and_closes_from_any_thread) {
  sn_device *again = sn_device_open(sn_device_name(test_device()));
  assert_ptr_equal(again, test_device());
  assert_true(strlen(sn_device_description(again)) > 0);
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, release_and_close, sn_keep(sn_exp(vector()))), 0);
  pthread_join(other, NULL);
  assert_values(sn_neg(vector()), 0, -1, -2, -3);
}

TEST(reads_convert_and_can_wait_until_later) {
  const uint8_t truths[] = {0, 2, 255};
  assert_values(sn_from_data(test_device(), truths, SN_DIMS(3), SN_BOOL), 0, 0, 1, 1);
  sn_tensor *x = sn_state(tensor_of(SN_DIMS(3), SN_F32, VALUES(-1.5, 300, 2.5)));
  sn_reading *reading = sn_read_begin(x);
  add_one(x);
  assert_true(sn_read_ready(reading));
  uint8_t bytes[3];
  assert_ok(sn_read_end(reading, bytes, 3, SN_U8));
  assert_memory_equal(bytes, ((uint8_t[]){0, 255, 2}), 3);
  assert_ok(sn_read_end(sn_read_begin(x), NULL, 0, SN_F32));
  assert_ok(sn_read(sn_zeros(test_device(), SN_DIMS(0, 3), SN_F32), NULL, 0, SN_F32));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(every_result_is_a_fresh_handle),
      scoped_test(a_scope_frees_what_is_not_kept_or_returned),
      scoped_test(with_no_scope_the_caller_owns),
      scoped_test(settings_are_inherited_and_end_with_their_scope),
      scoped_test(what_came_from_the_old_value_still_sees_it),
      scoped_test(an_update_may_read_its_own_target),
      scoped_test(storage_is_reused_unless_it_is_lent),
      scoped_test(wrapped_memory_is_never_written),
      scoped_test(a_wrapped_bool_is_true_for_any_nonzero_byte),
      scoped_test(a_kept_loss_holds_no_activations_after_backward),
      scoped_test(a_device_is_shared_and_closes_from_any_thread),
      scoped_test(reads_convert_and_can_wait_until_later),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

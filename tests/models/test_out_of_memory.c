/* Fails an allocation in the life of a language model, at places spread over all of it. */
#include "models/tiny.h"
#include "support/allocation.h"
#include "support/counters.h"

static sn_status live(const char *folder, int64_t beams, int32_t *tokens) {
  sn_module *model = sn_language_model_load(test_device(), folder, NULL);
  size_t count;
  sn_generate_options options = {.beams = beams, .repetition_penalty = 1.2, .ignore_end = true};
  sn_status status = model ? sn_generate(model, (int32_t[]){3, 4}, 2, &options, tokens, 2, &count) : sn_last_status();
  sn_module_release(model);
  return status;
}

TEST(a_failure_is_reported_and_loses_nothing) {
  for (int i = 0; i < 2; i++) {
    const char *folder = tiny_path(tiny_names[i], "");
    int32_t expected[2], tokens[2];
    assert_ok(live(folder, i + 1, expected));
    assert_ok(sn_device_trim(test_device()));
    sn_counters idle = counters_now();
    bool ran_out = true;
    for (long allowed = 0; ran_out; allowed += 7) {
      allocation_fail_after(allowed);
      sn_status status = live(folder, i + 1, tokens);
      ran_out = allocation_has_failed();
      if (status == SN_OK) assert_memory_equal(tokens, expected, sizeof tokens);
      if (status != SN_OK && (status != SN_ERROR_MEMORY || !ran_out))
        fail_test("allocation %ld: %s", allowed, sn_last_error());
    }
    assert_ok(sn_device_trim(test_device()));
    assert_int_equal(counted(idle, bytes_in_use), 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_failure_is_reported_and_loses_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

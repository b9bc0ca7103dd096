#include "support/training.h"

#include <stdio.h>

sn_dict *reference_part(const char *file, const char *name) {
#ifndef SINTER_HAS_JANSSON
  print_message("skipped: reading the reference values needs Jansson\n");
  skip();
#endif
  char text[256];
  (void)snprintf(text, sizeof text, "reference/%s.safetensors", file);
  sn_dict *whole = sn_load_safetensors(test_device(), test_file(text));
  if (!whole) fail_test("%s", sn_last_error());
  sn_dict *part = sn_dict_select(whole, name);
  sn_dict_release(whole);
  assert_true(sn_dict_count(part) > 0);
  return part;
}

void check_same_dicts(const sn_dict *dict, const sn_dict *expected, const char *file, int line) {
  assert_true(sn_dict_count(expected) > 0);
  assert_int_equal(sn_dict_count(dict), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(expected); i++) {
    const char *name = sn_dict_name(expected, i);
    check_close(sn_dict_get(dict, name), sn_dict_get(expected, name), 0, file, line);
  }
}

sn_counters test_counters(void) {
  sn_counters counters = {0};
  assert_ok(sn_synchronize(test_device()));
  assert_ok(sn_device_counters(test_device(), &counters));
  return counters;
}

void check_steady(sn_counters before, const char *file, int line) {
  sn_counters now = test_counters();
  if (now.plans_run > before.plans_run && now.plans_built == before.plans_built &&
      now.allocations == before.allocations && now.bytes_copied == before.bytes_copied &&
      now.kernels_compiled == before.kernels_compiled && now.library_setups == before.library_setups &&
      now.bytes_in_use == before.bytes_in_use)
    return;
#define GROWTH(counter) (long long)(now.counter - before.counter)
  print_error("%lld plans run: %lld built, %lld allocations, %lld bytes copied, %lld kernels, %lld set-ups, %lld more "
              "bytes in use\n",
              GROWTH(plans_run), GROWTH(plans_built), GROWTH(allocations), GROWTH(bytes_copied),
              GROWTH(kernels_compiled), GROWTH(library_setups), GROWTH(bytes_in_use));
  _fail(file, line);
}

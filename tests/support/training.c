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

sn_counters counters_at_rest(void) {
  assert_ok(sn_synchronize(test_device()));
  return counters_now();
}

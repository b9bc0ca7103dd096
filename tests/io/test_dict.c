#include "support/test.h"

static sn_tensor *number(double value) { return tensor_of(SN_SCALAR, SN_F32, VALUES(value)); }

TEST(keeps_order_through_growth_replacement_and_removal) {
  sn_dict *dict = sn_dict_new();
  char name[16];
  for (int i = 0; i < 1000; i++) {
    (void)snprintf(name, sizeof name, "%d", 999 - i);
    assert_ok(sn_dict_set(dict, name, number(i)));
  }
  assert_ok(sn_dict_set(dict, "998", number(-1)));
  assert_true(sn_dict_remove(dict, "999"));
  assert_false(sn_dict_remove(dict, "999"));
  assert_int_equal(sn_dict_count(dict), 999);
  assert_string_equal(sn_dict_name(dict, 0), "998");
  assert_string_equal(sn_dict_name(dict, 998), "0");
  assert_null(sn_dict_name(dict, 999));
  assert_values(sn_dict_get(dict, "998"), 0, -1);
  sn_tensor *outliving = sn_dict_get(dict, "1");
  sn_dict_release(dict);
  assert_values(outliving, 0, 998);
}

TEST(finds_what_is_left_after_each_removal) {
  enum { COUNT = 64, STRIDE = 27 };
  char names[COUNT][16];
  sn_dict *dict = sn_dict_new();
  for (int i = 0; i < COUNT; i++) {
    (void)snprintf(names[i], sizeof names[i], "%d", i);
    assert_ok(sn_dict_set(dict, names[i], number(i)));
  }
  bool gone[COUNT] = {false};
  for (int step = 0; step < COUNT; step++) {
    assert_true(gone[step * STRIDE % COUNT] = sn_dict_remove(dict, names[step * STRIDE % COUNT]));
    for (size_t i = 0, place = 0; i < COUNT; i++) {
      assert_int_equal(sn_dict_has(dict, names[i]), !gone[i]);
      if (!gone[i]) assert_string_equal(sn_dict_name(dict, place++), names[i]);
    }
  }
  sn_dict_release(dict);
}

TEST(follows_a_variable_but_not_a_handle) {
  sn_dict *dict = sn_dict_new();
  sn_tensor *variable = sn_variable(number(1));
  sn_tensor *plain = number(1);
  assert_ok(sn_dict_set(dict, "variable", variable));
  assert_ok(sn_dict_set(dict, "plain", plain));
  assert_ok(sn_assign(variable, number(2)));
  assert_ok(sn_assign(plain, number(2)));
  assert_values(sn_dict_get(dict, "variable"), 0, 2);
  assert_values(sn_dict_get(dict, "plain"), 0, 1);
  sn_dict_release(dict);
}

TEST(merges_and_selects_by_prefix) {
  sn_dict *part = sn_dict_new();
  sn_dict *whole = sn_dict_new();
  assert_ok(sn_dict_set(part, "w", number(3)));
  assert_ok(sn_dict_set_metadata(part, "key", "old"));
  assert_ok(sn_dict_set_metadata(part, "key", sn_dict_metadata(part, "key")));
  assert_ok(sn_dict_merge(whole, "a.", part));
  assert_ok(sn_dict_merge(whole, NULL, part));
  assert_string_equal(sn_dict_metadata_key(whole, 0), "a.key");
  sn_dict *selected = sn_dict_select(whole, "a.");
  assert_int_equal(sn_dict_count(selected), 1);
  assert_values(sn_dict_get(selected, "w"), 0, 3);
  assert_string_equal(sn_dict_metadata(selected, "key"), "old");
  assert_null(sn_dict_metadata_key(selected, 1));
  assert_error(sn_dict_merge(whole, "b.", whole), SN_ERROR_ARGUMENT, "itself");
  sn_dict_release(selected);
  sn_dict_release(whole);
  sn_dict_release(part);
}

TEST(names_what_is_wrong) {
  sn_dict *dict = sn_dict_new();
  assert_error(sn_check(sn_dict_get(dict, "bias")), SN_ERROR_ARGUMENT, "no tensor is named \"bias\"");
  assert_error(sn_check(sn_dict_get(NULL, "bias")), SN_ERROR_ARGUMENT, "dict is NULL");
  assert_error(sn_dict_set(dict, "x", sn_error(SN_ERROR_SHAPE, "first cause")), SN_ERROR_SHAPE, "first cause");
  assert_error(sn_dict_set(dict, NULL, number(1)), SN_ERROR_ARGUMENT, "name is NULL");
  assert_false(sn_dict_has(dict, "x"));
  sn_dict_release(dict);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(keeps_order_through_growth_replacement_and_removal),
                                     scoped_test(finds_what_is_left_after_each_removal),
                                     scoped_test(follows_a_variable_but_not_a_handle),
                                     scoped_test(merges_and_selects_by_prefix), scoped_test(names_what_is_wrong)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

sn_dict *dict_of_every_dtype(bool with_bf16) {
  sn_dict *dict = sn_dict_new();
  for (sn_dtype dtype = SN_BOOL; dtype <= SN_F64; dtype++)
    if (dtype != SN_BF16 || with_bf16)
      assert_ok(sn_dict_set(dict, sn_dtype_name(dtype), tensor_of(SN_DIMS(1, 3), dtype, VALUES(0, 1, 100))));
  assert_ok(sn_dict_set(dict, "a scalar/é", tensor_of(SN_SCALAR, SN_F32, VALUES(-2.5))));
  assert_ok(sn_dict_set(dict, "empty", sn_from_data(test_device(), NULL, SN_DIMS(2, 0), SN_I16)));
  return dict;
}

void assert_loaded_as_saved(const sn_dict *dict, const sn_dict *expected) {
  if (!dict) fail_test("%s", sn_last_error());
  assert_int_equal(sn_dict_count(dict), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(expected); i++) {
    const char *name = sn_dict_name(expected, i);
    assert_string_equal(sn_dict_name(dict, i), name);
    assert_int_equal(sn_dtype_of(sn_dict_get(dict, name)), sn_dtype_of(sn_dict_get(expected, name)));
    assert_ptr_equal(sn_device_of(sn_dict_get(dict, name)), test_device());
    assert_close(sn_dict_get(dict, name), sn_dict_get(expected, name), 0);
  }
}

sn_status status_of_dict(sn_dict *dict) {
  sn_status status = dict ? SN_OK : sn_last_status();
  sn_dict_release(dict);
  return status;
}

void check_damage(const char *path, sn_status (*load)(const char *path)) {
  size_t size;
  char *bytes = read_bytes(path, &size);
  assert_ok(load(path));
  for (size_t at = 0; at < size; at++) {
    sn_scope *scope = sn_scope_begin();
    write_bytes("cut", bytes, at);
    assert_error(load("cut"), SN_ERROR_FILE, "cut: ");
    char flipped = (char)(1 << at % 8);
    bytes[at] ^= flipped;
    write_bytes("changed", bytes, size);
    bytes[at] ^= flipped;
    sn_status status = load("changed");
    assert_int_not_equal(status, SN_ERROR_MEMORY);
    if (status != SN_OK) assert_error(status, status, "changed: ");
    sn_scope_end(scope);
  }
  free(bytes);
}

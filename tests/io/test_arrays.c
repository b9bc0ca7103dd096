/* npy, npz, IDX and raw files. */
#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

static void write_npy(const char *path, int version, const char *header, const void *data, size_t size) {
  char bytes[1024] = "\x93NUMPY";
  bytes[6] = (char)version;
  bytes[8] = (char)strlen(header);
  char *end = mempcpy(stpcpy(bytes + (version == 1 ? 10 : 12), header), data, size);
  write_bytes(path, bytes, (size_t)(end - bytes));
}

static sn_status load_npy(const char *path) { return sn_check(sn_load_npy(test_device(), path)); }
static sn_status load_npz(const char *path) { return status_of_dict(sn_load_npz(test_device(), path)); }
static sn_status load_idx(const char *path) { return sn_check(sn_load_idx(test_device(), path)); }

TEST(npy_round_trips_every_dtype) {
  sn_dict *saved = dict_of_every_dtype(false);
  sn_dict *loaded = sn_dict_new();
  for (size_t i = 0; i < sn_dict_count(saved); i++) {
    assert_ok(sn_save_npy("file", sn_dict_get(saved, sn_dict_name(saved, i))));
    assert_ok(sn_dict_set(loaded, sn_dict_name(saved, i), sn_load_npy(test_device(), "file")));
  }
  assert_loaded_as_saved(loaded, saved);
  assert_error(sn_save_npy("file", tensor_of(SN_SCALAR, SN_BF16, VALUES(1))), SN_ERROR_DTYPE, "NumPy has no bf16");
  sn_dict_release(loaded);
  sn_dict_release(saved);
}

TEST(npy_swaps_each_part_of_a_complex_number) {
  write_npy("file", 1, "{'descr': '>c8', 'fortran_order': False, 'shape': (1,), }", "\x3f\x80\0\0\xc0\0\0\0", 8);
  sn_tensor *z = sn_load_npy(test_device(), "file");
  assert_values(sn_view_as_real(z), 0, 1, -2);
  assert_ok(sn_save_npy("file", z));
  assert_values(sn_view_as_real(sn_load_npy(test_device(), "file")), 0, 1, -2);
  assert_error(sn_save_npy("file", sn_cast(sn_real(z), SN_F8_E5M2)), SN_ERROR_DTYPE, "NumPy has no f8_e5m2");
}

TEST(npy_is_written_as_numpy_writes_it) {
  assert_ok(sn_save_npy("file", sn_flip(tensor_of(SN_DIMS(2), SN_I16, VALUES(1, 2)), SN_DIMS(0))));
  size_t size;
  char *bytes = read_bytes("file", &size);
  static const char start[] = "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, 'shape': (2,), } ";
  assert_int_equal(size, 132);
  assert_memory_equal(bytes, start, sizeof start - 1);
  assert_memory_equal(bytes + 126, " \n\2\0\1\0", 6);
  free(bytes);
  check_damage("file", load_npy);
}

TEST(npy_in_fortran_order) {
  write_npy("file", 1, "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3), }\n",
            (float[]){11, 21, 12, 22, 13, 23}, 24);
  sn_tensor *x = sn_load_npy(test_device(), "file");
  assert_shape(x, 2, 3);
  assert_values(x, 0, 11, 12, 13, 21, 22, 23);
  write_npy("file", 1, "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 2)}", "\0\1\2\3\4\5\6\7", 8);
  assert_values(sn_load_npy(test_device(), "file"), 0, 0, 4, 2, 6, 1, 5, 3, 7);
}

TEST(npy_of_every_version_and_byte_order) {
  for (int version = 1; version <= 3; version++) {
    write_npy("file", version, "{\"shape\":(2L,),\"fortran_order\":False,\"descr\":\">i4\"}",
              "\0\0\1\2\xff\xff\xff\xfe", 8);
    assert_values(sn_load_npy(test_device(), "file"), 0, 258, -2);
  }
  write_npy("file", 1, "{'descr': '>f8', 'fortran_order': False, 'shape': ()}", "\x3f\xf8\0\0\0\0\0\0", 8);
  assert_values(sn_load_npy(test_device(), "file"), 0, 1.5);
  write_npy("file", 4, "{}", "", 0);
  assert_error(load_npy("file"), SN_ERROR_UNSUPPORTED, "version 4");
}

TEST(npy_refuses_bad_headers) {
#define HEADER(type, shape) "{'descr': " type ", 'fortran_order': False, 'shape': (" shape ")}"
  static const struct {
    const char *header;
    sn_status status;
    const char *cause;
  } cases[] = {
      {HEADER("'<f4'", "1000000000000,"), SN_ERROR_FILE,
       "cut off: the header declares 4000000000000 bytes of data, but there are 8"},
      {HEADER("'<f4'", "1,"), SN_ERROR_FILE, "goes on after"},
      {HEADER("'<f4'", "99999999999999999999,"), SN_ERROR_FILE, "overflows"},
      {HEADER("'<f4'", "-2,"), SN_ERROR_FILE, "cannot be read from \"-2"},
      {HEADER("'<f4'", "1,1,1,1,1,1,1,1,2"), SN_ERROR_FILE, "limit of 8"},
      {HEADER("'|O'", "1,"), SN_ERROR_UNSUPPORTED, "the dtype '|O'"},
      {HEADER("'<c32'", "1,"), SN_ERROR_UNSUPPORTED, "the dtype '<c32'"},
      {HEADER("[('a', '<f8')]", "1,"), SN_ERROR_UNSUPPORTED, "records"},
      {"{'descr': '<f4', 'shape': (2,)}", SN_ERROR_FILE, "no 'fortran_order'"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_npy("bad", 1, cases[i].header, "12345678", 8);
    assert_error(load_npy("bad"), cases[i].status, cases[i].cause);
  }
  write_bytes("bad", "\x93NUMPY\2\0\xff\xff\xff\xff", 12);
  assert_error(load_npy("bad"), SN_ERROR_FILE, "the limit is 1048576");
}

TEST(npz_round_trips) {
  require_library("libzip");
  sn_dict *saved = sn_dict_new();
  for (int round = 0; round < 3; round++) {
    assert_ok(sn_save_npz("file", saved, round == 2));
    sn_dict *loaded = sn_load_npz(test_device(), "file");
    assert_loaded_as_saved(loaded, saved);
    sn_dict_release(loaded);
    sn_dict_release(saved);
    saved = dict_of_every_dtype(false);
    assert_ok(sn_dict_set(saved, "several pieces", sn_arange(test_device(), 0, 300000, 1, SN_I64)));
  }
  sn_dict_release(saved);
}

TEST(npz_notices_damage) {
  require_library("libzip");
  sn_dict *dict = sn_dict_new();
  assert_ok(sn_dict_set(dict, "x", sn_from_data(test_device(), "payload", SN_DIMS(7), SN_U8)));
  assert_ok(sn_save_npz("file", dict, true));
  check_damage("file", load_npz);
  assert_ok(sn_save_npz("file", dict, false));
  size_t size;
  char *bytes = read_bytes("file", &size);
  *(char *)memmem(bytes, size, "payload", 7) = 'P';
  write_bytes("file", bytes, size);
  assert_error(load_npz("file"), SN_ERROR_FILE, "file: x.npy: the zip archive is damaged or unusable: CRC");
  free(bytes);
  sn_dict_release(dict);
}

TEST(idx_plain) {
  write_idx("file", SN_DIMS(2, 1, 2), (uint8_t[]){1, 2, 3, 255});
  sn_tensor *x = sn_load_idx(test_device(), "file");
  assert_shape(x, 2, 1, 2);
  assert_values(x, 0, 1, 2, 3, 255);
  check_damage("file", load_idx);
  write_bytes("file", "\0\0\x0d\1\0\0\0\1\xbf\xc0\0\0", 12);
  assert_values(sn_load_idx(test_device(), "file"), 0, -1.5);
  write_text("file", "<html>");
  assert_error(load_idx("file"), SN_ERROR_FILE, "file: not an IDX file");
}

TEST(idx_gzipped) {
  require_library("zlib");
  write_idx("file.gz", SN_DIMS(3), (uint8_t[]){7, 8, 9});
  assert_values(sn_load_idx(test_device(), "file.gz"), 0, 7, 8, 9);
  check_damage("file.gz", load_idx);
  size_t size;
  char *bytes = read_bytes("file.gz", &size);
  bytes[size - 6] ^= 1;
  write_bytes("file.gz", bytes, size);
  free(bytes);
  assert_error(load_idx("file.gz"), SN_ERROR_FILE, "checksum");
  /* Gzipped IDX headers with no data, for 2^35 values and for 2^37. */
  static const char large[] = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x63\x60\xe0\x60\x6a\x60\x00\x03\x01\x00\xa3\x3b"
                              "\x78\x08\x0c\x00\x00\x00";
  static const char too_large[] = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x63\x60\xe0\x60\x6a\x60\x00\x03\x07\x00\x57"
                                  "\x6a\x13\x63\x0c\x00\x00\x00";
  write_bytes("claim.gz", large, sizeof large - 1);
  assert_error(load_idx("claim.gz"), SN_ERROR_FILE, "declares 34359738368 bytes of data, but there are 0");
  write_bytes("claim.gz", too_large, sizeof too_large - 1);
  assert_error(load_idx("claim.gz"), SN_ERROR_FILE, "the limit is 64 GiB");
}

TEST(raw_files) {
  assert_ok(sn_save_bytes("file", "\1\0\0\1\2\0", 6));
  assert_values(sn_load_raw(test_device(), "file", SN_U16), 0, 1, 256, 2);
  assert_error(sn_check(sn_load_raw(test_device(), "file", SN_U32)), SN_ERROR_FILE, "file: cut off: 6 bytes");
  assert_error(sn_check(sn_load_raw(NULL, "file", SN_U8)), SN_ERROR_ARGUMENT, "device is NULL");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(npy_round_trips_every_dtype),
      scratch_test(npy_swaps_each_part_of_a_complex_number),
      scratch_test(npy_is_written_as_numpy_writes_it),
      scratch_test(npy_in_fortran_order),
      scratch_test(npy_of_every_version_and_byte_order),
      scratch_test(npy_refuses_bad_headers),
      scratch_test(npz_round_trips),
      scratch_test(npz_notices_damage),
      scratch_test(idx_plain),
      scratch_test(idx_gzipped),
      scratch_test(raw_files),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "io/formats.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE = 1 << 19 }; /* f32 values: enough to be mapped */

static void write_stored(const char *path, const char *header, const void *data, size_t size) {
  uint64_t length = strlen(header);
  char *bytes = malloc(8 + length + size);
  memcpy(mempcpy(mempcpy(bytes, &length, 8), header, length), data, size);
  write_bytes(path, bytes, 8 + length + size);
  free(bytes);
}

static sn_status load(const char *path) { return status_of_dict(sn_load_safetensors(test_device(), path)); }

static sn_status save_filled(const char *path, double value) {
  sn_dict *dict = sn_dict_new();
  assert_ok(sn_dict_set(dict, "flag", tensor_of(SN_DIMS(1), SN_BOOL, VALUES(1))));
  assert_ok(sn_dict_set(dict, "x", sn_full(test_device(), SN_DIMS(LARGE), value, SN_F32)));
  sn_status status = sn_save_safetensors(path, dict);
  sn_dict_release(dict);
  return status;
}

static sn_tensor *mean_of(const sn_dict *dict) { return sn_mean(sn_dict_get(dict, "x"), SN_ALL_AXES, false); }

TEST(round_trips_every_dtype_and_metadata) {
  require_library("Jansson");
  sn_dict *saved = dict_of_every_dtype(true);
  assert_ok(sn_dict_set_metadata(saved, "note \"a\"", "two\nlines \\ ü"));
  assert_ok(sn_save_safetensors("all", saved));
  sn_dict *loaded = sn_load_safetensors(test_device(), "all");
  assert_loaded_as_saved(loaded, saved);
  assert_string_equal(sn_dict_metadata(loaded, "note \"a\""), "two\nlines \\ ü");
  assert_int_equal(count_files("."), 1);
  check_damage("all", load);
  sn_dict_release(loaded);
  sn_dict_release(saved);
}

TEST(has_c64_and_fp8_but_not_c128) {
  require_library("Jansson");
  write_stored("file",
               "{\"a\":{\"dtype\":\"F8_E4M3\",\"shape\":[2],\"data_offsets\":[0,2]},"
               "\"b\":{\"dtype\":\"F8_E5M2\",\"shape\":[2],\"data_offsets\":[2,4]},"
               "\"z\":{\"dtype\":\"C64\",\"shape\":[1],\"data_offsets\":[4,12]}}",
               "\x38\xfe\x38\xc0\0\0\x80\x3f\0\0\0\xc0", 12);
  for (int round = 0; round < 2; round++) {
    sn_dict *dict = sn_load_safetensors(test_device(), "file");
    assert_values(sn_dict_get(dict, "a"), 0, 1, -448);
    assert_values(sn_dict_get(dict, "b"), 0, 0.5, -2);
    assert_values(sn_view_as_real(sn_dict_get(dict, "z")), 0, 1, -2);
    assert_ok(sn_save_safetensors("file", dict));
    if (sn_device_has_dtype(test_device(), SN_C128)) {
      assert_ok(sn_dict_set(dict, "z", sn_cast(sn_dict_get(dict, "z"), SN_C128)));
      assert_error(sn_save_safetensors("file", dict), SN_ERROR_DTYPE, "\"z\": the format has no c128");
    }
    sn_dict_release(dict);
  }
}

TEST(loads_empty_tensors_and_a_scalar) {
  require_library("Jansson");
  write_stored("file",
               "{\"s\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]},"
               "\"a\":{\"dtype\":\"F32\",\"shape\":[0,3],\"data_offsets\":[0,0]},"
               "\"b\":{\"dtype\":\"F32\",\"shape\":[0],\"data_offsets\":[4,4]}}",
               &(float){7.5F}, 4);
  sn_dict *dict = sn_load_safetensors(test_device(), "file");
  assert_shape(sn_dict_get(dict, "a"), 0, 3);
  assert_shape(sn_dict_get(dict, "b"), 0);
  assert_int_equal(sn_rank(sn_dict_get(dict, "s")), 0);
  assert_values(sn_dict_get(dict, "s"), 0, 7.5);
  sn_dict_release(dict);
}

TEST(loads_unaligned_data_and_odd_booleans) {
  require_library("Jansson");
  char *data = calloc(4 * LARGE + 3, 1);
  memcpy(data, (uint8_t[]){0, 2, 255}, 3);
  memcpy(data + 3, &(float){LARGE}, 4);
  write_stored("file",
               "{\"b\":{\"dtype\":\"BOOL\",\"shape\":[3],\"data_offsets\":[0,3]},"
               "\"x\":{\"dtype\":\"F32\",\"shape\":[524288],\"data_offsets\":[3,2097155]}}",
               data, 4 * LARGE + 3);
  free(data);
  sn_dict *dict = sn_load_safetensors(test_device(), "file");
  assert_values(mean_of(dict), 0, 1);
  assert_values(sn_sum(sn_dict_get(dict, "b"), SN_ALL_AXES, false), 0, 2);
  sn_dict_release(dict);
}

TEST(refuses_bad_headers) {
  require_library("Jansson");
#define ENTRY(dtype, shape, offsets)                                                                                   \
  "\"x\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
  static const struct {
    const char *header, *cause;
  } cases[] = {
      {"{" ENTRY("F32", "1000000000000", "0,4000000000000") "}", "cut off: the header declares 4000000000000 bytes"},
      {"{" ENTRY("F32", "1", "0,4") "}", "damaged: the header declares 4 bytes of data, but there are 8"},
      {"{" ENTRY("F32", "3", "0,8") "}", "tensor \"x\": its shape and dtype need 12 bytes"},
      {"{" ENTRY("F32", "1", "4,8") "}", "follows a gap"},
      {"{" ENTRY("F32", "2", "0,8") ",\"y\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[7,8]}}", "overlaps"},
      {"{" ENTRY("F32", "2", "0,8") "," ENTRY("F32", "2", "0,8") "}", "duplicate"},
      {"{" ENTRY("F32", "2", "8,0") "}", "a start and an end"},
      {"{" ENTRY("F32", "-2", "0,8") "}", "not negative"},
      {"{" ENTRY("F32", "2.0", "0,8") "}", "whole numbers"},
      {"{" ENTRY("F32", "4294967296,4294967296,0", "0,0") "}", "overflows"},
      {"{" ENTRY("F32", "1,1,1,1,1,1,1,1,2", "0,8") "}", "the limit is 8"},
      {"{\"__metadata__\":{\"k\":1}}", "\"k\" is not a string"},
      {"{\"\\u001b[2J\":1}", "tensor \"?[2J\""},
      {"[]", "not a safetensors file"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_stored("bad", cases[i].header, "12345678", 8);
    assert_error(load("bad"), SN_ERROR_FILE, cases[i].cause);
  }
  write_stored("bad", "{" ENTRY("F8_E8M0", "8", "0,8") "}", "12345678", 8);
  assert_error(load("bad"), SN_ERROR_UNSUPPORTED, "bad: tensor \"x\": the dtype F8_E8M0");
  static char nested[100000] = "{\"x\":";
  memset(nested + 5, '[', sizeof nested - 6);
  write_stored("bad", nested, "", 0);
  assert_error(load("bad"), SN_ERROR_FILE, "depth");
  write_bytes("bad", "\xff\xff\xff\xff\xff\xff\xff\x7f{}", 10);
  assert_error(load("bad"), SN_ERROR_FILE, "the limit is 100000000");
  write_text("bad", "version https://git-lfs.github.com/spec/v1\n");
  assert_error(load("bad"), SN_ERROR_FILE, "Git LFS pointer");
  assert_error(load("absent"), SN_ERROR_FILE, "absent: cannot open: No such file");
  assert_int_equal(mkfifo("pipe", 0600), 0);
  assert_error(load("pipe"), SN_ERROR_FILE, "not a regular file");
}

static bool is_mapped(const char *name) {
  char line[4096];
  bool found = false;
  FILE *maps = fopen("/proc/self/maps", "r");
  if (!maps) {
    print_message("skipped: this system has no /proc\n");
    skip();
  }
  while (fgets(line, sizeof line, maps)) found |= strstr(line, name) != NULL;
  (void)fclose(maps);
  return found;
}

TEST(a_mapped_file_may_be_saved_over) {
  require_library("Jansson");
  assert_ok(save_filled("weights.mapped", 1));
  sn_scope *scope = sn_scope_begin();
  sn_dict *old = sn_load_safetensors_mapped(test_device(), "weights.mapped");
  assert_int_equal(is_mapped("weights.mapped"), strcmp(sn_device_name(test_device()), "cpu") == 0);
  assert_ok(sn_save_safetensors("weights.mapped", old));
  assert_ok(save_filled("weights.mapped", 2));
  assert_values(mean_of(old), 0, 1);
  sn_dict_release(old);
  sn_scope_end(scope);
  assert_false(is_mapped("weights.mapped"));
  sn_dict *copied = sn_load_safetensors(test_device(), "weights.mapped");
  assert_int_equal(truncate("weights.mapped", 0), 0);
  assert_values(mean_of(copied), 0, 2);
  sn_dict_release(copied);
}

/* As `cp` does. */
static void overwrite(const char *path, const char *source) {
  size_t size;
  char *bytes = read_bytes(source, &size);
  FILE *file = fopen(path, "wb");
  assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
  free(bytes);
}

TEST(loaded_values_outlive_their_file) {
  require_library("Jansson");
  sn_module *saved = sn_nn_linear(test_device(), 1024, 1024, NULL),
            *loaded = sn_nn_linear(test_device(), 1024, 1024, NULL);
  assert_ok(sn_module_save(loaded, "other") | sn_module_save(saved, "layer") | sn_module_load(loaded, "layer", NULL));
  sn_tensor *raw = sn_load_raw(test_device(), "layer", SN_F32),
            *last = sn_mul_scalar(sn_slice(raw, 0, -8, INT64_MAX, 1), 2);
  assert_ok(sn_eval(&last, 1));
  write_text("smaller", "");
  for (int i = 0; i < 2; i++) {
    overwrite("layer", i ? "smaller" : "other");
    assert_close(sn_module_tensor(loaded, "weight"), sn_module_tensor(saved, "weight"), 0);
    assert_close(sn_mul_scalar(sn_slice(raw, 0, -8, INT64_MAX, 1), 2), last, 0);
  }
  sn_module_release(loaded);
  sn_module_release(saved);
}

TEST(an_open_file_gives_one_version_or_an_error) {
  require_library("Jansson");
  assert_ok(save_filled("replaced", 1) | save_filled("rewritten", 1));
  backdate("rewritten");
  sn_safetensors *replaced = sn_safetensors_open("replaced"), *rewritten = sn_safetensors_open("rewritten");
  sn_dict *outline = sn_safetensors_outline(replaced);
  assert_shape(sn_dict_get(outline, "x"), LARGE);
  sn_dict_release(outline);
  assert_ok(save_filled("replaced", 2));
  overwrite("rewritten", "replaced");
  assert_values(sn_mean(sn_safetensors_read(replaced, test_device(), "x"), SN_ALL_AXES, false), 0, 1);
  assert_error(sn_check(sn_safetensors_read(rewritten, test_device(), "x")), SN_ERROR_FILE,
               "rewritten: it changed while");
  assert_error(sn_check(sn_safetensors_read(replaced, test_device(), "y")), SN_ERROR_FILE, "it has no tensor \"y\"");
  sn_safetensors_close(replaced);
  sn_safetensors_close(rewritten);
  assert_error(sn_check(sn_safetensors_read(replaced, test_device(), "x")), SN_ERROR_ARGUMENT, "released");
}

TEST(reads_more_shards_than_it_keeps_open) {
  require_library("Jansson");
  FILE *index = fopen("index.json", "w");
  for (int i = 0; i < 70; i++) {
    char name[16], header[128];
    (void)snprintf(name, sizeof name, "%d", i);
    (void)snprintf(header, sizeof header, "{\"%d\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}", i);
    write_stored(name, header, &(char){(char)i}, 1);
    (void)fprintf(index, "%s\"%d\": \"%d\"", i ? ", " : "{\"weight_map\": {", i, i);
  }
  assert_true(fputs("}}", index) >= 0 && fclose(index) == 0);
  sn_safetensors *file = sn_safetensors_open("index.json");
  assert_int_equal(rename("68", "69"), 0);
  assert_values(sn_safetensors_read(file, test_device(), "67"), 0, 67);
  assert_error(sn_check(sn_safetensors_read(file, test_device(), "69")), SN_ERROR_FILE, "index.json: 69: it changed");
  sn_safetensors_close(file);
}

TEST(a_failed_save_leaves_the_old_file) {
  require_library("Jansson");
  assert_ok(save_filled("file", 1));
  assert_int_equal(chmod("file", 0600), 0);
  struct rlimit old;
  getrlimit(RLIMIT_FSIZE, &old);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGE, old.rlim_max});
  sn_dict *dict = sn_load_safetensors(test_device(), "file");
  sn_status archived = has_library("libzip") ? sn_save_npz("file", dict, false) : SN_ERROR_FILE;
  sn_status status = save_filled("file", 2);
  setrlimit(RLIMIT_FSIZE, &old);
  assert_int_equal(archived, SN_ERROR_FILE);
  assert_error(status, SN_ERROR_FILE, "file: cannot write: File too large");
  sn_dict_release(dict);
  dict = sn_load_safetensors(test_device(), "file");
  assert_values(mean_of(dict), 0, 1);
  assert_ok(sn_save_safetensors("file", dict));
  struct stat about;
  assert_true(stat("file", &about) == 0 && (about.st_mode & 0777) == 0600);
  assert_error(sn_save_safetensors("absent/file", dict), SN_ERROR_FILE, "absent/file: cannot create");
  assert_error(sn_save_safetensors(".", dict), SN_ERROR_FILE, "not a regular file");
  assert_ok(sn_dict_set_metadata(dict, "key", "\xff"));
  assert_error(sn_save_safetensors("file", dict), SN_ERROR_ARGUMENT, "not UTF-8");
  assert_int_equal(count_files("."), 1);
  sn_dict_release(dict);
}

TEST(round_trips_shards) {
  require_library("Jansson");
  sn_dict *saved = dict_of_every_dtype(true);
  assert_ok(sn_dict_set_metadata(saved, "format", "pt"));
  mkdir("model", 0777);
  assert_ok(sn_save_safetensors_sharded("model/model.safetensors.index.json", saved, 64));
  assert_int_equal(count_files("model"), 4);
  sn_dict *loaded = sn_load_safetensors(test_device(), "model");
  assert_loaded_as_saved(loaded, saved);
  assert_string_equal(sn_dict_metadata(loaded, "format"), "pt");
  assert_int_equal(unlink("model/model-00002-of-00003.safetensors"), 0);
  assert_error(load("model"), SN_ERROR_FILE, "index.json: model-00002-of-00003.safetensors: cannot open");
  assert_error(sn_save_safetensors_sharded("model.json", saved, 64), SN_ERROR_ARGUMENT, "must end in");
  sn_dict_release(loaded);
  sn_dict_release(saved);
}

TEST(an_index_stays_in_its_folder) {
  require_library("Jansson");
  assert_ok(save_filled("outside", 1));
  static const char *const shards[] = {"../outside", "./../outside", "..\\\\outside", "..", "", "/absent/outside"};
  for (size_t i = 0; i < sizeof shards / sizeof *shards; i++) {
    char index[128];
    (void)snprintf(index, sizeof index, "{\"weight_map\": {\"x\": \"%s\"}}", shards[i]);
    write_text("model/index.json", index);
    assert_error(load("model/index.json"), SN_ERROR_FILE, "not a file in the index's own folder");
  }
  write_text("index.json", "{\"weight_map\": {\"y\": \"outside\"}}");
  assert_error(load("index.json"), SN_ERROR_FILE, "the shard outside has no tensor \"y\"");
  write_text("index.json", "{}");
  assert_error(load("index.json"), SN_ERROR_FILE, "no \"weight_map\"");
}

TEST(each_format_is_on_or_says_that_it_is_off) {
  sn_dict *dict = sn_dict_new();
  write_bytes("gzip", "\x1f\x8b", 2);
  write_bytes("png", "\x89PNG\r\n\x1a\n\0\0\0\0IEND\xae\x42\x60\x82", 20);
  assert_int_equal(sn_save_safetensors("file", dict), has_library("Jansson") ? SN_OK : SN_ERROR_UNSUPPORTED);
  if (!has_library("Jansson")) assert_error(load("file"), SN_ERROR_UNSUPPORTED, "built without Jansson");
  assert_int_equal(sn_save_npz("file", dict, false), has_library("libzip") ? SN_OK : SN_ERROR_UNSUPPORTED);
  assert_int_equal(sn_check(sn_load_idx(test_device(), "gzip")),
                   has_library("zlib") ? SN_ERROR_FILE : SN_ERROR_UNSUPPORTED);
  assert_int_equal(sn_check(sn_load_image(test_device(), "png", NULL)),
                   has_library("libspng") ? SN_ERROR_FILE : SN_ERROR_UNSUPPORTED);
  assert_int_equal(sn_check(sn_from_dlpack(NULL)), has_library("DLPack") ? SN_ERROR_ARGUMENT : SN_ERROR_UNSUPPORTED);
  sn_dict_release(dict);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(round_trips_every_dtype_and_metadata),
      scratch_test(has_c64_and_fp8_but_not_c128),
      scratch_test(loads_empty_tensors_and_a_scalar),
      scratch_test(loads_unaligned_data_and_odd_booleans),
      scratch_test(refuses_bad_headers),
      scratch_test(a_mapped_file_may_be_saved_over),
      scratch_test(loaded_values_outlive_their_file),
      scratch_test(an_open_file_gives_one_version_or_an_error),
      scratch_test(reads_more_shards_than_it_keeps_open),
      scratch_test(a_failed_save_leaves_the_old_file),
      scratch_test(round_trips_shards),
      scratch_test(an_index_stays_in_its_folder),
      scratch_test(each_format_is_on_or_says_that_it_is_off),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

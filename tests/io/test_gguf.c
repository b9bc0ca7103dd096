/* The GGUF container: what is saved comes back, and what is damaged is refused. */
#include "support/scratch.h"

#include <sinter/gguf.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER(key, type, number) ((sn_gguf_value){key, type, .count = 1, .numbers = (double[]){number}})

static sn_gguf *open_file(const char *path) {
  sn_gguf *file = sn_gguf_open(path);
  if (!file) fail_test("%s", sn_last_error());
  return file;
}

static void save_one(const char *path, const sn_gguf_value *values, size_t count, const char *name, sn_tensor *x) {
  sn_dict *tensors = sn_dict_new();
  assert_ok(sn_dict_set(tensors, name, x));
  assert_ok(sn_save_gguf(path, values, count, tensors));
  sn_dict_release(tensors);
}

static sn_tensor *sample(void) { return sn_reshape(sn_arange(test_device(), 0, 8, 1, SN_F32), SN_DIMS(2, 4)); }

TEST(values_and_tensors_come_back) {
  const sn_gguf_value values[] = {
      NUMBER("byte", SN_GGUF_I8, -128),
      NUMBER("long", SN_GGUF_I64, -0x1p63),
      NUMBER("large", SN_GGUF_U64, 0x1p63),
      NUMBER("flag", SN_GGUF_BOOL, 1),
      {"floats", SN_GGUF_F32, true, 2, .numbers = (double[]){0.5, -3}},
      {"none", SN_GGUF_U16, true, .count = 0},
      {"texts", SN_GGUF_TEXT, true, 3, .texts = (sn_gguf_text[]){{"a\0b", 3}, {"", 0}, {"c", 1}}}};
  enum { COUNT = sizeof values / sizeof *values };
  save_one("plain", values, COUNT, "w", sn_transpose(sn_cast(sample(), SN_F16), 0, 1));
  assert_true(sn_is_gguf("plain") && sn_is_gguf("absent.gguf") && !sn_is_gguf("absent") && !sn_is_gguf("."));
  sn_gguf *file = open_file("plain");
  for (size_t i = 0; i < COUNT; i++) {
    const sn_gguf_value *found = sn_gguf_value_of(file, values[i].key);
    assert_ptr_equal(found, sn_gguf_value_at(file, i));
    assert_true(found->type == values[i].type && found->is_list == values[i].is_list);
    assert_int_equal(found->count, values[i].count);
    for (size_t j = 0; j < found->count; j++)
      if (values[i].texts)
        assert_memory_equal(found->texts[j].bytes, values[i].texts[j].bytes, values[i].texts[j].size + 1);
      else
        assert_true(values[i].numbers && found->numbers[j] == values[i].numbers[j]);
  }
  assert_true(!sn_gguf_value_at(file, COUNT) && !sn_gguf_value_of(file, "w") && !sn_gguf_tensor_at(file, 1));
  assert_string_equal(sn_gguf_tensor_of(file, "w")->type, "F16");
  assert_close(sn_cast(sn_gguf_read(file, test_device(), "w"), SN_F32), sn_transpose(sample(), 0, 1), 0);
  assert_error(sn_check(sn_gguf_read(file, test_device(), "v")), SN_ERROR_FILE, "plain: it has no tensor \"v\"");
  FILE *again = fopen("plain", "ab");
  assert_true(again && fputs("more", again) >= 0 && fclose(again) == 0);
  assert_error(sn_check(sn_gguf_read(file, test_device(), "w")), SN_ERROR_FILE, "changed while");
  sn_gguf_close(file);
}

TEST(blocks_of_llama_cpp_come_as_bytes) {
  sn_gguf *file = open_file(test_file("reference/gguf/llama.gguf"));
  const sn_gguf_tensor *keys = sn_gguf_tensor_of(file, "blk.0.attn_k.weight");
  assert_string_equal(keys->type, "Q4_0");
  assert_true(keys->shape.at[0] == 16 && keys->shape.at[1] == 32 && keys->bytes == 288);
  assert_shape(sn_cast(sn_gguf_read(file, test_device(), keys->name), SN_F32), 16, 18);
  sn_gguf_close(file);
}

TEST(what_cannot_be_saved_leaves_no_file) {
  const sn_gguf_value twice[] = {NUMBER("a", SN_GGUF_U8, 1), NUMBER("a", SN_GGUF_U8, 1)};
  assert_error(sn_save_gguf("f", twice, 2, NULL), SN_ERROR_ARGUMENT, "given twice");
  assert_error(sn_save_gguf("f", &NUMBER("a", SN_GGUF_U8, 256), 1, NULL), SN_ERROR_ARGUMENT, "cannot hold");
  assert_error(sn_save_gguf("f", &NUMBER("a", SN_GGUF_I32, 0.5), 1, NULL), SN_ERROR_ARGUMENT, "cannot hold");
  assert_error(sn_save_gguf("f", &NUMBER("a", SN_GGUF_TEXT, 1), 1, NULL), SN_ERROR_ARGUMENT, "value 0");
  sn_dict *tensors = sn_dict_new();
  assert_ok(sn_dict_set(tensors, "mask", sn_cast(sample(), SN_BOOL)));
  assert_error(sn_save_gguf("f", NULL, 0, tensors), SN_ERROR_UNSUPPORTED, "\"mask\" is bool");
  sn_dict_release(tensors);
  assert_int_equal(count_files("."), 0);
}

TEST(damage_is_refused_with_the_files_name) {
  static const struct {
    size_t at;
    unsigned char byte;
    sn_status status;
    const char *cause;
  } changes[] = {{0, 'X', SN_ERROR_FILE, "not a GGUF file"},
                 {4, 1, SN_ERROR_UNSUPPORTED, "version 1"},
                 {12, 1, SN_ERROR_FILE, "the limit of each is 65536"},
                 {31, 0x80, SN_ERROR_FILE, "more than the file holds"},
                 {32, 0, SN_ERROR_FILE, "the name at byte 24"},
                 {33, 13, SN_ERROR_FILE, "\"a\" has the unknown type 13"},
                 {37, 9, SN_ERROR_UNSUPPORTED, "list of lists"},
                 {48, 0x40, SN_ERROR_FILE, "more than the file holds"},
                 {59, 5, SN_ERROR_FILE, "\"w\" has 5 axes"},
                 {70, 0x40, SN_ERROR_FILE, "a shape that F32 cannot have"},
                 {71, 3, SN_ERROR_FILE, "before the end of the tensor \"w\""},
                 {79, 2, SN_ERROR_FILE, "a shape that Q4_0 cannot have"},
                 {79, 99, SN_ERROR_UNSUPPORTED, "\"w\" has the unknown type 99"},
                 {83, 32, SN_ERROR_FILE, "does not follow"}};
  save_one("whole", &(sn_gguf_value){"a", SN_GGUF_U8, true, 1, .numbers = &(double){7}}, 1, "w", sample());
  size_t size;
  char *bytes = read_bytes("whole", &size);
  for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
    char was = bytes[changes[i].at];
    bytes[changes[i].at] = (char)changes[i].byte;
    write_bytes("bad.gguf", bytes, size);
    bytes[changes[i].at] = was;
    assert_refused(sn_gguf_open("bad.gguf"), changes[i].status, changes[i].cause);
    assert_memory_equal(sn_last_error(), "bad.gguf: ", 10);
  }
  for (size_t kept = 0; kept < size; kept++) {
    write_bytes("short.gguf", bytes, kept);
    assert_refused(sn_gguf_open("short.gguf"), SN_ERROR_FILE, kept ? "short.gguf: cut off" : "short.gguf: it is empty");
  }
  free(bytes);
}

static void save_part(const char *path, double number, const char *name) {
  const sn_gguf_value values[] = {NUMBER("split.no", SN_GGUF_U16, number), NUMBER("split.count", SN_GGUF_U16, 2),
                                  NUMBER("split.tensors.count", SN_GGUF_I32, 2)};
  save_one(path, values, 3, name, sn_add_scalar(sample(), number));
}

TEST(parts_are_joined) {
  static const char FIRST[] = "m-00001-of-00002.gguf", SECOND[] = "m-00002-of-00002.gguf";
  save_part(FIRST, 0, "a");
  assert_refused(sn_gguf_open(FIRST), SN_ERROR_FILE, "m-00002-of-00002.gguf: cannot open");
  save_part(SECOND, 0, "b");
  assert_refused(sn_gguf_open(FIRST), SN_ERROR_FILE, "does not say that it is part 2");
  save_part(SECOND, 1, "a");
  assert_refused(sn_gguf_open(FIRST), SN_ERROR_FILE, "the tensor \"a\" twice");
  save_part(SECOND, 1, "b");
  assert_refused(sn_gguf_open(SECOND), SN_ERROR_FILE, "open the first");
  sn_gguf *file = open_file(FIRST);
  assert_close(sn_gguf_read(file, test_device(), "a"), sample(), 0);
  assert_close(sn_gguf_read(file, test_device(), "b"), sn_add_scalar(sample(), 1), 0);
  sn_gguf_close(file);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(values_and_tensors_come_back), scoped_test(blocks_of_llama_cpp_come_as_bytes),
      scratch_test(what_cannot_be_saved_leaves_no_file), scratch_test(damage_is_refused_with_the_files_name),
      scratch_test(parts_are_joined)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

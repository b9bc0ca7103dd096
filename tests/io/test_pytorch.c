/* The files come from tests/reference/pytorch_files.py. */
#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

static const char *sample(const char *name) {
  char relative[256];
  require_library("Jansson");
  require_library("libzip");
  (void)snprintf(relative, sizeof relative, "reference/pytorch/%s", name);
  return test_file(relative);
}

static sn_status load(const char *path) { return status_of_dict(sn_load_safetensors(test_device(), path)); }

/* Takes over both. */
static void assert_same_tensors(sn_dict *dict, sn_dict *expected) {
  if (!dict || !expected) fail_test("%s", sn_last_error());
  assert_int_equal(sn_dict_count(dict), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(expected); i++) {
    const char *name = sn_dict_name(expected, i);
    assert_int_equal(sn_dtype_of(sn_dict_get(dict, name)), sn_dtype_of(sn_dict_get(expected, name)));
    sn_tensor *x = sn_dict_get(dict, name), *y = sn_dict_get(expected, name);
    size_t count = (size_t)sn_element_count(x), size = count * sn_dtype_size(sn_dtype_of(x));
    assert_int_equal(sn_rank(x), sn_rank(y));
    for (int axis = 0; axis < sn_rank(x); axis++) assert_int_equal(sn_size(x, axis), sn_size(y, axis));
    char *bytes = malloc(2 * size + 1);
    assert_ok(sn_read(x, bytes, count, sn_dtype_of(x)));
    assert_ok(sn_read(y, bytes + size, count, sn_dtype_of(x)));
    assert_memory_equal(bytes, bytes + size, size);
    free(bytes);
  }
  sn_dict_release(dict);
  sn_dict_release(expected);
}

TEST(views_in_every_form_of_file) {
  static const char *const files[] = {"views.pt", "views_old.pth", "views_compressed.pt", "views_big_endian.pt",
                                      "views_protocol_5.pt"};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    sn_dict *dict = sn_load_safetensors(test_device(), sample(files[i]));
    assert_same_tensors(dict, sn_load_safetensors(test_device(), sample("views.safetensors")));
  }
}

TEST(every_dtype) {
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *dict = sn_load_safetensors(cpu, sample("dtypes.pt"));
  assert_same_tensors(dict, sn_load_safetensors(cpu, sample("dtypes.safetensors")));
  sn_device_close(cpu);
}

TEST(tied_tensors_share_memory) {
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *dict = sn_load_safetensors(cpu, sample("views.pt"));
  assert_string_equal(sn_dict_name(dict, 1), "tied");
  const void *base, *tied;
  sn_tensor *lent[] = {sn_export(sn_dict_get(dict, "base"), &base), sn_export(sn_dict_get(dict, "tied"), &tied)};
  assert_ptr_equal(base, tied);
  for (int i = 0; i < 2; i++) {
    assert_ok(sn_check(lent[i]));
    sn_release(lent[i]);
  }
  sn_dict_release(dict);
  sn_device_close(cpu);
}

TEST(a_checkpoint_gives_dotted_names_and_metadata) {
  static const char *const expected[][2] = {{"epoch", "70000"},
                                            {"loss", "0.1"},
                                            {"optimizer.param_groups.0.betas", "[0.9, 0.999]"},
                                            {"args.name", "é"},
                                            {"args.offset", "-1099511627776"},
                                            {"args.quick", "True"},
                                            {"args.limit", "None"},
                                            {"milestones.30", "1"},
                                            {"best", "(numpy._core.multiarray.scalar)"},
                                            {"dtype", "torch.float16"},
                                            {"pair.1", "text"},
                                            {"pytorch.dicts", "model"}};
  sn_safetensors *file = sn_safetensors_open(sample("checkpoint.pt"));
  sn_dict *outline = sn_safetensors_outline(file);
  for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
    assert_non_null(sn_dict_metadata(outline, expected[i][0]));
    assert_string_equal(sn_dict_metadata(outline, expected[i][0]), expected[i][1]);
  }
  assert_int_equal(sn_size(sn_dict_get(outline, "model.weight"), 1), 3);
  assert_values(sn_safetensors_read(file, test_device(), "optimizer.state.1.exp_avg"), 1e-6, 0.1, 0.1);
  assert_values(sn_safetensors_read(file, test_device(), "pair.0"), 0, 1);
  sn_dict_release(outline);
  sn_safetensors_close(file);
}

TEST(a_module_finds_its_state_in_a_checkpoint) {
  const char *path = sample("checkpoint.pt");
  sn_module *model = sn_nn_linear(test_device(), 3, 2, NULL);
  assert_ok(sn_module_load(model, path, NULL));
  assert_same_tensors(sn_module_state_dict(model), sn_load_safetensors(test_device(), sample("linear.safetensors")));
  assert_error(sn_module_load(model, sample("two_states.pt"), NULL), SN_ERROR_ARGUMENT,
               "several states for this module, under \"model.\", \"ema.\"");
  assert_error(sn_module_load(model, sample("views.pt"), NULL), SN_ERROR_ARGUMENT, "2 missing: weight, bias");
  sn_module_release(model);
}

TEST(a_folder_of_shards) {
  sn_dict *dict = sn_load_safetensors(test_device(), sample(""));
  assert_same_tensors(dict, sn_load_safetensors(test_device(), test_file("reference/models/qwen2")));
}

TEST(other_objects_are_refused_by_name) {
  assert_error(load(sample("whole_model.pt")), SN_ERROR_UNSUPPORTED, "torch.nn.modules.linear.Linear");
  assert_error(load(sample("sparse.pt")), SN_ERROR_UNSUPPORTED, "torch._utils._rebuild_sparse_tensor");
  assert_error(load(sample("negated.pt")), SN_ERROR_UNSUPPORTED, "tensor \"value\": it has the flag \"neg\"");
}

TEST(other_formats_are_told_what_they_are) {
  assert_error(load(sample("program.pt2")), SN_ERROR_FILE, "it is a torch.export program");
  assert_error(load(sample("script.pt")), SN_ERROR_UNSUPPORTED, "TorchScript");
  assert_error(load(sample("arrays.npz")), SN_ERROR_FILE, "sn_load_npz");
  write_text("other", "\x08\x0a\x12\x07pytorch");
  assert_error(load("other"), SN_ERROR_FILE, "it is an ONNX model");
  write_text("other", "\x80\2}q\1.and more");
  assert_error(load("other"), SN_ERROR_FILE, "a Python pickle, but not");
}

/* A file in the old format around this pickle, with one storage "0" of four floats. */
static sn_status load_pickle(const char *pickle, size_t size) {
  static const char before[] = "\x80\2\x8a\nthe magic..M\xe9\3.}.", after[32] = "(U\0010t.\4";
  FILE *file = fopen("made", "wbe");
  assert_non_null(file);
  (void)fwrite(before, 1, sizeof before - 1, file);
  (void)fwrite(pickle, 1, size, file);
  (void)fwrite(after, 1, 30, file);
  assert_int_equal(fclose(file), 0);
  return load("made");
}

#define PICKLE(text) load_pickle(text, sizeof(text) - 1)
#define TENSOR(elements, offset, shape, strides)                                                                       \
  "ctorch._utils\n_rebuild_tensor\n((U\7storagectorch\nFloatStorage\nU\0010U\3cpu" elements "tQ" offset "(" shape      \
  "t(" strides "ttR"
#define FOUR TENSOR("K\4", "K\0", "K\4", "K\1")
#define HUGE "\x8a\10\0\0\0\0\0\0\0\x40"

TEST(views_are_checked_against_their_storage) {
  require_library("Jansson");
  assert_ok(PICKLE(FOUR "."));
  assert_error(PICKLE(TENSOR("K\4", "K\1", "K\4", "K\1") "."), SN_ERROR_FILE, "reaches past the 16 bytes");
  assert_error(PICKLE(TENSOR("K\4", "K\0", "K\5", HUGE) "."), SN_ERROR_FILE, "reaches past");
  assert_error(PICKLE(TENSOR("K\4", "K\3", "K\2", "J\xff\xff\xff\xff") "."), SN_ERROR_FILE, "strides is malformed");
  assert_error(PICKLE(TENSOR("K\4", "K\0", HUGE, "K\0") "."), SN_ERROR_FILE, "overflows");
  assert_error(PICKLE(TENSOR("K\4", "K\0", "K\4", "") "."), SN_ERROR_FILE, "strides is malformed");
  assert_error(PICKLE(TENSOR("K\3", "K\0", "K\3", "K\1") "."), SN_ERROR_FILE, "does not have the size");
  assert_error(PICKLE(TENSOR("K\5", "K\0", "K\5", "K\1") "."), SN_ERROR_FILE, "cut off in the storage");
  assert_error(PICKLE("}(U\3a.b" FOUR "U\1a}U\1b" FOUR "su."), SN_ERROR_FILE, "two tensors have the name \"a.b\"");
}

TEST(pickles_have_limits) {
  require_library("Jansson");
  assert_error(PICKLE("cbuiltins\nprint\nU\2hi\x85R."), SN_ERROR_UNSUPPORTED, "the Python object builtins.print");
  assert_error(PICKLE("]q\0h\0a."), SN_ERROR_FILE, "32 containers deep");
  assert_error(PICKLE("Nr\xff\xff\xff\x7f."), SN_ERROR_FILE, "the memo has a gap");
  assert_error(PICKLE("I1\n."), SN_ERROR_FILE, "the instruction 0x49");
  char marks[2000];
  memset(marks, '(', sizeof marks);
  assert_error(load_pickle(marks, sizeof marks), SN_ERROR_FILE, "nests deeper");
#define DOUBLED "q\0h\0\x86"
#define FIVE_TIMES(text) text text text text text
  assert_error(PICKLE("}" FIVE_TIMES(FIVE_TIMES(DOUBLED)) "."), SN_ERROR_FILE, "unfolds to more than");
}

TEST(damage) {
  check_damage(sample("views_old.pth"), load);
  size_t size;
  char *bytes = read_bytes(sample("views.pt"), &size), *value = memmem(bytes, size, &(float){23}, sizeof(float));
  write_bytes("cut", bytes, size - 30);
  assert_error(load("cut"), SN_ERROR_FILE, "cut off, or not a PyTorch file");
  assert_non_null(value);
  *value ^= 1;
  write_bytes("changed", bytes, size);
  assert_error(load("changed"), SN_ERROR_FILE, "tensor \"base\": the zip archive is damaged");
  free(bytes);
}

TEST(a_file_that_changes_is_not_read) {
  size_t size;
  char *bytes = read_bytes(sample("views.pt"), &size);
  write_bytes("file", bytes, size);
  sn_safetensors *file = sn_safetensors_open("file");
  backdate("file");
  assert_error(sn_check(sn_safetensors_read(file, test_device(), "base")), SN_ERROR_FILE, "changed while");
  sn_safetensors_close(file);
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(views_in_every_form_of_file),
                                     scoped_test(every_dtype),
                                     scoped_test(tied_tensors_share_memory),
                                     scoped_test(a_checkpoint_gives_dotted_names_and_metadata),
                                     scoped_test(a_module_finds_its_state_in_a_checkpoint),
                                     scoped_test(a_folder_of_shards),
                                     scoped_test(other_objects_are_refused_by_name),
                                     scratch_test(other_formats_are_told_what_they_are),
                                     scratch_test(views_are_checked_against_their_storage),
                                     scratch_test(pickles_have_limits),
                                     scratch_test(damage),
                                     scratch_test(a_file_that_changes_is_not_read)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

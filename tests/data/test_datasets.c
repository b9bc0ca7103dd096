#include "support/scratch.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  sn_tensor *inputs, *targets;
} pair;

static pair everything_in(const sn_dataset *dataset) {
  if (!dataset) fail_test("%s", sn_last_error());
  sn_tensor *fields[2];
  sn_dataset_batch(test_device(), dataset, NULL, (size_t)sn_dataset_count(dataset), fields, 2);
  return (pair){fields[0], fields[1]};
}

TEST(tensors_subsets_and_splits) {
  sn_tensor *ids = sn_state(sn_arange(test_device(), 0, 5, 1, SN_I64));
  sn_tensor *rows = sn_transpose(sn_reshape(sn_arange(test_device(), 0, 10, 1, SN_F32), SN_DIMS(2, 5)), 0, 1);
  sn_dataset *all = sn_tensor_dataset((sn_tensor *[]){rows, ids}, 2);
  assert_ok(sn_assign(ids, sn_neg(ids)));
  sn_dataset *some = sn_dataset_subset(all, (int64_t[]){4, 1, 1}, 3);
  sn_dataset *fewer = sn_dataset_subset(some, (int64_t[]){2, 0}, 2);
  assert_refused(sn_dataset_subset(some, (int64_t[]){3}, 1), SN_ERROR_INDEX, "the index 3 is out of range for 3");
  sn_dataset *parts[2];
  assert_error(sn_dataset_split(all, 6, 0, &parts[0], &parts[1]), SN_ERROR_ARGUMENT, "cannot hold out 6 of 5");
  assert_ok(sn_dataset_split(all, 2, 0, &parts[0], &parts[1]));
  sn_dataset_release(all);
  sn_dataset_release(some);
  assert_values(everything_in(fewer).inputs, 0, 1, 6, 4, 9);
  assert_int_equal(sn_dataset_count(parts[1]), 2);
  sn_tensor *dealt[] = {everything_in(parts[0]).targets, everything_in(parts[1]).targets};
  assert_values(sn_sort(sn_cat(dealt, 2, 0), 0, false), 0, 0, 1, 2, 3, 4);
  assert_refused(sn_tensor_dataset((sn_tensor *[]){rows, dealt[0]}, 2), SN_ERROR_SHAPE,
                 "has 5 rows, but tensor 1 has 3");
  sn_dataset_release(fewer);
  sn_dataset_release(parts[0]);
  sn_dataset_release(parts[1]);
}

TEST(idx_pairs) {
  write_idx("images", SN_DIMS(2, 1, 2), (uint8_t[]){1, 2, 3, 4});
  write_idx("labels", SN_DIMS(2), (uint8_t[]){2, 0});
  write_idx("three", SN_DIMS(3), (uint8_t[]){0, 0, 0});
  sn_dataset *dataset = sn_idx_dataset("images", "labels");
  pair all = everything_in(dataset);
  assert_shape(all.inputs, 2, 1, 1, 2);
  assert_values(all.inputs, 0, 1, 2, 3, 4);
  assert_values(all.targets, 0, 2, 0);
  assert_int_equal(sn_dataset_class_count(dataset), 3);
  sn_dataset_release(dataset);
  assert_refused(sn_idx_dataset("images", "three"), SN_ERROR_FILE, "three: it has 3 labels, but images has 2 images");
  assert_refused(sn_idx_dataset("labels", "images"), SN_ERROR_FILE, "labels: it does not hold images");
  assert_refused(sn_idx_dataset("images", "images"), SN_ERROR_FILE, "images: it does not hold labels");
  assert_refused(sn_idx_dataset("absent", "labels"), SN_ERROR_FILE, "absent: cannot open");
}

TEST(token_windows) {
  write_bytes("tokens", (uint16_t[]){1, 2, 3, 50000, 5, 6}, 12);
  sn_dataset *dataset = sn_token_dataset("tokens", SN_U16, 2);
  assert_values(everything_in(dataset).inputs, 0, 1, 2, 3, 50000);
  assert_values(everything_in(dataset).targets, 0, 2, 3, 50000, 5);
  sn_dataset_release(dataset);
  assert_refused(sn_token_dataset("tokens", SN_U16, 6), SN_ERROR_FILE, "tokens: its 6 tokens are too few");
  assert_refused(sn_token_dataset("tokens", SN_F32, 1), SN_ERROR_DTYPE, "must be integers");
  assert_refused(sn_token_dataset("absent", SN_U8, 1), SN_ERROR_FILE, "absent: cannot open");
}

/* The larger size is past what is copied. */
TEST(a_token_file_that_changes_gives_the_old_ids_or_an_error) {
  for (off_t size = 2 << 20; size <= 128 << 20; size *= 64) {
    write_bytes("tokens", "\1\2\3", 3);
    assert_int_equal(truncate("tokens", size), 0);
    backdate("tokens");
    sn_dataset *dataset = sn_token_dataset("tokens", SN_U8, 2);
    sn_tensor *fields[2];
    assert_ok(sn_dataset_batch(test_device(), dataset, (int64_t[]){1, 0}, 2, fields, 2));
    assert_values(fields[1], 0, 0, 0, 2, 3);
    FILE *file = fopen("tokens", "r+b");
    assert_true(file && fputs("\7\7\7", file) >= 0 && fclose(file) == 0);
    sn_status status = sn_dataset_batch(test_device(), dataset, NULL, 1, fields, 2);
    if (size == 2 << 20)
      assert_values(fields[0], 0, 1, 2);
    else
      assert_error(status, SN_ERROR_FILE, "tokens: it has changed");
    sn_dataset_release(dataset);
  }
}

TEST(image_folders) {
  require_library("libspng");
  uint8_t flat[4 * 6 * 4];
  memset(flat, 10, sizeof flat);
  write_png("pets/dog/1.png", PNG_GREY, 2, 3, flat);
  write_png("pets/cat/more/B.PNG", PNG_GREY_ALPHA, 4, 6, flat);
  write_text("pets/cat/._B.PNG", "a resource fork");
  write_text("pets/cat/notes.txt", "");
  write_text("pets/.cache/x.png", "");
  write_text("pets/cover.png", "");
  sn_dataset *grey = sn_image_dataset("pets/", NULL);
  assert_int_equal(sn_dataset_field(grey, 0).shape.at[0], 1);
  write_png("pets/dog/2.png", PNG_PALETTE, 2, 3, flat);
  sn_dataset *colour = sn_image_dataset("pets", NULL);
  pair all = everything_in(colour);
  assert_shape(all.inputs, 3, 3, 2, 3);
  assert_values(sn_max(all.inputs, SN_DIMS(2, 3), false), 0, 245, 245, 245, 10, 10, 10, 10, 20, 245);
  assert_values(all.targets, 0, 0, 1, 1);
  assert_string_equal(sn_dataset_class_name(colour, 0), "cat");
  assert_null(sn_dataset_class_name(colour, 2));
  write_text("pets/dog/1.png", "no longer an image");
  assert_error(sn_check(everything_in(grey).targets), SN_ERROR_FILE, "dog/1.png: it is not a PNG");
  assert_refused(sn_image_dataset("pets", NULL), SN_ERROR_FILE, "pets/dog/1.png");
  mkdir("pets/bird", 0777);
  assert_refused(sn_image_dataset("pets", NULL), SN_ERROR_FILE, "pets/bird: the class has no PNG, JPEG or WebP");
  assert_refused(sn_image_dataset("pets/dog", NULL), SN_ERROR_FILE, "no subfolders");
  assert_refused(sn_image_dataset("absent", NULL), SN_ERROR_FILE, "absent: cannot open");
  sn_dataset_release(colour);
  sn_dataset_release(grey);
}

static void assert_images(sn_image_options options, sn_dtype dtype, sn_tensor *expected) {
  sn_dataset *dataset = sn_image_dataset("set", &options);
  assert_int_equal(sn_dataset_field(dataset, 0).dtype, dtype);
  assert_close(sn_cast(everything_in(dataset).inputs, SN_F32), expected, 0);
  sn_dataset_release(dataset);
}

#define PIXELS(count, channels, ...) tensor_of(SN_DIMS(count, channels, 1, 1), SN_F32, VALUES(__VA_ARGS__))

TEST(image_folders_keep_alpha_if_it_is_used) {
  require_library("libspng");
  write_png("set/a/opaque.png", PNG_GREY_ALPHA, 1, 1, (uint8_t[]){7, 255});
  assert_images((sn_image_options){.keep_alpha = true}, SN_U8, PIXELS(1, 1, 7));
  write_png("set/b/clear.png", PNG_GREY_ALPHA, 1, 1, (uint8_t[]){0, 55});
  write_png("set/b/plain.png", PNG_GREY, 1, 1, (uint8_t[]){9});
  assert_images((sn_image_options){.keep_alpha = true}, SN_U8, PIXELS(3, 2, 7, 255, 0, 55, 9, 255));
  assert_images((sn_image_options){0}, SN_U8, PIXELS(3, 1, 7, 200, 9));
}

TEST(image_folders_keep_every_level) {
  require_library("libspng");
  write_png("set/a/plain.png", PNG_GREY, 1, 1, (uint8_t[]){2});
  write_deep_png("set/b/deep.png", PNG_GREY, 1, 2, (uint16_t[]){100, 102});
  assert_images((sn_image_options){.width = 1}, SN_U16, PIXELS(2, 1, 514, 101));
  assert_images((sn_image_options){.channels = 1, .height = 1, .width = 1}, SN_U16, PIXELS(2, 1, 514, 101));
  assert_images((sn_image_options){.width = 1, .dtype = SN_U8}, SN_U8, PIXELS(2, 1, 2, 0));
}

TEST(an_image_that_changes_under_its_dataset_is_an_error) {
  require_library("libspng");
  write_png("set/a/1.png", PNG_GREY, 1, 1, (uint8_t[]){1});
  backdate("set/a/1.png");
  sn_dataset *dataset = sn_image_dataset("set", NULL);
  write_png("set/a/1.png", PNG_GREY, 1, 1, (uint8_t[]){2});
  assert_error(sn_check(everything_in(dataset).inputs), SN_ERROR_FILE, "1.png: it has changed");
  sn_dataset_release(dataset);
}

TEST(csv_features_and_targets) {
  write_text("sheet", "Label,size,colour\n10,1.5,red\n-2,2.5,blue\n10,3.5,red\n");
  sn_dataset *dataset = sn_csv_dataset("sheet", NULL);
  assert_values(everything_in(dataset).inputs, 0, 1.5, 0, 1, 2.5, 1, 0, 3.5, 0, 1);
  assert_values(everything_in(dataset).targets, 0, 1, 0, 1);
  assert_string_equal(sn_dataset_class_name(dataset, 0), "-2");
  sn_dataset_release(dataset);
  dataset = sn_csv_dataset("sheet", &(sn_csv_dataset_options){.target = "colour"});
  assert_values(everything_in(dataset).targets, 0, 1, 0, 1);
  assert_string_equal(sn_dataset_class_name(dataset, 1), "red");
  sn_dataset_release(dataset);
  dataset =
      sn_csv_dataset("sheet", &(sn_csv_dataset_options){.target = "size", .regression = true, .csv.ignore = "colour"});
  assert_shape(everything_in(dataset).targets, 3, 1);
  assert_values(everything_in(dataset).targets, 0, 1.5, 2.5, 3.5);
  assert_int_equal(sn_dataset_class_count(dataset), 0);
  sn_dataset_release(dataset);
}

TEST(csv_that_makes_no_dataset) {
  static const char *const cases[][2] = {
      {"a,b\n1,2\n3,4.5\n", "line 3: the target column \"b\" does not hold a class"},
      {"a,b\n1e39,2\n", "column \"a\" is too large for f32"},
      {"a,b\n1,2\n3,\n", "line 3: the target column \"b\" has no value"},
      {"a,b\n1,2024-01-02\n", "holds dates"},
      {"a\n1\n", "needs a column of features and a target"},
      {"name,b\nq,1\nr,1\ns,1\nt,1\nu,1\nv,1\nw,1\nx,1\nz,1\n", "column \"name\" has 9 different texts"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_text("sheet", cases[i][0]);
    assert_refused(sn_csv_dataset("sheet", NULL), SN_ERROR_FILE, cases[i][1]);
  }
  assert_refused(sn_csv_dataset("sheet", &(sn_csv_dataset_options){.target = "c"}), SN_ERROR_ARGUMENT,
                 "no such column");
  assert_refused(sn_csv_dataset("sheet", &(sn_csv_dataset_options){.target = "name", .regression = true}),
                 SN_ERROR_FILE, "holds text");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(tensors_subsets_and_splits),
      scratch_test(idx_pairs),
      scratch_test(token_windows),
      scratch_test(a_token_file_that_changes_gives_the_old_ids_or_an_error),
      scratch_test(image_folders),
      scratch_test(image_folders_keep_alpha_if_it_is_used),
      scratch_test(image_folders_keep_every_level),
      scratch_test(an_image_that_changes_under_its_dataset_is_an_error),
      scratch_test(csv_features_and_targets),
      scratch_test(csv_that_makes_no_dataset),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

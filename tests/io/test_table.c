/* CSV files as the features and targets of a model. */
#include "support/scratch.h"

#include <math.h>
#include <string.h>

/* Releases the dataset. */
static sn_tensor *field_of(sn_dataset *dataset, int field) {
  if (!dataset) fail_test("%s", sn_last_error());
  sn_tensor *fields[2];
  sn_dataset_batch(test_device(), dataset, NULL, (size_t)sn_dataset_count(dataset), fields, 2);
  sn_dataset_release(dataset);
  return fields[field];
}

static sn_dict *fit(const char *text, sn_csv_fit_options options, sn_dataset **train) {
  write_text("sheet", text);
  return sn_csv_fit("sheet", &options, train, NULL);
}

TEST(a_second_file_is_read_like_the_first) {
  sn_dataset *train;
  sn_dict *layout = fit("a,colour,b,kind\n1,red,10,7\n2,blue,20,3\n6,red,30,7\n", (sn_csv_fit_options){0}, &train);
  assert_values(field_of(train, 0), 0, 1, 0, 1, 10, 2, 1, 0, 20, 6, 0, 1, 30);
  write_text("other", "kind,b,colour,a\n7.0,40,red,4\n7,50,,\n");
  sn_csv_dataset_options alike = {.layout = layout};
  assert_values(field_of(sn_csv_dataset("other", &alike), 0), 0, 4, 0, 1, 40, 3, 0, 1, 50);
  assert_values(field_of(sn_csv_dataset("other", &alike), 1), 0, 1, 1);
  sn_dict *rows = sn_csv_features(test_device(), "other", layout, NULL);
  assert_values(sn_dict_get(rows, "features"), 0, 4, 0, 1, 40, 3, 0, 1, 50);
  assert_values(sn_dict_get(rows, "lines"), 0, 2, 3);
  assert_values(sn_dict_get(rows, "filled"), 0, 0, 2);
  sn_dict_release(rows);
  write_text("other", "kind,b,colour,a\n5,40,red,4\n");
  assert_refused(sn_csv_dataset("other", &alike), SN_ERROR_FILE, "line 2: column \"kind\" has \"5\"");
  write_text("other", "b,colour,a\n40,red,4\n");
  assert_refused(sn_csv_dataset("other", &alike), SN_ERROR_FILE, "it has no column \"kind\"");
  assert_ok(sn_dict_set_metadata(layout, "column.2.fill", "2"));
  assert_refused(sn_csv_features(test_device(), "other", layout, NULL), SN_ERROR_FILE,
                 "\"column.2.fill\" is missing or wrong");
  sn_dict_release(layout);
}

/* The target is the row's number, and x a power of two, so the mean shows which rows it was taken of. */
TEST(statistics_come_from_the_training_rows) {
  write_text("sheet", "x,row\n1,0\n2,1\n4,2\n8,3\n16,4\n32,5\n64,6\n,7\n");
  for (uint64_t seed = 0; seed < 6; seed++) {
    sn_dataset *train, *test;
    sn_dict *layout = sn_csv_fit(
        "sheet", &(sn_csv_fit_options){.task = SN_TASK_REGRESSION, .holdout = 0.5, .seed = seed}, &train, &test);
    assert_int_equal(sn_dataset_count(test), 4);
    double rows[4], sum = 0, count = 0;
    assert_ok(sn_read(field_of(train, 1), rows, 4, SN_F64));
    for (int i = 0; i < 4; i++) sum += rows[i] < 7 ? count++, exp2(rows[i]) : 0;
    write_text("other", "x\nNA\n");
    sn_dict *other = sn_csv_features(test_device(), "other", layout, NULL);
    if (count < 4)
      assert_values(sn_dict_get(other, "features"), 1e-6, sum / count, 1);
    else
      assert_values(sn_dict_get(other, "features"), 1e-6, sum / count);
    sn_dict_release(other);
    sn_dict_release(layout);
    sn_dataset_release(test);
  }
}

TEST(large_numbers_empty_cells_and_dates) {
  sn_dataset *train;
  sn_dict_release(fit("time,y\n1700000000,a\n1700000001,b\n1700000002,a\n", (sn_csv_fit_options){0}, &train));
  assert_values(field_of(train, 0), 0, -1, 0, 1);
  assert_refused(sn_csv_dataset("sheet", NULL), SN_ERROR_FILE, "column \"time\" are too close together for f32");
  write_text("sheet", "x,y\n1,a\n,b\n5,a\n");
  assert_values(field_of(sn_csv_dataset("sheet", NULL), 0), 0, 1, 3, 5);
  assert_values(sn_isnan(field_of(sn_csv_dataset("sheet", &(sn_csv_dataset_options){.csv.allow_missing = true}), 0)), 0,
                0, 1, 0);
  write_text("sheet", "day,y\n1970-01-01 06:00,a\n1970-01-03 12:00,b\n");
  assert_values(field_of(sn_csv_dataset("sheet", NULL), 0), 1e-6, 0.25, 1, 0, 2.5, 0, -1);
}

TEST(the_target_is_clear_or_refused) {
  static const char *const cases[][2] = {
      {"a,b,c", "3"},       {"Label,b,c", "1"},       {"class,b,target", "3"}, {"x,y,c", "3"},
      {"class,p1,p2", "1"}, {"a,b,class", "3"},       {"label,class,c", "1"},  {"a,class,c", NULL},
      {"y,b,c", NULL},      {"label,b,target", NULL}, {"class,b,y", NULL},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char text[64];
    (void)snprintf(text, sizeof text, "%s\n0,1,0\n1,0,1\n", cases[i][0]);
    sn_dataset *train;
    sn_dict *layout = fit(text, (sn_csv_fit_options){0}, &train);
    if (cases[i][1])
      assert_string_equal(layout ? sn_dict_metadata(layout, "target") : sn_last_error(), cases[i][1]);
    else
      assert_refused(sn_csv_dataset("sheet", NULL), SN_ERROR_FILE, "the target could be column");
    assert_true(!layout == !cases[i][1]);
    sn_dict_release(layout);
    sn_dataset_release(train);
  }
}

TEST(the_task_is_clear_or_refused) {
  static const struct {
    const char *name;
    double first, step;
    int distinct;
    const char *task;
  } cases[] = {{"digit", 0, 1, 10, "classes"},
               {"label", 5, 7, 60, "classes"},
               {"y", 0, 1, 26, "classes"},
               {"price", 9000, 50, 60, "regression"},
               {"rank", 1, 1, 200, "regression"},
               {"rating", 1, 0.5, 9, "regression"},
               {"age", 18, 1, 60, "set the task option"},
               {"count", 0, 1, 26, "set the task option"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char text[4096], *end = text + sprintf(text, "a,%s\n", cases[i].name);
    for (int row = 0; row < 200; row++)
      end += sprintf(end, "1,%g\n", cases[i].first + row % cases[i].distinct * cases[i].step);
    sn_dataset *train;
    sn_dict *layout = fit(text, (sn_csv_fit_options){0}, &train);
    const char *got = layout ? sn_dict_metadata(layout, "task") : strstr(sn_last_error(), "set the");
    if (!got || strncmp(got, cases[i].task, strlen(cases[i].task)) != 0)
      fail_test("%s: %s", cases[i].name, got ? got : sn_last_error());
    sn_dict_release(layout);
    sn_dataset_release(train);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(a_second_file_is_read_like_the_first), scratch_test(statistics_come_from_the_training_rows),
      scratch_test(large_numbers_empty_cells_and_dates),  scratch_test(the_target_is_clear_or_refused),
      scratch_test(the_task_is_clear_or_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

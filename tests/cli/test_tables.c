/* sinter train and sinter predict on tables. */
#include "cli/tool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TRAIN "train mlp --data train.csv --epochs 10 --json "

typedef void row_writer(FILE *file, int i);

static void write_table(const char *header, row_writer *write_row, int rows, const char *footer) {
  FILE *file = fopen("train.csv", "w");
  fprintf(file, "%s\n", header);
  for (int i = 0; i < rows; i++) write_row(file, i);
  fputs(footer, file);
  assert_int_equal(fclose(file), 0);
}

/* The colour decides for red, and otherwise the larger of the two sizes. */
static void fruit(FILE *file, int i) {
  static const char *const colours[] = {"red", "green", "blue"};
  int a = i % 2 ? 8 + i % 3 : 1 + i % 4, b = 11 - a;
  fprintf(file, "%d,%d,%s,%d,%s\n", i, a, colours[i / 2 % 3], b, i / 2 % 3 == 0 ? "cherry" : a > b ? "long" : "wide");
}

TEST(columns_and_categories_go_by_name) {
  require_library("Jansson");
  write_table("id,length,colour,width,kind", fruit, 120, "");
  assert_holds(
      tool_succeed(TRAIN "--ignore id --out run")->errors,
      "the columns of train.csv:\n  id: ignored\n  length: a number\n  colour: 3 categories: blue, green, red\n"
      "  width: a number\n  kind: the target, 3 classes: cherry, long, wide\nmlp on ");
  static const char *const cases[][2] = {
      {"length,colour,width\n9,green,2\n2,blue,9\n9,red,2\n", "[\"long\", \"wide\", \"cherry\"], \"lines\": [2, 3, 4]"},
      {"width,colour,length\n9,green,2\n2,green,9\n", "[\"wide\", \"long\"]"},
      {"colour;note;kind;width;length\nred;1,2.3;;2;9\nblue;-;pear;9;2,5\n", "[\"cherry\", \"wide\"]"},
      {"WIDTH,Colour,Length,length\n2,green,1,9\n", "[\"long\"]"},
      {"length,colour,width\n9,red,2\n", "[\"cherry\"]"},
      {"New fruit\n\nlength,colour,width,kind\n9,blue,2,\n", "[\"long\"], \"lines\": [4]"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_text("new.csv", cases[i][0]);
    assert_holds(tool_succeed("predict run new.csv --json")->out, cases[i][1]);
  }
  const tool_result *result = tool_succeed("predict run/model.safetensors new.csv new.csv --json");
  assert_holds(result->out, "\"predictions\": [\"long\", \"long\"]");
  assert_holds(result->out, "]], \"classes\": [\"cherry\", \"long\", \"wide\"]}\n");
  char *at = strstr(result->out, "[[");
  double first = strtod(at + 2, &at), second = strtod(at + 1, &at), third = strtod(at + 1, &at);
  assert_true(second > 0.9 && fabs(first + second + third - 1) < 1e-6);
  write_text("new.csv", "length,colour,width\n9,red,2\n,red,2\n");
  result = tool_succeed("predict run new.csv");
  assert_holds(result->out, "%  cherry\nnew.csv:3  ");
  assert_string_equal(result->errors, "new.csv: filled 1 empty cell as in training, from line 3\n");

  static const char *const refused[][2] = {
      {"length,colour,width\n9,red,2\n9,Red,2\n",
       "line 3: column \"colour\" has \"Red\", which the table for training did not; it had blue, green, red"},
      {"length,colour,breadth\n9,red,2\n", "new.csv: it has no column \"width\""},
      {"9,red,2\n1,red,2\n", "it has no column \"length\""},
      {"length,colour,width,width\n9,red,2,3\n", "two columns named \"width\""},
      {"length,colour,Width,WIDTH\n9,red,2,3\n", "two columns named \"width\""},
      {"length,colour,width\nbig,red,2\n", "line 2: \"big\" in column \"length\" is not a number"},
      {"length,colour,width\n9%,red,2\n", "line 2: \"9%\" does not fit column \"length\""},
      {"length,colour,width\n9,r\366d,2\n", "line 2 is not UTF-8 text: set --encoding"},
  };
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
    write_text("new.csv", refused[i][0]);
    tool_refuse("predict run new.csv", 1, refused[i][1]);
  }
  tool_refuse("predict run cat.png", 1, "cat.png: the model was trained on the rows of a table");
  tool_refuse("predict run", 2, "FILE is missing");
  tool_refuse("predict absent new.csv", 1, "absent: cannot open");
}

static void moment(FILE *file, int i) { fprintf(file, "%d,%d\n", 1700000000 + i, i / 30); }
static void clock_time(FILE *file, int i) { fprintf(file, "2024-03-01T10:%02d:%02dZ,%d\n", i / 60, i % 60, i / 30); }
static void deadline(FILE *file, int i) { fprintf(file, "%d,%d\n", i, 1700000000 + i); }

TEST(large_numbers_keep_their_differences) {
  require_library("Jansson");
  write_table("time,phase", clock_time, 90, "");
  assert_true(json_number(tool_succeed(TRAIN "--epochs 20")->out, "test_accuracy") > 0.88);
  write_table("time,phase", moment, 90, "");
  assert_true(json_number(tool_succeed(TRAIN "--epochs 20 --out run")->out, "test_accuracy") > 0.88);
  write_text("new.csv", "time\n1700000010\n1700000045\n1700000080\n");
  assert_holds(tool_succeed("predict run new.csv --json")->out, "[\"0\", \"1\", \"2\"]");
  write_table("step,due", deadline, 90, "");
  assert_true(json_number(tool_succeed(TRAIN "--out run --overwrite")->out, "test_rmse") < 2);
  write_text("new.csv", "step\n40\n");
  assert_true(fabs(json_number(tool_succeed("predict run new.csv --json")->out, "predictions") - 1700000040) < 2);
}

/* Each square metre costs 1000, and each month since January 5000 more. */
static void house(FILE *file, int i) {
  int area = 40 + i * 7 % 60, month = 1 + i % 12;
  fprintf(file, "%d/%d/2023;%d,5;%s;", 1 + i % 28, month, area, i % 10 == 3 ? "" : "2");
  if (i != 50) fprintf(file, "%d €", 1000 * area + 500 + 5000 * (month - 1));
  fputc('\n', file);
}

TEST(a_run_saves_onnx_that_gives_its_predictions) {
  require_library("Jansson");
  tool_refuse("train mlp --onnx", 2, "--onnx needs --out");
  write_table("step,due", deadline, 90, "");
  tool_succeed(TRAIN "--out run");
  tool_succeed(TRAIN "--out run --resume --onnx");
  write_text("new.csv", "step\n40\n");
  double predicted = json_number(tool_succeed("predict run new.csv --json")->out, "predictions");
  sn_dict *inputs = sn_dict_new();
  assert_ok(sn_dict_set(inputs, "0", matrix(3, 1, 40, 1, 2)));
  assert_ok(sn_save_safetensors("in", inputs));
  sn_dict_release(inputs);
  tool_succeed("run run/model.onnx --input in --output out --device cpu");
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *outputs = sn_load_safetensors(cpu, "out");
  double values[3];
  assert_ok(sn_read(sn_dict_get(outputs, "value"), values, 3, SN_F64));
  assert_true(fabs(values[0] - predicted) < 1e-3);
  sn_dict_release(outputs);
  sn_device_close(cpu);
  tool_succeed(TRAIN "--out run --overwrite");
  tool_refuse("inspect run/model.onnx", 1, "No such file");
}

TEST(prices_dates_and_empty_cells) {
  require_library("Jansson");
  write_table("sold;area;rooms;price", house, 200, "");
  const tool_result *result = tool_succeed(TRAIN "--out run");
  assert_holds(result->errors,
               "  sold: a date (day-first), with its place in the week\n  area: a number\n"
               "  rooms: a number; 20 empty cells get the mean, 2\n"
               "  price: the target of a regression, a number in €\n  left out: 1 row without a target\n");
  assert_true(json_number(result->out, "test_r2") > 0.98 && json_number(result->out, "test_rmse") < 3000);
  assert_holds(result->out, "\"test_accuracy\": null");
  assert_holds(tool_succeed(TRAIN "--out run --resume")->out, "\"test_r2\": 0.9");
  /* The first shows neither its order of dates nor its decimal mark; the others show their own. */
  static const char *const rows[] = {"sold;area;rooms\n10/03/2023;70,000;\n", "sold,area,rooms\n03/13/2023,70.0,7\n",
                                     "rooms,area,sold\n2,70,10 Mar 2023\n"};
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    write_text("new.csv", rows[i]);
    assert_true(fabs(json_number(tool_succeed("predict run new.csv --json")->out, "predictions") - 80000) < 4000);
  }
}

static void passenger(FILE *file, int i) { fprintf(file, "%d,%d,%s\n", 1 + i % 3, 20 + i, i < 20 ? "no" : "yes"); }
static void weighed(FILE *file, int i, const char *word) {
  if (i % 3)
    fprintf(file, "%s,%d\n", word, i % 2);
  else
    fprintf(file, "%d.5,%d\n", i, i % 2);
}

static void unweighed(FILE *file, int i) { weighed(file, i, "unknown"); }
static void pending(FILE *file, int i) { weighed(file, i, "pending"); }
static void aged(FILE *file, int i) { fprintf(file, "%d,%d\n", i, 30 + i % 15); }
static void dated(FILE *file, int i) { fprintf(file, "%d/%d/2024,%d\n", 1 + i % 12, 1 + i % 5, i % 2); }

TEST(nothing_is_guessed_in_silence) {
  static const struct {
    const char *header;
    row_writer *row;
    const char *footer, *cause, *flags, *reading;
  } cases[] = {
      {"class,age,survived", passenger, "", "could be column \"class\" or \"survived\": name it in --target",
       "--target survived", "survived: the target, 2 classes"},
      {"class,age,label", passenger, "", NULL, "", "class: a number\n  age: a number\n  label: the target"},
      {"deck,age,survived", passenger, "79,1580,Total\n", NULL, "", "2 classes: no, yes\n  left out: 1 row of totals"},
      {"deck,age,survived", passenger, "3,33,Total\n", "line 42 looks like a row of totals", "--keep-totals",
       "3 classes"},
      {"deck,age,survived", passenger, "3,33,NA\n", "\"NA\" in the target column", "--missing NA",
       "1 row without a target"},
      {"weight,sick", unweighed, "", NULL, "", "weight: a number; 26 empty cells get the mean"},
      {"weight,sick", pending, "", "mixes words such as \"pending\" on line 3 with 14 different numbers",
       "--missing pending", "weight: a number; 26 empty"},
      {"x,age", aged, "", "15 different whole numbers from 30 to 44, which could be classes or quantities: set --task",
       "--task regression", "age: the target of a regression"},
      {"day,rain", dated, "", "line 7: \"6/1/2024\" could have the day or the month first: set --date-order",
       "--date-order month-first", "day: a date (month-first)"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_table(cases[i].header, cases[i].row, 40, cases[i].footer);
    char command[128];
    (void)snprintf(command, sizeof command, TRAIN "--epochs 1 %s", cases[i].flags);
    if (cases[i].cause) tool_refuse(TRAIN, 1, cases[i].cause);
    assert_holds(tool_succeed(command)->errors, cases[i].reading);
  }
}

TEST(a_table_without_names_goes_by_position) {
  require_library("Jansson");
  write_table("7,1,red,9,cherry", fruit, 60, "");
  assert_holds(tool_succeed(TRAIN "--target 3 --ignore 1 --out run")->errors, "which has no header");
  write_text("new.csv", "7,9,2,cherry\n");
  assert_holds(tool_succeed("predict run new.csv --json")->out, "[\"red\"]");
  write_text("new.csv", "7,9,?,2,cherry\n");
  assert_holds(tool_succeed("predict run new.csv --json")->out, "[\"red\"]");
  write_text("new.csv", "9,2,cherry\n");
  tool_refuse("predict run new.csv", 1, "it has 3 columns, but the table for training had 5");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(columns_and_categories_go_by_name),
      scratch_test(large_numbers_keep_their_differences),
      scratch_test(a_run_saves_onnx_that_gives_its_predictions),
      scratch_test(prices_dates_and_empty_cells),
      scratch_test(nothing_is_guessed_in_silence),
      scratch_test(a_table_without_names_goes_by_position),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

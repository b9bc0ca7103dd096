#include "cli/tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(every_command_has_help) {
  assert_holds(tool_succeed("--help")->out, "inspect");
  assert_holds(tool_succeed("--version")->out, SN_VERSION);
  assert_holds(tool_succeed("train --help")->out, "cnn");
  assert_holds(tool_succeed("train mlp --help")->out,
               "--learning-rate X       where the cosine schedule starts (default: 0.003)");
  assert_holds(tool_succeed("predict --help")->out, "--encoding");
  assert_holds(tool_succeed("inspect -h")->out, "--json");
  assert_holds(tool_succeed("devices --help")->out, "--device");
}

TEST(bad_words_get_one_line) {
  static const char *const cases[][2] = {
      {"", "needs a command"},
      {"trian", "unknown command \"trian\""},
      {"train vgg", "unknown network \"vgg\": the choices are mlp, cnn"},
      {"train mlp --epoch 3", "unknown flag --epoch"},
      {"train mlp --epochs", "--epochs needs a value"},
      {"train mlp --epochs 0", "--epochs takes a whole number from 1"},
      {"train mlp --batch=1.5", "--batch takes a whole number"},
      {"train mlp --seed -1", "--seed takes"},
      {"train mlp --seed 99999999999999999999", "--seed takes"},
      {"train mlp --learning-rate nan", "--learning-rate takes a number"},
      {"train mlp --json=yes", "--json takes no value"},
      {"train mlp --header maybe", "one of auto|yes|no, not \"maybe\""},
      {"train mlp data.csv", "unexpected argument \"data.csv\""},
      {"inspect", "FILE is missing"},
      {"inspect a b", "unexpected argument \"b\""},
      {"inspect --\033[2J", "unknown flag --\\x1b[2J"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) tool_refuse(cases[i][0], 2, cases[i][1]);
  tool_refuse("train mlp --device tpu", 1, "--device tpu: ");
  tool_refuse("train mlp --resume", 1, "--resume needs --out");
}

TEST(lists_devices) {
  const tool_result *result = tool_succeed("devices");
  for (size_t i = 0; sn_backend_name(i); i++) assert_holds(result->out, sn_backend_name(i));
  assert_holds(result->out, "cpu      usable");
  assert_holds(tool_succeed("devices --json --device cpu")->out,
               "{\"devices\": [{\"name\": \"cpu\", \"usable\": true, ");
  tool_refuse("devices --device tpu", 1, "tpu");
}

TEST(inspect_keeps_names_as_text) {
  require_library("Jansson");
  sn_dict *dict = sn_dict_new();
  assert_ok(sn_dict_set(dict, "é\"\\\033[0m\xc2\x9b", tensor_of(SN_DIMS(1, 2), SN_BF16, VALUES(1, 2))));
  assert_ok(sn_dict_set_metadata(dict, "note", "a\nb"));
  assert_ok(sn_save_safetensors("-file", dict));
  sn_dict_release(dict);
  assert_string_equal(tool_succeed("inspect -- -file")->out,
                      "bf16  [1, 2]               é\"\\\\x1b[0m\\xc2\\x9b\n"
                      "1 tensor, 2 elements, 4 bytes\nmetadata:\n  note: a\\nb\n");
  assert_string_equal(
      tool_succeed("inspect ./-file --json --values")->out,
      "{\"tensors\": [{\"name\": \"é\\\"\\\\\\u001b[0m\\u009b\", \"dtype\": \"bf16\", \"shape\": [1, 2], "
      "\"values\": [1, 2]}], \"metadata\": {\"note\": \"a\\u000ab\"}}\n");
  assert_int_equal(truncate("-file", 20), 0);
  tool_refuse("inspect ./-file", 1, "-file: cut off");
}

TEST(inspect_goes_by_the_ending) {
  assert_ok(sn_save_npy("x.npy", tensor_of(SN_DIMS(2), SN_I16, VALUES(1, 2))));
  assert_holds(tool_succeed("inspect x.npy")->out, "i16   [2]");
  write_text("x.CSV", "a;b\n1.234;2\n");
  tool_refuse("inspect x.CSV", 1, "set --decimal");
  assert_holds(tool_succeed("inspect x.CSV --decimal comma --values --json")->out, "[1234]");
}

static void check_learns(const char *arguments) {
  const tool_result *result = tool_succeed(arguments);
  assert_true(json_number(result->out, "test_accuracy") >= 0.9);
  assert_true(json_number(result->out, "final_loss") < 0.3);
  assert_true(json_number(result->out, "step_ms") > 0);
  assert_true(json_number(result->out, "ranks") == 1);
  assert_true(json_number(result->out, "classes") == CLASSES);
  assert_true(result->out[0] == '{' && strcmp(strchr(result->out, '}'), "}\n") == 0);
  assert_holds(result->errors, "epoch 1/");
  assert_null(strpbrk(result->errors, "\r\033"));
}

TEST(trains_on_idx_files) {
  write_idx_folder("data", 120);
  check_learns("train mlp --data data --epochs 3 --json");
  check_learns("train cnn --data data --epochs 3 --json --tf32");
  const tool_result *diverged = tool_run("train mlp --data data --learning-rate 1e6 --weight-decay 1000");
  assert_int_equal(diverged->status, 1);
  assert_holds(diverged->errors, "no longer finite");
}

TEST(names_a_bad_data_file) {
  const uint8_t zeros[30 * 4] = {0};
  tool_refuse("train mlp --data absent", 1, "--data absent: No such file");
  tool_refuse("train mlp --data .", 1, "neither train-images-idx3-ubyte[.gz] nor");
  write_idx_folder("data", 30);
  write_idx("data/t10k-images-idx3-ubyte", SN_DIMS(30, 2, 2), zeros);
  tool_refuse("train mlp --data data", 1, "t10k-images-idx3-ubyte: its images are [1, 2, 2]");
  write_idx_folder("data", 30);
  write_idx("data/t10k-labels-idx1-ubyte", SN_DIMS(30), (uint8_t[30]){9});
  tool_refuse("train mlp --data data", 1, "t10k-labels-idx1-ubyte: the label 9 is out of range");
  write_idx("data/train-labels-idx1-ubyte", SN_DIMS(30), (uint8_t[30]){1, 200});
  tool_refuse("train mlp --data data", 1, "train-labels-idx1-ubyte: the label 200 is out of range");
  unlink("data/t10k-labels-idx1-ubyte");
  tool_refuse("train mlp --data data", 1, "t10k-labels-idx1-ubyte.gz: cannot open");
  write_idx("data/train-labels-idx1-ubyte", SN_DIMS(29), zeros);
  tool_refuse("train mlp --data data", 1, "it has 29 labels, but data/train-images-idx3-ubyte has 30");
  assert_int_equal(truncate("data/train-images-idx3-ubyte", 100), 0);
  tool_refuse("train mlp --data data --out run", 1, "train-images-idx3-ubyte: cut off");
  assert_int_not_equal(access("run", F_OK), 0);
}

TEST(trains_on_a_csv_file) {
  FILE *file = fopen("own.csv", "w");
  fputs("\xef\xbb\xbfMy measurements\r\n\r\nkind", file);
  for (int i = 0; i < SIDE * SIDE; i++) fprintf(file, ";p%d", i);
  unsigned seed = 1;
  for (int row = 0; row < 120; row++) {
    uint8_t pixels[SIDE * SIDE];
    draw_example(pixels, row % CLASSES, &seed);
    fprintf(file, "\r\n\"kind; %c\"", 'a' + row % CLASSES);
    for (int i = 0; i < SIDE * SIDE; i++) fprintf(file, ";%d,5", 100000 + pixels[i]);
  }
  assert_int_equal(fclose(file), 0);
  check_learns("train mlp --data own.csv --target kind --epochs 3 --json");
  check_learns("train cnn --data own.csv --target kind --epochs 3 --json");
  tool_refuse("train mlp --data own.csv --task classes", 1, "the target column \"p63\" does not hold a class");
  tool_refuse("train cnn --data own.csv --target kind --ignore p0", 1, "an example is [63]");
  write_text("one.csv", "x,label\n1,a\n2,a\n");
  tool_refuse("train mlp --data one.csv", 1, "only one class");
}

static void write_pictures(const char *folder, int count) {
  unsigned seed = (unsigned)count;
  for (int i = 0; i < count; i++) {
    uint8_t pixels[SIDE * SIDE];
    uint8_t wide[2 * SIDE * SIDE];
    draw_example(pixels, i % CLASSES, &seed);
    for (size_t at = 0; at < sizeof wide; at++) wide[at] = pixels[at / 2];
    char path[64];
    (void)snprintf(path, sizeof path, "%s/class \xff%d/%d.png", folder, i % CLASSES, i);
    write_png(path, PNG_GREY, SIDE, i % 4 ? SIDE : 2 * SIDE, i % 4 ? pixels : wide);
  }
}

TEST(trains_on_a_folder_of_images) {
  require_library("libspng");
  require_library("Jansson");
  write_pictures("own/train", 90);
  check_learns("train cnn --data own/train --epochs 3 --json --out run");
  assert_holds(tool_succeed("inspect run/checkpoint.safetensors")->out, "extra.class.2: class \\xff2");
  write_pictures("own/val", 2);
  tool_refuse("train mlp --data own", 1, "is only among the training images");
  write_pictures("own/val", 12);
  assert_holds(tool_succeed("train mlp --data own --epochs 1 --size 4")->errors, "90 examples of [1, 4, 4], and 12");
  assert_int_equal(truncate("own/train/class \xff"
                            "1/4.png",
                            60),
                   0);
  tool_refuse("train mlp --data own", 1, "4.png: cut off");
}

TEST(the_parts_of_a_dataset_are_not_its_classes) {
  require_library("libspng");
  write_pictures("own/Training", 15);
  assert_holds(tool_succeed("train mlp --data own --epochs 1")->errors, "and 3 to test on\n3 classes");
  write_png("own/test/unsorted.png", PNG_GREY, 1, 1, (uint8_t[]){0});
  assert_holds(tool_succeed("train mlp --data own --epochs 1")->errors, "and 3 to test on\n3 classes");
  write_pictures("own/Testing", 6);
  assert_holds(tool_succeed("train mlp --data own --epochs 1")->errors, "and 6 to test on\n3 classes");
  write_png("vehicles/train/1.png", PNG_GREY, 1, 1, (uint8_t[]){0});
  write_png("vehicles/car/1.png", PNG_GREY, 1, 1, (uint8_t[]){9});
  assert_holds(tool_succeed("train mlp --data vehicles --epochs 1")->errors, "2 classes: car, train");
  write_png("vehicles/test/1.png", PNG_GREY, 1, 1, (uint8_t[]){0});
  tool_refuse("train mlp --data vehicles", 1, "vehicles/train: it has no subfolders");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(every_command_has_help),
      scratch_test(bad_words_get_one_line),
      scratch_test(lists_devices),
      scratch_test(inspect_keeps_names_as_text),
      scratch_test(inspect_goes_by_the_ending),
      scratch_test(trains_on_idx_files),
      scratch_test(names_a_bad_data_file),
      scratch_test(trains_on_a_csv_file),
      scratch_test(trains_on_a_folder_of_images),
      scratch_test(the_parts_of_a_dataset_are_not_its_classes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

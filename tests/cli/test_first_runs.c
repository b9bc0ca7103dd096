/* The run folders of the first release still resume, and predict where they hold enough. */
#include "cli/tool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IMAGES " old/images/top/0.png old/images/bottom/0.png --json"

static void copy(const char *from, const char *to) {
  size_t size;
  char *bytes = read_bytes(from, &size);
  write_bytes(to, bytes, size);
  free(bytes);
}

static void begin_with(const char *checkpoint) {
  require_library("Jansson");
  assert_int_equal(symlink(test_file("cli/first_runs"), "old"), 0);
  copy(checkpoint, "run/checkpoint.safetensors");
}

static void assert_resumes(const char *command, const char *position) {
  const tool_result *result = tool_succeed(command);
  assert_holds(result->errors, position);
  assert_true(json_number(result->out, "test_accuracy") == 1 && json_number(result->out, "final_loss") < 0.01);
}

TEST(a_table) {
  begin_with("old/table-stopped/checkpoint.safetensors");
  write_text("new.csv", "colour,size,time\nred,4.5,1700000003\nblue,0.5,1700000004\n");
  tool_refuse("predict run new.csv", 1, "holds no names of columns or categories");
  char *table = read_bytes("old/table.csv", NULL);
  for (char *at = table; (at = strstr(at, ",4."));) at[1] = '5';
  write_text("changed.csv", table);
  free(table);
  tool_refuse("train mlp --data changed.csv --out run --resume", 1, "it was saved with --data 24 examples");
  assert_resumes("train mlp --data old/table.csv --out run --resume --json", "resuming after step 97 of 144");
  assert_holds(tool_succeed("predict run new.csv --json")->out, "[\"large\", \"small\"]");
  assert_resumes("train mlp --data old/table.csv --out run --resume --json", "resuming after step 144 of 144");
}

/* Laid on white, as new runs do it, these drawings would be blank. */
TEST(a_folder_of_images) {
  require_library("libspng");
  begin_with("old/images-finished/checkpoint.safetensors");
  copy("old/images-finished/model.safetensors", "run/model.safetensors");
  assert_holds(tool_succeed("predict run" IMAGES)->out, "[\"top\", \"bottom\"]");
  tool_refuse("predict run/model.safetensors" IMAGES, 1, "it does not describe a model");
  tool_refuse("train cnn --data old/images --size 5 --out run --resume", 1,
              "saved with --data 8 examples of [1, 4, 4]");
  assert_resumes("train cnn --data old/images --out run --resume --json", "resuming after step 48 of 48");
  assert_holds(tool_succeed("predict run/model.safetensors" IMAGES)->out, "[\"top\", \"bottom\"]");
}

/* The weights of another run lie beside the checkpoint, as --overwrite and Ctrl-C used to leave them. */
TEST(idx_files) {
  require_library("libspng");
  begin_with("old/idx-stopped/checkpoint.safetensors");
  copy("old/images-finished/model.safetensors", "run/model.safetensors");
  write_png("band.png", PNG_GREY, 4, 4, (uint8_t[16]){[8] = 180, 180, 180, 180});
  const tool_result *result = tool_succeed("predict run band.png --json");
  assert_holds(result->out, "\"predictions\": [\"2\"]");
  assert_holds(result->errors, "with 47 steps to go");
  assert_resumes("train cnn --data old/idx --out run --resume --json", "resuming after step 97 of 144");
  result = tool_succeed("predict run band.png");
  assert_holds(result->out, "%  2\n");
  assert_string_equal(result->errors, "");
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(a_table), scratch_test(a_folder_of_images), scratch_test(idx_files)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

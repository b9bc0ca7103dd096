/* Names from files stay text in all that the tool prints and writes. */
#include "cli/tool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* It would clear a terminal in two ways, turn the line's direction, and be markup in SVG. */
/* NOLINTBEGIN(misc-misleading-bidirectional) */
#define NAME "\033[2J\302\2332J\342\200\256<b>"
#define SHOWN "\\x1b[2J\\xc2\\x9b2J\\xe2\\x80\\xae<b>"

static const tool_result *harmless(const tool_result *result) {
  static const char *const controls[] = {"\033", "\302\233", "\342\200\256"};
  for (size_t i = 0; i < sizeof controls / sizeof *controls; i++)
    assert_false(strstr(result->out, controls[i]) || strstr(result->errors, controls[i]));
  return result;
}

static void assert_lacks_the_name(const char *path) {
  char *text = read_bytes(path, NULL);
  assert_true(*text && !strstr(text, "2J"));
  free(text);
}

TEST(columns_classes_and_paths) {
  require_library("Jansson");
  write_text(NAME ".csv", "x" NAME ",label\n1,a\n2,b" NAME "\n3,a\n4,b" NAME "\n5,a\n6,b" NAME "\n");
  assert_holds(harmless(tool_succeed("inspect " NAME ".csv --values"))->out, "x" SHOWN);
  assert_holds(harmless(tool_succeed("inspect " NAME ".csv --json"))->out, "\"x\\u001b[2J\\u009b2J\\u202e<b>\"");
  assert_holds(harmless(tool_succeed("train mlp --data " NAME ".csv --epochs 1 --out " NAME))->errors, "b" SHOWN);
  assert_lacks_the_name(NAME "/metrics.csv");
  assert_lacks_the_name(NAME "/curves.svg");
  harmless(tool_succeed("train mlp --data " NAME ".csv --epochs 1 --json --resume --out " NAME));
  assert_holds(harmless(tool_succeed("predict " NAME " " NAME ".csv"))->out, SHOWN ".csv:2 ");
  assert_holds(harmless(tool_succeed("predict " NAME " " NAME ".csv --json"))->out,
               "\"b\\u001b[2J\\u009b2J\\u202e<b>\"]}");
  harmless(tool_succeed("inspect " NAME "/checkpoint.safetensors"));
}

TEST(error_messages) {
  require_library("Jansson");
  write_text("bad.csv", "x" NAME ",label\n1,a\n2,a\n" NAME ",b\n3,b\n");
  write_text("model/config.json", "{\"model_type\": \"\\u001b[2J\\u009b2J\\u202e<b>\"}");
  write_text("model/tokenizer.json", "{\"normalizer\": {\"type\": \"\\u001b[2J\\u009b2J\\u202e<b>\"}}");
  write_text("index.json", "{\"weight_map\": {\"x\": \"\\u001b[2J\\u009b2J\\u202e<b>\"}}");
  static const char *const commands[] = {"inspect bad.csv", "inspect index.json", "inspect " NAME,
                                         "generate model --prompt a", "train gpt --data " NAME};
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    tool_refuse(commands[i], 1, "2J\\xe2\\x80\\xae<b>");
    harmless(tool_run(commands[i]));
  }
}

TEST(generated_tokens) {
  require_library("Jansson");
  char text[200] = "";
  memset(text, '\033', sizeof text - 1);
  write_text("text.txt", text);
  tool_succeed("train gpt --data text.txt --layers 1 --width 64 --context 4 --steps 10 --learning-rate 0.05 --out run");
  assert_holds(harmless(tool_succeed("generate run --prompt \033 --max-tokens 2 --json"))->out, "\"\\u001b\\u001b\"");
  int terminal = posix_openpt(O_RDWR | O_NOCTTY), status;
  assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  assert_true(unlink("stdout.txt") == 0 && symlink(ptsname(terminal), "stdout.txt") == 0);
  assert_true(waitpid(tool_start("generate run --prompt \033 --max-tokens 2", 0), &status, 0) > 0 && status == 0);
  char shown[64] = "";
  FILE *screen = fdopen(terminal, "r");
  assert_non_null(fgets(shown, sizeof shown, screen));
  assert_int_equal(fclose(screen), 0);
  assert_string_equal(shown, "\\x1b\\x1b\r\n");
}
/* NOLINTEND(misc-misleading-bidirectional) */

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(columns_classes_and_paths), scratch_test(error_messages),
                                     scratch_test(generated_tokens)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

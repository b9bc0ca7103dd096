/* The tool's work on the test device, beside the same on the CPU. It is small enough for a software GPU. */
#include "cli/tool.h"

#include <string.h>

static void require_another_device(void) {
  if (strcmp(sn_device_name(test_device()), "cpu") != 0) return;
  print_message("skipped: this compares another device with the CPU\n");
  skip();
}

TEST(the_cnn_learns) {
  require_another_device();
  write_idx_folder("data", 30);
  const tool_result *run = tool_succeed("train cnn --data data --epochs 8 --batch 30 --json");
  assert_true(json_number(run->out, "test_accuracy") >= 0.9);
}

/* The model has half learnt its text, so the tokens depend on all of its arithmetic. */
TEST(greedy_tokens_are_the_cpus) {
  require_another_device();
  require_library("Jansson");
#ifndef SINTER_HAS_ONIGURUMA
  print_message("skipped: the tokenizer needs Oniguruma\n");
  skip();
#endif
  char text[2000] = "";
  for (int i = 0; i < 60; i++) (void)snprintf(strchr(text, '\0'), 64, "the square of %d is %d; ", i, i * i);
  write_text("text", text);
  tool_succeed("train gpt --data text --layers 1 --width 32 --context 16 --batch 8 --steps 60 --learning-rate 1e-2 "
               "--out run --device cpu");
  tool_result expected = *tool_succeed("generate run --prompt squ --max-tokens 10 --device cpu");
  assert_int_equal(strlen(expected.out), 10 + strlen("\n"));
  assert_true(strspn(expected.out, (char[]){expected.out[0], '\0'}) < 10);
  assert_string_equal(tool_succeed("generate run --prompt squ --max-tokens 10")->out, expected.out);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(the_cnn_learns), scratch_test(greedy_tokens_are_the_cpus)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

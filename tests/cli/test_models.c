/* The commands that train and run published models. */
#include "cli/tool.h"

#include <math.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE "añ€🙂 xyz\n"
#define SMALL "train gpt --data text.txt --layers 1 --width 64 --context 24 --batch 8 --json"

static void write_corpus(void) {
  require_library("Jansson");
#ifndef SINTER_HAS_ONIGURUMA
  print_message("this build lacks Oniguruma\n");
  skip();
#endif
  char text[100 * sizeof LINE] = "";
  for (int i = 0; i < 100; i++) memcpy(strchr(text, '\0'), LINE, sizeof LINE);
  write_text("text.txt", text);
}

TEST(a_model_learns_a_text_and_writes_it_back) {
  write_corpus();
  const tool_result *run = tool_succeed(SMALL " --steps 100 --learning-rate 1e-2 --out run");
  assert_true(json_number(run->out, "final_loss") < 0.1 && json_number(run->out, "held_out_loss") < 0.1);
  assert_true(json_number(run->out, "step_ms") > 0);
  assert_string_equal(tool_succeed("generate run --prompt a --max-tokens 14")->out, "ñ€🙂 xyz\n\n");
  assert_string_equal(tool_succeed("generate run --prompt a --max-tokens 3")->out, "ñ\xef\xbf\xbd\n");
  static const char *const variants[] = {
      "", "--beams 3", "--bits 4", "--bits 8 --int8", "--dtype bf16", "--top-k 2 --top-p 0.5"};
  for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
    char command[128];
    (void)snprintf(command, sizeof command, "generate run --prompt añ€🙂 --max-tokens 3 --json %s", variants[i]);
    assert_holds(tool_succeed(command)->out, "{\"text\": \" xy\", \"tokens\": [32, 120, 121]");
  }
  assert_holds(tool_succeed("generate run --prompt a")->errors, "context of 24 is full");
  assert_holds(tool_succeed("generate run --prompt a --max-tokens 2 --json")->out, "\"stop\": \"max_tokens\"");
  run = tool_succeed("perplexity run --data text.txt --max-tokens 60 --json");
  assert_true(json_number(run->out, "perplexity") > 1 && json_number(run->out, "perplexity") < 1.2);
  write_text("odd.txt", "zyx zyx");
  assert_true(json_number(tool_succeed("perplexity run --data odd.txt --bits 4 --json")->out, "perplexity") > 10);
  tool_refuse("perplexity run --data text.txt --context 25", 1, "--context is 25, but the model's is 24");
  write_text("run/generation_config.json", "{\"eos_token_id\": 195}");
  assert_holds(tool_succeed("generate run --prompt a")->errors, "after 1 token: the model wrote its end token");
  write_text("run/generation_config.json", "{\"repetition_penalty\": 1e-6}");
  assert_string_equal(tool_succeed("generate run --prompt añ€🙂 --max-tokens 1 --repetition-penalty 1")->out,
                      " \n");
  assert_string_not_equal(tool_succeed("generate run --prompt añ€🙂 --max-tokens 1")->out, " \n");
  write_text("run/generation_config.json", "{\"min_length\": 9}");
  tool_refuse("generate run --prompt a", 1, "\"min_length\" is 9: that is not supported; --no-defaults");
  assert_string_equal(tool_succeed("generate run --prompt a --max-tokens 2 --no-defaults")->out, "ñ\n");
  assert_int_equal(remove("run/generation_config.json"), 0);
  tool_refuse("generate run --prompt 0123456789012345678901234", 1, "25 tokens, but the model's context is 24");

  run = tool_succeed("train gpt --data text.txt --from run --lora 2 --bits 8 --steps 4 --bf16 --out tuned --json");
  assert_true(json_number(run->out, "held_out_loss") < 0.1);
  assert_string_equal(tool_succeed("generate tuned --prompt a --max-tokens 5")->out, "ñ€\n");
  tool_refuse("train gpt --data text.txt --from run --out run --overwrite", 1, "the folder of --from");
  tool_refuse("train gpt --data text.txt --from run --context 25", 1, "--context is 25, but the model's is 24");
}

TEST(texts_are_embedded_and_scored_and_speech_is_written) {
  write_corpus();
  assert_int_equal(symlink(test_file("reference/encoders/bert"), "bert"), 0);
  assert_int_equal(symlink(test_file("reference/encoders/whisper"), "whisper"), 0);
  sn_dict *expected = sn_load_safetensors(test_device(), "bert/expected.safetensors");
  double logit = item_of(sn_select(sn_select(sn_dict_get(expected, "plain_logits"), 0, 1), 0, 0));
  sn_tensor *states = sn_slice(sn_select(sn_dict_get(expected, "plain_states"), 0, 1), 0, 0, 3, 1);
  sn_dict_release(expected);
  double mean = item_of(sn_mean(sn_select(states, 1, 0), SN_ALL_AXES, false));
  assert_true(fabs(strtod(tool_succeed("embed bert e a")->out, NULL) - mean) < 1e-4);
  assert_true(fabs(strtod(tool_succeed("embed bert e --classify")->out, NULL) - logit) < 1e-4);
  assert_holds(tool_succeed("embed bert e --json")->out, "\"embeddings\": [[");
  assert_holds(tool_succeed("embed bert e a --query b --json")->out, "]], \"labels\": [\"");
  tool_refuse("embed bert", 2, "TEXT is missing");
  tool_refuse("transcribe whisper", 2, "expected one AUDIO file");

  require_library("libsndfile");
  assert_ok(sn_save_audio("sound.wav", sn_ones(test_device(), SN_DIMS(2, 4000), SN_F32), 8000));
  assert_holds(tool_succeed("transcribe whisper sound.wav --json")->out, "\"seconds\": 0.5");
  tool_refuse("transcribe whisper missing.wav", 1, "missing.wav");
  tool_refuse("transcribe bert sound.wav", 1, "\"model_type\" is \"bert\"");
}

TEST(resuming_takes_the_sizes_from_the_checkpoint) {
  write_corpus();
  double loss = json_number(tool_succeed(SMALL " --steps 3 --dropout --out run")->out, "final_loss");
  assert_true(json_number(tool_succeed("train gpt --data text.txt --dropout --out run --resume --json")->out,
                          "final_loss") == loss);
  tool_refuse("train gpt --data text.txt --dropout --out run --resume --steps 4", 1, "--steps");
}

TEST(bad_flags_and_files_are_refused) {
  write_corpus();
  write_text("short.txt", "abc");
  write_text("other/config.json", "{}");
  write_bytes("wide.txt", "a\0b\0", 4);
  tool_refuse("train gpt", 2, "--data FILE is missing");
  tool_refuse("train gpt --data short.txt", 1, "3 tokens are too few");
  tool_refuse("train gpt --data wide.txt", 1, "line 1 is not UTF-8 text, since it holds a zero byte");
  write_text("latin.txt", "one\ncaf\xe9\n");
  tool_refuse("train gpt --data latin.txt", 1, "--data latin.txt: line 2 is not UTF-8 text: set --encoding");
  tool_refuse("train gpt --data latin.txt --encoding latin1", 1, "10 tokens are too few");
  tool_refuse("train gpt --data text.txt --heads 3", 2, "--heads 3 does not divide --width 256");
  tool_refuse("train gpt --data text.txt --from other --bits 4", 2, "--bits needs --lora");
  tool_refuse("train gpt --data text.txt --out other", 1, "it holds config.json");
  write_text("chat/chat_template.jinja", "");
  tool_refuse("train gpt --data text.txt --out chat", 1, "it holds chat_template.jinja");
  tool_refuse("generate other", 2, "--prompt TEXT is missing");
  tool_refuse("generate nobody/nothing --prompt a", 1, "HF_HUB_OFFLINE forbids fetching it");
  tool_refuse("generate other --prompt a --beams 2 --top-k 3", 2, "--beams");
  tool_refuse("classify other", 2, "IMAGE is missing");
}

TEST(classes_are_ranked_and_named) {
  require_library("Jansson");
  require_library("libspng");
  require_library("zlib");
  sn_module *network = sn_resnet(test_device(), 18, 3);
  assert_ok(sn_init_constant(sn_module_tensor(network, "fc.weight"), 0));
  assert_ok(sn_assign(sn_module_tensor(network, "fc.bias"), sn_log(tensor_of(SN_DIMS(3), SN_F32, VALUES(3, 1, 6)))));
  write_text("net/config.json", "{\"architecture\": \"resnet18\", \"num_classes\": 3, \"pretrained_cfg\": "
                                "{\"input_size\": [3, 32, 32], \"mean\": [0, 0, 0], \"std\": [1, 1, 1]}}");
  assert_ok(sn_module_save(network, "net/model.safetensors"));
  sn_module_release(network);
  write_png("a.png", PNG_GREY, 1, 2, (uint8_t[]){0, 255});
  write_text("names.txt", "\xef\xbb\xbf"
                          "cat\r\nsea lion \r\ndog\r\n\r\n");
  assert_string_equal(tool_succeed("classify net a.png --top 2")->out,
                      "a.png\n   60.00%  class 2\n   30.00%  class 0\n");
  assert_holds(tool_succeed("classify net a.png --labels names.txt")->out,
               "class 0  cat\n   10.00%  class 1  sea lion\n");
  assert_holds(tool_succeed("classify net a.png a.png --labels names.txt --json")->out,
               "}]}, {\"path\": \"a.png\", \"classes\": [{\"index\": 2, \"label\": \"dog\", \"probability\": 0.");
  tool_refuse("classify net a.png --labels net/config.json", 1, "1 names, but the model has 3 classes");
  write_text("names.txt", "cat\nlion\nb\xe4r\n");
  tool_refuse("classify net a.png --labels names.txt", 1, "line 3 is not UTF-8 text: set --encoding");
  assert_holds(tool_succeed("classify net a.png --labels names.txt --encoding latin1")->out, "class 2  bär\n");
  tool_refuse("classify net a.png missing.png", 1, "missing.png");
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(a_model_learns_a_text_and_writes_it_back),
                                     scratch_test(texts_are_embedded_and_scored_and_speech_is_written),
                                     scratch_test(resuming_takes_the_sizes_from_the_checkpoint),
                                     scratch_test(bad_flags_and_files_are_refused),
                                     scratch_test(classes_are_ranked_and_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

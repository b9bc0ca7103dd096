/* Fails an allocation in the life of a model, at places spread over all of it. */
#include "models/tiny.h"
#include "support/allocation.h"
#include "support/counters.h"
#include "support/scratch.h"

#include <stdlib.h>

static sn_status live(const char *folder, int64_t beams, int32_t *tokens) {
  sn_module *model = sn_language_model_load(test_device(), folder, NULL);
  size_t count;
  sn_generate_options options = {.beams = beams, .repetition_penalty = 1.2, .ignore_end = true};
  sn_status status = model ? sn_generate(model, (int32_t[]){3, 4}, 2, &options, tokens, 2, &count) : sn_last_status();
  sn_module_release(model);
  return status;
}

TEST(a_failure_is_reported_and_loses_nothing) {
  for (int i = 0; i < 2; i++) {
    const char *folder = tiny_path(tiny_names[i], "");
    int32_t expected[2], tokens[2];
    assert_ok(live(folder, i + 1, expected));
    assert_ok(sn_device_trim(test_device()));
    sn_counters idle = counters_now();
    bool ran_out = true;
    for (long allowed = 0; ran_out; allowed += 7) {
      allocation_fail_after(allowed);
      sn_status status = live(folder, i + 1, tokens);
      ran_out = allocation_has_failed();
      if (status == SN_OK) assert_memory_equal(tokens, expected, sizeof tokens);
      if (status != SN_OK && (status != SN_ERROR_MEMORY || !ran_out))
        fail_test("allocation %ld: %s", allowed, sn_last_error());
    }
    assert_ok(sn_device_trim(test_device()));
    assert_int_equal(counted(idle, bytes_in_use), 0);
  }
}

static sn_status predict(double *value) {
  sn_module *model = sn_predictor_load(test_device(), "model");
  size_t count;
  sn_prediction *rows = model ? sn_predict_rows(model, "rows", NULL, &count) : NULL;
  sn_status status = rows ? SN_OK : sn_last_status();
  if (rows) *value = rows->value;
  free(rows);
  sn_module_release(model);
  return status;
}

TEST(a_predictor_reports_a_failure) {
  require_library("Jansson");
  static const char *const description[][2] = {
      {"sinter.predictor", "1"}, {"layers", "linear 1"}, {"input", "rows"},     {"input_shape", "[1]"},
      {"input_mean", "1"},       {"input_scale", "0.5"}, {"target_mean", "10"}, {"target_scale", "0.25"}};
  write_text("rows", "x,y\n5,1\n6,2\n");
  sn_dataset *train;
  sn_dict *layout = sn_csv_fit("rows", &(sn_csv_fit_options){.task = SN_TASK_REGRESSION}, &train, NULL),
          *file = sn_dict_new();
  assert_ok(sn_dict_merge(file, "table.", layout));
  for (size_t i = 0; i < sizeof description / sizeof *description; i++)
    assert_ok(sn_dict_set_metadata(file, description[i][0], description[i][1]));
  assert_ok(sn_dict_set(file, "0.weight", tensor_of(SN_DIMS(1, 1), SN_F32, VALUES(3))));
  assert_ok(sn_dict_set(file, "0.bias", tensor_of(SN_DIMS(1), SN_F32, VALUES(1))));
  assert_ok(sn_save_safetensors("model", file));
  sn_dict_release(file);
  sn_dict_release(layout);
  sn_dataset_release(train);
  bool ran_out = true;
  for (long allowed = 0; ran_out; allowed++) {
    double value = 0;
    allocation_fail_after(allowed);
    sn_status status = predict(&value);
    ran_out = allocation_has_failed();
    if (status == SN_OK ? value != (3 * (5 - 1) * 0.5 + 1) / 0.25 + 10 : status != SN_ERROR_MEMORY || !ran_out)
      fail_test("allocation %ld: %g, %s", allowed, value, sn_last_error());
  }
}

static sn_status converse(char **text) {
  sn_chat_template *chat = sn_chat_template_load("m", NULL);
  sn_chat_message message = {"user", "a", "{\"n\": [1, 2]}"};
  sn_status status = chat ? sn_chat_render(chat, &message, 1, NULL, text, NULL) : sn_last_status();
  sn_chat_template_release(chat);
  return status;
}

TEST(a_chat_template_reports_a_failure) {
  require_library("Jansson");
  write_text("m/config.json", "{}");
  write_text("m/tokenizer_config.json", "{\"eos_token\": \"e\"}");
  write_text("m/chat_template.jinja", "{{ (eos_token * 9999)[-1] }}{{ messages[0].n }}");
  bool ran_out = true;
  for (long allowed = 0; ran_out; allowed++) {
    char *text = NULL;
    allocation_fail_after(allowed);
    sn_status status = converse(&text);
    ran_out = allocation_has_failed();
    if (status == SN_OK) assert_string_equal(text, "e[1, 2]");
    if (status != SN_OK && (status != SN_ERROR_MEMORY || !ran_out))
      fail_test("allocation %ld: %s", allowed, sn_last_error());
    free(text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_failure_is_reported_and_loses_nothing),
                                     scratch_test(a_predictor_reports_a_failure),
                                     scratch_test(a_chat_template_reports_a_failure)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

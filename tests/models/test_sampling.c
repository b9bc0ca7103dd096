/* How requests and sessions choose their tokens, and what events say. */
#include "models/replies.h"

#include <math.h>
#include <string.h>

enum { VOCABULARY = 40 };

static const int32_t prompt[] = {3, 1, 4, 1, 5};

static sn_session *session_with(sn_engine *engine, const int32_t *tokens, size_t count) {
  sn_session *session = sn_session_new(engine);
  assert_ok(sn_session_feed(session, tokens, count));
  return session;
}

/* The probabilities that the settings leave, by transformers' rules. */
static void cut_distribution(const double *logits, const sn_sampling *how, double *chances) {
  double weights[VOCABULARY], all = 0, kept = 0, top = 0;
  for (int i = 0; i < VOCABULARY; i++) {
    int rank = 0;
    for (int j = 0; j < VOCABULARY; j++) rank += logits[j] > logits[i];
    all += weights[i] = how->top_k && rank >= how->top_k ? 0 : exp(logits[i] / how->temperature);
    top = fmax(top, weights[i]);
  }
  for (int i = 0; i < VOCABULARY; i++) {
    double likelier = 0;
    for (int j = 0; j < VOCABULARY; j++) likelier += logits[j] > logits[i] ? weights[j] : 0;
    bool cut = (how->top_p > 0 && likelier >= how->top_p * all) || weights[i] < how->min_p * top;
    kept += chances[i] = cut ? 0 : weights[i];
  }
  for (int i = 0; i < VOCABULARY; i++) chances[i] /= kept;
}

static const sn_sampling ways[] = {{.temperature = 2},
                                   {.temperature = 2, .top_p = 0.9},
                                   {.temperature = 3, .top_p = 0.5},
                                   {.temperature = 4, .top_p = 0.3},
                                   {.temperature = 2, .min_p = 0.3},
                                   {.temperature = 2, .top_p = 0.7, .min_p = 0.2},
                                   {.temperature = 3, .top_k = 9, .top_p = 0.9, .min_p = 0.4},
                                   {.temperature = 3, .top_k = 4}};
enum { WAYS = sizeof ways / sizeof *ways };

static void count_token(const sn_request_event *event, void *counts) {
  if (event->error) fail_test("%s", event->error);
  ((double *)counts)[event->token]++;
}

TEST(draws_in_a_mixed_batch_follow_each_row_s_distribution) {
  enum { DRAWS = 1024, AT_ONCE = 32 };
  sn_module *model = tiny_load("gpt2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.max_batch = WAYS * AT_ONCE});
  sn_session *session = session_with(engine, prompt, 1);
  double logits[VOCABULARY], chances[VOCABULARY], drawn[WAYS][VOCABULARY] = {0};
  assert_ok(sn_read(sn_session_logits(session), logits, VOCABULARY, SN_F64));
  for (uint64_t seed = 0; seed < WAYS * DRAWS;) {
    sn_request *requests[WAYS * AT_ONCE];
    for (int i = 0; i < WAYS * AT_ONCE; i++) {
      sn_request_options options = {ways[i % WAYS], 1, .on_event = count_token, .context = drawn[i % WAYS]};
      options.sampling.seed = seed++, options.sampling.has_seed = true;
      requests[i] = sn_engine_submit(engine, prompt, 1, &options);
    }
    run_to_end(engine);
    for (int i = 0; i < WAYS * AT_ONCE; i++) sn_request_release(requests[i]);
  }
  for (int way = 0; way < WAYS; way++) {
    cut_distribution(logits, &ways[way], chances);
    int possible = 0;
    for (int i = 0; i < VOCABULARY; i++) {
      possible += chances[i] > 0;
      if (fabs(drawn[way][i] - DRAWS * chances[i]) > 4 * sqrt(DRAWS * chances[i]))
        fail_test("way %d drew token %d %g times, expected %g", way, i, drawn[way][i], DRAWS * chances[i]);
    }
    assert_in_range(possible, 2, way ? VOCABULARY - 1 : VOCABULARY);
  }
  sn_session_release(session);
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(a_seed_gives_one_text_alone_in_a_batch_and_in_a_session) {
  enum { COUNT = 10 };
  sn_module *model = tiny_load("gpt2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  sn_request_options options[WAYS + 1];
  reply together[WAYS + 1];
  for (int i = 0; i <= WAYS; i++) {
    options[i] = (sn_request_options){i < WAYS ? ways[i] : (sn_sampling){0}, COUNT, .ignore_end = true};
    options[i].sampling.seed = (uint64_t)i, options[i].sampling.has_seed = true;
    if (i % 4 == 0) options[i].sampling.frequency_penalty = 0.7, options[i].sampling.repetition_penalty = 1.2;
    submit(engine, prompt, 5, options[i], &together[i]);
  }
  run_to_end(engine);
  for (int i = 0; i <= WAYS; i++) {
    assert_memory_equal(answer_of(engine, prompt, 5, options[i]).tokens, together[i].tokens, COUNT * sizeof(int32_t));
    sn_session *session = session_with(engine, prompt, 5);
    for (int n = 0; n < COUNT; n++) {
      int32_t token;
      assert_ok(sn_session_sample(session, &options[i].sampling, 5, &token));
      assert_int_equal(token, together[i].tokens[n]);
      assert_ok(sn_session_feed(session, &token, 1));
    }
    sn_session_release(session);
  }
  options[0].sampling.seed++;
  assert_memory_not_equal(answer_of(engine, prompt, 5, options[0]).tokens, together[0].tokens, COUNT * sizeof(int32_t));
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(biases_and_penalties_follow_their_formulas) {
  sn_module *model = tiny_load("gpt2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  /* Token 0 is in the prompt, 1 was generated once and 2 twice. */
  sn_session *session = session_with(engine, (int32_t[]){0, 0, 1, 2, 2}, 5);
  float logits[VOCABULARY] = {7, 8, 9, 5};
  assert_ok(sn_session_set_logits(session, sn_from_data(test_device(), logits, SN_DIMS(VOCABULARY), SN_F32)));
  const struct {
    sn_sampling how;
    int32_t token;
  } cases[] = {{{.temperature = 0}, 2},
               {{.presence_penalty = 1.9}, 2},
               {{.presence_penalty = 2.1}, 0},
               {{.frequency_penalty = 0.9}, 2},
               {{.frequency_penalty = 1.1}, 0},
               {{.repetition_penalty = 1.7}, 2},
               {{.repetition_penalty = 1.9}, 3},
               {{.bias = (sn_token_value[]){{2, -INFINITY}}, .bias_count = 1}, 1},
               {{.bias = (sn_token_value[]){{30, 5}, {30, 5}}, .bias_count = 2}, 30},
               {{.allowed = (int32_t[]){20, 3, 20}, .allowed_count = 3}, 3},
               {{.allowed = (int32_t[]){39}, .allowed_count = 1, .temperature = 100}, 39}};
  int32_t token;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_ok(sn_session_sample(session, &cases[i].how, 2, &token));
    if (token != cases[i].token) fail_test("case %zu chose %d", i, token);
  }
  sn_sampling nothing = {(sn_token_value[]){{3, -INFINITY}}, 1, (int32_t[]){3}, 1, .temperature = 1};
  assert_error(sn_session_sample(session, &nothing, 2, &token), SN_ERROR_ARGUMENT, "every token is forbidden");
  reply failed, sound;
  submit(engine, prompt, 5, (sn_request_options){.sampling = nothing}, &failed);
  submit(engine, prompt, 5, (sn_request_options){.max_tokens = 4, .ignore_end = true}, &sound);
  run_to_end(engine);
  assert_non_null(strstr(failed.error, "every token may be forbidden"));
  assert_int_equal(sound.count, 4);
  assert_as_alone(model, prompt, 5, &sound);
  sn_session_release(session);
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(log_probabilities_are_the_model_s_own) {
  sn_module *model = tiny_load("gpt2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  sn_session *session = session_with(engine, prompt, 5);
  float all[VOCABULARY];
  int32_t order[VOCABULARY];
  assert_ok(sn_read(sn_log_softmax(sn_session_logits(session), 0), all, VOCABULARY, SN_F32));
  assert_ok(sn_read(sn_argsort(sn_session_logits(session), 0, true), order, VOCABULARY, SN_I32));
  reply answers[2];
  for (int i = 0; i < 2; i++)
    submit(engine, prompt, 5, (sn_request_options){{.allowed = &order[30], .allowed_count = 1}, 1, .top_tokens = 2 + i},
           &answers[i]);
  run_to_end(engine);
  for (int i = 0; i < 2; i++) {
    assert_float_equal(answers[i].log_probabilities[0], all[order[30]], 1e-4);
    assert_int_equal(answers[i].top_count, 2 + i);
    for (int n = 0; n < 2 + i; n++) {
      assert_int_equal(answers[i].top[n].token, order[n]);
      assert_float_equal(answers[i].top[n].value, all[order[n]], 1e-4);
    }
  }
  sn_session_release(session);
  sn_engine_release(engine);
  sn_module_release(model);
}

/* The bias and the presence penalty make the model say tokens 10 to 16: "ab", "c", the two bytes of an e with an acute
 * accent, a special token, "de" and "f". */
TEST(text_is_held_back_for_stop_strings_and_whole_characters) {
  require_text_libraries();
  sn_module *model = tiny_load("gpt2", NULL);
  write_text("tokenizer.json",
             "{\"model\": {\"type\": \"BPE\", \"merges\": [], \"vocab\": {\"0\": 0, \"1\": 1, \"2\": 2, \"3\": 3, "
             "\"4\": 4, \"5\": 5, \"6\": 6, \"7\": 7, \"8\": 8, \"9\": 9, \"ab\": 10, \"c\": 11, \"\\u00c3\": 12, "
             "\"\\u00a9\": 13, \"<s>\": 14, \"de\": 15, \"f\": 16}}, \"decoder\": {\"type\": \"ByteLevel\"}, "
             "\"added_tokens\": [{\"id\": 14, \"content\": \"<s>\", \"special\": true}]}");
  sn_tokenizer *tokenizer = sn_tokenizer_load("tokenizer.json");
  if (!tokenizer) fail_test("%s", sn_last_error());
  sn_engine *engine = new_engine(model, (sn_engine_options){.tokenizer = tokenizer});
  sn_token_value script[7];
  for (int i = 0; i < 7; i++) script[i] = (sn_token_value){10 + i, (float)(1000 - 100 * i)};
  const struct {
    sn_request_options options;
    const char *text;
    sn_finish finish;
  } cases[] = {{{.special_text = true}, "ab|c||\xc3\xa9|<s>|de|f|", SN_FINISH_LENGTH},
               {{.stop_strings = (const char *[]){"bc"}, .stop_string_count = 1}, "a||", SN_FINISH_STOP},
               {{.stop_strings = (const char *[]){"bcx", "efg"}, .stop_string_count = 2},
                "a||bc|\xc3\xa9||d|ef|",
                SN_FINISH_LENGTH},
               {{.stop_strings = (const char *[]){"e", "\xc3\xa9"
                                                       "d"},
                 .stop_string_count = 2},
                "ab|c|||||",
                SN_FINISH_STOP},
               {{.stop_strings = (const char *[]){"bc"},
                 .stop_string_count = 1,
                 .stop_tokens = (int32_t[]){11},
                 .stop_token_count = 1},
                "a|b|",
                SN_FINISH_END}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_request_options options = cases[i].options;
    options.sampling = (sn_sampling){script, 7, .presence_penalty = 2000};
    options.max_tokens = 7, options.ignore_end = true;
    reply answer = answer_of(engine, prompt, 5, options);
    assert_string_equal(answer.text, cases[i].text);
    assert_int_equal(answer.finish, cases[i].finish);
  }
  sn_engine_release(engine);
  sn_tokenizer_release(tokenizer);
  sn_module_release(model);
}

TEST(bad_requests_are_refused) {
  sn_module *model = tiny_load("gpt2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  const struct {
    sn_request_options options;
    sn_status status;
    const char *words;
  } cases[] = {{{.sampling.min_p = 2}, SN_ERROR_ARGUMENT, "min_p is 2"},
               {{.sampling.presence_penalty = NAN}, SN_ERROR_ARGUMENT, "presence_penalty"},
               {{.sampling.seed = 1}, SN_ERROR_ARGUMENT, "has_seed"},
               {{.sampling = {(sn_token_value[]){{40, 1}}, .bias_count = 1}}, SN_ERROR_INDEX, "names token 40"},
               {{.sampling = {(sn_token_value[]){{4, NAN}}, .bias_count = 1}}, SN_ERROR_ARGUMENT, "bias of token 4"},
               {{.sampling.allowed_count = 1}, SN_ERROR_ARGUMENT, "the allowed list is NULL"},
               {{.stop_tokens = (int32_t[]){-1}, .stop_token_count = 1}, SN_ERROR_INDEX, "the stop list is -1"},
               {{.stop_strings = (const char *[]){"a"}, .stop_string_count = 1}, SN_ERROR_ARGUMENT, "a tokenizer"},
               {{.top_tokens = 21}, SN_ERROR_ARGUMENT, "top_tokens"},
               {{.reserved = {1}}, SN_ERROR_ARGUMENT, "reserved"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_refused(sn_engine_submit(engine, prompt, 5, &cases[i].options), cases[i].status, cases[i].words);
  assert_false(sn_engine_is_busy(engine));
  assert_refused(sn_engine_new(model, &(sn_engine_options){.max_batch = 1025}), SN_ERROR_ARGUMENT, "max_batch");
  sn_engine_release(engine);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(draws_in_a_mixed_batch_follow_each_row_s_distribution),
                                     scoped_test(a_seed_gives_one_text_alone_in_a_batch_and_in_a_session),
                                     scoped_test(biases_and_penalties_follow_their_formulas),
                                     scoped_test(log_probabilities_are_the_model_s_own),
                                     scratch_test(text_is_held_back_for_stop_strings_and_whole_characters),
                                     scoped_test(bad_requests_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

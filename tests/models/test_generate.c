#include "models/tiny.h"
#include "support/counters.h"

#include <math.h>

TEST(searches_give_the_tokens_of_transformers) {
  const struct {
    const char *name;
    sn_generate_options options;
  } searches[] = {{"greedy", {.temperature = 0}},
                  {"greedy", {.temperature = 5, .top_k = 1}},
                  {"greedy", {.temperature = 1, .top_p = 1e-6}},
                  {"greedy", {.temperature = 1e-300}},
                  {"penalized", {.repetition_penalty = 1.5}},
                  {"beams", {.beams = 3}},
                  {"penalized_beams", {.beams = 4, .repetition_penalty = 1.3}}};
  for (int i = 0; i < TINY_MODELS; i++) {
    sn_module *model = tiny_load(tiny_names[i], NULL);
    for (size_t s = 0; s < sizeof searches / sizeof *searches; s++)
      assert_close(continuation(model, tiny_expected(tiny_names[i], "prompt"), &searches[s].options, TINY_TOKENS),
                   tiny_expected(tiny_names[i], searches[s].name), 0);
    sn_module_release(model);
  }
}

TEST(a_prompt_read_in_chunks_gives_what_one_pass_does) {
  sn_module *model = tiny_load("llama", NULL);
  sn_tensor *prompt = sn_randint(test_device(), SN_DIMS(1, 530), 0, 40, SN_I64, NULL);
  sn_tensor *tokens = continuation(model, prompt, &(sn_generate_options){.ignore_end = true}, 8);
  sn_tensor *logits = sn_forward(model, sn_cat((sn_tensor *[]){prompt, sn_unsqueeze(tokens, 0)}, 2, 1));
  assert_close(tokens, sn_argmax(sn_slice(sn_select(logits, 0, 0), 0, 529, -1, 1), 1, false), 0);
  sn_module_release(model);
}

TEST(draws_follow_the_cut_distribution) {
  enum { DRAWS = 600, VOCABULARY = 40, TOP = 6 };
  sn_module *model = tiny_load("gpt2", NULL);
  sn_tensor *ranking, *prompt = tiny_expected("gpt2", "prompt");
  sn_tensor *top = sn_topk(sn_select(sn_select(tiny_expected("gpt2", "logits"), 0, 0), 0, -1), 0, TOP, true, &ranking);
  double chances[TOP], expected[VOCABULARY] = {0}, drawn[VOCABULARY] = {0}, kept = 0;
  int32_t ids[TOP];
  assert_ok(sn_read(sn_softmax(sn_div_scalar(top, 0.7), 0), chances, TOP, SN_F64));
  assert_ok(sn_read(ranking, ids, TOP, SN_I32));
  for (int i = 0; i < TOP && kept < 0.8; i++) kept += expected[ids[i]] = chances[i];
  assert_true(expected[ids[1]] > 0 && expected[ids[TOP - 1]] == 0);
  sn_generate_options options = {.temperature = 0.7, .top_k = TOP, .top_p = 0.8, .generator = sn_generator_new(1)};
  for (int i = 0; i < DRAWS; i++) drawn[(int)item_of(continuation(model, prompt, &options, 1))]++;
  for (int i = 0; i < VOCABULARY; i++)
    assert_true(fabs(drawn[i] - DRAWS * expected[i] / kept) <= 4 * sqrt(DRAWS * expected[i] / kept));
  sn_generator_release(options.generator);
  sn_module_release(model);
}

typedef struct {
  int count;
  sn_counters warm;
} watch;

static bool check_steady(int32_t token, void *context) {
  (void)token;
  watch *w = context;
  if (++w->count == 8) w->warm = counters_now();
  if (w->count > 8) assert_steady(&w->warm);
  return w->count < 30;
}

TEST(a_token_plans_and_copies_nothing_after_warm_up) {
  const sn_language_model_options loads[] = {
      {.dtype = SN_F32}, {.dtype = SN_BF16}, {.bits = 4, .group_size = 32, .allow_int8 = true}};
  for (int i = 0; i < 12; i++) {
    sn_module *model = tiny_load(tiny_names[i % 2], &loads[i / 4]);
    watch w = {0};
    sn_generate_options options =
        i % 4 < 2 ? (sn_generate_options){0} : (sn_generate_options){1.2, 0.8, .top_k = 10, .top_p = 0.9};
    options.ignore_end = true;
    options.on_token = check_steady;
    options.context = &w;
    assert_int_equal(sn_element_count(continuation(model, tiny_expected("gpt2", "prompt"), &options, 40)), 30);
    sn_module_release(model);
  }
}

TEST(decoding_needs_little_beyond_the_weights_and_the_cache) {
  require_library("Jansson");
  assert_ok(sn_device_trim(test_device()));
  sn_counters before = counters_now();
  sn_module *model =
      sn_language_model_new(test_device(), "{\"model_type\": \"gpt2\", \"n_layer\": 2, \"n_embd\": 96}", NULL);
  int64_t parameters;
  assert_ok(sn_module_count_parameters(model, &parameters, NULL));
  assert_ok(sn_device_trim(test_device()));
  continuation(model, sn_ones(test_device(), SN_DIMS(1, 48), SN_I32), &(sn_generate_options){.ignore_end = true}, 16);
  double needed = 4 * ((double)parameters + 2 * 2 * 96 * 64);
  assert_in_range(counters_now().peak_bytes - before.bytes_in_use, 1, (uint64_t)(1.15 * needed));
  sn_module_release(model);
}

TEST(bad_requests_are_refused_and_a_full_context_ends_the_text) {
  sn_module *model = tiny_load("gpt2", NULL);
  int32_t prompt[49] = {0}, tokens[8];
  size_t count;
  sn_generate_options endless = {.ignore_end = true};
  assert_error(sn_generate(model, prompt, 49, NULL, tokens, 8, &count), SN_ERROR_ARGUMENT,
               "the prompt has 49 tokens, but the model's context is 48");
  assert_ok(sn_generate(model, prompt, 46, &endless, tokens, 8, &count));
  assert_int_equal(count, 3);
  assert_ok(sn_generate(model, prompt, 1, &(sn_generate_options){.beams = 64}, tokens, 2, &count));
  assert_error(sn_generate(model, prompt, 0, NULL, tokens, 8, &count), SN_ERROR_ARGUMENT, "no tokens");
  assert_error(sn_generate(model, (int32_t[]){40}, 1, NULL, tokens, 8, &count), SN_ERROR_INDEX, "is 40");
  assert_error(sn_generate(model, prompt, 1, &(sn_generate_options){.top_p = NAN}, tokens, 8, &count),
               SN_ERROR_ARGUMENT, "top_p");
  assert_error(sn_generate(NULL, prompt, 1, NULL, tokens, 8, &count), SN_ERROR_ARGUMENT, "expected a language model");
  assert_ok(sn_init_constant(sn_module_tensor(model, "ln_f.bias"), NAN));
  for (int64_t beams = 1; beams <= 2; beams++)
    assert_error(sn_generate(model, prompt, 1, &(sn_generate_options){.beams = beams}, tokens, 8, &count),
                 SN_ERROR_ARGUMENT, "not finite");
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(searches_give_the_tokens_of_transformers),
                                     scoped_test(a_prompt_read_in_chunks_gives_what_one_pass_does),
                                     scoped_test(draws_follow_the_cut_distribution),
                                     scoped_test(a_token_plans_and_copies_nothing_after_warm_up),
                                     scoped_test(decoding_needs_little_beyond_the_weights_and_the_cache),
                                     scoped_test(bad_requests_are_refused_and_a_full_context_ends_the_text)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Batching, the cache's prefixes and its budget. */
#include "models/replies.h"
#include "support/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 16 };

static const char *const models[] = {"gpt2",
                                     "llama",
                                     "qwen2",
                                     "../families/mistral",
                                     "../families/mixtral",
                                     "../families/qwen3",
                                     "../families/gemma2",
                                     "../families/gemma3_text",
                                     "../families/phi3"};

static sn_request_options greedy(size_t max_tokens) {
  return (sn_request_options){.max_tokens = max_tokens, .ignore_end = true, .log_probabilities = true};
}

static size_t page_bytes(sn_module *model) {
  const sn_language_model_info *info = sn_language_model_info_of(model);
  return (size_t)(PAGE * 2 * info->layers * info->key_heads * info->head_width) * sizeof(float);
}

/* Tokens alone would hide a small error. So their log-probabilities must be those of one pass with no cache. */
static void assert_as_without_cache(sn_module *model, const int32_t *prompt, size_t length, const reply *answer) {
  if (!answer->count) return;
  sn_scope *scope = sn_scope_begin();
  sn_dims count = SN_DIMS((int64_t)answer->count);
  sn_tensor *tokens = sn_from_data(test_device(), answer->tokens, count, SN_I32);
  sn_tensor *parts[] = {sn_from_data(test_device(), prompt, SN_DIMS((int64_t)length), SN_I32),
                        sn_slice(tokens, 0, 0, -1, 1)};
  sn_tensor *logits = sn_select(sn_forward(model, sn_unsqueeze(sn_cat(parts, 2, 0), 0)), 0, 0);
  sn_tensor *all = sn_log_softmax(sn_slice(logits, 0, (int64_t)length - 1, SN_END, 1), 1);
  assert_close(sn_from_data(test_device(), answer->log_probabilities, count, SN_F32),
               sn_select(sn_gather(all, 1, sn_unsqueeze(tokens, 1)), 1, 0), 1e-4);
  sn_scope_end(scope);
}

enum { USERS = 12, LONGEST = 47, PHI3_SHORT_SPAN = 11 };

typedef struct {
  int32_t prompt[LONGEST];
  size_t length, wanted;
  reply answer;
} user;

/* Most prompts begin as an earlier text does, its reply included. */
static void draw_user(uint64_t *stream, user *users, size_t index) {
  user *one = &users[index];
  one->length = 1 + drawn_below(stream, LONGEST - 4);
  one->wanted = 1 + drawn_below(stream, LONGEST - one->length);
  draw_tokens(stream, one->prompt, one->length);
  if (!index || !drawn_below(stream, 4)) return;
  const user *earlier = &users[drawn_below(stream, index)];
  size_t common = one->length - drawn_below(stream, one->length < 4 ? one->length : 4);
  for (size_t i = 0; i < common && i < earlier->length + earlier->answer.count; i++)
    one->prompt[i] = i < earlier->length ? earlier->prompt[i] : earlier->answer.tokens[i - earlier->length];
}

/* Users come and go at random steps. The seed also picks the batch, the chunk and a budget that may be tight. */
static sn_engine_stats check_crowd(sn_module *model, uint64_t seed) {
  uint64_t stream = seed;
  sn_engine_options options = {.cache_bytes = seed % 2 ? page_bytes(model) * (5 + drawn_below(&stream, 3)) : 0,
                               .max_batch = 2 + (int64_t)drawn_below(&stream, 7),
                               .prompt_chunk = 5 + (int64_t)drawn_below(&stream, 60)};
  sn_engine *engine = new_engine(model, options);
  user *users = calloc(USERS, sizeof *users);
  assert_non_null(users);
  for (size_t i = 0; i < USERS; i++) {
    draw_user(&stream, users, i);
    submit(engine, users[i].prompt, users[i].length, greedy(users[i].wanted), &users[i].answer);
    for (size_t steps = drawn_below(&stream, 3) * drawn_below(&stream, 6); steps > 0; steps--)
      assert_ok(sn_engine_step(engine));
    if (!drawn_below(&stream, 6)) sn_request_cancel(users[drawn_below(&stream, i + 1)].answer.request);
  }
  run_to_end(engine);
  bool has_long_rope = strcmp(sn_language_model_info_of(model)->model_type, "phi3") == 0;
  for (const user *one = users; one < users + USERS; one++) {
    if (one->answer.finish != SN_FINISH_CANCELLED && one->answer.count != one->wanted)
      fail_test("seed %d: %zu of %zu tokens. %s", (int)seed, one->answer.count, one->wanted, one->answer.error);
    assert_as_alone(model, one->prompt, one->length, &one->answer);
    if (!has_long_rope || one->length > PHI3_SHORT_SPAN)
      assert_as_without_cache(model, one->prompt, one->length, &one->answer);
  }
  sn_engine_stats stats = stats_of(engine);
  assert_int_equal(stats.used_bytes, 0);
  if (options.cache_bytes) assert_in_range(stats.cache_bytes, 1, options.cache_bytes);
  free(users);
  sn_engine_release(engine);
  return stats;
}

/* Other devices compile kernels for each model, so they take the three that differ most. */
TEST(greedy_tokens_are_the_same_alone_in_any_batch_and_from_a_cached_prefix) {
  bool on_cpu = strcmp(sn_device_name(test_device()), "cpu") == 0;
  const char *asked = getenv("SINTER_TEST_CROWDS");
  uint64_t seeds = asked ? strtoull(asked, NULL, 10) : on_cpu ? 4 : 1, reused = 0;
  for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
    if (!on_cpu && !asked && i != 0 && i < 7) continue;
    sn_module *model = tiny_load(models[i], NULL);
    for (uint64_t seed = 0; seed < seeds; seed++) reused += check_crowd(model, 1001 * i + seed).tokens_reused;
    sn_module_release(model);
  }
  assert_true(reused > 0);
}

/* Both fit at first, and outgrow the cache together. */
TEST(a_request_that_gives_up_its_pages_goes_on_where_it_was) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.cache_bytes = 5 * page_bytes(model)});
  int32_t prompt[6];
  draw_tokens(&(uint64_t){8}, prompt, 6);
  reply answers[2];
  for (int i = 0; i < 2; i++) submit(engine, prompt + i, 5, greedy(50), &answers[i]);
  run_to_end(engine);
  assert_int_equal(stats_of(engine).preemptions, 1);
  for (int i = 0; i < 2; i++) {
    assert_int_equal(answers[i].count, 50);
    assert_as_without_cache(model, prompt + i, 5, &answers[i]);
  }
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(equal_prefixes_are_computed_once) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  int32_t prompt[100];
  draw_tokens(&(uint64_t){1}, prompt, 100);
  reply answers[3];
  for (size_t i = 0; i < 3; i++) submit(engine, prompt, 4 * PAGE + 1 + i, greedy(8), &answers[i]);
  assert_ok(sn_engine_step(engine));
  assert_int_equal(stats_of(engine).tokens_reused, 2 * 4 * PAGE);
  assert_int_equal(stats_of(engine).used_bytes, (4 + 3) * page_bytes(model));
  run_to_end(engine);
  for (size_t i = 0; i < 3; i++) assert_as_without_cache(model, prompt, 4 * PAGE + 1 + i, &answers[i]);

  /* The next turn finds all but the reply's last token, which was never fed back. */
  memcpy(prompt + 4 * PAGE + 3, answers[2].tokens, 8 * sizeof *prompt);
  uint64_t before = stats_of(engine).tokens_computed;
  reply next = answer_of(engine, prompt, 100, greedy(1));
  assert_int_equal(next.reused, 4 * PAGE + 3 + 7);
  assert_int_equal(stats_of(engine).tokens_computed - before, 100 - next.reused);
  assert_as_without_cache(model, prompt, 100, &next);
  sn_engine_release(engine);
  sn_module_release(model);
}

/* On CUDA a chunk of this length reads its keys without the page table. */
TEST(a_long_prompt_is_read_between_the_tokens_of_others_and_can_be_cancelled) {
  enum { CHUNK = 1024, LENGTH = 2 * CHUNK + 40 };
  static int32_t prompt[LENGTH];
  sn_module *model = tiny_load("qwen2", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.prompt_chunk = CHUNK});
  draw_tokens(&(uint64_t){2}, prompt, LENGTH);
  reply talker, reader;
  submit(engine, prompt + 1, 3, greedy(12), &talker);
  assert_ok(sn_engine_step(engine));
  submit(engine, prompt, LENGTH, greedy(2), &reader);
  while (stats_of(engine).tokens_computed < 2 * CHUNK) assert_ok(sn_engine_step(engine));
  assert_int_equal(talker.count, 3);
  sn_request_cancel(reader.request);
  assert_ok(sn_engine_step(engine));
  assert_true(reader.finish == SN_FINISH_CANCELLED && reader.count == 0);
  assert_in_range(stats_of(engine).tokens_computed, 2 * CHUNK, 2 * CHUNK + 8);
  reader = answer_of(engine, prompt, LENGTH, greedy(2));
  assert_int_equal(reader.reused, 2 * CHUNK);
  assert_as_without_cache(model, prompt, LENGTH, &reader);
  assert_as_alone(model, prompt, LENGTH, &reader);
  assert_as_alone(model, prompt + 1, 3, &talker);
  sn_engine_release(engine);
  sn_module_release(model);
}

static bool stop_after_twelve(int32_t token, void *count) {
  (void)token;
  return ++*(int *)count < 12;
}

static int64_t peak_of_twelve_tokens(sn_module *model, size_t max_tokens) {
  static int32_t tokens[8000];
  size_t count;
  sn_generate_options options = {.ignore_end = true, .on_token = stop_after_twelve, .context = &(int){0}};
  assert_ok(sn_device_trim(test_device()));
  assert_ok(sn_generate(model, (int32_t[]){1, 2}, 2, &options, tokens, max_tokens, &count));
  assert_int_equal(count, 12);
  return (int64_t)counters_now().peak_bytes;
}

TEST(a_request_takes_memory_for_its_tokens_and_not_for_its_limit) {
  sn_module *model = tiny_load("qwen2", NULL);
  int64_t least = peak_of_twelve_tokens(model, 12), whole_cache = 8000 / PAGE * (int64_t)page_bytes(model);
  assert_true(peak_of_twelve_tokens(model, 8000) - least < whole_cache / 5);
  sn_module_release(model);
}

TEST(a_cache_that_grows_keeps_what_it_held) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  int32_t prompt[230], tokens[330];
  size_t count;
  draw_tokens(&(uint64_t){3}, prompt, 230);
  reply answer = answer_of(engine, prompt, 230, greedy(40));
  assert_int_equal(stats_of(engine).cache_bytes, 512 / PAGE * page_bytes(model));
  assert_as_without_cache(model, prompt, 230, &answer);
  assert_ok(sn_generate(model, prompt, 2, &(sn_generate_options){.ignore_end = true}, tokens + 2, 328, &count));
  memcpy(tokens, prompt, 2 * sizeof *tokens);
  answer = answer_of(engine, tokens, 315, greedy(15));
  assert_memory_equal(answer.tokens, tokens + 315, 15 * sizeof *tokens);
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(a_full_cache_makes_requests_wait_or_fail_cleanly) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.cache_bytes = 5 * page_bytes(model)});
  size_t most = stats_of(engine).max_length;
  assert_in_range(most, 4 * PAGE, 5 * PAGE);
  int32_t prompt[100];
  draw_tokens(&(uint64_t){4}, prompt, 100);
  assert_refused(sn_engine_submit(engine, prompt, most + 1, NULL), SN_ERROR_MEMORY, "holds only");
  reply endless, second;
  submit(engine, prompt, 50, greedy(0), &endless);
  submit(engine, prompt + 1, 50, greedy(5), &second);
  assert_ok(sn_engine_step(engine));
  assert_true(stats_of(engine).running == 1 && stats_of(engine).waiting == 1);
  run_to_end(engine);
  assert_true(endless.finish == SN_FINISH_FAILED && endless.status == SN_ERROR_MEMORY);
  assert_non_null(strstr(endless.error, "the cache is full"));
  assert_int_equal(endless.count, most - 50 + 1);
  assert_int_equal(second.finish, SN_FINISH_LENGTH);
  assert_as_alone(model, prompt + 1, 50, &second);
  assert_refused(sn_engine_new(model, &(sn_engine_options){.cache_bytes = 100}), SN_ERROR_ARGUMENT, "no room");
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(blocks_with_a_window_give_up_old_pages) {
  sn_module *model = tiny_load("../families/mistral", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.cache_bytes = 4 * page_bytes(model), .prompt_chunk = 16});
  int32_t prompt[90];
  draw_tokens(&(uint64_t){5}, prompt, 90);
  reply answer = answer_of(engine, prompt, 90, greedy(40));
  assert_int_equal(answer.finish, SN_FINISH_LENGTH);
  assert_as_without_cache(model, prompt, 90, &answer);
  assert_as_alone(model, prompt, 90, &answer);
  sn_engine_release(engine);
  sn_module_release(model);
}

TEST(memory_stays_flat_and_steps_find_their_plans) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){.cache_bytes = 16 * page_bytes(model)});
  uint64_t stream = 6;
  sn_counters warm = {0};
  size_t handles = 0;
  for (int round = 0; round < 12; round++) {
    reply answers[5];
    for (size_t i = 0; i < 5; i++) {
      int32_t prompt[9];
      draw_tokens(&stream, prompt, 9);
      prompt[0] = round, prompt[1] = (int32_t)i;
      submit(engine, prompt, 9, greedy(3 + 2 * i), &answers[i]);
    }
    run_to_end(engine);
    if (round == 5) warm = counters_now(), handles = sn_handle_count();
  }
  assert_int_equal(counters_now().bytes_in_use, warm.bytes_in_use);
  assert_steady(&warm);
  assert_int_equal(sn_handle_count(), handles);
  sn_engine_release(engine);
  sn_module_release(model);
}

typedef struct {
  sn_engine *engine;
  sn_request *other;
  int events;
} meddler;

static void meddle(const sn_request_event *event, void *context) {
  meddler *m = context;
  (void)event;
  m->events++;
  sn_request_release(m->other);
  m->other = NULL;
  assert_error(sn_engine_step(m->engine), SN_ERROR_ARGUMENT, "a callback of the engine cannot");
}

TEST(handles_may_end_in_any_order) {
  sn_module *model = tiny_load("gpt2", NULL);
  meddler m = {.engine = new_engine(model, (sn_engine_options){0})};
  const int32_t prompt[] = {1, 2};
  sn_request_options options = {.ignore_end = true, .on_event = meddle, .context = &m};
  sn_request *first = sn_engine_submit(m.engine, prompt, 2, &options);
  m.other = sn_engine_submit(m.engine, prompt, 1, &options);
  sn_session *session = sn_session_new(m.engine);
  assert_ok(sn_session_feed(session, prompt, 2));
  for (int i = 0; i < 3; i++) assert_ok(sn_engine_step(m.engine));
  assert_int_equal(m.events, 3);
  sn_module_release(model);
  assert_error(sn_engine_step(m.engine), SN_ERROR_ARGUMENT, "model has been released");
  sn_engine_release(m.engine);
  assert_error(sn_session_feed(session, prompt, 2), SN_ERROR_ARGUMENT, "released");
  sn_request_cancel(first);
  sn_request_release(first);
  sn_session_release(session);
}

TEST(a_failed_step_ends_its_requests_and_leaves_the_engine_sound) {
  sn_module *model = tiny_load("llama", NULL);
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  int32_t prompt[200];
  draw_tokens(&(uint64_t){7}, prompt, 200);
  reply talker, reader;
  submit(engine, prompt + 1, 5, greedy(12), &talker);
  for (int i = 0; i < 3; i++) assert_ok(sn_engine_step(engine));
  assert_ok(sn_device_trim(test_device()));
  assert_ok(sn_device_set_memory_limit(test_device(), counters_now().bytes_in_use + 16384));
  submit(engine, prompt, 200, greedy(2), &reader);
  while (!reader.finish) assert_ok(sn_engine_step(engine));
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  assert_true(reader.finish == SN_FINISH_FAILED && reader.status == SN_ERROR_MEMORY);
  reader = answer_of(engine, prompt, 200, greedy(2));
  assert_int_equal(talker.count, 12);
  assert_as_without_cache(model, prompt + 1, 5, &talker);
  assert_as_without_cache(model, prompt, 200, &reader);
  sn_engine_release(engine);
  sn_module_release(model);
}

/* One token's embedding is NaN, as if it had overflowed. Its page goes to one of two prompts in one step. */
TEST(a_request_that_overflows_does_not_spoil_later_ones) {
  sn_module *model = tiny_load("llama", NULL);
  sn_tensor *table = sn_module_tensor(model, "embed_tokens.weight");
  assert_ok(sn_assign(table, sn_slice_assign(table, 0, 9, 10, 1, sn_full(test_device(), SN_SCALAR, NAN, SN_F32))));
  sn_engine *engine = new_engine(model, (sn_engine_options){0});
  const int32_t good[11] = {1, 2, 3}, bad[15] = {[14] = 9};
  reply talker, later[2];
  submit(engine, good, 2, greedy(6), &talker);
  assert_ok(sn_engine_step(engine));
  assert_int_equal(answer_of(engine, bad, 15, greedy(2)).finish, SN_FINISH_FAILED);
  for (int i = 0; i < 2; i++) submit(engine, good + i, 10, greedy(1), &later[i]);
  run_to_end(engine);
  assert_true(talker.count == 6 && later[0].count == 1 && later[1].count == 1);
  assert_as_without_cache(model, good, 2, &talker);
  for (int i = 0; i < 2; i++) assert_as_without_cache(model, good + i, 10, &later[i]);
  sn_engine_release(engine);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(greedy_tokens_are_the_same_alone_in_any_batch_and_from_a_cached_prefix),
      scoped_test(a_request_that_gives_up_its_pages_goes_on_where_it_was),
      scoped_test(equal_prefixes_are_computed_once),
      scoped_test(a_long_prompt_is_read_between_the_tokens_of_others_and_can_be_cancelled),
      scoped_test(a_request_takes_memory_for_its_tokens_and_not_for_its_limit),
      scoped_test(a_cache_that_grows_keeps_what_it_held),
      scoped_test(a_full_cache_makes_requests_wait_or_fail_cleanly),
      scoped_test(blocks_with_a_window_give_up_old_pages),
      scoped_test(memory_stays_flat_and_steps_find_their_plans),
      scoped_test(handles_may_end_in_any_order),
      scoped_test(a_failed_step_ends_its_requests_and_leaves_the_engine_sound),
      scoped_test(a_request_that_overflows_does_not_spoil_later_ones)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

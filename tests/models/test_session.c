#include "models/replies.h"

#include <string.h>

enum { SESSIONS = 3, LONGEST = 60 };

static void assert_right_logits(sn_module *model, sn_session *session) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *ids =
      sn_from_data(test_device(), sn_session_tokens(session), SN_DIMS(1, (int64_t)sn_session_length(session)), SN_I32);
  assert_close(sn_session_logits(session), sn_select(sn_select(sn_forward(model, ids), 0, 0), 0, -1), 1e-4);
  sn_scope_end(scope);
}

static void change_at_random(uint64_t *stream, sn_session **sessions, size_t chosen) {
  size_t length = sn_session_length(sessions[chosen]), action = drawn_below(stream, 5);
  if (action == 0) {
    sn_session *fork = sn_session_fork(sessions[drawn_below(stream, SESSIONS)]);
    sn_session_release(sessions[chosen]);
    sessions[chosen] = fork;
  } else if (action == 1 || length == LONGEST) {
    assert_ok(sn_session_truncate(sessions[chosen], length - drawn_below(stream, (length < 20 ? length : 20) + 1)));
  } else {
    int32_t tokens[LONGEST];
    size_t count = action == 2 ? 1 : 1 + drawn_below(stream, (LONGEST - length + 1) / 2);
    draw_tokens(stream, tokens, count);
    assert_ok(sn_session_feed(sessions[chosen], tokens, count));
    assert_int_equal(sn_session_length(sessions[chosen]), length + count);
  }
}

/* The models have no window, a window in half their blocks, and LongRoPE. */
TEST(feeding_truncating_and_forking_leave_the_logits_of_the_text) {
  static const char *const models[] = {"llama", "../families/gemma3_text", "../families/phi3"};
  int changes = strcmp(sn_device_name(test_device()), "cpu") == 0 ? 150 : 25;
  for (size_t m = 0; m < sizeof models / sizeof *models; m++) {
    sn_module *model = tiny_load(models[m], NULL);
    sn_engine *engine = new_engine(model, (sn_engine_options){.prompt_chunk = 20});
    sn_session *sessions[SESSIONS];
    for (size_t i = 0; i < SESSIONS; i++) sessions[i] = sn_session_new(engine);
    uint64_t stream = m;
    for (int i = 0; i < changes; i++) {
      size_t chosen = drawn_below(&stream, SESSIONS);
      change_at_random(&stream, sessions, chosen);
      if (sn_session_length(sessions[chosen]) && drawn_below(&stream, 3)) assert_right_logits(model, sessions[chosen]);
    }
    for (size_t i = 0; i < SESSIONS; i++) sn_session_release(sessions[i]);
    assert_int_equal(stats_of(engine).used_bytes, 0);
    sn_engine_release(engine);
    sn_module_release(model);
  }
}

/* As another thread might, while a chunk runs. */
static sn_status cancel_session(sn_module *model, sn_tensor **inputs, size_t count, void *session) {
  (void)inputs, (void)count;
  sn_session_cancel(session);
  return sn_module_remove_hook(model, "cancel");
}

TEST(a_fork_shares_pages_and_a_feed_that_fails_or_is_cancelled_leaves_a_sound_text) {
  sn_module *model = tiny_load("llama", NULL);
  const sn_language_model_info *info = sn_language_model_info_of(model);
  size_t token_bytes = (size_t)(2 * info->layers * info->key_heads * info->head_width) * sizeof(float);
  sn_engine *engine = new_engine(model, (sn_engine_options){.cache_bytes = 96 * token_bytes, .prompt_chunk = 20});
  static int32_t tokens[1025];
  draw_tokens(&(uint64_t){1}, tokens, 200);
  sn_session *session = sn_session_new(engine);
  assert_error(sn_check(sn_session_logits(session)), SN_ERROR_ARGUMENT, "has no tokens");
  assert_ok(sn_session_feed(session, tokens, 40));
  sn_session *fork = sn_session_fork(session);
  assert_int_equal(stats_of(engine).used_bytes, 48 * token_bytes);

  assert_error(sn_session_feed(fork, tokens, 200), SN_ERROR_MEMORY, "the cache is full");
  assert_int_equal(sn_session_length(fork), 40);
  sn_session_cancel(fork);
  assert_ok(sn_session_feed(fork, tokens, 10));
  assert_int_equal(sn_session_length(fork), 40);
  assert_ok(sn_module_add_hook(model, "cancel", &(sn_module_hook){cancel_session, .context = fork}));
  assert_ok(sn_session_feed(fork, tokens, 50));
  assert_int_equal(sn_session_length(fork), 60);
  assert_right_logits(model, fork);
  assert_ok(sn_session_feed(fork, sn_session_tokens(fork), 3));
  assert_int_equal(sn_session_length(fork), 63);
  assert_right_logits(model, fork);

  assert_error(sn_session_feed(session, tokens, 985), SN_ERROR_ARGUMENT, "context of 1024");
  assert_error(sn_session_feed(session, (int32_t[]){40}, 1), SN_ERROR_INDEX, "is 40");
  assert_error(sn_session_truncate(session, 41), SN_ERROR_ARGUMENT, "cannot keep 41 of 40");
  assert_error(sn_session_set_logits(session, sn_zeros(test_device(), SN_DIMS(39), SN_F32)), SN_ERROR_SHAPE, "[40]");
  assert_right_logits(model, session);
  sn_session_release(fork);
  sn_session_release(session);
  sn_engine_release(engine);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(feeding_truncating_and_forking_leave_the_logits_of_the_text),
      scoped_test(a_fork_shares_pages_and_a_feed_that_fails_or_is_cancelled_leaves_a_sound_text)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

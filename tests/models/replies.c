#include "models/replies.h"

#include <string.h>

sn_engine *new_engine(sn_module *model, sn_engine_options options) {
  sn_engine *engine = sn_engine_new(model, &options);
  if (!engine) fail_test("%s", sn_last_error());
  return engine;
}

sn_engine_stats stats_of(const sn_engine *engine) {
  sn_engine_stats stats;
  assert_ok(sn_engine_get_stats(engine, &stats));
  return stats;
}

static void note_event(const sn_request_event *event, void *context) {
  reply *answer = context;
  assert_int_equal(answer->finish, SN_FINISH_NONE);
  if (event->token >= 0) {
    assert_in_range(answer->count, 0, MOST_REPLY - 1);
    answer->log_probabilities[answer->count] = event->log_probability;
    answer->tokens[answer->count++] = event->token;
  }
  assert_int_equal(event->new_tokens, answer->count);
  answer->top_count = event->top_count;
  if (event->top_count) memcpy(answer->top, event->top, event->top_count * sizeof *event->top);
  size_t used = strlen(answer->text);
  (void)snprintf(answer->text + used, sizeof answer->text - used, "%.*s|", (int)event->text.size, event->text.bytes);
  answer->reused = event->reused_tokens;
  answer->finish = event->finish;
  answer->status = event->status;
  if (event->error) (void)snprintf(answer->error, sizeof answer->error, "%s", event->error);
  if (!event->finish) return;
  sn_request_release(answer->request);
  answer->request = NULL;
}

void submit(sn_engine *engine, const int32_t *prompt, size_t length, sn_request_options options, reply *answer) {
  options.on_event = note_event;
  options.context = answer;
  *answer = (reply){.request = sn_engine_submit(engine, prompt, length, &options)};
  if (!answer->request) fail_test("%s", sn_last_error());
}

void run_to_end(sn_engine *engine) {
  for (int steps = 0; sn_engine_is_busy(engine); steps++) {
    assert_in_range(steps, 0, 10000);
    assert_ok(sn_engine_step(engine));
  }
}

reply answer_of(sn_engine *engine, const int32_t *prompt, size_t length, sn_request_options options) {
  reply answer;
  submit(engine, prompt, length, options, &answer);
  run_to_end(engine);
  return answer;
}

void assert_as_alone(sn_module *model, const int32_t *prompt, size_t length, const reply *answer) {
  int32_t alone[MOST_REPLY];
  size_t count;
  assert_ok(
      sn_generate(model, prompt, length, &(sn_generate_options){.ignore_end = true}, alone, answer->count, &count));
  assert_int_equal(count, answer->count);
  assert_memory_equal(alone, answer->tokens, count * sizeof *alone);
}

size_t drawn_below(uint64_t *state, size_t end) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(*state >> 33) % end;
}

/* Every tiny model has at least 24 tokens. */
void draw_tokens(uint64_t *state, int32_t *tokens, size_t count) {
  for (size_t i = 0; i < count; i++) tokens[i] = (int32_t)drawn_below(state, 24);
}

/* Requests to an engine, with all that their events said. */
#ifndef SINTER_TESTS_MODELS_REPLIES_H
#define SINTER_TESTS_MODELS_REPLIES_H

#include "models/tiny.h"

enum { MOST_REPLY = 160 };

typedef struct {
  sn_request *request;
  int32_t tokens[MOST_REPLY];
  float log_probabilities[MOST_REPLY];
  sn_token_value top[SN_MAX_TOP_TOKENS]; /* of the last token */
  size_t count, top_count, reused;
  char text[256]; /* each event's, followed by a bar */
  sn_finish finish;
  sn_status status;
  char error[256];
} reply;

sn_engine *new_engine(sn_module *model, sn_engine_options options);
sn_engine_stats stats_of(const sn_engine *engine);
/* The request is released at its last event. */
void submit(sn_engine *engine, const int32_t *prompt, size_t length, sn_request_options options, reply *answer);
void run_to_end(sn_engine *engine);
/* Both of them. */
reply answer_of(sn_engine *engine, const int32_t *prompt, size_t length, sn_request_options options);
/* That it has the tokens that sn_generate gives, with `ignore_end`. */
void assert_as_alone(sn_module *model, const int32_t *prompt, size_t length, const reply *answer);

/* A number below `end` from a stream that depends on `*state` alone. */
size_t drawn_below(uint64_t *state, size_t end);
void draw_tokens(uint64_t *state, int32_t *tokens, size_t count);

#endif

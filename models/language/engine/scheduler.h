/* The engine behind the public handles, which sn_generate uses too. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_SCHEDULER_H
#define SINTER_MODELS_LANGUAGE_ENGINE_SCHEDULER_H

#include "language/engine/reply.h"
#include "language/engine/sampler.h"

typedef struct scheduler scheduler;

typedef struct {
  scheduler *owner; /* NULL once it has finished */
  int holders;      /* the caller, the queue and the steps whose tokens have yet to be read */
  atomic_bool cancelled;
  sn_request_options options;
  void *lists; /* the copies that the options point to */
  sequence text;
  size_t prompt_length, reused, new_tokens, limit;
  bool has_run;
  reply_text reply;
} queued_request;

/* A step whose tokens the host has yet to read. */
typedef struct {
  queued_request **rows;
  size_t count, padded;
  int64_t top_count;
  sn_reading *tokens, *values, *ranking; /* -1 for logits that are not finite; log-probabilities; their tokens */
} flight;

struct scheduler {
  const char *call; /* for errors */
  sn_module *module;
  const sn_tokenizer *tokenizer;
  paged_cache cache;
  bool runs_ahead;

  /* In order of arrival. The first `running` hold pages. */
  queued_request **queue;
  size_t count, running, capacity;
  bool stalled; /* the first that waits found no room, and no pages have come back since */
  bool read_prompts_last, served_long_last, in_step;
  uint64_t preemptions;

  /* Room for a batch. */
  step_row *rows;
  queued_request **chosen;
  sampler_row *sampled;
  int32_t *tokens;  /* also for the padding */
  sampler sampling; /* of the last step that had any; closed when one of its requests ends */
  sn_tensor *last;  /* a variable [1, rows] with that step's tokens */
  flight flights[2];
};

/* NULL on failure. */
scheduler *scheduler_new(sn_module *module, cache_settings settings, const sn_tokenizer *tokenizer, const char *call);
void scheduler_free(scheduler *self);
void scheduler_step(scheduler *self);
/* Puts a new request at the end of the queue. */
sn_status scheduler_add(scheduler *self, queued_request *added);
/* Takes an unfinished request out of the queue, and frees its text. */
void scheduler_remove(queued_request *removed);

/* Checks the prompt and the options, and makes a request that the caller holds. NULL on failure. */
queued_request *queued_request_new(scheduler *owner, const int32_t *prompt, size_t length,
                                   const sn_request_options *options);
sn_status engine_check_prompt(const sn_language_model_info *info, const int32_t *prompt, size_t length,
                              const char *call);
void queued_request_drop(queued_request *self);
/* Ends it if need be, with no event, and drops it. */
void queued_request_abandon(queued_request *self);
/* Appends the event's token, and reports it with the rest of the event filled in. This may end the request. */
void queued_request_deliver(queued_request *self, sn_request_event event);
/* Ends it with a last event. A failure is that of the thread's last error. */
void queued_request_end(queued_request *self, sn_finish finish);

/* NULL, with an error that names `call`, for a handle that is not live or an engine that is in a step. */
scheduler *scheduler_at_rest(const sn_engine *engine, const char *call);
/* NULL, with no error, if it has been released. */
scheduler *scheduler_if_live(const sn_engine *engine);
/* Whether the model ends a text with it. */
bool is_end_token(const decoder *model, int64_t token);

#endif

/* Generating for many users at once. An engine has a model, a cache of keys and values in pages, and a queue of
 * requests that it advances together. A text that begins as an earlier one did finds those pages in the cache.
 *
 * An engine, with its requests and sessions, is for one thread at a time. Only sn_request_cancel and sn_session_cancel
 * may be called from any thread at any moment, as long as no other thread is releasing that handle. */
#ifndef SINTER_MODELS_ENGINE_H
#define SINTER_MODELS_ENGINE_H

#include <sinter/models/language.h>
#include <sinter/models/tokenizer.h>

#define SN_MAX_TOP_TOKENS 20

typedef struct sn_engine sn_engine;
typedef struct sn_request sn_request;

typedef struct {
  /* The most that the cache may hold. It starts empty and grows as it is used. Default: 1 GiB, or what the model's
   * context needs up to 8,192 tokens, if that is more. */
  size_t cache_bytes;
  int64_t max_batch;             /* the most requests that run at once, while the others wait; default 128 */
  int64_t prompt_chunk;          /* the most tokens of prompts in one step; default 512, and on CUDA 2,048 */
  const sn_tokenizer *tokenizer; /* for the text of events and for stop strings; it must outlive the engine */
  uint64_t reserved[6];
} sn_engine_options;

typedef struct {
  size_t waiting, running; /* requests */
  size_t cache_bytes;      /* what the cache has grown to */
  size_t used_bytes;       /* the part that requests and sessions hold; the rest is free, or keeps old prefixes */
  size_t max_length;       /* of a text, by the model's context and the cache's budget */
  uint64_t steps;          /* runs of the model so far */
  uint64_t tokens_computed, tokens_reused; /* that went through the model; that were found in the cache instead */
  uint64_t preemptions;                    /* times that a request gave up its pages and had to wait again */
  uint64_t reserved[6];
} sn_engine_stats;

typedef struct {
  int32_t token;
  float value;
} sn_token_value;

/* How a token is chosen. The settings apply in this order, and all zero takes the likeliest token. */
typedef struct {
  const sn_token_value *bias; /* added to those tokens' logits; -INFINITY forbids one */
  size_t bias_count;
  const int32_t *allowed; /* if there are any, all other tokens are forbidden */
  size_t allowed_count;
  double repetition_penalty; /* divides the positive logits of tokens in the text, and multiplies the negative ones */
  double presence_penalty;   /* taken from the logit of each token that was generated before */
  double frequency_penalty;  /* the same, once for each time */
  double temperature;        /* 0 takes the likeliest token */
  int64_t top_k;             /* draws from the k likeliest; default all */
  double top_p;              /* draws from the fewest likeliest whose probabilities reach this; default all */
  double min_p;              /* and of them, from those with at least this share of the top probability */
  /* A draw depends on the seed and the token's position, and not on other requests. Without `has_seed`, the seed comes
   * from the default generator. */
  uint64_t seed;
  bool has_seed;
  uint64_t reserved[6];
} sn_sampling;

typedef enum {
  SN_FINISH_NONE,      /* more events follow */
  SN_FINISH_END,       /* the token is an end token of the model, or a stop token */
  SN_FINISH_STOP,      /* the text reached a stop string */
  SN_FINISH_LENGTH,    /* max_tokens, or the model's context is full */
  SN_FINISH_CANCELLED, /* by sn_request_cancel */
  SN_FINISH_FAILED
} sn_finish;

/* What became of a request in a step. Its pointers are valid until the callback returns. */
typedef struct {
  int32_t token; /* -1 if the request was cancelled or failed */
  /* With a tokenizer, the new bytes of the reply, with no zero at their end. Bytes that may begin a stop string or are
   * part of a character come with a later event. Stop strings and the text of end tokens are left out. */
  sn_text text;
  /* If the request asks for them: under the model's own logits, before any setting of sn_sampling. */
  float log_probability;
  const sn_token_value *top; /* the likeliest tokens with their log-probabilities, best first */
  size_t top_count;
  size_t prompt_tokens, reused_tokens; /* the prompt's length, and how much of it was found in the cache */
  size_t new_tokens;                   /* so far, this one included */
  sn_finish finish;                    /* not SN_FINISH_NONE in the last event, and only there */
  sn_status status;                    /* why it failed: SN_ERROR_MEMORY if the cache had no room */
  const char *error;                   /* the same in words; otherwise NULL */
  uint64_t reserved[4];
} sn_request_event;

typedef struct {
  sn_sampling sampling;
  size_t max_tokens;               /* default: until the context is full */
  const char *const *stop_strings; /* not empty; they need the engine's tokenizer */
  size_t stop_string_count;
  const int32_t *stop_tokens; /* end the reply as the model's end tokens do */
  size_t stop_token_count;
  bool ignore_end;   /* goes on after the model's end tokens */
  bool special_text; /* the text includes special tokens */
  bool log_probabilities;
  int top_tokens; /* how many of the likeliest to report, up to SN_MAX_TOP_TOKENS; implies `log_probabilities` */
  /* Called inside sn_engine_step. It may submit, cancel and release requests, but not step or release the engine, nor
   * use its sessions. */
  void (*on_event)(const sn_request_event *event, void *context);
  void *context;
  uint64_t reserved[6];
} sn_request_options;

SN_BEGIN_DECLARATIONS

/* NULL on failure. The model must stay as it is while the engine lives: the cache holds what its weights computed. */
sn_engine *sn_engine_new(sn_module *model, const sn_engine_options *options);
/* Its requests get no more events. They and its sessions can then only be released. NULL is fine. */
void sn_engine_release(sn_engine *engine);
sn_status sn_engine_get_stats(const sn_engine *engine, sn_engine_stats *stats);

/* Reads a chunk of prompts, or gives each running request its next token, in turns, and calls their `on_event`. What
 * goes wrong with a request, a failure of the device included, is reported in its last event and not here. */
sn_status sn_engine_step(sn_engine *engine);
/* Whether any request has yet to get its last event. */
bool sn_engine_is_busy(const sn_engine *engine);

/* Queues a request, with copies of the prompt and of the options' lists. NULL on failure: SN_ERROR_ARGUMENT or
 * SN_ERROR_INDEX for bad settings or a prompt beyond the context, SN_ERROR_MEMORY for one beyond the cache's budget. */
sn_request *sn_engine_submit(sn_engine *engine, const int32_t *prompt, size_t prompt_length,
                             const sn_request_options *options);
/* Unless it has finished, its last event comes in the next step, also if its prompt is half read. NULL is fine. */
void sn_request_cancel(sn_request *request);
/* Every request must be released. One that has not finished ends with no more events. NULL is fine. */
void sn_request_release(sn_request *request);

SN_END_DECLARATIONS

#endif

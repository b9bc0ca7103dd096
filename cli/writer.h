/* What `generate` and `chat` share: their flags, and writing a model's text as it comes. */
#ifndef SINTER_CLI_WRITER_H
#define SINTER_CLI_WRITER_H

#include "language.h"

#include <signal.h>

enum { LONGEST_CHARACTER = 4 };

typedef struct {
  const char *prompt;
  int64_t max_tokens, seed;
  weight_flags weights;
  bool no_defaults, json;
  sn_generate_options options;

  loaded_model loaded;
  sn_engine *engine;                  /* optional: keeps what it has read from one text to the next */
  volatile sig_atomic_t *interrupted; /* optional: ends the text early */

  /* Of the latest text. */
  int32_t *tokens;
  size_t prompt_length, count;
  int32_t *known;                      /* the tokens that the tokenizer has: a model's vocabulary may be padded */
  size_t known_count, shown, last_bit; /* the last bit shown has that many tokens */
  char tail[LONGEST_CHARACTER];        /* the last bytes so far */
  double launched, started, *times;
  bool goes_on;
  sn_status status;
} writer;

/* clang-format off */
#define WRITER_FLAGS(w) \
  {"--max-tokens", "N", "the most new tokens", .whole = &(w)->max_tokens, .high = 1e9}, \
  {"--temperature", "X", "0 takes the likeliest token (default: the model's, or 0, or 1 with --top-k or --top-p)", \
   .real = &(w)->options.temperature, .high = 1e6}, \
  {"--top-k", "N", "draw from the N likeliest tokens", .whole = &(w)->options.top_k, .low = 1, .high = 1e9}, \
  {"--top-p", "X", "draw from the likeliest tokens whose probabilities reach X", .real = &(w)->options.top_p, \
   .low = 1e-9, .high = 1}, \
  {"--repetition-penalty", "X", "above 1, tokens that have appeared become less likely", \
   .real = &(w)->options.repetition_penalty, .low = 1e-6, .high = 1e6}, \
  {"--beams", "N", "search with N beams", .whole = &(w)->options.beams, .low = 1, .high = 1024}, \
  {"--seed", "N", "decides the draws", .whole = &(w)->seed, .high = 0x1p63}, \
  {"--ignore-end", NULL, "go on after the model's end token", .on = &(w)->options.ignore_end}, \
  NO_DEFAULTS_FLAG(&(w)->no_defaults), \
  WEIGHT_FLAGS(&(w)->weights), \
  ADAPTER_FLAG(&(w)->weights)
/* clang-format on */

/* Before the flags are parsed. */
writer new_writer(int64_t max_tokens);
sn_status check_writer_flags(const writer *w);
/* Loads the model. Close the writer also after a failure. */
sn_status open_writer(writer *w, const command_line *line);
void close_writer(writer *w);

/* Continues the prompt, and unless --json is given prints each character as soon as it is whole. */
sn_status continue_prompt(writer *w, const int32_t *prompt, size_t length);
/* All of the new text, from malloc. NULL on failure. `size` is optional. */
char *written_text(writer *w, size_t *size);

typedef enum { STOP_END_TOKEN, STOP_MAX_TOKENS, STOP_CONTEXT } stop_reason;

stop_reason why_stopped(const writer *w);
/* On stderr. */
void explain_stop(const writer *w);
/* The JSON, or else why it stopped and how fast it was. */
sn_status report_writing(writer *w);

#endif

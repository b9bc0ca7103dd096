/* From the engine's events to the JSON of OpenAI's API, whole or as server-sent events. */
#ifndef SINTER_CLI_SERVE_REPLY_H
#define SINTER_CLI_SERVE_REPLY_H

#include "serve/request.h"

/* A text that grows. It must not move once it is open. */
typedef struct {
  FILE *file;
  char *bytes;
  size_t size;
} memory_file;

bool open_memory(memory_file *memory);
/* What has been written, with a zero byte after it; valid until the next write. */
sn_text text_of_memory(memory_file *memory);
/* Harmless if it is not open. */
void close_memory(memory_file *memory);

enum { LOG_COLUMNS = 4 };

typedef struct {
  memory_file text;
  memory_file logs[LOG_COLUMNS]; /* the items of the lists of log-probabilities that have yet to be sent */
  size_t sent;                   /* bytes of the text */
  size_t logged, characters, new_tokens, reused_tokens;
  json_t *calls;
  const char *finish_reason; /* NULL until the end */
} reply_choice;

typedef struct {
  const api_request *request;
  char id[32];
  long long created;
  size_t choice_count;
  reply_choice choices[MOST_CHOICES];
} api_reply;

/* These three return false if memory runs out. Close the reply also then. */
bool open_reply(api_reply *reply, const api_request *request);
/* Takes an event that has a token. If the reply is streamed, this writes what is new to `out`. */
bool add_event(api_reply *reply, size_t index, const sn_request_event *event, FILE *out);
/* Once every choice has ended: writes the whole reply, or the end of the stream. */
bool end_reply(api_reply *reply, FILE *out);
void close_reply(api_reply *reply);

/* `values` is [inputs, width]. */
void put_embeddings(FILE *out, const api_request *request, const float *values);
void put_api_error(FILE *out, const api_error *error);

#endif

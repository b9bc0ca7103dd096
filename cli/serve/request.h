/* From the JSON of a request in OpenAI's API to prompts and settings. This knows nothing of HTTP but its statuses. */
#ifndef SINTER_CLI_SERVE_REQUEST_H
#define SINTER_CLI_SERVE_REQUEST_H

#include "serve/tool_calls.h"

enum { MOST_CHOICES = 16, MOST_STOPS = 16, LONGEST_STOP = 256, MOST_INPUTS = 2048 };

typedef enum { API_CHAT, API_COMPLETIONS, API_EMBEDDINGS } api_endpoint;

/* What reading a request needs to know of a model. None of it changes while the server runs. */
typedef struct {
  const char *name; /* NULL if no such model is served */
  const sn_tokenizer *tokenizer;
  size_t max_length, vocabulary, embedding_width;
  sn_sampling usual;
  const sn_chat_template *chat;
  const char *why_no_chat;
  const tool_format *tools;
} served_model;

typedef struct {
  int status; /* of HTTP; 0 while all is well */
  const char *code;
  char parameter[96], message[640]; /* either may end within a character */
} api_error;

/* Keeps the first error, and returns false. `parameter` may be "". */
bool refuse(api_error *error, int status, const char *parameter, const char *format, ...) SN_PRINTF(4, 5);
/* With the library's last error. */
bool refuse_as_library(api_error *error, const char *parameter);

typedef struct {
  int32_t *ids;
  size_t count;
} prompt_ids;

typedef struct {
  api_endpoint endpoint;
  const served_model *model;
  size_t prompt_tokens; /* of all its prompts or inputs */

  prompt_ids prompts[MOST_CHOICES];
  size_t prompt_count, copies; /* each prompt gets so many choices */
  sn_request_options options;
  sn_token_value *bias;
  char *stops[MOST_STOPS];
  bool streams, streams_usage;
  json_t *tool_names; /* an object with them as its keys; NULL if the reply cannot call a tool */
  bool one_call;

  json_t *inputs; /* a list of strings to embed */
  bool base64;
} api_request;

/* `request` has its endpoint and model set, and is otherwise zero. Free it also after a failure. */
bool read_request(api_request *request, const char *body, size_t size, api_error *error);
void free_request(api_request *request);

/* fields.c: reading the members of an object. Null counts as absent, and a member is removed as it is read, so that
 * what is left in the end is what the server does not know. After an error the calls give harmless values. */
typedef struct {
  json_t *object;
  json_t *taken; /* a list that keeps what was removed alive */
  api_error *error;
  char path[64]; /* of the object, with a dot at its end unless it is empty */
} field_reader;

/* For an object within that of `outer`. It may be NULL, and then has no members. */
field_reader inner_fields(const field_reader *outer, json_t *object, const char *format, ...) SN_PRINTF(3, 4);
/* A 400 for that member. Returns false. */
bool refuse_field(field_reader *r, const char *key, const char *format, ...) SN_PRINTF(3, 4);
json_t *take_field(field_reader *r, const char *key);
json_t *take_list(field_reader *r, const char *key);
/* One with no zero byte in it. */
const char *take_word(field_reader *r, const char *key, const char *fallback);
bool take_flag(field_reader *r, const char *key, bool fallback);
double take_real(field_reader *r, const char *key, double fallback, double low, double high);
int64_t take_whole(field_reader *r, const char *key, int64_t fallback, int64_t low, int64_t high);
/* For a setting of which only one value is implemented, given as JSON. */
void take_only(field_reader *r, const char *key, const char *value);
/* Refuses the first member that is left. Returns whether all is well. */
bool finish_fields(field_reader *r);

/* conversation.c: takes the messages and the tools, and makes the prompt. */
void read_conversation(api_request *request, field_reader *r);

#endif

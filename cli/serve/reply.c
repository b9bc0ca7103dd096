#include "serve/reply.h"

#include "text.h"

#include <event2/util.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool open_memory(memory_file *memory) { return (memory->file = open_memstream(&memory->bytes, &memory->size)) != NULL; }

sn_text text_of_memory(memory_file *memory) {
  if (!memory->file || fflush(memory->file) != 0) return (sn_text){"", 0};
  memory->bytes[memory->size] = 0; /* which the C library leaves out after a seek */
  return (sn_text){memory->bytes, memory->size};
}

void close_memory(memory_file *memory) {
  if (memory->file) (void)fclose(memory->file);
  free(memory->bytes);
  *memory = (memory_file){0};
}

/* Letters and digits, and a zero byte. */
static void make_id(char *id, size_t size) {
  evutil_secure_rng_get_bytes(id, size);
  for (size_t i = 0; i < size; i++) id[i] = i + 1 < size ? DIGITS[(unsigned char)id[i] % 62] : 0;
}

static bool is_chat(const api_reply *reply) { return reply->request->endpoint == API_CHAT; }

static int log_columns(const api_reply *reply) {
  return !reply->request->options.log_probabilities ? 0 : is_chat(reply) ? 1 : LOG_COLUMNS;
}

/* SentencePiece puts a space before the first word, which is no part of the text. */
static bool has_silent_space(const sn_tokenizer *tokenizer, int32_t token) {
  size_t size = 0;
  const char *bytes = sn_tokenizer_bytes(tokenizer, token, &size);
  char *alone = NULL;
  bool is_silent = bytes && size && bytes[0] == ' ' &&
                   sn_tokenizer_decode(tokenizer, &token, 1, NULL, &alone, NULL) == SN_OK && strlen(alone) + 1 == size;
  free(alone);
  return is_silent;
}

bool open_reply(api_reply *reply, const api_request *request) {
  *reply = (api_reply){request, .created = time(NULL), .choice_count = request->prompt_count * request->copies};
  make_id(reply->id, 25);
  for (reply_choice *choice = reply->choices; choice < reply->choices + reply->choice_count; choice++) {
    if (!open_memory(&choice->text)) return false;
    for (int i = 0; i < log_columns(reply); i++)
      if (!open_memory(&choice->logs[i])) return false;
  }
  return true;
}

void close_reply(api_reply *reply) {
  for (reply_choice *choice = reply->choices; choice < reply->choices + reply->choice_count; choice++) {
    close_memory(&choice->text);
    for (int i = 0; i < LOG_COLUMNS; i++) close_memory(&choice->logs[i]);
    json_decref(choice->calls);
  }
}

static sn_text bytes_of(const api_reply *reply, int32_t token) {
  sn_text text = {0};
  text.bytes = sn_tokenizer_bytes(reply->request->model->tokenizer, token, &text.size);
  return text.bytes ? text : (sn_text){"", 0};
}

static void put_token(FILE *out, const api_reply *reply, int32_t token) {
  sn_text text = bytes_of(reply, token);
  char ended[256] = ""; /* a token may end within a character, so it needs a zero after it */
  size_t size = text.size < sizeof ended ? text.size : sizeof ended - 1;
  put_json_bytes(out, memcpy(ended, text.bytes, size), size);
}

/* JSON has no infinity, and the API writes this for it. */
static void put_log_probability(FILE *out, float value) { put_json_number(out, fmax(value, -9999)); }

/* Leaves the object open. */
static void put_chat_token(FILE *out, const api_reply *reply, sn_token_value token) {
  fputs("{\"token\": ", out);
  put_token(out, reply, token.token);
  fputs(", \"logprob\": ", out);
  put_log_probability(out, token.value);
  fputs(", \"bytes\": [", out);
  sn_text text = bytes_of(reply, token.token);
  for (size_t i = 0; i < text.size; i++) fprintf(out, i ? ", %d" : "%d", (unsigned char)text.bytes[i]);
  fputc(']', out);
}

static void log_token(const api_reply *reply, reply_choice *choice, const sn_request_event *event) {
  for (int i = 0; choice->logged && i < log_columns(reply); i++) fputs(", ", choice->logs[i].file);
  choice->logged++;
  FILE *out = choice->logs[0].file;
  if (is_chat(reply)) {
    put_chat_token(out, reply, (sn_token_value){event->token, event->log_probability});
    fputs(", \"top_logprobs\": [", out);
    for (size_t i = 0; i < event->top_count; i++) {
      put_chat_token(out, reply, event->top[i]);
      fputs(i + 1 < event->top_count ? "}, " : "}", out);
    }
    fputs("]}", out);
    return;
  }
  put_token(out, reply, event->token);
  put_log_probability(choice->logs[1].file, event->log_probability);
  fputc('{', out = choice->logs[2].file);
  for (size_t i = event->top_count; i-- > 0;) { /* the best comes last, and so wins where two tokens look alike */
    put_token(out, reply, event->top[i].token);
    fputs(": ", out);
    put_log_probability(out, event->top[i].value);
    fputs(i ? ", " : "", out);
  }
  fputc('}', out);
  fprintf(choice->logs[3].file, "%zu", choice->characters);
  sn_text text = bytes_of(reply, event->token);
  for (size_t i = 0; i < text.size; i++) choice->characters += (text.bytes[i] & 0xc0) != 0x80;
}

static void put_logs(FILE *out, const api_reply *reply, reply_choice *choice) {
  static const char *const keys[LOG_COLUMNS] = {"tokens", "token_logprobs", "top_logprobs", "text_offset"};
  for (int i = 0; i < log_columns(reply); i++) {
    fprintf(out, "%s\"%s\": [%s]", i ? ", " : "{", is_chat(reply) ? "content" : keys[i],
            text_of_memory(&choice->logs[i]).bytes);
    (void)fseek(choice->logs[i].file, 0, SEEK_SET);
  }
  fputs(log_columns(reply) ? "}" : "null", out);
  choice->logged = 0;
}

static bool put_calls(FILE *out, const api_reply *reply, const json_t *calls) {
  size_t count = json_array_size(calls);
  for (size_t i = 0; i < count && (i == 0 || !reply->request->one_call); i++) {
    char id[10]; /* Mistral's templates insist on nine characters */
    make_id(id, sizeof id);
    fputs(i ? ", {" : ", \"tool_calls\": [{", out);
    if (reply->request->streams) fprintf(out, "\"index\": %zu, ", i);
    fprintf(out, "\"id\": \"%s\", \"type\": \"function\", \"function\": {\"name\": ", id);
    put_json_string(out, json_string_value(json_object_get(json_array_get(calls, i), "name")));
    char *arguments = json_dumps(json_object_get(json_array_get(calls, i), "arguments"), 0);
    if (!arguments) return false;
    fputs(", \"arguments\": ", out);
    put_json_string(out, arguments);
    fputs("}}", out);
    free(arguments);
  }
  fputs(count ? "]" : "", out);
  return true;
}

/* With the text from what has been sent up to `end`. */
static bool put_choice(FILE *out, api_reply *reply, size_t index, size_t end) {
  reply_choice *choice = &reply->choices[index];
  bool streams = reply->request->streams;
  fprintf(out, "{\"index\": %zu, ", index);
  if (is_chat(reply))
    fprintf(out, "\"%s\": {%s\"content\": ", streams ? "delta" : "message",
            !streams || choice->new_tokens == 1 ? "\"role\": \"assistant\", " : "");
  else
    fputs("\"text\": ", out);
  if (end == choice->sent && json_array_size(choice->calls))
    fputs("null", out);
  else
    put_json_bytes(out, text_of_memory(&choice->text).bytes + choice->sent, end - choice->sent);
  choice->sent = end;
  bool complete = put_calls(out, reply, choice->calls);
  fputs(is_chat(reply) ? "}, \"logprobs\": " : ", \"logprobs\": ", out);
  put_logs(out, reply, choice);
  if (choice->finish_reason)
    fprintf(out, ", \"finish_reason\": \"%s\"}", choice->finish_reason);
  else
    fputs(", \"finish_reason\": null}", out);
  return complete;
}

/* Up to the bracket of the choices. */
static void put_head(FILE *out, const api_reply *reply) {
  bool streams = reply->request->streams;
  fprintf(out, "%s{\"id\": \"%s-%s\", \"object\": \"%s\", \"created\": %lld, \"model\": ", streams ? "data: " : "",
          is_chat(reply) ? "chatcmpl" : "cmpl", reply->id,
          !is_chat(reply) ? "text_completion"
          : streams       ? "chat.completion.chunk"
                          : "chat.completion",
          reply->created);
  put_json_string(out, reply->request->model->name);
  fputs(", \"choices\": [", out);
}

/* Moves the calls out of the text that has not been sent. */
static bool take_calls(const api_reply *reply, reply_choice *choice) {
  memory_file rest = {0};
  if (open_memory(&rest))
    choice->calls = find_tool_calls(reply->request->model->tools, text_of_memory(&choice->text), choice->sent,
                                    reply->request->tool_names, rest.file);
  sn_text text = text_of_memory(&rest);
  bool complete = choice->calls && fseek(choice->text.file, (long)choice->sent, SEEK_SET) == 0 &&
                  fwrite(text.bytes, 1, text.size, choice->text.file) == text.size;
  close_memory(&rest);
  return complete;
}

static void add_text(const api_reply *reply, reply_choice *choice, const sn_request_event *event) {
  const served_model *model = reply->request->model;
  sn_text text = event->text, token = bytes_of(reply, event->token);
  size_t skipped =
      is_chat(reply) && event->new_tokens == 1 && text.size && has_silent_space(model->tokenizer, event->token);
  if (text.size) (void)fwrite(text.bytes + skipped, 1, text.size - skipped, choice->text.file);
  if (reply->request->tool_names && sn_tokenizer_is_special(model->tokenizer, event->token) &&
      is_tool_marker(model->tools, token))
    (void)fwrite(token.bytes, 1, token.size, choice->text.file);
}

bool add_event(api_reply *reply, size_t index, const sn_request_event *event, FILE *out) {
  const api_request *request = reply->request;
  reply_choice *choice = &reply->choices[index];
  choice->new_tokens = event->new_tokens;
  choice->reused_tokens = event->reused_tokens;
  add_text(reply, choice, event);
  if (log_columns(reply) && event->finish != SN_FINISH_END) log_token(reply, choice, event);
  if (event->finish && request->tool_names && !take_calls(reply, choice)) return false;
  if (event->finish)
    choice->finish_reason = event->finish == SN_FINISH_LENGTH ? "length"
                            : json_array_size(choice->calls)  ? "tool_calls"
                                                              : "stop";
  if (!request->streams) return !ferror(choice->text.file);
  sn_text text = text_of_memory(&choice->text);
  size_t end =
      request->tool_names && !event->finish ? size_before_calls(request->model->tools, text, choice->sent) : text.size;
  if (end == choice->sent && !event->finish && event->new_tokens > 1) return true;
  put_head(out, reply);
  bool complete = put_choice(out, reply, index, end);
  fputs(request->streams_usage ? "], \"usage\": null}\n\n" : "]}\n\n", out);
  return complete && !ferror(choice->text.file);
}

bool end_reply(api_reply *reply, FILE *out) {
  const api_request *request = reply->request;
  bool complete = true;
  if (!request->streams || request->streams_usage) {
    size_t written = 0, reused = 0;
    put_head(out, reply);
    for (size_t i = 0; i < reply->choice_count; i++) {
      written += reply->choices[i].new_tokens;
      reused += i % request->copies ? 0 : reply->choices[i].reused_tokens;
      if (request->streams) continue;
      fputs(i ? ", " : "", out);
      complete &= put_choice(out, reply, i, text_of_memory(&reply->choices[i].text).size);
    }
    fprintf(out,
            "], \"usage\": {\"prompt_tokens\": %zu, \"completion_tokens\": %zu, \"total_tokens\": %zu, "
            "\"prompt_tokens_details\": {\"cached_tokens\": %zu}}}\n%s",
            request->prompt_tokens, written, request->prompt_tokens + written, reused, request->streams ? "\n" : "");
  }
  if (request->streams) fputs("data: [DONE]\n\n", out);
  return complete;
}

static void put_base64(FILE *out, const unsigned char *bytes, size_t size) {
  fputc('"', out);
  for (size_t at = 0; at < size; at += 3) {
    unsigned long group = 0;
    for (size_t i = 0; i < 3; i++) group = group << 8 | (at + i < size ? bytes[at + i] : 0);
    for (size_t i = 0; i < 4; i++) fputc(at + i <= size ? DIGITS[group >> (18 - 6 * i) & 63] : '=', out);
  }
  fputc('"', out);
}

void put_embeddings(FILE *out, const api_request *request, const float *values) {
  size_t width = request->model->embedding_width;
  fputs("{\"object\": \"list\", \"data\": [", out);
  for (size_t row = 0; row < json_array_size(request->inputs); row++, values += width) {
    fprintf(out, "%s{\"object\": \"embedding\", \"index\": %zu, \"embedding\": ", row ? ", " : "", row);
    if (request->base64) put_base64(out, (const unsigned char *)values, width * sizeof *values);
    for (size_t i = 0; !request->base64 && i < width; i++) {
      fputs(i ? ", " : "[", out);
      put_json_number(out, values[i]);
    }
    fputs(request->base64 ? "}" : "]}", out);
  }
  fputs("], \"model\": ", out);
  put_json_string(out, request->model->name);
  fprintf(out, ", \"usage\": {\"prompt_tokens\": %zu, \"total_tokens\": %zu}}\n", request->prompt_tokens,
          request->prompt_tokens);
}

static void put_optional(FILE *out, const char *key, const char *text) {
  fprintf(out, ", \"%s\": ", key);
  if (text && *text)
    put_json_string(out, text);
  else
    fputs("null", out);
}

void put_api_error(FILE *out, const api_error *error) {
  fprintf(out, "{\"error\": {\"type\": \"%s\"",
          error->status >= 500   ? "server_error"
          : error->status == 429 ? "rate_limit_error"
                                 : "invalid_request_error");
  put_optional(out, "message", error->message);
  put_optional(out, "param", error->parameter);
  put_optional(out, "code", error->code);
  fputs("}}\n", out);
}

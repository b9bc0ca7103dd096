#include "serve/tool_calls.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>

struct tool_format {
  const char *opener; /* "" if calls stand bare at the start of the reply */
  const char *middle; /* between a name and its arguments; NULL if the name is in the JSON */
  const char *closer;
};

static const tool_format formats[] = {
    {"<tool_call>", NULL, "</tool_call>"}, /* Hermes, Qwen: <tool_call>{"name": ..., "arguments": {...}}</tool_call> */
    {"[TOOL_CALLS]", NULL, ""},            /* Mistral: [TOOL_CALLS][{"name": ..., "arguments": {...}}, ...] */
    {"[TOOL_CALLS]", "[ARGS]", ""},        /* later Mistrals: [TOOL_CALLS]name[ARGS]{...} */
    {"", NULL, ""},                        /* Llama 3: {"name": ..., "parameters": {...}} */
};

static bool has_at(sn_text text, size_t at, const char *word) {
  return strlen(word) <= text.size - at && memcmp(text.bytes + at, word, strlen(word)) == 0;
}

static size_t after_spaces(sn_text text, size_t at) {
  while (at < text.size && text.bytes[at] && strchr(" \t\r\n", text.bytes[at])) at++;
  return at;
}

static bool add_call(json_t *calls, const json_t *names, const char *name, size_t size, json_t *arguments) {
  return name && json_object_getn(names, name, size) && json_is_object(arguments) &&
         json_array_append_new(calls, json_pack("{s:s%, s:O}", "name", name, size, "arguments", arguments)) == 0;
}

static bool add_described_call(json_t *calls, const json_t *names, const json_t *call) {
  json_t *name = json_object_get(call, "name"), *arguments = json_object_get(call, "arguments");
  return add_call(calls, names, json_string_value(name), json_string_length(name),
                  arguments ? arguments : json_object_get(call, "parameters"));
}

/* Adds the calls that one opener at `at` begins, and returns where they end. 0 if they are not well formed. */
static size_t read_calls(const tool_format *format, sn_text text, size_t at, const json_t *names, json_t *calls) {
  enum { LONGEST_NAME = 256 };
  if (!has_at(text, at, format->opener)) return 0;
  size_t name = after_spaces(text, at + strlen(format->opener)), name_end = name, before = json_array_size(calls);
  for (; format->middle && !has_at(text, name_end, format->middle); name_end++)
    if (name_end == text.size || name_end - name > LONGEST_NAME) return 0;
  at = name_end + (format->middle ? strlen(format->middle) : 0);
  json_error_t error;
  json_t *json = json_loadb(text.bytes + at, text.size - at, JSON_DISABLE_EOF_CHECK, &error);
  bool sound = format->middle ? add_call(calls, names, text.bytes + name, name_end - name, json)
                              : json_array_size(json) || add_described_call(calls, names, json);
  for (size_t i = 0; sound && i < json_array_size(json); i++)
    sound = add_described_call(calls, names, json_array_get(json, i));
  json_decref(json);
  if (sound && has_at(text, at = after_spaces(text, at + (size_t)error.position), format->closer))
    return after_spaces(text, at + strlen(format->closer));
  while (json_array_size(calls) > before) json_array_remove(calls, before);
  return 0;
}

bool is_tool_marker(const tool_format *format, sn_text token) {
  const char *markers[] = {format->opener, format->middle, format->closer};
  for (size_t i = 0; i < COUNT(markers); i++)
    if (markers[i] && strlen(markers[i]) == token.size && has_at(token, 0, markers[i])) return true;
  return false;
}

size_t size_before_calls(const tool_format *format, sn_text reply, size_t known) {
  size_t opener = strlen(format->opener), at = after_spaces(reply, known);
  if (!opener) return known == 0 && (at == reply.size || has_at(reply, at, "{")) ? 0 : reply.size;
  for (; at < reply.size; at = after_spaces(reply, known = at + 1))
    if (memcmp(reply.bytes + at, format->opener, opener < reply.size - at ? opener : reply.size - at) == 0) break;
  return known;
}

json_t *find_tool_calls(const tool_format *format, sn_text reply, size_t known, const json_t *names, FILE *rest) {
  json_t *calls = json_array();
  char *text = calls ? malloc(reply.size + 1) : NULL;
  if (!text) {
    json_decref(calls);
    return NULL;
  }
  size_t size = 0, expected = known ? SIZE_MAX : 0; /* where a bare call may begin */
  for (size_t at = known; at < reply.size;) {
    size_t next = after_spaces(reply, at),
           end = *format->opener || at == expected ? read_calls(format, reply, next, names, calls) : 0;
    if (end) {
      at = expected = end + (!*format->opener && has_at(reply, end, ";"));
      continue;
    }
    /* What the model drafted while it was thinking is no call. */
    if (has_at(reply, next, "</think>") && json_array_size(calls)) {
      json_array_clear(calls);
      memcpy(text, reply.bytes + known, size = at - known);
    }
    for (next += next < reply.size; at < next;) text[size++] = reply.bytes[at++];
  }
  (void)fwrite(text, 1, size, rest);
  free(text);
  return calls;
}

static const tool_format *format_in(sn_text reply) {
  json_t *names = json_pack("{s:n}", "probe"), *calls = json_array();
  const tool_format *found = NULL;
  for (const tool_format *format = formats; !found && format < formats + COUNT(formats); format++) {
    const char *opener = strstr(reply.bytes, format->opener);
    if (opener && read_calls(format, reply, (size_t)(opener - reply.bytes), names, calls)) found = format;
  }
  json_decref(names);
  json_decref(calls);
  return found;
}

/* Has the template write a call, and tries to read it back. */
const tool_format *tool_format_of(const sn_chat_template *chat) {
  const sn_chat_options options = {
      .variables =
          "{\"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"probe\", \"description\": \"Probes.\", "
          "\"parameters\": {\"type\": \"object\", \"required\": [\"a\"], \"properties\": "
          "{\"a\": {\"type\": \"string\", \"description\": \"Any.\"}}}}}]}"};
  const sn_chat_message messages[] = {{"user", "Hello", NULL},
                                      {"assistant", "",
                                       "{\"tool_calls\": [{\"id\": \"probe0001\", \"type\": \"function\", "
                                       "\"function\": {\"name\": \"probe\", \"arguments\": {\"a\": \"b\"}}}]}"}};
  char *prompt = NULL, *whole = NULL;
  size_t size = 0, shared = 0;
  const tool_format *found = NULL;
  if (sn_chat_render(chat, messages, 1, &options, &prompt, NULL) == SN_OK && strstr(prompt, "probe") &&
      sn_chat_render(chat, messages, 2, &options, &whole, &size) == SN_OK) {
    while (shared < size && prompt[shared] == whole[shared]) shared++;
    /* A prompt that ends in <think> shares some letters with <tool_call>. */
    while (shared && prompt[shared] && !strchr(">] \n", whole[shared - 1])) shared--;
    found = format_in((sn_text){whole + shared, size - shared});
  }
  free(prompt);
  free(whole);
  return found;
}

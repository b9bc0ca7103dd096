/* From the messages and tools of OpenAI's API to those that chat templates expect, and through the template. */
#include "serve/request.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MESSAGES = 1 << 14 };

static void set_new(field_reader *r, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) != 0) refuse(r->error, 503, "", "out of memory");
}

/* Most templates take only a string, so parts are joined, a line each. */
static json_t *read_content(field_reader *r, bool is_optional) {
  json_t *given = take_field(r, "content");
  if (json_is_string(given)) return json_incref(given);
  if (given ? !json_is_array(given) : !is_optional) refuse_field(r, "content", "must be a string or a list of parts");
  char *text = NULL;
  size_t size = 0;
  FILE *all = open_memstream(&text, &size);
  for (size_t i = 0; all && i < json_array_size(given) && !r->error->status; i++) {
    field_reader part = inner_fields(r, json_array_get(given, i), "content[%zu]", i);
    take_only(&part, "type", "\"text\"");
    const json_t *words = take_field(&part, "text");
    if (!json_is_string(words)) refuse_field(&part, "text", "must be a string");
    if (!finish_fields(&part)) break;
    if (i) fputc('\n', all);
    (void)fwrite(json_string_value(words), 1, json_string_length(words), all);
  }
  json_t *content = all && fclose(all) == 0 ? json_stringn(text, size) : NULL;
  free(text);
  return content;
}

/* The API has a call's arguments as a string of JSON, and templates want the object. */
static json_t *read_call(field_reader *r) {
  const char *id = take_word(r, "id", NULL);
  take_only(r, "type", "\"function\"");
  take_field(r, "index"); /* which clients keep from a streamed reply */
  field_reader function = inner_fields(r, take_field(r, "function"), "function");
  const char *name = take_word(&function, "name", NULL), *text = take_word(&function, "arguments", "");
  take_field(&function, "parsed_arguments"); /* likewise */
  json_t *arguments = json_loads(*text ? text : "{}", JSON_ALLOW_NUL, NULL);
  if (!name) refuse_field(&function, "name", "is missing");
  if (!json_is_object(arguments)) refuse_field(&function, "arguments", "must be a string that holds a JSON object");
  finish_fields(&function);
  finish_fields(r);
  return json_pack("{s:s*, s:s, s:{s:s, s:o}}", "id", id, "type", "function", "function", "name", name, "arguments",
                   arguments);
}

static void read_calls(field_reader *r, json_t *message) {
  const json_t *given = take_list(r, "tool_calls");
  if (!json_array_size(given)) return;
  json_t *calls = json_array();
  for (size_t i = 0; i < json_array_size(given) && !r->error->status; i++) {
    field_reader call = inner_fields(r, json_array_get(given, i), "tool_calls[%zu]", i);
    if (json_array_append_new(calls, read_call(&call)) != 0) refuse(r->error, 503, "", "out of memory");
  }
  set_new(r, message, "tool_calls", calls);
}

/* As JSON, from malloc. */
static char *read_message(field_reader *r) {
  static const char *const passed_on[] = {"name", "tool_call_id", "reasoning_content"};
  const char *role = take_word(r, "role", "");
  if (strcmp(role, "developer") == 0) role = "system"; /* OpenAI's newer word, which few templates know */
  bool is_reply = strcmp(role, "assistant") == 0;
  if (!is_reply && strcmp(role, "system") != 0 && strcmp(role, "user") != 0 && strcmp(role, "tool") != 0)
    refuse_field(r, "role", "must be \"system\", \"developer\", \"user\", \"assistant\" or \"tool\"");
  json_t *message = json_object();
  set_new(r, message, "role", json_string(role));
  set_new(r, message, "content", read_content(r, is_reply));
  for (size_t i = 0; i < COUNT(passed_on); i++) {
    const char *word = take_word(r, passed_on[i], NULL);
    if (word) set_new(r, message, passed_on[i], json_string(word));
  }
  if (is_reply) read_calls(r, message);
  take_only(r, "annotations", "[]");
  char *text = finish_fields(r) ? json_dumps(message, 0) : NULL;
  json_decref(message);
  if (!text) refuse(r->error, 503, "", "out of memory");
  return text;
}

static void read_tools(api_request *q, field_reader *r, json_t *variables) {
  json_t *tools = take_list(r, "tools"), *choice = take_field(r, "tool_choice");
  const char *word = json_is_string(choice) ? json_string_value(choice) : choice ? "" : "auto";
  q->one_call = !take_flag(r, "parallel_tool_calls", true);
  if (strcmp(word, "auto") != 0 && strcmp(word, "none") != 0)
    refuse_field(r, "tool_choice", "is supported only as \"auto\" or \"none\"");
  if (!json_array_size(tools) || strcmp(word, "auto") != 0) return;
  if (!q->model->tools)
    refuse_field(r, "tools",
                 "is not supported for this model: its chat template has no tools, or writes their calls in "
                 "another notation than those of Hermes, Qwen, Mistral and Llama 3");
  set_new(r, variables, "tools", json_deep_copy(tools));
  q->tool_names = json_object();
  for (size_t i = 0; i < json_array_size(tools) && !r->error->status; i++) {
    field_reader tool = inner_fields(r, json_array_get(tools, i), "tools[%zu]", i);
    take_only(&tool, "type", "\"function\"");
    field_reader function = inner_fields(&tool, take_field(&tool, "function"), "function");
    const char *name = take_word(&function, "name", "");
    if (!*name) refuse_field(&function, "name", "is missing");
    take_only(&function, "strict", "false");
    set_new(r, q->tool_names, name, json_null());
  }
}

/* As JSON, from malloc. */
static char *read_variables(api_request *q, field_reader *r) {
  field_reader given = inner_fields(r, take_field(r, "chat_template_kwargs"), "chat_template_kwargs");
  if (json_object_get(given.object, "tools")) refuse_field(&given, "tools", "belongs at the top of the request");
  json_t *variables = json_is_object(given.object) ? json_incref(given.object) : json_object();
  read_tools(q, r, variables);
  char *text = r->error->status ? NULL : json_dumps(variables, 0);
  json_decref(variables);
  if (!text) refuse(r->error, 503, "", "out of memory");
  return text;
}

void read_conversation(api_request *request, field_reader *r) {
  const served_model *model = request->model;
  if (!model->chat)
    refuse(r->error, 400, "model", "%s; use /v1/completions, or start the server with --chat-template",
           model->why_no_chat);
  const json_t *given = take_list(r, "messages");
  size_t count = json_array_size(given);
  char *variables = read_variables(request, r);
  finish_fields(r);
  if (count == 0 || count > MOST_MESSAGES)
    refuse_field(r, "messages", "must be a list of 1 to %d messages", MOST_MESSAGES);
  sn_chat_message *messages = r->error->status ? NULL : calloc(count + 1, sizeof *messages);
  if (!messages) refuse(r->error, 503, "", "out of memory");
  for (size_t i = 0; messages && i < count && !r->error->status; i++) {
    field_reader message = inner_fields(r, json_array_get(given, i), "messages[%zu]", i);
    messages[i].fields = read_message(&message);
  }
  prompt_ids *prompt = &request->prompts[request->prompt_count++];
  if (!r->error->status &&
      sn_chat_encode(model->chat, model->tokenizer, messages, count, &(sn_chat_options){.variables = variables},
                     &prompt->ids, &prompt->count) != SN_OK)
    refuse_as_library(r->error, "messages");
  for (size_t i = 0; messages && i < count; i++) free((char *)messages[i].fields);
  free(messages);
  free(variables);
}

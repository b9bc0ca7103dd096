/* The variables that transformers gives a template, made from the caller's messages and JSON. */
#include "chat/template.h"
#include "common.h"

#ifdef SINTER_HAS_JANSSON
#include "text/json.h"

typedef struct {
  json_t *json;
  text_origin origin;
  value converted;
} conversion;

static value converted(machine *m, json_t *json, text_origin origin) {
  if (json_is_string(json))
    return of_string(jinja_from_utf8(m, (sn_text){json_string_value(json), json_string_length(json)}, origin, "JSON"));
  if (json_is_number(json)) return json_is_real(json) ? real(json_real_value(json)) : whole(json_integer_value(json));
  if (!json_is_array(json) && !json_is_object(json))
    return json_is_null(json) ? of_kind(NONE) : boolean(json_is_true(json));
  value all = jinja_collection(m, json_is_array(json) ? LIST : DICT);
  descend(m);
  for (size_t i = 0; i < json_array_size(json); i++)
    jinja_push(m, all.items, converted(m, json_array_get(json, i), origin));
  for (void *member = json_object_iter(json); member; member = json_object_iter_next(json, member)) {
    const char *key = json_object_iter_key(member);
    jinja_push(m, all.items, of_string(jinja_from_utf8(m, (sn_text){key, strlen(key)}, origin, "JSON")));
    jinja_push(m, all.items, converted(m, json_object_iter_value(member), origin));
  }
  ascend(m);
  return all;
}

static void convert(machine *m, void *context) {
  conversion *c = context;
  c->converted = converted(m, c->json, c->origin);
}

list chat_read_object(machine *m, const char *json, text_origin origin, const char *what) {
  conversion c = {parse_json_object(json, strlen(json), JSON_ALLOW_NUL, what), .origin = origin};
  if (!c.json)
    jinja_fail(m, sn_last_status() == SN_ERROR_MEMORY ? SN_ERROR_MEMORY : SN_ERROR_ARGUMENT, "%s", sn_last_error());
  /* Jansson's tree is not in the arena, so a failure must stop here on its way out. */
  jmp_buf outer;
  memcpy(outer, m->exit, sizeof outer);
  sn_status status = jinja_attempt(m, convert, &c);
  memcpy(m->exit, outer, sizeof outer);
  json_decref(c.json);
  if (status != SN_OK) jinja_fail(m, status, "%s: %s", what, sn_last_error());
  return *c.converted.items;
}

#else

list chat_read_object(machine *m, const char *json, text_origin origin, const char *what) {
  (void)json, (void)origin;
  not_supported(m, "%s: this build has no Jansson, and cannot read JSON", what);
}

#endif

static void set(machine *m, list *pairs, const char *name, value v) { jinja_store(m, pairs, jinja_ascii(m, name), v); }

static value *get(machine *m, const list *pairs, const char *name) {
  return jinja_look_up(m, pairs, jinja_ascii(m, name));
}

/* For values that are fresh from the caller, and so share no characters. Keys keep their origin. */
static void set_origin(value v, text_origin origin) {
  for (size_t i = 0; v.kind == STRING && i < v.text.size; i++)
    v.text.at[i] = (v.text.at[i] & CODE_BITS) | origin << ORIGIN_SHIFT;
  for (size_t i = v.kind == DICT; (v.kind == LIST || v.kind == DICT) && i < v.items->count; i += v.kind == DICT ? 2 : 1)
    set_origin(v.items->at[i], origin);
}

/* Some templates make a token of the role, as in '<|' + role + '|>', so the usual roles count as the template's text.
 */
static void settle_origins(machine *m, value message) {
  static const char *const roles[] = {"assistant", "system",   "developer", "user",
                                      "tool",      "function", "ipython",   "observation"};
  const value *role = get(m, message.items, "role");
  for (size_t i = 0; role && role->kind == STRING && i < sizeof roles / sizeof *roles; i++) {
    if (!spells(role->text, roles[i])) continue;
    if (i == 0) set_origin(message, FROM_MODEL);
    set_origin(*role, FROM_TEMPLATE);
  }
}

/* Templates differ in what they call the model's reasoning. */
static value with_reasoning(machine *m, value message) {
  const value *found = get(m, message.items, "reasoning_content");
  if (!found && !(found = get(m, message.items, "thinking")) && !(found = get(m, message.items, "reasoning")))
    return message;
  value both = jinja_collection(m, DICT);
  set(m, both.items, "thinking", *found);
  for (size_t i = 0; i < message.items->count; i += 2)
    jinja_store(m, both.items, message.items->at[i], message.items->at[i + 1]);
  set(m, both.items, "reasoning_content", *found);
  return both;
}

static value users_text(machine *m, const char *text, const char *what) {
  return of_string(jinja_from_utf8(m, (sn_text){text, strlen(text)}, FROM_USER, what));
}

static value message_value(machine *m, const sn_chat_message *given, size_t index) {
  value message = jinja_collection(m, DICT);
  weight_name what = name_of("messages[%zu]", index);
  if (given->role) set(m, message.items, "role", users_text(m, given->role, what.text));
  if (given->content) set(m, message.items, "content", users_text(m, given->content, what.text));
  list fields = given->fields ? chat_read_object(m, given->fields, FROM_USER, what.text) : (list){0};
  for (size_t i = 0; i < fields.count; i += 2)
    if (fields.at[i + 1].kind != NONE) jinja_store(m, message.items, fields.at[i], fields.at[i + 1]);
  settle_origins(m, message);
  return with_reasoning(m, message);
}

list chat_variables(machine *m, list constants, const sn_chat_message *messages, size_t count,
                    const sn_chat_options *options) {
  list all = {0}, given = options->variables ? chat_read_object(m, options->variables, FROM_USER, "variables") : all;
  if (get(m, &given, "messages") || get(m, &given, "add_generation_prompt"))
    mistake(m, "the variables cannot set messages or add_generation_prompt");
  for (size_t i = 0; i < constants.count; i++) jinja_push(m, &all, constants.at[i]);
  value conversation = jinja_collection(m, LIST);
  for (size_t i = 0; i < count; i++) jinja_push(m, conversation.items, message_value(m, &messages[i], i));
  set(m, &all, "messages", conversation);
  set(m, &all, "tools", of_kind(NONE));
  set(m, &all, "documents", of_kind(NONE));
  set(m, &all, "add_generation_prompt", boolean(!options->no_generation_prompt));
  for (size_t i = 0; i < given.count; i += 2) jinja_store(m, &all, given.at[i], given.at[i + 1]);
  return all;
}

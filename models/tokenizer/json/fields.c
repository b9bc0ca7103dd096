#include "tokenizer/json/fields.h"

#ifdef SINTER_HAS_JANSSON

json_t *member(const json_t *object, const char *key) {
  json_t *value = json_object_get(object, key);
  return json_is_null(value) ? NULL : value;
}

sn_text text_of(const json_t *value) {
  return json_is_string(value) ? (sn_text){json_string_value(value), json_string_length(value)} : LITERAL("");
}

int64_t whole_of(const json_t *value, int64_t most) {
  double number = json_is_number(value) ? json_number_value(value) : -1;
  return number >= 0 && number <= (double)most && number == (double)(int64_t)number ? (int64_t)number : -1;
}

static void expect(fields *from, bool holds, const char *key, const char *what) {
  if (!holds && from->status == SN_OK) from->status = damaged("the %s of %.40s is not %s", key, from->name, what);
}

bool flag_field(fields *from, const char *key, bool fallback) {
  const json_t *value = member(from->object, key);
  expect(from, !value || json_is_boolean(value), key, "true or false");
  return value ? json_is_true(value) : fallback;
}

sn_text text_field(fields *from, const char *key, const char *fallback) {
  const json_t *value = member(from->object, key);
  if (!value && fallback) return (sn_text){fallback, strlen(fallback)};
  expect(from, json_is_string(value), key, "a string");
  return text_of(value);
}

sn_text character_field(fields *from, const char *key) {
  sn_text text = text_field(from, key, NULL);
  expect(from, text.size && character_end(text, 0) == text.size, key, "one character");
  return text;
}

int64_t whole_field(fields *from, const char *key, int64_t fallback, int64_t most) {
  const json_t *value = member(from->object, key);
  int64_t number = value ? whole_of(value, most) : fallback;
  if (number < 0 && from->status == SN_OK)
    from->status = damaged("the %s of %.40s is not a whole number from 0 to %lld", key, from->name, (long long)most);
  return number < 0 ? 0 : number;
}

int choice_field(fields *from, const char *key, int fallback, const char *choices) {
  if (!member(from->object, key) && fallback >= 0) return fallback;
  sn_text text = text_field(from, key, NULL);
  for (int index = 0; *choices; index++) {
    size_t size = strcspn(choices, "|");
    if (same_text(text, (sn_text){choices, size})) return index;
    choices += size + (choices[size] == '|');
  }
  if (from->status == SN_OK)
    from->status = unsupported("the %s \"%.*s\" of %.40s is not supported", key, QUOTED(text), from->name);
  return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): Sequences nest, up to a limit */
static sn_status read_stage(tokenizer_object *self, const json_t *object, const char *key, const char *list_key,
                            stage_reader *read, int depth) {
  enum { MAX_DEPTH = 8 };
  fields stage = {object, text_of(member(object, "type")).bytes, SN_OK};
  if (!*stage.name) return damaged("a %s has no type", key);
  if (!is_named(&stage, "Sequence")) {
    TRY(read(self, &stage));
    return stage.status;
  }
  const json_t *list = member(object, list_key);
  if (!json_is_array(list)) return damaged("a Sequence has no list of %s", list_key);
  if (depth == MAX_DEPTH) return unsupported("its Sequences nest deeper than the limit of %d", MAX_DEPTH);
  for (size_t i = 0; i < json_array_size(list); i++)
    TRY(read_stage(self, json_array_get(list, i), key, list_key, read, depth + 1));
  return SN_OK;
}

sn_status read_stages(tokenizer_object *self, const json_t *file, const char *key, const char *list_key,
                      stage_reader *read) {
  return member(file, key) ? read_stage(self, member(file, key), key, list_key, read, 0) : SN_OK;
}

#endif

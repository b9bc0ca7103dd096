#include "config.h"

#include "files.h"

#include <inttypes.h>
#include <sinter/gguf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ABSENT, WHOLE, REAL, FLAG, TEXT, OTHER } value_kind;

typedef struct {
  value_kind kind;
  double number;
  const char *text;
} value;

#ifdef SINTER_HAS_JANSSON
#include "text/json.h"

static const json_t *locate(const config *c, const char *key) {
  const json_t *at = c->root;
  while (at && *key) {
    char part[64];
    size_t length = strcspn(key, ".");
    (void)snprintf(part, sizeof part, "%.*s", (int)length, key);
    bool is_index = part[0] >= '0' && part[0] <= '9';
    at = json_is_array(at) && is_index ? json_array_get(at, strtoul(part, NULL, 10)) : json_object_get(at, part);
    key += length + (key[length] == '.');
  }
  return at;
}

static const json_t *find(const config *c, const char *key) {
  const json_t *at = locate(c, key);
  return json_is_null(at) ? NULL : at;
}

bool config_is_null(const config *c, const char *key) {
  const json_t *at = locate(c, key);
  return json_is_null(at);
}

int64_t config_count(const config *c, const char *key) {
  const json_t *at = find(c, key);
  return json_is_array(at) ? (int64_t)json_array_size(at) : json_is_object(at) ? (int64_t)json_object_size(at) : -1;
}

const char *config_key_at(const config *c, const char *key, int64_t index) {
  json_t *object = (json_t *)find(c, key);
  void *entry = json_object_iter(object);
  for (; entry && index > 0; index--) entry = json_object_iter_next(object, entry);
  return entry ? json_object_iter_key(entry) : "";
}

static value value_of(const config *c, const char *key) {
  const json_t *at = find(c, key);
  if (json_is_number(at)) return (value){json_is_integer(at) ? WHOLE : REAL, json_number_value(at), NULL};
  if (json_is_boolean(at)) return (value){FLAG, json_is_true(at), NULL};
  return (value){json_is_string(at) ? TEXT : at ? OTHER : ABSENT, 0, json_string_value(at)};
}

/* `room` starts as zeros. What does not fit is left out. */
static void spell(const config *c, const char *key, char *room, size_t size) {
  (void)print_json(find(c, key), room, size - 1, JSON_ENCODE_ANY);
}

static void parse(config *c, const char *text, size_t size) {
  c->root = parse_json_object(text, size, JSON_REJECT_DUPLICATES, "it");
  if (!c->root) c->status = sn_fail(sn_last_status(), "%s: %s", c->name, sn_last_error());
}

static void release_root(config *c) { json_decref(c->root); }

void config_set(config *c, const char *key, const char *text) {
  if (c->status != SN_OK) return;
  if (!text) {
    json_object_del(c->root, key);
    return;
  }
  char *entry = formatted("{\"%s\": %s}", key, text);
  json_t *parsed = entry ? parse_json_object(entry, strlen(entry), 0, "a setting") : NULL;
  if (!parsed || json_object_update(c->root, parsed) != 0)
    c->status = sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", c->name);
  json_decref(parsed);
  free(entry);
}

char *config_print(config *c) {
  if (c->status != SN_OK) return NULL;
  size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(15), size = print_json(c->root, NULL, 0, flags);
  char *text = size ? calloc(size + 1, 1) : NULL;
  if (text && print_json(c->root, text, size, flags) == size) return text;
  free(text);
  c->status = sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", c->name);
  return NULL;
}

#else

/* No config is ever opened, so nothing is asked of one. */
static void parse(config *c, const char *text, size_t size) {
  (void)text, (void)size;
  c->status = sn_fail(SN_ERROR_UNSUPPORTED, "%s: reading it needs Jansson, which this build lacks", c->name);
}
static value value_of(const config *c, const char *key) { return (void)c, (void)key, (value){0}; }
static void spell(const config *c, const char *key, char *room, size_t size) {
  (void)c, (void)key, memset(room, 0, size);
}
bool config_is_null(const config *c, const char *key) { return (void)c, (void)key, false; }
int64_t config_count(const config *c, const char *key) { return (void)c, (void)key, -1; }
const char *config_key_at(const config *c, const char *key, int64_t index) {
  return (void)c, (void)key, (void)index, "";
}
static void release_root(config *c) { (void)c; }
void config_set(config *c, const char *key, const char *text) { (void)c, (void)key, (void)text; }
char *config_print(config *c) { return (void)c, NULL; }

#endif

config config_parse(const char *text, const char *name) {
  config c = {.name = formatted("%s", name)};
  if (c.name)
    parse(&c, text, strlen(text));
  else
    c.status = SN_ERROR_MEMORY;
  return c;
}

config config_load(const char *folder, const char *file) {
  config c = {.name = formatted("%s/%s", folder, file)};
  size_t size = 0;
  bool is_gguf = sn_is_gguf(folder);
  if (is_gguf) sn_fail(SN_ERROR_UNSUPPORTED, "%s: only language models and text encoders are read from GGUF", folder);
  char *text = c.name && !is_gguf ? read_whole_file(c.name, &size) : NULL;
  if (text)
    parse(&c, text, size);
  else
    c.status = sn_last_status();
  free(text);
  return c;
}

config config_load_list(const char *folder, const char *file, const char *key) {
  char *path = formatted("%s/%s", folder, file);
  size_t size = 0;
  char *list = path ? read_whole_file(path, &size) : NULL;
  char *text = list ? formatted("{\"%s\": %.*s}", key, (int)size, list) : NULL;
  config c = text ? config_parse(text, path) : (config){.status = sn_last_status()};
  free(text);
  free(list);
  free(path);
  return c;
}

sn_status config_finish(config *c) {
  sn_status status = c->status;
  config_close(c);
  return status;
}

void config_close(config *c) {
  release_root(c);
  free(c->name);
  *c = (config){0};
}

bool config_has(const config *c, const char *key) { return value_of(c, key).kind != ABSENT; }

const char *config_peek_text(const config *c, const char *key) { return value_of(c, key).text; }

void config_refuse(config *c, const char *key, sn_status status, const char *reason) {
  if (c->status != SN_OK) return;
  char spelled[200] = {0};
  if (config_has(c, key)) spell(c, key, spelled, sizeof spelled);
  c->status = sn_fail(status, "%s: \"%s\" is %s: %s", c->name, key, *spelled ? spelled : "missing", reason);
}

int64_t config_whole(config *c, const char *key, int64_t fallback, int64_t low, int64_t high) {
  value v = value_of(c, key);
  if (v.kind == ABSENT && fallback != REQUIRED) return fallback;
  if ((v.kind == WHOLE || v.kind == REAL) && v.number >= (double)low && v.number <= (double)high &&
      v.number == (double)(int64_t)v.number)
    return (int64_t)v.number;
  char reason[96];
  (void)snprintf(reason, sizeof reason, "expected a whole number from %" PRId64 " to %" PRId64, low, high);
  config_refuse(c, key, SN_ERROR_FILE, reason);
  return low;
}

double config_real(config *c, const char *key, double fallback, double low, double high) {
  value v = value_of(c, key);
  if (v.kind == ABSENT && fallback != REQUIRED) return fallback;
  if ((v.kind == WHOLE || v.kind == REAL) && v.number >= low && v.number <= high) return v.number;
  if (c->status != SN_OK) return low;
  config_refuse(c, key, SN_ERROR_FILE, "expected a number");
  sn_fail(c->status, "%s from %g to %g", sn_last_error(), low, high);
  return low;
}

bool config_flag(config *c, const char *key, bool fallback) {
  value v = value_of(c, key);
  if (v.kind != FLAG && v.kind != ABSENT) config_refuse(c, key, SN_ERROR_FILE, "expected true or false");
  return v.kind == FLAG ? v.number != 0 : fallback;
}

const char *config_text(config *c, const char *key, const char *fallback) {
  value v = value_of(c, key);
  if (v.kind == TEXT) return v.text;
  if (v.kind != ABSENT || !fallback) config_refuse(c, key, SN_ERROR_FILE, "expected a string");
  return fallback ? fallback : "";
}

int config_choice(config *c, const char *key, const char *fallback, const char *choices) {
  const char *text = config_text(c, key, fallback), *choice = choices;
  for (int index = 0; *choice; index++) {
    size_t length = strcspn(choice, "|");
    if (length == strlen(text) && strncmp(choice, text, length) == 0) return index;
    choice += length + (choice[length] == '|');
  }
  char reason[200];
  (void)snprintf(reason, sizeof reason, "that is not supported; the choices are %s", choices);
  config_refuse(c, key, SN_ERROR_UNSUPPORTED, reason);
  return 0;
}

void config_expect_flag(config *c, const char *key, bool expected) {
  if (config_flag(c, key, expected) != expected) config_refuse(c, key, SN_ERROR_UNSUPPORTED, "that is not supported");
}

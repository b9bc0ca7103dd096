#include "serve/request.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

bool refuse(api_error *error, int status, const char *parameter, const char *format, ...) {
  if (error->status) return false;
  error->status = status;
  (void)snprintf(error->parameter, sizeof error->parameter, "%s", parameter);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return false;
}

bool refuse_as_library(api_error *error, const char *parameter) {
  return refuse(error, sn_last_status() == SN_ERROR_MEMORY ? 503 : 400, parameter, "%s", sn_last_error());
}

bool refuse_field(field_reader *r, const char *key, const char *format, ...) {
  char name[sizeof r->error->parameter], reason[256];
  (void)snprintf(name, sizeof name, "%.48s%.47s", r->path, key);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  return refuse(r->error, 400, name, "'%s' %s", name, reason);
}

field_reader inner_fields(const field_reader *outer, json_t *object, const char *format, ...) {
  field_reader inner = *outer;
  char key[32];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(key, sizeof key, format, arguments);
  va_end(arguments);
  if (object && !json_is_object(object)) refuse_field(&inner, key, "must be an object");
  inner.object = object;
  (void)snprintf(inner.path, sizeof inner.path, "%.31s%s.", outer->path, key);
  return inner;
}

json_t *take_field(field_reader *r, const char *key) {
  json_t *found = json_object_get(r->object, key);
  if (!found) return NULL;
  if (json_array_append(r->taken, found) != 0) {
    refuse(r->error, 503, "", "out of memory");
    return NULL;
  }
  json_object_del(r->object, key);
  return json_is_null(found) ? NULL : found;
}

json_t *take_list(field_reader *r, const char *key) {
  json_t *found = take_field(r, key);
  return !found || json_is_array(found) || refuse_field(r, key, "must be a list") ? found : NULL;
}

const char *take_word(field_reader *r, const char *key, const char *fallback) {
  json_t *found = take_field(r, key);
  const char *word = json_string_value(found);
  if (word && strlen(word) == json_string_length(found)) return word;
  if (found) refuse_field(r, key, "must be a string, with no zero byte");
  return fallback;
}

bool take_flag(field_reader *r, const char *key, bool fallback) {
  json_t *found = take_field(r, key);
  if (found && !json_is_boolean(found)) refuse_field(r, key, "must be true or false");
  return found ? json_is_true(found) : fallback;
}

double take_real(field_reader *r, const char *key, double fallback, double low, double high) {
  json_t *found = take_field(r, key);
  double number = json_number_value(found);
  if (json_is_number(found) && number >= low && number <= high) return number;
  if (found) refuse_field(r, key, "must be a number from %g to %g", low, high);
  return fallback;
}

int64_t take_whole(field_reader *r, const char *key, int64_t fallback, int64_t low, int64_t high) {
  json_t *found = take_field(r, key);
  double real = json_real_value(found);
  bool is_round = json_is_real(found) && fabs(real) < 0x1p53 && real == floor(real);
  int64_t number = is_round ? (int64_t)real : json_integer_value(found);
  if ((is_round || json_is_integer(found)) && number >= low && number <= high) return number;
  if (found) refuse_field(r, key, "must be an integer from %" PRId64 " to %" PRId64, low, high);
  return fallback;
}

void take_only(field_reader *r, const char *key, const char *value) {
  json_t *found = take_field(r, key), *only = found ? json_loads(value, JSON_DECODE_ANY, NULL) : NULL;
  if (found && !json_equal(found, only)) refuse_field(r, key, "is supported only as %s", value);
  json_decref(only);
}

bool finish_fields(field_reader *r) {
  for (void *member = json_object_iter(r->object); member && !r->error->status;
       member = json_object_iter_next(r->object, member)) {
    json_t *left = json_object_iter_value(member);
    if (json_is_null(left)) continue;
    refuse_field(r, json_object_iter_key(member), "is not supported");
    r->error->code = "unsupported_parameter";
  }
  return !r->error->status;
}

#include "gguf/keys.h"

#include "common.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static weight_name full_key(const gguf_keys *k, const char *key) {
  return name_of("%s%s", key[0] == '.' ? k->architecture : "", key);
}

gguf_keys gguf_keys_of(const sn_gguf *file) {
  gguf_keys k = {file, "", SN_OK};
  k.architecture = gguf_text(&k, "general.architecture", "");
  return k;
}

const sn_gguf_value *gguf_key(const gguf_keys *k, const char *key) {
  return sn_gguf_value_of(k->file, full_key(k, key).text);
}

static weight_name spell(const sn_gguf_value *v) {
  if (!v) return name_of("missing");
  if (v->is_list) return name_of("a list of %zu", v->count);
  if (v->type == SN_GGUF_BOOL) return name_of("%s", v->numbers[0] != 0 ? "true" : "false");
  weight_name spelled = v->texts ? name_of("\"%.60s\"", v->texts[0].bytes) : name_of("%.10g", v->numbers[0]);
  for (char *at = spelled.text; *at; at++)
    if (*at < ' ' || *at > '~') *at = '?';
  return spelled;
}

void gguf_refuse(gguf_keys *k, const char *key, sn_status status, const char *reason) {
  if (k->status == SN_OK)
    k->status = sn_fail(status, "\"%s\" is %s: %s", full_key(k, key).text, spell(gguf_key(k, key)).text, reason);
}

/* NaN if it is anything but one number. */
static double number_of(const sn_gguf_value *v) {
  if (!v || !v->numbers || !v->count) return NAN;
  for (size_t i = 1; i < v->count; i++)
    if (v->numbers[i] != v->numbers[0]) return NAN;
  return v->numbers[0];
}

int64_t gguf_whole(gguf_keys *k, const char *key, int64_t fallback, int64_t low, int64_t high) {
  if (!gguf_key(k, key) && fallback != REQUIRED) return fallback;
  double number = number_of(gguf_key(k, key));
  if (number >= (double)low && number <= (double)high && number == floor(number)) return (int64_t)number;
  gguf_refuse(k, key, SN_ERROR_FILE, name_of("expected one whole number from %" PRId64 " to %" PRId64, low, high).text);
  return low;
}

double gguf_real(gguf_keys *k, const char *key, double fallback, double low, double high) {
  if (!gguf_key(k, key) && fallback != REQUIRED) return fallback;
  double number = number_of(gguf_key(k, key));
  if (number >= low && number <= high) return number;
  gguf_refuse(k, key, SN_ERROR_FILE, name_of("expected one number from %g to %g", low, high).text);
  return low;
}

bool gguf_flag(gguf_keys *k, const char *key, bool fallback) {
  const sn_gguf_value *v = gguf_key(k, key);
  if (v && v->type == SN_GGUF_BOOL && !v->is_list) return v->numbers[0] != 0;
  if (v) gguf_refuse(k, key, SN_ERROR_FILE, "expected true or false");
  return fallback;
}

const char *gguf_text(gguf_keys *k, const char *key, const char *fallback) {
  const sn_gguf_value *v = gguf_key(k, key);
  if (v && v->texts && !v->is_list) return v->texts[0].bytes;
  if (v || !fallback) gguf_refuse(k, key, SN_ERROR_FILE, "expected a text");
  return fallback ? fallback : "";
}

const sn_gguf_value *gguf_list(gguf_keys *k, const char *key, bool of_texts, size_t least, bool required) {
  const sn_gguf_value *v = gguf_key(k, key);
  if (v && v->is_list && (v->type == SN_GGUF_TEXT) == of_texts && v->count >= least) return v;
  if (v || required)
    gguf_refuse(k, key, SN_ERROR_FILE,
                name_of("expected a list of at least %zu %s", least, of_texts ? "texts" : "numbers").text);
  return NULL;
}

void gguf_expect(gguf_keys *k, const char *key, double expected) {
  if (gguf_key(k, key) && number_of(gguf_key(k, key)) != expected)
    gguf_refuse(k, key, SN_ERROR_UNSUPPORTED, "that is not supported");
}

bool gguf_is_among(const char *text, const char *names) {
  for (size_t length; *names; names += length + (names[length] == ' '))
    if (length = strcspn(names, " "), strncmp(names, text, length) == 0 && !text[length]) return true;
  return false;
}

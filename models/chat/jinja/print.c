/* Values as text, in the forms of Python's str, repr and json.dumps. An escape has the origin of what it stands for. */
#include "chat/jinja/value.h"
#include "text/plain_locale.h"

#include <inttypes.h>
#include <stdlib.h>

static void append_formatted(machine *m, string *to, letter origin, const char *format, ...) SN_PRINTF(4, 5);
static void append_formatted(machine *m, string *to, letter origin, const char *format, ...) {
  char text[48];
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format, arguments);
  va_end(arguments);
  spend(m, 16);
  jinja_append_ascii(m, to, text, origin);
}

/* With the fewest digits that give the number back. */
static void append_real(machine *m, string *to, double number) {
  char text[48];
  int decimals = 0;
  locale_t before = plain_locale_begin();
  for (; snprintf(text, sizeof text, "%.*e", decimals, number) > 0 && strtod(text, NULL) != number;) decimals++;
  plain_locale_end(before);
  spend(m, 32 * (size_t)decimals);
  int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
  if (exponent < -4 || exponent >= 16)
    append_formatted(m, to, 0, "%.*e", decimals, number);
  else
    append_formatted(m, to, 0, "%.*f", decimals > exponent ? decimals - exponent : 1, number);
}

static void append_number(machine *m, string *to, value v) {
  if (v.kind == REAL)
    append_real(m, to, v.real);
  else
    append_formatted(m, to, 0, "%" PRId64, v.whole);
}

/* Appends \n or the like if the character is among `set`. */
static bool append_short_escape(machine *m, string *to, letter c, const char *set) {
  static const char meant[] = "\n\r\t\b\f\\'\"", written[] = "nrtbf\\'\"";
  int32_t code = (int32_t)(c & CODE_BITS);
  if (!is_one_of(code, set)) return false;
  jinja_append_ascii(m, to, (char[]){'\\', written[strchr(meant, code) - meant], 0}, c & ORIGIN_BITS);
  return true;
}

static void append_string_repr(machine *m, string *to, string s) {
  bool has_single = false, has_double = false;
  for (size_t i = 0; i < s.size; i++) {
    has_single |= code_at(s, i) == '\'';
    has_double |= code_at(s, i) == '"';
  }
  letter quote = has_single && !has_double ? '"' : '\'';
  jinja_append_letter(m, to, quote);
  for (size_t i = 0; i < s.size; i++) {
    int32_t code = code_at(s, i);
    if (append_short_escape(m, to, s.at[i], quote == '"' ? "\n\r\t\\" : "\n\r\t\\'")) continue;
    if (code >= 0x80 && require_unicode("printing a list or a dict") != SN_OK) not_supported(m, "%s", sn_last_error());
    if (is_printable(code))
      jinja_append_letter(m, to, s.at[i]);
    else
      append_formatted(m, to, s.at[i] & ORIGIN_BITS,
                       code < 0x100     ? "\\x%02x"
                       : code < 0x10000 ? "\\u%04x"
                                        : "\\U%08x",
                       (unsigned)code);
  }
  jinja_append_letter(m, to, quote);
}

void jinja_append_repr(machine *m, string *to, value v) {
  switch (v.kind) {
  case UNDEFINED: jinja_append_ascii(m, to, "Undefined", 0); return;
  case NONE: jinja_append_ascii(m, to, "None", 0); return;
  case BOOLEAN: jinja_append_ascii(m, to, v.whole ? "True" : "False", 0); return;
  case WHOLE:
  case REAL: append_number(m, to, v); return;
  case STRING:
    jinja_append_ascii(m, to, v.safe ? "Markup(" : "", 0);
    append_string_repr(m, to, v.text);
    jinja_append_ascii(m, to, v.safe ? ")" : "", 0);
    return;
  case LIST:
  case TUPLE:
  case DICT: break;
  default: jinja_misuse(m, "print", v);
  }
  descend(m);
  jinja_append_letter(m, to, v.kind == LIST ? '[' : v.kind == DICT ? '{' : '(');
  for (size_t i = 0; i < v.items->count; i++) {
    if (i) jinja_append_ascii(m, to, v.kind == DICT && i % 2 ? ": " : ", ", 0);
    jinja_append_repr(m, to, v.items->at[i]);
  }
  jinja_append_ascii(m, to, v.kind == LIST ? "]" : v.kind == DICT ? "}" : v.items->count == 1 ? ",)" : ")", 0);
  ascend(m);
}

string jinja_str(machine *m, value v) {
  string text = {0};
  if (v.kind == STRING) return v.text;
  if (v.kind != UNDEFINED) jinja_append_repr(m, &text, v);
  return text;
}

value jinja_escape(machine *m, value v) {
  static const char meant[] = "&<>'\"", *const written[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  if (v.safe) return v;
  string s = jinja_str(m, v), out = {0};
  for (size_t i = 0; i < s.size; i++) {
    if (is_one_of(code_at(s, i), meant))
      jinja_append_ascii(m, &out, written[strchr(meant, code_at(s, i)) - meant], s.at[i] & ORIGIN_BITS);
    else
      jinja_append_letter(m, &out, s.at[i]);
  }
  return (value){STRING, true, .text = out};
}

static void append_json_string(machine *m, string *to, string s, bool ascii) {
  jinja_append_letter(m, to, '"');
  for (size_t i = 0; i < s.size; i++) {
    unsigned code = s.at[i] & CODE_BITS, origin = s.at[i] & ORIGIN_BITS;
    if (append_short_escape(m, to, s.at[i], "\n\r\t\b\f\\\"")) continue;
    if (code >= ' ' && (code <= '~' || !ascii))
      jinja_append_letter(m, to, s.at[i]);
    else if (code < 0x10000)
      append_formatted(m, to, origin, "\\u%04x", code);
    else
      append_formatted(m, to, origin, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10), 0xdc00 + (code & 0x3ff));
  }
  jinja_append_letter(m, to, '"');
}

static void begin_json_line(machine *m, string *to, const json_style *style, int level) {
  if (!style->indented) return;
  jinja_append_letter(m, to, '\n');
  spend(m, (size_t)level);
  while (level--) jinja_append(m, to, style->indent);
}

static void append_json_key(machine *m, string *to, value key, const json_style *style) {
  string text = key.kind == STRING ? key.text : (string){0};
  if (key.kind > STRING) jinja_misuse(m, "make a key of JSON of", key);
  if (key.kind != STRING) jinja_append_json(m, &text, key, style, 0);
  append_json_string(m, to, text, style->ascii);
  jinja_append(m, to, style->after_key);
}

void jinja_append_json(machine *m, string *to, value v, const json_style *style, int level) {
  switch (v.kind) {
  case NONE: jinja_append_ascii(m, to, "null", 0); return;
  case BOOLEAN: jinja_append_ascii(m, to, v.whole ? "true" : "false", 0); return;
  case WHOLE:
  case REAL: append_number(m, to, v); return;
  case STRING: append_json_string(m, to, v.text, style->ascii); return;
  case LIST:
  case TUPLE:
  case DICT: break;
  default: jinja_misuse(m, "make JSON of", v);
  }
  list items = *v.items;
  if (v.kind == DICT && style->sorted) {
    items = (list){0};
    for (size_t i = 0; i < v.items->count; i++) jinja_push(m, &items, v.items->at[i]);
    jinja_sort_pairs(m, &items, false);
  }
  descend(m);
  jinja_append_letter(m, to, v.kind == DICT ? '{' : '[');
  for (size_t i = 0; i < items.count; i++) {
    if (i) jinja_append(m, to, style->after_item);
    begin_json_line(m, to, style, level + 1);
    if (v.kind == DICT) append_json_key(m, to, items.at[i++], style);
    jinja_append_json(m, to, items.at[i], style, level + 1);
  }
  if (items.count) begin_json_line(m, to, style, level);
  jinja_append_letter(m, to, v.kind == DICT ? '}' : ']');
  ascend(m);
}

/* The filters: Jinja's common ones, and transformers' own tojson. */
#include "chat/jinja/builtins.h"
#include "text/plain_locale.h"

#include <math.h>
#include <stdlib.h>

static value length(machine *m, const call *c) { return whole((int64_t)jinja_length(m, c->self)); }

static value as_string(machine *m, const call *c) {
  return (value){STRING, c->variant || c->self.safe, .text = jinja_str(m, c->self)};
}

static value escape(machine *m, const call *c) { return jinja_escape(m, c->self); }

static value with_default(machine *m, const call *c) {
  if (c->self.kind != UNDEFINED && (!jinja_is_true(c->at[1]) || jinja_is_true(c->self))) return c->self;
  return c->at[0].kind == ABSENT ? jinja_ascii(m, "") : c->at[0];
}

static value holding(machine *m, value_kind kind, list items) {
  value made = jinja_collection(m, kind);
  *made.items = items;
  return made;
}

static value as_list(machine *m, const call *c) { return holding(m, LIST, jinja_iterate(m, c->self)); }

static value items(machine *m, const call *c) {
  return c->self.kind == UNDEFINED ? jinja_collection(m, GENERATOR) : jinja_pairs_of(m, c->self, GENERATOR);
}

static value end_item(machine *m, const call *c) {
  bool is_last = c->variant;
  if (is_last && c->self.kind == GENERATOR) jinja_misuse(m, "take the last of", c->self);
  list all = jinja_iterate(m, c->self);
  if (!all.count) return of_kind(UNDEFINED);
  if (c->self.kind == GENERATOR) *c->self.items = (list){all.at + 1, all.count - 1, 0};
  return all.at[is_last ? all.count - 1 : 0];
}

static value reverse(machine *m, const call *c) {
  const value backwards[] = {of_kind(NONE), of_kind(NONE), whole(-1)};
  if (c->self.kind == STRING) return jinja_slice(m, c->self, backwards);
  value all = jinja_slice(m, as_list(m, c), backwards);
  all.kind = c->self.kind == GENERATOR ? LIST : GENERATOR;
  return all;
}

/* Follows a path such as "function.name" or "calls.0". Without a path it gives the value itself. */
static value follow(machine *m, value v, value path) {
  if (path.kind != STRING) return is_given(path) ? jinja_item(m, v, path) : v;
  spend(m, path.text.size);
  for (size_t begin = 0, end; begin <= path.text.size; begin = end + 1) {
    int64_t index = 0;
    for (end = begin; end < path.text.size && code_at(path.text, end) != '.'; end++) {
      int32_t code = code_at(path.text, end);
      index = index >= 0 && index < INT32_MAX && is_digit(code) ? 10 * index + code - '0' : -1;
    }
    v = jinja_item(m, v, index >= 0 && end > begin ? whole(index) : of_string(part(path.text, begin, end)));
  }
  return v;
}

static value join(machine *m, const call *c) {
  list all = jinja_iterate(m, c->self);
  string out = {0}, between = c->at[0].kind == ABSENT ? out : jinja_str(m, c->at[0]);
  spend(m, all.count);
  for (size_t i = 0; i < all.count; i++) {
    if (i) jinja_append(m, &out, between);
    jinja_append(m, &out, jinja_str(m, follow(m, all.at[i], c->at[1])));
  }
  return of_string(out);
}

static value sum(machine *m, const call *c) {
  list all = jinja_iterate(m, c->self);
  value total = c->at[1].kind == ABSENT ? whole(0) : c->at[1];
  spend(m, all.count);
  for (size_t i = 0; i < all.count; i++) total = jinja_calculate(m, '+', total, follow(m, all.at[i], c->at[0]));
  return total;
}

/* The arguments after the first `count`, for a filter or a test that another filter calls. */
static argument_set rest_of(const call *c, size_t count) {
  return (argument_set){{c->all.positional.at + count, c->all.positional.count - count, 0}, c->all.keywords};
}

/* These filters take none, and any other false value, for an empty list. */
static list items_if_any(machine *m, value v) { return jinja_is_true(v) ? jinja_iterate(m, v) : (list){0}; }

static value map_attribute(machine *m, const call *c) {
  if (c->at[0].kind == ABSENT) mistake(m, "map needs a filter or an attribute");
  value found = follow(m, c->self, c->at[0]);
  return found.kind == UNDEFINED && is_given(c->at[1]) ? c->at[1] : found;
}

static value map(machine *m, const call *c) {
  static const builtin by_attribute = {"map", "attribute default", map_attribute, 0};
  list all = items_if_any(m, c->self), mapped = {0};
  bool is_named = c->all.positional.count > 0;
  const builtin *entry =
      is_named ? jinja_need_builtin(m, jinja_filters, jinja_need_string(m, c->all.positional.at[0]), "filter")
               : &by_attribute;
  descend(m);
  for (size_t i = 0; i < all.count; i++)
    jinja_push(m, &mapped, jinja_call_builtin(m, entry, all.at[i], is_named ? rest_of(c, 1) : c->all));
  ascend(m);
  return holding(m, GENERATOR, mapped);
}

enum { REJECTS = 1, BY_ATTRIBUTE = 2 };

static value choose(machine *m, const call *c) {
  list all = items_if_any(m, c->self), given = c->all.positional, kept = {0};
  size_t used = c->variant & BY_ATTRIBUTE ? 1 : 0;
  if (given.count < used) mistake(m, "selectattr and rejectattr need an attribute");
  const builtin *test =
      given.count > used ? jinja_need_builtin(m, jinja_tests, jinja_need_string(m, given.at[used]), "test") : NULL;
  spend(m, all.count);
  for (size_t i = 0; i < all.count; i++) {
    value v = used ? follow(m, all.at[i], given.at[0]) : all.at[i];
    if (test) v = jinja_call_builtin(m, test, v, rest_of(c, used + 1));
    if (jinja_is_true(v) != (c->variant & REJECTS)) jinja_push(m, &kept, all.at[i]);
  }
  return holding(m, GENERATOR, kept);
}

/* Each item after the key by which it is compared. */
static list keyed(machine *m, value collection, value case_sensitive, value path) {
  list all = jinja_iterate(m, collection), pairs = {0};
  for (size_t i = 0; i < all.count; i++) {
    value key = follow(m, all.at[i], path);
    if (key.kind == STRING && !jinja_is_true(case_sensitive))
      key = jinja_change_case(m, &(call){key, .variant = LOWER_CASE});
    jinja_push(m, &pairs, key);
    jinja_push(m, &pairs, all.at[i]);
  }
  return pairs;
}

static value without_keys(machine *m, value_kind kind, list pairs) {
  list all = {0};
  for (size_t i = 1; i < pairs.count; i += 2) jinja_push(m, &all, pairs.at[i]);
  return holding(m, kind, all);
}

static value sort(machine *m, const call *c) {
  if (c->at[2].kind == STRING && jinja_contains(m, c->at[2], jinja_ascii(m, ",")))
    not_supported(m, "sorting by several attributes is not supported");
  list pairs = keyed(m, c->self, c->at[1], c->at[2]);
  /* Jinja wraps each key in a list, so keys that are equal need have no order. */
  for (size_t i = 0; i < pairs.count; i += 2) pairs.at[i] = jinja_pair(m, pairs.at[i], of_kind(NONE));
  jinja_sort_pairs(m, &pairs, jinja_is_true(c->at[0]));
  return without_keys(m, LIST, pairs);
}

static value sort_dict(machine *m, const call *c) {
  bool by_value = c->at[1].kind != ABSENT && !spells(jinja_need_string(m, c->at[1]), "key");
  if (by_value && !spells(c->at[1].text, "value")) mistake(m, "dictsort sorts by \"key\" or \"value\"");
  list pairs = keyed(m, jinja_pairs_of(m, c->self, LIST), c->at[0], whole(by_value));
  jinja_sort_pairs(m, &pairs, jinja_is_true(c->at[2]));
  return without_keys(m, LIST, pairs);
}

static value extreme(machine *m, const call *c) {
  list pairs = keyed(m, c->self, c->at[0], c->at[1]);
  size_t best = 0;
  for (size_t i = 2; i < pairs.count; i += 2)
    if (jinja_compare(m, (comparison)c->variant, pairs.at[i], pairs.at[best])) best = i;
  return pairs.count ? pairs.at[best + 1] : of_kind(UNDEFINED);
}

static value unique(machine *m, const call *c) {
  list pairs = keyed(m, c->self, c->at[0], c->at[1]), kept = {0};
  for (size_t i = 0; i < pairs.count; i += 2)
    if (!jinja_look_up(m, &kept, pairs.at[i])) jinja_store(m, &kept, pairs.at[i], pairs.at[i + 1]);
  return without_keys(m, GENERATOR, kept);
}

/* A width is a number of spaces, or the text itself. */
static string indentation(machine *m, value width) {
  return width.kind == STRING ? width.text : jinja_calculate(m, '*', jinja_ascii(m, " "), width).text;
}

static value indent(machine *m, const call *c) {
  string margin = indentation(m, c->at[0].kind == ABSENT ? whole(4) : c->at[0]), out = {0};
  call ended = {.self = of_string(jinja_need_string(m, c->self))};
  jinja_append_letter(m, &ended.self.text, '\n');
  const list *lines = jinja_split_lines(m, &ended).items;
  for (size_t i = 0; i < lines->count; i++) {
    if (i) jinja_append_letter(m, &out, '\n');
    if (i ? lines->at[i].text.size || jinja_is_true(c->at[2]) : jinja_is_true(c->at[1])) jinja_append(m, &out, margin);
    jinja_append(m, &out, lines->at[i].text);
  }
  return (value){STRING, c->self.safe, .text = out};
}

static value to_json(machine *m, const call *c) {
  json_style style = {jinja_is_true(c->at[0]), jinja_is_true(c->at[3]), is_given(c->at[1]), .indent = {0}};
  if (style.indented) style.indent = indentation(m, c->at[1]);
  value usual = jinja_pair(m, jinja_ascii(m, style.indented ? "," : ", "), jinja_ascii(m, ": "));
  list separators = jinja_iterate(m, is_given(c->at[2]) ? c->at[2] : usual);
  if (separators.count != 2) mistake(m, "tojson takes two separators");
  style.after_item = jinja_need_string(m, separators.at[0]);
  style.after_key = jinja_need_string(m, separators.at[1]);
  string out = {0};
  jinja_append_json(m, &out, c->self, &style, 0);
  return of_string(out);
}

static value format(machine *m, const call *c) {
  if (c->all.keywords.count) not_supported(m, "the filter 'format' is not supported with named arguments");
  return jinja_calculate(m, '%', as_string(m, c), holding(m, TUPLE, c->all.positional));
}

/* NONE unless it is a number in decimal digits. */
static value number_in(machine *m, value v) {
  sn_text text = jinja_to_utf8(m, jinja_strip(m, &(call){v, .variant = LEFT_SIDE | RIGHT_SIDE}).text, NULL);
  if (!text.size || strspn(text.bytes, "0123456789+-.eE") < text.size) return of_kind(NONE);
  char *whole_end, *real_end;
  spend(m, text.size);
  locale_t before = plain_locale_begin();
  long long integer = strtoll(text.bytes, &whole_end, 10);
  double number = strtod(text.bytes, &real_end);
  plain_locale_end(before);
  if (!isfinite(number)) not_supported(m, "a float is not finite");
  return !*whole_end && fabs(number) < 0x1p63 ? whole(integer) : !*real_end ? real(number) : of_kind(NONE);
}

static value as_number(machine *m, const call *c) {
  if (c->self.kind == UNDEFINED) jinja_misuse(m, "make a number of", c->self);
  value v = c->self.kind == STRING ? number_in(m, c->self) : c->self;
  if (!is_numeric(v) && c->at[0].kind != ABSENT) return c->at[0];
  if (!is_numeric(v)) v = whole(0);
  if (c->variant == REAL) return real(real_of(v));
  if (v.kind == REAL && fabs(v.real) >= 0x1p63) not_supported(m, "an integer needs more than 64 bits");
  return whole(v.kind == REAL ? (int64_t)v.real : v.whole);
}

static value absolute(machine *m, const call *c) {
  if (!is_numeric(c->self)) jinja_misuse(m, "take the absolute value of", c->self);
  return jinja_calculate(m, '*', c->self, whole(signbit(real_of(c->self)) ? -1 : 1));
}

const builtin jinja_filters[] = {{"abs", "", absolute, 0},
                                 {"capitalize", "", jinja_change_case, CAPITALIZED},
                                 {"count", "", length, 0},
                                 {"d", "default_value boolean", with_default, 0},
                                 {"default", "default_value boolean", with_default, 0},
                                 {"dictsort", "case_sensitive by reverse", sort_dict, 0},
                                 {"e", "", escape, 0},
                                 {"escape", "", escape, 0},
                                 {"first", "", end_item, 0},
                                 {"float", "default", as_number, REAL},
                                 {"format", NULL, format, 0},
                                 {"indent", "width first blank", indent, 0},
                                 {"int", "default", as_number, WHOLE},
                                 {"items", "", items, 0},
                                 {"join", "d attribute", join, 0},
                                 {"last", "", end_item, 1},
                                 {"length", "", length, 0},
                                 {"list", "", as_list, 0},
                                 {"lower", "", jinja_change_case, LOWER_CASE},
                                 {"map", NULL, map, 0},
                                 {"max", "case_sensitive attribute", extreme, IS_GREATER},
                                 {"min", "case_sensitive attribute", extreme, IS_LESS},
                                 {"reject", NULL, choose, REJECTS},
                                 {"rejectattr", NULL, choose, REJECTS | BY_ATTRIBUTE},
                                 {"replace", "old new count", jinja_replace, 1},
                                 {"reverse", "", reverse, 0},
                                 {"safe", "", as_string, 1},
                                 {"select", NULL, choose, 0},
                                 {"selectattr", NULL, choose, BY_ATTRIBUTE},
                                 {"sort", "reverse case_sensitive attribute", sort, 0},
                                 {"string", "", as_string, 0},
                                 {"sum", "attribute start", sum, 0},
                                 {"title", "", jinja_change_case, TITLE_FILTER_CASE},
                                 {"tojson", "ensure_ascii indent separators sort_keys", to_json, 0},
                                 {"trim", "chars", jinja_strip, LEFT_SIDE | RIGHT_SIDE},
                                 {"unique", "case_sensitive attribute", unique, 0},
                                 {"upper", "", jinja_change_case, UPPER_CASE},
                                 {0}};

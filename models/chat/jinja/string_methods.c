/* The methods of Python's strings. */
#include "chat/jinja/builtins.h"

static value like(value original, string text) { return (value){STRING, original.safe, .text = text}; }

/* What a method puts into a safe string gets HTML's escapes. */
static string insertion(machine *m, value into, value v) {
  return into.safe ? jinja_escape(m, v).text : jinja_str(m, v);
}

static bool is_stripped(machine *m, string s, size_t index, value set) {
  spend(m, 1);
  if (!is_given(set)) return is_blank(code_at(s, index));
  return jinja_find(m, jinja_need_string(m, set), part(s, index, index + 1), 0) != SIZE_MAX;
}

value jinja_strip(machine *m, const call *c) {
  string s = jinja_str(m, c->self);
  size_t begin = 0, end = s.size;
  while ((c->variant & LEFT_SIDE) && begin < end && is_stripped(m, s, begin, c->at[0])) begin++;
  while ((c->variant & RIGHT_SIDE) && begin < end && is_stripped(m, s, end - 1, c->at[0])) end--;
  return like(c->self, part(s, begin, end));
}

static bool has_case(int32_t code) { return code >= 0 && simple_upper(code) != simple_lower(code); }

static bool becomes_upper(letter_case wanted, string s, size_t index) {
  int32_t before = code_at(s, index - 1);
  switch (wanted) {
  case CAPITALIZED: return index == 0;
  case TITLE_CASE: return !has_case(before);
  case TITLE_FILTER_CASE: return index == 0 || is_blank(before) || is_one_of(before, "-({[<");
  default: return wanted == UPPER_CASE;
  }
}

value jinja_change_case(machine *m, const call *c) {
  enum { SHARP_S = 0xdf, CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
  string s = jinja_str(m, c->self), out = {0};
  for (size_t i = 0; i < s.size; i++) {
    int32_t code = code_at(s, i);
    letter origin = s.at[i] & ORIGIN_BITS;
    if (code >= 0x80 && require_unicode("changing case") != SN_OK) not_supported(m, "%s", sn_last_error());
    bool upper = becomes_upper((letter_case)c->variant, s, i);
    if (upper && code == SHARP_S) {
      jinja_append_ascii(m, &out, c->variant == CAPITALIZED || c->variant == TITLE_CASE ? "Ss" : "SS", origin);
      continue;
    }
    bool is_final = code == CAPITAL_SIGMA && has_case(code_at(s, i - 1)) && !has_case(code_at(s, i + 1));
    jinja_append_letter(m, &out,
                        origin | (letter)(upper      ? simple_upper(code)
                                          : is_final ? FINAL_SIGMA
                                                     : simple_lower(code)));
    if (!upper && code == CAPITAL_I_WITH_DOT) jinja_append_letter(m, &out, origin | DOT_ABOVE);
  }
  return like(c->self, out);
}

/* A count that is absent or negative is no limit. */
static size_t limit_of(machine *m, value count) {
  return is_given(count) && jinja_need_whole(m, count) >= 0 ? (size_t)count.whole : SIZE_MAX;
}

value jinja_replace(machine *m, const call *c) {
  bool is_filter = c->variant;
  value self = is_filter ? of_string(jinja_str(m, c->self)) : c->self;
  string s = self.text, out = {0}, old = is_filter ? jinja_str(m, c->at[0]) : jinja_need_string(m, c->at[0]);
  if (!is_filter) jinja_need_string(m, c->at[1]);
  string fresh = insertion(m, self, c->at[1]);
  size_t done = 0;
  for (size_t left = limit_of(m, c->at[2]), from = 0, at; left && (at = jinja_find(m, s, old, from)) != SIZE_MAX;
       left--) {
    jinja_append(m, &out, part(s, done, at));
    jinja_append(m, &out, fresh);
    done = at + old.size;
    from = done + !old.size;
  }
  jinja_append(m, &out, part(s, done, s.size));
  return like(self, out);
}

static string reversed(machine *m, string s) {
  return jinja_slice(m, of_string(s), (value[]){of_kind(NONE), of_kind(NONE), whole(-1)}).text;
}

static void split_at_blanks(machine *m, string s, size_t left, list *parts) {
  spend_on_letters(m, s.size);
  for (size_t begin = 0, end;; begin = end, left--) {
    while (is_blank(code_at(s, begin))) begin++;
    if (begin == s.size) return;
    for (end = begin; end < s.size && !(left && is_blank(code_at(s, end)));) end++;
    jinja_push(m, parts, of_string(part(s, begin, end)));
  }
}

static void split_at(machine *m, string s, string separator, size_t left, list *parts) {
  if (!separator.size) mistake(m, "split: the separator is empty");
  size_t begin = 0;
  for (size_t end; left && (end = jinja_find(m, s, separator, begin)) != SIZE_MAX; left--, begin = end + separator.size)
    jinja_push(m, parts, of_string(part(s, begin, end)));
  jinja_push(m, parts, of_string(part(s, begin, s.size)));
}

/* rsplit is split in a mirror. */
static value split_string(machine *m, const call *c) {
  bool mirrored = c->variant == RIGHT_SIDE;
  string s = mirrored ? reversed(m, c->self.text) : c->self.text;
  list parts = {0};
  if (is_given(c->at[0])) {
    string separator = jinja_need_string(m, c->at[0]);
    split_at(m, s, mirrored ? reversed(m, separator) : separator, limit_of(m, c->at[1]), &parts);
  } else {
    split_at_blanks(m, s, limit_of(m, c->at[1]), &parts);
  }
  value all = jinja_collection(m, LIST);
  for (size_t i = 0; i < parts.count; i++)
    jinja_push(m, all.items,
               like(c->self, mirrored ? reversed(m, parts.at[parts.count - 1 - i].text) : parts.at[i].text));
  return all;
}

value jinja_split_lines(machine *m, const call *c) {
  string s = c->self.text;
  value all = jinja_collection(m, LIST);
  spend(m, s.size);
  for (size_t begin = 0, next; begin < s.size; begin = next) {
    size_t end = begin;
    for (int32_t code; (code = code_at(s, end)) >= 0; end++)
      if (is_one_of(code, "\n\r\v\f\x1c\x1d\x1e") || code == 0x85 || code == 0x2028 || code == 0x2029) break;
    next = end + (end < s.size) + jinja_has_ascii_at(s, end, "\r\n");
    jinja_push(m, all.items, like(c->self, part(s, begin, jinja_is_true(c->at[0]) ? next : end)));
  }
  return all;
}

static bool has_at_side(machine *m, const call *c, value wanted) {
  string s = c->self.text, end = jinja_need_string(m, wanted);
  return jinja_has_at(m, s, c->variant == LEFT_SIDE ? 0 : s.size - end.size, end);
}

static value has_affix(machine *m, const call *c) {
  if (c->at[0].kind != TUPLE) return boolean(has_at_side(m, c, c->at[0]));
  for (size_t i = 0; i < c->at[0].items->count; i++)
    if (spend(m, 1), has_at_side(m, c, c->at[0].items->at[i])) return boolean(true);
  return boolean(false);
}

static value remove_affix(machine *m, const call *c) {
  size_t size = c->self.text.size, cut = has_at_side(m, c, c->at[0]) ? c->at[0].text.size : 0;
  return like(c->self, c->variant == LEFT_SIDE ? part(c->self.text, cut, size) : part(c->self.text, 0, size - cut));
}

enum { FIND_FIRST, FIND_LAST, FIND_OR_FAIL, FIND_ALL };

static value search(machine *m, const call *c) {
  string s = c->self.text, wanted = jinja_need_string(m, c->at[0]);
  int64_t place = -1, count = 0, start = is_given(c->at[1]) ? jinja_need_whole(m, c->at[1]) : 0;
  if (start < 0) start = start < -(int64_t)s.size ? 0 : start + (int64_t)s.size;
  for (size_t at = (size_t)start; (at = jinja_find(m, s, wanted, at)) != SIZE_MAX; count++) {
    place = (int64_t)at;
    if (c->variant == FIND_FIRST || c->variant == FIND_OR_FAIL) break;
    at += c->variant == FIND_ALL && wanted.size ? wanted.size : 1;
  }
  if (place < 0 && c->variant == FIND_OR_FAIL) mistake(m, "index: the string does not hold the text");
  return whole(c->variant == FIND_ALL ? count : place);
}

static value join(machine *m, const call *c) {
  list all = jinja_iterate(m, c->at[0]);
  string out = {0};
  spend(m, all.count);
  for (size_t i = 0; i < all.count; i++) {
    if (i) jinja_append(m, &out, c->self.text);
    jinja_need_string(m, all.at[i]);
    jinja_append(m, &out, insertion(m, c->self, all.at[i]));
  }
  return like(c->self, out);
}

/* The argument for {}, {0} or {name}. */
static value field_of(machine *m, const call *c, string name, size_t *used) {
  size_t index = name.size ? 0 : (*used)++, digits = 0;
  for (; digits < 4 && is_digit(code_at(name, digits)); digits++)
    index = 10 * index + (size_t)(code_at(name, digits) - '0');
  const value *found = digits < name.size                ? jinja_look_up(m, &c->all.keywords, of_string(name))
                       : index < c->all.positional.count ? &c->all.positional.at[index]
                                                         : NULL;
  if (!found) not_supported(m, "format: the field {%s} has no argument, or is not supported", jinja_quote(m, name));
  return *found;
}

static value format(machine *m, const call *c) {
  string s = c->self.text, out = {0};
  for (size_t i = 0, used = 0; i < s.size; i++) {
    int32_t code = code_at(s, i);
    if (!is_one_of(code, "{}") || code_at(s, ++i) == code) {
      jinja_append_letter(m, &out, s.at[i]);
      continue;
    }
    size_t begin = i;
    while (i < s.size && code_at(s, i) != '}') i++;
    spend(m, i - begin + 1);
    if (code == '}' || i == s.size) mistake(m, "format: a brace stands alone");
    jinja_append(m, &out, insertion(m, c->self, field_of(m, c, part(s, begin, i), &used)));
  }
  return like(c->self, out);
}

const builtin jinja_string_methods[] = {{"strip", "chars", jinja_strip, LEFT_SIDE | RIGHT_SIDE},
                                        {"lstrip", "chars", jinja_strip, LEFT_SIDE},
                                        {"rstrip", "chars", jinja_strip, RIGHT_SIDE},
                                        {"split", "sep maxsplit", split_string, LEFT_SIDE},
                                        {"rsplit", "sep maxsplit", split_string, RIGHT_SIDE},
                                        {"splitlines", "keepends", jinja_split_lines, 0},
                                        {"startswith", "prefix", has_affix, LEFT_SIDE},
                                        {"endswith", "suffix", has_affix, RIGHT_SIDE},
                                        {"removeprefix", "prefix", remove_affix, LEFT_SIDE},
                                        {"removesuffix", "suffix", remove_affix, RIGHT_SIDE},
                                        {"lower", "", jinja_change_case, LOWER_CASE},
                                        {"upper", "", jinja_change_case, UPPER_CASE},
                                        {"capitalize", "", jinja_change_case, CAPITALIZED},
                                        {"title", "", jinja_change_case, TITLE_CASE},
                                        {"replace", "old new count", jinja_replace, 0},
                                        {"find", "sub start", search, FIND_FIRST},
                                        {"rfind", "sub start", search, FIND_LAST},
                                        {"index", "sub start", search, FIND_OR_FAIL},
                                        {"count", "sub start", search, FIND_ALL},
                                        {"join", "iterable", join, 0},
                                        {"format", NULL, format, 0},
                                        {0}};

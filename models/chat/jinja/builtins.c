/* Calling builtins, finding attributes and items, the methods of dicts and lists, and the global functions. */
#include "chat/jinja/builtins.h"
#include "text/plain_locale.h"

#include <time.h>

enum { LONGEST_RANGE = 100000 }; /* as in Jinja's sandbox */

const builtin *jinja_builtin(const builtin *table, string name) {
  while (table->name && !(table->name[0] == code_at(name, 0) && spells(name, table->name))) table++;
  return table->name ? table : NULL;
}

const builtin *jinja_need_builtin(machine *m, const builtin *table, string name, const char *noun) {
  const builtin *entry = jinja_builtin(table, name);
  if (!entry) not_supported(m, "the %s '%s' is not supported", noun, jinja_quote(m, name));
  return entry;
}

/* The place of a name among the words, or with an empty name their number. */
static size_t place_among(const char *words, string name) {
  size_t place = 0;
  for (size_t size; *words; words += size + (words[size] == ' '), place++) {
    size_t same = 0;
    size = strcspn(words, " ");
    while (same < size && code_at(name, same) == words[same]) same++;
    if (same == size && size == name.size) break;
  }
  return place;
}

value jinja_call_builtin(machine *m, const builtin *entry, value self, argument_set given) {
  if (!entry->function) not_supported(m, "'%s' is not supported", entry->name);
  call c = {self, .all = given, .variant = entry->variant};
  spend(m, 4);
  if (!entry->parameters) return entry->function(m, &c);
  size_t count = place_among(entry->parameters, (string){0});
  if (given.positional.count > count) not_supported(m, "'%s' takes at most %zu arguments", entry->name, count);
  for (size_t i = 0; i < given.positional.count; i++) c.at[i] = given.positional.at[i];
  for (size_t i = 0; i < given.keywords.count; i += 2) {
    string name = given.keywords.at[i].text;
    size_t place = place_among(entry->parameters, name);
    if (place == count || place < given.positional.count)
      not_supported(m, "'%s' does not take the argument '%s' here", entry->name, jinja_quote(m, name));
    c.at[place] = given.keywords.at[i + 1];
  }
  return entry->function(m, &c);
}

value jinja_pairs_of(machine *m, value dict, value_kind kind) {
  if (dict.kind != DICT) jinja_misuse(m, "take the items of", dict);
  value all = jinja_collection(m, kind);
  for (size_t i = 0; i < dict.items->count; i += 2)
    jinja_push(m, all.items, jinja_pair(m, dict.items->at[i], dict.items->at[i + 1]));
  return all;
}

static value dict_items(machine *m, const call *c) { return jinja_pairs_of(m, c->self, VIEW); }

static value dict_half(machine *m, const call *c) {
  value all = jinja_collection(m, VIEW);
  for (size_t i = (size_t)c->variant; i < c->self.items->count; i += 2) jinja_push(m, all.items, c->self.items->at[i]);
  return all;
}

static value dict_get(machine *m, const call *c) {
  if (c->at[0].kind == ABSENT) jinja_misuse(m, "look up", c->at[0]);
  const value *found = jinja_look_up(m, c->self.items, c->at[0]);
  return found ? *found : c->at[1].kind == ABSENT ? of_kind(NONE) : c->at[1];
}

/* Nothing can change a list or a dict, so it is its own copy. */
static value copy(machine *m, const call *c) { return (void)m, c->self; }

static value list_search(machine *m, const call *c) {
  int64_t count = 0;
  for (size_t i = 0; i < c->self.items->count; i++) {
    count += jinja_equal(m, c->self.items->at[i], c->at[0]);
    if (count && c->variant) return whole((int64_t)i);
  }
  if (c->variant) mistake(m, "index: the list does not hold the value");
  return whole(count);
}

static const builtin dict_methods[] = {{"items", "", dict_items, 0},
                                       {"keys", "", dict_half, 0},
                                       {"values", "", dict_half, 1},
                                       {"get", "key default", dict_get, 0},
                                       {"copy", "", copy, 0},
                                       {.name = "fromkeys"},
                                       {0}};
static const builtin list_methods[] = {
    {"count", "value", list_search, 0}, {"index", "value", list_search, 1}, {"copy", "", copy, 0}, {0}};

/* ABSENT if there is none. */
static value own_attribute(machine *m, value v, value name) {
  if (v.kind == LOOP) return jinja_loop_attribute(m, v.loop, name.text);
  if (v.kind == NAMESPACE) {
    const value *found = code_at(name.text, 0) == '_' ? NULL : jinja_look_up(m, v.items, name);
    return found ? *found : of_kind(ABSENT);
  }
  const builtin *table = v.kind == STRING                    ? jinja_string_methods
                         : v.kind == DICT                    ? dict_methods
                         : v.kind == LIST || v.kind == TUPLE ? list_methods
                                                             : NULL;
  const builtin *method = table ? jinja_builtin(table, name.text) : NULL;
  if (method) {
    value *self = jinja_allocate(m, 1, sizeof *self);
    *self = v;
    return (value){BUILTIN, .builtin = {method, self}};
  }
  /* The sandbox hides these methods, and they in turn hide the items of their names. */
  static const char changers[] = "pop update clear popitem setdefault";
  return v.kind == DICT && place_among(changers, name.text) < 5 ? undefined(name.text) : of_kind(ABSENT);
}

/* ABSENT if there is none. */
static value own_item(machine *m, value v, value key) {
  if (v.kind == DICT) {
    const value *found = jinja_look_up(m, v.items, key);
    return found ? *found : of_kind(ABSENT);
  }
  if (v.kind < STRING || v.kind > VIEW || !is_whole(key)) return of_kind(ABSENT);
  size_t length = jinja_length(m, v), index = (size_t)key.whole + (key.whole < 0 ? length : 0);
  if (index >= length) return of_kind(ABSENT);
  return v.kind == STRING ? (value){STRING, v.safe, .text = part(v.text, index, index + 1)} : v.items->at[index];
}

value jinja_attribute(machine *m, value v, value name) {
  if (v.kind == UNDEFINED) jinja_misuse(m, "take an attribute of", v);
  value found = own_attribute(m, v, name);
  if (found.kind == ABSENT) found = own_item(m, v, name);
  return found.kind == ABSENT ? undefined(name.text) : found;
}

value jinja_item(machine *m, value v, value key) {
  if (v.kind == UNDEFINED) jinja_misuse(m, "take an item of", v);
  value found = own_item(m, v, key);
  if (found.kind == ABSENT && key.kind == STRING) found = own_attribute(m, v, key);
  return found.kind == ABSENT ? undefined(key.kind == STRING ? key.text : (string){0}) : found;
}

static value make_dict(machine *m, const call *c) {
  value made = jinja_collection(m, (value_kind)c->variant);
  if (c->all.positional.count > 1) mistake(m, "dict and namespace take one argument without a name");
  if (c->all.positional.count) {
    value from = c->all.positional.at[0];
    list pairs = jinja_iterate(m, from.kind == DICT ? jinja_pairs_of(m, from, LIST) : from);
    for (size_t i = 0; i < pairs.count; i++) {
      list pair = jinja_iterate(m, pairs.at[i]);
      if (pair.count != 2) mistake(m, "a dict is made of pairs");
      jinja_store(m, made.items, pair.at[0], pair.at[1]);
    }
  }
  const list *named = &c->all.keywords;
  for (size_t i = 0; i < named->count; i += 2) jinja_store(m, made.items, named->at[i], named->at[i + 1]);
  return made;
}

static value range(machine *m, const call *c) {
  bool has_begin = c->at[1].kind != ABSENT;
  int64_t at = has_begin ? jinja_need_whole(m, c->at[0]) : 0, end = jinja_need_whole(m, c->at[has_begin]);
  int64_t step = c->at[2].kind == ABSENT ? 1 : jinja_need_whole(m, c->at[2]);
  if (step == 0) mistake(m, "the step of a range is zero");
  value all = jinja_collection(m, VIEW);
  for (bool overflowed = false; !overflowed && (step > 0 ? at < end : at > end);) {
    if (all.items->count == LONGEST_RANGE) not_supported(m, "a range is longer than the limit of %d", LONGEST_RANGE);
    jinja_push(m, all.items, whole(at));
    overflowed = __builtin_add_overflow(at, step, &at);
  }
  return all;
}

static value raise_exception(machine *m, const call *c) {
  string message = jinja_str(m, c->at[0]);
  m->line = 0;
  mistake(m, "the template refuses the conversation: %s",
          jinja_to_utf8(m, part(message, 0, message.size < 300 ? message.size : 300), NULL).bytes);
}

static value strftime_now(machine *m, const call *c) {
  string form = jinja_need_string(m, c->at[0]), out = {0};
  time_t now = time(NULL);
  struct tm parts;
  if (!localtime_r(&now, &parts)) not_supported(m, "the local time is not known");
  for (size_t i = 0; i < form.size; i++) {
    if (code_at(form, i) != '%') {
      jinja_append_letter(m, &out, form.at[i]);
      continue;
    }
    bool unpadded = code_at(form, ++i) == '-';
    i += unpadded;
    if (!is_one_of(code_at(form, i), "aAbBcdDeFHIjmMpRSTuwxXyY%"))
      not_supported(m, "strftime_now: the format '%s' is not supported", jinja_quote(m, form));
    char field[64], one[] = {'%', (char)code_at(form, i), 0};
    locale_t before = plain_locale_begin();
    field[strftime(field, sizeof field, one, &parts)] = 0;
    plain_locale_end(before);
    const char *shown = field;
    while (unpadded && is_one_of(shown[0], "0 ") && is_digit(shown[1])) shown++;
    spend(m, 32);
    jinja_append_ascii(m, &out, shown, form.at[i] & ORIGIN_BITS);
  }
  return of_string(out);
}

const builtin jinja_functions[] = {{"namespace", NULL, make_dict, NAMESPACE},
                                   {"dict", NULL, make_dict, DICT},
                                   {"range", "start stop step", range, 0},
                                   {"raise_exception", "message", raise_exception, 0},
                                   {"strftime_now", "format", strftime_now, 0},
                                   {.name = "cycler"},
                                   {.name = "joiner"},
                                   {.name = "lipsum"},
                                   {0}};

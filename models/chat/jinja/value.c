/* Collections, and what Python asks of every value: truth, equality, order, length and iteration. */
#include "chat/jinja/value.h"

value jinja_ascii(machine *m, const char *text) {
  return of_string(jinja_from_utf8(m, (sn_text){text, strlen(text)}, FROM_TEMPLATE, text));
}

value jinja_collection(machine *m, value_kind kind) {
  return (value){kind, .items = jinja_allocate(m, 1, sizeof(list))};
}

void jinja_push(machine *m, list *to, value item) {
  spend(m, 1);
  if (to->count >= to->capacity) {
    value *grown = jinja_allocate(m, to->capacity = 2 * to->count + 2, sizeof *grown);
    if (to->count) memcpy(grown, to->at, to->count * sizeof *grown);
    to->at = grown;
  }
  to->at[to->count++] = item;
}

value jinja_pair(machine *m, value first, value second) {
  value pair = jinja_collection(m, TUPLE);
  jinja_push(m, pair.items, first);
  jinja_push(m, pair.items, second);
  return pair;
}

value *jinja_look_up(machine *m, const list *pairs, value key) {
  spend(m, pairs->count / 8);
  for (size_t i = 0; i < pairs->count; i += 2) {
    const value *other = &pairs->at[i];
    if (key.kind == STRING && (other->kind != STRING || other->text.size != key.text.size)) continue;
    if (jinja_equal(m, *other, key)) return &pairs->at[i + 1];
  }
  return NULL;
}

static void need_key(machine *m, value key) {
  if (key.kind == LIST || key.kind == DICT) jinja_misuse(m, "make a key of", key);
}

void jinja_store(machine *m, list *pairs, value key, value item) {
  need_key(m, key);
  value *place = jinja_look_up(m, pairs, key);
  if (place) {
    *place = item;
    return;
  }
  jinja_push(m, pairs, key);
  jinja_push(m, pairs, item);
}

void jinja_misuse(machine *m, const char *action, value v) {
  static const char *const names[] = {"a missing argument",
                                      "an undefined value",
                                      "none",
                                      "a boolean",
                                      "an integer",
                                      "a float",
                                      "a string",
                                      "a list",
                                      "a tuple",
                                      "a range or a view of a dict",
                                      "a generator",
                                      "a dict",
                                      "a namespace",
                                      "a loop",
                                      "a macro",
                                      "a function"};
  if (v.kind == UNDEFINED && v.text.size) mistake(m, "'%s' is undefined", jinja_quote(m, v.text));
  mistake(m, "cannot %s %s", action, names[v.kind]);
}

string jinja_need_string(machine *m, value v) {
  if (v.kind != STRING) jinja_misuse(m, "take for a string", v);
  return v.text;
}

int64_t jinja_need_whole(machine *m, value v) {
  if (!is_whole(v)) jinja_misuse(m, "take for an integer", v);
  return v.whole;
}

bool jinja_is_true(value v) {
  if (is_numeric(v)) return real_of(v) != 0;
  if (v.kind == STRING) return v.text.size > 0;
  if (v.kind == LIST || v.kind == TUPLE || v.kind == VIEW || v.kind == DICT) return v.items->count > 0;
  return v.kind > NONE;
}

static int order_numbers(value a, value b) {
  if (is_whole(a) && is_whole(b)) return (a.whole > b.whole) - (a.whole < b.whole);
  return (real_of(a) > real_of(b)) - (real_of(a) < real_of(b));
}

static bool equal_items(machine *m, value a, value b) {
  bool equal = a.items->count == b.items->count;
  descend(m);
  for (size_t i = 0; equal && i < a.items->count; i++) {
    const value *other = a.kind == DICT ? jinja_look_up(m, b.items, a.items->at[i++]) : &b.items->at[i];
    equal = other && jinja_equal(m, a.items->at[i], *other);
  }
  ascend(m);
  return equal;
}

bool jinja_equal(machine *m, value a, value b) {
  spend(m, 1);
  if (is_numeric(a) && is_numeric(b)) return order_numbers(a, b) == 0;
  if (a.kind != b.kind) return false;
  switch (a.kind) {
  case STRING: return a.text.size == b.text.size && jinja_has_at(m, a.text, 0, b.text);
  case LIST:
  case TUPLE:
  case VIEW:
  case DICT: return equal_items(m, a, b);
  case GENERATOR:
  case NAMESPACE: return a.items == b.items;
  case LOOP: return a.loop == b.loop;
  case MACRO: return a.macro.definition == b.macro.definition;
  case BUILTIN: return a.builtin.entry == b.builtin.entry && a.builtin.self == b.builtin.self;
  default: return true;
  }
}

int jinja_order(machine *m, value a, value b) {
  if (is_numeric(a) && is_numeric(b)) return order_numbers(a, b);
  if (!is_numeric(a) && a.kind != STRING && a.kind != LIST && a.kind != TUPLE) jinja_misuse(m, "order", a);
  if (a.kind != b.kind) jinja_misuse(m, "order another type against", b);
  size_t same = 0;
  if (a.kind == STRING) {
    while (same < a.text.size && code_at(a.text, same) == code_at(b.text, same)) same++;
    spend_on_letters(m, same);
    return code_at(a.text, same) - code_at(b.text, same);
  }
  const list *x = a.items, *y = b.items;
  while (same < x->count && same < y->count && jinja_equal(m, x->at[same], y->at[same])) same++;
  if (same == x->count || same == y->count) return (x->count > y->count) - (x->count < y->count);
  descend(m);
  int order = jinja_order(m, x->at[same], y->at[same]);
  ascend(m);
  return order;
}

void jinja_sort_pairs(machine *m, list *pairs, bool reverse) {
  size_t count = pairs->count;
  value *from = pairs->at, *to = jinja_allocate(m, count, sizeof *to);
  for (size_t width = 2; width < count; width *= 2) {
    spend(m, count);
    for (size_t begin = 0; begin < count; begin += 2 * width) {
      size_t middle = begin + width < count ? begin + width : count;
      size_t end = middle + width < count ? middle + width : count;
      for (size_t left = begin, right = middle, at = begin; at < end; at += 2) {
        bool takes_right =
            left == middle || (right < end && (reverse ? -1 : 1) * jinja_order(m, from[right], from[left]) < 0);
        size_t *taken = takes_right ? &right : &left;
        memcpy(to + at, from + *taken, 2 * sizeof *to);
        *taken += 2;
      }
    }
    value *merged = to;
    to = from;
    from = merged;
  }
  *pairs = (list){from, count, count};
}

bool jinja_contains(machine *m, value collection, value item) {
  if (collection.kind == STRING) return jinja_find(m, collection.text, jinja_need_string(m, item), 0) != SIZE_MAX;
  if (collection.kind == DICT) return need_key(m, item), jinja_look_up(m, collection.items, item) != NULL;
  list all = jinja_iterate(m, collection);
  for (size_t i = 0; i < all.count; i++) {
    if (!jinja_equal(m, all.at[i], item)) continue;
    if (collection.kind == GENERATOR) *collection.items = (list){all.at + i + 1, all.count - i - 1, 0};
    return true;
  }
  return false;
}

size_t jinja_length(machine *m, value v) {
  if (!is_iterable(v) || v.kind == GENERATOR) jinja_misuse(m, "take the length of", v);
  return v.kind == UNDEFINED ? 0 : v.kind == STRING ? v.text.size : v.items->count / (v.kind == DICT ? 2 : 1);
}

list jinja_iterate(machine *m, value v) {
  list all = {0};
  if (!is_iterable(v)) jinja_misuse(m, "loop over", v);
  if (v.kind == STRING)
    for (size_t i = 0; i < v.text.size; i++) jinja_push(m, &all, of_string(part(v.text, i, i + 1)));
  else if (v.kind == DICT)
    for (size_t i = 0; i < v.items->count; i += 2) jinja_push(m, &all, v.items->at[i]);
  else if (v.kind != UNDEFINED)
    all = *v.items;
  if (v.kind == GENERATOR) v.items->count = 0;
  return all;
}

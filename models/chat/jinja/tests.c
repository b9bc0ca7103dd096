/* Comparisons, and the tests that follow `is`. */
#include "chat/jinja/builtins.h"

bool jinja_compare(machine *m, comparison how, value a, value b) {
  switch (how) {
  case IS_EQUAL: return jinja_equal(m, a, b);
  case IS_UNEQUAL: return !jinja_equal(m, a, b);
  case IS_LESS: return jinja_order(m, a, b) < 0;
  case IS_AT_MOST: return jinja_order(m, a, b) <= 0;
  case IS_GREATER: return jinja_order(m, a, b) > 0;
  case IS_AT_LEAST: return jinja_order(m, a, b) >= 0;
  default: return jinja_contains(m, b, a) == (how == IS_IN);
  }
}

static value compares(machine *m, const call *c) {
  if (c->at[0].kind == ABSENT) jinja_misuse(m, "compare with", c->at[0]);
  return boolean(jinja_compare(m, (comparison)c->variant, c->self, c->at[0]));
}

#define KIND(kind) (1 << (kind))
#define SEQUENCES (KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT))

static value has_kind(machine *m, const call *c) { return (void)m, boolean(c->variant & KIND(c->self.kind)); }

static value is_boolean(machine *m, const call *c) {
  return (void)m, boolean(c->self.kind == BOOLEAN && c->self.whole == c->variant);
}

static value leaves_rest(machine *m, const call *c) {
  return boolean(jinja_equal(m, jinja_calculate(m, '%', c->self, whole(2)), whole(c->variant)));
}

static value is_divisible(machine *m, const call *c) {
  return boolean(jinja_equal(m, jinja_calculate(m, '%', c->self, c->at[0]), whole(0)));
}

static value is_same(machine *m, const call *c) {
  if (c->at[0].kind != NONE && c->at[0].kind != BOOLEAN)
    not_supported(m, "sameas is supported for none, true and false");
  return boolean(c->self.kind == c->at[0].kind && jinja_equal(m, c->self, c->at[0]));
}

const builtin jinja_tests[] = {{"defined", "", has_kind, ~KIND(UNDEFINED)},
                               {"undefined", "", has_kind, KIND(UNDEFINED)},
                               {"none", "", has_kind, KIND(NONE)},
                               {"boolean", "", has_kind, KIND(BOOLEAN)},
                               {"integer", "", has_kind, KIND(WHOLE)},
                               {"float", "", has_kind, KIND(REAL)},
                               {"number", "", has_kind, KIND(BOOLEAN) | KIND(WHOLE) | KIND(REAL)},
                               {"string", "", has_kind, KIND(STRING)},
                               {"mapping", "", has_kind, KIND(DICT)},
                               {"sequence", "", has_kind, SEQUENCES},
                               {"iterable", "", has_kind, SEQUENCES | KIND(VIEW) | KIND(GENERATOR) | KIND(LOOP)},
                               {"callable", "", has_kind, KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(BUILTIN)},
                               {"false", "", is_boolean, 0},
                               {"true", "", is_boolean, 1},
                               {"even", "", leaves_rest, 0},
                               {"odd", "", leaves_rest, 1},
                               {"divisibleby", "num", is_divisible, 0},
                               {"sameas", "other", is_same, 0},
                               {"in", "seq", compares, IS_IN},
                               {"equalto", "other", compares, IS_EQUAL},
                               {"eq", "other", compares, IS_EQUAL},
                               {"==", "other", compares, IS_EQUAL},
                               {"ne", "other", compares, IS_UNEQUAL},
                               {"!=", "other", compares, IS_UNEQUAL},
                               {"lessthan", "other", compares, IS_LESS},
                               {"lt", "other", compares, IS_LESS},
                               {"<", "other", compares, IS_LESS},
                               {"le", "other", compares, IS_AT_MOST},
                               {"<=", "other", compares, IS_AT_MOST},
                               {"greaterthan", "other", compares, IS_GREATER},
                               {"gt", "other", compares, IS_GREATER},
                               {">", "other", compares, IS_GREATER},
                               {"ge", "other", compares, IS_AT_LEAST},
                               {">=", "other", compares, IS_AT_LEAST},
                               {0}};

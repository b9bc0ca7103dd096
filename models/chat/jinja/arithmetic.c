/* Python's binary operators and slices. Integers have 64 bits and floats are finite: a result beyond that is refused.
 */
#include "chat/jinja/value.h"

#include <math.h>

static int64_t multiplied(machine *m, int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) not_supported(m, "an integer needs more than 64 bits");
  return a;
}

static int64_t calculate_whole(machine *m, int sign, int64_t a, int64_t b) {
  int64_t result = 1;
  if (sign == '*') return multiplied(m, a, b);
  if (sign == POWER) {
    for (; b; b /= 2, a = b ? multiplied(m, a, a) : a)
      if (b % 2) result = multiplied(m, result, a);
    return result;
  }
  if (sign == '+' || sign == '-') {
    if (sign == '+' ? __builtin_add_overflow(a, b, &result) : __builtin_sub_overflow(a, b, &result))
      not_supported(m, "an integer needs more than 64 bits");
    return result;
  }
  if (b == 0) mistake(m, "division by zero");
  if (b == -1) return sign == '%' ? 0 : multiplied(m, a, b);
  bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return sign == '%' ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
}

static double calculate_real(machine *m, int sign, double a, double b) {
  switch (sign) {
  case '+': return a + b;
  case '-': return a - b;
  case '*': return a * b;
  case POWER: return pow(a, b);
  default: break;
  }
  if (b == 0) mistake(m, "division by zero");
  if (sign == '/') return a / b;
  double rest = fmod(a, b);
  rest = rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  return sign == '%' ? rest : round((a - rest) / b);
}

static bool is_sequence(value v) { return v.kind == STRING || v.kind == LIST || v.kind == TUPLE; }

static value empty_like(machine *m, value v) {
  return v.kind == STRING ? (value){STRING, v.safe, .text = {0}} : jinja_collection(m, v.kind);
}

static void extend(machine *m, value *to, value more) {
  if (more.kind == STRING)
    jinja_append(m, &to->text, more.text);
  else
    for (size_t i = 0; i < more.items->count; i++) jinja_push(m, to->items, more.items->at[i]);
}

static value joined(machine *m, value a, value b) {
  if (a.kind != b.kind) jinja_misuse(m, a.kind == STRING ? "add to a string" : "add to a list", b);
  if (a.safe || b.safe) {
    a = jinja_escape(m, a);
    b = jinja_escape(m, b);
  }
  value sum = a.kind == STRING ? a : empty_like(m, a);
  if (a.kind != STRING) extend(m, &sum, a);
  extend(m, &sum, b);
  return sum;
}

static value repeated(machine *m, value v, int64_t times) {
  value all = empty_like(m, v);
  for (; times > 0 && jinja_is_true(v); times--) extend(m, &all, v);
  return all;
}

/* `form % fillers`, for %s, %r, %d and %%. */
static value filled_in(machine *m, value form, value fillers) {
  if (form.safe) not_supported(m, "%% on a string that is marked safe is not supported");
  list all = fillers.kind == TUPLE ? *fillers.items : (list){&fillers, 1, 1};
  string out = {0};
  size_t used = 0;
  for (size_t i = 0; i < form.text.size; i++) {
    int32_t how = code_at(form.text, i) == '%' ? code_at(form.text, ++i) : '%';
    if (!is_one_of(how, "%srd")) not_supported(m, "of the formats with %%, only %%s, %%r and %%d are supported");
    if (how != '%' && used == all.count) mistake(m, "a format has too few arguments");
    if (how == '%')
      jinja_append_letter(m, &out, form.text.at[i]);
    else if (how == 's')
      jinja_append(m, &out, jinja_str(m, all.at[used++]));
    else
      jinja_append_repr(m, &out, how == 'r' ? all.at[used++] : whole(jinja_need_whole(m, all.at[used++])));
  }
  if (used < all.count) mistake(m, "a format has too many arguments");
  return of_string(out);
}

value jinja_calculate(machine *m, int sign, value a, value b) {
  if (sign == '+' && is_sequence(a)) return joined(m, a, b);
  if (sign == '*' && is_sequence(a)) return repeated(m, a, jinja_need_whole(m, b));
  if (sign == '*' && is_sequence(b)) return repeated(m, b, jinja_need_whole(m, a));
  if (sign == '%' && a.kind == STRING) return filled_in(m, a, b);
  if (!is_numeric(a) || !is_numeric(b)) jinja_misuse(m, "calculate with", is_numeric(a) ? b : a);
  if (is_whole(a) && is_whole(b) && sign != '/' && (sign != POWER || b.whole >= 0))
    return whole(calculate_whole(m, sign, a.whole, b.whole));
  double result = calculate_real(m, sign, real_of(a), real_of(b));
  if (!isfinite(result)) not_supported(m, "a float is not finite");
  return real(result);
}

static int64_t bound(machine *m, value given, int64_t fallback, int64_t length, bool backwards) {
  if (!is_given(given)) return fallback;
  int64_t at = jinja_need_whole(m, given), first = backwards ? -1 : 0;
  if (at < 0) at += length;
  return at < first ? first : at > length + first ? length + first : at;
}

value jinja_slice(machine *m, value v, const value bounds[3]) {
  if (!is_sequence(v) && v.kind != VIEW) jinja_misuse(m, "slice", v);
  int64_t length = (int64_t)jinja_length(m, v), step = is_given(bounds[2]) ? jinja_need_whole(m, bounds[2]) : 1;
  if (step == 0) mistake(m, "the step of a slice is zero");
  bool backwards = step < 0;
  int64_t at = bound(m, bounds[0], backwards ? length - 1 : 0, length, backwards);
  int64_t end = bound(m, bounds[1], backwards ? -1 : length, length, backwards);
  value out = empty_like(m, v);
  if (step == 1 && v.kind == STRING) {
    out.text = part(v.text, (size_t)at, (size_t)end);
  } else if (step == 1) {
    if (at < end) *out.items = (list){v.items->at + at, (size_t)(end - at), 0};
  } else {
    for (step = step > length ? length : step; backwards ? at > end : at < end; at += step) {
      if (v.kind == STRING)
        jinja_append_letter(m, &out.text, v.text.at[at]);
      else
        jinja_push(m, out.items, v.items->at[at]);
    }
  }
  return out;
}

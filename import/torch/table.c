/* Finding an op's row, and reading its arguments. */
#include "torch/table.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static const aten_op *const TABLES[] = {ATEN_ELEMENTWISE, ATEN_SHAPE,   ATEN_CREATION, ATEN_INDEXING,
                                        ATEN_REDUCTIONS,  ATEN_NETWORK, ATEN_SPATIAL,  ATEN_RECURRENT,
                                        ATEN_SIGNAL,      ATEN_LINALG,  ATEN_SYMBOLIC};

/* How many spaces come before the word, or -1. */
static int position_in(const char *list, const char *word) {
  size_t length = strlen(word);
  for (int position = 0; *list;) {
    size_t span = strcspn(list, " |");
    if (span == length && memcmp(list, word, length) == 0) return position;
    position += list[span] == ' ';
    list += span + (list[span] != '\0');
  }
  return -1;
}

bool aten_is_listed(const char *list, const char *word) { return position_in(list, word) >= 0; }

static const char *parameters_of(const aten_op *row) { return row->parameters ? row->parameters : "self|input"; }

int aten_parameter_position(const aten_op *row, const char *name) { return position_in(parameters_of(row), name); }

size_t aten_parameter_count(const aten_op *row) {
  size_t count = 1;
  for (const char *at = parameters_of(row); *at; at++) count += *at == ' ';
  return count;
}

static const aten_op *find_row(const char *name, const char *overload) {
  for (size_t i = 0; i < sizeof TABLES / sizeof(aten_op *); i++)
    for (const aten_op *row = TABLES[i]; row->op.name; row++)
      if (strcmp(row->op.name, name) == 0 && aten_is_listed(row->overloads ? row->overloads : "default", overload))
        return row;
  return NULL;
}

const aten_op *aten_find(const char *target, bool *in_place) {
  static const char PREFIX[] = "torch.ops.aten.";
  *in_place = false;
  /* Python's own functions have a dot in their rows' names, and ATen's have none. */
  if (strncmp(target, PREFIX, strlen(PREFIX)) != 0) return strchr(target, '.') ? find_row(target, "default") : NULL;
  char name[80];
  target += strlen(PREFIX);
  size_t length = strcspn(target, ".");
  if (!length || length >= sizeof name || !target[length]) return NULL;
  snprintf(name, sizeof name, "%.*s", (int)length, target);
  const char *overload = target + length + 1;
  const aten_op *row = find_row(name, overload);
  if (row || name[length - 1] != '_') return row;
  *in_place = true;
  if (strncmp(name, "__i", 3) == 0)
    memmove(name + 2, name + 3, length - 2); /* __iand__ is __and__ */
  else
    name[length - 1] = '\0';
  return find_row(name, overload);
}

int input_int(import_call *call, size_t i, int absent) {
  int64_t given = input_integer(call, i, absent);
  return given > INT_MAX / 2 ? INT_MAX / 2 : given < INT_MIN / 2 ? INT_MIN / 2 : (int)given;
}

sn_dtype input_dtype(import_call *call, size_t i, sn_dtype absent) {
  if (!has_input(call, i)) return absent;
  int given = input_int(call, i, 0);
  if (given >= 0 && given < 64 && sn_dtype_size((sn_dtype)given)) return call_dtype(call, (sn_dtype)given);
  call_fail(call, SN_ERROR_DTYPE, "%d is no dtype", given);
  return absent;
}

static int64_t wrapped(int64_t number, sn_dtype dtype) {
  if (sn_dtype_size(dtype) == 8) return number;
  int64_t span = (int64_t)1 << 8 * sn_dtype_size(dtype), low = number & (span - 1);
  bool is_signed = dtype == SN_I8 || dtype == SN_I16 || dtype == SN_I32;
  return is_signed && low >= span / 2 ? low - span : low;
}

/* Masks are filled with f32's lowest number rather than -infinity so that a row with nothing to attend to is no NaN,
 * and that must still hold when the model has been cast to a half. */
import_value aten_number_in(import_value v, sn_dtype dtype) {
  if (v.kind == VALUE_NUMBER && v.dtype == SN_I64 && sn_dtype_is_integer(dtype))
    return value_of_integer(wrapped(v.number.integer, dtype));
  double largest = dtype == SN_F16 ? 0x1.ffcp15 : dtype == SN_BF16 ? 0x1.fep127 : INFINITY;
  bool beyond = v.kind == VALUE_NUMBER && isfinite(value_real_at(&v, 0)) && fabs(value_real_at(&v, 0)) > largest;
  return beyond ? value_of_real(copysign(largest, value_real_at(&v, 0)), SN_F64) : v;
}

sn_tensor *input_as(import_call *call, size_t i, sn_dtype dtype) {
  import_value given = aten_number_in(*call_input(call, i), dtype);
  sn_tensor *x = value_to_tensor(&given, call->device, dtype);
  return sn_dtype_of(x) == dtype ? x : sn_cast(x, dtype);
}

sn_tensor *input_beside(import_call *call, size_t i, sn_tensor *other) {
  const import_value *v = call_input(call, i);
  if (v->kind != VALUE_NUMBER) return as_tensor(call, v);
  sn_dtype dtype = other ? sn_dtype_of(other) : SN_BOOL;
  if (sn_dtype_is_float(v->dtype) && !is_inexact(dtype)) dtype = default_float(call);
  return input_as(call, i, dtype == SN_BOOL ? v->dtype : dtype);
}

int plain_axis(import_call *call, const sn_tensor *x, int axis) {
  int rank = sn_rank(x) ? sn_rank(x) : 1;
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  call_fail(call, SN_ERROR_SHAPE, "there is no axis %d in a tensor of rank %d", axis, sn_rank(x));
  return 0;
}

bool aten_trains(const import_call *call, bool exported) {
  return (exported || !call->model->training) && call_is_training(call);
}

int input_choice(import_call *call, size_t i, const char *choices) {
  const char *given = as_text(call, call_input(call, i), NULL);
  int position = given ? position_in(choices, given) : 0;
  if (position < 0) call_fail(call, SN_ERROR_UNSUPPORTED, "\"%s\" is not one of: %s", given, choices);
  return position < 0 ? 0 : position;
}

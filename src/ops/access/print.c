#include "ops/encoded/encoded.h"
#include "text/plain_locale.h"

#include <errno.h>
#include <math.h>

enum { MOST_DIGITS = 17, CELL_SIZE = 48 };

typedef struct {
  char text[CELL_SIZE];
  int before, after; /* the characters before the point, and from it on; without a point all are before */
} cell;

typedef struct {
  FILE *file;
  sn_print_options options;
  sn_dims shape;  /* of what is shown */
  axis_set cut;   /* axes whose middle is left out */
  sn_dtype dtype; /* of each part */
  int parts;      /* of an element: 2 if it is complex */
  scalar *values; /* as f64, i64 or u64 */
  bool scientific;
  int digits;        /* after the point of every number, in scientific notation */
  int before, after; /* the widest of the cells' */
  int column;
  bool failed;
} printer;

/* The fewest digits after the point, up to the limit, that say as much about the value as the limit does. */
static int digits_for(const printer *out, double value) {
  char text[CELL_SIZE];
  (void)snprintf(text, sizeof text, out->scientific ? "%.*e" : "%.*f", out->options.digits, value);
  double rounded = strtod(text, NULL);
  for (int digits = 0; digits < out->options.digits; digits++) {
    (void)snprintf(text, sizeof text, out->scientific ? "%.*e" : "%.*f", digits, value);
    double shown = strtod(text, NULL);
    if (shown == rounded || scalar_to_double(scalar_from_double(shown, out->dtype), out->dtype) == value) return digits;
  }
  return out->options.digits;
}

static cell cell_of(const printer *out, scalar value) {
  cell result = {0};
  char *text = result.text;
  if (out->dtype == SN_BOOL)
    (void)snprintf(text, CELL_SIZE, "%s", value.i64 ? "True" : "False");
  else if (out->dtype == SN_U64)
    (void)snprintf(text, CELL_SIZE, "%" PRIu64, value.u64);
  else if (!dtype_is_float(out->dtype))
    (void)snprintf(text, CELL_SIZE, "%" PRId64, value.i64);
  else if (!isfinite(value.f64))
    (void)snprintf(text, CELL_SIZE, "%s", isnan(value.f64) ? "nan" : value.f64 > 0 ? "inf" : "-inf");
  else if (out->scientific)
    (void)snprintf(text, CELL_SIZE, "%#.*e", out->digits, value.f64);
  else
    (void)snprintf(text, CELL_SIZE, "%#.*f", digits_for(out, value.f64), value.f64);
  result.before = (int)strcspn(text, ".");
  result.after = (int)strlen(text) - result.before;
  return result;
}

static void choose_notation(printer *out, int64_t count) {
  double least = INFINITY, most = 0;
  for (int64_t i = 0; i < count; i++) {
    double size = fabs(out->values[i].f64);
    if (size == 0 || !isfinite(size)) continue;
    least = fmin(least, size);
    most = fmax(most, size);
  }
  out->scientific = most >= 1e8 || least < 1e-4 || most / least > 1e3;
  for (int64_t i = 0; i < count && out->scientific; i++)
    if (isfinite(out->values[i].f64)) out->digits = (int)max_i64(out->digits, digits_for(out, out->values[i].f64));
}

static void measure(printer *out, int64_t count) {
  int widest = 0;
  for (int64_t i = 0; i < count; i++) {
    cell next = cell_of(out, out->values[i]);
    widest = (int)max_i64(widest, next.before);
    out->after = (int)max_i64(out->after, next.after);
    if (next.after) out->before = (int)max_i64(out->before, next.before);
  }
  out->before = (int)max_i64(out->before, widest - out->after);
}

static void put(printer *out, const char *text, int times) {
  for (int i = 0; i < times; i++) {
    out->failed |= fputs(text, out->file) < 0;
    out->column = *text == '\n' ? 0 : out->column + (int)strlen(text);
  }
}

static void put_cell(printer *out, scalar value) {
  cell next = cell_of(out, value);
  put(out, " ", out->before - next.before + (next.after ? 0 : out->after));
  put(out, next.text, 1);
  put(out, " ", next.after ? out->after - next.after : 0);
}

/* With its sign, and two characters wider than a cell. */
static void put_imaginary(printer *out, double value) {
  cell next = cell_of(out, (scalar){.f64 = fabs(value)});
  put(out, signbit(value) && !isnan(value) ? "-" : "+", 1);
  put(out, next.text, 1);
  put(out, "j", 1);
  put(out, " ", out->before + out->after - next.before - next.after);
}

/* What stands between two items of `axis`, the second of which is `width` wide. */
static void put_gap(printer *out, int axis, int width) {
  int rank = out->shape.count, lines = rank - 1 - axis;
  if (lines == 0 && out->column + 1 + width + rank > out->options.line_width) lines = 1;
  put(out, "\n", lines);
  put(out, " ", lines ? axis + 1 : 1);
}

static void put_elements(printer *out, int64_t count) {
  int rank = out->shape.count;
  int64_t at[SN_MAX_RANK] = {0};
  put(out, "[", rank);
  for (int64_t i = 0; i < count; i++) {
    put_cell(out, out->values[i * out->parts]);
    if (out->parts == 2) put_imaginary(out, out->values[2 * i + 1].f64);
    int axis = rank - 1;
    for (; axis >= 0 && ++at[axis] == out->shape.at[axis]; axis--) at[axis] = 0;
    put(out, "]", rank - 1 - axis);
    if (axis < 0) break;
    if (has_axis(out->cut, axis) && at[axis] == out->options.edge) {
      put_gap(out, axis, 3);
      put(out, "...", 1);
    }
    put_gap(out, axis, out->parts * (out->before + out->after + 2) - 2);
    put(out, "[", rank - 1 - axis);
  }
}

static sn_status write_text(printer *out, int64_t count) {
  locale_t before = plain_locale_begin();
  if (dtype_is_float(out->dtype)) choose_notation(out, count * out->parts);
  measure(out, count * out->parts);
  if (count > 0) put_elements(out, count);
  put(out, count > 0 ? "\n" : "[]\n", 1);
  sn_status status = out->failed ? fail(SN_ERROR_FILE, "print: cannot write: %s", strerrordesc_np(errno)) : SN_OK;
  plain_locale_end(before);
  return status;
}

static sn_tensor *ends_of(printer *out, sn_tensor *x) {
  sn_dims shape = sn_shape(x);
  int64_t edge = out->options.edge;
  for (int axis = 0; axis < shape.count && shape_elements(&shape) > out->options.threshold; axis++) {
    if (shape.at[axis] - edge <= edge) continue;
    x = sn_cat(TENSORS(sn_slice(x, axis, 0, edge, 1), sn_slice(x, axis, -edge, SN_END, 1)), axis);
    out->cut |= 1U << axis;
  }
  return x;
}

static sn_status print_tensor(printer *out, sn_tensor *x) {
  x = ends_of(out, x);
  out->shape = sn_shape(x);
  out->parts = is_complex(x) ? 2 : 1;
  x = dtype_is_fp8(sn_dtype_of(x)) ? sn_cast(x, SN_F32) : carrier_of(x);
  out->dtype = sn_dtype_of(x);
  int64_t count = shape_elements(&out->shape);
  out->values = allocate((size_t)count, (size_t)out->parts * sizeof(scalar));
  if (!out->values) return SN_ERROR_MEMORY;
  sn_dtype wide = dtype_is_float(out->dtype) ? SN_F64 : out->dtype == SN_U64 ? SN_U64 : SN_I64;
  sn_status status = sn_read(x, out->values, (size_t)(count * out->parts), wide);
  if (status == SN_OK) status = write_text(out, count);
  free(out->values);
  return status;
}

static bool take_options(printer *out, const sn_print_options *options) {
  sn_print_options given = options ? *options : (sn_print_options){0};
  if (!out->file) return refuse(SN_ERROR_ARGUMENT, "print: file is NULL");
  if (given.digits < 0 || given.digits > MOST_DIGITS)
    return refuse(SN_ERROR_ARGUMENT, "print: digits is %d, not between 0 and %d", given.digits, MOST_DIGITS);
  if (given.line_width < 0 || given.threshold < 0 || given.edge < 0)
    return refuse(SN_ERROR_ARGUMENT,
                  "print: line_width %d, threshold %" PRId64 " and edge %" PRId64 " must not be negative",
                  given.line_width, given.threshold, given.edge);
  out->options.digits = given.digits ? given.digits : 4;
  out->options.line_width = given.line_width ? given.line_width : 80;
  out->options.threshold = given.threshold ? given.threshold : 1000;
  out->options.edge = given.edge ? given.edge : 3;
  return check_reserved("print", options);
}

sn_status sn_print(FILE *file, sn_tensor *x, const sn_print_options *options) {
  op_call call = OP_CALL("print", x);
  printer out = {.file = file};
  call.takes_encoded = true;
  sn_status status = op_begin_with_rule(&call) && take_options(&out, options) ? print_tensor(&out, x) : error_status();
  return op_end_with_list(&call, status, NULL, 0);
}

#include "export/program.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The first two are neighbours, and give the line. A batch of 1 cannot be compared, since ops pass over such an axis.
 */
static const int64_t batches[MOST_CAPTURES] = {2, 3, 7, 257};

sn_status program_not_free(const char *format, ...) {
  char cause[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return sn_fail(SN_ERROR_UNSUPPORTED, "the batch axis is not free: %s; to fix its size, put SN_UNMAPPED in batch_axes",
                 cause);
}

static bool same_dims(const sn_dims *a, const sn_dims *b) {
  return a->count == b->count && memcmp(a->at, b->at, (size_t)a->count * sizeof *a->at) == 0;
}

static bool same_bits(double a, double b) {
  uint64_t bits[2];
  memcpy(&bits[0], &a, sizeof a);
  memcpy(&bits[1], &b, sizeof b);
  return bits[0] == bits[1];
}

static bool same_structure(const sn_captured_op *a, const sn_captured_op *b) {
  bool same = strcmp(a->name, b->name) == 0 && a->dtype == b->dtype && a->shape.count == b->shape.count &&
              a->input_count == b->input_count && a->attribute_count == b->attribute_count;
  for (size_t i = 0; same && i < a->input_count; i++) same = a->inputs[i] == b->inputs[i];
  for (size_t i = 0; same && i < a->attribute_count; i++)
    same = a->attributes[i].whole.count == b->attributes[i].whole.count;
  return same;
}

static sn_status compare_structure(const program *p, size_t which, size_t count, size_t output_count) {
  const sn_captured_op *first = p->ops[0], *other = p->ops[which];
  size_t at = 0;
  while (at < count && at < p->op_count && same_structure(&first[at], &other[at])) at++;
  if (at == count && at == p->op_count &&
      memcmp(p->outputs, sn_capture_outputs(p->captures[which]), output_count * sizeof *p->outputs) == 0)
    return SN_OK;
  return program_not_free("the ops for batches of %" PRId64 " and %" PRId64 " differ, from op %zu (%s and %s)",
                          batches[0], batches[which], at, at < p->op_count ? first[at].name : "none",
                          at < count ? other[at].name : "none");
}

static sn_status compare_data(const sn_captured_op *a, const sn_captured_op *b, bool *same) {
  if (a->label && b->label && strcmp(a->label, b->label) == 0) return SN_OK;
  size_t count = (size_t)sn_element_count(a->value), size = count * sn_dtype_size(a->dtype);
  char *bytes = malloc(2 * size + 1);
  if (!bytes) return sn_fail(SN_ERROR_MEMORY, "out of host memory for comparing constants");
  sn_status status = sn_read(a->value, bytes, count, a->dtype);
  if (status == SN_OK) status = sn_read(b->value, bytes + size, count, a->dtype);
  *same = status == SN_OK && memcmp(bytes, bytes + size, size) == 0;
  free(bytes);
  return status;
}

static sn_status find_fixed(const program *p, size_t at) {
  const sn_captured_op *op = &p->ops[0][at];
  bool fixed = op->value != NULL;
  for (size_t i = 0; i < op->input_count; i++)
    fixed = fixed && (op->inputs[i] == SN_NO_INPUT || p->fixed[op->inputs[i]]);
  for (size_t k = 1; k < p->capture_count && fixed; k++) {
    const sn_captured_op *other = &p->ops[k][at];
    fixed = other->value && same_dims(&op->shape, &other->shape);
    for (size_t i = 0; i < op->attribute_count; i++)
      fixed = fixed && same_dims(&op->attributes[i].whole, &other->attributes[i].whole) &&
              same_bits(op->attributes[i].real, other->attributes[i].real);
    if (fixed && strcmp(op->name, "data") == 0 && compare_data(op, other, &fixed) != SN_OK) return sn_last_status();
  }
  p->fixed[at] = fixed;
  return SN_OK;
}

typedef struct {
  sn_traced_function *function;
  void *context;
  sn_tensor *const *examples;
  const int *axes;
  size_t count, output_count;
  const sn_dict *names;
  bool has_batch;
  sn_tensor **inputs;
} request;

static sn_capture *capture_at(const request *r, int64_t batch) {
  sn_scope *scope = sn_scope_begin();
  for (size_t i = 0; i < r->count; i++) {
    sn_dims shape = sn_shape(r->examples[i]);
    if (r->axes[i] != SN_UNMAPPED) shape.at[r->axes[i]] = batch;
    r->inputs[i] = sn_zeros(sn_device_of(r->examples[i]), shape, sn_dtype_of(r->examples[i]));
  }
  sn_capture *capture = sn_capture_new(r->function, r->context, r->inputs, r->count, r->output_count, r->names);
  sn_scope_end(scope);
  if (!capture && r->has_batch) sn_fail(sn_last_status(), "with a batch of %" PRId64 ": %s", batch, sn_last_error());
  return capture;
}

static sn_status capture_all(program *p, const request *r) {
  /* A function may make a table on its first call, or for its largest, and keep it. */
  sn_capture *first = capture_at(r, batches[MOST_CAPTURES - 1]);
  if (!first) return sn_last_status();
  sn_capture_release(first);
  /* Even with no batch axis there are two captures, which tell random numbers from constants. */
  for (; p->capture_count < (r->has_batch ? MOST_CAPTURES : 2); p->capture_count++) {
    size_t which = p->capture_count, count;
    if (!(p->captures[which] = capture_at(r, batches[which]))) return sn_last_status();
    p->ops[which] = sn_capture_ops(p->captures[which], &count);
    if (which == 0) {
      p->op_count = count;
      p->outputs = sn_capture_outputs(p->captures[0]);
    } else if (compare_structure(p, which, count, r->output_count) != SN_OK) {
      return r->has_batch ? SN_ERROR_UNSUPPORTED : sn_fail(SN_ERROR_UNSUPPORTED, "the ops differ from call to call");
    }
  }
  if (!(p->fixed = calloc(p->op_count + 1, sizeof *p->fixed))) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  for (size_t i = 0; i < p->op_count; i++)
    if (find_fixed(p, i) != SN_OK) return sn_last_status();
  return SN_OK;
}

sn_status program_capture(program *p, sn_traced_function *function, void *context, sn_tensor *const *examples,
                          const int *axes, size_t count, size_t output_count, const sn_dict *names) {
  *p = (program){0};
  request r = {function, context, examples,
               axes,     count,   output_count,
               names,    false,   (sn_tensor **)calloc(count + 1, sizeof(sn_tensor *))};
  for (size_t i = 0; i < count; i++) r.has_batch |= axes[i] != SN_UNMAPPED;
  sn_status status = r.inputs ? capture_all(p, &r) : sn_fail(SN_ERROR_MEMORY, "out of host memory");
  free((void *)r.inputs);
  return status;
}

void program_free(program *p) {
  for (size_t i = 0; i < MOST_CAPTURES; i++) sn_capture_release(p->captures[i]);
  free(p->fixed);
}

bool program_is_number(const program *p, size_t op) {
  return p->fixed[op] && !p->ops[0][op].shape.count && strcmp(p->ops[0][op].name, "constant") == 0;
}

static sn_status off_the_line(const program *p, size_t op, const char *what) {
  return program_not_free("the %s of op %zu (%s) is not a * batch + b", what, op, p->ops[0][op].name);
}

/* `lists` has the numbers of each capture. The arithmetic wraps, as it would in the file. */
static sn_status fit(const program *p, size_t op, const char *what, const sn_dims *const *lists, affine_list *out) {
  out->count = lists[0]->count;
  for (int i = 0; i < out->count; i++) {
    uint64_t slope = (uint64_t)lists[1]->at[i] - (uint64_t)lists[0]->at[i];
    uint64_t base = (uint64_t)lists[0]->at[i] - slope * (uint64_t)batches[0];
    for (size_t k = 2; k < MOST_CAPTURES && k < p->capture_count; k++)
      if ((uint64_t)lists[k]->at[i] != slope * (uint64_t)batches[k] + base) return off_the_line(p, op, what);
    if (slope && p->capture_count < MOST_CAPTURES)
      return sn_fail(SN_ERROR_UNSUPPORTED, "the %s of op %zu (%s) differs from call to call", what, op,
                     p->ops[0][op].name);
    out->at[i] = (affine){(int64_t)slope, (int64_t)base};
  }
  return SN_OK;
}

/* With only two captures, the second stands for the rest. */
static const sn_captured_op *op_in(const program *p, size_t capture, size_t op) {
  return &p->ops[capture < p->capture_count ? capture : 1][op];
}

sn_status program_shape(const program *p, size_t op, affine_list *shape) {
  const sn_dims *lists[MOST_CAPTURES];
  for (size_t k = 0; k < MOST_CAPTURES; k++) lists[k] = &op_in(p, k, op)->shape;
  return fit(p, op, "shape", lists, shape);
}

static const sn_attribute *attribute_named(const sn_captured_op *op, const char *name) {
  static const sn_attribute absent;
  for (size_t i = 0; i < op->attribute_count; i++)
    if (strcmp(op->attributes[i].name, name) == 0) return &op->attributes[i];
  return &absent;
}

sn_status program_attribute(const program *p, size_t op, const char *name, affine_list *numbers) {
  const sn_dims *lists[MOST_CAPTURES];
  for (size_t k = 0; k < MOST_CAPTURES; k++) lists[k] = &attribute_named(op_in(p, k, op), name)->whole;
  return fit(p, op, name, lists, numbers);
}

sn_status program_real(const program *p, size_t op, const char *name, double *slope, double *base) {
  double values[MOST_CAPTURES];
  bool constant = true, on_line = p->capture_count == MOST_CAPTURES;
  for (size_t k = 0; k < MOST_CAPTURES; k++) {
    values[k] = attribute_named(op_in(p, k, op), name)->real;
    constant = constant && same_bits(values[k], values[0]);
  }
  *slope = constant ? 0 : values[1] - values[0];
  *base = constant ? values[0] : values[0] - *slope * (double)batches[0];
  for (size_t k = 0; k < MOST_CAPTURES; k++) on_line = on_line && values[k] == *slope * (double)batches[k] + *base;
  return constant || on_line ? SN_OK : off_the_line(p, op, name);
}

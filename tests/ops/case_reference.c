/* Compares a case's outputs, gradients or error with the stored ones. */
#include "case.h"

#include "base/dtype.h"
#include "base/shape.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

sn_tensor *case_upload(const stored_tensor *stored) {
  return stored->bytes ? sn_from_data(test_device(), stored->bytes, stored->shape, stored->dtype) : NULL;
}

static sn_tensor *view_of(sn_tensor *x, const char *view) {
  if (!x || !view || !*view) return x;
  if (strcmp(view, "stepped") == 0) return sn_slice(x, -1, 1, SN_END, 2);
  if (strcmp(view, "flipped") == 0) return sn_flip(x, SN_ALL_AXES);
  sn_dims dims = sn_shape(x);
  if (strcmp(view, "transposed") == 0) {
    for (int i = 0; i < dims.count; i++) dims.at[i] = dims.count - 1 - i;
    return sn_permute(x, dims);
  }
  dims.at[0] = strtoll(view + strlen("broadcast"), NULL, 10);
  return sn_expand(x, dims);
}

void case_call_on_views(const op_case *row, sn_tensor *const *leaves, sn_tensor **outputs) {
  sn_tensor *views[CASE_TENSORS] = {0};
  for (size_t i = 0; i < row->inputs.count; i++) views[i] = view_of(leaves[i], row->inputs.at[i].view);
  case_call(row, views, outputs);
}

sn_tensor *case_weighted_sum(sn_tensor *x) {
  x = case_real(x);
  size_t count = (size_t)sn_element_count(x);
  double *weights = calloc(count + 1, sizeof *weights);
  assert_non_null(weights);
  for (size_t i = 0; i < count; i++) weights[i] = ((double)(i * 7 % 11) - 4.5) / 4;
  sn_tensor *weighted = sn_mul(x, tensor_of(sn_shape(x), sn_dtype_of(x), weights, count));
  free(weights);
  return sn_sum(weighted, SN_ALL_AXES, false);
}

static bool floats_match(double got, double expected, sn_dtype dtype, check_kind check, double slack) {
  static const struct {
    double relative, close, smallest;
  } limits[DTYPE_COUNT] = {[SN_F16] = {1e-3, 2e-3, 6e-8},
                           [SN_BF16] = {8e-3, 1.6e-2, FLT_MIN},
                           [SN_F32] = {1e-6, 1e-5, FLT_MIN},
                           [SN_F64] = {2e-15, 1e-13, DBL_MIN}};
  if (isnan(expected) || isnan(got)) return isnan(expected) && isnan(got);
  if (got == expected) return check == CHECK_CLOSE || !signbit(got) == !signbit(expected);
  if (check == CHECK_EXACT || isinf(expected)) return false;
  double allowed = check == CHECK_RELATIVE ? limits[dtype].relative * fabs(expected) + limits[dtype].smallest
                                           : limits[dtype].close * (1 + fabs(expected));
  return fabs(got - expected) <= slack * allowed;
}

static bool elements_match(const char *what, const unsigned char *got, const stored_tensor *expected, check_kind check,
                           double slack) {
  sn_dtype dtype = dtype_carrier(expected->dtype);
  size_t size = dtype_size(dtype), wrong = 0;
  size_t count = (size_t)shape_elements(&expected->shape) * (dtype_size(expected->dtype) / size);
  for (size_t i = 0; i < count; i++) {
    double ours = host_element(got, dtype, i), theirs = host_element(expected->bytes, dtype, i);
    if (memcmp(got + i * size, expected->bytes + i * size, size) == 0) continue;
    if (dtype_is_float(dtype) && floats_match(ours, theirs, dtype, check, slack)) continue;
    if (++wrong <= 4) print_message("  %s[%zu] is %.17g, expected %.17g\n", what, i, ours, theirs);
  }
  return wrong <= 4 ? !wrong : case_fault("%zu of %zu are wrong", wrong, count);
}

/* Two samples of 20,000 differ in their means by 0.01 deviations, typically. */
static bool moments_match(const unsigned char *got, const stored_tensor *expected) {
  size_t count = (size_t)shape_elements(&expected->shape);
  double mean = 0, variance = 0;
  for (size_t i = 0; i < count; i++) mean += host_element(got, expected->dtype, i) / (double)count;
  for (size_t i = 0; i < count; i++)
    variance += pow(host_element(got, expected->dtype, i) - mean, 2) / (double)(count - 1);
  double their_mean = host_element(expected->bytes, SN_F64, 0), deviation = host_element(expected->bytes, SN_F64, 1);
  if (fabs(mean - their_mean) <= 0.05 * deviation && fabs(sqrt(variance) - deviation) <= 0.05 * deviation) return true;
  return case_fault("mean %g and deviation %g, expected %g and %g", mean, sqrt(variance), their_mean, deviation);
}

bool tensor_matches(const char *kind, size_t number, sn_tensor *x, const stored_tensor *expected, check_kind check,
                    double slack) {
  char what[32];
  (void)snprintf(what, sizeof what, "%s %zu", kind, number);
  sn_dims shape = sn_shape(x);
  if (sn_dtype_of(x) != expected->dtype || !shape_equal(&shape, &expected->shape))
    return case_fault("%s is %s%s, expected %s%s", what, dtype_name(sn_dtype_of(x)), SHAPE_TEXT(shape),
                      dtype_name(expected->dtype), SHAPE_TEXT(expected->shape));
  size_t count = (size_t)shape_elements(&shape);
  unsigned char *got = calloc(count + 1, dtype_size(expected->dtype));
  assert_non_null(got);
  bool good = sn_read(x, got, count, expected->dtype) == SN_OK || case_fault("%s: %s", what, sn_last_error());
  if (good && check == CHECK_MOMENTS) good = moments_match(got, expected);
  if (good && check < CHECK_MOMENTS) good = elements_match(what, got, expected, check, slack);
  free(got);
  return good;
}

static bool error_matches(const op_case *row, sn_tensor *x) {
  bool at_call = sn_check(x) != SN_OK;
  x = case_real(x);
  double values[64];
  if (!at_call && row->status != SN_ERROR_INDEX) return case_fault("the call did not fail");
  sn_status status = sn_read(x, values, (size_t)sn_element_count(x), SN_F64);
  if (status == SN_OK) return case_fault("the read did not fail");
  if (row->status != SN_OK && status != row->status) return case_fault("status %d: %s", status, sn_last_error());
  return strstr(sn_last_error(), row->name) || case_fault("the message does not name the op: %s", sn_last_error());
}

bool case_matches_reference(const op_case *row) {
  sn_tensor *leaves[CASE_TENSORS] = {0}, *variables[CASE_TENSORS] = {0}, *results[2 * CASE_TENSORS] = {0};
  size_t variable_count = 0, count = row->outputs.count;
  for (size_t i = 0; i < row->inputs.count; i++) {
    leaves[i] = case_upload(&row->inputs.at[i]);
    if (leaves[i] && row->gradients.count && has_slopes(row->inputs.at[i].dtype))
      leaves[i] = variables[variable_count++] = sn_variable(leaves[i]);
  }
  assert_int_equal(variable_count, row->gradients.count);
  sn_manual_seed(0);
  case_call_on_views(row, leaves, results);
  if (row->check == CHECK_ERROR) return error_matches(row, results[0]);

  if (variable_count) {
    sn_tensor *loss = case_weighted_sum(results[0]);
    for (size_t i = 1; i < count; i++)
      if (has_slopes(sn_dtype_of(results[i]))) loss = sn_add(loss, case_weighted_sum(results[i]));
    if (sn_backward(loss) != SN_OK) return case_fault("%s", sn_last_error());
    for (size_t i = 0; i < variable_count; i++) results[count + i] = sn_grad(variables[i]);
  }
  if (sn_eval(results, count + variable_count) != SN_OK) return case_fault("%s", sn_last_error());
  bool good = true;
  for (size_t i = 0; i < count; i++)
    good &= tensor_matches("output", i, results[i], &row->outputs.at[i], row->check, 1);
  /* A gradient is several ops, each of which rounds. */
  for (size_t i = 0; i < variable_count; i++)
    good &= tensor_matches("gradient", i, results[count + i], &row->gradients.at[i], CHECK_CLOSE, 3);
  return good;
}

static bool is_optional(const char *op, size_t tensor) {
  static const struct {
    const char *op;
    size_t required;
  } ops[] = {{"clamp_tensor", 1}, {"embedding_bag", 2},  {"instance_norm", 1}, {"index", 1},
             {"index_put", 2},    {"bincount", 1},       {"histogram", 2},     {"attention", 3},
             {"conv", 2},         {"conv_transpose", 2}, {"stft", 1},          {"istft", 1},
             {"recurrence", 2},   {"integer_matmul", 2}};
  for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
    if (strcmp(op, ops[i].op) == 0) return tensor >= ops[i].required;
  return false;
}

bool case_passes_errors_on(const op_case *row) {
  for (size_t bad = 0; bad < row->inputs.count; bad++) {
    sn_tensor *x[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0};
    for (size_t i = 0; i < row->inputs.count; i++) x[i] = case_upload(&row->inputs.at[i]);
    x[bad] = sn_error(SN_ERROR_FILE, "the first cause");
    case_call_on_views(row, x, outputs);
    for (size_t i = 0; i < row->outputs.count; i++)
      if (sn_check(outputs[i]) != SN_ERROR_FILE || strcmp(sn_last_error(), "the first cause") != 0)
        return case_fault("output %zu is not the error that tensor %zu carried: %s", i, bad, sn_last_error());
    x[bad] = NULL;
    case_call_on_views(row, x, outputs);
    if (!is_optional(row->name, bad) && sn_check(outputs[0]) != SN_ERROR_ARGUMENT)
      return case_fault("NULL for tensor %zu is not an argument error", bad);
  }
  return true;
}

/* First and second derivatives in f64 against central differences. The function is f = sum(weight * y * (y + 1)) of the
 * op's outputs y, so that even a linear op has a second derivative; and then g = sum(weight * gradient of f). */
#include "case.h"

#include "base/shape.h"

#include <math.h>
#include <string.h>

enum { MAX_ELEMENTS = 64, ORDERS = 2 };
static const double STEP = 1e-6, TOLERANCE = 1e-6;

typedef struct {
  const op_case *row;
  double values[CASE_TENSORS][MAX_ELEMENTS];
  size_t counts[CASE_TENSORS];
  size_t inputs[CASE_TENSORS], variable_count; /* which inputs are differentiated */
} point;

/* Records f and g, and the gradient of each. */
static void record(const point *at, sn_tensor *functions[ORDERS], sn_tensor *gradients[ORDERS][CASE_TENSORS]) {
  const op_case *row = at->row;
  sn_tensor *leaves[CASE_TENSORS] = {0}, *variables[CASE_TENSORS] = {0}, *outputs[CASE_TENSORS] = {0};
  for (size_t i = 0; i < row->inputs.count; i++) leaves[i] = case_upload(&row->inputs.at[i]);
  for (size_t i = 0; i < at->variable_count; i++) {
    sn_tensor **leaf = &leaves[at->inputs[i]];
    variables[i] = sn_variable(tensor_of(sn_shape(case_real(*leaf)), SN_F64, at->values[i], at->counts[i]));
    *leaf = case_like(variables[i], sn_dtype_of(*leaf));
  }
  case_call_on_views(row, leaves, outputs);
  functions[0] = functions[1] = sn_zeros(test_device(), SN_SCALAR, SN_F64);
  for (size_t i = 0; i < row->outputs.count; i++)
    if (sn_dtype_of(outputs[i] = case_real(outputs[i])) == SN_F64)
      functions[0] = sn_add(functions[0], case_weighted_sum(sn_mul(outputs[i], sn_add_scalar(outputs[i], 1))));
  sn_derivatives(functions[0], NULL, variables, at->variable_count, gradients[0]);
  for (size_t i = 0; i < at->variable_count; i++)
    functions[1] = sn_add(functions[1], case_weighted_sum(gradients[0][i]));
  sn_derivatives(functions[1], NULL, variables, at->variable_count, gradients[1]);
}

typedef struct {
  double functions[ORDERS], gradients[ORDERS][CASE_TENSORS][MAX_ELEMENTS];
} measurement;

/* Evaluates everything each time, so that all points share one plan. */
static bool measure(const point *at, measurement *result) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *all[ORDERS + ORDERS * CASE_TENSORS], *gradients[ORDERS][CASE_TENSORS] = {0};
  record(at, all, gradients);
  size_t count = ORDERS;
  for (int order = 0; order < ORDERS; order++)
    for (size_t i = 0; i < at->variable_count; i++) all[count++] = gradients[order][i];
  bool good = sn_eval(all, count) == SN_OK;
  /* Readings that are begun together cost a GPU one round trip. */
  sn_reading *readings[ORDERS + ORDERS * CASE_TENSORS], **next = readings;
  for (size_t i = 0; i < count; i++) readings[i] = good ? sn_read_begin(all[i]) : NULL;
  for (int order = 0; good && order < ORDERS; order++)
    good = sn_read_end(*next++, &result->functions[order], 1, SN_F64) == SN_OK;
  for (int order = 0; order < ORDERS; order++)
    for (size_t i = 0; good && i < at->variable_count; i++)
      good = sn_read_end(*next++, result->gradients[order][i], at->counts[i], SN_F64) == SN_OK;
  for (; next < readings + count; next++)
    if (*next) sn_read_end(*next, NULL, 0, SN_F64);
  sn_scope_end(scope);
  return good || case_fault("second derivative: %s", sn_last_error());
}

static bool element_matches(point at, const measurement *exact, size_t variable, size_t element) {
  measurement above = {0}, below = {0};
  at.values[variable][element] += STEP;
  if (!measure(&at, &above)) return false;
  at.values[variable][element] -= 2 * STEP;
  if (!measure(&at, &below)) return false;
  for (int order = 0; order < ORDERS; order++) {
    double expected = (above.functions[order] - below.functions[order]) / (2 * STEP);
    double got = exact->gradients[order][variable][element];
    double rounding = 1e-15 * fabs(exact->functions[order]) / STEP;
    if (!(fabs(got - expected) <= TOLERANCE * (1 + fabs(expected)) + rounding))
      return case_fault("derivative %d of variable %zu[%zu] is %.12g, but differences give %.12g", order + 1, variable,
                        element, got, expected);
  }
  return true;
}

bool case_matches_differences(const op_case *row) {
  point at = {.row = row};
  for (size_t i = 0; i < row->inputs.count; i++) {
    const stored_tensor *input = &row->inputs.at[i];
    if (!input->bytes || (input->dtype != SN_F64 && input->dtype != SN_C128)) continue;
    size_t count = (size_t)shape_elements(&input->shape) * (input->dtype == SN_C128 ? 2 : 1);
    assert_true(count <= MAX_ELEMENTS);
    memcpy(at.values[at.variable_count], input->bytes, count * sizeof(double));
    at.counts[at.variable_count] = count;
    at.inputs[at.variable_count++] = i;
  }
  measurement exact = {0};
  if (!measure(&at, &exact)) return false;
  for (size_t variable = 0; variable < at.variable_count; variable++)
    for (size_t element = 0; element < at.counts[variable]; element++)
      if (!element_matches(at, &exact, variable, element)) return false;
  return true;
}

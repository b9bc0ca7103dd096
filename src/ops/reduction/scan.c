/* Running sums, products and extremes along an axis. Every back end has the kernel, so there is no composition. */
#include "ops/elementwise/formula.h"
#include "ops/encoded/encoded.h"
#include "ops/record/composite.h"
#include "ops/reduction/reduce.h"

typedef struct {
  int64_t reduction, axis, reverse, inclusive;
} scan_settings;

static bool finds_extreme(const scan_settings *scan) {
  return scan->reduction == REDUCE_MAX || scan->reduction == REDUCE_MIN;
}

static tensor_type scan_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[0]);
  if (!finds_extreme(call->attributes)) type.dtype = total_dtype(type.dtype);
  return type;
}

static sn_tensor *scan_kernel(composite_call *call) {
  const scan_settings *scan = call->attributes;
  reduction kind = (reduction)scan->reduction;
  sn_dtype dtype = call->type.dtype;
  tensor_type working = {shape_around(&call->type.shape, (int)scan->axis),
                         dtype == SN_BOOL ? SN_I32 : dtype_for_arithmetic(dtype)};
  sn_tensor *x = as_shape(as_dtype(call->inputs[0], working.dtype), working.shape);
  named_call named = {KERNEL_SCAN, {.scan = {kind, scan->reverse, !scan->inclusive}}, &x, 1, &working, 1};
  sn_tensor *result = record_named(&named, NULL);
  /* The working dtype's extreme, which an exclusive scan starts with, would wrap in a narrower integer. */
  if (result && finds_extreme(scan) && !scan->inclusive && working.dtype != dtype && !dtype_is_float(dtype))
    result = apply_constant(kind == REDUCE_MAX ? OP_MAXIMUM : OP_MINIMUM, result,
                            scalar_to_double(reduction_identity(kind, dtype), dtype));
  return as_dtype(as_shape(result, call->type.shape), dtype);
}

static void cumsum_gradient(rule_step *step) {
  const scan_settings *scan = step->attributes;
  rule_give(step, 0, sn_cumsum(step->gradient, (int)scan->axis, !scan->reverse, scan->inclusive));
}

/* Element i of axis 1 becomes element i + distance, or 0 past the end. */
static sn_tensor *from_ahead(sn_tensor *x, int64_t distance) {
  return sn_pad(x, SN_DIMS(-distance, 0), SN_DIMS(distance, 0), SN_PAD_CONSTANT, 0);
}

/* Runs `gradient`, written for an inclusive forward scan along the middle of three axes, for any scan. */
static void give_for_scan(rule_step *step, sn_tensor *(*gradient)(sn_tensor *x, sn_tensor *g, int64_t length)) {
  const scan_settings *scan = step->attributes;
  sn_dims shape = rule_shape(step, 0), around = shape_around(&shape, (int)scan->axis),
          flipped = scan->reverse ? SN_DIMS(1) : SN_SCALAR;
  sn_tensor *x = sn_flip(as_shape(widened(rule_input(step, 0)), around), flipped);
  sn_tensor *g = sn_flip(as_shape(widened(step->gradient), around), flipped);
  if (!scan->inclusive) g = from_ahead(g, 1);
  rule_give(step, 0, as_shape(sn_flip(gradient(x, g, around.at[1]), flipped), shape));
}

/* The gradient of x[i] is the product of those before it times s[i], where s[i] = g[i] + x[i + 1] s[i + 1]. Solving
 * that by doubling divides by nothing, so zeros are right at every order. */
static sn_tensor *running_product_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  sn_tensor *link = from_ahead(x, 1);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    g = sn_add(g, sn_mul(link, from_ahead(g, reach)));
    if (2 * reach < length) link = sn_mul(link, from_ahead(link, reach));
  }
  return sn_mul(sn_cumprod(x, 1, false, false), g);
}

/* Each result's gradient goes to the latest element that set or equalled the record. */
static sn_tensor *running_max_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  x = sn_detach(x);
  if (tensor_failed(x)) return x;
  sn_tensor *is_record = sn_logical_or(sn_equal(x, sn_cummax(x, 1, false, true)), sn_isnan(x));
  sn_tensor *holder = sn_cummax(only_where(is_record, positions_along(sn_device_of(x), 3, 1, length)), 1, false, true);
  return scatter_in_range(sn_zeros_like(g), 1, holder, g, true);
}

static sn_tensor *running_min_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  return running_max_gradient(sn_neg(x), g, length);
}

static void cumprod_gradient(rule_step *step) { give_for_scan(step, running_product_gradient); }
static void cummax_gradient(rule_step *step) { give_for_scan(step, running_max_gradient); }
static void cummin_gradient(rule_step *step) { give_for_scan(step, running_min_gradient); }

static op_description describe_scan(const composite_call *call) {
  const scan_settings *scan = call->attributes;
  return (op_description){call->op->name,
                          .attributes = {WHOLE_ATTRIBUTE("axis", scan->axis), WHOLE_ATTRIBUTE("reverse", scan->reverse),
                                         WHOLE_ATTRIBUTE("inclusive", scan->inclusive)}};
}

static sn_tensor *scan_along(const composite *op, reduction kind, sn_tensor *x, int axis, bool reverse,
                             bool inclusive) {
  if (kind == REDUCE_SUM) COMPUTE_BY_PARTS(op->name, x, scan_along(op, kind, PART, axis, reverse, inclusive));
  op_call call = OP_CALL(op->name, x);
  if (!op_begin(&call) || !check_axis_or_scalar(op->name, &axis, sn_rank(x))) return op_failed(&call);
  return op_end(&call, apply_composite(op, &x, &(scan_settings){kind, axis, reverse, inclusive}, NULL));
}

#define SCAN(text, kind, saved)                                                                                        \
  sn_tensor *sn_##text(sn_tensor *x, int axis, bool reverse, bool inclusive) {                                         \
    static const composite op = {.name = #text,                                                                        \
                                 .input_count = 1,                                                                     \
                                 .attribute_size = sizeof(scan_settings),                                              \
                                 .type = scan_type,                                                                    \
                                 .kernel = scan_kernel,                                                                \
                                 .describe = describe_scan,                                                            \
                                 .reverse = {text##_gradient, saved}};                                                 \
    return scan_along(&op, kind, x, axis, reverse, inclusive);                                                         \
  }

SCAN(cumsum, REDUCE_SUM, SAVE_NOTHING)
SCAN(cumprod, REDUCE_PROD, SAVE_INPUTS)
SCAN(cummax, REDUCE_MAX, SAVE_INPUTS)
SCAN(cummin, REDUCE_MIN, SAVE_INPUTS)

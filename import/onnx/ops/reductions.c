/* Reductions, scans and selection. Unlike PyTorch's, these keep an integer dtype. */
#include "support.h"

typedef enum { SUM, PRODUCT, MEAN, MAXIMUM, MINIMUM, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP } reduction;

/* How many elements make each one of the result. */
static double reduced_count(sn_tensor *x, sn_dims axes) {
  double count = 1;
  for (int i = 0; i < axes.count; i++) count *= (double)sn_size(x, (int)axes.at[i]);
  return count;
}

static sn_tensor *extreme(sn_tensor *x, sn_dims axes, bool keep, bool largest) {
  if (sn_dtype_of(x) == SN_BOOL) return largest ? sn_any(x, axes, keep) : sn_all(x, axes, keep);
  if (reduced_count(x, axes) > 0) return largest ? sn_max(x, axes, keep) : sn_min(x, axes, keep);
  /* The caller's cast saturates to an integer's own extreme. */
  return sn_full(sn_device_of(x), sn_shape(sn_sum(x, axes, keep)), largest ? -INFINITY : INFINITY, SN_F32);
}

static sn_tensor *integer_mean(sn_tensor *x, sn_dims axes, bool keep) {
  sn_tensor *sum = sn_sum(x, axes, keep);
  double count = reduced_count(x, axes);
  return sn_floor_div_scalar(sn_sub(sum, sn_fmod_scalar(sum, count)), count);
}

/* An integer as f64, and a half as f32. */
static sn_tensor *as_wide_float(sn_tensor *x) { return is_float(x) ? widened(x) : sn_cast(x, SN_F64); }

static sn_tensor *apply(reduction kind, sn_tensor *x, sn_dims axes, bool keep) {
  switch (kind) {
  case SUM: return sn_sum(x, axes, keep);
  case PRODUCT: return sn_prod(x, axes, keep);
  case MEAN: return is_float(x) ? sn_mean(x, axes, keep) : integer_mean(x, axes, keep);
  case MAXIMUM: return extreme(x, axes, keep, true);
  case MINIMUM: return extreme(x, axes, keep, false);
  case L1: return sn_sum(sn_abs(x), axes, keep);
  case L2: return sn_norm(as_wide_float(x), axes, 2, keep);
  case SUM_SQUARE: return sn_sum(sn_square(widened(x)), axes, keep);
  case LOG_SUM: return sn_log(sn_sum(as_wide_float(x), axes, keep));
  default: return sn_logsumexp(as_wide_float(x), axes, keep);
  }
}

/* The axes were an attribute, and are now an input. */
static sn_tensor *reduce(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_dims axes = has_input(call, 1) ? input_dims(call, 1) : attribute_dims(call, "axes");
  if (axes.count == 0 && !attribute_flag(call, "noop_with_empty_axes", false)) axes = axes_between(0, sn_rank(x));
  for (int i = 0; i < axes.count; i++) axes.at[i] = checked_axis(call, axes.at[i], sn_rank(x));
  sn_tensor *y = apply((reduction)variant_of(call), x, axes, attribute_flag(call, "keepdims", true));
  return cast_like(y, x);
}

static sn_tensor *position_of_extreme(import_call *call) {
  sn_tensor *(*find)(sn_tensor *, int, bool) = variant_of(call) == MAXIMUM ? sn_argmax : sn_argmin;
  sn_tensor *x = input_tensor(call, 0);
  int axis = attribute_axis(call, 0);
  bool keep = attribute_flag(call, "keepdims", true);
  if (!attribute_flag(call, "select_last_index", false)) return find(x, axis, keep);
  return sn_scalar_sub((double)(sn_size(x, axis) - 1), find(sn_flip(x, SN_DIMS(axis)), axis, keep));
}

static sn_tensor *scan(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int axis = checked_axis(call, input_integer(call, 1, 0), sn_rank(x));
  bool reverse = attribute_flag(call, "reverse", false), inclusive = !attribute_flag(call, "exclusive", false);
  return cast_like((variant_of(call) == SUM ? sn_cumsum : sn_cumprod)(x, axis, reverse, inclusive), x);
}

static sn_tensor *log_cumulative_sum_exp(import_call *call) {
  return sn_logcumsumexp(input_tensor(call, 0), attribute_axis(call, 0));
}

/* The result is sorted even if it need not be. */
static sn_tensor *top_k(import_call *call) {
  int64_t k = input_integer(call, 1, attribute_integer(call, "k", -1));
  sn_tensor *indices, *values = sn_topk(input_tensor(call, 0), attribute_axis(call, -1), k,
                                        attribute_flag(call, "largest", true), &indices);
  set_output_tensor(call, 1, indices);
  return values;
}

#define REDUCTION(name, kind)                                                                                          \
  { {name, .record = reduce, .variant = (kind), .attributes = "axes keepdims noop_with_empty_axes"}, 1, 1, 2 }

const onnx_op ONNX_REDUCTIONS[] = {
    REDUCTION("ReduceL1", L1),
    REDUCTION("ReduceL2", L2),
    REDUCTION("ReduceLogSum", LOG_SUM),
    REDUCTION("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCTION("ReduceMax", MAXIMUM),
    REDUCTION("ReduceMean", MEAN),
    REDUCTION("ReduceMin", MINIMUM),
    REDUCTION("ReduceProd", PRODUCT),
    REDUCTION("ReduceSum", SUM),
    REDUCTION("ReduceSumSquare", SUM_SQUARE),
    {{"ArgMax", .record = position_of_extreme, .variant = MAXIMUM, .attributes = "axis keepdims select_last_index"},
     1,
     1,
     1},
    {{"ArgMin", .record = position_of_extreme, .variant = MINIMUM, .attributes = "axis keepdims select_last_index"},
     1,
     1,
     1},
    {{"CumProd", .record = scan, .variant = PRODUCT, .attributes = "exclusive reverse"}, 26, 2, 2},
    {{"CumSum", .record = scan, .variant = SUM, .attributes = "exclusive reverse"}, 11, 2, 2},
    {{"LogCumSumExp", .record = log_cumulative_sum_exp, .attributes = "axis"}, 29, 1, 1},
    {{"TopK", .record = top_k, .attributes = "axis k"}, 1, 1, 1},
    {{"TopK", .record = top_k, .attributes = "axis largest sorted"}, 10, 2, 2},
    END_OF_TABLE};

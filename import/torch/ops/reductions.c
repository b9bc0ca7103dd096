/* ATen's reductions, scans and matrix products. */
#include "torch/table.h"

/* No axes, and an empty list too, mean all of them. */
static sn_dims input_axes(import_call *call, size_t i) {
  sn_dims axes = input_dims(call, i);
  return axes.count ? axes : SN_ALL_AXES;
}

/* The first input, in the dtype that input `i` names, if any. */
static sn_tensor *self_as(import_call *call, size_t i) {
  return has_input(call, i) ? input_as(call, 0, input_dtype(call, i, SN_F32)) : input_self(call);
}

static sn_tensor *result_as(import_call *call, size_t i, sn_tensor *y) {
  return has_input(call, i) ? sn_cast(y, input_dtype(call, i, SN_F32)) : y;
}

static sn_tensor *reduce(import_call *call) {
  return result_as(call, 3,
                   aten_row(call)->reduction(self_as(call, 3), input_axes(call, 1), input_flag(call, 2, false)));
}

static sn_tensor *count_nonzero(sn_tensor *x, sn_dims axes, bool keepdims) {
  return sn_sum(sn_cast(x, SN_BOOL), axes, keepdims);
}

/* Of SN_U8, and of no other dtype, these give SN_U8. */
static sn_tensor *as_truth(sn_tensor *y, sn_tensor *x) { return sn_dtype_of(x) == SN_U8 ? sn_cast(y, SN_U8) : y; }
static sn_tensor *any(sn_tensor *x, sn_dims axes, bool keepdims) { return as_truth(sn_any(x, axes, keepdims), x); }
static sn_tensor *all(sn_tensor *x, sn_dims axes, bool keepdims) { return as_truth(sn_all(x, axes, keepdims), x); }

static sn_tensor *extreme_with_indices(import_call *call) {
  return (aten_variant(call) ? sn_max_with_indices : sn_min_with_indices)(
      input_self(call), input_int(call, 1, 0), input_flag(call, 2, false), second_output(call));
}

static sn_tensor *extreme_position(import_call *call) {
  sn_tensor *(*find)(sn_tensor *, int, bool) = aten_variant(call) ? sn_argmax : sn_argmin;
  sn_tensor *x = input_self(call);
  bool keep = input_flag(call, 2, false);
  if (has_input(call, 1)) return find(x, input_int(call, 1, 0), keep);
  sn_tensor *position = find(sn_reshape(x, SN_DIMS(-1)), 0, false);
  for (int i = 0; keep && i < sn_rank(x); i++) position = sn_unsqueeze(position, 0);
  return position;
}

static sn_tensor *median(import_call *call) {
  return sn_median(input_self(call), input_int(call, 1, 0), input_flag(call, 2, false), second_output(call));
}

/* "unbiased" is a correction of 1 or 0. */
static sn_tensor *spread(import_call *call) {
  sn_tensor *x = input_self(call);
  sn_dims axes = input_axes(call, 1);
  bool keep = input_flag(call, 3, false);
  if (wants_output(call, 1)) set_output_tensor(call, 1, sn_mean(x, axes, keep));
  return (aten_variant(call) ? sn_std : sn_var)(x, axes, input_real(call, 2, 1), keep);
}

static sn_tensor *norm(import_call *call) {
  return sn_norm(self_as(call, 4), input_axes(call, 2), input_real(call, 1, 2), input_flag(call, 3, false));
}

/* With an order, linalg.norm over two axes is a matrix norm. */
static sn_tensor *vector_or_frobenius_norm(import_call *call) {
  if (has_input(call, 1) && (has_input(call, 2) ? input_dims(call, 2).count : sn_rank(input_self(call))) != 1)
    return call_fail(call, SN_ERROR_UNSUPPORTED, "matrix norms with an order are not supported");
  return norm(call);
}

static sn_tensor *softmax(import_call *call) {
  return (aten_variant(call) ? sn_log_softmax : sn_softmax)(self_as(call, 2), input_int(call, 1, -1));
}

static sn_tensor *core_softmax(import_call *call) {
  sn_tensor *x = input_flag(call, 2, false) ? input_as(call, 0, SN_F32) : input_self(call);
  return (aten_variant(call) ? sn_log_softmax : sn_softmax)(x, input_int(call, 1, -1));
}

static sn_tensor *scan(import_call *call) {
  return result_as(call, 2,
                   (aten_variant(call) ? sn_cumprod : sn_cumsum)(self_as(call, 2), input_int(call, 1, 0), false, true));
}

static sn_tensor *logcumsumexp(import_call *call) { return sn_logcumsumexp(input_self(call), input_int(call, 1, 0)); }

static sn_tensor *diff(import_call *call) {
  int axis = input_int(call, 2, -1);
  sn_tensor *parts[3], *x = input_self(call);
  size_t count = 0;
  if (has_input(call, 3)) parts[count++] = input_tensor(call, 3);
  parts[count++] = x;
  if (has_input(call, 4)) parts[count++] = input_tensor(call, 4);
  if (count > 1) x = sn_cat(parts, count, axis);
  for (int64_t n = input_integer(call, 1, 1); n > 0 && sn_size(x, axis) > 0; n--)
    x = (sn_dtype_of(x) == SN_BOOL ? sn_logical_xor : sn_sub)(sn_slice(x, axis, 1, SN_END, 1),
                                                              sn_slice(x, axis, 0, -1, 1));
  return x;
}

/* beta * self + alpha * a b. With a beta of 0, self is not read. */
static sn_tensor *add_matmul(import_call *call) {
  double beta = input_real(call, 3, 1), alpha = input_real(call, 4, 1);
  sn_tensor *x = input_self(call), *a = input_tensor(call, 1), *b = input_tensor(call, 2);
  if (alpha == 1 && beta == 1 && sn_rank(b) == 2 && sn_rank(x) == 1 && sn_size(x, 0) == sn_size(b, 1))
    return sn_linear(a, sn_transpose(b, 0, 1), x);
  sn_tensor *product = alpha == 1 ? sn_matmul(a, b) : sn_mul_scalar(sn_matmul(a, b), alpha);
  return beta == 0 ? product : sn_add(product, sn_cast(beta == 1 ? x : sn_mul_scalar(x, beta), sn_dtype_of(product)));
}

/* The third input has where each group's rows end. */
static sn_tensor *grouped_matmul(import_call *call) {
  sn_tensor *ends = input_tensor(call, 2), *starts = sn_pad(ends, SN_DIMS(1), SN_DIMS(-1), SN_PAD_CONSTANT, 0);
  return sn_grouped_matmul(input_self(call), input_tensor(call, 1), sn_sub(ends, starts));
}

static sn_tensor *outer(sn_tensor *a, sn_tensor *b) { return sn_mul(sn_unsqueeze(a, 1), b); }

static sn_tensor *einsum(import_call *call) {
  size_t count;
  sn_tensor **operands = as_tensors(call, call_input(call, 1), &count);
  return sn_einsum(as_text(call, call_input(call, 0), ""), operands, count);
}

static sn_tensor *cdist(import_call *call) {
  return sn_cdist(input_self(call), input_tensor(call, 1), input_real(call, 2, 2));
}

static sn_tensor *cosine_similarity(import_call *call) {
  return sn_cosine_similarity(input_self(call), input_tensor(call, 1), input_int(call, 2, 1),
                              input_real(call, 3, 1e-8));
}

#define REDUCE(NAME, OVERLOADS, FUNCTION)                                                                              \
  { .op = {NAME, .record = reduce}, OVERLOADS, "self dim keepdim dtype", .reduction = (FUNCTION) }
#define SPREAD(NAME, ROOT)                                                                                             \
  {                                                                                                                    \
    .op = {NAME, .record = spread, .variant = (ROOT)}, "default dim correction",                                       \
    "self dim unbiased|correction keepdim"                                                                             \
  }
#define MATMUL(NAME)                                                                                                   \
  { .op = {NAME, .binary = sn_matmul}, NULL, "self other|mat2|vec|tensor" }

/* clang-format off */
const aten_op ATEN_REDUCTIONS[] = {
    REDUCE("sum", "default dim_IntList", sn_sum), REDUCE("mean", "default dim", sn_mean),
    REDUCE("prod", "default dim_int", sn_prod), REDUCE("logsumexp", NULL, sn_logsumexp),
    REDUCE("amax", NULL, sn_max), REDUCE("amin", NULL, sn_min), REDUCE("max", NULL, sn_max), REDUCE("min", NULL, sn_min),
    REDUCE("any", "default dim dims", any), REDUCE("all", "default dim dims", all),
    REDUCE("count_nonzero", "default dim_IntList", count_nonzero),
    SPREAD("var", false), SPREAD("var_mean", false), SPREAD("std", true), SPREAD("std_mean", true),
    {.op = {"max", .record = extreme_with_indices, .variant = true}, "dim", "self dim keepdim"},
    {.op = {"min", .record = extreme_with_indices}, "dim", "self dim keepdim"},
    {.op = {"argmax", .record = extreme_position, .variant = true}, NULL, "self dim keepdim"},
    {.op = {"argmin", .record = extreme_position}, NULL, "self dim keepdim"},
    {.op = {"median", .record = median}, "dim", "self dim keepdim"},
    {.op = {"linalg_vector_norm", .record = norm}, NULL, "self ord dim keepdim dtype"},
    {.op = {"linalg_norm", .record = vector_or_frobenius_norm}, NULL, "self ord dim keepdim dtype"},
    {.op = {"norm", .record = norm}, "Scalar ScalarOpt_dim ScalarOpt_dtype ScalarOpt_dim_dtype", "self p dim keepdim dtype"},
    {.op = {"softmax", .record = softmax}, "int", "self dim dtype"},
    {.op = {"log_softmax", .record = softmax, .variant = true}, "int", "self dim dtype"},
    {.op = {"_softmax", .record = core_softmax}, NULL, "self dim half_to_float"},
    {.op = {"_log_softmax", .record = core_softmax, .variant = true}, NULL, "self dim half_to_float"},
    {.op = {"cumsum", .record = scan}, NULL, "self dim dtype"},
    {.op = {"cumprod", .record = scan, .variant = true}, NULL, "self dim dtype"},
    {.op = {"logcumsumexp", .record = logcumsumexp}, NULL, "self dim"},
    {.op = {"diff", .record = diff}, NULL, "self n dim prepend append"},
    MATMUL("matmul"), MATMUL("mm"), MATMUL("bmm"), MATMUL("mv"), MATMUL("dot"), MATMUL("linalg_matmul"),
    {.op = {"addmm", .record = add_matmul}, NULL, "self mat1 mat2 beta alpha"},
    {.op = {"baddbmm", .record = add_matmul}, NULL, "self batch1 batch2 beta alpha"},
    {.op = {"_grouped_mm", .record = grouped_matmul}, NULL, "self mat2 offs"},
    /* What transformers' mixtures of experts call in its place, for dtypes other than bf16. */
    {.op = {"torch.ops.transformers.grouped_mm_fallback.default", .record = grouped_matmul}, NULL, "input weight offs"},
    {.op = {"outer", .binary = outer}, NULL, "self vec2"},
    {.op = {"einsum", .record = einsum}, NULL, "equation tensors path", VIEWS_IF_NO_SUM},
    {.op = {"cdist", .record = cdist}, NULL, "x1 x2 p compute_mode"},
    {.op = {"cosine_similarity", .record = cosine_similarity}, NULL, "x1 x2 dim eps"},
    {.op = {NULL}}};
/* clang-format on */

/* Matrix products and linear maps. Both take two operands and an optional bias, and lay them out for one product of
 * [batch, m, k] and [batch, k, n]. */
#include "ops/linalg/matmul.h"

#include "ops/encoded/encoded.h"
#include "ops/network/formula.h"

typedef sn_tensor *multiplier(sn_tensor *a, sn_tensor *b, sn_tensor *bias);

/* A back end may take the product and decline the bias. */
static sn_tensor *multiply_by_kernel(sn_tensor *a, sn_tensor *b, sn_tensor *bias) {
  if (tensor_failed(a) || tensor_failed(b)) return tensor_failed(a) ? a : b;
  tensor_type type = type_of(a);
  type.shape.at[2] = sn_size(b, 2);
  sn_tensor *product = record_named(&(named_call){KERNEL_MATMUL, {{0}}, TENSORS(a, b, bias), &type, 1}, NULL);
  if (product || !bias) return product;
  product = record_named(&(named_call){KERNEL_MATMUL, {{0}}, TENSORS(a, b), &type, 1}, NULL);
  return product ? apply_binary(OP_ADD, product, bias) : NULL;
}

static sn_tensor *multiply_by_sums(sn_tensor *a, sn_tensor *b, sn_tensor *bias) {
  if (tensor_failed(a) || tensor_failed(b)) return tensor_failed(a) ? a : b;
  int64_t batch = sn_size(a, 0), m = sn_size(a, 1), k = sn_size(a, 2), n = sn_size(b, 2);
  sn_dtype dtype = sn_dtype_of(a), working = dtype_for_arithmetic(dtype);
  sn_tensor *rows = as_dtype(as_shape(a, SN_DIMS(batch, m, k, 1)), working);
  sn_tensor *columns = as_dtype(as_shape(b, SN_DIMS(batch, 1, k, n)), working);
  sn_tensor *sums = record_reduce(REDUCE_SUM, apply_binary(OP_MUL, rows, columns), 1U << 2, working);
  sums = as_shape(sums, SN_DIMS(batch, m, n));
  return as_dtype(bias ? apply_binary(OP_ADD, sums, as_dtype(bias, working)) : sums, dtype);
}

/* matmul: both operands have rank 2 or more. */

typedef struct {
  int64_t transposed[2]; /* the operand is a transposed view, so its gradient is best laid out the same way */
} matmul_attributes;

static sn_dims batch_of(sn_dims shape) {
  shape.count -= 2;
  return shape;
}

static int64_t batch_count(const sn_dims *shape) { return shape_elements_on(shape, all_axes(shape->count - 2)); }

static sn_dims with_matrix(sn_dims batch, int64_t rows, int64_t columns) {
  return shape_inserted(shape_inserted(batch, batch.count, rows), batch.count + 1, columns);
}

static sn_tensor *stacked(sn_tensor *x, const sn_dims *batch) {
  int64_t rows = sn_size(x, -2), columns = sn_size(x, -1);
  return as_shape(broadcast_to(x, with_matrix(*batch, rows, columns)), SN_DIMS(shape_elements(batch), rows, columns));
}

tensor_type matmul_type(const composite_call *call) {
  const sn_tensor *a = call->inputs[0], *b = call->inputs[1];
  sn_dims batch = batch_of(sn_shape(a)), other = batch_of(sn_shape(b));
  (void)shape_broadcast(&batch, &other, &batch);
  return (tensor_type){with_matrix(batch, sn_size(a, -2), sn_size(b, -1)), sn_dtype_of(a)};
}

/* One matrix on the right serves all the rows of `a` in a single product. */
static sn_tensor *matmul_by(multiplier *multiply, const composite_call *call) {
  sn_tensor *a = call->inputs[0], *b = call->inputs[1];
  sn_dims batch = batch_of(call->type.shape);
  int64_t m = sn_size(a, -2), k = sn_size(a, -1), n = sn_size(b, -1);
  bool one_matrix = batch_count(&tensor_value(b)->shape) == 1;
  b = one_matrix ? as_shape(b, SN_DIMS(1, k, n)) : stacked(b, &batch);
  a = one_matrix ? as_shape(a, SN_DIMS(1, shape_elements(&batch) * m, k)) : stacked(a, &batch);
  return as_shape(multiply(a, b, call->inputs[2]), call->type.shape);
}

static sn_tensor *compose_matmul(composite_call *call) { return matmul_by(multiply_by_sums, call); }
static sn_tensor *matmul_kernel(composite_call *call) { return matmul_by(multiply_by_kernel, call); }

static sn_tensor *transposed(sn_tensor *x) { return sn_transpose(x, -2, -1); }

static sn_tensor *all_rows(sn_tensor *x) { return sn_flatten(x, 0, -2); }

static void matmul_gradient(rule_step *step) {
  const matmul_attributes *how = step->attributes;
  sn_tensor *g = step->gradient;
  if (rule_wants(step, 2)) rule_give(step, 2, g);
  if (rule_wants(step, 0)) {
    sn_tensor *b = rule_input(step, 1);
    rule_give(step, 0, how->transposed[0] ? transposed(sn_matmul(b, transposed(g))) : sn_matmul(g, transposed(b)));
  }
  if (rule_wants(step, 1)) {
    sn_tensor *a = rule_input(step, 0);
    /* For one matrix that served the whole batch, the product itself sums over the batch. */
    if (batch_count(&step->past->inputs[1].shape) == 1) {
      a = all_rows(a);
      g = all_rows(g);
    }
    rule_give(step, 1, how->transposed[1] ? transposed(sn_matmul(transposed(g), a)) : sn_matmul(transposed(a), g));
  }
}

static op_description by_name(const composite_call *call) { return (op_description){.name = call->op->name}; }

static const composite matmul = {.name = "matmul",
                                 .input_count = 3,
                                 .attribute_size = sizeof(matmul_attributes),
                                 .type = matmul_type,
                                 .compose = compose_matmul,
                                 .kernel = matmul_kernel,
                                 .reverse = {matmul_gradient, .save_for = {SAVE_INPUT(1), SAVE_INPUT(0)}},
                                 .describe = by_name};

sn_tensor *batched_product(sn_tensor *a, sn_tensor *b, sn_tensor *bias) {
  return apply_composite(&matmul, (sn_tensor *[]){a, b, bias}, &(matmul_attributes){{false, false}}, NULL);
}

bool is_transposed(const sn_tensor *x) {
  const history *past = tensor_history(x);
  if (!past || past->rule != RULE_PERMUTE || atomic_load(&past->spent)) return false;
  const sn_dims *order = past->attributes;
  return order->count >= 2 && order->at[order->count - 2] == order->count - 1;
}

bool check_product(const char *op, sn_tensor *a, sn_tensor *b, sn_dims *left, sn_dims *right, sn_dims *batch) {
  *left = sn_rank(a) == 1 ? SN_DIMS(1, sn_size(a, 0)) : sn_shape(a);
  *right = sn_rank(b) == 1 ? SN_DIMS(sn_size(b, 0), 1) : sn_shape(b);
  sn_dims left_batch = batch_of(*left), right_batch = batch_of(*right);
  const char *problem = NULL;
  if (left->count == 0 || right->count == 0)
    problem = "an operand has rank 0";
  else if (left->at[left->count - 1] != right->at[right->count - 2])
    problem = "inner sizes differ";
  else if (!shape_broadcast(&left_batch, &right_batch, batch))
    problem = "batch sizes do not broadcast";
  if (problem)
    return refuse(SN_ERROR_SHAPE, "%s: %s: %s and %s", op, problem, SHAPE_TEXT(sn_shape(a)), SHAPE_TEXT(sn_shape(b)));
  int64_t m = left->at[left->count - 2], k = left->at[left->count - 1], n = right->at[right->count - 1];
  sn_dims shapes[] = {with_matrix(*batch, m, k), with_matrix(*batch, k, n)};
  return check_shape(op, &shapes[0]) && check_shape(op, &shapes[1]);
}

sn_tensor *sn_matmul(sn_tensor *a, sn_tensor *b) {
  if (is_complex(a) || is_complex(b)) return complex_binary("matmul", a, b);
  op_call call = OP_CALL("matmul", a, b);
  sn_dims left, right, batch;
  if (!op_begin(&call) || !check_product(call.name, a, b, &left, &right, &batch)) return op_failed(&call);
  matmul_attributes how = {{is_transposed(a), is_transposed(b)}};
  axis_set vectors = (sn_rank(a) == 1 ? 1U : 0U) | (sn_rank(b) == 1 ? 2U : 0U);
  a = as_shape(autocast_lower(a), left);
  b = as_shape(autocast_lower(b), right);
  if (sn_check(a) != SN_OK || sn_check(b) != SN_OK || !check_same_dtype(call.name, a, b) ||
      !check_kind(call.name, sn_dtype_of(a), ON_NUMBER))
    return op_failed(&call);
  sn_tensor *product = apply_composite(&matmul, (sn_tensor *[]){a, b, NULL}, &how, NULL);
  return op_end(&call, as_shape(product, shape_reduced(sn_shape(product), vectors << batch.count, false)));
}

/* linear: x [..., in] times the transpose of a weight [out, in]. */

static tensor_type linear_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[0]);
  type.shape.at[type.shape.count - 1] = sn_size(call->inputs[1], 0);
  return type;
}

static sn_tensor *linear_by(multiplier *multiply, const composite_call *call) {
  const sn_dims *shape = &call->type.shape;
  int64_t out = shape->at[shape->count - 1], in = sn_size(call->inputs[1], 1);
  sn_tensor *rows = as_shape(call->inputs[0], SN_DIMS(1, shape_elements_on(shape, all_axes(shape->count - 1)), in));
  sn_tensor *columns = record_view(call->inputs[1], SN_DIMS(1, in, out), SN_DIMS(0, 1, in), 0);
  return as_shape(multiply(rows, columns, call->inputs[2]), *shape);
}

static sn_tensor *compose_linear(composite_call *call) { return linear_by(multiply_by_sums, call); }
static sn_tensor *linear_kernel(composite_call *call) { return linear_by(multiply_by_kernel, call); }

static void linear_gradient(rule_step *step) {
  sn_dims shape = rule_shape(step, 0), weight = rule_shape(step, 1);
  int64_t count = shape_elements_on(&shape, all_axes(shape.count - 1));
  sn_tensor *rows = as_shape(step->gradient, SN_DIMS(count, weight.at[0]));
  /* The sum comes first, so that it can join the kernel that makes the gradient. */
  if (rule_wants(step, 2)) rule_give(step, 2, step->gradient);
  if (rule_wants(step, 1))
    rule_give(step, 1,
              sn_matmul(sn_transpose(rows, 0, 1), as_shape(rule_input(step, 0), SN_DIMS(count, weight.at[1]))));
  /* The input's gradient comes last, next to the kernel that reads it, so that a back end can join the two. */
  if (rule_wants(step, 0)) rule_give(step, 0, as_shape(sn_matmul(rows, rule_input(step, 1)), shape));
}

static const composite linear = {.name = "linear",
                                 .input_count = 3,
                                 .type = linear_type,
                                 .compose = compose_linear,
                                 .kernel = linear_kernel,
                                 .reverse = {linear_gradient, .save_for = {SAVE_INPUT(1), SAVE_INPUT(0)}},
                                 .describe = by_name};

static bool check_linear(const char *op, const sn_tensor *x, const sn_tensor *weight, const sn_tensor *bias) {
  if (sn_rank(weight) != 2)
    return refuse(SN_ERROR_SHAPE, "%s: weight is %s, expected [out, in]", op, SHAPE_TEXT(sn_shape(weight)));
  if (sn_rank(x) == 0 || sn_size(x, -1) != sn_size(weight, 1))
    return refuse(SN_ERROR_SHAPE, "%s: the last sizes of x and weight differ: %s and %s", op, SHAPE_TEXT(sn_shape(x)),
                  SHAPE_TEXT(sn_shape(weight)));
  return check_vector(op, "bias", bias, sn_size(weight, 0)) && check_kind(op, sn_dtype_of(x), ON_NUMBER) &&
         check_same_dtype(op, x, weight) && (!bias || check_same_dtype(op, x, bias));
}

sn_tensor *sn_linear(sn_tensor *x, sn_tensor *weight, sn_tensor *bias) {
  op_call call = OP_CALL_OPTIONAL("linear", 2, x, weight, bias);
  if (!op_begin(&call)) return op_failed(&call);
  /* The casts come before the op, so that its rule saves the narrow copies. That of x is last, next to the product. */
  sn_tensor *inputs[] = {x, weight, bias};
  for (size_t i = COUNT_OF(inputs); i-- > 0 && call.scope.settings.autocast != SN_F32;) {
    inputs[i] = autocast_lower(inputs[i]);
    if (inputs[i] && tensor_failed(inputs[i])) return op_end(&call, inputs[i]);
  }
  if (!check_linear(call.name, inputs[0], inputs[1], inputs[2])) return op_failed(&call);
  return op_end(&call, apply_composite(&linear, inputs, NULL, NULL));
}

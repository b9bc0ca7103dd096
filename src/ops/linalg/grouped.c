/* The grouped matmul, and the grouped outer product that gives the gradient of its weights. Each one's gradients are
 * made of the two. Both take the row at which each group ends, as interface/named.h describes.
 *
 * No shape may depend on the groups' sizes. So the composition cuts the groups into tiles of one height, about that of
 * a mean group, and fills up the last tile of each with zeros. There are then at most twice as many tiles as groups,
 * and they take one batched matmul. */
#include "ops/linalg/matmul.h"

#include "ops/record/composite.h"

enum { LEFT, RIGHT, ENDS, INPUT_COUNT };
enum { HEIGHT_UNIT = 8 };

typedef struct {
  int64_t count, height;
  sn_tensor *groups; /* of the tiles, [count, 1, 1] */
  sn_tensor *rows;   /* the row in each place of each tile, [count * height, 1] */
  sn_tensor *spare;  /* true for the places that hold none */
  sn_tensor *shifts; /* for each group, from a row to its place, [groups, 1] */
} tiling;

static sn_tensor *counting(sn_tensor *beside, int64_t count) {
  return as_dtype(positions_along(sn_device_of(beside), 2, 0, count), SN_I64);
}

/* The run that each of `count` things is in, as [count, 1]. Those past the ends are in the last. */
static sn_tensor *runs_of(sn_tensor *ends, int64_t runs, int64_t count) {
  if (tensor_failed(ends)) return ends;
  sn_tensor *passed = sn_sum(sn_less_equal(ends, counting(ends, count)), SN_DIMS(1), true);
  return sn_clamp_max(passed, (double)(runs - 1));
}

static tiling tiling_of(sn_tensor *ends, int64_t rows) {
  int64_t groups = sn_size(ends, 0), mean = divide_up(rows, groups);
  tiling tiles = {.height = mean < HEIGHT_UNIT ? mean : round_up(mean, HEIGHT_UNIT)};
  tiles.count = (rows + min_i64(groups, rows) * (tiles.height - 1)) / tiles.height;
  double height = (double)tiles.height;
  sn_tensor *starts = sn_pad(ends, SN_DIMS(1), SN_DIMS(-1), SN_PAD_CONSTANT, 0);
  sn_tensor *counts = sn_floor_div_scalar(sn_add_scalar(sn_sub(ends, starts), height - 1), height);
  sn_tensor *tile_ends = sn_cumsum(counts, 0, false, true), *group = runs_of(tile_ends, groups, tiles.count);
  tiles.shifts = sn_unsqueeze(sn_sub(sn_mul_scalar(sn_sub(tile_ends, counts), height), starts), 1);
  sn_tensor *places = as_shape(counting(ends, tiles.count * tiles.height), SN_DIMS(tiles.count, tiles.height));
  sn_tensor *row = sn_sub(places, gather_in_range(tiles.shifts, 0, group));
  sn_dims column = SN_DIMS(tiles.count * tiles.height, 1);
  tiles.spare = as_shape(sn_greater_equal(row, gather_in_range(sn_unsqueeze(ends, 1), 0, group)), column);
  tiles.rows = as_shape(sn_clamp_max(row, (double)(rows - 1)), column);
  tiles.groups = sn_unsqueeze(group, 2);
  return tiles;
}

/* [rows, n] as [tiles, height, n]. */
static sn_tensor *in_tiles(const tiling *tiles, sn_tensor *x) {
  sn_tensor *placed = sn_masked_fill(gather_in_range(x, 0, tiles->rows), tiles->spare, 0);
  return as_shape(placed, SN_DIMS(tiles->count, tiles->height, sn_size(x, 1)));
}

static bool has_empty_operand(const composite_call *call) {
  return !sn_element_count(call->inputs[LEFT]) || !sn_element_count(call->inputs[RIGHT]);
}

static sn_tensor *compose_grouped_matmul(composite_call *call) {
  if (has_empty_operand(call)) return composite_zeros(call);
  sn_tensor *ends = call->inputs[ENDS];
  int64_t rows = call->type.shape.at[0], n = call->type.shape.at[1];
  tiling tiles = tiling_of(ends, rows);
  sn_tensor *products = batched_product(in_tiles(&tiles, call->inputs[LEFT]),
                                        gather_in_range(call->inputs[RIGHT], 0, tiles.groups), NULL);
  sn_tensor *shifts = gather_in_range(tiles.shifts, 0, runs_of(ends, sn_size(ends, 0), rows));
  return gather_in_range(as_shape(products, SN_DIMS(tiles.count * tiles.height, n)), 0,
                         sn_add(counting(ends, rows), shifts));
}

static sn_tensor *compose_grouped_outer(composite_call *call) {
  if (has_empty_operand(call)) return composite_zeros(call);
  tiling tiles = tiling_of(call->inputs[ENDS], sn_size(call->inputs[LEFT], 0));
  sn_tensor *products = widened(batched_product(sn_transpose(in_tiles(&tiles, call->inputs[LEFT]), 1, 2),
                                                in_tiles(&tiles, call->inputs[RIGHT]), NULL));
  sn_tensor *sums = scatter_in_range(zeros_shaped(products, call->type.shape), 0, tiles.groups, products, true);
  return as_dtype(sums, call->type.dtype);
}

static sn_tensor *grouped_matmul_kernel(composite_call *call) {
  return record_named(&(named_call){KERNEL_GROUPED_MATMUL, {{0}}, call->inputs, INPUT_COUNT, &call->type, 1}, NULL);
}

static sn_tensor *grouped_outer_kernel(composite_call *call) {
  sn_tensor *inputs[] = {sn_transpose(call->inputs[LEFT], 0, 1), call->inputs[RIGHT], call->inputs[ENDS]};
  return record_named(&(named_call){KERNEL_GROUPED_OUTER, {{0}}, inputs, INPUT_COUNT, &call->type, 1}, NULL);
}

static tensor_type grouped_matmul_type(const composite_call *call) {
  sn_tensor *x = call->inputs[LEFT];
  return (tensor_type){SN_DIMS(sn_size(x, 0), sn_size(call->inputs[RIGHT], 2)), sn_dtype_of(x)};
}

static tensor_type grouped_outer_type(const composite_call *call) {
  sn_tensor *const *x = call->inputs;
  return (tensor_type){SN_DIMS(sn_size(x[ENDS], 0), sn_size(x[LEFT], 1), sn_size(x[RIGHT], 1)), sn_dtype_of(x[LEFT])};
}

typedef struct {
  int64_t transposed; /* the weights are, by is_transposed */
} grouped_attributes;

static void grouped_matmul_gradient(rule_step *step);
static void grouped_outer_gradient(rule_step *step);

static const composite grouped_matmul = {
    .name = "grouped_matmul",
    .input_count = INPUT_COUNT,
    .attribute_size = sizeof(grouped_attributes),
    .type = grouped_matmul_type,
    .compose = compose_grouped_matmul,
    .kernel = grouped_matmul_kernel,
    .reverse = {grouped_matmul_gradient, SAVE_INPUT(ENDS), {SAVE_INPUT(RIGHT), SAVE_INPUT(LEFT)}}};

static const composite grouped_outer = {
    .name = "grouped_matmul",
    .input_count = INPUT_COUNT,
    .type = grouped_outer_type,
    .compose = compose_grouped_outer,
    .kernel = grouped_outer_kernel,
    .reverse = {grouped_outer_gradient, SAVE_INPUT(ENDS), {SAVE_INPUT(RIGHT), SAVE_INPUT(LEFT)}}};

static sn_tensor *multiply(sn_tensor *x, sn_tensor *weights, sn_tensor *ends) {
  return apply_composite(&grouped_matmul, (sn_tensor *[]){x, weights, ends}, &(grouped_attributes){false}, NULL);
}

/* For each group, the transpose of its rows of `a` times its rows of `b`. */
static sn_tensor *outer(sn_tensor *a, sn_tensor *b, sn_tensor *ends) {
  return apply_composite(&grouped_outer, (sn_tensor *[]){a, b, ends}, NULL, NULL);
}

static void grouped_matmul_gradient(rule_step *step) {
  const grouped_attributes *how = step->attributes;
  sn_tensor *g = step->gradient, *ends = rule_input(step, ENDS);
  if (rule_wants(step, RIGHT)) {
    sn_tensor *x = rule_input(step, LEFT);
    rule_give(step, RIGHT, how->transposed ? sn_transpose(outer(g, x, ends), 1, 2) : outer(x, g, ends));
  }
  if (rule_wants(step, LEFT)) rule_give(step, LEFT, multiply(g, sn_transpose(rule_input(step, RIGHT), 1, 2), ends));
}

static void grouped_outer_gradient(rule_step *step) {
  sn_tensor *g = step->gradient, *ends = rule_input(step, ENDS);
  if (rule_wants(step, LEFT)) rule_give(step, LEFT, multiply(rule_input(step, RIGHT), sn_transpose(g, 1, 2), ends));
  if (rule_wants(step, RIGHT)) rule_give(step, RIGHT, multiply(rule_input(step, LEFT), g, ends));
}

/* Sizes that fail the check still give ends that the kernels can trust. */
static sn_tensor *checked_ends(sn_tensor *sizes, int64_t rows) {
  int64_t groups = sn_size(sizes, 0);
  sn_tensor *is_last = sn_equal_scalar(positions_along(sn_device_of(sizes), 1, 0, groups), (double)(groups - 1));
  sizes = sn_cast(sizes, SN_I64);
  sn_tensor *safe = sn_clamp(sizes, 0, (double)rows), *sums = sn_cumsum(safe, 0, false, true);
  sn_tensor *ends = sn_masked_fill(sn_clamp_max(sums, (double)rows), is_last, (double)rows);
  return sn_require(ends, sn_logical_and(sn_equal(safe, sizes), sn_equal(ends, sums)),
                    "grouped_matmul: sizes must not be negative, and must add up to the rows of x");
}

static bool check_groups(const char *op, sn_tensor *x, sn_tensor *weights, sn_tensor *sizes) {
  sn_dims a = sn_shape(x), b = sn_shape(weights), c = sn_shape(sizes);
  if (a.count == 2 && b.count == 3 && c.count == 1 && a.at[1] == b.at[1] && b.at[0] == c.at[0] && b.at[0] > 0)
    return check_integer(op, "sizes", sizes);
  return refuse(SN_ERROR_SHAPE,
                "%s: expected x [rows, k], weights [groups, k, n] and sizes [groups] of one or more groups, not %s, %s "
                "and %s",
                op, SHAPE_TEXT(a), SHAPE_TEXT(b), SHAPE_TEXT(c));
}

sn_tensor *sn_grouped_matmul(sn_tensor *x, sn_tensor *weights, sn_tensor *sizes) {
  op_call call = OP_CALL("grouped_matmul", x, weights, sizes);
  if (!op_begin(&call) || !check_groups(call.name, x, weights, sizes)) return op_failed(&call);
  grouped_attributes how = {is_transposed(weights)};
  weights = autocast_lower(weights), x = autocast_lower(x);
  if (sn_check(x) != SN_OK || sn_check(weights) != SN_OK || !check_float(call.name, x) ||
      !check_same_dtype(call.name, x, weights))
    return op_failed(&call);
  sn_tensor *inputs[] = {x, weights, checked_ends(sizes, sn_size(x, 0))};
  return op_end(&call, apply_composite(&grouped_matmul, inputs, &how, NULL));
}

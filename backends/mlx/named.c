/* Matmul, convolution, attention and their like go to MLX's own. */
#include "interface/problems.h"
#include "kernels.h"

#include <math.h>

/* The CPU device rounds some partial results to halves, and MLX wants one dtype for all of an op's floats. */
static sn_dtype working_dtype(const builder *b, const kernel *job) {
  const sn_dtype dtype = job->operands[0].dtype;
  bool mixed = false;
  for (int i = 0; i < job->operand_count; i++)
    mixed |= !job->operands[i].written && dtype_is_float(job->operands[i].dtype) && job->operands[i].dtype != dtype;
  return mixed || !b->on_gpu ? dtype_for_arithmetic(dtype) : dtype;
}

/* The batch axis keeps size 1 in an operand that is the same for all. */
static int write_matmul(builder *b, const kernel *job, const int *inputs) {
  step made = {.kind = STEP_MATMUL, .dtype = job->operands[0].dtype, .shape = BOX(1, 1, 1)};
  for (int i = 0; i < 2; i++) {
    const step *whole = &b->steps.at[inputs[i]];
    made.arguments[i] = whole->kind == STEP_BROADCAST && b->steps.at[whole->arguments[0]].shape.sizes[0] == 1
                            ? broadcast(b, whole->arguments[0], box_without(whole->shape, 1U))
                            : inputs[i];
    const box shape = shape_of(b, made.arguments[i]);
    made.shape.sizes[0] = max_i64(made.shape.sizes[0], shape.sizes[0]);
    made.shape.sizes[1 + i] = shape.sizes[1 + i];
  }
  made.arguments[2] = inputs[2];
  return emit(b, made);
}

/* [out, window..., in / groups] becomes [in, reversed window..., out / groups]. */
static int weight_for_input(builder *b, int weight, const conv_problem *problem) {
  const int64_t groups = problem->steps.groups, in = problem->in_channels / groups,
                out = problem->out_channels / groups;
  box shape = shape_of(b, weight);
  const int64_t taps = box_elements(&shape) / (in * problem->out_channels);
  weight = swapped(b, flipped(b, reshaped(b, weight, BOX(groups, out, taps, in)), 1U << 2), 1, 3);
  shape.sizes[0] = problem->in_channels;
  shape.sizes[problem->axes + 1] = out;
  return reshaped(b, weight, shape);
}

/* Both gradients are convolutions too. The input's is that of dy, spread by the stride, with the reversed weight. The
 * weight's is that of x with dy, where the batch is the channels, and stride and dilation trade places. */
static void set_conv_axis(step *made, const conv_problem *problem, int axis) {
  const int64_t stride = problem->steps.stride[axis], dilation = problem->steps.dilation[axis];
  const int64_t padding = problem->steps.padding[axis], reach = dilation * (problem->window[axis] - 1);
  const int64_t unread = problem->in[axis] + 2 * padding - (problem->out[axis] - 1) * stride - reach - 1;
  const int64_t forward[] = {stride, padding, padding, dilation, 1};
  const int64_t for_input[] = {1, reach - padding, reach - padding + unread, dilation, stride};
  const int64_t for_weight[] = {dilation, padding, padding - unread, stride, 1};
  const int64_t *settings = problem->kind == KERNEL_CONV         ? forward
                            : problem->kind == KERNEL_CONV_INPUT ? for_input
                                                                 : for_weight;
  for (int i = 0; i < CONV_SETTING_COUNT; i++) made->numbers[i * problem->axes + axis] = settings[i];
}

static int write_conv(builder *b, const kernel *job, const int *inputs) {
  const conv_problem problem = conv_problem_of(job);
  const sn_dtype dtype = working_dtype(b, job);
  const int last = (int)problem.axes + 1, first = converted(b, inputs[0], dtype),
            second = converted(b, inputs[1], dtype);
  step made = {.kind = STEP_CONV,
               .variant = (int)problem.steps.groups,
               .dtype = dtype,
               .shape = box_of(&job->operands[job->operand_count - 1].shape),
               .arguments = {first, second}};
  for (int axis = 0; axis < problem.axes; axis++) set_conv_axis(&made, &problem, axis);
  if (job->kind == KERNEL_CONV_INPUT) made.arguments[1] = weight_for_input(b, second, &problem);
  if (job->kind == KERNEL_CONV_WEIGHT) {
    made.arguments[0] = swapped(b, second, 0, last);
    made.arguments[1] = swapped(b, first, 0, last);
    made.shape.sizes[0] = problem.in_channels;
    made.shape.sizes[last] = problem.out_channels;
    return swapped(b, emit(b, made), 0, last);
  }
  const int result = emit(b, made);
  return inputs[2] ? binary(b, OP_ADD, result, converted(b, inputs[2], dtype)) : result;
}

/* MLX's settings are ints, and it has groups for up to two axes. A padding past the window's reach would have to cut
 * dy for the input's gradient, which MLX does before it spreads it. */
static bool conv_is_supported(const kernel *job) {
  const conv_problem problem = conv_problem_of(job);
  step made = {0};
  for (int axis = 0; axis < problem.axes; axis++) set_conv_axis(&made, &problem, axis);
  for (int i = 0; i < STEP_MAX_NUMBERS; i++)
    if (llabs(made.numbers[i]) > INT16_MAX || (made.numbers[i] < 0 && job->kind == KERNEL_CONV_INPUT)) return false;
  return problem.dtype != SN_F64 &&
         (problem.steps.groups == 1 || (problem.axes < 3 && job->kind != KERNEL_CONV_WEIGHT));
}

static int write_quantized(builder *b, const kernel *job, const int *inputs) {
  const quantized_attributes *how = &job->attributes.quantized;
  const sn_dtype dtype = working_dtype(b, job);
  const int x = converted(b, inputs[0], dtype), experts = how->has_experts ? converted(b, inputs[4], SN_U32) : NO_STEP;
  const quantized_problem problem = quantized_problem_of(job);
  const int product =
      emit(b, (step){.kind = STEP_QUANTIZED,
                     .dtype = dtype,
                     .shape = experts ? BOX(problem.batch, problem.m, problem.n) : BOX(problem.m, problem.n),
                     .arguments = {experts ? x : reshaped(b, x, BOX(problem.m, problem.k)), inputs[1],
                                   converted(b, inputs[2], dtype), converted(b, inputs[3], dtype), experts},
                     .numbers = {how->transposed, how->group_size, how->bits}});
  const int bias = how->has_bias ? converted(b, inputs[4 + how->has_experts], dtype) : NO_STEP;
  return reshaped(b, bias ? binary(b, OP_ADD, product, bias) : product,
                  box_of(&job->operands[job->operand_count - 1].shape));
}

/* 0, 1, 2, ... along one of four axes. */
static int counting(builder *b, int axis, int64_t size, int64_t first) {
  box shape = BOX(1, 1, 1, 1);
  shape.sizes[axis] = size;
  return positions(b, &shape, (const int64_t[]){1, 1, 1, 1}, first, SN_I32);
}

/* The caller's mask, less the keys that are past `lengths` (optional) or ahead of a causal query. */
static int whole_mask(builder *b, const attention_problem *problem, int mask, int lengths) {
  if (!lengths && !problem->options.causal) return mask;
  int seen = lengths ? lengths : constant(b, scalar_from_integer(problem->keys, SN_I32), SN_I32);
  if (problem->options.causal) seen = binary(b, OP_ADD, seen, counting(b, 2, problem->queries, 1 - problem->queries));
  const int visible = binary(b, OP_LESS, counting(b, 3, problem->keys, 0), seen);
  if (!mask) return visible;
  return problem->boolean_mask ? binary(b, OP_AND, mask, visible)
                               : choose(b, visible, mask, number_like(b, mask, -INFINITY));
}

static int write_attention(builder *b, const kernel *job, const int *inputs) {
  const attention_problem problem = attention_problem_of(job);
  const sn_dtype dtype = working_dtype(b, job);
  int given[ATTENTION_DROPOUT_KEY];
  for (int role = 0; role < ATTENTION_DROPOUT_KEY; role++) {
    given[role] = problem.places[role] == NO_OPERAND ? NO_STEP : inputs[problem.places[role]];
    if (dtype_is_float(dtype_of(b, given[role]))) given[role] = converted(b, given[role], dtype);
  }
  if (problem.options.has_mask && !problem.boolean_mask) {
    /* Metal's kernel multiplies the mask by log2(e), which would make the lowest floats infinite. */
    const int given_mask = given[ATTENTION_MASK];
    given[ATTENTION_MASK] = choose(b, with_number(b, OP_NOT_EQUAL, given_mask, -INFINITY),
                                   with_number(b, OP_MAXIMUM, given_mask, -0x1p127), given_mask);
  }
  int lengths = converted(b, given[ATTENTION_LENGTHS], SN_I32);
  if (lengths) { /* a NaN past the keys in use must not reach the result, even with a weight of 0 */
    lengths = reshaped(b, lengths, BOX(shape_of(b, lengths).sizes[0], 1, 1, 1));
    const int used = binary(b, OP_LESS, counting(b, 2, problem.keys, 0), lengths);
    for (int role = ATTENTION_K; role <= ATTENTION_V; role++)
      given[role] = choose(b, used, given[role], number_like(b, given[role], 0));
  }
  const bool only_causal =
      problem.options.causal && !given[ATTENTION_MASK] && !lengths && problem.queries <= problem.keys;
  int mask = only_causal ? NO_STEP : whole_mask(b, &problem, given[ATTENTION_MASK], lengths);
  if (mask && shape_of(b, mask).rank == 0) mask = reshaped(b, mask, BOX(1, 1, 1, 1));
  int out = emit(
      b, (step){.kind = STEP_ATTENTION,
                .variant = only_causal,
                .dtype = dtype,
                .shape = BOX(problem.batch, problem.heads, problem.queries, problem.value_width),
                .arguments = {given[ATTENTION_Q], given[ATTENTION_K], given[ATTENTION_V], mask, given[ATTENTION_SINKS]},
                .value.f64 = problem.options.scale});
  if (mask) { /* for a query that sees no key MLX gives NaN or the values' mean */
    const int visible = dtype_of(b, mask) == SN_BOOL ? mask : with_number(b, OP_NOT_EQUAL, mask, -INFINITY);
    out = choose(b, reduced(b, REDUCE_MAX, visible, 1U << 3), out, number_like(b, out, 0));
  }
  return swapped(b, out, 1, 2);
}

static int write_norm(builder *b, const kernel *job, const int *inputs) {
  const norm_attributes *how = &job->attributes.norm;
  const sn_dtype result = job->operands[job->operand_count - 1].dtype;
  const sn_dtype dtype = dtype_is_half(result) ? working_dtype(b, job) : result;
  return emit(b, (step){.kind = STEP_NORM,
                        .variant = (int)how->centered,
                        .dtype = dtype,
                        .shape = shape_of(b, inputs[0]),
                        .arguments = {converted(b, inputs[0], dtype),
                                      converted(b, how->has_weight ? inputs[1] : NO_STEP, dtype),
                                      converted(b, inputs[1 + how->has_weight], dtype)},
                        .value.f64 = how->epsilon});
}

/* MLX divides the positions by what it is given. On the GPU it turns halves in f32 by itself. */
static int write_rope(builder *b, const kernel *job, const int *inputs) {
  const int x = b->on_gpu ? inputs[0] : converted(b, inputs[0], SN_F32);
  const box shape = shape_of(b, x);
  const int first = contiguous(b, shape.sizes[0] == 1 ? reshaped(b, inputs[1], (box){0}) : inputs[1]);
  const int periods = contiguous(b, binary(b, OP_DIV, number_like(b, inputs[2], 1), inputs[2]));
  return emit(b, (step){.kind = STEP_ROPE,
                        .variant = (int)job->attributes.rope.interleaved,
                        .dtype = dtype_of(b, x),
                        .shape = shape,
                        .arguments = {x, first, periods},
                        .numbers = {shape.sizes[3]},
                        .value.f64 = job->attributes.rope.scale});
}

static named_writer *const writers[KERNEL_KIND_COUNT] = {
    [KERNEL_MATMUL] = write_matmul,       [KERNEL_CONV] = write_conv,
    [KERNEL_CONV_INPUT] = write_conv,     [KERNEL_CONV_WEIGHT] = write_conv,
    [KERNEL_ATTENTION] = write_attention, [KERNEL_QUANTIZED_MATMUL] = write_quantized,
    [KERNEL_NORM] = write_norm,           [KERNEL_ROPE] = write_rope,
    [KERNEL_SCAN] = write_scan,           [KERNEL_ARGSORT] = write_argsort,
};

bool named_is_supported(const kernel *job) {
  const sn_dtype dtype = job->operands[0].dtype;
  if (job->kind == KERNEL_SCAN || job->kind == KERNEL_ARGSORT) return true;
  if (!writers[job->kind] || !dtype_is_float(dtype)) return false;
  if (writers[job->kind] == write_conv) return conv_is_supported(job);
  if (job->kind == KERNEL_QUANTIZED_MATMUL && job->operands[1].dtype != SN_U32) return false; /* ggml's blocks */
  const attention_attributes *how = &job->attributes.attention;
  if (job->kind == KERNEL_ATTENTION && (how->drop_below || how->has_ranges || how->soft_cap != 0 || how->page_size))
    return false;
  return job->kind == KERNEL_MATMUL || dtype != SN_F64;
}

int write_named(builder *b, const kernel *job, const int *inputs) {
  if (writers[job->kind]) return writers[job->kind](b, job, inputs);
  b->status = fail(SN_ERROR_UNSUPPORTED, "mlx: cannot run %s", kernel_kinds[job->kind].name);
  return NO_STEP;
}

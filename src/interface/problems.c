#include "interface/problems.h"

#include "base/weight_format.h"

static int64_t stride_or_zero(const operand *view, int axis) {
  return view->shape.at[axis] == 1 ? 0 : view->strides[axis];
}

matmul_problem matmul_problem_of(const kernel *named) {
  const operand *a = &named->operands[0], *b = &named->operands[1];
  matmul_problem problem = {.dtype = a->dtype,
                            .batch = a->shape.at[0],
                            .m = a->shape.at[1],
                            .n = b->shape.at[2],
                            .k = a->shape.at[2],
                            .has_bias = named->operand_count == 4,
                            .a = {stride_or_zero(a, 0), a->strides[1], a->strides[2]},
                            .b = {stride_or_zero(b, 0), b->strides[1], b->strides[2]}};
  bool rows_of_batch = problem.m == 1 && problem.a.column == 1 && problem.a.batch >= problem.k;
  bool stacked = problem.a.column == 1 && problem.a.row >= problem.k && problem.a.batch == problem.m * problem.a.row;
  if (problem.batch > 1 && problem.b.batch == 0 && (rows_of_batch || stacked)) {
    if (rows_of_batch) problem.a.row = problem.a.batch;
    problem.m *= problem.batch;
    problem.batch = 1;
    problem.a.batch = 0;
  }
  return problem;
}

double matmul_work(const matmul_problem *problem) {
  return (double)problem->batch * (double)problem->m * (double)problem->n * (double)problem->k;
}

bool thin_problem_of(const matmul_problem *problem, thin_problem *thin) {
  matrix_strides b_transposed = {problem->b.batch, problem->b.column, problem->b.row};
  int64_t m = problem->m, n = problem->n;
  if (m <= THIN_MOST_VECTORS)
    *thin = (thin_problem){m, n, problem->k, false, problem->a, b_transposed, {m * n, n, 1}, {0, 0, 1}};
  else
    *thin = (thin_problem){n, m, problem->k, true, b_transposed, problem->a, {m * n, 1, n}, {0, 1, 0}};
  return thin->vectors <= THIN_MOST_VECTORS;
}

conv_places conv_places_of(const conv_problem *problem) {
  if (problem->kind == KERNEL_CONV) return (conv_places){.x = 0, .weight = 1, .y = problem->has_bias ? 3 : 2};
  if (problem->kind == KERNEL_CONV_INPUT) return (conv_places){.x = 2, .weight = 1, .y = 0};
  return (conv_places){.x = 1, .weight = 2, .y = 0};
}

conv_problem conv_problem_of(const kernel *named) {
  conv_problem problem = {.kind = named->kind,
                          .dtype = named->operands[0].dtype,
                          .has_bias = named->operand_count == 4,
                          .steps.groups = named->attributes.conv.groups};
  conv_places places = conv_places_of(&problem);
  const sn_dims *x = &named->operands[places.x].shape, *weight = &named->operands[places.weight].shape;
  const sn_dims *y = &named->operands[places.y].shape;
  problem.axes = x->count - 2;
  problem.batch = x->at[0];
  problem.in_channels = x->at[x->count - 1];
  problem.out_channels = weight->at[0];
  for (int axis = 0; axis < problem.axes; axis++) {
    problem.in[axis] = x->at[axis + 1];
    problem.window[axis] = weight->at[axis + 1];
    problem.out[axis] = y->at[axis + 1];
    problem.steps.stride[axis] = named->attributes.conv.stride[axis];
    problem.steps.padding[axis] = named->attributes.conv.padding[axis];
    problem.steps.dilation[axis] = named->attributes.conv.dilation[axis];
  }
  return problem;
}

double conv_work(const conv_problem *problem) {
  double work = (double)problem->batch * (double)problem->out_channels * (double)problem->in_channels;
  for (int axis = 0; axis < problem->axes; axis++) work *= (double)problem->out[axis] * (double)problem->window[axis];
  return work / (double)problem->steps.groups;
}

static bool attention_has(const kernel *named, attention_role role) {
  const attention_attributes *options = &named->attributes.attention;
  switch (role) {
  case ATTENTION_MASK: return options->has_mask;
  case ATTENTION_LENGTHS: return options->has_lengths;
  case ATTENTION_RANGES: return options->has_ranges;
  case ATTENTION_SINKS: return options->has_sinks;
  case ATTENTION_DROPOUT_KEY: return options->drop_below != 0;
  case ATTENTION_SCORES_GRADIENT: return options->gives_scores;
  case ATTENTION_OUT_GRADIENT:
  case ATTENTION_Q_GRADIENT:
  case ATTENTION_K_GRADIENT:
  case ATTENTION_V_GRADIENT: return named->kind == KERNEL_ATTENTION_BACKWARD;
  default: return true;
  }
}

static attention_strides attention_strides_of(const operand *view, attention_role role) {
  int64_t strides[4] = {0};
  for (int axis = 0; axis < view->shape.count; axis++) strides[axis] = stride_or_zero(view, axis);
  if (role == ATTENTION_SINKS) return (attention_strides){.head = strides[0]};
  bool heads_inside = role >= ATTENTION_OUT && role != ATTENTION_LOG_SUM && role != ATTENTION_SCORES_GRADIENT;
  return (attention_strides){strides[0], strides[heads_inside ? 2 : 1], strides[heads_inside ? 1 : 2], strides[3]};
}

attention_problem attention_problem_of(const kernel *named) {
  const operand *q = &named->operands[0], *v = &named->operands[2];
  attention_problem problem = {.backward = named->kind == KERNEL_ATTENTION_BACKWARD,
                               .dtype = q->dtype,
                               .batch = q->shape.at[0],
                               .heads = q->shape.at[1],
                               .key_heads = v->shape.at[1],
                               .queries = q->shape.at[2],
                               .keys = v->shape.at[2],
                               .width = q->shape.at[3],
                               .value_width = v->shape.at[3],
                               .options = named->attributes.attention,
                               .pages_place = NO_OPERAND};
  int next = 0;
  for (attention_role role = 0; role < ATTENTION_ROLE_COUNT; role++) {
    if (role == ATTENTION_OUT && problem.options.page_size) {
      const operand *pages = &named->operands[problem.pages_place = next++];
      problem.keys = pages->shape.at[1] * problem.options.page_size;
      problem.pages_stride = stride_or_zero(pages, 0);
    }
    problem.places[role] = NO_OPERAND;
    if (!attention_has(named, role)) continue;
    const operand *view = &named->operands[next];
    problem.places[role] = next++;
    problem.strides[role] = attention_strides_of(view, role);
    if (role == ATTENTION_MASK) problem.boolean_mask = view->dtype == SN_BOOL;
    if (role == ATTENTION_LENGTHS) problem.wide_lengths = view->dtype == SN_I64;
  }
  return problem;
}

quantized_problem quantized_problem_of(const kernel *named) {
  const operand *x = &named->operands[0], *codes = &named->operands[1], *scales = &named->operands[2];
  bool blocks = is_block_format(named->attributes.quantized.bits);
  int last = x->shape.count - 1, column = codes->shape.count - 1 - blocks;
  int64_t batch = named->attributes.quantized.has_experts ? x->shape.at[0] : 1;
  return (quantized_problem){.dtype = x->dtype,
                             .scale_dtype = blocks ? SN_F32 : scales->dtype,
                             .batch = batch,
                             .m = shape_elements(&x->shape) / x->shape.at[last] / batch,
                             .n = named->operands[named->operand_count - 1].shape.at[last],
                             .k = x->shape.at[last],
                             .rows = codes->shape.at[column - 1],
                             .words = blocks ? 0 : codes->shape.at[column],
                             .groups = blocks ? 0 : scales->shape.at[column],
                             .row_bytes = codes->shape.at[column] * (blocks ? codes->shape.at[column + 1] : 4),
                             .experts_operand = blocks ? 2 : 4,
                             .options = named->attributes.quantized};
}

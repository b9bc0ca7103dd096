/* How each primitive is batched. graph/primitive.h says what their inputs and words are. */
#include "autodiff/transforms/batching.h"
#include "ops/record/new_node.h"

sn_tensor *fold_examples(sn_tensor *all, sn_dims shape, int64_t size, int axis) {
  return as_shape(axis ? sn_move_axis(all, 0, axis) : all, shape_with(shape, axis, size * shape.at[axis]));
}

sn_tensor *unfold_examples(sn_tensor *folded, sn_dims shape, int64_t size, int axis) {
  sn_tensor *split = as_shape(folded, shape_inserted(shape, axis, size));
  return axis ? sn_move_axis(split, axis, 0) : split;
}

static sn_tensor *spread_input(const batch_step *step, size_t input) {
  return spread(&step->inputs[input], step->size);
}

/* An index broadcasts along the examples by itself. */
static sn_tensor *index_input(const batch_step *step) {
  const batch_operand *index = &step->inputs[1];
  return index->batched ? index->x : as_shape(index->x, with_examples(index->shape, 1));
}

/* The same primitive on other inputs. */
static sn_tensor *record_again(const node *source, sn_dims shape, sn_tensor *const *inputs) {
  sn_tensor *error = first_error(inputs, source->input_count);
  return error ? error
               : record_primitive(source->primitive, &shape, source->dtype, inputs, source->input_count, source->words,
                                  source->word_count);
}

/* Broadcasting lines up the last axes, so an input of lower rank needs new ones after the examples'. */
static sn_tensor *batch_elementwise(const batch_step *step) {
  const node *source = step->source;
  sn_tensor *inputs[3] = {NULL};
  for (uint32_t i = 0; i < source->input_count; i++) {
    const batch_operand *input = &step->inputs[i];
    sn_dims shape = input->shape;
    while (shape.count < source->shape.count) shape = shape_inserted(shape, 0, 1);
    inputs[i] = input->batched ? as_shape(input->x, with_examples(shape, step->size)) : input->x;
  }
  return record_again(source, with_examples(source->shape, step->size), inputs);
}

static sn_tensor *batch_view(const batch_step *step) {
  const node *source = step->source;
  sn_dims shape = with_examples(source->shape, step->size);
  if (!source->word_count) return record_reshape(step->inputs[0].x, shape);
  sn_dims strides = {shape.count, {shape_elements(&step->inputs[0].shape)}};
  for (int i = 1; i < shape.count; i++) strides.at[i] = source->words[i];
  return record_view(step->inputs[0].x, shape, strides, source->words[0]);
}

/* A shared table, such as an embedding, is not repeated: the indices of all the examples make one longer index. */
static sn_tensor *batch_gather(const batch_step *step, int axis) {
  const batch_operand *table = &step->inputs[0], *index = &step->inputs[1];
  if (table->batched) return record_gather(table->x, axis + 1, index_input(step));
  sn_tensor *picks = record_gather(table->x, axis, fold_examples(index->x, index->shape, step->size, axis));
  return unfold_examples(picks, step->source->shape, step->size, axis);
}

static sn_tensor *batch_concat(const batch_step *step, int axis) {
  size_t count = step->source->input_count;
  sn_tensor **parts = allocate(count, sizeof(sn_tensor *));
  if (!parts) return tensor_of_last_error();
  for (size_t i = 0; i < count; i++) parts[i] = spread_input(step, i);
  sn_tensor *whole = record_concat(parts, count, axis + 1);
  free((void *)parts);
  return whole;
}

sn_tensor *batch_primitive(const batch_step *step) {
  const node *source = step->source;
  const int64_t *words = source->words;
  sn_tensor *x = step->inputs[0].x;
  int axis = source->word_count ? (int)words[0] : 0;
  switch (source->primitive) {
  case PRIM_ELEMENTWISE: return batch_elementwise(step);
  case PRIM_VIEW: return batch_view(step);
  case PRIM_SLICE: return record_slice(x, axis + 1, source->value.i64, words[1], source->shape.at[axis]);
  case PRIM_REDUCE: return record_reduce((reduction)words[0], x, (axis_set)words[1] << 1, source->dtype);
  case PRIM_GATHER: return batch_gather(step, axis);
  case PRIM_SCATTER:
    return record_scatter(spread_input(step, 0), axis + 1, index_input(step), spread_input(step, 2), words[1]);
  case PRIM_UPDATE:
    return record_update(spread_input(step, 0), axis + 1, source->value.i64, words[2], spread_input(step, 1), words[1]);
  case PRIM_CONCAT: return batch_concat(step, axis);
  case PRIM_BARRIER: return record_barrier(x);
  default:
    return tensor_fail(SN_ERROR_UNSUPPORTED, "vmap: there is no rule for the primitive %s",
                       primitive_names[source->primitive]);
  }
}

/* The gradient of a shared weight is a sum over the examples. Moving that sum back through the linear steps that end a
 * gradient, as far as the product or the scatter that begins it, spares a copy of the weight for each example. */

static unsigned linear_inputs(const node *source) {
  if (source->words[0] == OP_CAST) return dtype_is_float(source->inputs[0]->dtype) ? 1U : 0U;
  return source->words[0] == OP_ADD ? 3U : 0U;
}

unsigned sum_passes_to(const node *source) {
  switch (source->primitive) {
  case PRIM_ELEMENTWISE: return linear_inputs(source);
  case PRIM_VIEW: return 1U;
  case PRIM_SCATTER: return source->words[1] ? 1U : 0U;
  default: return 0;
  }
}

sn_tensor *sum_primitive(const batch_step *step) {
  const node *source = step->source;
  if (!sum_passes_to(source)) return NULL;
  sn_tensor *inputs[3] = {NULL};
  for (uint32_t i = 0; i < source->input_count; i++)
    inputs[i] = source->primitive == PRIM_SCATTER && i
                    ? fold_examples(spread_input(step, i), step->inputs[i].shape, step->size, (int)source->words[0])
                    : step->inputs[i].sum;
  return record_again(source, source->shape, inputs);
}

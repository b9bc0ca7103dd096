/* How the named kernels are batched; interface/named.h has their operands. Most have an axis that the examples can
 * join, so that one call serves them all. Where there is none, or the device declines the larger call, the kernel is
 * called once for each example, which the device has already accepted. */
#include "autodiff/transforms/batching.h"

/* A call of the kernel, which starts as the one for a single example. */
typedef struct {
  named_call call;
  sn_tensor *inputs[NAMED_MAX_INPUTS];
  tensor_type outputs[NAMED_MAX_OUTPUTS];
  int64_t offsets[NAMED_MAX_OUTPUTS];
} kernel_call;

static void decode(const node *source, kernel_call *out) {
  const int64_t *word = source->words + 2 + source->words[1], *end = source->words + source->word_count;
  *out = (kernel_call){{(kernel_kind)source->words[0], {{0}}, out->inputs, source->input_count, out->outputs, 1},
                       .outputs = {{source->shape, source->dtype}}};
  memcpy(out->call.attributes.words, source->words + 2, (size_t)source->words[1] * sizeof *word);
  for (size_t i = 0; word < end; out->call.output_count = ++i) {
    out->outputs[i].dtype = (sn_dtype)*word++;
    out->offsets[i] = *word++;
    out->outputs[i].shape.count = (int)*word++;
    for (int axis = 0; axis < out->outputs[i].shape.count; axis++) out->outputs[i].shape.at[axis] = *word++;
  }
}

size_t part_number(const node *part) {
  kernel_call whole;
  decode(part->inputs[0], &whole);
  size_t number = 0;
  while (whole.offsets[number] != part->words[0]) number++;
  return number;
}

static void begin_call(const batch_step *step, kernel_call *out) {
  decode(step->source, out);
  for (size_t i = 0; i < out->call.input_count; i++) out->inputs[i] = step->inputs[i].x;
}

static void fold_input(const batch_step *step, kernel_call *work, size_t input, int axis) {
  const batch_operand *given = &step->inputs[input];
  work->inputs[input] = fold_examples(spread(given, step->size), given->shape, step->size, axis);
}

/* Records the call with the examples in `axis` of each output. False if the device declines. */
static bool record_folded(const batch_step *step, kernel_call *work, int axis, sn_tensor **results) {
  size_t count = work->call.output_count;
  sn_dims shapes[NAMED_MAX_OUTPUTS];
  for (size_t i = 0; i < count; i++) {
    shapes[i] = work->outputs[i].shape;
    work->outputs[i].shape.at[axis] *= step->size;
  }
  if (!(results[0] = record_named(&work->call, results + 1))) return false;
  for (size_t i = 0; i < count; i++) results[i] = unfold_examples(results[i], shapes[i], step->size, axis);
  return true;
}

static unsigned batched_inputs(const batch_step *step) {
  unsigned set = 0;
  for (uint32_t i = 0; i < step->source->input_count; i++) set |= (unsigned)step->inputs[i].batched << i;
  return set;
}

/* For a kernel whose outputs begin with a batch axis, as do the inputs in `leading`. Those in `broadcasting` may have
 * size 1 there. */
static bool join_batch(const batch_step *step, kernel_call *work, unsigned leading, unsigned broadcasting,
                       sn_tensor **results) {
  if (batched_inputs(step) & ~leading) return false;
  for (size_t i = 0; i < work->call.input_count; i++) {
    const batch_operand *given = &step->inputs[i];
    if (!(leading >> i & 1U) || (broadcasting >> i & 1U && !given->batched && given->shape.at[0] == 1)) continue;
    sn_dims shape = shape_with(given->shape, 0, work->outputs[0].shape.at[0]);
    work->inputs[i] = fold_examples(broadcast_to(given->x, with_examples(shape, step->size)), shape, step->size, 0);
  }
  return record_folded(step, work, 0, results);
}

/* For a kernel that works on each row of its first input, of any rank. */
static bool join_rows(const batch_step *step, kernel_call *work, sn_tensor **results) {
  if (batched_inputs(step) != 1U) return false;
  work->outputs[0].shape = with_examples(work->outputs[0].shape, step->size);
  return (results[0] = record_named(&work->call, NULL)) != NULL;
}

/* A shared operand is not repeated: the examples become more rows of `a`, or more columns of `b`. */
static bool batch_matmul(const batch_step *step, kernel_call *work, sn_tensor **results) {
  const batch_operand *bias = work->call.input_count == 3 && step->inputs[2].batched ? &step->inputs[2] : NULL;
  bool of_a = step->inputs[0].batched, of_b = step->inputs[1].batched;
  int axis = of_a && of_b ? 0 : of_a ? 1 : 2;
  sn_tensor *added = bias ? as_shape(bias->x, SN_DIMS(step->size, 1, 1, bias->shape.at[0]))
                     : axis == 2 && work->call.input_count == 3 ? work->inputs[2]
                                                                : NULL;
  if (added) work->call.input_count = 2;
  if (of_a) fold_input(step, work, 0, axis);
  if (of_b) fold_input(step, work, 1, axis);
  if (of_a || of_b ? !record_folded(step, work, axis, results) : !(results[0] = record_named(&work->call, NULL)))
    return false;
  if (added) results[0] = apply_binary(OP_ADD, results[0], added);
  return true;
}

/* With weights of its own, each example is a further set of groups. */
static bool batch_convolution(const batch_step *step, kernel_call *work, sn_tensor **results) {
  bool gives_weight = work->call.kind == KERNEL_CONV_WEIGHT;
  if (!gives_weight && batched_inputs(step) == 1U) return join_batch(step, work, 1U, 0, results);
  int channels = step->source->shape.count - 1;
  for (size_t i = 0; i < work->call.input_count; i++) fold_input(step, work, i, i == 0 || gives_weight ? channels : 0);
  work->call.attributes.conv.groups *= step->size;
  return record_folded(step, work, gives_weight ? 0 : channels, results);
}

/* Which weights are dropped depends on their place in the batch, and the backward pass must drop the same ones whether
 * it is a kernel or a composition. So with dropout each example keeps its own call. */
static bool batch_attention(const batch_step *step, kernel_call *work, sn_tensor **results) {
  const attention_attributes *how = &work->call.attributes.attention;
  unsigned optional = (unsigned)(how->has_mask + how->has_lengths + how->has_ranges);
  unsigned sinks = how->has_sinks ? 1U << (3 + optional) : 0;
  return !how->drop_below && !how->page_size && join_batch(step, work, ~sinks, ((1U << optional) - 1) << 3, results);
}

/* With one matrix for all, the examples are further right-hand sides. */
static bool batch_triangular_solve(const batch_step *step, kernel_call *work, sn_tensor **results) {
  if (step->inputs[0].batched) return join_batch(step, work, 1U | 1U << 1, 0, results);
  fold_input(step, work, 1, 1);
  return record_folded(step, work, 1, results);
}

/* The first `parameters` inputs must be shared. All the other operands have the batch on axis 1. */
static bool batch_recurrence(const batch_step *step, kernel_call *work, size_t parameters, sn_tensor **results) {
  if (batched_inputs(step) & ((1U << parameters) - 1)) return false;
  for (size_t i = parameters; i < work->call.input_count; i++) fold_input(step, work, i, 1);
  return record_folded(step, work, 1, results);
}

/* The experts are the last input, but for a bias. */
static bool batch_quantized(const batch_step *step, kernel_call *work, sn_tensor **results) {
  const quantized_attributes *how = &work->call.attributes.quantized;
  if (!how->has_experts) return join_rows(step, work, results);
  return join_batch(step, work, 1U | 1U << (work->call.input_count - 1 - (size_t)how->has_bias), 0, results);
}

static bool batch_in_one_call(const batch_step *step, kernel_call *work, sn_tensor **results) {
  enum { X_AND_POSITIONS = 1U | 1U << 1 };
  switch (work->call.kind) {
  case KERNEL_MATMUL: return batch_matmul(step, work, results);
  case KERNEL_CONV:
  case KERNEL_CONV_INPUT:
  case KERNEL_CONV_WEIGHT: return batch_convolution(step, work, results);
  case KERNEL_ATTENTION:
  case KERNEL_ATTENTION_BACKWARD: return batch_attention(step, work, results);
  case KERNEL_TRIANGULAR_SOLVE: return batch_triangular_solve(step, work, results);
  case KERNEL_LU:
  case KERNEL_CHOLESKY:
  case KERNEL_QR:
  case KERNEL_SVD:
  case KERNEL_EIGH:
  case KERNEL_FFT:
  case KERNEL_SCAN:
  case KERNEL_ARGSORT:
  case KERNEL_TOPK: return join_batch(step, work, 1U, 0, results);
  case KERNEL_RECURRENCE: return batch_recurrence(step, work, 2, results);
  case KERNEL_RECURRENCE_BACKWARD: return batch_recurrence(step, work, 1, results);
  case KERNEL_ROPE: return join_batch(step, work, X_AND_POSITIONS, 0, results);
  case KERNEL_NORM: return join_rows(step, work, results);
  case KERNEL_QUANTIZED_MATMUL: return batch_quantized(step, work, results);
  default: return false;
  }
}

static sn_status record_example(const batch_step *step, kernel_call *work, int64_t example, sn_tensor **results) {
  for (size_t i = 0; i < work->call.input_count; i++) {
    const batch_operand *given = &step->inputs[i];
    if (given->batched) work->inputs[i] = record_reshape(record_slice(given->x, 0, example, 1, 1), given->shape);
    TRY(sn_check(work->inputs[i]));
  }
  if (work->call.kind == KERNEL_CUSTOM) return record_custom(&work->call, step->source->keeps, false, results);
  if ((results[0] = record_named(&work->call, results + 1))) return SN_OK;
  return fail(SN_ERROR_UNSUPPORTED, "vmap: the device declines the kernel %s", kernel_kinds[work->call.kind].name);
}

static sn_status call_for_each(const batch_step *step, kernel_call *work, sn_tensor **results) {
  size_t count = work->call.output_count, size = (size_t)step->size;
  sn_tensor **parts = allocate(size, count * sizeof(sn_tensor *));
  sn_status status = parts ? SN_OK : SN_ERROR_MEMORY;
  for (size_t example = 0; example < size && status == SN_OK; example++) {
    status = record_example(step, work, (int64_t)example, results);
    for (size_t i = 0; i < count && status == SN_OK; i++)
      parts[i * size + example] = record_reshape(results[i], with_examples(work->outputs[i].shape, 1));
  }
  for (size_t i = 0; i < count && status == SN_OK; i++) results[i] = record_concat(parts + i * size, size, 0);
  free((void *)parts);
  return status;
}

void batch_kernel(const batch_step *step, sn_tensor **results) {
  kernel_call work;
  begin_call(step, &work);
  sn_status status = SN_OK;
  for (size_t i = 0; i < work.call.output_count && status == SN_OK; i++)
    status = check_room_for_examples(&work.outputs[i].shape, step->size);
  if (status == SN_OK && batch_in_one_call(step, &work, results)) return;
  begin_call(step, &work);
  if (status != SN_OK || call_for_each(step, &work, results) != SN_OK) results[0] = tensor_of_last_error();
}

/* These two kernels sum over an axis of their inputs, which the examples can join. */
sn_tensor *sum_kernel(const batch_step *step) {
  kernel_call work;
  begin_call(step, &work);
  bool is_matmul = work.call.kind == KERNEL_MATMUL;
  if ((!is_matmul && work.call.kind != KERNEL_CONV_WEIGHT) || work.call.input_count != 2) return NULL;
  fold_input(step, &work, 0, is_matmul ? 2 : 0);
  fold_input(step, &work, 1, is_matmul ? 1 : 0);
  return record_named(&work.call, NULL);
}

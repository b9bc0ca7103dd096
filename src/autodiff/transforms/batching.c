/* The walk that batches each node after its inputs. It reads the inputs of traced nodes alone, which are never
 * evaluated, so it needs no lock. */
#include "autodiff/transforms/batching.h"

#include "ops/record/log.h"
#include "ops/record/new_node.h"

sn_status check_room_for_examples(const sn_dims *shape, int64_t size) {
  if (shape->count == SN_MAX_RANK)
    return fail(SN_ERROR_SHAPE, "vmap: a value of shape %s leaves no axis for the examples, since the most is %d",
                SHAPE_TEXT(*shape), SN_MAX_RANK);
  sn_dims all = with_examples(*shape, size);
  return shape_check("vmap", &all);
}

/* Valid until the next new one. NULL with the error set. */
static batched_value *value_for(batching *batch, node *source) {
  if (!array_reserve(&batch->values, batch->values.count + 1)) return NULL;
  int number = intern(&batch->numbers, &(int64_t){(int64_t)(uintptr_t)source}, 1);
  if (number < 0) return NULL;
  if ((size_t)number == batch->values.count)
    batch->values.at[batch->values.count++] =
        (batched_value){node_hold(source, HOLD_WEAK), .done = !source->traced || source->serial < batch->first_serial};
  return &batch->values.at[number];
}

/* What a history saved of one example is saved of them all, so that the planner stores it for the backward pass. */
static void set_batched(batched_value *value, node *const *batched) {
  value->why = atomic_load(&value->source->saved) ? HOLD_SAVED : HOLD_WEAK;
  value->done = true;
  for (size_t i = 0; i < NAMED_MAX_OUTPUTS && batched[i]; i++) value->batched[i] = node_hold(batched[i], value->why);
}

/* Gives a new node the bounds of `model` and the fault `cause` (optional), and makes its handle. NULL is an error. */
static sn_tensor *finish_like(node *made, const node *model, fault *cause) {
  if (!made) return tensor_of_last_error();
  made->low = model->low;
  made->high = model->high;
  if (log_now()) log_primitive(made);
  if (node_add_fault(made, cause) == SN_OK) return tensor_adopt(made, NULL);
  node_drop(made, HOLD_WEAK);
  return tensor_of_last_error();
}

sn_tensor *batching_stand_in(batching *batch, sn_tensor *all) {
  if (tensor_failed(all)) return all;
  node *whole = tensor_value(all);
  node model = {.device = whole->device, .shape = shape_reduced(whole->shape, 1U, false), .dtype = whole->dtype};
  if (!shape_elements(&model.shape))
    return tensor_adopt(filled_node(&model.shape, (scalar){0}, model.dtype, &all, 1), NULL);
  sn_tensor *example = finish_like(node_stand_in(&model), whole, whole->fault);
  if (tensor_failed(example)) return example;
  node *stand_in = tensor_value(example);
  if (!batch->first_serial || stand_in->serial < batch->first_serial) batch->first_serial = stand_in->serial;
  batched_value *value = value_for(batch, stand_in);
  if (!value) return tensor_of_last_error();
  set_batched(value, (node *[NAMED_MAX_OUTPUTS]){whole});
  return example;
}

/* The inputs are done. Their handles go to the innermost scope. */
static sn_status list_operands(batching *batch, const node *source, batch_operand *operands) {
  size_t output = source->primitive == PRIM_PART ? part_number(source) : 0;
  for (uint32_t i = 0; i < source->input_count; i++) {
    const batched_value *input = value_for(batch, source->inputs[i]);
    if (!input) return SN_ERROR_MEMORY;
    node *all = input->batched[output];
    operands[i] = (batch_operand){tensor_new(all ? all : input->source, NULL),
                                  input->sum ? tensor_new(input->sum, NULL) : NULL, input->source->shape, all != NULL};
  }
  return SN_OK;
}

static sn_status batch_node(batching *batch, node *source, const batch_step *step) {
  sn_tensor *results[NAMED_MAX_OUTPUTS] = {NULL};
  bool differs = false;
  for (uint32_t i = 0; i < source->input_count; i++) differs |= step->inputs[i].batched;
  if (differs) TRY(check_room_for_examples(&source->shape, batch->size));
  if (differs && !batch->size) {
    sn_dims none = with_examples(source->shape, 0);
    for (size_t i = 0; i < NAMED_MAX_OUTPUTS; i++)
      results[i] = record_constant(source->device, none, (scalar){0}, source->dtype);
  } else if (differs && source->primitive == PRIM_NAMED) {
    batch_kernel(step, results);
  } else if (differs) {
    results[0] = source->primitive == PRIM_PART ? step->inputs[0].x : batch_primitive(step);
  }
  node *batched[NAMED_MAX_OUTPUTS] = {NULL};
  for (size_t i = 0; i < NAMED_MAX_OUTPUTS && results[i]; i++) {
    TRY(sn_check(results[i]));
    batched[i] = tensor_value(results[i]);
  }
  batched_value *value = value_for(batch, source);
  if (!value) return SN_ERROR_MEMORY;
  set_batched(value, batched);
  return SN_OK;
}

static sn_tensor *plain_sum(const batched_value *value, int64_t size) {
  const node *source = value->source;
  if (value->batched[0])
    return record_reshape(record_reduce(REDUCE_SUM, tensor_new(value->batched[0], NULL), 1U, source->dtype),
                          source->shape);
  sn_tensor *each = tensor_new(value->source, NULL);
  if (!size) return zeros_shaped(each, source->shape);
  return as_dtype(apply_constant(OP_MUL, widened(each), (double)size), source->dtype);
}

/* Whether the sum of a value that is done may be found from its inputs. */
static bool sum_looks_inside(const batching *batch, const batched_value *value) {
  return value->batched[0] && batch->size;
}

static sn_status sum_node(batching *batch, node *source, const batch_step *step) {
  batched_value *value = value_for(batch, source);
  if (!value) return SN_ERROR_MEMORY;
  sn_tensor *sum = !sum_looks_inside(batch, value)   ? NULL
                   : source->primitive == PRIM_NAMED ? sum_kernel(step)
                                                     : sum_primitive(step);
  if (!sum) sum = plain_sum(value, batch->size);
  TRY(sn_check(sum));
  value->sum = node_hold(tensor_value(sum), HOLD_WEAK);
  return SN_OK;
}

/* A node that the walk must batch, or must sum after that. */
typedef struct {
  node *source;
  bool summed;
} task;

typedef ARRAY(task) task_stack;

static bool is_finished(const batched_value *value, bool summed) { return summed ? value->sum != NULL : value->done; }

static sn_status require(batching *batch, task_stack *stack, task next) {
  const batched_value *value = value_for(batch, next.source);
  return value && (is_finished(value, next.summed) || array_push(stack, next)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status run_task(batching *batch, task next, bool reads_inputs) {
  node *source = next.source;
  batch_operand *operands = reads_inputs ? allocate(source->input_count, sizeof *operands) : NULL;
  sn_scope local;
  scope_open(&local);
  sn_status status = !reads_inputs ? SN_OK : operands ? list_operands(batch, source, operands) : SN_ERROR_MEMORY;
  if (status == SN_OK)
    status = (next.summed ? sum_node : batch_node)(batch, source, &(batch_step){source, batch->size, operands});
  scope_close(&local, NULL);
  free(operands);
  return status;
}

/* Runs the task on top, unless it first needs others, which it puts above itself. */
static sn_status advance(batching *batch, task_stack *stack) {
  size_t height = stack->count;
  task next = stack->at[height - 1];
  const batched_value *value = value_for(batch, next.source);
  if (!value) return SN_ERROR_MEMORY;
  if (is_finished(value, next.summed)) {
    stack->count--;
    return SN_OK;
  }
  if (next.summed && !value->done) return require(batch, stack, (task){next.source, false});
  bool reads_inputs = !next.summed || sum_looks_inside(batch, value);
  unsigned summed = next.summed && reads_inputs ? sum_passes_to(next.source) : 0;
  for (uint32_t i = 0; reads_inputs && i < next.source->input_count; i++, summed >>= 1)
    TRY(require(batch, stack, (task){next.source->inputs[i], summed & 1U}));
  return stack->count == height ? run_task(batch, next, reads_inputs) : SN_OK;
}

/* As value_for, once it is finished. */
static const batched_value *finished_value(batching *batch, node *source, bool summed) {
  task_stack stack = {0};
  sn_status status = require(batch, &stack, (task){source, summed});
  while (status == SN_OK && stack.count) status = advance(batch, &stack);
  free(stack.at);
  return status == SN_OK ? value_for(batch, source) : NULL;
}

static void open_rewrite(sn_scope *local) {
  scope_open(local);
  local->settings.grad = local->settings.eager = local->settings.detect_nan = false;
  local->settings.autocast = SN_F32;
}

/* The same value as a new node. The faults that the rules' results inherit are those of one example, and this has none.
 * NULL with the error set. */
static node *bare_view(sn_tensor *x, const sn_dims *shape) {
  if (sn_check(x) != SN_OK) return NULL;
  node *value = tensor_value(x);
  bool empty = !shape_elements(shape);
  return node_new(value->device, empty ? PRIM_CONSTANT : PRIM_VIEW, shape, value->dtype, &value, !empty, empty);
}

sn_tensor *batching_check(batching *batch, node *code) {
  sn_scope local;
  open_rewrite(&local);
  const batched_value *value = finished_value(batch, code, false);
  if (!value || !value->batched[0]) return scope_close(&local, value ? tensor_new(code, NULL) : tensor_of_last_error());
  /* A code is never negative, and the zero is for when there are no examples. */
  sn_tensor *worst = record_reduce(REDUCE_MAX, tensor_new(value->batched[0], NULL), 1U, SN_I64);
  return scope_close(&local, tensor_adopt(bare_view(apply_constant(OP_MAXIMUM, worst, 0), &SN_SCALAR), NULL));
}

/* Takes over the reference to `made`, which is `value` for all the examples. */
static sn_tensor *with_batched_fault(batching *batch, node *made, const node *value) {
  if (!made || !value->fault) return finish_like(made, value, NULL);
  node *code = tensor_value(batching_check(batch, value->fault->code));
  if (code == value->fault->code) return finish_like(made, value, value->fault);
  fault *cause = code ? fault_new(node_hold(code, HOLD_WEAK)) : NULL;
  if (!cause) node_drop(made, HOLD_WEAK);
  sn_tensor *result = finish_like(cause ? made : NULL, value, cause);
  fault_release(cause);
  return result;
}

sn_tensor *batching_result(batching *batch, node *value, bool summed) {
  if (!summed && check_room_for_examples(&value->shape, batch->size) != SN_OK) return tensor_of_last_error();
  sn_scope local;
  open_rewrite(&local);
  const batched_value *found = finished_value(batch, value, summed);
  if (!found) return scope_close(&local, tensor_of_last_error());
  sn_dims shape = summed ? value->shape : with_examples(value->shape, batch->size);
  node *each = found->batched[0] ? found->batched[0] : value;
  sn_tensor *all = broadcast_to(tensor_new(summed ? found->sum : each, NULL), shape);
  return scope_close(&local, with_batched_fault(batch, bare_view(all, &shape), value));
}

sn_status batching_copy_saved(batching *to, const batching *from) {
  to->size = from->size;
  to->first_serial = from->first_serial;
  for (const batched_value *next = from->values.at; next && next < from->values.at + from->values.count; next++) {
    if (!next->batched[0] || (next->source->input_count && !atomic_load(&next->source->saved))) continue;
    batched_value *copy = value_for(to, next->source);
    if (!copy) return SN_ERROR_MEMORY;
    set_batched(copy, next->batched);
  }
  return SN_OK;
}

void batching_free(batching *batch) {
  for (size_t i = 0; i < batch->values.count; i++) {
    const batched_value *value = &batch->values.at[i];
    for (size_t k = 0; k < NAMED_MAX_OUTPUTS; k++) node_drop(value->batched[k], value->why);
    node_drop(value->sum, HOLD_WEAK);
    node_drop(value->source, HOLD_WEAK);
  }
  free(batch->values.at);
  intern_free(&batch->numbers);
}

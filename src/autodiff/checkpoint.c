/* Gradient checkpointing. The first run records histories only to learn what older ones the function's result depends
 * on. One history then replaces them: its inputs are the arguments, which it saves, and after them those older ones. */
#include "autodiff/pass.h"
#include "graph/tracing.h"
#include "ops/encoded/encoded.h"
#include "ops/record/replay.h"

typedef struct {
  sn_function *function;
  void *context;
  void (*release)(void *context);
  size_t argument_count;
  sn_dtype autocast;
  replay_log log;
  node *example; /* held; optional: under vmap, what the first run mixed into its random keys */
} checkpoint;

static void free_checkpoint(void *attributes) {
  checkpoint *saved = attributes;
  replay_free(&saved->log);
  node_drop(saved->example, HOLD_WEAK);
  if (saved->release) saved->release(saved->context);
}

/* Calls the function, and sets `*floor` to a serial that parts the histories it made from the older ones. */
static sn_tensor *run_function(const checkpoint *saved, sn_tensor *const *arguments, uint64_t *floor) {
  *floor = history_latest_serial();
  sn_tensor *result = saved->function(arguments, saved->argument_count, saved->context);
  if (tensor_check_lent("gradient_checkpoint", arguments, saved->argument_count) != SN_OK ||
      !check_not_encoded("gradient_checkpoint", "the result", result))
    return tensor_of_last_error();
  return result ? result : tensor_fail(SN_ERROR_ARGUMENT, "gradient_checkpoint: the function returned NULL");
}

static history *summarize(const checkpoint *saved, sn_device *device, sn_tensor *const *arguments, const walk *graph) {
  size_t count = saved->argument_count;
  for (size_t i = 0; i < graph->vertices.count; i++) count += !graph->vertices.at[i].opened;
  history *past = history_new(device, RULE_CHECKPOINT, count, saved, sizeof *saved);
  if (!past) return NULL;
  history_input *next = past->inputs;
  for (size_t i = 0; i < saved->argument_count; i++) {
    node *value = tensor_value(arguments[i]);
    history *parent = tensor_history(arguments[i]);
    *next++ = (history_input){parent ? history_retain(parent) : NULL, node_hold(value, HOLD_SAVED), value->shape,
                              value->dtype, value->device};
  }
  for (size_t i = 0; i < graph->vertices.count; i++) {
    const vertex *older = &graph->vertices.at[i];
    if (!older->opened)
      *next++ =
          (history_input){history_retain(older->past), NULL, older->by->shape, older->by->dtype, older->by->device};
  }
  return past;
}

/* `arguments` are as they were before the function could assign to them. */
static sn_tensor *first_run(op_call *call, checkpoint *saved, sn_tensor **arguments, bool *handed_over) {
  for (size_t i = 0; i < call->count; i++) {
    arguments[i] = tensor_new(tensor_value(call->inputs[i]), tensor_history(call->inputs[i]));
    if (tensor_failed(arguments[i])) return arguments[i];
  }
  uint64_t floor = 0;
  saved->log.outer = call->scope.settings.replay;
  saved->log.scope = &call->scope;
  if (call->scope.settings.grad) call->scope.settings.replay = &saved->log;
  sn_tensor *result = run_function(saved, call->inputs, &floor);
  history *root = tensor_failed(result) || !call->scope.settings.grad ? NULL : tensor_history(result);
  if (!root || root->rule == RULE_LEAF || root->serial <= floor) return result;
  walk graph = {0};
  history *past = walk_back(&graph, call->name, root, floor, NULL, 0) == SN_OK
                      ? summarize(saved, sn_device_of(result), arguments, &graph)
                      : NULL;
  walk_free(&graph);
  if (!past) return tensor_of_last_error();
  past->cleanup = free_checkpoint;
  *handed_over = true;
  return tensor_adopt(node_hold(tensor_value(result), HOLD_WEAK), past);
}

sn_tensor *sn_gradient_checkpoint(sn_function *function, sn_tensor *const *inputs, size_t count, void *context,
                                  void (*release)(void *context)) {
  op_call call = OP_CALL_LIST("gradient_checkpoint", inputs, count);
  checkpoint saved = {function, context, release, count, settings()->autocast, {0}, NULL};
  if (tracing_now() && tracing_now()->example) saved.example = node_hold(tracing_now()->example, HOLD_WEAK);
  bool detect_nan = settings()->detect_nan, handed_over = false;
  bool valid = op_begin(&call) && (function || refuse(SN_ERROR_ARGUMENT, "gradient_checkpoint: function is NULL")) &&
               (count > 0 || refuse(SN_ERROR_ARGUMENT, "gradient_checkpoint: needs at least one input"));
  call.scope.settings.detect_nan = detect_nan;
  sn_tensor **arguments = valid ? allocate(count, sizeof(sn_tensor *)) : NULL;
  sn_tensor *result =
      op_end(&call, arguments ? first_run(&call, &saved, arguments, &handed_over) : tensor_of_last_error());
  free((void *)arguments);
  if (!handed_over) free_checkpoint(&saved);
  return result;
}

/* The barriers keep the planner from merging this run with the first, which would keep that one's values alive. */
static sn_tensor *second_run(const rule_step *step, sn_tensor **arguments, uint64_t *floor) {
  const checkpoint *saved = step->attributes;
  sn_scope local;
  scope_open(&local);
  local.settings.grad = true;
  local.settings.autocast = saved->autocast;

  for (size_t i = 0; i < saved->argument_count; i++) {
    sn_tensor *fresh = record_barrier(rule_input(step, i));
    arguments[i] = tensor_failed(fresh) ? fresh : tensor_new(tensor_value(fresh), step->past->inputs[i].parent);
  }
  /* A vmap over the backward pass alone, as for a Jacobian, must not change the random numbers. */
  tracing *open = tracing_now();
  node *example = open ? open->example : NULL;
  if (open) open->example = saved->example;
  replay_log log;
  sn_tensor *result =
      replay_begin(&log, &saved->log) == SN_OK ? run_function(saved, arguments, floor) : tensor_of_last_error();
  result = tensor_failed(result) ? tensor_of_failure(tensor_body(result)->error)
                                 : tensor_new(tensor_value(result), tensor_history(result));
  replay_end(&log);
  if (open) open->example = example;
  return scope_close(&local, result);
}

static sn_status check_same_result(const rule_step *step, sn_tensor *result) {
  TRY(sn_check(result));
  sn_dims shape = sn_shape(result), first = sn_shape(step->gradient);
  if (shape_equal(&shape, &first) && sn_dtype_of(result) == sn_dtype_of(step->gradient) &&
      sn_device_of(result) == sn_device_of(step->gradient))
    return SN_OK;
  return fail(SN_ERROR_ARGUMENT,
              "gradient_checkpoint: the function gave %s of shape %s at first, and %s of shape %s when run again",
              dtype_name(sn_dtype_of(step->gradient)), SHAPE_TEXT(first), dtype_name(sn_dtype_of(result)),
              SHAPE_TEXT(shape));
}

/* The arguments that the result depends on are listed among the older histories too, so only those take gradients. */
static sn_status pass_through(rule_step *step, sn_tensor **arguments, history **targets) {
  size_t first = ((const checkpoint *)step->attributes)->argument_count, count = step->past->input_count - first;
  pass_request request = pass_of(step)->request;
  sn_tensor *result = second_run(step, arguments, &request.floor);
  TRY(check_same_result(step, result));
  for (size_t i = 0; i < count; i++)
    targets[i] = rule_wants(step, first + i) ? step->past->inputs[first + i].parent : NULL;
  request.root = tensor_history(result);
  request.seed = step->gradient;
  request.targets = targets;
  request.target_count = count;
  request.spends = !request.differentiable;
  backward_pass inner;
  sn_status status = pass_run(&inner, request);
  for (size_t i = 0; status == SN_OK && i < count; i++)
    if (targets[i] && pass_target(&inner, i)->gradient) rule_give(step, first + i, pass_target(&inner, i)->gradient);
  pass_end(&inner);
  return status;
}

GRADIENT(checkpoint) {
  sn_tensor **arguments = allocate(step->past->input_count, sizeof(sn_tensor *));
  history **targets = allocate(step->past->input_count, sizeof(history *));
  if (!arguments || !targets || pass_through(step, arguments, targets) != SN_OK)
    rule_give(step, 0, tensor_of_last_error());
  free((void *)arguments);
  free((void *)targets);
}

/* vmap. The function is traced on stand-ins for one example, and batching.h turns what it recorded into a graph for all
 * of them. Its histories stay those of one example, and each result gets one history that stands for them. The rule of
 * that history is a vmap in turn: it traces a backward pass on a stand-in for one example's gradient, and batches
 * that. So every gradient rule, a user's too, holds under vmap and at every order. */
#include "autodiff/compiled/compiled.h"
#include "autodiff/transforms/batching.h"
#include "autodiff/transforms/transforms.h"
#include "ops/encoded/encoded.h"
#include "ops/record/composite.h"
#include "runtime/pending.h"

/* Leads from the history of a stand-in to that of all its examples. Both are held. */
typedef struct {
  history *example, *all;
} history_link;

/* One tracing, of the function or of a backward pass. It does not change once that has ended. */
typedef struct {
  shared owner;
  batching batch;
  ARRAY(history_link) links;
  node *example;  /* held; see `tracing` */
  uint64_t floor; /* a backward pass for one example ends at the leaves and at the histories up to this serial */
} mapping;

/* The attributes of a result's history. Each of its inputs is a place where the backward pass for one example ends. */
typedef struct {
  mapping *from;
  history *root;  /* of the result for one example */
  history **ends; /* for each input; `root` holds them */
  bool summed;    /* the result is a sum over the examples */
} mapped_history;

static void destroy(shared *self) {
  mapping *gone = (mapping *)self;
  batching_free(&gone->batch);
  for (size_t i = 0; i < gone->links.count; i++) {
    history_release(gone->links.at[i].example);
    history_release(gone->links.at[i].all);
  }
  free(gone->links.at);
  node_drop(gone->example, HOLD_WEAK);
  free(gone);
}

static mapping *mapping_new(void) {
  mapping *made = allocate_zeroed(1, sizeof *made);
  if (made) made->owner = (shared){1, destroy};
  return made;
}

static sn_status add_link(mapping *map, history *example, history *all) {
  if (!array_push(&map->links, (history_link){example, all})) return SN_ERROR_MEMORY;
  history_retain(example);
  history_retain(all);
  return SN_OK;
}

/* NULL for a history that the examples share. */
static history *linked_to(const mapping *map, const history *example) {
  for (size_t i = 0; i < map->links.count; i++)
    if (map->links.at[i].example == example) return map->links.at[i].all;
  return NULL;
}

/* The results' histories keep it from here on, and with it only what their backward passes need. */
static sn_status mapping_end(mapping *map, sn_status status) {
  if (status == SN_OK && atomic_load(&map->owner.references) > 1) {
    batching saved = {0};
    status = batching_copy_saved(&saved, &map->batch);
    batching_free(&map->batch);
    map->batch = saved;
  }
  shared_release(&map->owner);
  return status;
}

static void refuse_gradient(rule_step *step) {
  rule_give(step, 0,
            tensor_fail(SN_ERROR_UNSUPPORTED,
                        "vmap: a derivative inside the function cannot reach back through a mapped input; compute "
                        "that input inside the function, or detach it"));
}

/* A leaf would do, but a derivative inside the function would then leave out, in silence, the part that goes through
 * the input. */
static history *input_history(const node *stand_in, history *all) {
  static const composite mapped_input = {.name = "vmap", .reverse = {refuse_gradient}};
  history *past = history_new(stand_in->device, RULE_COMPOSITE, 1, NULL, 0);
  if (!past) return NULL;
  past->composite = &mapped_input;
  past->inputs[0] = (history_input){history_retain(all), NULL, stand_in->shape, stand_in->dtype, stand_in->device};
  return past;
}

static sn_tensor *example_of(mapping *map, sn_tensor *all, bool is_input) {
  sn_tensor *example = batching_stand_in(&map->batch, all);
  if (tensor_failed(example) || !settings()->grad || !tensor_history(all)) return example;
  tensor_fields *body = tensor_body(example);
  body->past = is_input ? input_history(body->value, tensor_history(all))
                        : history_new(body->value->device, RULE_LEAF, 0, NULL, 0);
  return body->past && add_link(map, body->past, tensor_history(all)) == SN_OK ? example : tensor_of_last_error();
}

static void release_history(void *attributes) {
  mapped_history *saved = attributes;
  history_release(saved->root);
  shared_release(&saved->from->owner);
  free((void *)saved->ends);
}

static void mapped_gradient(rule_step *step);

static history *summarize(mapping *map, sn_tensor *example, bool summed, const walk *graph) {
  static const composite mapped = {.name = "vmap", .reverse = {mapped_gradient}};
  const node *value = tensor_value(example);
  const history_input itself = {.shape = value->shape, .dtype = value->dtype, .device = value->device};
  size_t count = 0;
  for (size_t i = 0; i < graph->vertices.count; i++) count += !graph->vertices.at[i].opened;
  mapped_history saved = {map, tensor_history(example), allocate(count, sizeof(history *)), summed};
  history *past = saved.ends ? history_new(value->device, RULE_COMPOSITE, count, &saved, sizeof saved) : NULL;
  if (!past) {
    free((void *)saved.ends);
    return NULL;
  }
  shared_retain(&map->owner);
  history_retain(saved.root);
  past->composite = &mapped;
  past->cleanup = release_history;
  for (size_t i = 0, input = 0; i < graph->vertices.count; i++) {
    const vertex *end = &graph->vertices.at[i];
    if (end->opened) continue;
    const history_input *like = end->by ? end->by : &itself;
    history *all = linked_to(map, end->past);
    saved.ends[input] = end->past;
    past->inputs[input++] =
        (history_input){history_retain(all ? all : end->past), NULL,
                        all ? with_examples(like->shape, map->batch.size) : like->shape, like->dtype, like->device};
  }
  return past;
}

/* From a value for one example to the result for all of them, with its history. */
static sn_tensor *result_of(mapping *map, sn_tensor *example, bool summed) {
  sn_tensor *result = batching_result(&map->batch, tensor_value(example), summed);
  if (tensor_failed(result) || !settings()->grad || !tensor_history(example)) return result;
  walk graph = {0};
  if (walk_back(&graph, "vmap", tensor_history(example), map->floor, NULL, 0) == SN_OK)
    tensor_body(result)->past = summarize(map, example, summed, &graph);
  walk_free(&graph);
  return tensor_body(result)->past ? result : tensor_of_last_error();
}

/* Sets its results, for one example, in the innermost scope. */
typedef sn_status example_work(void *context, sn_tensor **results);

/* Traces the work, and has the checks that it made watched for all the examples. The results, of which any may be NULL,
 * come back in the innermost scope as handles that are not variables. */
static sn_status trace_example(mapping *map, example_work *work, void *context, sn_tensor **results, size_t count) {
  sn_scope own;
  tracing open;
  scope_open(&own);
  own.settings.eager = own.settings.detect_nan = false;
  tracing_begin_vmap(&open, map->example);
  sn_status status = work(context, results);
  sn_scope *inner = scope_exchange(own.outer);
  for (size_t i = 0; i < count && status == SN_OK; i++)
    if (results[i]) status = sn_check(results[i] = tensor_alias(results[i], true));
  scope_exchange(inner);
  scope_close(&own, NULL);
  if (open.error) status = failure_raise(open.error);
  if (status == SN_OK) status = tracing_check_kept(&open);
  for (size_t i = 0; i < open.checks.count && status == SN_OK; i++) {
    node *code = tensor_value(batching_check(&map->batch, open.checks.at[i]));
    status = code ? pending_add_check(code) : error_status();
  }
  tracing_end(&open);
  return status;
}

/* The backward pass. */

static sn_status run_pass(void *context, sn_tensor **gradients) {
  const pass_request *request = context;
  backward_pass pass;
  sn_status status = pass_run(&pass, *request);
  for (size_t i = 0; i < request->target_count && status == SN_OK; i++) {
    gradients[i] = request->targets[i] ? pass_target(&pass, i)->gradient : NULL;
    if (gradients[i]) scope_take(pass.ledger.scope.outer, gradients[i]);
  }
  pass_end(&pass);
  return status;
}

static sn_status continue_mapping(mapping *map, const mapping *from) {
  map->example = node_hold(from->example, HOLD_WEAK);
  map->floor = from->floor;
  for (size_t i = 0; i < from->links.count; i++) TRY(add_link(map, from->links.at[i].example, from->links.at[i].all));
  return batching_copy_saved(&map->batch, &from->batch);
}

static sn_status pass_through(rule_step *step, mapping *map, history **targets, sn_tensor **gradients) {
  const mapped_history *saved = step->attributes;
  size_t count = step->past->input_count;
  TRY(continue_mapping(map, saved->from));
  sn_tensor *all = step->gradient;
  if (saved->summed) {
    sn_dims shape = sn_shape(all);
    TRY(check_room_for_examples(&shape, map->batch.size));
    all = broadcast_to(all, with_examples(shape, map->batch.size));
  }
  for (size_t i = 0; i < count; i++) targets[i] = rule_wants(step, i) ? saved->ends[i] : NULL;
  pass_request request = pass_of(step)->request;
  request.root = saved->root;
  request.seed = example_of(map, all, false);
  request.targets = targets;
  request.target_count = count;
  request.floor = map->floor;
  request.spends = request.detect_nan = false;
  TRY(trace_example(map, run_pass, &request, gradients, count));
  for (size_t i = 0; i < count; i++)
    if (gradients[i]) rule_give(step, i, result_of(map, gradients[i], !linked_to(map, targets[i])));
  return SN_OK;
}

static void mapped_gradient(rule_step *step) {
  history **targets = allocate(step->past->input_count, sizeof(history *));
  sn_tensor **gradients = targets ? allocate(step->past->input_count, sizeof(sn_tensor *)) : NULL;
  mapping *map = gradients ? mapping_new() : NULL;
  if (!map || mapping_end(map, pass_through(step, map, targets, gradients)) != SN_OK)
    rule_give(step, 0, tensor_of_last_error());
  free((void *)targets);
  free((void *)gradients);
}

/* The call. */

typedef struct {
  sn_traced_function *function;
  void *context;
  sn_tensor **arguments;
  size_t count, output_count;
} function_call;

static sn_status run_function(void *context, sn_tensor **outputs) {
  const function_call *call = context;
  return call_traced_function("vmap", call->function, call->context, call->arguments, call->count, outputs,
                              call->output_count);
}

static sn_status make_arguments(mapping *map, const op_call *call, const int *axes, sn_tensor **arguments) {
  size_t first = SIZE_MAX;
  for (size_t i = 0; i < call->count; i++) {
    sn_tensor *input = call->inputs[i];
    int axis = axes ? axes[i] : 0;
    if (axis == SN_UNMAPPED) {
      TRY(sn_check(arguments[i] = sn_share(input)));
      continue;
    }
    if (!check_axis(call->name, &axis, sn_rank(input))) return error_status();
    if (first == SIZE_MAX) map->batch.size = sn_size(call->inputs[first = i], axis);
    if (sn_size(input, axis) != map->batch.size)
      return fail(SN_ERROR_SHAPE, "vmap: input %zu has %" PRId64 " examples, but input %zu has %" PRId64, i,
                  sn_size(input, axis), first, map->batch.size);
    sn_tensor *all = axis ? sn_move_axis(carrier_of(input), axis, 0) : carrier_of(input);
    TRY(sn_check(arguments[i] = tensor_encode(example_of(map, all, true), tensor_encoding(input))));
  }
  return first != SIZE_MAX ? SN_OK : fail(SN_ERROR_ARGUMENT, "vmap: no input is mapped");
}

static sn_status number_examples(mapping *map, sn_device *device) {
  sn_tensor *numbers = as_dtype(record_iota(device, SN_DIMS(map->batch.size), index_dtype(map->batch.size)), SN_U64);
  sn_tensor *example = batching_stand_in(&map->batch, numbers);
  const tracing *outer = tracing_now();
  if (outer && outer->example && outer->example->device != device)
    return fail(SN_ERROR_DEVICE, "vmap: the inputs are on another device than those of the vmap around it");
  if (outer && outer->example) example = apply_binary(OP_RANDOM, tensor_new(outer->example, NULL), example);
  TRY(sn_check(example));
  map->example = node_hold(tensor_value(example), HOLD_WEAK);
  return SN_OK;
}

static sn_status map_function(mapping *map, const op_call *call, const int *axes, function_call *work,
                              sn_tensor **outputs) {
  TRY(make_arguments(map, call, axes, work->arguments));
  TRY(number_examples(map, call->device));
  map->floor = history_latest_serial();
  /* The function may still need the tensors that `outputs` lists. */
  sn_tensor **examples = work->arguments + work->count;
  TRY(trace_example(map, run_function, work, examples, work->output_count));
  for (size_t i = 0; i < work->output_count; i++)
    TRY(sn_check(outputs[i] = encoded_as(result_of(map, examples[i], false), sn_dtype_of(examples[i]))));
  return SN_OK;
}

sn_status sn_vmap(sn_traced_function *function, void *context, sn_tensor *const *inputs, const int *axes, size_t count,
                  sn_tensor **outputs, size_t output_count) {
  if (!outputs && output_count) return fail(SN_ERROR_ARGUMENT, "vmap: outputs is NULL");
  op_call call = OP_CALL_LIST("vmap", inputs, count);
  bool valid = op_begin_encoded(&call) && (function || refuse(SN_ERROR_ARGUMENT, "vmap: function is NULL"));
  function_call work = {function, context, valid ? allocate(count + output_count, sizeof(sn_tensor *)) : NULL, count,
                        output_count};
  mapping *map = work.arguments ? mapping_new() : NULL;
  sn_status status = map ? mapping_end(map, map_function(map, &call, axes, &work, outputs)) : error_status();
  free((void *)work.arguments);
  return op_end_with_list(&call, status, outputs, output_count);
}

/* sn_capture traces a function as vmap does, with a log of the ops (ops/record/log.h), and then drops the entries that
 * the outputs do not need. */
#include "autodiff/compiled/compiled.h"
#include "ops/record/check.h"
#include "ops/record/log.h"

static const char KIND[] = "capture";

typedef struct {
  op_log log; /* owns what the ops point to, but for the labels of data */
  ARRAY(char *) labels;
  sn_captured_op *ops;
  size_t op_count, outputs[];
} capture_object;

typedef struct {
  sn_traced_function *function;
  void *context;
  size_t count, output_count;
  sn_tensor **handles; /* the stand-ins, and then the outputs */
} function_call;

static void free_capture(capture_object *capture) {
  if (!capture) return;
  log_free(&capture->log);
  for (size_t i = 0; i < capture->labels.count; i++) free(capture->labels.at[i]);
  free((void *)capture->labels.at);
  free(capture->ops);
  free(capture);
}

/* Their nodes have another dtype, which the list would show in silence. */
static sn_status check_plain(const char *what, const sn_tensor *x) {
  if (tensor_encoding(x) == NOT_ENCODED) return SN_OK;
  return fail(SN_ERROR_UNSUPPORTED, "capture: an %s is %s, and complex and fp8 tensors cannot be captured", what,
              dtype_name(sn_dtype_of(x)));
}

static sn_status call_on_stand_ins(capture_object *capture, const function_call *call, sn_tensor *const *inputs) {
  for (size_t i = 0; i < call->count; i++) {
    TRY(check_plain("input", inputs[i]));
    TRY(sn_check(call->handles[i] = tensor_adopt(node_stand_in(tensor_value(inputs[i])), NULL)));
    log_op(&(op_description){.name = "input"}, call->handles[i], NULL, 0);
  }
  sn_tensor **outputs = call->handles + call->count;
  TRY(call_traced_function("capture", call->function, call->context, call->handles, call->count, outputs,
                           call->output_count));
  for (size_t i = 0; i < call->output_count; i++)
    if (check_plain("output", outputs[i]) != SN_OK ||
        (capture->outputs[i] = log_place(&capture->log, tensor_value(outputs[i]))) == SN_NO_INPUT)
      return error_status();
  return SN_OK;
}

static sn_status log_function(capture_object *capture, const function_call *call, sn_tensor *const *inputs) {
  sn_scope own;
  tracing open;
  scope_open(&own);
  own.settings = (scope_settings){.autocast = SN_F32};
  tracing_begin_capture(&open, &capture->log);
  sn_status status = call_on_stand_ins(capture, call, inputs);
  scope_close(&own, NULL);
  if (open.error) status = failure_raise(open.error);
  if (status == SN_OK) status = tracing_check_kept(&open);
  tracing_end(&open);
  return status;
}

static sn_status label_data(capture_object *capture, const sn_dict *names) {
  for (size_t i = 0; i < sn_dict_count(names); i++) {
    const char *name = sn_dict_name(names, i);
    sn_tensor *x = sn_dict_get(names, name);
    TRY(sn_check(x));
    size_t place = log_find(&capture->log, tensor_value(x));
    sn_captured_op *op = place == SN_NO_INPUT ? NULL : &capture->log.entries.at[place].op;
    if (!op || op->label || strcmp(op->name, "data") != 0) continue;
    char *label =
        array_reserve(&capture->labels, capture->labels.count + 1) ? duplicate(name, strlen(name) + 1, 1) : NULL;
    if (!label) return error_status();
    op->label = capture->labels.at[capture->labels.count++] = label;
  }
  return SN_OK;
}

/* `places` is zeroed, with room for each entry. It first marks those that are needed, and then has their new places. */
static sn_status list_needed(capture_object *capture, const function_call *call, size_t *places) {
  logged_op *entries = capture->log.entries.at;
  size_t count = capture->log.entries.count;
  for (size_t i = 0; i < call->count; i++) places[i] = true;
  for (size_t i = 0; i < call->output_count; i++) places[capture->outputs[i]] = true;
  for (size_t i = count; i-- > 0;)
    for (size_t k = 0; places[i] && k < entries[i].op.input_count; k++)
      if (entries[i].op.inputs[k] != SN_NO_INPUT) places[entries[i].op.inputs[k]] = true;
  for (size_t i = 0; i < count; i++) {
    if (!places[i]) continue;
    sn_captured_op *op = &entries[i].op;
    size_t *inputs = (size_t *)op->inputs;
    for (size_t k = 0; k < op->input_count; k++)
      if (inputs[k] != SN_NO_INPUT) inputs[k] = places[inputs[k]];
    const node *value = entries[i].value;
    if (!value->traced && !(value->fault && value->fault->code->traced))
      TRY(sn_check(op->value = sn_keep(tensor_new(entries[i].value, NULL))));
    capture->ops[places[i] = capture->op_count++] = *op;
  }
  for (size_t i = 0; i < call->output_count; i++) capture->outputs[i] = places[capture->outputs[i]];
  return SN_OK;
}

static sn_status fill(capture_object *capture, const function_call *call, sn_tensor *const *inputs,
                      const sn_dict *names) {
  TRY(log_function(capture, call, inputs));
  TRY(label_data(capture, names));
  capture->ops = allocate(capture->log.entries.count, sizeof *capture->ops);
  size_t *places = capture->ops ? allocate_zeroed(capture->log.entries.count, sizeof *places) : NULL;
  sn_status status = places ? list_needed(capture, call, places) : error_status();
  free(places);
  return status;
}

static sn_status check_arguments(const function_call *call, sn_tensor *const *inputs, const sn_dict *names) {
  enum { MOST_TENSORS = 1 << 20 };
  if (!call->function || (!inputs && call->count))
    return fail(SN_ERROR_ARGUMENT, "capture: %s is NULL", call->function ? "inputs" : "function");
  if (call->count > MOST_TENSORS || call->output_count > MOST_TENSORS)
    return fail(SN_ERROR_ARGUMENT, "capture: the limit is %d inputs and as many outputs", MOST_TENSORS);
  if (names) TRY(sn_handle_check("dict", names, "capture"));
  for (size_t i = 0; i < call->count; i++) TRY(tensor_check("capture", "input", inputs[i]));
  return tracing_forbid("capture a function");
}

sn_capture *sn_capture_new(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                           size_t output_count, const sn_dict *names) {
  function_call call = {function, context, count, output_count, NULL};
  if (check_arguments(&call, inputs, names) != SN_OK) return NULL;
  call.handles = allocate(count + output_count, sizeof(sn_tensor *));
  capture_object *capture = call.handles ? allocate_zeroed(1, sizeof *capture + output_count * sizeof(size_t)) : NULL;
  sn_scope local;
  scope_open(&local);
  sn_capture *handle = capture && fill(capture, &call, inputs, names) == SN_OK ? sn_handle_new(KIND, capture) : NULL;
  scope_close(&local, NULL);
  free((void *)call.handles);
  if (!handle) free_capture(capture);
  return handle;
}

void sn_capture_release(sn_capture *capture) { free_capture(sn_handle_end(KIND, capture, "capture_release")); }

const sn_captured_op *sn_capture_ops(const sn_capture *capture, size_t *count) {
  const capture_object *object = sn_handle_object(KIND, capture, "capture_ops");
  if (count) *count = object ? object->op_count : 0;
  return object ? object->ops : NULL;
}

const size_t *sn_capture_outputs(const sn_capture *capture) {
  const capture_object *object = sn_handle_object(KIND, capture, "capture_outputs");
  return object ? object->outputs : NULL;
}

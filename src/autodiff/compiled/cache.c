/* A compiled function, which is a cache of its traces. */
#include "autodiff/compiled/compiled.h"
#include "graph/tracing.h"

enum { MOST_TRACES = 64 };

static const char COMPILED[] = "compiled function";

typedef struct {
  sn_traced_function *function;
  size_t output_count;
  void *context;
  void (*release)(void *context);
  atomic_uint_fast64_t trace_count;

  pthread_mutex_t lock;
  size_t count;
  function_trace *traces[MOST_TRACES]; /* the latest used first */
} compiled_object;

sn_compiled *sn_compile(sn_traced_function *function, size_t output_count, void *context,
                        void (*release)(void *context)) {
  if (!function) error_set(SN_ERROR_ARGUMENT, "compile: function is NULL");
  if (output_count > INT32_MAX) error_set(SN_ERROR_ARGUMENT, "compile: %zu outputs are too many", output_count);
  compiled_object *made = function && output_count <= INT32_MAX ? allocate(1, sizeof *made) : NULL;
  if (made) *made = (compiled_object){function, output_count, context, release, .lock = PTHREAD_MUTEX_INITIALIZER};
  sn_compiled *handle = sn_handle_new(COMPILED, made);
  if (handle) return handle;
  free(made);
  if (release) release(context);
  return NULL;
}

/* Without `all`, only those that can never serve again, which may be what keeps a replaced layer's weights alive. */
static void drop_traces(compiled_object *compiled, bool all) {
  function_trace *dropped[MOST_TRACES];
  pthread_mutex_lock(&compiled->lock);
  size_t count = 0, kept = 0;
  for (size_t i = 0; i < compiled->count; i++)
    if (all || dependencies_are_dead(&compiled->traces[i]->dependencies))
      dropped[count++] = compiled->traces[i];
    else
      compiled->traces[kept++] = compiled->traces[i];
  compiled->count = kept;
  pthread_mutex_unlock(&compiled->lock);
  for (size_t i = 0; i < count; i++) shared_release(&dropped[i]->owner);
}

void sn_compiled_clear(sn_compiled *handle) {
  compiled_object *compiled = handle ? sn_handle_object(COMPILED, handle, "compiled_clear") : NULL;
  if (compiled) drop_traces(compiled, true);
}

void sn_compiled_release(sn_compiled *handle) {
  compiled_object *compiled = sn_handle_end(COMPILED, handle, "compiled_release");
  if (!compiled) return;
  drop_traces(compiled, true);
  if (compiled->release) compiled->release(compiled->context);
  pthread_mutex_destroy(&compiled->lock);
  free(compiled);
}

uint64_t sn_compiled_trace_count(const sn_compiled *handle) {
  const compiled_object *compiled = handle ? sn_handle_object(COMPILED, handle, "compiled_trace_count") : NULL;
  return compiled ? compiled->trace_count : 0;
}

bool sn_is_tracing(void) { return tracing_now() != NULL; }

/* Under the lock. Overwrites the entry `at`, and gives the caller a reference. */
static void put_first(compiled_object *compiled, size_t at, function_trace *used) {
  for (; at > 0; at--) compiled->traces[at] = compiled->traces[at - 1];
  compiled->traces[0] = used;
  shared_retain(&used->owner);
}

static function_trace *find_trace(compiled_object *compiled, sn_tensor *const *inputs, size_t count) {
  function_trace *found = NULL;
  pthread_mutex_lock(&compiled->lock);
  for (size_t i = 0; i < compiled->count && !found; i++)
    if (function_trace_fits(compiled->traces[i], inputs, count)) put_first(compiled, i, found = compiled->traces[i]);
  pthread_mutex_unlock(&compiled->lock);
  return found;
}

static function_trace *add_trace(compiled_object *compiled, sn_tensor *const *inputs, size_t count) {
  compiled->trace_count++;
  drop_traces(compiled, false);
  function_trace *made =
      function_trace_new(compiled->function, compiled->context, inputs, count, compiled->output_count);
  if (!made) return NULL;
  pthread_mutex_lock(&compiled->lock);
  function_trace *oldest = compiled->count == MOST_TRACES ? compiled->traces[--compiled->count] : NULL;
  put_first(compiled, compiled->count++, made);
  pthread_mutex_unlock(&compiled->lock);
  shared_release((shared *)oldest);
  return made;
}

static sn_status call_compiled(compiled_object *compiled, op_call *call, bool detect_nan, sn_tensor **outputs) {
  const scope_settings *now = settings();
  /* Debugging wants each op, and an enclosing trace or checkpoint must see what the function uses. */
  if (now->eager || detect_nan || now->tracing || now->replay) {
    call->scope.settings.detect_nan = detect_nan;
    TRY(call_traced_function(compiled->function, compiled->context, call->inputs, call->count, outputs,
                             compiled->output_count));
    for (size_t i = 0; i < compiled->output_count; i++)
      outputs[i] = tensor_new(tensor_value(outputs[i]), now->grad ? tensor_history(outputs[i]) : NULL);
    return SN_OK;
  }
  function_trace *found = find_trace(compiled, call->inputs, call->count);
  if (!found && !(found = add_trace(compiled, call->inputs, call->count))) return error_status();
  sn_status status = function_trace_run(found, call->inputs, outputs);
  shared_release(&found->owner);
  return status;
}

sn_status sn_compiled_call(sn_compiled *handle, sn_tensor *const *inputs, size_t count, sn_tensor **outputs) {
  compiled_object *compiled = sn_handle_object(COMPILED, handle, "compiled_call");
  if (!compiled) return SN_ERROR_ARGUMENT;
  if (!outputs && compiled->output_count) return fail(SN_ERROR_ARGUMENT, "compiled_call: outputs is NULL");
  bool detect_nan = settings()->detect_nan;
  /* The outputs may be written over the inputs, as in a loop that carries a state. */
  sn_tensor **given = inputs ? duplicate((const void *)inputs, count, sizeof(sn_tensor *)) : NULL;
  op_call call = OP_CALL_LIST("compiled_call", given, given || !inputs ? count : 0);
  sn_status status = !op_begin(&call)   ? error_status()
                     : inputs && !given ? SN_ERROR_MEMORY
                                        : call_compiled(compiled, &call, detect_nan, outputs);
  free((void *)given);
  return op_end_with_list(&call, status, outputs, compiled->output_count);
}

/* A compiled function, which is a cache of its traces. */
#include "base/cache.h"
#include "autodiff/compiled/compiled.h"
#include "ops/encoded/encoded.h"

enum { MOST_TRACES = 64 };

static const char COMPILED[] = "compiled function";

typedef struct {
  sn_traced_function *function;
  size_t output_count;
  void *context;
  void (*release)(void *context);
  atomic_uint_fast64_t trace_count;
  bounded_cache traces; /* by their numbers; which one serves takes more than a key to tell */
} compiled_object;

/* An entry points to a trace, since histories may hold that for longer than the function lives. */
static function_trace *trace_in(const void *entry) { return *(function_trace *const *)entry; }
static void release_trace(void *entry) { shared_release((shared *)trace_in(entry)); }
static const cache_kind trace_kind = {.size = sizeof(function_trace *), .clear = release_trace};

sn_compiled *sn_compile(sn_traced_function *function, size_t output_count, void *context,
                        void (*release)(void *context)) {
  if (!function) error_set(SN_ERROR_ARGUMENT, "compile: function is NULL");
  if (output_count > INT32_MAX) error_set(SN_ERROR_ARGUMENT, "compile: %zu outputs are too many", output_count);
  compiled_object *made = function && output_count <= INT32_MAX ? allocate(1, sizeof *made) : NULL;
  if (made)
    *made = (compiled_object){function, output_count, context, release, .traces = BOUNDED_CACHE(0, MOST_TRACES)};
  sn_compiled *handle = sn_handle_new(COMPILED, made);
  if (handle) return handle;
  free(made);
  if (release) release(context);
  return NULL;
}

void sn_compiled_clear(sn_compiled *compiled_handle) {
  compiled_object *compiled = compiled_handle ? sn_handle_object(COMPILED, compiled_handle, "compiled_clear") : NULL;
  if (compiled) cache_clear(&compiled->traces);
}

void sn_compiled_release(sn_compiled *compiled_handle) {
  compiled_object *compiled = sn_handle_end(COMPILED, compiled_handle, "compiled_release");
  if (!compiled) return;
  cache_clear(&compiled->traces);
  if (compiled->release) compiled->release(compiled->context);
  free(compiled);
}

uint64_t sn_compiled_trace_count(const sn_compiled *compiled_handle) {
  const compiled_object *compiled =
      compiled_handle ? sn_handle_object(COMPILED, compiled_handle, "compiled_trace_count") : NULL;
  return compiled ? compiled->trace_count : 0;
}

bool sn_is_tracing(void) { return tracing_now() != NULL; }

static bool fits_call(const void *entry, const void *context) {
  const op_call *call = context;
  return function_trace_fits(trace_in(entry), call->inputs, call->count);
}

/* Such a trace may be what keeps a replaced layer's weights alive. */
static bool can_never_serve(const void *entry, const void *unused) {
  (void)unused;
  return function_trace_is_dead(trace_in(entry));
}

/* NULL with the error set. */
static void *add_trace(compiled_object *compiled, const op_call *call) {
  uint64_t number = compiled->trace_count++;
  cache_evict_if(&compiled->traces, &trace_kind, can_never_serve, NULL);
  function_trace **entry = cache_entry_new(&compiled->traces, &trace_kind, &number, sizeof number);
  if (entry)
    *entry =
        function_trace_new(compiled->function, compiled->context, call->inputs, call->count, compiled->output_count);
  if (!entry || !*entry) {
    cache_release((void *)entry);
    return NULL;
  }
  cache_add((void *)entry);
  return (void *)entry;
}

static sn_status call_compiled(compiled_object *compiled, op_call *call, bool detect_nan, sn_tensor **outputs) {
  const scope_settings *now = settings();
  /* Debugging wants each op, and an enclosing trace or checkpoint must see what the function uses. */
  if (now->eager || detect_nan || now->tracing || now->replay) {
    call->scope.settings.detect_nan = detect_nan;
    TRY(call_traced_function(call->name, compiled->function, compiled->context, call->inputs, call->count, outputs,
                             compiled->output_count));
    for (size_t i = 0; i < compiled->output_count; i++) outputs[i] = tensor_alias(outputs[i], now->grad);
    return SN_OK;
  }
  void *found = cache_find_if(&compiled->traces, &trace_kind, fits_call, call);
  if (!found && !(found = add_trace(compiled, call))) return error_status();
  sn_status status = function_trace_run(trace_in(found), call->inputs, outputs);
  cache_release(found);
  return status;
}

sn_status sn_compiled_call(sn_compiled *compiled_handle, sn_tensor *const *inputs, size_t count, sn_tensor **outputs) {
  compiled_object *compiled = sn_handle_object(COMPILED, compiled_handle, "compiled_call");
  if (!compiled) return SN_ERROR_ARGUMENT;
  if (!outputs && compiled->output_count) return fail(SN_ERROR_ARGUMENT, "compiled_call: outputs is NULL");
  bool detect_nan = settings()->detect_nan;
  /* The outputs may be written over the inputs, as in a loop that carries a state. */
  sn_tensor **given = inputs ? duplicate((const void *)inputs, count, sizeof(sn_tensor *)) : NULL;
  op_call call = OP_CALL_LIST("compiled_call", given, given || !inputs ? count : 0);
  sn_status status = !op_begin_encoded(&call) ? error_status()
                     : inputs && !given       ? SN_ERROR_MEMORY
                                              : call_compiled(compiled, &call, detect_nan, outputs);
  free((void *)given);
  return op_end_with_list(&call, status, outputs, compiled->output_count);
}

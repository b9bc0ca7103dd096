/* The plug-in's table. MLX's memory is the host's too, and a run returns when its work is done. */
#include "kernels.h"
#include "segment.h"

#include <stdio.h>

/* Bounds the search among the stores that wait, and the graph that MLX walks. */
enum { MOST_WAITING_STORES = 512, MOST_STEPS = 16384 };

struct backend_device {
  bool on_gpu, compiles;
  char description[160];
};

/* On the CPU, MLX's compiler runs g++ for about a second a kernel, so there it waits to be asked. */
static sn_status choose_compiling(backend_device *device) {
  const char *asked = getenv("SINTER_MLX_COMPILE");
  device->compiles = asked && *asked ? *asked == '1' : device->on_gpu;
  if (!asked || !*asked || strcmp(asked, "0") == 0 || strcmp(asked, "1") == 0) return SN_OK;
  return fail(SN_ERROR_DEVICE, "mlx: SINTER_MLX_COMPILE is \"%s\", expected 0 or 1", asked);
}

/* The GPU comes first, where there is one. */
static sn_status open_device(int index, backend_device **opened) {
  const char *version = NULL;
  char gpu_name[64];
  bool has_gpu = false;
  TRY(bridge_check_version(&version));
  TRY(bridge_find_gpu(&has_gpu, gpu_name, sizeof gpu_name));
  if (index > has_gpu)
    return fail(SN_ERROR_DEVICE, "mlx: there is no device %d: MLX has %s", index,
                has_gpu ? "the GPU, mlx:0, and the CPU, mlx:1" : "only its CPU device, mlx:0");
  backend_device device = {.on_gpu = has_gpu && index == 0};
  TRY(choose_compiling(&device));
  (void)snprintf(device.description, sizeof device.description, "MLX %s on %s, %s its compiler", version,
                 device.on_gpu ? gpu_name : "the CPU, not on Metal", device.compiles ? "with" : "without");
  *opened = duplicate(&device, 1, sizeof device);
  return *opened ? SN_OK : SN_ERROR_MEMORY;
}

static void close_device(backend_device *device) { free(device); }

static const char *describe(backend_device *device) { return device->description; }

static bool is_accelerator(backend_device *device) { return device->on_gpu; }

static bool has_dtype(backend_device *device, sn_dtype dtype) { return !device->on_gpu || dtype != SN_F64; }

static void count(backend_device *device, sn_counters *counters) {
  (void)device;
  counters->bytes_cached += bridge_cached_bytes();
}

static void trim(backend_device *device) {
  (void)device;
  bridge_clear_cache();
}

static sn_status set_wired_limit(backend_device *device, int64_t bytes) {
  (void)device;
  return bridge_set_wired_limit(bytes);
}

static sn_status allocate_memory(backend_device *device, int64_t bytes, void **memory) {
  (void)device;
  return bridge_allocate(bytes, memory);
}

static void release_memory(backend_device *device, void *memory) {
  (void)device;
  bridge_release(memory);
}

static bool supports(backend_device *device, const kernel *named) {
  return named->kind == KERNEL_CUSTOM ? custom_has_code(named, device->on_gpu) : named_is_supported(named);
}

static place named_place(const operand *view) { return place_of(view, box_of(&view->shape), false); }

/* Attention's second output serves only its backward kernel, which this back end declines. */
static sn_status translate_named(translation *t, const kernel *job) {
  int inputs[KERNEL_MAX_OPERANDS] = {NO_STEP}, input_count = 0;
  for (; !job->operands[input_count].written; input_count++) {
    const place at = named_place(&job->operands[input_count]);
    TRY(segment_will_read(t, &at));
  }
  for (int i = 0; i < input_count; i++) {
    const place at = named_place(&job->operands[i]);
    inputs[i] = broadcast(&t->steps, segment_load(t, &at, NO_STEP), box_of(&job->operands[i].shape));
  }
  const place out = named_place(&job->operands[input_count]);
  segment_store(t, &out, converted(&t->steps, write_named(&t->steps, job, inputs), out.view.dtype), NO_STEP);
  return t->steps.status;
}

static sn_status translate(translation *t) {
  TRY(builder_start(&t->steps));
  for (; t->kernel < t->code->kernel_count; t->kernel++) {
    const kernel *job = &t->code->kernels[t->kernel];
    if (t->open.stores.count > MOST_WAITING_STORES || t->steps.steps.count > MOST_STEPS) TRY(segment_end(t));
    TRY((job->kind == KERNEL_FUSED    ? translate_fused
         : job->kind == KERNEL_CUSTOM ? translate_custom
                                      : translate_named)(t, job));
  }
  return segment_end(t);
}

static void discard(backend_device *device, backend_program *prepared) {
  (void)device;
  for (size_t i = 0; i < prepared->segments.count; i++) segment_free(&prepared->segments.at[i]);
  free(prepared->segments.at);
  free(prepared);
}

static sn_status prepare(backend_device *device, const program *code, backend_program **prepared,
                         int64_t *scratch_bytes) {
  translation t = {
      .steps = {.on_gpu = device->on_gpu, .deterministic = program_has_option(code, SN_OPTION_DETERMINISTIC)},
      .code = code,
      .compiled = device->compiles,
      .made = allocate_zeroed(1, sizeof *t.made)};
  if (!t.made) return SN_ERROR_MEMORY;
  const sn_status status = translate(&t);
  segment_free(&t.open);
  free(t.steps.steps.at);
  *scratch_bytes = 0;
  if (status == SN_OK)
    *prepared = t.made;
  else
    discard(device, t.made);
  return status;
}

static int64_t program_bytes(backend_program *prepared) {
  return (int64_t)(sizeof *prepared + prepared->segments.capacity * sizeof(segment)) + prepared->bytes;
}

static sn_status run(backend_device *device, backend_program *prepared, const bindings *bound) {
  (void)device;
  for (size_t i = 0; i < prepared->segments.count; i++) TRY(segment_run(&prepared->segments.at[i], bound));
  return SN_OK;
}

__attribute__((visibility("default"))) backend_entry sn_backend_entry;

const backend *sn_backend_entry(error_sink *errors) {
  static const backend table = {.version = BACKEND_INTERFACE_VERSION,
                                .host_memory = true,
                                .open = open_device,
                                .close = close_device,
                                .describe = describe,
                                .count = count,
                                .allocate = allocate_memory,
                                .release = release_memory,
                                .supports = supports,
                                .prepare = prepare,
                                .run = run,
                                .discard = discard,
                                .program_bytes = program_bytes,
                                .trim = trim,
                                .set_wired_limit = set_wired_limit,
                                .is_accelerator = is_accelerator,
                                .has_dtype = has_dtype};
  error_forward_to(errors);
  return &table;
}

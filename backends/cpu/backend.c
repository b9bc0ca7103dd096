/* The CPU's table of back-end functions: memory is the host's, and a program is a list of prepared kernels. */
#include "base/clock.h"
#include "base/memory.h"
#include "cpu/device.h"
#include "cpu/onednn.h"
#include "interface/timeline.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { HUGE_PAGE = 2 << 20, SETUP_BUDGET = 4 << 20, VERDICT_BUDGET = 512 << 10 };

static const kernel_hooks *const hooks[KERNEL_KIND_COUNT] = {
    [KERNEL_FUSED] = &fused_hooks,
    [KERNEL_MATMUL] = &matmul_hooks,
    [KERNEL_GROUPED_MATMUL] = &grouped_hooks,
    [KERNEL_GROUPED_OUTER] = &grouped_hooks,
    [KERNEL_INTEGER_MATMUL] = &integer_hooks,
    [KERNEL_CONV] = &conv_hooks,
    [KERNEL_CONV_INPUT] = &conv_hooks,
    [KERNEL_CONV_WEIGHT] = &conv_hooks,
    [KERNEL_ATTENTION] = &attention_hooks,
    [KERNEL_ATTENTION_BACKWARD] = &attention_hooks,
    [KERNEL_QUANTIZED_MATMUL] = &quantized_hooks,
    [KERNEL_SCAN] = &scan_hooks,
    [KERNEL_ARGSORT] = &argsort_hooks,
    [KERNEL_TOPK] = &topk_hooks,
    [KERNEL_RECURRENCE] = &recurrence_hooks,
    [KERNEL_RECURRENCE_BACKWARD] = &recurrence_hooks,
    [KERNEL_TRIANGULAR_SOLVE] = &lapack_hooks,
    [KERNEL_LU] = &lapack_hooks,
    [KERNEL_CHOLESKY] = &lapack_hooks,
    [KERNEL_QR] = &lapack_hooks,
    [KERNEL_SVD] = &lapack_hooks,
    [KERNEL_EIGH] = &lapack_hooks,
    [KERNEL_FFT] = &fft_hooks,
    [KERNEL_CUSTOM] = &custom_hooks,
};

static const kernel_hooks *hooks_for(const kernel *job) {
  return conv_forward_takes(job) ? &conv_forward_hooks : hooks[job->kind];
}

static bool cpu_packs_input(kernel_kind kind, const named_attributes *attributes, sn_dtype dtype, int place) {
  return place == 1 && conv_forward_packs(kind, attributes, dtype);
}

typedef struct {
  const kernel_hooks *hooks;
  void *state;
  void (*discard)(void *state); /* NULL for a twin, which borrows its original's state */
} kernel_entry;

struct backend_program {
  const program *code;
  size_t prepared_count;
  int64_t bytes;
  bool needs_scratch;
  kernel_entry entries[];
};

static sn_status cpu_open(int index, backend_device **opened) {
  if (index != 0) return fail(SN_ERROR_DEVICE, "cpu: there is one CPU device, so its index cannot be %d", index);
  cpu_isa isa = ISA_portable;
  TRY(isa_choose(&isa));
  backend_device *device = allocate_zeroed(1, sizeof *device);
  if (!device) return SN_ERROR_MEMORY;
  if (timeline_open(&device->timeline) != SN_OK) {
    free(device);
    return error_status();
  }
  device->setups = (bounded_cache)BOUNDED_CACHE(SETUP_BUDGET, 0);
  device->verdicts = (bounded_cache)BOUNDED_CACHE(VERDICT_BUDGET, 0);
  device->packed = (packed_cache)PACKED_CACHE;
  device->isa = isa;
  device->threads = threads_available();
  threads_survive_forks();
#ifdef SINTER_HAS_SLEEF
  const char *math = "SLEEF";
#else
  const char *math = "no SLEEF";
#endif
  (void)snprintf(device->description, sizeof device->description, "%s, %d thread%s, %s, %s", isa_name(isa),
                 device->threads, device->threads == 1 ? "" : "s", math, onednn_description);
  *opened = device;
  return SN_OK;
}

static void clear_caches(backend_device *device) {
  cache_clear(&device->setups);
  cache_clear(&device->verdicts);
  packed_clear(&device->packed);
}

/* A program counts the set-ups that it holds as its own, since they outlive their eviction: the runtime's budget for
 * programs then bounds them too. Here only those that may still be listed are counted. */
static int64_t cpu_kept_bytes(backend_device *device) {
  return min_i64(device->setups.bytes, SETUP_BUDGET) + device->verdicts.bytes + packed_bytes(&device->packed);
}

static int64_t cpu_program_bytes(backend_program *prepared) { return prepared->bytes; }

static void cpu_trim(backend_device *device) {
  clear_caches(device);
#ifdef __GLIBC__
  malloc_trim(0); /* free() gives back only what lies at the heap's end */
#endif
}

static void cpu_close(backend_device *device) {
  if (device->timeline >= 0) close(device->timeline);
  clear_caches(device);
  free(device);
}

static const char *cpu_describe(backend_device *device) { return device->description; }

static void cpu_count(backend_device *device, sn_counters *counters) {
  counters->library_setups = atomic_load_explicit(&device->setups.misses, memory_order_relaxed) +
                             atomic_load_explicit(&device->packed.copies_made, memory_order_relaxed);
}

void *cpu_memory(int64_t bytes) {
  void *memory = NULL;
  bool huge = bytes >= 2 * (int64_t)HUGE_PAGE;
  if (bytes < 0 || posix_memalign(&memory, huge ? HUGE_PAGE : MEMORY_ALIGNMENT, (size_t)max_i64(bytes, 1)) != 0)
    return NULL;
#ifdef MADV_HUGEPAGE
  if (huge) (void)madvise(memory, (size_t)(bytes / HUGE_PAGE * HUGE_PAGE), MADV_HUGEPAGE);
#endif
  return memory;
}

static sn_status cpu_allocate(backend_device *device, int64_t bytes, void **memory) {
  *memory = cpu_memory(bytes);
  if (*memory) return SN_OK;
  packed_clear(&device->packed); /* makes room for the runtime's second try */
  return fail(SN_ERROR_MEMORY, "cpu: out of memory for %lld bytes", (long long)bytes);
}

static void cpu_release(backend_device *device, void *memory) {
  if (memory) packed_forget(&device->packed, memory);
  free(memory);
}

static bool cpu_supports(backend_device *device, const kernel *named) {
  const kernel_hooks *kind = hooks_for(named);
  return kind && (!kind->supports || kind->supports(device, named));
}

static void cpu_discard(backend_device *device, backend_program *prepared) {
  (void)device;
  for (size_t i = 0; i < prepared->prepared_count; i++) {
    const kernel_entry *entry = &prepared->entries[i];
    if (entry->discard) entry->discard(entry->state);
  }
  free(prepared);
}

static sn_status prepare_kernels(backend_device *device, backend_program *prepared, int64_t *scratch_bytes) {
  const program *code = prepared->code;
  for (size_t i = 0; i < code->kernel_count; prepared->prepared_count = ++i) {
    const kernel *job = &code->kernels[i];
    if (job->twin) {
      prepared->entries[i] = prepared->entries[i - job->twin];
      prepared->entries[i].discard = NULL;
      continue;
    }
    prepared_kernel made = {.hooks = hooks_for(job)};
    if (!made.hooks) return fail(SN_ERROR_UNSUPPORTED, "cpu: cannot run %s", kernel_kinds[job->kind].name);
    if (made.hooks->prepare) TRY(made.hooks->prepare(device, code, job, &made));
    prepared->entries[i] = (kernel_entry){made.hooks, made.state, made.hooks->discard ? made.hooks->discard : free};
    prepared->bytes += made.state_bytes;
    *scratch_bytes = max_i64(*scratch_bytes, made.scratch_bytes);
  }
  prepared->needs_scratch = *scratch_bytes > 0;
  return SN_OK;
}

static sn_status cpu_prepare(backend_device *device, const program *code, backend_program **result,
                             int64_t *scratch_bytes) {
  const size_t size = sizeof(backend_program) + code->kernel_count * sizeof(kernel_entry);
  backend_program *prepared = allocate(1, size);
  if (!prepared) return SN_ERROR_MEMORY;
  *prepared = (backend_program){.code = code, .bytes = (int64_t)size};
  *scratch_bytes = 0;
  sn_status status = prepare_kernels(device, prepared, scratch_bytes);
  if (status == SN_OK)
    *result = prepared;
  else
    cpu_discard(device, prepared);
  return status;
}

static sn_status run_kernel(backend_device *device, const backend_program *prepared, size_t index,
                            const bindings *bound, void *scratch) {
  const kernel_entry *entry = &prepared->entries[index];
  return entry->hooks->run(device, &prepared->code->kernels[index], entry->state, bound, scratch);
}

static sn_status run_timed(backend_device *device, backend_program *prepared, const bindings *bound, void *scratch) {
  static _Thread_local int64_t track;
  static atomic_int tracks;
  if (!track) track = ++tracks;
  timeline_event event = {.span = 1, .run = device->timed_runs++, .track = track, .how = isa_name(device->isa)};
  for (; event.index < prepared->prepared_count; event.index++) {
    event.first = &prepared->code->kernels[event.index];
    event.start = clock_nanoseconds();
    TRY(run_kernel(device, prepared, event.index, bound, scratch));
    event.nanoseconds = clock_nanoseconds() - event.start;
    (void)timeline_write(device->timeline, &event); /* a full disk must not lose the run's results */
  }
  return SN_OK;
}

static sn_status cpu_run(backend_device *device, backend_program *prepared, const bindings *bound) {
  void *scratch = prepared->needs_scratch ? (char *)bound->slots[WORKSPACE_SLOT] + bound->scratch_offset : NULL;
  if (device->timeline >= 0) return run_timed(device, prepared, bound, scratch);
  for (size_t i = 0; i < prepared->prepared_count; i++) TRY(run_kernel(device, prepared, i, bound, scratch));
  return SN_OK;
}

const backend *cpu_backend(void) {
  static const backend table = {.version = BACKEND_INTERFACE_VERSION,
                                .host_memory = true,
                                .custom_in_place = true,
                                .open = cpu_open,
                                .close = cpu_close,
                                .describe = cpu_describe,
                                .count = cpu_count,
                                .allocate = cpu_allocate,
                                .release = cpu_release,
                                .supports = cpu_supports,
                                .packs_input = cpu_packs_input,
                                .prepare = cpu_prepare,
                                .run = cpu_run,
                                .discard = cpu_discard,
                                .program_bytes = cpu_program_bytes,
                                .kept_bytes = cpu_kept_bytes,
                                .trim = cpu_trim};
  return &table;
}

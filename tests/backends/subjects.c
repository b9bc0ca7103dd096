/* Opens the back ends under test and runs sketches on them. */
#include "backends/sketch.h"
#include "cpu/isa.h"

#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

static subject subjects[ISA_COUNT];
static size_t subject_count;

const subject *subject_at(size_t index) { return index < subject_count ? &subjects[index] : NULL; }

static int open_subject(const backend *table) {
  subjects[subject_count].table = table;
  if (table->open(0, &subjects[subject_count].device) != SN_OK) {
    print_error("%s\n", error_text());
    return -1;
  }
  print_message("on %s\n", table->describe(subjects[subject_count++].device));
  return 0;
}

static void forward_error(sn_status status, const char *text) { error_set(status, "%s", text); }

static bool flushing;

/* WGSL allows that. */
static bool flushes_subnormals(void) {
  sketch *draft = sketch_begin(SN_DIMS(2), 0, "half of the least normal number");
  int product = sketch_binary(draft, OP_MUL, sketch_scalar(draft, SN_F32, (scalar){.f32 = FLT_MIN}),
                              sketch_scalar(draft, SN_F32, (scalar){.f32 = 0.5F}));
  int output = sketch_output(draft, product, (layout){0});
  void *slots[SKETCH_SLOTS] = {0};
  sketch_run(draft, subject_at(0), slots);
  const float *found = slots[draft->operands[output].slot];
  bool flushed = found && *found == 0;
  sketch_free_results(draft, slots);
  sketch_free(draft);
  return flushed;
}

bool subjects_may_flush(sn_dtype dtype, scalar value) {
  return flushing && (dtype == SN_F32 || dtype == SN_BF16) && fabs(scalar_to_double(value, dtype)) <= FLT_MIN;
}

/* $ORIGIN would name a sanitizer's folder, since that intercepts dlopen. */
static int open_plugin(const char *device) {
  char name[64];
  (void)snprintf(name, sizeof name, "libsinter-%.*s.so", (int)strcspn(device, ":"), device);
  void *library = dlopen(test_built_file(name), RTLD_NOW),
       *symbol = library ? dlsym(library, BACKEND_ENTRY_NAME) : NULL;
  if (!symbol) {
    print_error("%s\n", dlerror());
    return -1;
  }
  backend_entry *entry = NULL;
  memcpy(&entry, &symbol, sizeof entry);
  if (open_subject(entry(forward_error))) return -1;
  if (strncmp(device, "webgpu", 6) == 0 && (flushing = flushes_subnormals()))
    print_message("without subnormal f32, which it flushes\n");
  return 0;
}

int open_subjects(void **state) {
  (void)state;
  const char *device = getenv("SINTER_TEST_DEVICE");
  if (device && *device && strcmp(device, "cpu") != 0) return open_plugin(device);
  if (getenv("SINTER_CPU_ISA")) return open_subject(cpu_backend());
  int failed = 0;
  for (cpu_isa isa = 0; isa < ISA_COUNT; isa++) {
    if (isa_is_supported(isa))
      failed |= setenv("SINTER_CPU_ISA", isa_name(isa), 1) || open_subject(cpu_backend());
    else
      print_message("not on %s, which this processor lacks\n", isa_name(isa));
  }
  return failed | unsetenv("SINTER_CPU_ISA");
}

int close_subjects(void **state) {
  (void)state;
  for (; subject_count; subject_count--) subjects[subject_count - 1].table->close(subjects[subject_count - 1].device);
  return 0;
}

static void require(sn_status status, const sketch *draft) {
  if (status != SN_OK) fail_test("%s: %s", draft->name, error_text());
}

/* The slots of a repeated sketch come twice, and its first kernel has the second set, where everything lies further on.
 */
enum { REPEAT_SHIFT = 48 };

typedef struct {
  kernel kernels[2];
  operand operands[KERNEL_MAX_OPERANDS];
  slot_info slots[2 * SKETCH_SLOTS];
  program code;
} sketch_program;

static void make_program(const sketch *draft, sketch_program *made) {
  const size_t copies = draft->repeated ? 2 : 1;
  made->code = (program){.kernel_count = copies,
                         .slot_count = copies * draft->slot_count,
                         .scalar_count = draft->scalar_count,
                         .kernels = made->kernels,
                         .slots = made->slots,
                         .options = draft->any_order ? 0 : 1U << SN_OPTION_DETERMINISTIC};
  for (size_t slot = 0; slot < made->code.slot_count; slot++)
    made->slots[slot] = draft->slots[slot % draft->slot_count];
  made->kernels[0] = made->kernels[1] = draft->job;
  if (!draft->repeated) return;
  for (int i = 0; i < draft->job.operand_count; i++) {
    made->operands[i] = draft->operands[i];
    operand *view = &made->operands[i];
    if (view->slot == NO_SLOT) continue;
    view->slot += (int32_t)draft->slot_count;
    view->offset += REPEAT_SHIFT, view->begin += REPEAT_SHIFT, view->end += REPEAT_SHIFT;
  }
  for (size_t slot = draft->slot_count; slot < made->code.slot_count; slot++) made->slots[slot].bytes += REPEAT_SHIFT;
  made->kernels[0].operands = made->operands;
  made->kernels[1].twin = 1;
}

/* The sketch's data lies at its end. */
static void *filled_slot(const sketch *draft, const subject *on, size_t slot, int64_t bytes) {
  const int64_t own = draft->slots[slot % draft->slot_count].bytes;
  char *data = calloc((size_t)bytes + 1, 1);
  assert_non_null(data);
  if (own) memcpy(data + bytes - own, draft->memory[slot % draft->slot_count], (size_t)own);
  void *memory = NULL;
  require(on->table->allocate(on->device, bytes, &memory), draft);
  require(backend_upload(on->table, on->device, memory, data, bytes), draft);
  free(data);
  return memory;
}

void sketch_run(const sketch *draft, const subject *on, void **results) {
  const backend *table = on->table;
  sketch_program made;
  make_program(draft, &made);
  backend_program *prepared = NULL;
  int64_t scratch_bytes = 0;
  void *slots[2 * SKETCH_SLOTS] = {0};
  require(table->prepare(on->device, &made.code, &prepared, &scratch_bytes), draft);
  if (table->program_bytes) assert_true(table->program_bytes(prepared) > 0);
  require(table->allocate(on->device, max_i64(scratch_bytes, 1), &slots[WORKSPACE_SLOT]), draft);
  if (table->host_memory) memset(slots[WORKSPACE_SLOT], 0xff, (size_t)scratch_bytes);
  for (size_t slot = 1; slot < made.code.slot_count; slot++)
    slots[slot] = filled_slot(draft, on, slot, made.slots[slot].bytes);
  require(table->run(on->device, prepared, &(bindings){.slots = slots, .scalars = draft->scalars}), draft);
  for (size_t slot = 1; slot < draft->slot_count; slot++) {
    results[slot] = malloc((size_t)draft->slots[slot].bytes);
    assert_non_null(results[slot]);
    if (table->host_memory)
      memcpy(results[slot], slots[slot], (size_t)draft->slots[slot].bytes);
    else
      require(table->download(on->device, results[slot], slots[slot], 0, draft->slots[slot].bytes), draft);
  }
  for (size_t slot = 0; slot < made.code.slot_count; slot++) table->release(on->device, slots[slot]);
  table->discard(on->device, prepared);
}

void sketch_free_results(const sketch *draft, void **results) {
  for (size_t slot = 1; slot < draft->slot_count; slot++) free(results[slot]);
}

static bool agrees(const sketch *draft, sn_dtype dtype, scalar found, scalar expected) {
  if (found.u64 == expected.u64 || !dtype_is_float(dtype)) return found.u64 == expected.u64;
  const double a = scalar_to_double(found, dtype), b = scalar_to_double(expected, dtype);
  if (isnan(a) || isnan(b)) return isnan(a) && isnan(b);
  if (a == 0 && b != 0 && subjects_may_flush(dtype, expected)) return true;
  return a != b && isfinite(b) && fabs(a - b) <= draft->relative * fabs(b) + draft->absolute;
}

static scalar element_of(const sketch *draft, void *const *slots, size_t slot, size_t index) {
  const size_t size = dtype_size(draft->slot_dtypes[slot]);
  scalar value = {0};
  if (slots[slot] && (int64_t)(index * size) < draft->slots[slot].bytes)
    memcpy(&value, (char *)slots[slot] + index * size, size);
  return value;
}

static void compare_slot(const sketch *draft, const subject *on, size_t slot, void *const *found,
                         void *const *expected) {
  const sn_dtype dtype = draft->slot_dtypes[slot];
  for (size_t i = 0; i < (size_t)draft->slots[slot].bytes / dtype_size(dtype); i++) {
    const scalar a = element_of(draft, found, slot, i), b = element_of(draft, expected, slot, i);
    if (agrees(draft, dtype, a, b)) continue;
    for (size_t other = 1; other < draft->slot_count; other++)
      print_error("slot %zu had %.17g there\n", other,
                  scalar_to_double(element_of(draft, draft->memory, other, i), draft->slot_dtypes[other]));
    fail_test("%s on %s: %s element %zu of slot %zu is %.17g (%#llx), not %.17g (%#llx)", draft->name,
              on->table->describe(on->device), dtype_name(dtype), i, slot, scalar_to_double(a, dtype),
              (unsigned long long)a.u64, scalar_to_double(b, dtype), (unsigned long long)b.u64);
  }
}

void sketch_check(sketch *draft) {
  void *expected[SKETCH_SLOTS] = {0}, *found[SKETCH_SLOTS] = {0};
  for (size_t slot = 1; slot < draft->slot_count; slot++) {
    expected[slot] = duplicate(draft->memory[slot], (size_t)draft->slots[slot].bytes, 1);
    assert_non_null(expected[slot]);
  }
  twin_run(&draft->job, &(bindings){.slots = expected, .scalars = draft->scalars});
  assert_true(subject_count > 0);
  for (size_t i = 0; i < subject_count; i++) {
    sketch_run(draft, &subjects[i], found);
    for (size_t slot = 1; slot < draft->slot_count; slot++) compare_slot(draft, &subjects[i], slot, found, expected);
    sketch_free_results(draft, found);
  }
  sketch_free_results(draft, expected);
  sketch_free(draft);
}

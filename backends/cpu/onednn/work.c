#include "cpu/onednn/work.h"

/* oneDNN does not tell what a primitive holds. Version 2.6 was seen to take 50 to 140 KB of resident memory for one. */
enum { MAIN_STEP_BYTES = 128 << 10, REORDER_BYTES = 16 << 10 };

static sn_status report(dnnl_status_t status) {
  if (status == dnnl_success) return SN_OK;
  return fail(status == dnnl_out_of_memory ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "cpu: oneDNN: %s",
              dnnl.status2str(status));
}

#if DNNL_VERSION_MAJOR >= 3
#define MAKE_LAYOUT(made, how, ...) dnnl.memory_desc_create_with_##how(made, __VA_ARGS__)
static void layout_free(layout old) {
  if (old) dnnl.memory_desc_destroy(old);
}
#else
#define MAKE_LAYOUT(made, how, ...)                                                                                    \
  ((*(made) = allocate(1, sizeof **(made))) ? dnnl.memory_desc_init_by_##how(*(made), __VA_ARGS__) : dnnl_out_of_memory)
static void layout_free(layout old) { free(old); }
#endif

void onednn_step_clear(onednn_step *old) {
  if (old->primitive) dnnl.primitive_destroy(old->primitive);
  if (old->description) dnnl.primitive_desc_destroy(old->description);
  *old = (onednn_step){0};
}

static void work_clear(void *setup) {
  onednn_work *work = setup;
  onednn_step_clear(&work->main);
  for (int i = 0; i < MOST_ARGUMENTS; i++) onednn_step_clear(&work->reorders[i]);
}

static const_layout layout_of(const onednn_step *of, int name) {
  return dnnl.primitive_desc_query_md(of->description, dnnl_query_exec_arg_md, name);
}

static int64_t bytes_of(const onednn_step *of, int name) {
  const_layout found = layout_of(of, name);
  return found ? round_up((int64_t)dnnl.memory_desc_get_size(found), MEMORY_ALIGNMENT) : 0;
}

bool onednn_is_named(const onednn_step *of, const char *part) {
  const char *name = "";
  dnnl.primitive_desc_query(of->description, dnnl_query_impl_info_str, 0, (void *)&name);
  return strstr(name, part) != NULL;
}

dnnl_status_t onednn_add_argument(onednn_work *work, layouts *all, int name, const geometry *shape, int64_t dtype) {
  dnnl_data_type_t type = dtype == SN_F32 ? dnnl_f32 : dtype == SN_BF16 ? dnnl_bf16 : dnnl_f16;
  int place = work->count++;
  work->names[place] = name;
  CHECK(MAKE_LAYOUT(&all->given[place], strides, shape->rank, shape->sizes, type, shape->strides));
  return MAKE_LAYOUT(&all->open[place], tag, shape->rank, shape->sizes, type, dnnl_format_tag_any);
}

/* Given the main step's description, describes the reorders and lays out the scratch. */
static dnnl_status_t describe_reorders(onednn_work *work, const layouts *all) {
  if (onednn_is_named(&work->main, "ref")) return dnnl_unimplemented;
  int64_t most = bytes_of(&work->main, DNNL_ARG_SCRATCHPAD);
  for (int i = 0; i < work->count; i++) {
    const_layout given = all->given[i], wanted = layout_of(&work->main, work->names[i]);
    if (dnnl.memory_desc_equal(given, wanted)) continue;
    bool is_result = i == work->count - 1;
    onednn_step *reorder = &work->reorders[i];
    CHECK(dnnl.reorder_primitive_desc_create(&reorder->description, is_result ? wanted : given, dnnl.engine,
                                             is_result ? given : wanted, dnnl.engine, dnnl.attributes));
    work->offsets[i] = work->scratch_offset;
    work->scratch_offset += bytes_of(&work->main, work->names[i]);
    most = max_i64(most, bytes_of(reorder, DNNL_ARG_SCRATCHPAD));
  }
  work->scratch_bytes = work->scratch_offset + most;
  return dnnl_success;
}

static dnnl_status_t describe_work(const onednn_request *asked, onednn_work *work) {
  layouts all = {0};
  work->threads = asked->threads;
  int before = threads_exchange(work->threads);
  dnnl_status_t status = asked->describe(asked->problem, work, &all);
  if (status == dnnl_success) status = describe_reorders(work, &all);
  threads_exchange(before);
  for (int i = 0; i < MOST_ARGUMENTS; i++) layout_free(all.given[i]), layout_free(all.open[i]);
  return status;
}

static sn_status make_verdict(void *context, const void *key, void *entry, int64_t *bytes) {
  (void)key, (void)bytes;
  onednn_work work = {0};
  dnnl_status_t status = describe_work(context, &work);
  work_clear(&work);
  *(bool *)entry = status == dnnl_success;
  return status == dnnl_out_of_memory ? report(status) : SN_OK;
}

sn_status onednn_takes(backend_device *device, onednn_request *asked, bool *takes) {
  static const cache_kind kind = {sizeof(bool), NULL, make_verdict};
  *takes = false;
  if (!onednn_open()) return SN_OK;
  void *verdict = NULL;
  TRY(cache_acquire(&device->verdicts, &kind, asked->problem, asked->problem_size, asked, &verdict));
  *takes = *(bool *)verdict;
  cache_release(verdict);
  return SN_OK;
}

static dnnl_status_t generate_code(onednn_work *work) {
  work->bytes = MAIN_STEP_BYTES;
  for (onednn_step *reorder = work->reorders; reorder < work->reorders + work->count; reorder++) {
    if (!reorder->description) continue;
    CHECK(dnnl.primitive_create(&reorder->primitive, reorder->description));
    work->bytes += REORDER_BYTES;
  }
  return dnnl.primitive_create(&work->main.primitive, work->main.description);
}

/* oneDNN's own cache would keep a thousand primitives after Sinter has let them go. A host program that uses the
 * library too depends on that cache, so then it is left alone. */
static sn_status make_work(void *context, const void *key, void *entry, int64_t *bytes) {
  (void)key;
  onednn_work *work = entry;
  TRY(report(describe_work(context, work)));
  int before = threads_exchange(work->threads);
  dnnl_status_t status = generate_code(work);
  threads_exchange(before);
  if (!dnnl.belongs_to_host) onednn_empty_cache();
  *bytes += work->bytes;
  return report(status);
}

static dnnl_status_t run_step(const onednn_step *work, dnnl_stream_t stream, int count, const int *names,
                              void *const *addresses, void *scratch) {
  dnnl_exec_arg_t arguments[MOST_ARGUMENTS + 1];
  dnnl_status_t status = dnnl_success;
  int made = 0, total = count + (bytes_of(work, DNNL_ARG_SCRATCHPAD) > 0);
  while (made < total && status == dnnl_success) {
    int name = arguments[made].arg = made < count ? names[made] : DNNL_ARG_SCRATCHPAD;
    status = dnnl.memory_create(&arguments[made].memory, layout_of(work, name), dnnl.engine,
                                made < count ? addresses[made] : scratch);
    made += status == dnnl_success;
  }
  if (status == dnnl_success) status = dnnl.primitive_execute(work->primitive, stream, total, arguments);
  if (status == dnnl_success) status = dnnl.stream_wait(stream);
  while (made > 0) dnnl.memory_destroy(arguments[--made].memory);
  return status;
}

static dnnl_status_t run_steps(const onednn_work *work, dnnl_stream_t stream, void *const *given, char *scratch) {
  static const int ends[2] = {DNNL_ARG_FROM, DNNL_ARG_TO};
  void *used[MOST_ARGUMENTS] = {0}, *rest = scratch ? scratch + work->scratch_offset : NULL;
  int last = work->count - 1;
  for (int i = 0; i <= last; i++) {
    used[i] = work->reorders[i].primitive ? scratch + work->offsets[i] : given[i];
    if (i < last && work->reorders[i].primitive)
      CHECK(run_step(&work->reorders[i], stream, 2, ends, (void *[]){given[i], used[i]}, rest));
  }
  CHECK(run_step(&work->main, stream, work->count, work->names, used, rest));
  if (!work->reorders[last].primitive) return dnnl_success;
  return run_step(&work->reorders[last], stream, 2, ends, (void *[]){used[last], given[last]}, rest);
}

/* Streams and memory objects are small handles that threads cannot share, so each run makes its own. */
static sn_status run_work(backend_device *device, const kernel *job, void *state, const bindings *bound,
                          void *scratch) {
  (void)device;
  const onednn_work *work = state;
  void *given[MOST_ARGUMENTS] = {0};
  for (int i = 0; i < work->count; i++) given[i] = operand_address(&job->operands[i], bound);
  dnnl_stream_t stream = NULL;
  TRY(report(dnnl.stream_create(&stream, dnnl.engine, dnnl_stream_default_flags)));
  int before = threads_exchange(work->threads);
  dnnl_status_t status = run_steps(work, stream, given, scratch);
  threads_exchange(before);
  dnnl.stream_destroy(stream);
  return report(status);
}

sn_status onednn_prepare(backend_device *device, onednn_request *asked, prepared_kernel *made) {
  static const cache_kind kind = {sizeof(onednn_work), work_clear, make_work};
  static const kernel_hooks hooks = {.run = run_work, .discard = cache_release};
  bool takes = false;
  TRY(onednn_takes(device, asked, &takes));
  if (!takes) return SN_OK;
  void *entry = NULL;
  TRY(cache_acquire(&device->setups, &kind, asked->problem, asked->problem_size, asked, &entry));
  const onednn_work *work = entry;
  *made = (prepared_kernel){&hooks, entry, work->bytes, work->scratch_bytes};
  return SN_OK;
}

#include "cpu/onednn.h"

#ifdef SINTER_HAS_DNNL

#include "cpu/product.h"

#include <dlfcn.h>
#include <dnnl.h>
#include <dnnl_debug.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)

const char onednn_description[] = "oneDNN " TEXT(DNNL_VERSION_MAJOR) "." TEXT(DNNL_VERSION_MINOR);

/* clang-format off */
#if DNNL_VERSION_MAJOR >= 3
#define VERSION_FUNCTIONS(X) \
  X(memory_desc_create_with_strides) X(memory_desc_create_with_tag) X(memory_desc_destroy) \
  X(matmul_primitive_desc_create) X(convolution_forward_primitive_desc_create) \
  X(convolution_backward_data_primitive_desc_create) X(convolution_backward_weights_primitive_desc_create)
#else
#define VERSION_FUNCTIONS(X) \
  X(memory_desc_init_by_strides) X(memory_desc_init_by_tag) X(primitive_desc_create) X(matmul_desc_init) \
  X(dilated_convolution_forward_desc_init) X(dilated_convolution_backward_data_desc_init) \
  X(dilated_convolution_backward_weights_desc_init)
#endif
#define FUNCTIONS(X) \
  VERSION_FUNCTIONS(X) X(status2str) X(engine_create) X(stream_create) X(stream_wait) X(stream_destroy) \
  X(primitive_attr_create) X(primitive_attr_set_scratchpad_mode) X(memory_desc_equal) X(memory_desc_get_size) \
  X(memory_create) X(memory_destroy) X(reorder_primitive_desc_create) X(primitive_desc_query) \
  X(primitive_desc_query_md) X(primitive_desc_destroy) X(primitive_create) X(primitive_execute) X(primitive_destroy)
/* clang-format on */

/* Constant once `opening` has run. */
static struct {
#define X(name) __typeof__(dnnl_##name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
  FUNCTIONS(X)
#undef X
  dnnl_engine_t engine;
  dnnl_primitive_attr_t attributes; /* the caller brings the scratch, which lets threads share a primitive */
  bool usable;
} dnnl;
static pthread_once_t opening = PTHREAD_ONCE_INIT;

static bool find(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, (const void *)&address, sizeof address);
  return address != NULL;
}

#ifdef __APPLE__
#define LIBRARY_NAME "libdnnl." TEXT(DNNL_VERSION_MAJOR) ".dylib"
#else
#define LIBRARY_NAME "libdnnl.so." TEXT(DNNL_VERSION_MAJOR)
#endif

static void open_library(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  if (!library) library = dlopen(SINTER_DNNL_FOLDER "/" LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  bool found = library != NULL;
#define X(name) found = found && find(library, "dnnl_" #name, (void *)&dnnl.name);
  FUNCTIONS(X)
#undef X
  dnnl.usable = found && dnnl.engine_create(&dnnl.engine, dnnl_cpu, 0) == dnnl_success &&
                dnnl.primitive_attr_create(&dnnl.attributes) == dnnl_success &&
                dnnl.primitive_attr_set_scratchpad_mode(dnnl.attributes, dnnl_scratchpad_mode_user) == dnnl_success;
}

#define CHECK(call)                                                                                                    \
  do {                                                                                                                 \
    dnnl_status_t checked_ = (call);                                                                                   \
    if (checked_ != dnnl_success) return checked_;                                                                     \
  } while (0)

static sn_status report(dnnl_status_t status) {
  if (status == dnnl_success) return SN_OK;
  return fail(status == dnnl_out_of_memory ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "cpu: oneDNN: %s",
              dnnl.status2str(status));
}

/* oneDNN sizes its teams by the calling thread's OpenMP setting. Returns the one that was. */
static int exchange_threads(int threads) {
#ifdef _OPENMP
  int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  return before;
#else
  return threads;
#endif
}

/* The sizes of a tensor in oneDNN's order of axes. */
typedef struct {
  int rank;
  dnnl_dims_t sizes, strides;
} geometry;

#if DNNL_VERSION_MAJOR >= 3
typedef dnnl_memory_desc_t layout;
typedef const_dnnl_memory_desc_t const_layout;
#define MAKE_LAYOUT(made, how, ...) dnnl.memory_desc_create_with_##how(made, __VA_ARGS__)
static void layout_free(layout old) {
  if (old) dnnl.memory_desc_destroy(old);
}
#else
typedef dnnl_memory_desc_t *layout;
typedef const dnnl_memory_desc_t *const_layout;
#define MAKE_LAYOUT(made, how, ...)                                                                                    \
  ((*(made) = allocate(1, sizeof **(made))) ? dnnl.memory_desc_init_by_##how(*(made), __VA_ARGS__) : dnnl_out_of_memory)
static void layout_free(layout old) { free(old); }
#endif

typedef struct {
  dnnl_primitive_desc_t description;
  dnnl_primitive_t primitive;
} step;

/* The main step's arguments are the kernel's operands, in order. One that it wants in another layout is reordered into
 * scratch before, or for the result out of scratch after. */
enum { MOST_ARGUMENTS = 4 };
struct onednn_work {
  step main, reorders[MOST_ARGUMENTS];
  int count, threads, names[MOST_ARGUMENTS];
  int64_t offsets[MOST_ARGUMENTS], scratch_offset, scratch_bytes;
};

/* What is needed only while a work is made: each operand's layout, and the same with the layout left to oneDNN. */
typedef struct {
  layout given[MOST_ARGUMENTS], open[MOST_ARGUMENTS];
} layouts;

static void step_clear(step *old) {
  if (old->primitive) dnnl.primitive_destroy(old->primitive);
  if (old->description) dnnl.primitive_desc_destroy(old->description);
  *old = (step){0};
}

static void work_clear(void *setup) {
  onednn_work *work = setup;
  step_clear(&work->main);
  for (int i = 0; i < MOST_ARGUMENTS; i++) step_clear(&work->reorders[i]);
}

static const_layout layout_of(const step *of, int name) {
  return dnnl.primitive_desc_query_md(of->description, dnnl_query_exec_arg_md, name);
}

static int64_t bytes_of(const step *of, int name) {
  const_layout found = layout_of(of, name);
  return found ? round_up((int64_t)dnnl.memory_desc_get_size(found), MEMORY_ALIGNMENT) : 0;
}

static bool is_named(const step *of, const char *part) {
  const char *name = "";
  dnnl.primitive_desc_query(of->description, dnnl_query_impl_info_str, 0, (void *)&name);
  return strstr(name, part) != NULL;
}

static dnnl_status_t add_argument(onednn_work *work, layouts *all, int name, const geometry *shape, int64_t dtype) {
  dnnl_data_type_t type = dtype == SN_F32 ? dnnl_f32 : dtype == SN_BF16 ? dnnl_bf16 : dnnl_f16;
  int place = work->count++;
  work->names[place] = name;
  CHECK(MAKE_LAYOUT(&all->given[place], strides, shape->rank, shape->sizes, type, shape->strides));
  return MAKE_LAYOUT(&all->open[place], tag, shape->rank, shape->sizes, type, dnnl_format_tag_any);
}

/* Given the main step's description, makes the primitives and lays out the scratch. */
static dnnl_status_t build_steps(onednn_work *work, const layouts *all) {
  if (is_named(&work->main, "ref")) return dnnl_unimplemented;
  int64_t most = bytes_of(&work->main, DNNL_ARG_SCRATCHPAD);
  for (int i = 0; i < work->count; i++) {
    const_layout given = all->given[i], wanted = layout_of(&work->main, work->names[i]);
    if (dnnl.memory_desc_equal(given, wanted)) continue;
    bool is_result = i == work->count - 1;
    step *reorder = &work->reorders[i];
    CHECK(dnnl.reorder_primitive_desc_create(&reorder->description, is_result ? wanted : given, dnnl.engine,
                                             is_result ? given : wanted, dnnl.engine, dnnl.attributes));
    CHECK(dnnl.primitive_create(&reorder->primitive, reorder->description));
    work->offsets[i] = work->scratch_offset;
    work->scratch_offset += bytes_of(&work->main, work->names[i]);
    most = max_i64(most, bytes_of(reorder, DNNL_ARG_SCRATCHPAD));
  }
  work->scratch_bytes = work->scratch_offset + most;
  return dnnl.primitive_create(&work->main.primitive, work->main.description);
}

static dnnl_status_t describe_matmul(const void *key, onednn_work *work, layouts *all) {
  const matmul_problem *p = key;
  /* A matrix that the whole batch shares has a batch of 1. */
  geometry a = {3, {p->a.batch ? p->batch : 1, p->m, p->k}, {p->a.batch, p->a.row, p->a.column}};
  geometry b = {3, {p->b.batch ? p->batch : 1, p->k, p->n}, {p->b.batch, p->b.row, p->b.column}};
  geometry bias = {3, {1, 1, p->n}, {p->n, p->n, 1}}, out = {3, {p->batch, p->m, p->n}, {p->m * p->n, p->n, 1}};
  if (!p->a.batch) a.strides[0] = max_i64(p->m * p->a.row, p->k * p->a.column);
  if (!p->b.batch) b.strides[0] = max_i64(p->k * p->b.row, p->n * p->b.column);
  CHECK(add_argument(work, all, DNNL_ARG_SRC, &a, p->dtype));
  CHECK(add_argument(work, all, DNNL_ARG_WEIGHTS, &b, p->dtype));
  if (p->has_bias) CHECK(add_argument(work, all, DNNL_ARG_BIAS, &bias, p->dtype));
  CHECK(add_argument(work, all, DNNL_ARG_DST, &out, p->dtype));
  const layout *at = all->given;
  layout added = p->has_bias ? at[2] : NULL, result = at[work->count - 1];
#if DNNL_VERSION_MAJOR >= 3
  return dnnl.matmul_primitive_desc_create(&work->main.description, dnnl.engine, at[0], at[1], added, result,
                                           dnnl.attributes);
#else
  dnnl_matmul_desc_t matmul;
  CHECK(dnnl.matmul_desc_init(&matmul, at[0], at[1], added, result));
  return dnnl.primitive_desc_create(&work->main.description, &matmul, dnnl.attributes, dnnl.engine, NULL);
#endif
}

/* [outer, channels, spatial...], with the channels innermost in memory. With groups, the outer axis is split. */
static geometry channels_last(int64_t groups, int64_t outer, int64_t channels, const int64_t *spatial, int64_t axes) {
  int first = groups > 1;
  geometry shape = {.rank = first + 2 + (int)axes, .sizes = {groups}};
  int64_t stride = channels;
  for (int64_t axis = axes - 1; axis >= 0; axis--) {
    shape.sizes[first + 2 + axis] = spatial[axis], shape.strides[first + 2 + axis] = stride;
    stride *= spatial[axis];
  }
  shape.strides[0] = stride * (outer / groups);
  shape.sizes[first] = outer / groups, shape.strides[first] = stride;
  shape.sizes[first + 1] = channels, shape.strides[first + 1] = 1;
  return shape;
}

typedef struct {
  const_layout x, weight, bias, y;
} conv_layouts;

static dnnl_status_t describe_conv_step(step *made, const conv_problem *p, int64_t kind, conv_layouts at,
                                        const_dnnl_primitive_desc_t forward) {
  dnnl_dims_t stride = {0}, gaps = {0}, padding = {0};
  for (int axis = 0; axis < p->axes; axis++) {
    stride[axis] = p->steps.stride[axis];
    gaps[axis] = p->steps.dilation[axis] - 1;
    padding[axis] = p->steps.padding[axis];
  }
  dnnl_alg_kind_t direct = dnnl_convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
  if (kind == KERNEL_CONV)
    return dnnl.convolution_forward_primitive_desc_create(&made->description, dnnl.engine, dnnl_forward_training,
                                                          direct, at.x, at.weight, at.bias, at.y, stride, gaps, padding,
                                                          padding, dnnl.attributes);
  if (kind == KERNEL_CONV_INPUT)
    return dnnl.convolution_backward_data_primitive_desc_create(&made->description, dnnl.engine, direct, at.x,
                                                                at.weight, at.y, stride, gaps, padding, padding,
                                                                forward, dnnl.attributes);
  return dnnl.convolution_backward_weights_primitive_desc_create(&made->description, dnnl.engine, direct, at.x,
                                                                 at.weight, NULL, at.y, stride, gaps, padding, padding,
                                                                 forward, dnnl.attributes);
#else
  dnnl_convolution_desc_t conv;
  if (kind == KERNEL_CONV)
    CHECK(dnnl.dilated_convolution_forward_desc_init(&conv, dnnl_forward_training, direct, at.x, at.weight, at.bias,
                                                     at.y, stride, gaps, padding, padding));
  else if (kind == KERNEL_CONV_INPUT)
    CHECK(dnnl.dilated_convolution_backward_data_desc_init(&conv, direct, at.x, at.weight, at.y, stride, gaps, padding,
                                                           padding));
  else
    CHECK(dnnl.dilated_convolution_backward_weights_desc_init(&conv, direct, at.x, at.weight, NULL, at.y, stride, gaps,
                                                              padding, padding));
  return dnnl.primitive_desc_create(&made->description, &conv, dnnl.attributes, dnnl.engine, forward);
#endif
}

/* A backward step takes the forward one as a hint. */
static dnnl_status_t describe_conv_with(step *made, const conv_problem *p, conv_layouts at) {
  step forward = {0};
  dnnl_status_t status = p->kind == KERNEL_CONV ? dnnl_success : describe_conv_step(&forward, p, KERNEL_CONV, at, NULL);
  if (status == dnnl_success) status = describe_conv_step(made, p, p->kind, at, forward.description);
  step_clear(&forward);
  return status;
}

static bool is_direct(const step *of) { return !is_named(of, "ref") && (!is_named(of, "gemm") || is_named(of, "brg")); }

static dnnl_status_t describe_conv(const void *key, onednn_work *work, layouts *all) {
  const conv_problem *p = key;
  bool forward = p->kind == KERNEL_CONV;
  conv_places places = conv_places_of(p);
  geometry shapes[MOST_ARGUMENTS] = {[2] = {1, {p->out_channels}, {1}}};
  int names[MOST_ARGUMENTS] = {[2] = DNNL_ARG_BIAS};
  shapes[places.x] = channels_last(1, p->batch, p->in_channels, p->in, p->axes);
  shapes[places.y] = channels_last(1, p->batch, p->out_channels, p->out, p->axes);
  shapes[places.weight] =
      channels_last(p->steps.groups, p->out_channels, p->in_channels / p->steps.groups, p->window, p->axes);
  names[places.x] = p->kind == KERNEL_CONV_INPUT ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC;
  names[places.y] = forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST;
  names[places.weight] = p->kind == KERNEL_CONV_WEIGHT ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS;
  for (int i = 0; i < 3 + p->has_bias; i++) CHECK(add_argument(work, all, names[i], &shapes[i], p->dtype));

  conv_layouts at = {all->given[places.x], all->open[places.weight], p->has_bias ? all->given[2] : NULL,
                     all->given[places.y]};
  dnnl_status_t status = describe_conv_with(&work->main, p, at);
  if (status == dnnl_out_of_memory || (status == dnnl_success && is_direct(&work->main))) return status;
  /* A direct kernel for another layout is worth the reorders. */
  step other = {0};
  at.x = all->open[places.x], at.y = all->open[places.y];
  dnnl_status_t second = describe_conv_with(&other, p, at);
  if (second == dnnl_success && (is_direct(&other) || status != dnnl_success || is_named(&work->main, "ref"))) {
    step_clear(&work->main);
    work->main = other;
    return dnnl_success;
  }
  step_clear(&other);
  return second == dnnl_out_of_memory ? second : status;
}

typedef struct {
  dnnl_status_t (*describe)(const void *key, onednn_work *work, layouts *all);
  int threads;
} recipe;

/* A problem that oneDNN refuses is remembered as a work with no steps. */
static sn_status make_work(void *context, const void *key, void *setup) {
  const recipe *how = context;
  onednn_work *work = setup;
  layouts all = {0};
  work->threads = how->threads;
  int before = exchange_threads(work->threads);
  dnnl_status_t status = how->describe(key, work, &all);
  if (status == dnnl_success) status = build_steps(work, &all);
  exchange_threads(before);
  for (int i = 0; i < MOST_ARGUMENTS; i++) layout_free(all.given[i]), layout_free(all.open[i]);
  if (status != dnnl_success) work_clear(work);
  return status == dnnl_out_of_memory ? report(status) : SN_OK;
}

static sn_status find_work(backend_device *device, const setup_kind *kind, const void *key, recipe how,
                           onednn_work **work) {
  pthread_once(&opening, open_library);
  if (!dnnl.usable) return SN_OK;
  void *setup = NULL;
  TRY(setup_acquire(&device->setups, kind, key, &how, &setup));
  if (((onednn_work *)setup)->main.primitive)
    *work = setup;
  else
    setup_release(setup);
  return SN_OK;
}

sn_status onednn_matmul(backend_device *device, const matmul_problem *problem, onednn_work **work) {
  static const setup_kind kind = {sizeof *problem, sizeof **work, make_work, work_clear};
  if (problem->dtype == SN_F64) return SN_OK;
  recipe how = {describe_matmul, threads_for_products(device->threads, matmul_work(problem))};
  return find_work(device, &kind, problem, how, work);
}

sn_status onednn_conv(backend_device *device, const conv_problem *problem, onednn_work **work) {
  static const setup_kind kind = {sizeof *problem, sizeof **work, make_work, work_clear};
  if (problem->dtype != SN_F32 && !dtype_is_half(problem->dtype)) return SN_OK;
  recipe how = {describe_conv, threads_for_products(device->threads, conv_work(problem))};
  return find_work(device, &kind, problem, how, work);
}

int64_t onednn_scratch_bytes(const onednn_work *work) { return work->scratch_bytes; }

static dnnl_status_t run_step(const step *work, dnnl_stream_t stream, int count, const int *names,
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
sn_status onednn_run(const onednn_work *work, const kernel *job, const bindings *bound, void *scratch) {
  void *given[MOST_ARGUMENTS] = {0};
  for (int i = 0; i < work->count; i++) given[i] = operand_address(&job->operands[i], bound);
  dnnl_stream_t stream = NULL;
  TRY(report(dnnl.stream_create(&stream, dnnl.engine, dnnl_stream_default_flags)));
  int before = exchange_threads(work->threads);
  dnnl_status_t status = run_steps(work, stream, given, scratch);
  exchange_threads(before);
  dnnl.stream_destroy(stream);
  return report(status);
}

#else

const char onednn_description[] = "no oneDNN";

sn_status onednn_matmul(backend_device *device, const matmul_problem *problem, onednn_work **work) {
  (void)device, (void)problem, (void)work;
  return SN_OK;
}

sn_status onednn_conv(backend_device *device, const conv_problem *problem, onednn_work **work) {
  (void)device, (void)problem, (void)work;
  return SN_OK;
}

int64_t onednn_scratch_bytes(const onednn_work *work) {
  (void)work;
  return 0;
}

sn_status onednn_run(const onednn_work *work, const kernel *job, const bindings *bound, void *scratch) {
  (void)work, (void)job, (void)bound, (void)scratch;
  return fail(SN_ERROR_UNSUPPORTED, "cpu: this build has no oneDNN");
}

#endif

/* The three convolutions, through cuDNN's graph API: in f32 or halves, with no bias. */
#include "cuda/conv/conv.h"
#include "cuda/dnn/handle.h"
#include "cuda/program/tuning.h"

typedef cudnnBackendDescriptor_t descriptor;

typedef struct {
  conv_problem problem;
  int64_t alignments[3], tf32, deterministic;
} conv_key;

/* Which search found an engine, and its place in that search's list. Tuning keeps this on disk. */
typedef struct {
  int64_t search, place;
} engine_rank;

typedef struct {
  descriptor plan;
  engine_rank rank;
  int64_t scratch_bytes;
} conv_candidate;

/* A descriptor must outlive those that refer to it, so all are kept, in the order in which they were made. A tensor's
 * identifier is one more than its place among the operands. */
typedef struct {
  dnn_part *part;
  ARRAY(descriptor) owned;
  conv_candidate candidates[MOST_CANDIDATES];
  int count, chosen;
  bool tuned;
} conv_setup;

/* Tuning gives it another set-up, since other programs may share the first. */
typedef struct {
  conv_setup *setup;
  bool tunable;
} conv_state;

/* What make_candidates looks for. */
typedef struct {
  int count;
  int64_t room;
  const engine_rank *rank; /* if not NULL, the one engine to try */
} conv_wish;

enum { DESCRIPTOR_BYTES = 2 << 10 /* a guess */, MOST_TUNING_BYTES = 256 << 20 };

#define SET(object, attribute, type, count, values)                                                                    \
  DNN(cudnnBackendSetAttribute, object, attribute, CUDNN_TYPE_##type, count, (const void *)(values))
#define SET_DESCRIPTOR(object, attribute, value) SET(object, attribute, BACKEND_DESCRIPTOR, 1, &(value))
#define GET(object, attribute, type, most, count, values)                                                              \
  DNN(cudnnBackendGetAttribute, object, attribute, CUDNN_TYPE_##type, most, count, (void *)(values))

static sn_status create(conv_setup *setup, cudnnBackendDescriptorType_t type, descriptor *made) {
  if (!array_reserve(&setup->owned, setup->owned.count + 1)) return SN_ERROR_MEMORY;
  TRY(DNN(cudnnBackendCreateDescriptor, type, made));
  setup->owned.at[setup->owned.count++] = *made;
  return SN_OK;
}

static void destroy_from(conv_setup *setup, size_t first) {
  while (setup->owned.count > first) dnn.cudnnBackendDestroyDescriptor(setup->owned.at[--setup->owned.count]);
}

static void clear_setup(void *setup) {
  destroy_from(setup, 0);
  free((void *)((conv_setup *)setup)->owned.at);
}

/* [outer, channels, spatial...], with the channels innermost in memory. */
static sn_status describe_tensor(conv_setup *setup, const conv_key *key, int place, int64_t outer, int64_t channels,
                                 const int64_t *spatial, descriptor *made) {
  const conv_problem *p = &key->problem;
  int64_t sizes[5] = {outer, channels}, strides[5] = {channels, 1}, identifier = place + 1;
  for (int64_t axis = p->axes - 1; axis >= 0; axis--) {
    sizes[2 + axis] = spatial[axis], strides[2 + axis] = strides[0];
    strides[0] *= spatial[axis];
  }
  cudnnDataType_t type = p->dtype == SN_F32   ? CUDNN_DATA_FLOAT
                         : p->dtype == SN_F16 ? CUDNN_DATA_HALF
                                              : CUDNN_DATA_BFLOAT16;
  TRY(create(setup, CUDNN_BACKEND_TENSOR_DESCRIPTOR, made));
  TRY(SET(*made, CUDNN_ATTR_TENSOR_DATA_TYPE, DATA_TYPE, 1, &type));
  TRY(SET(*made, CUDNN_ATTR_TENSOR_DIMENSIONS, INT64, 2 + p->axes, sizes));
  TRY(SET(*made, CUDNN_ATTR_TENSOR_STRIDES, INT64, 2 + p->axes, strides));
  TRY(SET(*made, CUDNN_ATTR_TENSOR_UNIQUE_ID, INT64, 1, &identifier));
  TRY(SET(*made, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, INT64, 1, &key->alignments[place]));
  return DNN(cudnnBackendFinalize, *made);
}

/* The groups follow from the channels of the input and of the weight. */
static sn_status describe_steps(conv_setup *setup, const conv_problem *p, descriptor *made) {
  cudnnDataType_t sums = CUDNN_DATA_FLOAT;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  TRY(create(setup, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, made));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &sums));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1, &mode));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, INT64, 1, &p->axes));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, INT64, p->axes, p->steps.padding));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, INT64, p->axes, p->steps.padding));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_DILATIONS, INT64, p->axes, p->steps.dilation));
  TRY(SET(*made, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, INT64, p->axes, p->steps.stride));
  return DNN(cudnnBackendFinalize, *made);
}

typedef struct {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, weight, y, steps, alpha, beta;
} operation_names;

#define NAMES(type, direction, x, weight, y)                                                                           \
  {                                                                                                                    \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, NAME(direction, x), NAME(direction, weight),              \
        NAME(direction, y), NAME(direction, CONV_DESC), NAME(direction, ALPHA), NAME(direction, BETA)                  \
  }
#define NAME(direction, part) CUDNN_ATTR_OPERATION_CONVOLUTION_##direction##_##part
static const operation_names names_by_kind[KERNEL_KIND_COUNT] = {
    [KERNEL_CONV] = NAMES(FORWARD, FORWARD, X, W, Y),
    [KERNEL_CONV_INPUT] = NAMES(BACKWARD_DATA, BWD_DATA, DX, W, DY),
    [KERNEL_CONV_WEIGHT] = NAMES(BACKWARD_FILTER, BWD_FILTER, X, DW, DY)};

static sn_status describe_graph(conv_setup *setup, const conv_key *key, descriptor *graph) {
  const conv_problem *p = &key->problem;
  const operation_names *names = &names_by_kind[p->kind];
  const float one = 1, zero = 0;
  conv_places places = conv_places_of(p);
  descriptor x = NULL, weight = NULL, y = NULL, steps = NULL, work = NULL;
  TRY(describe_tensor(setup, key, places.x, p->batch, p->in_channels, p->in, &x));
  TRY(describe_tensor(setup, key, places.weight, p->out_channels, p->in_channels / p->steps.groups, p->window,
                      &weight));
  TRY(describe_tensor(setup, key, places.y, p->batch, p->out_channels, p->out, &y));
  TRY(describe_steps(setup, p, &steps));
  TRY(create(setup, names->type, &work));
  TRY(SET_DESCRIPTOR(work, names->x, x));
  TRY(SET_DESCRIPTOR(work, names->weight, weight));
  TRY(SET_DESCRIPTOR(work, names->y, y));
  TRY(SET_DESCRIPTOR(work, names->steps, steps));
  TRY(SET(work, names->alpha, FLOAT, 1, &one));
  TRY(SET(work, names->beta, FLOAT, 1, &zero));
  TRY(DNN(cudnnBackendFinalize, work));
  TRY(create(setup, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, graph));
  TRY(SET_DESCRIPTOR(*graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, work));
  TRY(SET(*graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, HANDLE, 1, &setup->part->handle));
  return DNN(cudnnBackendFinalize, *graph);
}

/* A choosy search passes over engines that compile at run time, which is slow, or that need much scratch. Unless TF32
 * is allowed it also passes over those that transform the data, which loses digits and spreads an infinity around. */
typedef struct {
  cudnnBackendHeurMode_t mode;
  bool choosy;
} search;

static const search searches[] = {{CUDNN_HEUR_MODE_A, true},
                                  {CUDNN_HEUR_MODE_FALLBACK, true},
                                  {CUDNN_HEUR_MODE_A, false},
                                  {CUDNN_HEUR_MODE_FALLBACK, false}};

static bool note_is_allowed(const conv_key *key, search how, cudnnBackendNumericalNote_t note) {
  switch (note) {
  case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS: return false;
  case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION: return key->problem.dtype == SN_F32;
  case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return key->problem.dtype != SN_F32 || key->tf32;
  case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return !key->deterministic;
  case CUDNN_NUMERICAL_NOTE_FFT:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
  case CUDNN_NUMERICAL_NOTE_WINOGRAD: return !how.choosy || key->tf32;
  default: return true;
  }
}

static sn_status check_engine(conv_setup *setup, const conv_key *key, search how, descriptor choice, bool *allowed) {
  /* In cuDNN 9.14 this engine for weight gradients carries no note, but loses digits as a transform does. */
  enum { UNMARKED_ENGINE = 17, MOST_NOTES = 32 };
  cudnnBackendNumericalNote_t numerical[MOST_NOTES];
  cudnnBackendBehaviorNote_t behaviour[MOST_NOTES];
  descriptor engine = NULL;
  int64_t count = 0, index = 0;
  TRY(create(setup, CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine));
  TRY(GET(choice, CUDNN_ATTR_ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &count, &engine));
  TRY(GET(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, INT64, 1, &count, &index));
  TRY(GET(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, MOST_NOTES, &count, numerical));
  *allowed = index != UNMARKED_ENGINE || key->problem.kind != KERNEL_CONV_WEIGHT || key->problem.dtype != SN_F32 ||
             note_is_allowed(key, how, CUDNN_NUMERICAL_NOTE_WINOGRAD);
  for (int64_t i = 0; i < min_i64(count, MOST_NOTES); i++) *allowed &= note_is_allowed(key, how, numerical[i]);
  TRY(GET(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE, MOST_NOTES, &count, behaviour));
  for (int64_t i = 0; i < min_i64(count, MOST_NOTES); i++)
    *allowed &= !how.choosy || behaviour[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
  return SN_OK;
}

/* Enough for an engine that converts the layout of the input and of the output. */
static int64_t modest_scratch(const conv_problem *p) {
  int64_t x = p->in_channels, y = p->out_channels;
  for (int axis = 0; axis < p->axes; axis++) x *= p->in[axis], y *= p->out[axis];
  return (32 << 20) + 2 * p->batch * (x + y) * (int64_t)dtype_size(p->dtype);
}

/* Adds a plan for the choice of engine, unless that is not allowed or turns out not to support the problem. */
static sn_status try_choice(conv_setup *setup, const conv_key *key, engine_rank rank, int64_t room, descriptor choice) {
  search how = searches[rank.search];
  bool allowed = false;
  descriptor plan = NULL;
  int64_t count = 0, bytes = 0;
  TRY(check_engine(setup, key, how, choice, &allowed));
  if (!allowed) return SN_OK;
  TRY(create(setup, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, &plan));
  TRY(SET_DESCRIPTOR(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice));
  TRY(SET(plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, HANDLE, 1, &setup->part->handle));
  if (dnn.cudnnBackendFinalize(plan) != CUDNN_STATUS_SUCCESS) return SN_OK;
  TRY(GET(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &count, &bytes));
  if (bytes > room || (how.choosy && bytes > modest_scratch(&key->problem))) return SN_OK;
  setup->candidates[setup->count++] = (conv_candidate){plan, rank, bytes};
  return SN_OK;
}

static sn_status search_plans(conv_setup *setup, const conv_key *key, descriptor graph, int64_t number,
                              conv_wish wish) {
  search how = searches[number];
  descriptor heuristic = NULL, choice = NULL;
  int64_t count = 0;
  TRY(create(setup, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, &heuristic));
  TRY(SET_DESCRIPTOR(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph));
  TRY(SET(heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, HEUR_MODE, 1, &how.mode));
  if (dnn.cudnnBackendFinalize(heuristic) != CUDNN_STATUS_SUCCESS) return SN_OK;
  TRY(GET(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &count, NULL));
  size_t first = setup->owned.count;
  for (int64_t i = 0; i < count; i++) TRY(create(setup, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &choice));
  if (count)
    TRY(GET(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, count, &count, setup->owned.at + first));
  for (int64_t i = 0; i < count && setup->count < wish.count; i++) {
    size_t mark = setup->owned.count;
    int found = setup->count;
    if (wish.rank && wish.rank->place != i) continue;
    TRY(try_choice(setup, key, (engine_rank){number, i}, wish.room, setup->owned.at[first + i]));
    if (setup->count == found) destroy_from(setup, mark);
  }
  return SN_OK;
}

static sn_status make_candidates(conv_setup *setup, const conv_key *key, conv_wish wish) {
  descriptor graph = NULL;
  TRY(describe_graph(setup, key, &graph));
  for (int64_t i = 0; i < (int64_t)COUNT_OF(searches); i++) {
    size_t mark = setup->owned.count;
    if (wish.rank && wish.rank->search != i) continue;
    TRY(search_plans(setup, key, graph, i, wish));
    if (setup->count) return SN_OK;
    destroy_from(setup, mark);
  }
  return fail(SN_ERROR_UNSUPPORTED, "cuDNN has no engine for it");
}

static tuning_subject subject_of(const conv_setup *setup, const conv_key *key) {
  return (tuning_subject){setup->part->device, "cuDNN", dnn.cudnnGetVersion(), key, sizeof *key};
}

static int64_t bytes_of(const conv_setup *setup) { return (int64_t)setup->owned.count * DESCRIPTOR_BYTES; }

static sn_status make_setup(void *part, const void *untyped_key, void *made, int64_t *bytes) {
  const conv_key *key = untyped_key;
  conv_setup *setup = made;
  engine_rank rank;
  setup->part = part;
  setup->tuned = !key->deterministic && tuning_recall(subject_of(setup, key), &rank, sizeof rank) &&
                 make_candidates(setup, key, (conv_wish){1, INT64_MAX, &rank}) == SN_OK;
  if (!setup->tuned) TRY(make_candidates(setup, key, (conv_wish){1, INT64_MAX, NULL}));
  *bytes = bytes_of(setup);
  return SN_OK;
}

static const cache_kind setup_kind = {sizeof(conv_setup), clear_setup, make_setup};

static int64_t scratch_of(const conv_setup *setup) { return setup->candidates[setup->chosen].scratch_bytes; }

static bool conv_supports(backend_device *device, const kernel *work) {
  return (work->operands[0].dtype != SN_BF16 || device->architecture >= 80) && dnn_is_installed();
}

static sn_status conv_prepare(preparation *context, const kernel *work, void **result, int64_t *scratch_bytes) {
  const program *code = context->code;
  conv_key key = {.problem = conv_with_two_axes(conv_problem_of(work)),
                  .tf32 = work->operands[0].dtype == SN_F32 && program_has_option(code, SN_OPTION_TF32_CONV),
                  .deterministic = program_has_option(code, SN_OPTION_DETERMINISTIC)};
  for (int i = 0; i < 3; i++) key.alignments[i] = operand_alignment(code, &work->operands[i]);
  void *setup = NULL;
  sn_status status = dnn_find_setup(context->device, &setup_kind, &key, sizeof key, &setup);
  if (status != SN_OK)
    return fail(status, "%s of %s %s and %s: %s", kernel_kinds[work->kind].name, dtype_name(work->operands[0].dtype),
                SHAPE_TEXT(work->operands[0].shape), SHAPE_TEXT(work->operands[1].shape), error_text());
  conv_state state = {setup, tuning_wanted(code, conv_work(&key.problem)) && !((conv_setup *)setup)->tuned};
  *scratch_bytes = scratch_of(setup);
  context->tunable |= state.tunable;
  if (state.tunable)
    context->tuning_bytes = max_i64(context->tuning_bytes, min_i64(modest_scratch(&key.problem), MOST_TUNING_BYTES));
  if ((*result = duplicate(&state, 1, sizeof state))) return SN_OK;
  cache_release(setup);
  return SN_ERROR_MEMORY;
}

static sn_status execute(const conv_setup *setup, int candidate, descriptor addresses, const launch *at) {
  static const int64_t identifiers[3] = {1, 2, 3};
  void *scratch = setup->candidates[candidate].scratch_bytes ? device_pointer(at->scratch) : NULL, *pointers[3];
  for (int i = 0; i < 3; i++) pointers[i] = device_pointer(at->operands[i]);
  TRY(SET(addresses, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, VOID_PTR, 3, pointers));
  TRY(SET(addresses, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, INT64, 3, identifiers));
  TRY(SET(addresses, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &scratch));
  TRY(DNN(cudnnBackendFinalize, addresses));
  return DNN(cudnnBackendExecute, setup->part->handle, setup->candidates[candidate].plan, addresses);
}

static sn_status launch_candidate(void *setup, int candidate, const launch *at) {
  descriptor addresses = NULL;
  TRY(DNN(cudnnBackendCreateDescriptor, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &addresses));
  sn_status status = execute(setup, candidate, addresses, at);
  dnn.cudnnBackendDestroyDescriptor(addresses);
  return status;
}

static sn_status conv_launch(void *state, const launch *at) {
  conv_setup *setup = ((conv_state *)state)->setup;
  pthread_mutex_lock(&setup->part->lock);
  sn_status status = DNN(cudnnSetStream, setup->part->handle, at->stream);
  if (status == SN_OK) status = launch_candidate(setup, setup->chosen, at);
  pthread_mutex_unlock(&setup->part->lock);
  return status;
}

/* NULL if it fails. The caller holds the part's lock. */
static conv_setup *time_engines(dnn_part *part, const conv_key *key, const launch *at, int64_t room) {
  conv_setup *setup = cache_entry_new(&part->device->setups, &setup_kind, key, sizeof *key);
  if (!setup) return NULL;
  setup->part = part;
  if (make_candidates(setup, key, (conv_wish){MOST_CANDIDATES, room, NULL}) != SN_OK ||
      DNN(cudnnSetStream, part->handle, at->stream) != SN_OK ||
      (setup->chosen = find_fastest(launch_candidate, setup, setup->count, at)) < 0) {
    cache_release(setup);
    return NULL;
  }
  setup->tuned = true;
  tuning_remember(subject_of(setup, key), &setup->candidates[setup->chosen].rank, sizeof(engine_rank));
  cache_set_bytes(setup, bytes_of(setup));
  cache_add(setup);
  return setup;
}

static int64_t conv_tune(void *untyped, const launch *at, int64_t room) {
  conv_state *state = untyped;
  if (!state->tunable) return scratch_of(state->setup);
  state->tunable = false;
  const conv_key *key = cache_key(state->setup, NULL);
  dnn_part *part = state->setup->part;
  pthread_mutex_lock(&part->lock);
  conv_setup *better = cache_find(&at->device->setups, &setup_kind, key, sizeof *key);
  if (!better || !better->tuned || scratch_of(better) > room) {
    cache_release(better);
    better = time_engines(part, key, at, room);
  }
  pthread_mutex_unlock(&part->lock);
  if (better) {
    cache_release(state->setup);
    state->setup = better;
  }
  return scratch_of(state->setup);
}

static void conv_discard(void *state) {
  cache_release(((conv_state *)state)->setup);
  free(state);
}

const runner dnn_conv_runner = {.supports = conv_supports,
                                .prepare = conv_prepare,
                                .launch = conv_launch,
                                .tune = conv_tune,
                                .discard = conv_discard};

#include "plan/trace.h"

/* The fields of a node's first word. Its sizes follow, then its inputs' numbers, then its own words. */
enum { DTYPE_AT = 5, RANK_AT = 13, FLAGS_AT = 17, TIMES_AT = 22, WORD_COUNT_AT = 24, INPUT_COUNT_AT = 32 };
_Static_assert(PRIMITIVE_COUNT <= 1 << DTYPE_AT && DTYPE_COUNT <= 1 << (RANK_AT - DTYPE_AT), "a field is too narrow");

static sn_status begin(trace *out, unsigned options) {
  static atomic_uint_fast64_t last_visit;
  out->visit = atomic_fetch_add_explicit(&last_visit, 1, memory_order_relaxed) + 1;
  out->nodes.count = out->words.count = out->stack.count = 0;
  return array_push(&out->words, options) ? SN_OK : SN_ERROR_MEMORY;
}

/* Writes a node as `kind`, up to its own words, and returns the room for those. NULL with the error set. */
static inline int64_t *encode(trace *out, const node *value, primitive kind, size_t input_count, size_t word_count) {
  size_t size = 1 + (size_t)value->shape.count + input_count + word_count;
  if (!array_reserve(&out->words, out->words.count + size)) return NULL;
  int64_t *word = out->words.at + out->words.count;
  out->words.count += size;
  *word++ = (int64_t)kind | (int64_t)value->dtype << DTYPE_AT | (int64_t)value->shape.count << RANK_AT |
            (int64_t)word_count << WORD_COUNT_AT | (int64_t)input_count << INPUT_COUNT_AT;
  for (int i = 0; i < value->shape.count; i++) *word++ = value->shape.at[i];
  for (size_t i = 0; i < input_count; i++) *word++ = value->inputs[i]->number;
  return word;
}

static inline sn_status encode_pending(trace *out, const node *value) {
  int64_t *word = encode(out, value, value->primitive, value->input_count, value->word_count);
  if (!word) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < value->word_count; i++) word[i] = value->words[i];
  return SN_OK;
}

typedef struct {
  trace *out;
  parameter_test *is_parameter; /* only for a part */
  const void *context;
} walker;

static inline bool enter(const walker *walk, node *value) {
  if (value->visit == walk->out->visit) return true;
  value->visit = walk->out->visit;
  value->uses = 0;
  bool is_leaf = value->primitive == PRIM_BUFFER || (walk->is_parameter && walk->is_parameter(value, walk->context));
  return array_push(&walk->out->stack, (trace_frame){value, 0, is_leaf});
}

/* A part is written on the way. A whole trace needs each node's `uses` first. */
static inline sn_status add_nodes_behind(const walker *walk, node *root) {
  trace *out = walk->out;
  if (!enter(walk, root)) return SN_ERROR_MEMORY;
  while (out->stack.count) {
    trace_frame *top = &out->stack.at[out->stack.count - 1];
    node *value = top->value;
    if (!top->is_leaf && top->next_input < value->input_count) {
      node *input = value->inputs[top->next_input++];
      if (!enter(walk, input)) return SN_ERROR_MEMORY;
      input->uses++;
      continue;
    }
    out->stack.count--;
    value->number = (uint32_t)out->nodes.count;
    if (!array_push(&out->nodes, value)) return SN_ERROR_MEMORY;
    if (walk->is_parameter && top->is_leaf && !encode(out, value, PRIM_BUFFER, 0, 0)) return SN_ERROR_MEMORY;
    if (walk->is_parameter && !top->is_leaf) TRY(encode_pending(out, value));
  }
  return SN_OK;
}

static bool is_held(const node *value) {
  return (uint32_t)atomic_load_explicit(&value->references, memory_order_acquire) > value->uses;
}

static unsigned holding_flags(const node *value) {
  if (!is_held(value)) return 0;
  return TRACE_HELD | (atomic_load_explicit(&value->firm, memory_order_relaxed) ? TRACE_FIRM : 0) |
         (atomic_load_explicit(&value->saved, memory_order_relaxed) ? TRACE_SAVED : 0);
}

static int64_t *header_of(trace *out, const node *value) { return &out->words.at[out->headers.at[value->number]]; }

/* The input whose storage a node would like to take over. */
static const node *replaced_input(const node *value) {
  if (value->primitive == PRIM_ASSIGN) return value->inputs[1];
  return value->primitive == PRIM_UPDATE || value->primitive == PRIM_SCATTER ? value->inputs[0] : NULL;
}

static sn_status encode_with_state(trace *out, const node *value, storage_facts (*examine)(const node *value)) {
  out->headers.at[value->number] = out->words.count;
  if (value->primitive == PRIM_BUFFER) {
    int64_t *word = encode(out, value, PRIM_BUFFER, 0, BUFFER_WORDS);
    if (!word) return SN_ERROR_MEMORY;
    word[BUFFER_OFFSET] = value->offset;
    word[BUFFER_ORDER] = value->order;
    word[BUFFER_ALIGNMENT] = examine(value).alignment;
    return SN_OK;
  }
  TRY(encode_pending(out, value));
  *header_of(out, value) |= (int64_t)holding_flags(value) << FLAGS_AT | (int64_t)value->times_computed << TIMES_AT;
  const node *old = replaced_input(value);
  if (old && old->primitive == PRIM_BUFFER && !is_held(old) && examine(old).reusable)
    *header_of(out, old) |= (int64_t)TRACE_REPLACED << FLAGS_AT;
  return SN_OK;
}

sn_status trace_take(trace *out, const trace_root *roots, size_t root_count, unsigned options,
                     storage_facts (*examine)(const node *value)) {
  TRY(begin(out, options));
  for (size_t i = 0; i < root_count; i++)
    if (roots[i].value->primitive != PRIM_BUFFER) TRY(add_nodes_behind(&(walker){.out = out}, roots[i].value));
  if (!array_reserve(&out->headers, out->nodes.count)) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < out->nodes.count; i++) TRY(encode_with_state(out, out->nodes.at[i], examine));
  for (size_t i = 0; i < root_count; i++)
    if (roots[i].value->primitive != PRIM_BUFFER)
      *header_of(out, roots[i].value) |= (int64_t)(TRACE_HELD | (roots[i].target ? TRACE_TARGET : TRACE_FIRM))
                                         << FLAGS_AT;
  return SN_OK;
}

sn_status trace_take_part(trace *out, node *const *results, size_t count, parameter_test *is_parameter,
                          const void *context) {
  TRY(begin(out, 0));
  for (size_t i = 0; i < count; i++) TRY(add_nodes_behind(&(walker){out, is_parameter, context}, results[i]));
  return SN_OK;
}

static int field(int64_t header, int from, int to) { return (int)(header >> from & (((int64_t)1 << (to - from)) - 1)); }

void trace_decode(const int64_t **cursor, traced *entry) {
  const int64_t *word = *cursor;
  int64_t header = *word++;
  entry->primitive = (primitive)field(header, 0, DTYPE_AT);
  entry->dtype = (sn_dtype)field(header, DTYPE_AT, RANK_AT);
  entry->shape = (sn_dims){.count = field(header, RANK_AT, FLAGS_AT)};
  entry->flags = (unsigned)field(header, FLAGS_AT, TIMES_AT);
  entry->times_computed = field(header, TIMES_AT, WORD_COUNT_AT);
  entry->word_count = field(header, WORD_COUNT_AT, INPUT_COUNT_AT);
  entry->input_count = (int)(header >> INPUT_COUNT_AT);
  for (int i = 0; i < entry->shape.count; i++) entry->shape.at[i] = *word++;
  entry->inputs = word;
  entry->words = word + entry->input_count;
  *cursor = entry->words + entry->word_count;
}

void trace_free(trace *walked) {
  free(walked->nodes.at);
  free(walked->words.at);
  free(walked->stack.at);
  free(walked->headers.at);
  *walked = (trace){0};
}

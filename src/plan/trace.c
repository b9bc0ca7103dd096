#include "plan/trace.h"

#include "base/hash.h"

/* The fields of a node's first word. */
enum { DTYPE_AT = 5, RANK_AT = 9, FLAGS_AT = 13, TIMES_AT = 18, WORD_COUNT_AT = 20, INPUT_COUNT_AT = 28 };
enum { BUFFER_WORDS = 3 };

static uint32_t pending_inputs(const node *value) { return value->primitive == PRIM_BUFFER ? 0 : value->input_count; }

static bool enter(trace *out, node *value, uint64_t visit) {
  if (value->visit == visit) return true;
  value->visit = visit;
  value->uses = 0;
  return array_push(&out->stack, (trace_frame){value, 0});
}

static sn_status walk(trace *out, node *root, uint64_t visit) {
  if (!enter(out, root, visit)) return SN_ERROR_MEMORY;
  while (out->stack.count) {
    trace_frame *top = &out->stack.at[out->stack.count - 1];
    node *value = top->value;
    if (top->next_input < pending_inputs(value)) {
      node *input = value->inputs[top->next_input++];
      if (!enter(out, input, visit)) return SN_ERROR_MEMORY;
      input->uses++;
    } else {
      out->stack.count--;
      value->number = (uint32_t)out->nodes.count;
      if (!array_push(&out->nodes, value)) return SN_ERROR_MEMORY;
    }
  }
  return SN_OK;
}

static bool is_held(const node *value) {
  return (uint32_t)atomic_load_explicit(&value->references, memory_order_acquire) > value->uses;
}

static unsigned holding_flags(const node *value) {
  if (value->primitive == PRIM_BUFFER || !is_held(value)) return 0;
  return TRACE_HELD | (atomic_load_explicit(&value->firm, memory_order_relaxed) ? TRACE_FIRM : 0) |
         (atomic_load_explicit(&value->saved, memory_order_relaxed) ? TRACE_SAVED : 0);
}

static void add_flags(trace *out, const node *value, unsigned flags) {
  out->words.at[out->headers.at[value->number]] |= (int64_t)flags << FLAGS_AT;
}

/* The input whose storage a node would like to take over. */
static const node *replaced_input(const node *value) {
  if (value->primitive == PRIM_ASSIGN) return value->inputs[1];
  return value->primitive == PRIM_UPDATE || value->primitive == PRIM_SCATTER ? value->inputs[0] : NULL;
}

static sn_status encode(trace *out, const node *value, storage_facts (*examine)(const node *value)) {
  bool evaluated = value->primitive == PRIM_BUFFER;
  size_t input_count = pending_inputs(value), word_count = evaluated ? BUFFER_WORDS : value->word_count;
  size_t size = 1 + (size_t)value->shape.count + input_count + word_count;
  if (!array_reserve(&out->words, out->words.count + size)) return SN_ERROR_MEMORY;
  out->headers.at[value->number] = out->words.count;
  int64_t *word = out->words.at + out->words.count;
  out->words.count += size;
  *word++ = (int64_t)value->primitive | (int64_t)value->dtype << DTYPE_AT | (int64_t)value->shape.count << RANK_AT |
            (int64_t)holding_flags(value) << FLAGS_AT | (int64_t)(evaluated ? 0 : value->times_computed) << TIMES_AT |
            (int64_t)word_count << WORD_COUNT_AT | (int64_t)input_count << INPUT_COUNT_AT;
  for (int i = 0; i < value->shape.count; i++) *word++ = value->shape.at[i];
  if (evaluated) {
    word[0] = value->offset;
    word[1] = value->order;
    word[2] = examine(value).alignment;
    return SN_OK;
  }
  for (size_t i = 0; i < input_count; i++) *word++ = value->inputs[i]->number;
  for (size_t i = 0; i < word_count; i++) *word++ = value->words[i];
  const node *old = replaced_input(value);
  if (old && old->primitive == PRIM_BUFFER && !is_held(old) && examine(old).reusable)
    add_flags(out, old, TRACE_REPLACED);
  return SN_OK;
}

/* A rotation and an addition for each word: mixing fully would be as slow as the rest of the trace. */
static uint64_t hash_words(const int64_t *words, size_t count) {
  uint64_t rolled = 0, sum = 0;
  for (size_t i = 0; i < count; i++) {
    rolled = (rolled << 13 | rolled >> 51) + (uint64_t)words[i];
    sum += rolled;
  }
  return hash_word(hash_word(count, rolled), sum);
}

sn_status trace_take(trace *out, const trace_root *roots, size_t root_count, unsigned options,
                     storage_facts (*examine)(const node *value)) {
  static atomic_uint_fast64_t last_visit;
  uint64_t visit = atomic_fetch_add_explicit(&last_visit, 1, memory_order_relaxed) + 1;
  out->nodes.count = out->words.count = out->stack.count = 0;
  for (size_t i = 0; i < root_count; i++)
    if (roots[i].value->primitive != PRIM_BUFFER) TRY(walk(out, roots[i].value, visit));

  if (!array_reserve(&out->headers, out->nodes.count) || !array_push(&out->words, options)) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < out->nodes.count; i++) TRY(encode(out, out->nodes.at[i], examine));
  for (size_t i = 0; i < root_count; i++)
    if (roots[i].value->primitive != PRIM_BUFFER)
      add_flags(out, roots[i].value, TRACE_HELD | (roots[i].target ? TRACE_TARGET : TRACE_FIRM));
  out->hash = hash_words(out->words.at, out->words.count);
  return SN_OK;
}

static int field(int64_t header, int from, int to) { return (int)(header >> from & (((int64_t)1 << (to - from)) - 1)); }

traced trace_decode(const int64_t **cursor) {
  const int64_t *word = *cursor;
  int64_t header = *word++;
  traced entry = {.primitive = (primitive)field(header, 0, DTYPE_AT),
                  .dtype = (sn_dtype)field(header, DTYPE_AT, RANK_AT),
                  .shape = {.count = field(header, RANK_AT, FLAGS_AT)},
                  .flags = (unsigned)field(header, FLAGS_AT, TIMES_AT),
                  .times_computed = field(header, TIMES_AT, WORD_COUNT_AT),
                  .word_count = field(header, WORD_COUNT_AT, INPUT_COUNT_AT),
                  .input_count = (int)(header >> INPUT_COUNT_AT)};
  for (int i = 0; i < entry.shape.count; i++) entry.shape.at[i] = *word++;
  entry.inputs = word;
  entry.words = word + entry.input_count;
  *cursor = entry.words + entry.word_count;
  return entry;
}

void trace_free(trace *walked) {
  free(walked->nodes.at);
  free(walked->words.at);
  free(walked->stack.at);
  free(walked->headers.at);
  *walked = (trace){0};
}

#include "graph/node.h"

#include "base/memory.h"
#include "base/operation.h"
#include "base/thread_local.h"
#include "graph/backlog.h"
#include "graph/blocks.h"

static _Thread_local uint64_t last_serial;

node *node_new(sn_device *device, primitive kind, const sn_dims *shape, sn_dtype dtype, node *const *inputs,
               size_t input_count, size_t word_count) {
  size_t bytes = sizeof(node) + word_count * sizeof(int64_t) + input_count * sizeof(node *);
  node *value = block_take(bytes);
  if (!value) return out_of_memory(1, bytes);
  int64_t *words = (int64_t *)(value + 1);
  /* An initializer would compile to a string instruction that takes as long as all the rest. */
  memset(value, 0, bytes);
  value->device = device;
  value->shape = *shape;
  value->dtype = dtype;
  value->low = INT64_MIN;
  value->high = INT64_MAX;
  atomic_init(&value->references, 1);
  value->primitive = kind;
  value->holds_device = input_count == 0;
  value->input_count = (uint32_t)input_count;
  value->word_count = (uint32_t)word_count;
  value->words = words;
  value->inputs = (node **)(words + word_count);
  value->block_bytes = bytes;
  uint64_t *last = found_once(&last_serial);
  for (size_t i = 0; i < input_count; i++) {
    value->inputs[i] = node_hold(inputs[i], HOLD_WEAK);
    value->traced |= inputs[i]->traced;
    if (inputs[i]->serial > *last) *last = inputs[i]->serial;
  }
  value->serial = ++*last;
  if (value->holds_device) shared_retain((shared *)device);
  return value;
}

node *node_stand_in(const node *model) {
  node *made = node_new(model->device, PRIM_BUFFER, &model->shape, model->dtype, NULL, 0, 0);
  if (made) made->traced = true;
  return made;
}

static void count_hold(node *value, hold why, int change) {
  if (why != HOLD_WEAK)
    atomic_fetch_add_explicit(why == HOLD_FIRM ? &value->firm : &value->saved, change, memory_order_relaxed);
}

node *node_hold(node *value, hold why) {
  atomic_fetch_add_explicit(&value->references, 1, memory_order_relaxed);
  count_hold(value, why, 1);
  return value;
}

/* Nobody can race with the holder of the last reference, which spares it a locked instruction. */
static void unreference(node *value, node **dead) {
  if (!value || (atomic_load_explicit(&value->references, memory_order_acquire) != 1 &&
                 atomic_fetch_sub_explicit(&value->references, 1, memory_order_acq_rel) != 1))
    return;
  value->next_dead = *dead;
  *dead = value;
}

/* Returns the code, if that was the last reference, for the caller to drop. */
static node *fault_unreference(fault *cause) {
  if (!cause || atomic_fetch_sub_explicit(&cause->references, 1, memory_order_acq_rel) != 1) return NULL;
  node *code = cause->code;
  free(cause);
  return code;
}

void node_drop(node *value, hold why) {
  if (!value) return;
  count_hold(value, why, -1);
  node *dead = NULL;
  unreference(value, &dead);
  while (dead) {
    node *gone = dead;
    dead = gone->next_dead;
    backlog_remove(gone);
    for (uint32_t i = 0; i < gone->input_count; i++) unreference(gone->inputs[i], &dead);
    unreference(fault_unreference(gone->fault), &dead);
    shared_release(gone->buffer);
    shared_release(gone->keeps);
    if (gone->holds_device) shared_release((shared *)gone->device);
    block_give_back(gone, gone->block_bytes);
  }
}

void node_attach(node *value, shared *buffer, int64_t offset, axis_order order) {
  shared_retain(buffer);
  if (!value->holds_device) shared_retain((shared *)value->device);
  value->holds_device = true;
  value->buffer = buffer;
  value->offset = offset;
  value->order = order;
  value->primitive = PRIM_BUFFER;
  atomic_store_explicit(&value->evaluated, true, memory_order_release);
  if (backlog_remove(value) && !atomic_load_explicit(&value->firm, memory_order_relaxed)) backlog_add(value);
}

void node_drop_inputs(node *value) {
  for (uint32_t i = 0; i < value->input_count; i++) node_drop(value->inputs[i], HOLD_WEAK);
  value->input_count = 0;
  shared_release(value->keeps);
  value->keeps = NULL;
}

fault *fault_new(node *code) {
  static atomic_uint_fast64_t check_count;
  fault *cause = code ? allocate(1, sizeof *cause) : NULL;
  if (cause)
    *cause = (fault){.references = 1, .code = code, .check_count = 1, .checks = {atomic_fetch_add(&check_count, 1)}};
  else
    node_drop(code, HOLD_WEAK);
  return cause;
}

void fault_release(fault *cause) { node_drop(fault_unreference(cause), HOLD_WEAK); }

static bool fault_lists(const fault *cause, uint64_t check) {
  for (int i = 0; i < cause->check_count; i++)
    if (cause->checks[i] == check) return true;
  return false;
}

static bool fault_covers(const fault *whole, const fault *part) {
  for (int i = 0; i < part->check_count; i++)
    if (!fault_lists(whole, part->checks[i])) return false;
  return true;
}

/* The result lists the checks of both. If they do not fit, it lists the latest and a new one that stands for itself, so
 * that nothing else is taken to cover it. */
static fault *fault_join(const fault *a, const fault *b) {
  node *code = node_new(a->code->device, PRIM_ELEMENTWISE, &SN_SCALAR, SN_I64, (node *[]){a->code, b->code}, 2, 1);
  if (code) code->words[0] = OP_MAXIMUM;
  fault *joined = fault_new(code);
  if (!joined) return NULL;
  uint64_t checks[2 * FAULT_MAX_CHECKS + 1];
  int count = a->check_count;
  memcpy(checks, a->checks, sizeof a->checks);
  for (int i = 0; i < b->check_count; i++)
    if (!fault_lists(a, b->checks[i])) checks[count++] = b->checks[i];
  if (count > FAULT_MAX_CHECKS) checks[count++] = joined->checks[0];
  joined->check_count = count < FAULT_MAX_CHECKS ? count : FAULT_MAX_CHECKS;
  memcpy(joined->checks, checks + count - joined->check_count, (size_t)joined->check_count * sizeof *checks);
  return joined;
}

sn_status node_add_fault(node *value, fault *cause) {
  fault *old = value->fault;
  if (!cause || cause == old || (old && fault_covers(old, cause))) return SN_OK;
  if (!old || fault_covers(cause, old))
    atomic_fetch_add_explicit(&cause->references, 1, memory_order_relaxed);
  else if (!(cause = fault_join(old, cause)))
    return SN_ERROR_MEMORY;
  value->fault = cause;
  fault_release(old);
  return SN_OK;
}

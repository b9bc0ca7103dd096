#include "runtime/checks.h"

#include "base/hash.h"
#include "graph/tracing.h"
#include "runtime/pending.h"
#include "runtime/transfer.h"

#include <inttypes.h>

enum {
  SITE_COUNT = 1 << 12,
  SITE_PROBES = 16,
  UNKNOWN_SITE = SITE_COUNT,
  MAX_UNREAD = 256, /* evaluated checks that a thread may run ahead of */
  MAX_FAILURES = 8,
  MESSAGE_SITE = -1 /* in place of a size: `op` is the whole message */
};

static pthread_mutex_t site_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  const char *op;
  int64_t size;
} sites[SITE_COUNT];

typedef struct {
  node *code; /* held firmly */
  transfer copy;
} watched;

static _Thread_local struct {
  ARRAY(watched) open;
  size_t collect_at;
  int failure_count;
  int64_t failures[MAX_FAILURES];
} thread;

int64_t check_code_base(const char *op, int64_t size) {
  uint64_t hash = hash_bytes((uint64_t)size, op, strlen(op));
  int64_t site = UNKNOWN_SITE;
  pthread_mutex_lock(&site_lock);
  for (uint64_t probe = 0; probe < SITE_PROBES && site == UNKNOWN_SITE; probe++) {
    size_t at = (hash + probe) % SITE_COUNT;
    if (sites[at].op && (sites[at].size != size || strcmp(sites[at].op, op) != 0)) continue;
    if (!sites[at].op) sites[at].op = size == MESSAGE_SITE ? duplicate(op, strlen(op) + 1, 1) : op;
    if (!sites[at].op) break;
    sites[at].size = size;
    site = (int64_t)at;
  }
  pthread_mutex_unlock(&site_lock);
  return ((site + 1) << CHECK_INDEX_BITS) + CHECK_INDEX_LIMIT;
}

int64_t check_code_of_message(const char *message) { return check_code_base(message, MESSAGE_SITE); }

static sn_status raise_code(int64_t code) {
  int64_t site = (code >> CHECK_INDEX_BITS) - 1;
  int64_t index = code - ((site + 1) << CHECK_INDEX_BITS) - CHECK_INDEX_LIMIT;
  const char *beyond = llabs(index) == CHECK_INDEX_LIMIT ? " or beyond" : "";
  if (site == UNKNOWN_SITE && !index) return fail(SN_ERROR_INDEX, "a required condition is false");
  if (site == UNKNOWN_SITE) return fail(SN_ERROR_INDEX, "index %" PRId64 "%s is out of range", index, beyond);
  pthread_mutex_lock(&site_lock);
  if (sites[site].size == MESSAGE_SITE)
    error_set(SN_ERROR_INDEX, "%s", sites[site].op);
  else
    error_set(SN_ERROR_INDEX, "%s: index %" PRId64 "%s is out of range for size %" PRId64, sites[site].op, index,
              beyond, sites[site].size);
  pthread_mutex_unlock(&site_lock);
  return SN_ERROR_INDEX;
}

static void remove_failure(int64_t code) {
  int kept = 0;
  for (int i = 0; i < thread.failure_count; i++)
    if (thread.failures[i] != code) thread.failures[kept++] = thread.failures[i];
  thread.failure_count = kept;
}

/* True once nothing more is to be learned from it. */
static bool settle(watched *check, bool wait) {
  if (!node_is_evaluated(check->code)) return false;
  sn_status status = check->copy.value ? SN_OK : transfer_begin(&check->copy, check->code);
  if (status == SN_OK && !wait && !transfer_ready(&check->copy)) return false;
  int64_t code = 0;
  if (status != SN_OK || transfer_end(&check->copy, &code, SN_I64) != SN_OK) pending_defer_error(true);
  if (code) remove_failure(code);
  if (code && thread.failure_count < MAX_FAILURES) thread.failures[thread.failure_count++] = code;
  return true;
}

void checks_collect(bool wait) {
  if (!thread.open.count) return;
  size_t kept = 0;
  for (size_t i = 0; i < thread.open.count; i++) {
    watched *check = &thread.open.at[i];
    if (settle(check, wait || thread.open.count - i > MAX_UNREAD))
      node_drop(check->code, HOLD_FIRM);
    else
      thread.open.at[kept++] = *check;
  }
  thread.open.count = kept;
  thread.collect_at = 2 * kept + MAX_UNREAD;
}

sn_status checks_watch(node *code) {
  tracing *open = tracing_now();
  if (open) {
    if (!array_push(&open->checks, code)) return SN_ERROR_MEMORY;
    node_hold(code, HOLD_WEAK);
    return SN_OK;
  }
  TRY(tracing_check_real(code));
  if (thread.open.count >= thread.collect_at) checks_collect(false);
  TRY(pending_reserve(1));
  if (!array_push(&thread.open, (watched){.code = code})) return SN_ERROR_MEMORY;
  pending_add(node_hold(code, HOLD_FIRM), PENDING_STATE);
  return SN_OK;
}

sn_status checks_take(void) {
  if (!thread.failure_count) return SN_OK;
  int64_t code = thread.failures[0];
  remove_failure(code);
  return raise_code(code);
}

sn_status checks_report(int64_t code) {
  if (!code) return SN_OK;
  checks_collect(true);
  remove_failure(code);
  return raise_code(code);
}

void checks_abandon(void) {
  size_t kept = 0;
  for (size_t i = 0; i < thread.open.count; i++) {
    if (node_is_evaluated(thread.open.at[i].code))
      thread.open.at[kept++] = thread.open.at[i];
    else
      node_drop(thread.open.at[i].code, HOLD_FIRM);
  }
  thread.open.count = kept;
}

void checks_forget(void) {
  checks_abandon();
  checks_collect(true);
  free(thread.open.at);
  memset(&thread, 0, sizeof thread);
}

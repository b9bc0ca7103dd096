#include "runtime/checks.h"

#include "base/cache.h"
#include "base/hash.h"
#include "runtime/transfer.h"

#include <inttypes.h>

enum {
  SITE_NUMBERS = (1 << (63 - CHECK_INDEX_BITS)) - 1,
  SITE_BYTES = 16 << 20, /* room for the latest 100,000 sites or so */
  MAX_UNREAD = 256,      /* evaluated checks that a thread may run ahead of */
  MAX_FAILURES = 8,
  MESSAGE_SITE = -1 /* in place of a size: `op` is the whole message */
};

/* What a code's number stands for. The number comes from a hash, so a site that is evicted gets it again later. */
typedef struct {
  char *op;
  int64_t size;
} site;

static void clear_site(void *entry) { free(((site *)entry)->op); }

static const cache_kind site_kind = {.size = sizeof(site), .clear = clear_site};
static bounded_cache sites = BOUNDED_CACHE(SITE_BYTES, 1);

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

/* If memory runs out the site stays unknown, and its error is reported without its name. */
static void add_site(int64_t number, const char *op, int64_t size) {
  site *fresh = cache_entry_new(&sites, &site_kind, &number, sizeof number);
  if (!fresh) return;
  *fresh = (site){duplicate(op, strlen(op) + 1, 1), size};
  if (fresh->op) {
    cache_set_bytes(fresh, (int64_t)strlen(op));
    cache_add(fresh);
  }
  cache_release(fresh);
}

int64_t check_code_base(const char *op, int64_t size) {
  for (uint64_t hash = hash_bytes((uint64_t)size, op, strlen(op));; hash++) {
    int64_t number = 1 + (int64_t)(hash % SITE_NUMBERS);
    site *known = cache_find(&sites, &site_kind, &number, sizeof number);
    bool is_another = known && (known->size != size || strcmp(known->op, op) != 0);
    if (!known) add_site(number, op, size);
    cache_release(known);
    if (!is_another) return (number << CHECK_INDEX_BITS) + CHECK_INDEX_LIMIT;
  }
}

int64_t check_code_of_message(const char *message) { return check_code_base(message, MESSAGE_SITE); }

static sn_status raise_code(int64_t code) {
  int64_t number = code >> CHECK_INDEX_BITS, index = code - (number << CHECK_INDEX_BITS) - CHECK_INDEX_LIMIT;
  const char *beyond = llabs(index) == CHECK_INDEX_LIMIT ? " or beyond" : "";
  site *known = cache_find(&sites, &site_kind, &number, sizeof number);
  if (!known && !index)
    error_set(SN_ERROR_INDEX, "a required condition is false");
  else if (!known)
    error_set(SN_ERROR_INDEX, "index %" PRId64 "%s is out of range", index, beyond);
  else if (known->size == MESSAGE_SITE)
    error_set(SN_ERROR_INDEX, "%s", known->op);
  else
    error_set(SN_ERROR_INDEX, "%s: index %" PRId64 "%s is out of range for size %" PRId64, known->op, index, beyond,
              known->size);
  cache_release(known);
  return SN_ERROR_INDEX;
}

static void remove_failure(int64_t code) {
  int kept = 0;
  for (int i = 0; i < thread.failure_count; i++)
    if (thread.failures[i] != code) thread.failures[kept++] = thread.failures[i];
  thread.failure_count = kept;
}

/* True once nothing more is to be learned from it. */
static bool settle(watched *check, bool wait, sn_status *trouble) {
  if (!node_is_evaluated(check->code)) return false;
  sn_status status = check->copy.value ? SN_OK : transfer_begin(&check->copy, check->code);
  if (status == SN_OK && !wait && !transfer_ready(&check->copy)) return false;
  int64_t code = 0;
  if (status != SN_OK || transfer_end(&check->copy, &code, SN_I64) != SN_OK) *trouble = error_status();
  if (code) remove_failure(code);
  if (code && thread.failure_count < MAX_FAILURES) thread.failures[thread.failure_count++] = code;
  return true;
}

sn_status checks_collect(bool wait) {
  if (!thread.open.count) return SN_OK;
  sn_status trouble = SN_OK;
  size_t kept = 0;
  for (size_t i = 0; i < thread.open.count; i++) {
    watched *check = &thread.open.at[i];
    if (settle(check, wait || thread.open.count - i > MAX_UNREAD, &trouble))
      node_drop(check->code, HOLD_FIRM);
    else
      thread.open.at[kept++] = *check;
  }
  thread.open.count = kept;
  thread.collect_at = 2 * kept + MAX_UNREAD;
  return trouble;
}

sn_status checks_watch(node *code) {
  if (thread.open.count >= thread.collect_at) TRY(checks_collect(false));
  if (!array_push(&thread.open, (watched){.code = code})) return SN_ERROR_MEMORY;
  node_hold(code, HOLD_FIRM);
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
  TRY(checks_collect(true));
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
  (void)checks_collect(true);
  free(thread.open.at);
  memset(&thread, 0, sizeof thread);
}

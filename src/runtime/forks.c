#include "runtime/forks.h"

#include "base/memory.h"

#include <pthread.h>

typedef struct guarded {
  const backend *original;
  backend table;
  struct guarded *next;
} guarded;

static guarded *_Atomic all_guarded;

static sn_status refusal(void) {
  return fail(SN_ERROR_UNSUPPORTED, "this back end was in use before a fork, and cannot be used in the child");
}

/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter): each has the type of the entry it stands for */
#pragma GCC diagnostic ignored "-Wunused-parameter"
static sn_status no_open(int index, backend_device **device) { return refusal(); }
static sn_status no_adopt(void *const *natives, backend_device **device) { return refusal(); }
static sn_status no_stream(backend_device *device, void *const *adopted, backend_device **stream) { return refusal(); }
static sn_status no_allocate(backend_device *device, int64_t bytes, void **memory) { return refusal(); }
static sn_status no_upload(backend_device *device, void *memory, const void *data, int64_t bytes) { return refusal(); }
static sn_status no_download(backend_device *device, void *data, void *memory, int64_t at, int64_t bytes) {
  return refusal();
}
static sn_status no_read_begin(backend_device *device, void *memory, int64_t at, int64_t bytes, backend_reading **out) {
  return refusal();
}
static sn_status no_read_end(backend_device *device, backend_reading *reading, void *data) { return refusal(); }
static sn_status no_wait(backend_device *device) { return refusal(); }
static sn_status no_prepare(backend_device *device, const program *code, backend_program **out, int64_t *scratch) {
  return refusal();
}
static sn_status no_run(backend_device *device, backend_program *prepared, const bindings *bound) { return refusal(); }
static sn_status no_event(backend_device *device, backend_event *event) { return refusal(); }
static sn_status no_new_event(backend_device *device, bool timed, backend_event **event) { return refusal(); }
static sn_status no_seconds(backend_device *device, backend_event *start, backend_event *end, double *seconds) {
  return refusal();
}
static sn_status no_import(backend_device *device, void *native, int64_t offset, int64_t bytes, void **memory) {
  return refusal();
}
static sn_status no_export(backend_device *device, void *memory, void **native, int64_t *offset) { return refusal(); }
static sn_status no_limit(backend_device *device, int64_t bytes) { return refusal(); }
static bool reading_is_over(backend_device *device, backend_reading *reading) { return true; }
static bool event_is_over(backend_device *device, backend_event *event) { return true; }
static void leave_device(backend_device *device) {}
static void leave_memory(backend_device *device, void *memory) {}
static void leave_program(backend_device *device, backend_program *prepared) {}
static void leave_event(backend_device *device, backend_event *event) {}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */

/* An optional entry that a back end lacks stays absent. */
#define REPLACE(entry, stand_in) t->entry = t->entry ? (stand_in) : NULL

static void disable(backend *t) {
  REPLACE(open, no_open);
  REPLACE(adopt, no_adopt);
  REPLACE(open_stream, no_stream);
  REPLACE(allocate, no_allocate);
  REPLACE(upload, no_upload);
  REPLACE(download, no_download);
  REPLACE(read_begin, no_read_begin);
  REPLACE(read_ready, reading_is_over);
  REPLACE(read_end, no_read_end);
  REPLACE(wait, no_wait);
  REPLACE(prepare, no_prepare);
  REPLACE(run, no_run);
  REPLACE(import_memory, no_import);
  REPLACE(export_memory, no_export);
  REPLACE(set_wired_limit, no_limit);
  REPLACE(event_new, no_new_event);
  REPLACE(event_seconds, no_seconds);
  REPLACE(event_record, no_event);
  REPLACE(event_follow, no_event);
  REPLACE(event_wait, no_event);
  REPLACE(event_ready, event_is_over);
  REPLACE(event_free, leave_event);
  REPLACE(close, leave_device);
  REPLACE(close_stream, leave_device);
  REPLACE(trim, leave_device);
  REPLACE(release, leave_memory);
  REPLACE(discard, leave_program);
}

static void disable_all(void) {
  for (guarded *each = all_guarded; each; each = each->next) disable(&each->table);
}

const backend *backend_guard_against_forks(const backend *table) {
  for (guarded *each = all_guarded; each; each = each->next)
    if (each->original == table) return &each->table;
  guarded *added = allocate(1, sizeof *added);
  if (!added) return NULL;
  if (!all_guarded && pthread_atfork(NULL, NULL, disable_all) != 0) {
    free(added);
    return out_of_memory(1, sizeof *added);
  }
  *added = (guarded){table, *table, all_guarded};
  all_guarded = added;
  return &added->table;
}

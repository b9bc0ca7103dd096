/* What the ranks tell each other on the host. MPI and NCCL hang or overrun memory if ranks make different calls, so
 * every exchange begins with the same small one, in which they compare what they are about to do. */
#include "base/hash.h"
#include "distributed/group.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

saved_error save_error(sn_status status) {
  saved_error error = {.status = status};
  if (status != SN_OK) (void)snprintf(error.text, sizeof error.text, "%s", sn_last_error());
  return error;
}

sn_status restore_error(const saved_error *error) {
  return error->status == SN_OK ? SN_OK : sn_fail(error->status, "%s", error->text);
}

sn_status group_check(const group_object *group) { return group ? restore_error(&group->failure) : SN_ERROR_ARGUMENT; }

sn_status group_strand(group_object *group) {
  if (group->failure.status != SN_OK) return restore_error(&group->failure);
  group->failure = save_error(SN_ERROR_BACKEND);
  group->stranded = true;
  return restore_error(&group->failure);
}

sn_status group_catch_up(group_object *group) {
  TRY(restore_error(&group->failure));
  if (!group->kernels_waiting) return SN_OK;
  if (sn_eval(NULL, 0) != SN_OK) return group_strand(group);
  group->kernels_waiting = 0;
  return SN_OK;
}

void intent_mix(intent *what, const void *bytes, size_t size) { what->hash = hash_bytes(what->hash, bytes, size); }

intent intent_of(const char *format, ...) {
  intent what = {.hash = 1};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(what.text, sizeof what.text, format, arguments);
  va_end(arguments);
  intent_mix(&what, what.text, strlen(what.text));
  return what;
}

static sn_status transfer_now(group_object *group, transfer what, const void *input, void *output) {
  const route *mpi = &group->mpi;
  if (!mpi->table) {
    memmove(output, input, transfer_input_bytes(&what, 1));
    return SN_OK;
  }
  sn_status status = mpi->table->start(mpi->line, &what, input, output, NULL);
  if (status == SN_OK) status = mpi->table->finish(mpi->line, &what, output, output, NULL);
  return status == SN_OK ? SN_OK : group_strand(group);
}

static transfer bytes_by(transfer_kind kind, int root, size_t bytes) {
  return (transfer){.kind = kind, .root = root, .dtype = SN_U8, .count = (int64_t)bytes, .element_bytes = 1};
}

static sn_status find_maxima(group_object *group, int64_t *numbers, int64_t count) {
  transfer what = {.kind = ALL_REDUCE, .maximum = true, .dtype = SN_I64, .count = count, .element_bytes = 8};
  return transfer_now(group, what, numbers, numbers);
}

/* Sets `*first` to the lowest rank for which `applies` is true, or to the group's size. */
static sn_status find_first(group_object *group, bool applies, int *first) {
  int64_t negated = applies ? -group->place.rank : -group->place.size;
  sn_status status = find_maxima(group, &negated, 1);
  *first = (int)-negated;
  return status;
}

/* Every rank names the same two: rank 0, and the first that differs from it. */
static sn_status explain_difference(group_object *group, uint64_t hash, const char *text) {
  struct {
    uint64_t hash;
    char text[MESSAGE_SIZE / 2 - 48];
  } sides[2] = {{.hash = hash}};
  (void)snprintf(sides[0].text, sizeof sides[0].text, "%s", text);
  sides[1] = sides[0];
  int other;
  TRY(transfer_now(group, bytes_by(BROADCAST, 0, sizeof *sides), &sides[0], &sides[0]));
  TRY(find_first(group, hash != sides[0].hash, &other));
  TRY(transfer_now(group, bytes_by(BROADCAST, other, sizeof *sides), &sides[1], &sides[1]));
  bool look_alike = strcmp(sides[0].text, sides[1].text) == 0;
  sn_fail(SN_ERROR_BACKEND, "the ranks disagree: rank 0 is at %s; rank %d is at %s", sides[0].text, other,
          look_alike ? "the same, but with other shapes, dtypes or buckets" : sides[1].text);
  group->failure = save_error(SN_ERROR_BACKEND);
  return SN_ERROR_BACKEND;
}

sn_status group_concur(group_object *group, const intent *what, const char *detail) {
  TRY(restore_error(&group->failure));
  if (group->transfers_under_way) {
    sn_fail(SN_ERROR_BACKEND, "rank %d has left a collective unfinished, since other work failed", group->place.rank);
    return group_strand(group);
  }
  /* The maximum of the complements is the complement of the minimum. */
  int64_t hash = (int64_t)(what->hash >> 1), extremes[] = {hash, ~hash};
  TRY(find_maxima(group, extremes, 2));
  return extremes[0] == ~extremes[1] ? SN_OK : explain_difference(group, what->hash, detail ? detail : what->text);
}

sn_status group_refuse(group_object *group) {
  saved_error own = save_error(sn_last_status());
  char detail[MESSAGE_SIZE + 16];
  (void)snprintf(detail, sizeof detail, "a failure: %s", own.text);
  intent failing = intent_of("%.160s", detail);
  if (group_catch_up(group) == SN_OK) group_concur(group, &failing, detail);
  return restore_error(&own);
}

static sn_status begin_exchange(group_object *group, intent what) {
  TRY(group_check(group));
  TRY(group_catch_up(group));
  return group_concur(group, &what, NULL);
}

sn_status sn_group_exchange(sn_group *group_handle, const void *mine, size_t bytes, void *all) {
  group_object *group = group_of(group_handle, "group_exchange");
  TRY(group_check(group));
  if (bytes && (!mine || !all)) {
    sn_fail(SN_ERROR_ARGUMENT, "group_exchange: %s is NULL", mine ? "all" : "mine");
    return group_refuse(group);
  }
  TRY(begin_exchange(group, intent_of("group_exchange of %zu bytes", bytes)));
  return bytes ? transfer_now(group, bytes_by(ALL_GATHER, 0, bytes), mine, all) : SN_OK;
}

sn_status sn_group_agree(sn_group *group_handle, sn_status status) {
  saved_error own = save_error(status), first = own;
  group_object *group = group_of(group_handle, "group_agree");
  int rank = 0;
  sn_status told = begin_exchange(group, intent_of("group_agree"));
  if (told == SN_OK) told = find_first(group, status != SN_OK, &rank);
  if (told == SN_OK && rank < group->place.size)
    told = transfer_now(group, bytes_by(BROADCAST, rank, sizeof first), &first, &first);
  if (status != SN_OK) return restore_error(&own);
  return told != SN_OK || first.status == SN_OK ? told : sn_fail(first.status, "rank %d: %s", rank, first.text);
}

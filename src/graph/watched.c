#include "graph/watched.h"

#include "graph/tracing.h"

#include <sinter/compile.h>
#include <sinter/handle.h>

static const char WATCHED[] = "watched number";

struct watched_number {
  shared owner; /* the user, and each list of dependencies */
  atomic_int_fast64_t value;
  atomic_bool released;
};

static void destroy(shared *self) { free(self); }

sn_watched *sn_watched_new(int64_t value) {
  watched_number *made = allocate(1, sizeof *made);
  if (made) *made = (watched_number){{1, destroy}, value, false};
  sn_watched *handle = sn_handle_new(WATCHED, made);
  if (!handle) free(made);
  return handle;
}

void sn_watched_release(sn_watched *number_handle) {
  watched_number *number = sn_handle_end(WATCHED, number_handle, "watched_release");
  if (!number) return;
  atomic_store(&number->released, true);
  shared_release(&number->owner);
}

static void note_use(watched_number *number, int64_t value, bool sets) {
  tracing *open = tracing_of_compiled();
  if (!open) return;
  for (size_t i = open->dependencies.count; i-- > 0;) {
    dependency *earlier = &open->dependencies.at[i];
    if (earlier->number != number) continue;
    if (!sets) return;
    if (!earlier->was_set) break;
    earlier->value = value;
    return;
  }
  if (array_push(&open->dependencies, (dependency){number, value, sets}))
    shared_retain(&number->owner);
  else
    tracing_fail(open);
}

int64_t sn_watched_get(const sn_watched *number_handle) {
  watched_number *number = number_handle ? sn_handle_object(WATCHED, number_handle, "watched_get") : NULL;
  if (!number) return 0;
  int64_t value = atomic_load(&number->value);
  note_use(number, value, false);
  return value;
}

void sn_watched_set(sn_watched *number_handle, int64_t value) {
  watched_number *number = number_handle ? sn_handle_object(WATCHED, number_handle, "watched_set") : NULL;
  if (!number) return;
  atomic_store(&number->value, value);
  note_use(number, value, true);
}

void dependencies_seal(dependency_list *list) {
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++)
    if (atomic_load(&list->at[i].number->released))
      shared_release(&list->at[i].number->owner);
    else
      list->at[kept++] = list->at[i];
  list->count = kept;
}

bool dependencies_are_dead(const dependency_list *list) {
  for (size_t i = 0; i < list->count; i++)
    if (atomic_load(&list->at[i].number->released)) return true;
  return false;
}

bool dependencies_hold(const dependency_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    const watched_number *number = list->at[i].number;
    if (atomic_load(&number->value) != list->at[i].value || atomic_load(&number->released)) return false;
  }
  return true;
}

void dependencies_free(dependency_list *list) {
  for (size_t i = 0; i < list->count; i++) shared_release(&list->at[i].number->owner);
  free(list->at);
}

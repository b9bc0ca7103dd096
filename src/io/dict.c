#include "base/hash.h"
#include "io/common.h"

#include <sinter/sinter.h>
#include <stdlib.h>
#include <string.h>

static const char DICT[] = "dict";

typedef struct {
  void *value;
  size_t serial; /* rises from each entry to the next */
  char name[];
} entry;

/* Entries in order, and an open-addressed index to them of twice the capacity. */
typedef struct {
  entry **entries, **index;
  size_t count, capacity;
} table;

typedef struct {
  table tensors, metadata;
} dict_object;

/* The slot of the index that holds `name`, or the free one where it belongs. */
static entry **slot_of(const table *t, const char *name) {
  size_t mask = 2 * t->capacity - 1;
  size_t at = (size_t)hash_bytes(0, name, strlen(name)) & mask;
  while (t->index[at] && strcmp(t->index[at]->name, name) != 0) at = (at + 1) & mask;
  return &t->index[at];
}

static entry *find(const table *t, const char *name) { return name && t->count ? *slot_of(t, name) : NULL; }

static bool grow(table *t) {
  size_t capacity = t->capacity ? 2 * t->capacity : 8;
  entry **entries = (entry **)io_allocate(3 * capacity, sizeof(entry *));
  if (!entries) return false;
  entry **old = t->entries;
  *t = (table){entries, entries + capacity, t->count, capacity};
  for (size_t i = 0; old && i < t->count; i++) *slot_of(t, old[i]->name) = entries[i] = old[i];
  free((void *)old);
  return true;
}

/* Takes over `value`, also on failure. */
static sn_status put(table *t, const char *name, void *value, void (*release)(void *)) {
  entry *found = find(t, name);
  if (found) {
    release(found->value);
    found->value = value;
    return SN_OK;
  }
  size_t size = strlen(name) + 1;
  entry *added = (t->entries && t->count < t->capacity) || grow(t) ? io_allocate(sizeof *added + size, 1) : NULL;
  if (!added) {
    release(value);
    return SN_ERROR_MEMORY;
  }
  added->value = value;
  added->serial = t->count ? t->entries[t->count - 1]->serial + 1 : 0;
  memcpy(added->name, name, size);
  *slot_of(t, name) = t->entries[t->count++] = added;
  return SN_OK;
}

static int by_serial(const void *left, const void *right) {
  size_t a = (*(entry *const *)left)->serial, b = (*(entry *const *)right)->serial;
  return (a > b) - (a < b);
}

/* The entries after it in the index may have probed past its slot, so they are placed again. */
static void unlist(table *t, entry *gone) {
  entry **slot = slot_of(t, gone->name);
  *slot = NULL;
  size_t mask = 2 * t->capacity - 1;
  for (size_t at = (size_t)(slot - t->index + 1) & mask; t->index[at]; at = (at + 1) & mask) {
    entry *moved = t->index[at];
    t->index[at] = NULL;
    *slot_of(t, moved->name) = moved;
  }
  entry **place = (entry **)bsearch((void *)&gone, (void *)t->entries, t->count--, sizeof(entry *), by_serial);
  memmove((void *)place, (void *)(place + 1), (size_t)(t->entries + t->count - place) * sizeof(entry *));
}

static void clear(table *t, void (*release)(void *)) {
  for (size_t i = 0; i < t->count; i++) {
    release(t->entries[i]->value);
    free(t->entries[i]);
  }
  free((void *)t->entries);
}

static void release_tensor(void *x) { sn_release(x); }

sn_dict *sn_dict_new(void) {
  dict_object *dict = io_allocate(1, sizeof *dict);
  sn_dict *handle = sn_handle_new(DICT, dict);
  if (!handle) free(dict);
  return handle;
}

void sn_dict_release(sn_dict *dict_handle) {
  dict_object *dict = sn_handle_end(DICT, dict_handle, "dict_release");
  if (!dict) return;
  clear(&dict->tensors, release_tensor);
  clear(&dict->metadata, free);
  free(dict);
}

sn_status sn_dict_set(sn_dict *dict_handle, const char *name, sn_tensor *x) {
  if (x && sn_check(x) != SN_OK) return sn_last_status();
  dict_object *dict = sn_handle_object(DICT, dict_handle, "dict_set");
  if (!dict) return SN_ERROR_ARGUMENT;
  if (!name || !x) return io_null_argument("dict_set", !name ? "name" : "x");
  sn_tensor *own = sn_keep(sn_share(x));
  if (sn_check(own) == SN_OK) return put(&dict->tensors, name, own, release_tensor);
  sn_release(own);
  return sn_last_status();
}

sn_tensor *sn_dict_get(const sn_dict *dict_handle, const char *name) {
  const dict_object *dict = sn_handle_object(DICT, dict_handle, "dict_get");
  if (!dict) return sn_last_error_tensor();
  if (!name) return sn_error(SN_ERROR_ARGUMENT, "dict_get: name is NULL");
  const entry *found = find(&dict->tensors, name);
  return found ? sn_share(found->value) : sn_error(SN_ERROR_ARGUMENT, "dict_get: no tensor is named \"%s\"", name);
}

bool sn_dict_has(const sn_dict *dict_handle, const char *name) {
  const dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_has") : NULL;
  return dict && find(&dict->tensors, name);
}

bool sn_dict_remove(sn_dict *dict_handle, const char *name) {
  dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_remove") : NULL;
  entry *found = dict ? find(&dict->tensors, name) : NULL;
  if (!found) return false;
  unlist(&dict->tensors, found);
  sn_release(found->value);
  free(found);
  return true;
}

size_t sn_dict_count(const sn_dict *dict_handle) {
  const dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_count") : NULL;
  return dict ? dict->tensors.count : 0;
}

const char *sn_dict_name(const sn_dict *dict_handle, size_t index) {
  const dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_name") : NULL;
  return dict && index < dict->tensors.count ? dict->tensors.entries[index]->name : NULL;
}

sn_status sn_dict_set_metadata(sn_dict *dict_handle, const char *key, const char *value) {
  dict_object *dict = sn_handle_object(DICT, dict_handle, "dict_set_metadata");
  if (!dict) return SN_ERROR_ARGUMENT;
  if (!key || !value) return io_null_argument("dict_set_metadata", !key ? "key" : "value");
  char *copy = io_format("%s", value);
  return copy ? put(&dict->metadata, key, copy, free) : SN_ERROR_MEMORY;
}

const char *sn_dict_metadata(const sn_dict *dict_handle, const char *key) {
  const dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_metadata") : NULL;
  const entry *found = dict ? find(&dict->metadata, key) : NULL;
  return found ? found->value : NULL;
}

const char *sn_dict_metadata_key(const sn_dict *dict_handle, size_t index) {
  const dict_object *dict = dict_handle ? sn_handle_object(DICT, dict_handle, "dict_metadata_key") : NULL;
  return dict && index < dict->metadata.count ? dict->metadata.entries[index]->name : NULL;
}

/* Copies the entries whose names begin with `from`, with `to` in its place. */
static sn_status copy_renamed(sn_dict *dict, const dict_object *source, const char *from, const char *to) {
  size_t tensors = source->tensors.count;
  size_t skipped = strlen(from);
  for (size_t i = 0; i < tensors + source->metadata.count; i++) {
    const entry *e = i < tensors ? source->tensors.entries[i] : source->metadata.entries[i - tensors];
    if (strncmp(e->name, from, skipped) != 0) continue;
    char *name = io_format("%s%s", to, e->name + skipped);
    if (!name) return SN_ERROR_MEMORY;
    sn_status status = i < tensors ? sn_dict_set(dict, name, e->value) : sn_dict_set_metadata(dict, name, e->value);
    free(name);
    if (status != SN_OK) return status;
  }
  return SN_OK;
}

sn_status sn_dict_merge(sn_dict *dict, const char *prefix, const sn_dict *source) {
  if (!source) return io_null_argument("dict_merge", "source");
  const dict_object *entries = sn_handle_object(DICT, source, "dict_merge");
  if (!entries || !sn_handle_object(DICT, dict, "dict_merge")) return SN_ERROR_ARGUMENT;
  if (dict == source) return sn_fail(SN_ERROR_ARGUMENT, "dict_merge: a dict cannot be merged into itself");
  return copy_renamed(dict, entries, "", prefix ? prefix : "");
}

sn_dict *sn_dict_select(const sn_dict *dict_handle, const char *prefix) {
  const dict_object *dict = sn_handle_object(DICT, dict_handle, "dict_select");
  if (!dict) return NULL;
  if (!prefix) {
    io_null_argument("dict_select", "prefix");
    return NULL;
  }
  sn_dict *selected = sn_dict_new();
  if (selected && copy_renamed(selected, dict, prefix, "") == SN_OK) return selected;
  sn_dict_release(selected);
  return NULL;
}

void io_dict_exchange(sn_dict *a, sn_dict *b) {
  dict_object *first = sn_handle_object(DICT, a, "dict"), *second = sn_handle_object(DICT, b, "dict"), was = *first;
  *first = *second;
  *second = was;
}

#include "io/common.h"

#include <sinter/sinter.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *name;
  void *value;
} entry;

/* Entries in order, and an open-addressed index of twice the capacity that holds an entry's place plus one. */
typedef struct {
  entry *entries;
  size_t *index;
  size_t count, capacity;
} table;

struct sn_dict {
  table tensors, metadata;
};

/* The slot of the index that holds `name`, or the free one where it belongs. The hash is FNV-1a. */
static size_t *slot_of(const table *t, const char *name) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char *c = name; *c; c++) hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
  size_t mask = 2 * t->capacity - 1;
  size_t at = (size_t)(hash ^ (hash >> 32)) & mask;
  while (t->index[at] && strcmp(t->entries[t->index[at] - 1].name, name) != 0) at = (at + 1) & mask;
  return &t->index[at];
}

static entry *find(const table *t, const char *name) {
  size_t place = name && t->count ? *slot_of(t, name) : 0;
  return place ? &t->entries[place - 1] : NULL;
}

static void rebuild_index(table *t) {
  memset(t->index, 0, 2 * t->capacity * sizeof *t->index);
  for (size_t i = 0; i < t->count; i++) *slot_of(t, t->entries[i].name) = i + 1;
}

static bool grow(table *t) {
  size_t capacity = t->capacity ? 2 * t->capacity : 8;
  entry *entries = io_allocate(capacity, sizeof *entries);
  size_t *index = io_allocate(2 * capacity, sizeof *index);
  if (!entries || !index) {
    free(entries);
    free(index);
    return false;
  }
  if (t->entries) memcpy(entries, t->entries, t->count * sizeof *entries);
  free(t->entries);
  free(t->index);
  *t = (table){entries, index, t->count, capacity};
  rebuild_index(t);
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
  char *copy = (t->entries && t->count < t->capacity) || grow(t) ? io_format("%s", name) : NULL;
  if (!copy) {
    release(value);
    return SN_ERROR_MEMORY;
  }
  size_t *slot = slot_of(t, copy);
  t->entries[t->count++] = (entry){copy, value};
  *slot = t->count;
  return SN_OK;
}

static void clear(table *t, void (*release)(void *)) {
  for (size_t i = 0; i < t->count; i++) {
    free(t->entries[i].name);
    release(t->entries[i].value);
  }
  free(t->entries);
  free(t->index);
}

static void release_tensor(void *x) { sn_release(x); }

sn_dict *sn_dict_new(void) { return io_allocate(1, sizeof(sn_dict)); }

void sn_dict_release(sn_dict *dict) {
  if (!dict) return;
  clear(&dict->tensors, release_tensor);
  clear(&dict->metadata, free);
  free(dict);
}

sn_status sn_dict_set(sn_dict *dict, const char *name, sn_tensor *x) {
  if (x && sn_check(x) != SN_OK) return sn_last_status();
  if (!dict || !name || !x) return io_null_argument("dict_set", !dict ? "dict" : !name ? "name" : "x");
  sn_tensor *own = sn_keep(sn_share(x));
  if (sn_check(own) == SN_OK) return put(&dict->tensors, name, own, release_tensor);
  sn_release(own);
  return sn_last_status();
}

sn_tensor *sn_dict_get(const sn_dict *dict, const char *name) {
  if (!dict || !name) return sn_error(SN_ERROR_ARGUMENT, "dict_get: %s is NULL", dict ? "name" : "dict");
  const entry *found = find(&dict->tensors, name);
  return found ? sn_share(found->value) : sn_error(SN_ERROR_ARGUMENT, "dict_get: no tensor is named \"%s\"", name);
}

bool sn_dict_has(const sn_dict *dict, const char *name) { return dict && find(&dict->tensors, name); }

bool sn_dict_remove(sn_dict *dict, const char *name) {
  entry *found = dict ? find(&dict->tensors, name) : NULL;
  if (!found) return false;
  table *t = &dict->tensors;
  free(found->name);
  sn_release(found->value);
  t->count--;
  memmove(found, found + 1, (size_t)(t->entries + t->count - found) * sizeof *found);
  rebuild_index(t);
  return true;
}

size_t sn_dict_count(const sn_dict *dict) { return dict ? dict->tensors.count : 0; }

const char *sn_dict_name(const sn_dict *dict, size_t index) {
  return index < sn_dict_count(dict) ? dict->tensors.entries[index].name : NULL;
}

sn_status sn_dict_set_metadata(sn_dict *dict, const char *key, const char *value) {
  if (!dict || !key || !value) return io_null_argument("dict_set_metadata", !dict ? "dict" : !key ? "key" : "value");
  char *copy = io_format("%s", value);
  return copy ? put(&dict->metadata, key, copy, free) : SN_ERROR_MEMORY;
}

const char *sn_dict_metadata(const sn_dict *dict, const char *key) {
  const entry *found = dict ? find(&dict->metadata, key) : NULL;
  return found ? found->value : NULL;
}

const char *sn_dict_metadata_key(const sn_dict *dict, size_t index) {
  return dict && index < dict->metadata.count ? dict->metadata.entries[index].name : NULL;
}

/* Copies the entries whose names begin with `from`, with `to` in its place. */
static sn_status copy_renamed(sn_dict *dict, const sn_dict *source, const char *from, const char *to) {
  size_t tensors = source->tensors.count;
  size_t skipped = strlen(from);
  for (size_t i = 0; i < tensors + source->metadata.count; i++) {
    entry e = i < tensors ? source->tensors.entries[i] : source->metadata.entries[i - tensors];
    if (strncmp(e.name, from, skipped) != 0) continue;
    char *name = io_format("%s%s", to, e.name + skipped);
    if (!name) return SN_ERROR_MEMORY;
    sn_status status = i < tensors ? sn_dict_set(dict, name, e.value) : sn_dict_set_metadata(dict, name, e.value);
    free(name);
    if (status != SN_OK) return status;
  }
  return SN_OK;
}

sn_status sn_dict_merge(sn_dict *dict, const char *prefix, const sn_dict *source) {
  if (!dict || !source) return io_null_argument("dict_merge", dict ? "source" : "dict");
  if (dict == source) return sn_fail(SN_ERROR_ARGUMENT, "dict_merge: a dict cannot be merged into itself");
  return copy_renamed(dict, source, "", prefix ? prefix : "");
}

sn_dict *sn_dict_select(const sn_dict *dict, const char *prefix) {
  if (!dict || !prefix) {
    io_null_argument("dict_select", dict ? "prefix" : "dict");
    return NULL;
  }
  sn_dict *selected = sn_dict_new();
  if (selected && copy_renamed(selected, dict, prefix, "") == SN_OK) return selected;
  sn_dict_release(selected);
  return NULL;
}

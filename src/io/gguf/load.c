/* The calls that read GGUF: they join the parts of a split file, and find keys and tensors by name. */
#include "io/gguf/format.h"

#include <stdlib.h>
#include <string.h>

static const char KIND[] = "GGUF file";

/* Each item is a value or an entry. Both begin with their name, by which `sorted` has them. */
typedef struct {
  const void **sorted;
  size_t count;
} name_index;

typedef struct {
  gguf_part parts[GGUF_MAX_PARTS];
  size_t part_count;
  gguf_entry *tensors; /* of all parts */
  size_t tensor_count;
  name_index keys, names;
} reader;

static void free_reader(reader *r) {
  if (!r) return;
  for (size_t i = 0; i < r->part_count; i++) gguf_close_part(&r->parts[i]);
  free((void *)r->keys.sorted);
  free((void *)r->names.sorted);
  free(r->tensors);
  free(r);
}

static const char *name_in(const void *slot) { return **(const char *const *const *)slot; }

static int compare_names(const void *a, const void *b) { return strcmp(name_in(a), name_in(b)); }

static sn_status make_index(name_index *index, const void *items, size_t count, size_t size, const char *what) {
  if (!(index->sorted = (const void **)io_allocate(count + 1, sizeof *index->sorted))) return SN_ERROR_MEMORY;
  for (; index->count < count; index->count++) index->sorted[index->count] = (const char *)items + index->count * size;
  qsort((void *)index->sorted, count, sizeof *index->sorted, compare_names);
  for (size_t i = 1; i < count; i++)
    if (compare_names(&index->sorted[i - 1], &index->sorted[i]) == 0)
      return sn_fail(SN_ERROR_FILE, "damaged: it has the %s \"%s\" twice", what, name_in(&index->sorted[i]));
  return SN_OK;
}

static const void *look_up(const name_index *index, const char *name) {
  const void *item = (const void *)&name;
  const void *const *slot = bsearch(&item, (const void *)index->sorted, index->count, sizeof item, compare_names);
  return slot ? *slot : NULL;
}

/* Takes over `path`, which is NULL after a failure. */
static sn_status add_part(reader *r, char *path) {
  if (!path) return SN_ERROR_MEMORY;
  gguf_part *part = &r->parts[r->part_count++];
  part->path = path;
  if (gguf_open_part(part) != SN_OK) return sn_last_status();
  size_t total = r->tensor_count + part->tensor_count;
  if (total > GGUF_MAX_ENTRIES) return sn_fail(SN_ERROR_FILE, "it passes the limit of %d tensors", GGUF_MAX_ENTRIES);
  gguf_entry *grown = realloc(r->tensors, (total + 1) * sizeof *grown);
  if (!grown) return io_out_of_memory((total + 1) * sizeof *grown);
  r->tensors = grown;
  for (size_t i = 0; i < part->tensor_count; i++) {
    part->tensors[i].part = r->part_count - 1;
    r->tensors[r->tensor_count++] = part->tensors[i];
  }
  return SN_OK;
}

static double number_in(const gguf_part *part, const char *key, double fallback) {
  for (const sn_gguf_value *v = part->values; v < part->values + part->value_count; v++)
    if (strcmp(v->key, key) == 0) return v->numbers && !v->is_list ? v->numbers[0] : -1;
  return fallback;
}

static sn_status add_later_parts(reader *r) {
  const gguf_part *first = r->parts;
  double count = number_in(first, "split.count", 1);
  if (count == 0 || count == 1) return SN_OK;
  if (!(count > 1 && count <= GGUF_MAX_PARTS))
    return sn_fail(SN_ERROR_FILE, "\"split.count\" is not a number of parts up to the limit of %d", GGUF_MAX_PARTS);
  char ending[48];
  int length = snprintf(ending, sizeof ending, "-00001-of-%05d.gguf", (int)count);
  if (number_in(first, "split.no", 0) != 0 || !io_ends_with(first->path, ending))
    return sn_fail(SN_ERROR_FILE, "it is one of %d parts: open the first, whose name must end in \"%s\"", (int)count,
                   ending);
  int stem = (int)strlen(first->path) - length;
  for (int i = 1; i < (int)count; i++) {
    sn_status status = add_part(r, io_format("%.*s-%05d-of-%05d.gguf", stem, first->path, i + 1, (int)count));
    if (status == SN_OK && number_in(&r->parts[i], "split.no", -1) != i)
      status = sn_fail(SN_ERROR_FILE, "it does not say that it is part %d", i + 1);
    if (status != SN_OK) return r->parts[i].path ? io_blame(io_file_name(r->parts[i].path)) : status;
  }
  if (number_in(first, "split.tensors.count", (double)r->tensor_count) == (double)r->tensor_count) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "its parts hold %zu tensors, which is not \"split.tensors.count\"", r->tensor_count);
}

bool sn_is_gguf(const char *path) {
  struct stat about;
  if (!path || (stat(path, &about) == 0 && !S_ISREG(about.st_mode))) return false;
  if (io_ends_with(path, ".gguf")) return true;
  char magic[4];
  FILE *file = fopen(path, "rbe");
  bool matches = file && fread(magic, 1, sizeof magic, file) == sizeof magic && memcmp(magic, GGUF_MAGIC, 4) == 0;
  if (file) (void)fclose(file);
  return matches;
}

sn_gguf *sn_gguf_open(const char *path) {
  if (!path) {
    io_null_argument("gguf_open", "path");
    return NULL;
  }
  reader *r = io_allocate(1, sizeof *r);
  bool is_read = r && add_part(r, io_format("%s", path)) == SN_OK && add_later_parts(r) == SN_OK &&
                 make_index(&r->keys, r->parts->values, r->parts->value_count, sizeof(sn_gguf_value), "key") == SN_OK &&
                 make_index(&r->names, r->tensors, r->tensor_count, sizeof(gguf_entry), "tensor") == SN_OK;
  sn_gguf *file = is_read ? sn_handle_new(KIND, r) : NULL;
  if (file) return file;
  io_blame(path);
  free_reader(r);
  return NULL;
}

void sn_gguf_close(sn_gguf *file) { free_reader(sn_handle_end(KIND, file, "gguf_close")); }

const sn_gguf_value *sn_gguf_value_at(const sn_gguf *file, size_t index) {
  const reader *r = sn_handle_object(KIND, file, "gguf_value_at");
  return r && index < r->parts->value_count ? &r->parts->values[index] : NULL;
}

const sn_gguf_value *sn_gguf_value_of(const sn_gguf *file, const char *key) {
  const reader *r = sn_handle_object(KIND, file, "gguf_value_of");
  return r && key ? look_up(&r->keys, key) : NULL;
}

const sn_gguf_tensor *sn_gguf_tensor_at(const sn_gguf *file, size_t index) {
  const reader *r = sn_handle_object(KIND, file, "gguf_tensor_at");
  return r && index < r->tensor_count ? &r->tensors[index].about : NULL;
}

const sn_gguf_tensor *sn_gguf_tensor_of(const sn_gguf *file, const char *name) {
  const reader *r = sn_handle_object(KIND, file, "gguf_tensor_of");
  return r && name ? look_up(&r->names, name) : NULL;
}

sn_tensor *sn_gguf_read(const sn_gguf *file, sn_device *device, const char *name) {
  const reader *r = sn_handle_object(KIND, file, "gguf_read");
  if (r && (!device || !name)) io_null_argument("gguf_read", device ? "name" : "device");
  if (!r || !device || !name) return sn_last_error_tensor();
  const gguf_entry *entry = look_up(&r->names, name);
  const gguf_part *part = &r->parts[entry ? entry->part : 0];
  if (!entry) sn_fail(SN_ERROR_FILE, "it has no tensor \"%.200s\"", name);
  return io_tensor_result(
      entry ? input_tensor(device, &part->file, entry->offset, entry->stored, entry->about.dtype, false) : NULL,
      part->path);
}

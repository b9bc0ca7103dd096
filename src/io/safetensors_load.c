/* The calls that load safetensors. Opening reads and checks every header and stamps every file; a tensor is read only
 * when it is asked for, and only while its file still has that stamp. So all tensors come from one version of the
 * files.
 *
 * Hugging Face's index is {"metadata": {"total_size": N}, "weight_map": {TENSOR: FILE, ...}}. */
#include "io/safetensors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char KIND[] = "safetensors file";

typedef enum { COPIED, MAPPED, OUTLINED } loading;

#ifdef SINTER_HAS_JANSSON

/* An open file can be read even after it is deleted or renamed over, but a process may have only so many. */
enum { MOST_KEPT_OPEN = 64 };

typedef struct {
  char *path;
  input_file file;
  json_t *header;
  uint64_t data_start;
} shard;

typedef struct {
  char *path; /* of the index or the single file */
  sn_dict *metadata;
  json_t *map;     /* from each tensor's name to its shard's; NULL for a single file */
  json_t *numbers; /* from each shard's name to its place in `shards` */
  shard *shards;
  size_t shard_count;
} reader;

static void free_reader(reader *r) {
  if (!r) return;
  for (size_t i = 0; i < r->shard_count; i++) {
    input_close(&r->shards[i].file);
    json_decref(r->shards[i].header);
    free(r->shards[i].path);
  }
  json_decref(r->map);
  json_decref(r->numbers);
  sn_dict_release(r->metadata);
  free(r->shards);
  free(r->path);
  free(r);
}

static json_t *names_of(const reader *r) { return r->map ? r->map : r->shards[0].header; }

/* The name must be one of the reader's. */
static const shard *shard_of(const reader *r, const char *name) {
  if (!r->map) return r->shards;
  return &r->shards[json_integer_value(json_object_get(r->numbers, json_string_value(json_object_get(r->map, name))))];
}

static sn_status add_shard(reader *r, const char *name) {
  shard *s = &r->shards[r->shard_count];
  if (!(s->path = io_format("%.*s%s", (int)(io_file_name(r->path) - r->path), r->path, name))) return SN_ERROR_MEMORY;
  r->shard_count++;
  if (input_open(&s->file, s->path) == SN_OK) s->header = safetensors_header(&s->file, r->metadata, &s->data_start);
  if (r->shard_count > MOST_KEPT_OPEN) input_close(&s->file);
  return s->header ? SN_OK : sn_last_status();
}

/* Only the shard's name is checked. Links are followed, because the Hugging Face cache is made of them. */
static sn_status follow_entry(reader *r, const char *name, const char *file) {
  if (!file) return sn_fail(SN_ERROR_FILE, "damaged: the shard of \"%.200s\" is not a string", name);
  if (!*file || strpbrk(file, "/\\") || strcmp(file, ".") == 0 || strcmp(file, "..") == 0)
    return sn_fail(SN_ERROR_FILE, "the shard \"%.200s\" is not a file in the index's own folder", file);
  if (!json_object_get(r->numbers, file)) {
    if (safetensors_set(r->numbers, file, json_integer((json_int_t)r->shard_count)) != SN_OK) return SN_ERROR_MEMORY;
    if (add_shard(r, file) != SN_OK) return io_blame(file);
  }
  if (json_object_get(shard_of(r, name)->header, name)) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "the shard %.200s has no tensor \"%.200s\"", file, name);
}

static sn_status open_shards(reader *r) {
  file_stamp before = stamp_at(r->path);
  size_t size;
  char *text = input_read_all(r->path, SAFETENSORS_MAX_HEADER, &size);
  json_t *index = text ? safetensors_parse(text, size, "the index") : NULL;
  free(text);
  if (!index) return sn_last_status();
  r->map = json_incref(json_object_get(index, "weight_map"));
  json_decref(index);
  if (!json_is_object(r->map)) return sn_fail(SN_ERROR_FILE, "not a shard index: it has no \"weight_map\"");
  if (!(r->numbers = json_object())) return sn_fail(SN_ERROR_MEMORY, "out of host memory for an index");
  if (!(r->shards = io_allocate(json_object_size(r->map), sizeof *r->shards))) return SN_ERROR_MEMORY;
  const char *name;
  json_t *file;
  json_object_foreach(r->map, name, file) {
    if (follow_entry(r, name, json_string_value(file)) != SN_OK) return sn_last_status();
  }
  /* A save that came between two shards has replaced the index too. */
  return same_stamp(before, stamp_at(r->path)) ? SN_OK : input_changed();
}

static sn_status open_files(reader *r) {
  if (!(r->metadata = sn_dict_new())) return SN_ERROR_MEMORY;
  if (io_ends_with(r->path, ".json")) return open_shards(r);
  r->shards = io_allocate(1, sizeof *r->shards);
  return r->shards ? add_shard(r, io_file_name(r->path)) : SN_ERROR_MEMORY;
}

/* The file that `path` stands for, in memory from malloc. */
static char *choose_file(const char *path) {
  struct stat about;
  if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode)) return io_format("%s", path);
  char *file = io_format("%s/" SAFETENSORS_MODEL_INDEX, path);
  if (!file || access(file, F_OK) == 0) return file;
  free(file);
  return io_format("%s/" SAFETENSORS_MODEL_FILE, path);
}

static reader *open_reader(const char *path) {
  reader *r = io_allocate(1, sizeof *r);
  if (r && (r->path = choose_file(path)) && open_files(r) == SN_OK) return r;
  io_blame(r && r->path ? r->path : path);
  free_reader(r);
  return NULL;
}

static sn_tensor *read_stored(const shard *s, sn_device *device, const stored_tensor *t, bool map) {
  input_file file = s->file;
  bool reopens = file.descriptor < 0;
  sn_status status = reopens ? input_open(&file, s->path) : SN_OK;
  if (status == SN_OK && !same_stamp(file.stamp, s->file.stamp)) status = input_changed();
  sn_tensor *x =
      status == SN_OK ? input_tensor(device, &file, s->data_start + t->begin, t->shape, t->dtype, map) : NULL;
  if (reopens) input_close(&file);
  return x;
}

/* NULL on failure. */
static sn_tensor *tensor_named(const reader *r, sn_device *device, const char *name, loading how) {
  if (!json_object_get(names_of(r), name)) {
    sn_fail(SN_ERROR_FILE, "it has no tensor \"%.200s\"", name);
    return NULL;
  }
  const shard *s = shard_of(r, name);
  stored_tensor t;
  if (safetensors_entry(json_object_get(s->header, name), &t) != SN_OK) return NULL;
  sn_tensor *x =
      how == OUTLINED ? io_checked(sn_zeros(device, t.shape, t.dtype)) : read_stored(s, device, &t, how == MAPPED);
  if (!x && r->map) io_blame(io_file_name(s->path));
  return x;
}

static sn_dict *all_tensors(const reader *r, sn_device *device, loading how) {
  sn_dict *dict = sn_dict_new();
  sn_status status = dict ? sn_dict_merge(dict, NULL, r->metadata) : SN_ERROR_MEMORY;
  for (void *at = json_object_iter(names_of(r)); at && status == SN_OK; at = json_object_iter_next(names_of(r), at))
    status = io_dict_take(dict, json_object_iter_key(at), tensor_named(r, device, json_object_iter_key(at), how));
  return io_dict_result(dict, status, r->path);
}

#else

typedef struct {
  char *path;
} reader;

static void free_reader(reader *r) { free(r); }

static reader *open_reader(const char *path) {
  io_library_missing("safetensors", "Jansson");
  io_blame(path);
  return NULL;
}

/* There is never a reader to give them. */
static sn_tensor *tensor_named(const reader *r, sn_device *device, const char *name, loading how) {
  (void)r, (void)device, (void)name, (void)how;
  return NULL;
}

static sn_dict *all_tensors(const reader *r, sn_device *device, loading how) {
  (void)r, (void)device, (void)how;
  return NULL;
}

#endif

sn_safetensors *sn_safetensors_open(const char *path) {
  if (!path) io_null_argument("safetensors_open", "path");
  reader *r = path ? open_reader(path) : NULL;
  sn_safetensors *file = sn_handle_new(KIND, r);
  if (!file) free_reader(r);
  return file;
}

void sn_safetensors_close(sn_safetensors *file) { free_reader(sn_handle_end(KIND, file, "safetensors_close")); }

sn_dict *sn_safetensors_outline(const sn_safetensors *file) {
  const reader *r = sn_handle_object(KIND, file, "safetensors_outline");
  sn_device *cpu = r ? sn_device_open("cpu") : NULL;
  sn_dict *outline = cpu ? all_tensors(r, cpu, OUTLINED) : NULL;
  sn_device_close(cpu);
  return outline;
}

sn_tensor *sn_safetensors_read(const sn_safetensors *file, sn_device *device, const char *name) {
  const reader *r = sn_handle_object(KIND, file, "safetensors_read");
  if (r && (!device || !name)) io_null_argument("safetensors_read", device ? "name" : "device");
  return r && device && name ? io_tensor_result(tensor_named(r, device, name, COPIED), r->path)
                             : sn_last_error_tensor();
}

static sn_dict *load(sn_device *device, const char *path, loading how) {
  reader *r = io_check_load("load_safetensors", device, path) == SN_OK ? open_reader(path) : NULL;
  sn_dict *dict = r ? all_tensors(r, device, how) : NULL;
  free_reader(r);
  return dict;
}

sn_dict *sn_load_safetensors(sn_device *device, const char *path) { return load(device, path, COPIED); }
sn_dict *sn_load_safetensors_unmapped(sn_device *device, const char *path) { return load(device, path, COPIED); }
sn_dict *sn_load_safetensors_mapped(sn_device *device, const char *path) { return load(device, path, MAPPED); }

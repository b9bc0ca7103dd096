/* The calls that load safetensors, and PyTorch's files in their place. Opening reads and checks every header and stamps
 * every file; a tensor is read only when it is asked for, and only while its file still has that stamp. So all tensors
 * come from one version of the files.
 *
 * Hugging Face's index is {"metadata": {"total_size": N}, "weight_map": {TENSOR: FILE, ...}}. */
#include "io/pytorch/pytorch.h"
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
  json_t *header; /* from each tensor's name to its entry, or to its number in `pytorch` */
  uint64_t data_start;
  pytorch_file *pytorch; /* NULL for safetensors */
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
    pytorch_close(r->shards[i].pytorch);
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

static sn_status list_pytorch(shard *s, sn_dict *metadata) {
  if (!(s->pytorch = pytorch_open(&s->file, metadata))) return sn_last_status();
  if (!(s->header = json_object())) return sn_fail(SN_ERROR_MEMORY, "out of host memory for a list of tensors");
  const pytorch_tensors *tensors = pytorch_tensors_of(s->pytorch);
  for (size_t i = 0; i < tensors->count; i++) {
    const char *name = tensors->at[i].name;
    if (json_object_get(s->header, name)) return sn_fail(SN_ERROR_FILE, "two tensors have the name \"%.200s\"", name);
    if (safetensors_set(s->header, name, json_integer((json_int_t)i)) != SN_OK) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

/* A model's first field is the version of its format, and its next is one of the few that can follow. */
static bool looks_like_onnx(const unsigned char *start) {
  return start[0] == 0x08 && start[1] && start[1] < 0x20 && start[2] &&
         strchr("\x12\x1a\x22\x28\x32\x3a\x42", start[2]);
}

/* The format is told by the first bytes. Those of safetensors are a length below 2^32 and then text. */
static sn_status list_tensors(shard *s, sn_dict *metadata) {
  enum { TAR_MARK = 257 };
  unsigned char start[TAR_MARK + 5] = {0};
  if (input_read(&s->file, 0, start, s->file.size < sizeof start ? s->file.size : sizeof start) != SN_OK)
    return sn_last_status();
  if (memcmp(start + 4, "\0\0\0\0", 4) != 0 || (!start[8] && s->file.size > 8)) {
    if (pytorch_may_be(start)) return list_pytorch(s, metadata);
    if (memcmp(start, "GGUF", 4) == 0)
      return sn_fail(SN_ERROR_FILE, "it is a GGUF file: open it with sn_gguf_open, or load it as a model");
    if (looks_like_onnx(start))
      return sn_fail(SN_ERROR_FILE,
                     "it is an ONNX model, not a file of weights: load it with sn_import, from <sinter/import.h>");
    if (memcmp(start + TAR_MARK, "ustar", 5) == 0)
      return sn_fail(SN_ERROR_UNSUPPORTED,
                     "it is a tar archive; if it is in PyTorch's first format, load it there and save it again");
  }
  return (s->header = safetensors_header(&s->file, metadata, &s->data_start)) ? SN_OK : sn_last_status();
}

static sn_status add_shard(reader *r, const char *name) {
  shard *s = &r->shards[r->shard_count];
  if (!(s->path = io_format("%.*s%s", (int)(io_file_name(r->path) - r->path), r->path, name))) return SN_ERROR_MEMORY;
  r->shard_count++;
  sn_status status = input_open(&s->file, s->path);
  if (status == SN_OK) status = list_tensors(s, r->metadata);
  if (r->shard_count > MOST_KEPT_OPEN) input_close(&s->file);
  return status;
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
  static const char *const names[] = {SAFETENSORS_MODEL_INDEX, SAFETENSORS_MODEL_FILE, "pytorch_model.bin.index.json",
                                      "pytorch_model.bin"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    char *file = io_format("%s/%s", path, names[i]);
    if (!file || access(file, F_OK) == 0) return file;
    free(file);
  }
  return io_format("%s/" SAFETENSORS_MODEL_FILE, path);
}

static reader *open_reader(const char *path) {
  reader *r = io_allocate(1, sizeof *r);
  if (r && (r->path = choose_file(path)) && open_files(r) == SN_OK) return r;
  io_blame(r && r->path ? r->path : path);
  free_reader(r);
  return NULL;
}

/* NULL if the shard is not PyTorch's. */
static const pytorch_tensor *pytorch_entry(const shard *s, const char *name) {
  return s->pytorch ? &pytorch_tensors_of(s->pytorch)->at[json_integer_value(json_object_get(s->header, name))] : NULL;
}

static sn_tensor *read_stored(const shard *s, sn_device *device, const stored_tensor *t, bool map) {
  input_file file = s->file;
  bool reopens = file.descriptor < 0;
  sn_status status = reopens ? input_open(&file, s->path) : SN_OK;
  if (status == SN_OK && !same_stamp(file.stamp, s->file.stamp)) status = input_changed();
  sn_tensor *x = NULL;
  if (status == SN_OK)
    x = s->pytorch ? pytorch_read(s->pytorch, &file, device, pytorch_entry(s, t->name))
                   : input_tensor(device, &file, s->data_start + t->begin, t->shape, t->dtype, map);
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
  const pytorch_tensor *pickled = pytorch_entry(s, name);
  stored_tensor t = {.name = name};
  if (pickled)
    t = (stored_tensor){name, pickled->view.shape, .dtype = pickled->view.dtype};
  else if (safetensors_entry(json_object_get(s->header, name), &t) != SN_OK)
    return NULL;
  sn_tensor *x =
      how == OUTLINED ? io_checked(sn_zeros(device, t.shape, t.dtype)) : read_stored(s, device, &t, how == MAPPED);
  if (!x && r->map) io_blame(io_file_name(s->path));
  return x;
}

/* Tied tensors are read once, and share their memory. `read` has those so far, by shard and first tensor. */
static sn_tensor *read_once(const reader *r, sn_device *device, const char *name, loading how, sn_dict *read) {
  const shard *s = shard_of(r, name);
  if (!s->pytorch) return tensor_named(r, device, name, how);
  char key[48];
  (void)snprintf(key, sizeof key, "%td %zu", s - r->shards, pytorch_entry(s, name)->first);
  if (!sn_dict_has(read, key) && io_dict_take(read, key, tensor_named(r, device, name, how)) != SN_OK) return NULL;
  return io_checked(sn_dict_get(read, key));
}

static sn_dict *all_tensors(const reader *r, sn_device *device, loading how) {
  sn_dict *read = sn_dict_new(), *dict = read ? sn_dict_new() : NULL;
  sn_status status = dict ? sn_dict_merge(dict, NULL, r->metadata) : SN_ERROR_MEMORY;
  for (void *at = json_object_iter(names_of(r)); at && status == SN_OK; at = json_object_iter_next(names_of(r), at))
    status = io_dict_take(dict, json_object_iter_key(at), read_once(r, device, json_object_iter_key(at), how, read));
  sn_dict_release(read);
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
sn_dict *sn_load_safetensors_mapped(sn_device *device, const char *path) { return load(device, path, MAPPED); }

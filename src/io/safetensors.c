/* The calls that save safetensors, and what reading and writing share. */
#include "io/safetensors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef SINTER_HAS_JANSSON
#include "text/json.h"

const char *safetensors_dtype_name(sn_dtype dtype) {
  static const char *const names[] = {
      [SN_BOOL] = "BOOL", [SN_U8] = "U8",   [SN_U16] = "U16",         [SN_U32] = "U32",
      [SN_U64] = "U64",   [SN_I8] = "I8",   [SN_I16] = "I16",         [SN_I32] = "I32",
      [SN_I64] = "I64",   [SN_F16] = "F16", [SN_BF16] = "BF16",       [SN_F32] = "F32",
      [SN_F64] = "F64",   [SN_C64] = "C64", [SN_F8_E4M3] = "F8_E4M3", [SN_F8_E5M2] = "F8_E5M2"};
  return (size_t)dtype < sizeof names / sizeof *names ? names[dtype] : NULL;
}

json_t *safetensors_parse(const char *text, size_t size, const char *what) {
  json_t *json = parse_json_object(text, size, JSON_REJECT_DUPLICATES, what);
  if (!json && sn_last_status() == SN_ERROR_FILE) sn_fail(SN_ERROR_FILE, "damaged: %s", sn_last_error());
  return json;
}

char *safetensors_print(const json_t *json, size_t flags, size_t *size) {
  *size = json_dumpb(json, NULL, 0, flags);
  char *text = io_allocate(*size + 1, 1);
  if (!text || (*size && json_dumpb(json, text, *size, flags) == *size)) return text;
  free(text);
  io_out_of_memory(*size);
  return NULL;
}

sn_status safetensors_set(json_t *object, const char *key, json_t *value) {
  if (json_object_set_new_nocheck(object, key, value) == 0) return SN_OK;
  return sn_fail(SN_ERROR_MEMORY, "out of host memory while writing JSON");
}

#else

sn_status safetensors_write(const char *path, const sn_dict *dict, size_t first, size_t end) {
  (void)dict, (void)first, (void)end;
  io_library_missing("safetensors", "Jansson");
  return io_blame(path);
}

sn_status shards_write(const char *index_path, const sn_dict *dict, uint64_t shard_bytes) {
  return safetensors_write(index_path, dict, 0, shard_bytes);
}

#endif

/* STEM-1-of-2.safetensors, with any number of digits. Some publishers repeat the ending after the stem. */
static bool is_shard_of(const char *name, const char *stem, size_t length) {
  if (strncmp(name, stem, length) != 0) return false;
  name += length;
  if (strncmp(name, ".safetensors", strlen(".safetensors")) == 0) name += strlen(".safetensors");
  int end = 0;
  (void)sscanf(name, "-%*[0-9]-of-%*[0-9].safetensors%n", &end);
  return end > 0 && !name[end];
}

/* Loaders that are given a folder choose between its model's two forms, and differ in which they prefer. */
bool safetensors_supersedes(const char *saved, const char *old) {
  if (strcmp(saved, SAFETENSORS_MODEL_FILE) == 0) saved = SAFETENSORS_MODEL_INDEX;
  if (strcmp(old, SAFETENSORS_MODEL_FILE) == 0) old = SAFETENSORS_MODEL_INDEX;
  return io_ends_with(saved, SAFETENSORS_INDEX_ENDING) &&
         (strcmp(saved, old) == 0 || is_shard_of(old, saved, strlen(saved) - strlen(SAFETENSORS_INDEX_ENDING)));
}

typedef struct {
  const char *name;
  const sn_dict *dict;
  uint64_t shard_bytes; /* 0 for a single file */
} weights;

static sn_status write_weights(const char *staging, void *context) {
  const weights *w = context;
  char *path = io_format("%s/%s", staging, w->name);
  if (!path) return SN_ERROR_MEMORY;
  sn_status status = w->shard_bytes ? shards_write(path, w->dict, w->shard_bytes)
                                    : safetensors_write(path, w->dict, 0, sn_dict_count(w->dict));
  free(path);
  return status;
}

static sn_status save_in_folder(const char *path, const sn_dict *dict, uint64_t shard_bytes) {
  weights w = {io_file_name(path), dict, shard_bytes};
  int length = (int)(w.name - path);
  char *folder = length ? io_format("%.*s", length > 1 ? length - 1 : 1, path) : io_format(".");
  sn_status status = folder ? sn_save_folder(folder, write_weights, &w, NULL) : SN_ERROR_MEMORY;
  free(folder);
  return status;
}

sn_status sn_save_safetensors(const char *path, const sn_dict *dict) {
  if (!path) return io_null_argument("save_safetensors", "path");
  if (sn_handle_check("dict", dict, "save_safetensors") != SN_OK) return SN_ERROR_ARGUMENT;
  if (strcmp(io_file_name(path), SAFETENSORS_MODEL_FILE) == 0) {
    char *index = io_format("%s.index.json", path);
    if (!index) return SN_ERROR_MEMORY;
    bool has_shards = access(index, F_OK) == 0;
    free(index);
    if (has_shards) return save_in_folder(path, dict, 0);
  }
  return safetensors_write(path, dict, 0, sn_dict_count(dict));
}

sn_status sn_save_safetensors_sharded(const char *index_path, const sn_dict *dict, uint64_t shard_bytes) {
  if (!index_path) return io_null_argument("save_safetensors_sharded", "index_path");
  if (sn_handle_check("dict", dict, "save_safetensors_sharded") != SN_OK) return SN_ERROR_ARGUMENT;
  if (!io_ends_with(index_path, SAFETENSORS_INDEX_ENDING))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the name of an index must end in " SAFETENSORS_INDEX_ENDING, index_path);
  if (shard_bytes == 0) return sn_fail(SN_ERROR_ARGUMENT, "save_safetensors_sharded: shard_bytes is 0");
  return save_in_folder(index_path, dict, shard_bytes);
}

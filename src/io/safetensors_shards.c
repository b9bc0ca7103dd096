/* Hugging Face's index: {"metadata": {"total_size": N}, "weight_map": {TENSOR: FILE, ...}}. */
#include "io/input.h"
#include "io/safetensors.h"

#ifdef SINTER_HAS_JANSSON

#include <stdlib.h>
#include <string.h>

/* Only the name is checked. Links are followed, because the Hugging Face cache is made of them. */
static sn_status check_map(json_t *map) {
  if (!json_is_object(map)) return sn_fail(SN_ERROR_FILE, "not a shard index: it has no \"weight_map\"");
  const char *name;
  json_t *value;
  json_object_foreach(map, name, value) {
    const char *file = json_string_value(value);
    if (!file) return sn_fail(SN_ERROR_FILE, "damaged: the shard of \"%.200s\" is not a string", name);
    if (!*file || strpbrk(file, "/\\") || strcmp(file, ".") == 0 || strcmp(file, "..") == 0)
      return sn_fail(SN_ERROR_FILE, "the shard \"%.200s\" is not a file in the index's own folder", file);
  }
  return SN_OK;
}

/* Loads a shard into `pool`, where each tensor is named FILE/TENSOR and the metadata FILE marks it as loaded. */
static sn_status load_shard(sn_dict *pool, sn_dict *dict, sn_device *device, const char *index_path, const char *file,
                            bool may_map) {
  char *path = io_format("%.*s%s", (int)(io_file_name(index_path) - index_path), index_path, file);
  char *prefix = io_format("%s/", file);
  sn_dict *shard = path && prefix ? sn_dict_new() : NULL;
  sn_status status = shard ? safetensors_read(shard, device, path, may_map) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = sn_dict_merge(pool, prefix, shard);
  if (status == SN_OK) status = sn_dict_set_metadata(pool, file, "");
  for (size_t i = 0; status == SN_OK && sn_dict_metadata_key(shard, i); i++) {
    const char *key = sn_dict_metadata_key(shard, i);
    status = sn_dict_set_metadata(dict, key, sn_dict_metadata(shard, key));
  }
  sn_dict_release(shard);
  free(prefix);
  free(path);
  return status == SN_OK ? SN_OK : io_blame(file);
}

static sn_status take_from_pool(sn_dict *dict, const sn_dict *pool, const char *file, const char *name) {
  char *key = io_format("%s/%s", file, name);
  if (!key) return SN_ERROR_MEMORY;
  sn_status status = sn_dict_has(pool, key)
                         ? io_dict_take(dict, name, sn_dict_get(pool, key))
                         : sn_fail(SN_ERROR_FILE, "the shard %.200s has no tensor \"%.200s\"", file, name);
  free(key);
  return status;
}

sn_status shards_read(sn_dict *dict, sn_device *device, const char *index_path, bool may_map) {
  size_t size;
  char *text = input_read_all(index_path, SAFETENSORS_MAX_HEADER, &size);
  json_t *index = text ? safetensors_parse(text, size, "the index") : NULL;
  free(text);
  if (!index) return sn_last_status();
  json_t *map = json_object_get(index, "weight_map");
  sn_dict *pool = sn_dict_new();
  sn_status status = pool ? check_map(map) : SN_ERROR_MEMORY;
  for (void *at = json_object_iter(map); at && status == SN_OK; at = json_object_iter_next(map, at)) {
    const char *file = json_string_value(json_object_iter_value(at));
    if (!sn_dict_metadata(pool, file)) status = load_shard(pool, dict, device, index_path, file, may_map);
    if (status == SN_OK) status = take_from_pool(dict, pool, file, json_object_iter_key(at));
  }
  sn_dict_release(pool);
  json_decref(index);
  return status;
}

/* Fills `ends` with the end of each shard, and counts the shards and their bytes. */
static sn_status plan_shards(const sn_dict *dict, uint64_t limit, size_t *ends, size_t *shards, uint64_t *total) {
  uint64_t used = 0;
  for (size_t i = 0; i < sn_dict_count(dict); i++) {
    sn_tensor *x = io_checked(sn_dict_get(dict, sn_dict_name(dict, i)));
    if (!x) return sn_last_status();
    uint64_t bytes = (uint64_t)sn_element_count(x) * sn_dtype_size(sn_dtype_of(x));
    sn_release(x);
    if (i == 0 || used + bytes > limit) {
      ++*shards;
      used = 0;
    }
    used += bytes;
    *total += bytes;
    ends[*shards - 1] = i + 1;
  }
  return SN_OK;
}

static sn_status write_shards(const char *index_path, const sn_dict *dict, uint64_t limit, json_t *map,
                              uint64_t *total) {
  size_t shards = 0;
  size_t *ends = io_allocate(sn_dict_count(dict), sizeof *ends);
  sn_status status = ends ? plan_shards(dict, limit, ends, &shards, total) : SN_ERROR_MEMORY;
  int stem = (int)(strlen(index_path) - strlen(SAFETENSORS_INDEX_ENDING));
  for (size_t shard = 0, first = 0; shard < shards && status == SN_OK; shard++) {
    char *path = io_format("%.*s-%05zu-of-%05zu.safetensors", stem, index_path, shard + 1, shards);
    status = path ? safetensors_write(path, dict, first, ends[shard]) : SN_ERROR_MEMORY;
    for (; first < ends[shard] && status == SN_OK; first++)
      status = safetensors_set(map, sn_dict_name(dict, first), json_string(io_file_name(path)));
    free(path);
  }
  free(ends);
  return status;
}

sn_status shards_write(const char *index_path, const sn_dict *dict, uint64_t shard_bytes) {
  json_t *index = json_object();
  uint64_t total = 0;
  sn_status status = safetensors_set(index, "metadata", json_object());
  if (status == SN_OK) status = safetensors_set(index, "weight_map", json_object());
  if (status == SN_OK)
    status = write_shards(index_path, dict, shard_bytes, json_object_get(index, "weight_map"), &total);
  if (status == SN_OK)
    status = safetensors_set(json_object_get(index, "metadata"), "total_size", json_integer((json_int_t)total));
  size_t size = 0;
  char *text = status == SN_OK ? safetensors_print(index, JSON_INDENT(2), &size) : NULL;
  status = text ? sn_save_bytes(index_path, text, size) : sn_last_status();
  free(text);
  json_decref(index);
  return status;
}

#endif

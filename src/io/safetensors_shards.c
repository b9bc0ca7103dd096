/* Writing shards, and Hugging Face's index of them: {"metadata": {"total_size": N}, "weight_map": {TENSOR: FILE, ...}}.
 */
#include "io/safetensors.h"

#ifdef SINTER_HAS_JANSSON

#include <stdlib.h>
#include <string.h>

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

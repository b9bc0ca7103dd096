/* One safetensors file: a 64-bit length, a JSON header of that length, and the tensors' bytes with no gaps. */
#ifndef SINTER_IO_SAFETENSORS_H
#define SINTER_IO_SAFETENSORS_H

#include "io/input.h"

#define SAFETENSORS_MAX_HEADER 100000000 /* the format's own limit */
#define SAFETENSORS_METADATA "__metadata__"
#define SAFETENSORS_INDEX_ENDING ".safetensors.index.json"
#define SAFETENSORS_MODEL_FILE "model.safetensors"
#define SAFETENSORS_MODEL_INDEX "model" SAFETENSORS_INDEX_ENDING

/* Whether saving a file named `saved` makes the file `old` in the same folder obsolete. */
bool safetensors_supersedes(const char *saved, const char *old);

/* Writes the tensors from `first` to before `end`, and all metadata. */
sn_status safetensors_write(const char *path, const sn_dict *dict, size_t first, size_t end);

/* Writes an index and its shards. */
sn_status shards_write(const char *index_path, const sn_dict *dict, uint64_t shard_bytes);

#ifdef SINTER_HAS_JANSSON
#include <jansson.h>

typedef struct {
  const char *name;
  sn_dims shape;
  sn_dtype dtype;
  uint64_t begin, end; /* from the start of the data */
} stored_tensor;

/* The checked header, from each tensor's name to its entry. Its metadata goes to `metadata`. NULL on failure. */
json_t *safetensors_header(const input_file *file, sn_dict *metadata, uint64_t *data_start);
/* Fills in all but the name. */
sn_status safetensors_entry(const json_t *entry, stored_tensor *t);

/* NULL for a dtype that is none. */
const char *safetensors_dtype_name(sn_dtype dtype);
/* Parses a JSON object, which errors call `what`. NULL on failure. */
json_t *safetensors_parse(const char *text, size_t size, const char *what);
/* The text, in memory from malloc. NULL on failure. */
char *safetensors_print(const json_t *json, size_t flags, size_t *size);
/* Takes over `value`, which is NULL if making it failed. */
sn_status safetensors_set(json_t *object, const char *key, json_t *value);
#endif

#endif

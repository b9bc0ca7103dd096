/* GGUF, the file format of llama.cpp: settings under keys, and then tensors. Versions 2 and 3 are read, little-endian.
 * A model that is split into files such as "NAME-00001-of-00003.gguf" is opened through the first.
 *
 * A file is refused if it has more than 65,536 keys or tensors, 16 million elements in its lists, 128 MiB before its
 * tensors, or 128 parts. What file.h says of errors, loads and saves holds here too. */
#ifndef SINTER_GGUF_H
#define SINTER_GGUF_H

#include <sinter/dict.h>

typedef struct sn_gguf sn_gguf;

/* The numbers are the format's. */
typedef enum {
  SN_GGUF_U8,
  SN_GGUF_I8,
  SN_GGUF_U16,
  SN_GGUF_I16,
  SN_GGUF_U32,
  SN_GGUF_I32,
  SN_GGUF_F32,
  SN_GGUF_BOOL,
  SN_GGUF_TEXT,
  SN_GGUF_U64 = 10,
  SN_GGUF_I64,
  SN_GGUF_F64
} sn_gguf_type;

/* In a file that is open, a zero byte follows the bytes, which may hold more. */
typedef struct {
  const char *bytes;
  size_t size;
} sn_gguf_text;

typedef struct {
  const char *key;
  sn_gguf_type type;
  bool is_list;
  size_t count;              /* 1 if it is no list */
  const double *numbers;     /* for every type but text; an integer past 2^53 is rounded */
  const sn_gguf_text *texts; /* for text */
} sn_gguf_value;

typedef struct {
  const char *name;
  const char *type; /* as llama.cpp names it: "F16", "Q4_K" and so on */
  sn_dims shape;    /* in values, with the axes in Sinter's order, which is the reverse of the file's */
  sn_dtype dtype;   /* SN_U8 if the values are stored in blocks */
  uint64_t bytes;
} sn_gguf_tensor;

SN_BEGIN_DECLARATIONS

/* Whether `path` is a file that begins as GGUF does, or whose name ends in ".gguf". It sets no error. */
bool sn_is_gguf(const char *path);
/* Reads and checks all but the tensors' values. NULL on failure. Threads may share the file. Closing NULL is fine. */
sn_gguf *sn_gguf_open(const char *path);
void sn_gguf_close(sn_gguf *file);

/* What the file holds, in its order or by name; valid while it is open. NULL, with no error, if there is none. */
const sn_gguf_value *sn_gguf_value_at(const sn_gguf *file, size_t index);
const sn_gguf_value *sn_gguf_value_of(const sn_gguf *file, const char *key);
const sn_gguf_tensor *sn_gguf_tensor_at(const sn_gguf *file, size_t index);
const sn_gguf_tensor *sn_gguf_tensor_of(const sn_gguf *file, const char *name);

/* A copy of the tensor as it is stored. Values in blocks come as u8, with the bytes of a row as the last axis. */
sn_tensor *sn_gguf_read(const sn_gguf *file, sn_device *device, const char *name);
/* Saves `count` values, and the optional `tensors`, which are floats or signed integers of at most four axes. Their
 * metadata is left out. A number that its type cannot hold is an error, and so is the key "general.alignment". */
sn_status sn_save_gguf(const char *path, const sn_gguf_value *values, size_t count, const sn_dict *tensors);

SN_END_DECLARATIONS

#endif

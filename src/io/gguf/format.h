/* The layout of a GGUF file. All numbers are little-endian, and a text is a u64 length and its bytes.
 *
 *   "GGUF", u32 version, u64 number of tensors, u64 number of keys
 *   for each key:     text, u32 type, value; a list has the type 9, then u32 type of the elements, u64 count, elements
 *   for each tensor:  text, u32 rank, a u64 for each axis from the last, u32 type, u64 offset from the first tensor
 *   the tensors, each padded to the alignment, as is all that comes before them */
#ifndef SINTER_IO_GGUF_FORMAT_H
#define SINTER_IO_GGUF_FORMAT_H

#include "io/input.h"

#include <sinter/gguf.h>

#define GGUF_MAGIC "GGUF"
#define GGUF_ALIGNMENT_KEY "general.alignment"

enum { GGUF_VERSION = 3, GGUF_LIST = 9, GGUF_USUAL_ALIGNMENT = 32, GGUF_MAX_RANK = 4 };
enum { GGUF_MAX_ENTRIES = 1 << 16, GGUF_MAX_ELEMENTS = 1 << 24, GGUF_MAX_HEADER = 128 << 20, GGUF_MAX_PARTS = 128 };

typedef struct {
  const char *name;
  uint32_t number;
  sn_dtype dtype;
  uint32_t length, bytes; /* of a block */
} gguf_tensor_type;

/* types.c. The first two give NULL if there is none. */
const gguf_tensor_type *gguf_type_numbered(uint32_t number);
const gguf_tensor_type *gguf_type_for(sn_dtype dtype);
/* The bytes of a number, or 0 for any other type. */
size_t gguf_number_size(uint32_t type);
double gguf_load_number(sn_gguf_type type, const char *bytes);
/* Writes 8 bytes at most, and returns whether the type holds the number. Floats are rounded. */
bool gguf_store_number(sn_gguf_type type, double number, char *bytes);

typedef struct {
  sn_gguf_tensor about;
  sn_dims stored;  /* the shape that is read */
  uint64_t offset; /* in its file */
  size_t part;
} gguf_entry;

/* One file. The names and the texts lie in `header`. */
typedef struct {
  char *path, *header;
  input_file file;
  sn_gguf_value *values;
  gguf_entry *tensors;
  size_t value_count, tensor_count;
} gguf_part;

/* header.c. Opens the part's path, and checks that its tensors lie in the file. Close it also after a failure. */
sn_status gguf_open_part(gguf_part *part);
void gguf_close_part(gguf_part *part);

static inline uint64_t gguf_padded(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

#endif

/* Reads what comes before a GGUF file's tensors. The header does not say how long it is, so it is read piece by piece
 * as it is parsed. Every count is held against the bytes that are left before anything is allocated for it. */
#include "io/gguf/format.h"
#include "io/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The first failure stays in `status`, and later calls give zeros. */
typedef struct {
  gguf_part *part;
  uint64_t at, filled, room;
  uint64_t elements; /* of all lists so far */
  sn_status status;
} cursor;

#define refuse(c, kind, ...) ((c)->status = (c)->status == SN_OK ? sn_fail(kind, __VA_ARGS__) : (c)->status)

static bool has_room(cursor *c, uint64_t count, uint64_t size) {
  if (count > (c->part->file.size - c->at) / size)
    refuse(c, SN_ERROR_FILE, "cut off or damaged: at byte %" PRIu64 " its header calls for more than the file holds",
           c->at);
  if (count > (c->room - c->at) / size)
    refuse(c, SN_ERROR_FILE, "its header is larger than the limit of %d MiB", GGUF_MAX_HEADER >> 20);
  return c->status == SN_OK;
}

static char *take(cursor *c, uint64_t size) {
  enum { READ_AHEAD = 1 << 18 };
  if (!has_room(c, size, 1)) return NULL;
  if (c->at + size > c->filled) {
    uint64_t end = c->at + size + READ_AHEAD < c->room ? c->at + size + READ_AHEAD : c->room;
    c->status = input_read(&c->part->file, c->filled, c->part->header + c->filled, end - c->filled);
    c->filled = end;
  }
  c->at += size;
  return c->status == SN_OK ? c->part->header + c->at - size : NULL;
}

static uint64_t take_whole(cursor *c, size_t size) {
  uint64_t whole = 0;
  const char *bytes = take(c, size);
  if (bytes) memcpy(&whole, bytes, size);
  return whole;
}

/* The text moves back over the last byte of its length, which makes room for a zero byte after it. */
static sn_gguf_text take_text(cursor *c) {
  uint64_t size = take_whole(c, 8);
  char *bytes = take(c, size);
  if (!bytes) return (sn_gguf_text){"", 0};
  memmove(bytes - 1, bytes, size);
  *(bytes - 1 + size) = '\0';
  return (sn_gguf_text){bytes - 1, size};
}

static const char *take_name(cursor *c) {
  enum { LONGEST_NAME = 1024 };
  uint64_t start = c->at;
  sn_gguf_text name = take_text(c);
  bool is_name = name.size && name.size <= LONGEST_NAME && utf8_is_valid(name.bytes, name.size);
  for (size_t i = 0; is_name && i < name.size; i++) is_name = (unsigned char)name.bytes[i] >= ' ';
  if (!is_name)
    refuse(c, SN_ERROR_FILE, "damaged: the name at byte %" PRIu64 " is not a text of 1 to %d bytes", start,
           LONGEST_NAME);
  return name.bytes;
}

static void *allocate(cursor *c, size_t count, size_t size) {
  void *room = c->status == SN_OK ? io_allocate(count + 1, size) : NULL;
  if (!room && c->status == SN_OK) c->status = SN_ERROR_MEMORY;
  return room;
}

static void take_value(cursor *c, sn_gguf_value *value) {
  value->key = take_name(c);
  uint32_t type = (uint32_t)take_whole(c, 4);
  if ((value->is_list = type == GGUF_LIST)) type = (uint32_t)take_whole(c, 4);
  uint64_t count = value->is_list ? take_whole(c, 8) : 1;
  size_t size = type == SN_GGUF_TEXT ? 8 : gguf_number_size(type);
  if (type == GGUF_LIST)
    refuse(c, SN_ERROR_UNSUPPORTED, "\"%s\" is a list of lists, which is not supported", value->key);
  if (!size) refuse(c, SN_ERROR_FILE, "damaged: \"%s\" has the unknown type %" PRIu32, value->key, type);
  if (!size || !has_room(c, count, size)) return;
  if ((c->elements += count) > GGUF_MAX_ELEMENTS)
    refuse(c, SN_ERROR_FILE, "its lists have more than the limit of %d elements", GGUF_MAX_ELEMENTS);
  value->type = (sn_gguf_type)type;
  value->count = count;
  if (type == SN_GGUF_TEXT) {
    sn_gguf_text *texts = allocate(c, count, sizeof *texts);
    for (size_t i = 0; texts && c->status == SN_OK && i < count; i++) texts[i] = take_text(c);
    value->texts = texts;
    return;
  }
  double *numbers = allocate(c, count, sizeof *numbers);
  const char *bytes = take(c, count * size);
  for (size_t i = 0; numbers && bytes && i < count; i++) numbers[i] = gguf_load_number(value->type, bytes + i * size);
  value->numbers = numbers;
}

static void take_tensor(cursor *c, gguf_entry *entry) {
  sn_gguf_tensor *t = &entry->about;
  t->name = take_name(c);
  uint64_t rank = take_whole(c, 4);
  if (rank > GGUF_MAX_RANK) refuse(c, SN_ERROR_FILE, "damaged: the tensor \"%s\" has %" PRIu64 " axes", t->name, rank);
  if (c->status != SN_OK) return;
  t->shape.count = (int)rank;
  while (rank-- > 0) t->shape.at[rank] = (int64_t)take_whole(c, 8);
  uint32_t number = (uint32_t)take_whole(c, 4);
  entry->offset = take_whole(c, 8);
  const gguf_tensor_type *type = gguf_type_numbered(number);
  if (!type) refuse(c, SN_ERROR_UNSUPPORTED, "the tensor \"%s\" has the unknown type %" PRIu32, t->name, number);
  if (!type || c->status != SN_OK) return;
  t->type = type->name;
  t->dtype = type->dtype;
  entry->stored = t->shape;
  uint64_t as_floats;
  int64_t columns = t->shape.count ? t->shape.at[t->shape.count - 1] : 1;
  if (columns % type->length || columns > INT64_MAX / type->bytes ||
      io_byte_size(t->shape, SN_F32, &as_floats) != SN_OK)
    refuse(c, SN_ERROR_FILE, "damaged: the tensor \"%s\" has a shape that %s cannot have", t->name, t->type);
  else if (type->length > 1)
    entry->stored.at[t->shape.count - 1] = columns / type->length * type->bytes;
  if (c->status == SN_OK) c->status = io_byte_size(entry->stored, t->dtype, &t->bytes);
}

static uint64_t alignment_of(cursor *c) {
  for (const sn_gguf_value *v = c->part->values; c->status == SN_OK && v < c->part->values + c->part->value_count;
       v++) {
    if (strcmp(v->key, GGUF_ALIGNMENT_KEY) != 0) continue;
    uint32_t alignment = v->type == SN_GGUF_U32 && !v->is_list ? (uint32_t)v->numbers[0] : 0;
    if (alignment && !(alignment & (alignment - 1))) return alignment;
    refuse(c, SN_ERROR_FILE, "damaged: \"" GGUF_ALIGNMENT_KEY "\" is not a power of two");
  }
  return GGUF_USUAL_ALIGNMENT;
}

/* As in llama.cpp, each tensor must follow the one before it. So none overlaps another, and all fit in the file. */
static void place_tensors(cursor *c) {
  gguf_part *part = c->part;
  uint64_t alignment = alignment_of(c), start = gguf_padded(c->at, alignment), next = 0;
  for (size_t i = 0; c->status == SN_OK && i < part->tensor_count; i++) {
    gguf_entry *entry = &part->tensors[i];
    if (entry->offset != next)
      refuse(c, SN_ERROR_FILE, "damaged: the tensor \"%s\" does not follow the one before it", entry->about.name);
    entry->offset = start + next;
    if (entry->offset > part->file.size || entry->about.bytes > part->file.size - entry->offset)
      refuse(c, SN_ERROR_FILE, "cut off: it ends at byte %" PRIu64 ", before the end of the tensor \"%s\"",
             part->file.size, entry->about.name);
    next += gguf_padded(entry->about.bytes, alignment);
  }
}

static void take_version(cursor *c) {
  if (!c->part->file.size) refuse(c, SN_ERROR_FILE, "it is empty");
  const char *magic = take(c, 4);
  if (magic && memcmp(magic, GGUF_MAGIC, 4) != 0) refuse(c, SN_ERROR_FILE, "it is not a GGUF file");
  uint64_t version = take_whole(c, 4);
  if (version && version % (1 << 16) == 0)
    refuse(c, SN_ERROR_UNSUPPORTED, "it is for big-endian machines, which is not supported");
  if (version < 2 || version > GGUF_VERSION)
    refuse(c, SN_ERROR_UNSUPPORTED, "it has version %" PRIu64 " of GGUF, and only 2 and 3 are supported", version);
}

sn_status gguf_open_part(gguf_part *part) {
  enum { SMALLEST_ENTRY = 14 };
  if (input_open(&part->file, part->path) != SN_OK) return sn_last_status();
  cursor c = {part, .room = part->file.size < GGUF_MAX_HEADER ? part->file.size : GGUF_MAX_HEADER};
  /* Only the pages that the header fills take memory. */
  if (!(part->header = malloc(c.room + 1))) return io_out_of_memory(c.room + 1);
  take_version(&c);
  uint64_t tensors = take_whole(&c, 8), values = take_whole(&c, 8);
  if (tensors > GGUF_MAX_ENTRIES || values > GGUF_MAX_ENTRIES)
    refuse(&c, SN_ERROR_FILE, "it lists %" PRIu64 " keys and %" PRIu64 " tensors, and the limit of each is %d", values,
           tensors, GGUF_MAX_ENTRIES);
  has_room(&c, tensors + values, SMALLEST_ENTRY);
  part->values = allocate(&c, values, sizeof *part->values);
  part->tensors = allocate(&c, tensors, sizeof *part->tensors);
  if (!part->values || !part->tensors) return c.status;
  while (c.status == SN_OK && part->value_count < values) take_value(&c, &part->values[part->value_count++]);
  while (c.status == SN_OK && part->tensor_count < tensors) take_tensor(&c, &part->tensors[part->tensor_count++]);
  place_tensors(&c);
  return c.status;
}

void gguf_close_part(gguf_part *part) {
  for (size_t i = 0; i < part->value_count; i++) {
    free((void *)part->values[i].numbers);
    free((void *)part->values[i].texts);
  }
  input_close(&part->file);
  free(part->values);
  free(part->tensors);
  free(part->header);
  free(part->path);
}

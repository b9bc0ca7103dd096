#include "export/protobuf.h"

#include <stdlib.h>
#include <string.h>

enum { VARINT = 0, DELIMITED = 2, FIXED_32 = 5, LONGEST_VARINT = 10 };

static char *extend(proto_writer *out, size_t size) {
  if (out->status == SN_OK && size > INT32_MAX - out->size)
    out->status = sn_fail(SN_ERROR_UNSUPPORTED, "the model is larger than the 2 GiB that one ONNX file can hold");
  if (out->status != SN_OK) return NULL;
  if (!out->bytes || out->size + size > out->capacity) {
    size_t capacity = out->size + size + out->size / 2 + 4096;
    char *grown = realloc(out->bytes, capacity);
    if (!grown) {
      out->status = sn_fail(SN_ERROR_MEMORY, "out of host memory for %zu bytes of an ONNX file", capacity);
      return NULL;
    }
    out->bytes = grown;
    out->capacity = capacity;
  }
  out->size += size;
  return out->bytes + out->size - size;
}

static size_t spell_varint(uint64_t number, unsigned char *bytes) {
  size_t length = 0;
  for (; number >= 0x80; number >>= 7) bytes[length++] = (unsigned char)(number | 0x80);
  bytes[length++] = (unsigned char)number;
  return length;
}

static void put_bytes(proto_writer *out, const void *bytes, size_t size) {
  char *room = extend(out, size);
  if (room) memcpy(room, bytes, size);
}

static void put_varint(proto_writer *out, uint64_t number) {
  unsigned char bytes[LONGEST_VARINT];
  put_bytes(out, bytes, spell_varint(number, bytes));
}

static void put_tag(proto_writer *out, int field, unsigned type) { put_varint(out, (unsigned)field << 3 | type); }

void proto_put_integer(proto_writer *out, int field, int64_t number) {
  put_tag(out, field, VARINT);
  put_varint(out, (uint64_t)number);
}

void proto_put_float(proto_writer *out, int field, float number) {
  put_tag(out, field, FIXED_32);
  put_bytes(out, &number, sizeof number);
}

void *proto_put_room(proto_writer *out, int field, size_t size) {
  put_tag(out, field, DELIMITED);
  put_varint(out, size);
  return extend(out, size);
}

void proto_put_text(proto_writer *out, int field, const char *text) {
  size_t size = strlen(text);
  put_tag(out, field, DELIMITED);
  put_varint(out, size);
  put_bytes(out, text, size);
}

size_t proto_begin_message(proto_writer *out, int field) {
  put_tag(out, field, DELIMITED);
  return out->size;
}

/* The length goes before the content, and how long it is itself is known only now. */
void proto_end_message(proto_writer *out, size_t start) {
  unsigned char bytes[LONGEST_VARINT];
  size_t size = out->size - start, length = spell_varint(size, bytes);
  if (!extend(out, length)) return;
  memmove(out->bytes + start + length, out->bytes + start, size);
  memcpy(out->bytes + start, bytes, length);
}

/* Spans and buffers of UTF-8, and the state of one call that works on them. */
#ifndef SINTER_MODELS_TOKENIZER_TEXT_H
#define SINTER_MODELS_TOKENIZER_TEXT_H

#include <sinter/models/tokenizer.h>
#include <string.h>

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    sn_status tried_ = (call);                                                                                         \
    if (tried_ != SN_OK) return tried_;                                                                                \
  } while (0)
#define damaged(...) (sn_fail(SN_ERROR_FILE, __VA_ARGS__), SN_ERROR_FILE)
#define unsupported(...) (sn_fail(SN_ERROR_UNSUPPORTED, __VA_ARGS__), SN_ERROR_UNSUPPORTED)
#define tokenizer_out_of_memory() (sn_fail(SN_ERROR_MEMORY, "tokenizer: out of host memory"), SN_ERROR_MEMORY)

#define LITERAL(text) ((sn_text){"" text, sizeof(text) - 1})
/* The arguments of "%.*s" that show the start of a text in a message. */
#define QUOTED(text) (int)sn_utf8_whole_size((text).bytes, (text).size < 40 ? (text).size : 40), (text).bytes

static inline sn_text slice(sn_text text, size_t begin, size_t end) {
  return (sn_text){text.bytes + begin, end - begin};
}
static inline sn_text skip(sn_text text, size_t begin) { return slice(text, begin, text.size); }
static inline bool starts_with(sn_text text, sn_text start) {
  return start.size <= text.size && (start.size == 0 || memcmp(text.bytes, start.bytes, start.size) == 0);
}
static inline bool same_text(sn_text a, sn_text b) { return a.size == b.size && starts_with(a, b); }

/* Grows as needed, and also serves as an array of any type. Zero is empty; free `bytes`. */
typedef struct {
  char *bytes;
  size_t size, capacity;
} buffer;

static inline sn_text text_in(const buffer *from) { return (sn_text){from->bytes ? from->bytes : "", from->size}; }

/* What one call needs besides the tokenizer, which threads share and so never change. The first failure stays in
 * `status` and makes later writes do nothing, so a stage need not check each of them. */
typedef struct {
  sn_status status;
  size_t budget; /* the bytes that may still be written: a file's steps could otherwise multiply a text without end */
  struct pattern_search *search;
  buffer scratch; /* for a step's own use; it holds nothing across a call of another step */
} workspace;

/* For work on `size` bytes. */
workspace workspace_for(size_t size);
/* Frees what it holds, and returns its status. */
sn_status workspace_end(workspace *work);
/* Room for `size` more bytes at the end, which this does not count as written. NULL after any failure. */
void *make_room(workspace *work, buffer *to, size_t size);
void overspend(workspace *work);

static inline void put(workspace *work, buffer *to, sn_text text) {
  if (text.size > work->budget) overspend(work);
  if (text.size == 0 || work->status != SN_OK) return;
  if (to->capacity - to->size < text.size && !make_room(work, to, text.size)) return;
  memcpy(to->bytes + to->size, text.bytes, text.size);
  to->size += text.size;
  work->budget -= text.size;
}

static inline void put_id(workspace *work, buffer *to, int32_t id) { put(work, to, (sn_text){(char *)&id, sizeof id}); }
static inline int32_t *ids_in(const buffer *from) { return (int32_t *)(void *)from->bytes; }
static inline size_t id_count(const buffer *from) { return from->size / sizeof(int32_t); }

/* utf8.c. Only the first three take bytes that may not be UTF-8. */

/* How many of the first bytes are whole characters. */
size_t utf8_valid_size(sn_text bytes);
/* With U+FFFD for what is not UTF-8. */
void put_repaired(workspace *work, buffer *to, sn_text bytes);
/* Byte-level vocabularies spell each byte as one visible character. */
void put_spelled_bytes(workspace *work, buffer *to, sn_text bytes);
/* The reverse. A spelling with any other character stands for itself. */
void put_unspelled_bytes(workspace *work, buffer *to, sn_text spelling);
void put_character(workspace *work, buffer *to, int32_t code);

static inline bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

/* The character at `*at`, which moves past it. */
static inline int32_t next_character(sn_text text, size_t *at) {
  int32_t code = (unsigned char)text.bytes[(*at)++];
  if (code < 0x80) return code;
  int more = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
  for (code &= 0x3f >> more; more > 0; more--) code = code << 6 | (text.bytes[(*at)++] & 0x3f);
  return code;
}

/* The character before `*at`, which moves to its start. */
static inline int32_t previous_character(sn_text text, size_t *at) {
  while (continues_character(text.bytes[--*at])) continue;
  return next_character(text, &(size_t){*at});
}

static inline size_t character_end(sn_text text, size_t at) {
  next_character(text, &at);
  return at;
}

#endif

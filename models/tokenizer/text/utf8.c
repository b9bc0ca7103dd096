/* Checking and writing UTF-8, and the spelling of bytes in byte-level vocabularies. */
#include "tokenizer/text/text.h"

typedef enum { CHARACTER_WHOLE, CHARACTER_CUT_OFF, CHARACTER_INVALID } character_state;

/* The bytes of the character at the start of `bytes`, or of its longest valid beginning (at least 1). The ranges of the
 * second byte rule out overlong forms, surrogates and what lies past U+10FFFF. */
static size_t utf8_character(const char *bytes, size_t size, character_state *state) {
  const unsigned char *at = (const unsigned char *)bytes;
  size_t length = at[0] < 0x80 ? 1 : at[0] < 0xc2 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : at[0] < 0xf5 ? 4 : 0;
  unsigned low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
  unsigned high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
  size_t good = 1;
  for (; good < length && good < size && at[good] >= low && at[good] <= high; good++) low = 0x80, high = 0xbf;
  *state = good == length ? CHARACTER_WHOLE : length && good == size ? CHARACTER_CUT_OFF : CHARACTER_INVALID;
  return good;
}

size_t sn_utf8_whole_size(const char *bytes, size_t size) {
  for (size_t back = 1; bytes && back <= 3 && back <= size; back++) {
    character_state state;
    utf8_character(bytes + size - back, back, &state);
    if (state == CHARACTER_CUT_OFF) return size - back;
  }
  return bytes ? size : 0;
}

size_t utf8_valid_size(sn_text bytes) {
  size_t at = 0;
  while (at < bytes.size) {
    character_state state = CHARACTER_WHOLE;
    size_t length = bytes.bytes[at] & 0x80 ? utf8_character(bytes.bytes + at, bytes.size - at, &state) : 1;
    if (state != CHARACTER_WHOLE) break;
    at += length;
  }
  return at;
}

void put_repaired(workspace *work, buffer *to, sn_text bytes) {
  for (;;) {
    size_t valid = utf8_valid_size(bytes);
    put(work, to, slice(bytes, 0, valid));
    if (valid == bytes.size) return;
    put(work, to, LITERAL("\uFFFD"));
    character_state state;
    bytes = skip(bytes, valid + utf8_character(bytes.bytes + valid, bytes.size - valid, &state));
  }
}

void put_character(workspace *work, buffer *to, int32_t code) {
  if (code < 0x80) {
    put(work, to, (sn_text){&(char){(char)code}, 1});
    return;
  }
  char bytes[4];
  size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (size_t i = size - 1; i > 0; i--, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3f));
  bytes[0] = (char)(0xf00 >> size | code);
  put(work, to, (sn_text){bytes, size});
}

/* A visible Latin-1 character spells its own byte. The other bytes are U+0100 and up, in their order. */
enum { CONTROLS_AND_SPACE = 0x21, UP_TO_NO_BREAK_SPACE = CONTROLS_AND_SPACE + 0xa1 - 0x7f, SOFT_HYPHEN = 0xad };

static bool is_visible(int32_t byte) { return byte > ' ' && (byte < 0x7f || byte > 0xa0) && byte != SOFT_HYPHEN; }

static int32_t character_of_byte(int32_t byte) {
  if (is_visible(byte)) return byte;
  return 0x100 + (byte <= ' ' ? byte : byte == SOFT_HYPHEN ? UP_TO_NO_BREAK_SPACE : byte - 0x7f + CONTROLS_AND_SPACE);
}

static int byte_of_character(int32_t code) {
  if (code < 0x100) return is_visible(code) ? code : -1;
  code -= 0x100;
  if (code < UP_TO_NO_BREAK_SPACE) return code < CONTROLS_AND_SPACE ? code : code - CONTROLS_AND_SPACE + 0x7f;
  return code == UP_TO_NO_BREAK_SPACE ? SOFT_HYPHEN : -1;
}

void put_spelled_bytes(workspace *work, buffer *to, sn_text bytes) {
  for (size_t i = 0; i < bytes.size; i++) put_character(work, to, character_of_byte((unsigned char)bytes.bytes[i]));
}

void put_unspelled_bytes(workspace *work, buffer *to, sn_text spelling) {
  size_t before = to->size;
  for (size_t at = 0; at < spelling.size;) {
    int byte = byte_of_character(next_character(spelling, &at));
    if (byte < 0) {
      to->size = before;
      put(work, to, spelling);
      return;
    }
    put(work, to, (sn_text){&(char){(char)byte}, 1});
  }
}

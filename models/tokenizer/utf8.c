#include "tokenizer/tokenizer.h"

/* The ranges of the second byte rule out overlong forms, surrogates and what lies past U+10FFFF. */
size_t utf8_character(const char *bytes, size_t size, character_state *state) {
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

#include "io/utf8.h"

static int continuation_count(uint32_t code) { return (code >= 0x80) + (code >= 0x800) + (code >= 0x10000); }

bool utf8_is_valid(const char *text, size_t size) {
  const uint8_t *at = (const uint8_t *)text;
  const uint8_t *end = at + size;
  while (at < end) {
    uint32_t code = *at++;
    if (code < 0x80) continue;
    int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (more == 0 || code >= 0xf8 || end - at < more) return false;
    code &= 0x3fU >> more;
    for (int i = 0; i < more; i++) {
      if ((*at & 0xc0) != 0x80) return false;
      code = code << 6 | (*at++ & 0x3fU);
    }
    if (continuation_count(code) != more || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

uint32_t utf8_take(const char **at) {
  uint32_t code = (uint8_t) * (*at)++;
  int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
  if (more) code &= 0x3fU >> more;
  while (more--) code = code << 6 | ((uint8_t) * (*at)++ & 0x3fU);
  return code;
}

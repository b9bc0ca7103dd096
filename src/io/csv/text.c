#include "io/csv/csv.h"
#include "io/input.h"
#include "io/utf8.h"

#include <stdlib.h>
#include <string.h>

#define MAX_FILE ((uint64_t)16 << 30)

static bool begins_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* A lone surrogate becomes the replacement character. */
static char *put_utf16(char *out, const uint8_t *bytes, size_t size, bool big_endian) {
  uint32_t high = 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    uint32_t unit = (uint32_t)bytes[i + !big_endian] << 8 | bytes[i + big_endian];
    bool is_low = (unit & 0xfc00) == 0xdc00;
    bool is_high = (unit & 0xfc00) == 0xd800;
    if ((high != 0) != is_low) out = utf8_put(out, 0xfffd);
    if (high && is_low) out = utf8_put(out, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
    if (!is_low && !is_high) out = utf8_put(out, unit);
    high = is_high ? unit : 0;
  }
  return out;
}

static char *put_windows_1252(char *out, const uint8_t *bytes, size_t size) {
  static const uint16_t from_0x80[32] = {0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                         0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd,
                                         0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                         0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};
  for (size_t i = 0; i < size; i++)
    out = utf8_put(out, (bytes[i] & 0xe0) == 0x80 ? from_0x80[bytes[i] & 0x1f] : bytes[i]);
  return out;
}

/* Takes over `text`. UTF-16 shows by its byte-order mark or by the zero bytes of ASCII. Other text that is not UTF-8
 * is taken for what Excel saves in the West; a wrong guess changes only the spelling of names. */
static char *to_utf8(char *text, size_t *size) {
  bool big = begins_with(text, "\xfe\xff") || (*size >= 4 && !text[0] && text[1] && !text[2] && text[3]);
  bool little = begins_with(text, "\xff\xfe") || (*size >= 4 && text[0] && !text[1] && text[2] && !text[3]);
  if (!big && !little && utf8_is_valid(text, *size)) return text;
  char *converted = io_allocate(*size + 1, 3);
  const uint8_t *bytes = (const uint8_t *)text;
  if (converted) {
    char *end = big || little ? put_utf16(converted, bytes, *size, big) : put_windows_1252(converted, bytes, *size);
    *size = (size_t)(end - converted);
  }
  free(text);
  return converted;
}

static const char *other_format(const char *text) {
  if (begins_with(text, "PK\3\4") || begins_with(text, "\xd0\xcf\x11\xe0"))
    return "it is a workbook or an archive: save the sheet as CSV";
  return begins_with(text, "\x1f\x8b") ? "it is gzipped: unpack it first" : NULL;
}

char *csv_read_text(const char *path) {
  size_t size;
  char *text = input_read_all(path, MAX_FILE, &size);
  const char *fault = text ? other_format(text) : NULL;
  if (text && !fault) text = to_utf8(text, &size);
  if (!text) return NULL;
  if (size && text[size - 1] == '\x1a') text[--size] = '\0'; /* the end-of-file mark of DOS */
  if (!fault && strlen(text) != size) fault = "it holds zero bytes, so it is not text";
  if (!fault) return text;
  sn_fail(SN_ERROR_FILE, "not a CSV file: %s", fault);
  free(text);
  return NULL;
}

#include "io/text.h"
#include "io/csv/csv.h"
#include "io/input.h"

#include <stdlib.h>
#include <string.h>

static bool begins_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static const char *other_format(const char *bytes) {
  if (begins_with(bytes, "PK\3\4") || begins_with(bytes, "\xd0\xcf\x11\xe0"))
    return "it is a workbook or an archive: save the sheet as CSV";
  return begins_with(bytes, "\x1f\x8b") ? "it is gzipped: unpack it first" : NULL;
}

char *csv_read_text(const char *path, const char *encoding) {
  size_t size;
  char *bytes = input_read_all(path, IO_MAX_TEXT, &size);
  const char *fault = bytes ? other_format(bytes) : NULL;
  if (fault) sn_fail(SN_ERROR_FILE, "not a CSV file: %s", fault);
  char *text = bytes && !fault ? text_decode(bytes, &size, encoding) : NULL;
  free(bytes);
  if (text && size && text[size - 1] == '\x1a') text[size - 1] = '\0'; /* the end-of-file mark of DOS */
  return text;
}

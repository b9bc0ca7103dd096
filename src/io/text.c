#include "io/text.h"

#include "io/input.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static size_t last_line_of(const char *text) {
  size_t line = 1;
  for (; *text; text++) line += *text == '\n' || (*text == '\r' && text[1] != '\n');
  return line;
}

char *text_decode(char *bytes, size_t *size, const char *encoding) {
  bool named = encoding && *encoding;
  iconv_t converter = iconv_open("UTF-8", named ? encoding : "UTF-8");
  if (converter == (iconv_t)-1) {
    if (named && errno == EINVAL)
      sn_fail(SN_ERROR_ARGUMENT, "the encoding option names \"%.60s\", which is not known: `iconv -l` lists the names",
              encoding);
    else
      io_system_error("convert its text");
    return NULL;
  }
  size_t left = *size, room = named ? 4 * left : left; /* a character has up to four bytes in UTF-8 */
  char *text = io_allocate(room + 1, 1), *end = text;
  bool converted = text && iconv(converter, &bytes, &left, &end, &room) != (size_t)-1;
  iconv_close(converter);
  if (!text) return NULL;
  *size = strlen(text);
  if (!converted || text + *size != end) {
    sn_fail(SN_ERROR_FILE, "line %zu is not %.60s text%s: set the encoding option, such as to windows-1252 or UTF-16",
            last_line_of(text), named ? encoding : "UTF-8", text + *size != end ? ", since it holds a zero byte" : "");
    free(text);
    return NULL;
  }
  if (strncmp(text, "\xef\xbb\xbf", 3) == 0) memmove(text, text + 3, (*size -= 3) + 1);
  return text;
}

char *sn_load_text(const char *path, const char *encoding, size_t *size) {
  if (!path) {
    io_null_argument("load_text", "path");
    return NULL;
  }
  size_t length = 0;
  char *bytes = input_read_all(path, IO_MAX_TEXT, &length);
  char *text = bytes ? text_decode(bytes, &length, encoding) : NULL;
  free(bytes);
  if (!text) io_blame(path);
  if (size) *size = text ? length : 0;
  return text;
}

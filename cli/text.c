#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The length of the character at `at`, whose code point goes to `*code`; 0 if it is not valid UTF-8. */
static size_t decode(const char *at, unsigned *code) {
  static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  unsigned lead = *code = (unsigned char)*at;
  if (lead < 0x80) return 1;
  size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  *code &= 0x7fU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    *code = *code << 6 | (at[i] & 0x3fU);
  }
  return *code < smallest[length] || *code > 0x10ffff || *code >> 11 == 0xd800 >> 11 ? 0 : length;
}

void put_tensor_line(FILE *file, const char *dtype, const char *shape, const char *name) {
  enum { SHAPE_WIDTH = 20 };
  size_t length = strlen(shape);
  fprintf(file, "%-5s ", dtype);
  put_plain(file, shape);
  fprintf(file, "%*s ", length < SHAPE_WIDTH ? SHAPE_WIDTH - (int)length : 0, "");
  put_plain(file, name);
  fputc('\n', file);
}

bool is_utf8(const char *text) {
  unsigned code;
  for (size_t length; *text && (length = decode(text, &code));) text += length;
  return !*text;
}

/* Control characters, and those that end a line or turn its direction. */
static bool is_control(unsigned code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

static void put_escaped(FILE *file, const char *text, size_t size, bool keep_lines) {
  for (const char *end = text + size; text < end;) {
    unsigned code;
    size_t length = decode(text, &code);
    if (length && (!is_control(code) || (keep_lines && (code == '\n' || code == '\t'))))
      text += fwrite(text, 1, length, file) < length ? (size_t)(end - text) : length;
    else if (*text++ == '\n')
      fputs("\\n", file);
    else
      fprintf(file, "\\x%02x", (unsigned char)text[-1]);
  }
}

void put_plain(FILE *file, const char *text) { put_escaped(file, text, strlen(text), false); }

void put_lines(FILE *file, const char *text, size_t size) { put_escaped(file, text, size, true); }

void put_json_string(FILE *file, const char *text) { put_json_bytes(file, text, strlen(text)); }

void put_json_bytes(FILE *file, const char *text, size_t size) {
  fputc('"', file);
  for (const char *end = text + size; text < end;) {
    unsigned code;
    size_t length = decode(text, &code);
    if (!length || is_control(code))
      fprintf(file, "\\u%04x", length ? code : 0xfffd);
    else
      fprintf(file, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)length, text);
    text += length ? length : 1;
  }
  fputc('"', file);
}

void put_json_number(FILE *file, double number) {
  if (isfinite(number))
    fprintf(file, "%.9g", number);
  else
    fputs("null", file);
}

sn_status put_json_values(FILE *file, sn_tensor *x) {
  if (sn_dtype_is_complex(sn_dtype_of(x))) x = sn_view_as_real(x);
  size_t count = (size_t)sn_element_count(x);
  double *values = calloc(count + 1, sizeof *values);
  sn_status status = values ? sn_read(x, values, count, SN_F64) : sn_fail(SN_ERROR_MEMORY, "out of host memory");
  fprintf(file, ", \"values\": [");
  for (size_t i = 0; values && i < count && status == SN_OK; i++) {
    if (i) fprintf(file, ", ");
    put_json_number(file, values[i]);
  }
  fputc(']', file);
  free(values);
  return status;
}

void put_json_figures(FILE *file, const json_figure *figures, size_t count) {
  for (size_t i = 0; i < count; i++) {
    fprintf(file, ", \"%s\": ", figures[i].key);
    put_json_number(file, figures[i].value);
  }
}

shape_text spell_shape(sn_dims shape) {
  shape_text spelled = {"["};
  char *end = spelled.text + 1;
  for (int i = 0; i < shape.count; i++) end += sprintf(end, "%s%" PRId64, i ? ", " : "", shape.at[i]);
  *end = ']';
  return spelled;
}

bool ends_with(const char *text, const char *ending) {
  return strlen(text) >= strlen(ending) && strcasecmp(strchr(text, '\0') - strlen(ending), ending) == 0;
}

bool has_table_ending(const char *path) {
  return ends_with(path, ".csv") || ends_with(path, ".tsv") || ends_with(path, ".txt");
}

bool has_image_ending(const char *path) {
  return ends_with(path, ".png") || ends_with(path, ".jpg") || ends_with(path, ".jpeg") || ends_with(path, ".webp");
}

/* The library's messages say "the decimal option" for what the tool calls --decimal. */
static void name_flags(const char *message, char *out) {
  static const char *const options[][2] = {{"the encoding option", "--encoding"},
                                           {"the decimal option", "--decimal"},
                                           {"the header option", "--header"},
                                           {"the ignore option", "--ignore"},
                                           {"the text option", "--text"},
                                           {"the target option", "--target"},
                                           {"the task option", "--task"},
                                           {"the missing option", "--missing"},
                                           {"the date_order option", "--date-order"},
                                           {"the keep_totals option", "--keep-totals"}};
  while (*message) {
    size_t i = 0;
    while (i < COUNT(options) && strncmp(message, options[i][0], strlen(options[i][0])) != 0) i++;
    if (i < COUNT(options)) {
      out = stpcpy(out, options[i][1]);
      message += strlen(options[i][0]);
    } else {
      *out++ = *message++;
    }
  }
  *out = '\0';
}

int report_failure(int exit_status) {
  char *message = strdup(sn_last_error()); /* room enough, since each flag is shorter than what it replaces */
  if (message) name_flags(sn_last_error(), message);
  fputs("sinter: ", stderr);
  put_plain(stderr, message ? message : sn_last_error());
  fputc('\n', stderr);
  free(message);
  return exit_status;
}

/* Writing text that may come from a file, so that it stays text. The tool keeps the C locale. */
#ifndef SINTER_CLI_TEXT_H
#define SINTER_CLI_TEXT_H

#include <sinter/sinter.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* For a terminal: on one line, with control characters and broken UTF-8 as \xNN. */
void put_plain(FILE *file, const char *text);
/* In quotes; broken UTF-8 becomes the replacement character. */
void put_json_string(FILE *file, const char *text);
/* The same for `size` bytes, which may include zeros and are followed by one. */
void put_json_bytes(FILE *file, const char *text, size_t size);
/* As put_plain for such bytes, but lines and tabs stay. */
void put_lines(FILE *file, const char *text, size_t size);

typedef struct {
  const char *key;
  double value;
} json_figure;

/* Writes `, "key": value` for each. */
void put_json_figures(FILE *file, const json_figure *figures, size_t count);
/* Writes `, "values": [...]`, in which a complex number is its two parts in turn. */
sn_status put_json_values(FILE *file, sn_tensor *x);
/* null if it is not finite. */
void put_json_number(FILE *file, double number);

typedef struct {
  char text[24 * SN_MAX_RANK];
} shape_text;

/* "[2, 3]" */
shape_text spell_shape(sn_dims shape);
/* One line of a table of tensors. */
void put_tensor_line(FILE *file, const char *dtype, const char *shape, const char *name);
bool is_utf8(const char *text);
bool ends_with(const char *text, const char *ending);
bool has_table_ending(const char *path);
bool has_image_ending(const char *path);

/* Writes sn_last_error() to stderr as one line, with flags in place of the library's options, and returns
 * `exit_status`. */
int report_failure(int exit_status);

#endif

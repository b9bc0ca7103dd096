/* A command lists its flags in a table, from which they are parsed, checked and described. */
#ifndef SINTER_CLI_FLAGS_H
#define SINTER_CLI_FLAGS_H

#include <sinter/sinter.h>

/* One of the pointers is set, and says what kind of flag it is. It holds the default until the flag is given. */
typedef struct {
  const char *name;  /* "--epochs" */
  const char *value; /* what help calls the value; for a choice, the choices: "auto|yes|no" */
  const char *help;
  bool *on;
  const char **text;
  int *choice;
  int64_t *whole;
  double *real;
  double low, high; /* of a number, both included */
  bool given;
} flag;

typedef struct {
  const char *usage, *summary;
  flag *flags;
  size_t flag_count;
  const char *operand; /* what the words that are not flags stand for; NULL if none is taken */
  bool many_operands;
  sn_group *group; /* optional */

  /* What parsing finds. Every command takes --device, --json and --help. */
  const char *device; /* NULL if not given */
  bool json;
  char **operands;
  int operand_count;
} command_line;

/* Whether the command should go on. If not, help or an error has been written and `*exit_status` is set. */
bool parse_flags(command_line *line, int argc, char **argv, int *exit_status);
sn_status set_flag(flag *f, const char *value);
bool is_help(const char *word);
/* The device that --device names, or else `fallback`; with a group in the command line, this rank's. NULL on failure.
 */
sn_device *open_flagged_device(const command_line *line, const char *fallback);

/* The text file that the flag `name` gives, as from sn_load_text. */
char *read_flagged_text(const char *name, const char *path, const char *encoding, size_t *size);

#define ENCODING_FLAG(text_pointer)                                                                                    \
  { "--encoding", "NAME", "of the text files, such as windows-1252 or UTF-16 (default: UTF-8)", .text = (text_pointer) }

/* How to read a CSV file, for the commands that do. */
typedef struct {
  const char *ignore, *text, *encoding, *missing;
  int separator, decimal, header, date_order;
  bool keep_totals;
} csv_flags;

/* clang-format off */
#define CSV_FORMAT_FLAGS(csv) \
  ENCODING_FLAG(&(csv)->encoding), \
  {"--separator", "auto|comma|semicolon|tab|bar|colon|space", "what parts the CSV's cells", \
   .choice = &(csv)->separator}, \
  {"--header", "auto|yes|no", "whether the CSV begins with column names", .choice = &(csv)->header}, \
  {"--decimal", "auto|point|comma", "the CSV's decimal mark", .choice = &(csv)->decimal}, \
  {"--date-order", "auto|day-first|month-first", "how to read 01/02/2024", .choice = &(csv)->date_order}, \
  {"--missing", "WORDS", "more texts that stand for an empty cell, with commas between", .text = &(csv)->missing}, \
  {"--keep-totals", NULL, "take a row that looks like totals as data", .on = &(csv)->keep_totals}

#define CSV_FLAGS(csv) \
  {"--ignore", "COLUMNS", "CSV columns to leave out, with commas between", .text = &(csv)->ignore}, \
  {"--text", "COLUMNS", "CSV columns to read as text, not numbers or dates", .text = &(csv)->text}, \
  CSV_FORMAT_FLAGS(csv)
/* clang-format on */

sn_csv_options csv_options_of(const csv_flags *csv);

#endif

#include "flags.h"

#include "commands.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool is_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static sn_status set_choice(const flag *f, const char *value) {
  const char *choice = f->value;
  for (int index = 0; *choice; index++) {
    size_t length = strcspn(choice, "|");
    if (length == strlen(value) && strncmp(choice, value, length) == 0) {
      *f->choice = index;
      return SN_OK;
    }
    choice += length + (choice[length] == '|');
  }
  return sn_fail(SN_ERROR_ARGUMENT, "%s takes one of %s, not \"%s\"", f->name, f->value, value);
}

static sn_status set_number(const flag *f, const char *value) {
  char *end;
  errno = 0;
  int64_t whole = f->whole ? strtoll(value, &end, 10) : 0;
  double real = f->whole ? (double)whole : strtod(value, &end);
  bool valid = end != value && !*end && !errno && real >= f->low && real <= f->high;
  if (!valid && f->whole)
    return sn_fail(SN_ERROR_ARGUMENT, "%s takes a whole number from %.0f to %lld, not \"%s\"", f->name, f->low,
                   f->high < 0x1p63 ? (long long)f->high : (long long)INT64_MAX, value);
  if (!valid)
    return sn_fail(SN_ERROR_ARGUMENT, "%s takes a number from %.15g to %.15g, not \"%s\"", f->name, f->low, f->high,
                   value);
  if (f->whole)
    *f->whole = whole;
  else
    *f->real = real;
  return SN_OK;
}

sn_status set_flag(flag *f, const char *value) {
  f->given = true;
  if (f->on) {
    *f->on = true;
    return value ? sn_fail(SN_ERROR_ARGUMENT, "%s takes no value, but was given \"%s\"", f->name, value) : SN_OK;
  }
  if (!value || !*value) return sn_fail(SN_ERROR_ARGUMENT, "%s needs a value: %s %s", f->name, f->name, f->value);
  if (!f->text) return f->choice ? set_choice(f, value) : set_number(f, value);
  *f->text = value;
  return SN_OK;
}

static flag *find_flag(flag *flags, size_t count, const char *word) {
  size_t length = strcspn(word, "=");
  for (size_t i = 0; i < count; i++)
    if (strlen(flags[i].name) == length && strncmp(flags[i].name, word, length) == 0) return &flags[i];
  return NULL;
}

static void describe_flags(const flag *flags, size_t count) {
  enum { HELP_COLUMN = 26 };
  for (const flag *f = flags; f < flags + count; f++) {
    int width = printf("  %s %s", f->name, f->value ? f->value : "");
    if (width >= HELP_COLUMN) width = printf("\n") - 1;
    printf("%*s%s", HELP_COLUMN - width, "", f->help);
    if (f->text && *f->text) printf(" (default: %s)", *f->text);
    double number = f->whole ? (double)*f->whole : f->real ? *f->real : 0;
    if ((f->whole || f->real) && number >= f->low) printf(" (default: %g)", number);
    putchar('\n');
  }
}

static sn_status check_operands(const command_line *line) {
  int most = !line->operand ? 0 : line->many_operands ? line->operand_count : 1;
  if (line->operand_count > most)
    return sn_fail(SN_ERROR_ARGUMENT, "unexpected argument \"%s\"; usage: %s", line->operands[most], line->usage);
  if (line->operand && !line->operand_count)
    return sn_fail(SN_ERROR_ARGUMENT, "%s is missing; usage: %s", line->operand, line->usage);
  return SN_OK;
}

/* Gathers the operands at the front of `argv`. */
static sn_status parse_words(command_line *line, flag *common, size_t common_count, int argc, char **argv) {
  bool flags_ended = false;
  line->operands = argv + 1;
  for (int i = 1; i < argc; i++) {
    char *word = argv[i];
    if (flags_ended || word[0] != '-' || !word[1]) {
      line->operands[line->operand_count++] = word;
      continue;
    }
    if ((flags_ended = strcmp(word, "--") == 0)) continue;
    flag *f = find_flag(line->flags, line->flag_count, word);
    if (!f) f = find_flag(common, common_count, word);
    if (!f) return sn_fail(SN_ERROR_ARGUMENT, "unknown flag %s: --help lists the flags", word);
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    if (!value && !f->on && i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0) value = argv[++i];
    if (set_flag(f, value) != SN_OK) return SN_ERROR_ARGUMENT;
  }
  return check_operands(line);
}

bool parse_flags(command_line *line, int argc, char **argv, int *exit_status) {
  bool help = false;
  flag common[] = {
      {"--device", "NAME", "auto, cpu, cuda, cuda:1, webgpu, mlx; `sinter devices` lists them", .text = &line->device},
      {"--json", NULL, "write the result as one JSON object", .on = &line->json},
      {"--help", NULL, "show this text", .on = &help},
  };
  for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) help |= is_help(argv[i]);
  *exit_status = EXIT_SUCCESS;
  if (help) {
    printf("usage: %s\n\n%s\n\n", line->usage, line->summary);
    describe_flags(line->flags, line->flag_count);
    describe_flags(common, COUNT(common));
    return false;
  }
  if (parse_words(line, common, COUNT(common), argc, argv) == SN_OK) return true;
  *exit_status = report_failure(EXIT_USAGE);
  return false;
}

sn_device *open_flagged_device(const command_line *line, const char *fallback) {
  const char *name = line->device ? line->device : fallback;
  sn_device *device = line->group ? sn_group_open_device(line->group, name) : sn_device_open(name);
  if (!device) sn_fail(sn_last_status(), "--device %s: %s", name, sn_last_error());
  return device;
}

char *read_flagged_text(const char *name, const char *path, const char *encoding, size_t *size) {
  char *text = sn_load_text(path, encoding, size);
  if (!text) sn_fail(sn_last_status(), "%s %s", name, sn_last_error());
  return text;
}

sn_csv_options csv_options_of(const csv_flags *csv) {
  return (sn_csv_options){.separator = "\0,;\t|: "[csv->separator],
                          .decimal = "\0.,"[csv->decimal],
                          .header = (sn_csv_header)csv->header,
                          .ignore = csv->ignore,
                          .text = csv->text,
                          .encoding = csv->encoding,
                          .missing = csv->missing,
                          .date_order = (sn_csv_date_order)csv->date_order,
                          .keep_totals = csv->keep_totals};
}

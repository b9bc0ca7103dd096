/* Turns a column of text into numbers. A slip in spelling would make a class of its own, so it is looked for. */
#include "io/csv/csv.h"
#include "io/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a text has in common with other spellings of it. */
typedef struct {
  uint64_t outline;
  bool decomposed, accented; /* it has an accent apart from its letter, or a letter that includes one */
  size_t characters;
  const csv_text *text;
} spelling;

static bool is_accented_letter(uint32_t code) { return (code >= 0xc0 && code < 0x250) || (code >> 8) == 0x1e; }
static bool is_accent(uint32_t code) { return code >= 0x300 && code < 0x370; }

/* The outline is a hash that leaves out case, width, spaces, a full stop at the end, and which letters bear accents. */
static spelling spelling_of(const csv_text *text) {
  spelling s = {.outline = 0xcbf29ce484222325U, .text = text};
  uint64_t before_last = s.outline;
  const char *end = text->cell.text + text->cell.length;
  for (const char *at = text->cell.text; at < end;) {
    uint32_t code = utf8_take(&at);
    if (code > 0xff00 && code < 0xff5f) code -= 0xff00 - ' ';
    if (code >= 'A' && code <= 'Z') code += 'a' - 'A';
    if (code <= ' ' || code == 0xa0 || (code == '.' && at == end)) continue;
    s.decomposed |= is_accent(code);
    s.accented |= is_accented_letter(code);
    s.characters += !is_accent(code);
    if (!is_accent(code)) before_last = s.outline;
    s.outline = (before_last ^ (is_accent(code) || is_accented_letter(code) ? 0xc0 : code)) * 0x100000001b3U;
  }
  return s;
}

static int by_outline(const void *left, const void *right) {
  const spelling *a = left;
  const spelling *b = right;
  return a->outline != b->outline ? (a->outline > b->outline) - (a->outline < b->outline)
                                  : csv_compare_cells(a->text->cell, b->text->cell);
}

/* Single letters differ by case on purpose, and so do words by their accents, unless one of them is decomposed. */
static bool look_alike(const spelling *a, const spelling *b) {
  if (a->outline != b->outline) return false;
  return a->decomposed != b->decomposed || (a->characters > 1 && !a->accented && !a->decomposed);
}

static sn_status check_spellings(const csv_text *texts, size_t count, const double *codes, size_t distinct) {
  spelling *spellings = io_allocate(distinct, sizeof *spellings);
  if (!spellings) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++)
    if (i == 0 || codes[texts[i].row] != codes[texts[i - 1].row])
      spellings[(size_t)codes[texts[i].row]] = spelling_of(&texts[i]);
  qsort(spellings, distinct, sizeof *spellings, by_outline);
  sn_status status = SN_OK;
  for (size_t i = 1; i < distinct && status == SN_OK; i++) {
    const csv_text *a = spellings[i - 1].text;
    const csv_text *b = spellings[i].text;
    if (a && b && look_alike(&spellings[i - 1], &spellings[i]))
      status = sn_fail(SN_ERROR_FILE,
                       "\"%.*s\" on line %" PRId64 " and \"%.*s\" on line %" PRId64 " look like one value: spell them "
                       "alike, or name the column in the text option to keep both",
                       CSV_SHOWN(a->cell), a->line, CSV_SHOWN(b->cell), b->line);
  }
  free(spellings);
  return status;
}

/* A column of measurements that mostly says "not taken" would make a category of each number. */
static sn_status check_not_numbers(const csv_text *texts, size_t count, const double *codes) {
  size_t numbers = 0, words = 0;
  const csv_text *number = NULL, *word = NULL;
  for (size_t i = 0; i < count; i++) {
    if ((i && codes[texts[i].row] == codes[texts[i - 1].row]) || csv_kind_of(texts[i].cell) == CSV_MISSING) continue;
    bool is_number = csv_is_amount(texts[i].cell) || csv_parse_date(texts[i].cell, &(csv_date){0});
    *(is_number ? &number : &word) = &texts[i];
    ++*(is_number ? &numbers : &words);
  }
  if (!number || !word || numbers <= words) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "it mixes words such as \"%.*s\" on line %" PRId64
                 " with %zu different numbers, such as \"%.*s\" on line "
                 "%" PRId64 ": list the words in the missing option if they stand for no value, or name the column in "
                 "the text option",
                 CSV_SHOWN(word->cell), word->line, numbers, CSV_SHOWN(number->cell), number->line);
}

static int by_text(const void *left, const void *right) {
  const csv_text *a = left;
  const csv_text *b = right;
  int order = csv_compare_cells(a->cell, b->cell);
  return order ? order : (a->row > b->row) - (a->row < b->row);
}

char *csv_encode_texts(csv_text *texts, size_t count, bool verbatim, double *codes, size_t *distinct) {
  qsort(texts, count, sizeof *texts, by_text);
  size_t size = 0;
  for (size_t i = 0; i < count; i++) size += texts[i].cell.length + 1;
  char *values = io_allocate(size, 1);
  if (!values) return NULL;
  char *end = values;
  *distinct = 0;
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || csv_compare_cells(texts[i - 1].cell, texts[i].cell) != 0) {
      if ((*distinct)++) *end++ = '\n';
      end = csv_copy_cell(end, texts[i].cell);
    }
    codes[texts[i].row] = (double)(*distinct - 1);
  }
  bool categories = 2 * *distinct <= count; /* rather than names or prose */
  if (verbatim || (check_not_numbers(texts, count, codes) == SN_OK &&
                   (!categories || check_spellings(texts, count, codes, *distinct) == SN_OK)))
    return values;
  free(values);
  return NULL;
}

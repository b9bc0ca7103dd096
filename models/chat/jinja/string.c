/* Building, converting and searching strings.
 *
 * Templates often build their output as `text = text + more`, which must not take quadratic time. So a string that has
 * grown is followed by spare cells, and the first string to be lengthened there takes them. A zero ends every array. */
#include "chat/jinja/value.h"

enum { SPARE = 1 << 30 };

static void check_size(machine *m, size_t size) {
  if (size > JINJA_MAX_STRING) not_supported(m, "a text is longer than the limit of %d characters", JINJA_MAX_STRING);
}

/* Returns the new cells, which the caller fills. */
static letter *lengthen(machine *m, string *s, size_t count) {
  size_t spare = 0, size = s->size + count;
  check_size(m, size);
  spend_on_letters(m, count);
  while (s->at && spare < count && s->at[s->size + spare] == SPARE) spare++;
  if (!s->at || spare < count) {
    size_t capacity = size + s->size / 2 + 16;
    spend_on_letters(m, s->size);
    letter *cells = jinja_allocate(m, capacity + 1, sizeof *cells);
    if (s->at) memcpy(cells, s->at, s->size * sizeof *cells);
    for (size_t i = size; i < capacity; i++) cells[i] = SPARE;
    s->at = cells;
  }
  s->size = size;
  return s->at + size - count;
}

void jinja_append(machine *m, string *to, string more) {
  if (more.size) memcpy(lengthen(m, to, more.size), more.at, more.size * sizeof *more.at);
}

void jinja_append_letter(machine *m, string *to, letter more) { *lengthen(m, to, 1) = more; }

void jinja_append_ascii(machine *m, string *to, const char *more, letter origin) {
  for (letter *cell = lengthen(m, to, strlen(more)); *more; more++) *cell++ = (unsigned char)*more | origin;
}

string jinja_from_utf8(machine *m, sn_text text, text_origin origin, const char *what) {
  size_t valid = utf8_valid_size(text), count = 0;
  if (valid < text.size) mistake(m, "%s is not UTF-8 at byte %zu", what, valid);
  for (size_t i = 0; i < text.size; i++) count += !continues_character(text.bytes[i]);
  check_size(m, count);
  string s = {jinja_allocate(m, count + 1, sizeof(letter)), 0};
  for (size_t at = 0; at < text.size;) s.at[s.size++] = (letter)next_character(text, &at) | origin << ORIGIN_SHIFT;
  return s;
}

static int utf8_size(int32_t code) { return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4; }

sn_text jinja_to_utf8(machine *m, string s, const uint8_t **origins) {
  size_t size = 0;
  spend_on_letters(m, s.size);
  for (size_t i = 0; i < s.size; i++) size += (size_t)utf8_size(code_at(s, i));
  char *bytes = jinja_allocate(m, size + 1, 1);
  uint8_t *marks = origins ? jinja_allocate(m, size + 1, 1) : NULL;
  for (size_t i = 0, at = 0; i < s.size; i++) {
    int32_t code = code_at(s, i);
    int more = utf8_size(code) - 1;
    if (marks) memset(marks + at, (int)(s.at[i] >> ORIGIN_SHIFT), (size_t)more + 1);
    bytes[at++] = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
    while (more--) bytes[at++] = (char)(0x80 | (code >> 6 * more & 0x3f));
  }
  if (origins) *origins = marks;
  return (sn_text){bytes, size};
}

const char *jinja_quote(machine *m, string s) {
  return jinja_to_utf8(m, part(s, 0, s.size < 60 ? s.size : 60), NULL).bytes;
}

bool jinja_has_ascii_at(string s, size_t index, const char *ascii) {
  while (*ascii && code_at(s, index++) == *ascii) ascii++;
  return !*ascii;
}

bool jinja_has_at(machine *m, string s, size_t index, string wanted) {
  if (index > s.size || wanted.size > s.size - index) return false;
  size_t same = 0;
  while (same < wanted.size && code_at(s, index + same) == code_at(wanted, same)) same++;
  spend_on_letters(m, same);
  return same == wanted.size;
}

size_t jinja_find(machine *m, string s, string wanted, size_t from) {
  size_t at = from;
  for (int32_t first = code_at(wanted, 0); at + wanted.size <= s.size; at++)
    if (first < 0 || (code_at(s, at) == first && jinja_has_at(m, s, at, wanted))) break;
  spend_on_letters(m, at - from);
  return at + wanted.size <= s.size ? at : SIZE_MAX;
}

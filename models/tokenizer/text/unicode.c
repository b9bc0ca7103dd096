#include "tokenizer/text/unicode.h"

bool is_space(int32_t code) {
  if (code < 0x1680) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85 || code == 0xa0;
  return code == 0x1680 || (code >= 0x2000 && code <= 0x200a) || code == 0x2028 || code == 0x2029 || code == 0x202f ||
         code == 0x205f || code == 0x3000;
}

size_t space_end(sn_text text, size_t at) {
  for (size_t next = at; at < text.size && is_space(next_character(text, &next));) at = next;
  return at;
}

size_t space_begin(sn_text text, size_t at) {
  for (size_t next = at; at > 0 && is_space(previous_character(text, &next));) at = next;
  return at;
}

#ifdef SINTER_HAS_UTF8PROC
#include <utf8proc.h>

sn_status require_unicode(const char *what) {
  (void)what;
  return SN_OK;
}

static bool within(int32_t value, int32_t first, int32_t last) { return value >= first && value <= last; }

/* Besides the categories: the two joiners, and the circled and squared letters, which count as symbols. */
bool is_word(int32_t code) {
  utf8proc_category_t category = utf8proc_category(code);
  return within(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) || category == UTF8PROC_CATEGORY_PC ||
         within(code, 0x200c, 0x200d) || within(code, 0x24b6, 0x24e9) || within(code, 0x1f130, 0x1f149) ||
         within(code, 0x1f150, 0x1f169) || within(code, 0x1f170, 0x1f189);
}

bool is_number(int32_t code) {
  if (code < 0x80) return within(code, '0', '9');
  return within(utf8proc_category(code), UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_punctuation(int32_t code) {
  if (code < 0x80) return within(code, '!', '~') && !within(code, '0', '9') && !within(code | 0x20, 'a', 'z');
  return within(utf8proc_category(code), UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool is_control(int32_t code) {
  if (code < 0x80) return code < ' ' || code == 0x7f;
  return within(utf8proc_category(code), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_mark(int32_t code) {
  return code >= 0x300 && within(utf8proc_category(code), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool is_nonspacing_mark(int32_t code) { return code >= 0x300 && utf8proc_category(code) == UTF8PROC_CATEGORY_MN; }

bool is_printable(int32_t code) {
  utf8proc_category_t category = utf8proc_category(code);
  return code == ' ' || within(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

int32_t simple_lower(int32_t code) { return utf8proc_tolower(code); }
int32_t simple_upper(int32_t code) { return utf8proc_toupper(code); }

int32_t base_character(int32_t code) {
  enum { MOST_PARTS = 4 };
  int32_t parts[MOST_PARTS] = {code};
  if (code >= 0x80) (void)utf8proc_decompose_char(code, parts, MOST_PARTS, UTF8PROC_DECOMPOSE, NULL);
  return parts[0];
}

void put_lowercase(workspace *work, buffer *to, int32_t code) {
  enum { CAPITAL_I_WITH_DOT = 0x130 }; /* the one character whose lower case is two */
  if (code == CAPITAL_I_WITH_DOT)
    put(work, to, LITERAL("i\u0307"));
  else
    put_character(work, to, code >= 0x80 ? utf8proc_tolower(code) : within(code, 'A', 'Z') ? code | 0x20 : code);
}

static int combining_class(int32_t code) { return code < 0x300 ? 0 : utf8proc_get_property(code)->combining_class; }

/* A stable sort with one pass for each class that occurs. utf8proc's own takes quadratic time on a long run. */
static void sort_marks(int32_t *marks, size_t count, int32_t *spare) {
  memcpy(spare, marks, count * sizeof *marks);
  for (int wanted = 0, next = 256; wanted < 256; wanted = next, next = 256) {
    for (size_t i = 0; i < count; i++) {
      int class = combining_class(spare[i]);
      if (class == wanted) *marks++ = spare[i];
      if (class > wanted && class < next) next = class;
    }
  }
}

/* Orders and composes the decomposed characters in the scratch buffer, and moves them to `to`. */
static void flush_characters(workspace *work, buffer *to, bool composed) {
  int32_t *spare = make_room(work, &work->scratch, work->scratch.size), *codes = ids_in(&work->scratch);
  size_t count = spare ? id_count(&work->scratch) : 0;
  for (size_t begin = 0, end; begin < count; begin = end + 1) {
    for (end = begin; end < count && combining_class(codes[end]);) end++;
    if (end - begin > 1) sort_marks(codes + begin, end - begin, spare);
  }
  if (composed && count > 1)
    count = (size_t)utf8proc_normalize_utf32(codes, (utf8proc_ssize_t)count, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  for (size_t i = 0; i < count; i++) put_character(work, to, codes[i]);
  work->scratch.size = 0;
}

void put_normal_form(workspace *work, buffer *to, sn_text text, bool compatible, bool composed) {
  /* utf8proc takes this vowel for a Hangul syllable's last consonant, and drops it. It never joins what is before. */
  enum { MOST_PARTS = 18, VOWEL_O_YAE = 0x11a7 };
  utf8proc_option_t options = UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0);
  work->scratch.size = 0;
  for (size_t at = 0; at < text.size && work->status == SN_OK;) {
    /* ASCII is in every form, and only the last character of a run of it can take a mark. */
    size_t end = at;
    while (end < text.size && !(text.bytes[end] & 0x80)) end++;
    if (end > at) {
      flush_characters(work, to, composed);
      put(work, to, slice(text, at, end - 1));
      at = end - 1;
    }
    int32_t code = next_character(text, &at);
    if (code == VOWEL_O_YAE) flush_characters(work, to, composed);
    int32_t *parts = make_room(work, &work->scratch, MOST_PARTS * sizeof *parts);
    utf8proc_ssize_t count = parts ? utf8proc_decompose_char(code, parts, MOST_PARTS, options, NULL) : 0;
    if (count > 0 && count <= MOST_PARTS) work->scratch.size += (size_t)count * sizeof *parts;
  }
  flush_characters(work, to, composed);
}

size_t grapheme_end(sn_text text, size_t at) {
  utf8proc_int32_t state = 0;
  for (int32_t code = next_character(text, &at); at < text.size;) {
    size_t end = at;
    int32_t next = next_character(text, &end);
    if ((code | next) < 0x80 ? code != '\r' || next != '\n' : utf8proc_grapheme_break_stateful(code, next, &state))
      break;
    code = next;
    at = end;
  }
  return at;
}

#else

int32_t base_character(int32_t code) { return code; }
sn_status require_unicode(const char *what) { return unsupported("%s needs utf8proc, which this build lacks", what); }

bool is_printable(int32_t code) { return code >= ' ' && code <= '~'; }
int32_t simple_lower(int32_t code) { return code >= 'A' && code <= 'Z' ? code + 32 : code; }
int32_t simple_upper(int32_t code) { return code >= 'a' && code <= 'z' ? code - 32 : code; }

/* Nothing that would call these can be loaded. */
bool is_word(int32_t code) { return (void)code, false; }
bool is_number(int32_t code) { return (void)code, false; }
bool is_punctuation(int32_t code) { return (void)code, false; }
bool is_control(int32_t code) { return (void)code, false; }
bool is_mark(int32_t code) { return (void)code, false; }
bool is_nonspacing_mark(int32_t code) { return (void)code, false; }
size_t grapheme_end(sn_text text, size_t at) { return character_end(text, at); }

void put_lowercase(workspace *work, buffer *to, int32_t code) {
  (void)to, (void)code;
  work->status = require_unicode("lower case");
}

void put_normal_form(workspace *work, buffer *to, sn_text text, bool compatible, bool composed) {
  (void)to, (void)text, (void)compatible, (void)composed;
  work->status = require_unicode("normalization");
}

#endif

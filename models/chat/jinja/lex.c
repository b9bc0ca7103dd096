/* Cuts a template into text and the words of its tags, and drops the white space that Jinja drops around tags. */
#include "chat/jinja/syntax.h"
#include "text/plain_locale.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  machine *m;
  string source;
  size_t at, counted; /* lines are counted up to there */
  lexeme **tail;
} lexer;

static int32_t ahead(const lexer *l, size_t by) { return code_at(l->source, l->at + by); }

static bool take(lexer *l, const char *ascii) {
  if (!jinja_has_ascii_at(l->source, l->at, ascii)) return false;
  l->at += strlen(ascii);
  return true;
}

static void skip_blanks(lexer *l) {
  while (is_blank(ahead(l, 0))) l->at++;
}

static void count_lines(lexer *l) {
  for (; l->counted < l->at; l->counted++) l->m->line += code_at(l->source, l->counted) == '\n';
}

static lexeme *emit(lexer *l, lexeme_kind kind, value content) {
  lexeme *made = *l->tail = jinja_allocate(l->m, 1, sizeof *made);
  *made = (lexeme){kind, l->m->line, content, made};
  l->tail = &made->next;
  return made;
}

static int digit_value(int32_t code) {
  return is_digit(code) ? code - '0' : is_one_of(code | 32, "abcdef") ? (code | 32) - 'a' + 10 : 16;
}

static letter read_escaped_number(lexer *l, int base, int least, int most) {
  int64_t code = 0, count = 0;
  for (; count < most && digit_value(ahead(l, 0)) < base; count++, l->at++)
    code = code * base + digit_value(ahead(l, 0));
  if (count < least || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
    mistake(l->m, "an escape in a string stands for no character");
  return (letter)code;
}

/* After the backslash. An escape that Python does not know stays as it is. */
static void read_escape(lexer *l, string *text) {
  static const char written[] = "ntrabfv\\'\"", meant[] = "\n\t\r\a\b\f\v\\'\"";
  int32_t code = ahead(l, 0);
  int digits = take(l, "x") ? 2 : take(l, "u") ? 4 : take(l, "U") ? 8 : 0;
  if (code == 'N' || code >= 0x80) not_supported(l->m, "an escape in a string is not supported");
  if (digits || digit_value(code) < 8) {
    jinja_append_letter(l->m, text,
                        digits ? read_escaped_number(l, 16, digits, digits) : read_escaped_number(l, 8, 1, 3));
  } else if (is_one_of(code, written)) {
    jinja_append_letter(l->m, text, (letter)meant[strchr(written, code) - written]);
    l->at++;
  } else if (!take(l, "\n")) {
    jinja_append_letter(l->m, text, '\\');
  }
}

/* Strings that follow each other are one. */
static value read_string(lexer *l) {
  string text = {0};
  for (int32_t quote; is_one_of(quote = ahead(l, 0), "'\""); l->at++, skip_blanks(l)) {
    for (l->at++; ahead(l, 0) != quote;) {
      if (ahead(l, 0) < 0) mistake(l->m, "a string is not closed");
      if (take(l, "\\"))
        read_escape(l, &text);
      else
        jinja_append_letter(l->m, &text, l->source.at[l->at++]);
    }
  }
  /* Threads share the tree, so none may find room to lengthen one of its strings in place. */
  if (text.at) text.at[text.size] = 0;
  return of_string(text);
}

static void skip_digits(lexer *l) {
  while (is_digit(ahead(l, 0)) || (ahead(l, 0) == '_' && is_digit(ahead(l, 1)))) l->at++;
}

static value read_number(lexer *l) {
  size_t begin = l->at, size = 0;
  skip_digits(l);
  size_t whole_end = l->at;
  if (code_at(l->source, begin - 1) != '.') { /* as in pairs.0.1 */
    if (is_digit(ahead(l, 1)) && take(l, ".")) skip_digits(l);
    size_t lead = is_one_of(ahead(l, 1), "+-") ? 2 : 1;
    if (is_one_of(ahead(l, 0), "eE") && is_digit(ahead(l, lead))) {
      l->at += lead;
      skip_digits(l);
    }
  }
  char *digits = jinja_allocate(l->m, l->at - begin + 1, 1);
  for (size_t i = begin; i < l->at; i++)
    if (code_at(l->source, i) != '_') digits[size++] = (char)code_at(l->source, i);
  locale_t before = plain_locale_begin();
  errno = 0;
  value number = l->at == whole_end ? whole(strtoll(digits, NULL, 10)) : real(strtod(digits, NULL));
  bool fits = number.kind == WHOLE ? errno == 0 : isfinite(number.real);
  plain_locale_end(before);
  if (!fits) not_supported(l->m, "the number %.40s is too large", digits);
  return number;
}

static bool is_in_name(int32_t code) {
  return code == '_' || is_digit(code) || ((code | 32) >= 'a' && (code | 32) <= 'z');
}

/* Takes "%}", "#}" or "}}", by its first character, with its sign and the white space that goes with it. */
static bool take_close(lexer *l, int32_t first) {
  int32_t sign = is_one_of(ahead(l, 0), first == '}' ? "-" : "+-") ? ahead(l, 0) : 0;
  if (ahead(l, sign != 0) != first || ahead(l, (sign != 0) + 1) != '}') return false;
  l->at += sign ? 3 : 2;
  if (sign == '-') skip_blanks(l);
  if (!sign && first != '}') take(l, "\n");
  return true;
}

static void read_tag(lexer *l, int32_t closer) {
  emit(l, closer == '}' ? LEXEME_OPEN_PRINT : LEXEME_OPEN_STATEMENT, of_kind(NONE));
  for (int open = 0; skip_blanks(l), count_lines(l), open > 0 || !take_close(l, closer);) {
    size_t begin = l->at;
    int32_t code = ahead(l, 0);
    if (code < 0) mistake(l->m, "a tag is not closed");
    if (code == '\'' || code == '"') {
      emit(l, LEXEME_LITERAL, read_string(l));
    } else if (is_digit(code)) {
      emit(l, LEXEME_LITERAL, read_number(l));
    } else if (is_in_name(code)) {
      while (is_in_name(ahead(l, 0))) l->at++;
      emit(l, LEXEME_NAME, of_string(part(l->source, begin, l->at)));
    } else {
      open += is_one_of(code, "([{") - is_one_of(code, ")]}");
      l->at +=
          (is_one_of(code, "=!<>") && ahead(l, 1) == '=') || (is_one_of(code, "*/") && ahead(l, 1) == code) ? 2 : 1;
      emit(l, LEXEME_SIGN, of_string(part(l->source, begin, l->at)));
    }
  }
  emit(l, LEXEME_CLOSE, of_kind(NONE));
}

/* Emits the text from `begin` to the tag at `end`, less the white space that the tag takes. */
static void emit_text(lexer *l, size_t begin, size_t end) {
  int32_t kind = code_at(l->source, end + 1), sign = code_at(l->source, end + 2);
  size_t bare = end;
  while (bare > begin && is_blank(code_at(l->source, bare - 1)) &&
         (sign == '-' || code_at(l->source, bare - 1) != '\n'))
    bare--;
  bool begins_line = bare == 0 || code_at(l->source, bare - 1) == '\n';
  if (sign == '-' || (is_one_of(kind, "%#") && sign != '+' && begins_line)) end = bare;
  if (begin < end) emit(l, LEXEME_TEXT, of_string(part(l->source, begin, end)));
}

static void take_open(lexer *l) { l->at += is_one_of(ahead(l, 2), "+-") ? 3 : 2; }

/* Takes a whole tag that holds just this word. */
static bool take_bare_tag(lexer *l, const char *word) {
  size_t begin = l->at;
  if (jinja_has_ascii_at(l->source, l->at, "{%")) {
    take_open(l);
    skip_blanks(l);
    if (take(l, word) && (skip_blanks(l), take_close(l, '%'))) return true;
  }
  l->at = begin;
  return false;
}

static void read_raw(lexer *l) {
  /* Jinja keeps the line break after this one tag. */
  if (jinja_has_ascii_at(l->source, l->at - 3, "%}\n") && code_at(l->source, l->at - 4) != '-') l->at--;
  size_t begin = l->at, end;
  for (; end = l->at, !take_bare_tag(l, "endraw"); l->at++)
    if (ahead(l, 0) < 0) mistake(l->m, "raw is not closed");
  emit_text(l, begin, end);
}

/* Every line break becomes \n, and the last one goes. */
static string plain_lines(string s) {
  size_t size = 0;
  for (size_t i = 0; i < s.size; i++) {
    bool is_return = code_at(s, i) == '\r';
    s.at[size++] = is_return ? '\n' : s.at[i];
    i += is_return && code_at(s, i + 1) == '\n';
  }
  return part(s, 0, size - (size && code_at(s, size - 1) == '\n'));
}

const lexeme *jinja_lex(machine *m, string source) {
  lexeme *first = NULL;
  lexer l = {m, plain_lines(source), .tail = &first};
  for (m->line = 1; l.at < l.source.size;) {
    size_t begin = l.at;
    while (l.at < l.source.size && !(ahead(&l, 0) == '{' && is_one_of(ahead(&l, 1), "{%#"))) l.at++;
    emit_text(&l, begin, l.at);
    count_lines(&l);
    int32_t kind = ahead(&l, 1);
    if (kind < 0) break;
    if (take_bare_tag(&l, "raw")) {
      read_raw(&l);
      continue;
    }
    take_open(&l);
    if (kind != '#') read_tag(&l, kind == '{' ? '}' : '%');
    for (; kind == '#' && !take_close(&l, '#'); l.at++)
      if (ahead(&l, 0) < 0) mistake(m, "a comment is not closed");
  }
  emit(&l, LEXEME_END, of_kind(NONE));
  return first;
}

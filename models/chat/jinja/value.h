/* The values of a template, which behave as Python's do, and the machine that holds them.
 *
 * All memory comes from the machine's arena and goes with it. Nothing else needs to be undone, so a failure leaves
 * through longjmp, and no function here returns an error.
 *
 * A string is an array of characters, each of which also says where it came from. Whatever a template does to a string
 * copies whole characters, so the origins survive slices, filters and concatenation with no code for them. */
#ifndef SINTER_MODELS_JINJA_VALUE_H
#define SINTER_MODELS_JINJA_VALUE_H

#include "tokenizer/origins.h"
#include "tokenizer/text/unicode.h"

#include <setjmp.h>

/* A code point, and above it a text_origin. */
typedef uint32_t letter;
enum { ORIGIN_SHIFT = 21, CODE_BITS = (1 << ORIGIN_SHIFT) - 1, ORIGIN_BITS = 3 << ORIGIN_SHIFT };

typedef struct {
  letter *at; /* NULL is the empty string */
  size_t size;
} string;

typedef enum {
  ABSENT, /* an argument that was not given; a template never sees it */
  UNDEFINED,
  NONE,
  BOOLEAN,
  WHOLE,
  REAL,
  STRING,
  LIST,
  TUPLE,
  VIEW,      /* a range, or a dict's keys, values or items */
  GENERATOR, /* from filters such as map: always true, of unknown length, and spent once it is read */
  DICT,
  NAMESPACE,
  LOOP,
  MACRO,
  BUILTIN
} value_kind;

typedef struct value value;

/* That of a dict or a namespace has keys and values in turn. */
typedef struct {
  value *at;
  size_t count, capacity; /* a capacity of 0: the items are borrowed from another list */
} list;

struct value {
  value_kind kind;
  bool safe; /* a string from the filter `safe`: what is added to it gets HTML's escapes */
  union {
    int64_t whole; /* also of a boolean */
    double real;
    string text; /* also the name of what is undefined */
    list *items;
    struct loop *loop;
    struct {
      const struct node *definition;
      struct scope *scope;
    } macro;
    struct {
      const struct builtin *entry;
      const value *self; /* of a method */
    } builtin;
  };
};

enum { JINJA_MAX_DEPTH = 256, JINJA_MAX_STRING = 1 << 24 };

typedef struct {
  jmp_buf exit;
  sn_status status;
  int line, depth;
  size_t steps, most_steps, bytes, most_bytes;
  struct block *blocks;
  char *room;
  size_t room_size;
} machine;

/* arena.c */

/* Runs `work`, and returns the status of its failure, if any. */
sn_status jinja_attempt(machine *m, void (*work)(machine *m, void *context), void *context);
_Noreturn void jinja_fail(machine *m, sn_status status, const char *format, ...) SN_PRINTF(3, 4);
#define mistake(m, ...) jinja_fail(m, SN_ERROR_ARGUMENT, __VA_ARGS__)
#define not_supported(m, ...) jinja_fail(m, SN_ERROR_UNSUPPORTED, __VA_ARGS__)
/* Zeroed. */
void *jinja_allocate(machine *m, size_t count, size_t size);
void jinja_free_all(machine *m);

static inline void spend(machine *m, size_t steps) {
  if ((m->steps += steps) > m->most_steps) not_supported(m, "it takes more than the limit of %zu steps", m->most_steps);
}
/* For a plain pass over so many characters. */
static inline void spend_on_letters(machine *m, size_t count) { spend(m, 1 + count / 8); }
/* Every recursion is between these two. */
static inline void descend(machine *m) {
  spend(m, 1);
  if (++m->depth > JINJA_MAX_DEPTH) not_supported(m, "it nests deeper than the limit of %d", JINJA_MAX_DEPTH);
}
static inline void ascend(machine *m) { m->depth--; }

/* string.c */

static inline int32_t code_at(string s, size_t index) {
  return index < s.size ? (int32_t)(s.at[index] & CODE_BITS) : -1;
}
static inline string part(string s, size_t begin, size_t end) {
  return begin < end ? (string){s.at + begin, end - begin} : (string){0};
}
static inline bool is_blank(int32_t code) { return is_space(code) || (code >= 0x1c && code <= 0x1f); }
static inline bool is_digit(int32_t code) { return code >= '0' && code <= '9'; }
static inline bool is_one_of(int32_t code, const char *set) { return code > 0 && code < 0x80 && strchr(set, code); }

/* These lengthen `*to`, and leave every other string as it was, also one that shares its characters. */
void jinja_append(machine *m, string *to, string more);
void jinja_append_letter(machine *m, string *to, letter more);
void jinja_append_ascii(machine *m, string *to, const char *more, letter origin);
/* Fails, naming `what`, unless the text is UTF-8. */
string jinja_from_utf8(machine *m, sn_text text, text_origin origin, const char *what);
/* It ends in a zero byte. `origins` is optional, and gets one for each byte. */
sn_text jinja_to_utf8(machine *m, string s, const uint8_t **origins);
/* The start of it, for a message. */
const char *jinja_quote(machine *m, string s);
bool jinja_has_ascii_at(string s, size_t index, const char *ascii);
static inline bool spells(string s, const char *ascii) {
  return jinja_has_ascii_at(s, 0, ascii) && s.size == strlen(ascii);
}
bool jinja_has_at(machine *m, string s, size_t index, string wanted);
/* The first place from `from` on, or SIZE_MAX. */
size_t jinja_find(machine *m, string s, string wanted, size_t from);

/* value.c */

static inline value of_kind(value_kind kind) { return (value){.kind = kind}; }
static inline value undefined(string name) { return (value){UNDEFINED, .text = name}; }
static inline value boolean(bool truth) { return (value){BOOLEAN, .whole = truth}; }
static inline value whole(int64_t number) { return (value){WHOLE, .whole = number}; }
static inline value real(double number) { return (value){REAL, .real = number}; }
static inline value of_string(string text) { return (value){STRING, .text = text}; }
static inline bool is_whole(value v) { return v.kind == BOOLEAN || v.kind == WHOLE; }
static inline bool is_numeric(value v) { return is_whole(v) || v.kind == REAL; }
static inline double real_of(value v) { return v.kind == REAL ? v.real : (double)v.whole; }
static inline bool is_iterable(value v) { return v.kind == UNDEFINED || (v.kind >= STRING && v.kind <= DICT); }
static inline bool is_given(value v) { return v.kind != ABSENT && v.kind != NONE; }

value jinja_ascii(machine *m, const char *text);
/* An empty one of the kinds that have items. */
value jinja_collection(machine *m, value_kind kind);
void jinja_push(machine *m, list *to, value item);
value jinja_pair(machine *m, value first, value second);
/* The value under a key, or NULL. */
value *jinja_look_up(machine *m, const list *pairs, value key);
void jinja_store(machine *m, list *pairs, value key, value item);

/* Fails: `action` cannot be done to such a value. */
_Noreturn void jinja_misuse(machine *m, const char *action, value v);
string jinja_need_string(machine *m, value v);
int64_t jinja_need_whole(machine *m, value v);

bool jinja_is_true(value v);
bool jinja_equal(machine *m, value a, value b);
/* Negative, zero or positive. */
int jinja_order(machine *m, value a, value b);
bool jinja_contains(machine *m, value collection, value item);
size_t jinja_length(machine *m, value v);
/* What a loop over it gives. The caller must not change the items. */
list jinja_iterate(machine *m, value v);

/* arithmetic.c. The sign is one of + - * / %, or one of these. */
enum { FLOOR_DIVISION = 'f', POWER = 'p' };
value jinja_calculate(machine *m, int sign, value a, value b);
/* As Python's [begin:end:step], each of which may be none. */
value jinja_slice(machine *m, value v, const value bounds[3]);

/* print.c */

/* As Python's str and repr. */
string jinja_str(machine *m, value v);
void jinja_append_repr(machine *m, string *to, value v);
/* With HTML's escapes, unless it is safe already. */
value jinja_escape(machine *m, value v);

typedef struct {
  bool ascii, sorted, indented;
  string indent, after_item, after_key;
} json_style;

/* As json.dumps. */
void jinja_append_json(machine *m, string *to, value v, const json_style *style, int level);
/* A stable sort of the pairs of a key and an item, by their keys. */
void jinja_sort_pairs(machine *m, list *pairs, bool reverse);

#endif

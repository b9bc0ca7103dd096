/* A subset of Jinja, set up as transformers sets it up for chat templates: trim_blocks, lstrip_blocks, loop controls,
 * and a sandbox in which lists and dicts cannot be changed. The source becomes lexemes (lex.c), then a tree (parse.c),
 * which is walked for each rendering (run.c). Rendering does not change the tree, so threads may share it. */
#ifndef SINTER_MODELS_JINJA_SYNTAX_H
#define SINTER_MODELS_JINJA_SYNTAX_H

#include "chat/jinja/value.h"

typedef enum {
  LEXEME_END,
  LEXEME_TEXT, /* between tags */
  LEXEME_OPEN_PRINT,
  LEXEME_OPEN_STATEMENT,
  LEXEME_CLOSE,
  LEXEME_NAME,
  LEXEME_LITERAL,
  LEXEME_SIGN
} lexeme_kind;

typedef struct lexeme {
  lexeme_kind kind;
  int line;
  value content;
  struct lexeme *next; /* the end is its own next */
} lexeme;

/* Beside each kind is what its fields hold. A plural is a chain through `next`. */
typedef enum {
  NODE_CONSTANT,   /* content */
  NODE_NAME,       /* content */
  NODE_COLLECTION, /* sign: its value_kind; a: items, or keys and values in turn */
  NODE_ATTRIBUTE,  /* a.content */
  NODE_ITEM,       /* a[b] */
  NODE_SLICE,      /* a[b:c:d], any of which may be NULL */
  NODE_CALL,       /* a(b): arguments; c: the macro that a call block passes as `caller` */
  NODE_KEYWORD,    /* the argument content=a, or a parameter with the default a */
  NODE_FILTER,     /* a | content(b): arguments */
  NODE_TEST,       /* a is content(b): arguments */
  NODE_NOT,        /* not a */
  NODE_SIGNED,     /* sign a */
  NODE_ARITHMETIC, /* a sign b */
  NODE_JOIN,       /* a ~ b */
  NODE_AND,
  NODE_OR,
  NODE_COMPARE, /* a, then b: links */
  NODE_LINK,    /* sign: a comparison; a: its right side */
  NODE_CHOICE,  /* a if b else c */
  NODE_CAPTURE, /* what a: statements write */

  NODE_PRINT,  /* a */
  NODE_IF,     /* b: branches */
  NODE_BRANCH, /* if a, or always if that is NULL, b: statements */
  NODE_FOR,    /* for a in b if c, d: statements; otherwise e: statements */
  NODE_SET,    /* a = b */
  NODE_MACRO,  /* content(a): parameters, b: statements. Also an expression, in a call block */
  NODE_BREAK,
  NODE_CONTINUE
} node_kind;

typedef enum { IS_EQUAL, IS_UNEQUAL, IS_LESS, IS_AT_MOST, IS_GREATER, IS_AT_LEAST, IS_IN, IS_NOT_IN } comparison;

typedef struct node {
  node_kind kind;
  int line, sign;
  value content;
  const struct builtin *entry; /* of a filter or a test; NULL if there is none of that name */
  struct node *a, *b, *c, *d, *e, *next;
} node;

/* Takes the source for its own use. */
const lexeme *jinja_lex(machine *m, string source);
/* The template's statements. NULL if it has none. */
const node *jinja_parse(machine *m, const lexeme *first);
/* `variables` has names and values in turn. */
string jinja_render(machine *m, const node *statements, list variables);

#endif

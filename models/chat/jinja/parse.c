/* Lexemes to a tree, by recursive descent, with Jinja's precedence. */
#include "chat/jinja/builtins.h"

typedef struct {
  machine *m;
  const lexeme *at;
  bool in_loop;
} parser;

static const lexeme *advance(parser *p) {
  const lexeme *taken = p->at;
  p->at = taken->next;
  p->m->line = p->at->line;
  return taken;
}

static bool is(const lexeme *l, const char *word) {
  return (l->kind == LEXEME_NAME || l->kind == LEXEME_SIGN) && spells(l->content.text, word);
}

static bool take(parser *p, const char *word) { return is(p->at, word) && advance(p); }

_Noreturn static void unexpected(parser *p, const char *wanted) {
  if (p->at->kind == LEXEME_NAME || p->at->kind == LEXEME_SIGN)
    mistake(p->m, "expected %s, not '%s'", wanted, jinja_quote(p->m, p->at->content.text));
  mistake(p->m, "expected %s", wanted);
}

static void expect(parser *p, const char *word) {
  if (!take(p, word)) unexpected(p, word);
}

static value expect_kind(parser *p, lexeme_kind kind) {
  if (p->at->kind != kind) unexpected(p, kind == LEXEME_NAME ? "a name" : "the end of the tag");
  return advance(p)->content;
}

static node *make(parser *p, node_kind kind, node *a, node *b) {
  node *made = jinja_allocate(p->m, 1, sizeof *made);
  *made = (node){kind, p->m->line, .a = a, .b = b};
  return made;
}

static node *holding(parser *p, node_kind kind, value content) {
  node *made = make(p, kind, NULL, NULL);
  made->content = content;
  return made;
}

static node *with_sign(node *n, int sign) {
  n->sign = sign;
  return n;
}

/* Adds to a chain, and returns its new end. */
static node **chain(node **tail, node *n) {
  *tail = n;
  return &n->next;
}

/* Whether a list with commas goes on. If not, this takes its closer. */
static bool goes_on(parser *p, const char *closer, bool is_first) {
  if (take(p, closer)) return false;
  if (!is_first) expect(p, ",");
  return is_first || !take(p, closer);
}

static node *expression(parser *p);
static node *either(parser *p);

/* One element, or with commas a tuple of them. */
static node *elements(parser *p, node *(*element)(parser *p)) {
  node *first = NULL, **tail = chain(&first, element(p));
  if (!is(p->at, ",")) return first;
  while (take(p, ",") && p->at->kind != LEXEME_CLOSE && !is(p->at, ")") && !is(p->at, "in"))
    tail = chain(tail, element(p));
  return with_sign(make(p, NODE_COLLECTION, first, NULL), TUPLE);
}

static node *collection(parser *p, value_kind kind, const char *closer) {
  node *made = with_sign(make(p, NODE_COLLECTION, NULL, NULL), (int)kind);
  for (node **tail = &made->a; goes_on(p, closer, tail == &made->a);) {
    tail = chain(tail, expression(p));
    if (kind != DICT) continue;
    expect(p, ":");
    tail = chain(tail, expression(p));
  }
  return made;
}

static node *primary(parser *p) {
  if (take(p, "true") || take(p, "True")) return holding(p, NODE_CONSTANT, boolean(true));
  if (take(p, "false") || take(p, "False")) return holding(p, NODE_CONSTANT, boolean(false));
  if (take(p, "none") || take(p, "None")) return holding(p, NODE_CONSTANT, of_kind(NONE));
  if (is(p->at, "self")) not_supported(p->m, "the variable 'self' is not supported");
  if (p->at->kind == LEXEME_NAME) return holding(p, NODE_NAME, advance(p)->content);
  if (p->at->kind == LEXEME_LITERAL) return holding(p, NODE_CONSTANT, advance(p)->content);
  if (take(p, "[")) return collection(p, LIST, "]");
  if (take(p, "{")) return collection(p, DICT, "}");
  if (!take(p, "(")) unexpected(p, "an expression");
  if (is(p->at, ")")) return collection(p, TUPLE, ")");
  node *inner = elements(p, expression);
  expect(p, ")");
  return inner;
}

/* After the parenthesis. Every parameter of a macro has a name, and only some arguments of a call do. */
static node *argument_list(parser *p, bool are_parameters) {
  node *first = NULL;
  for (node **tail = &first; goes_on(p, ")", tail == &first);) {
    if (is(p->at, "*") || is(p->at, "**")) not_supported(p->m, "arguments with * or ** are not supported");
    bool is_named = are_parameters || (p->at->kind == LEXEME_NAME && is(p->at->next, "="));
    node *argument = is_named ? holding(p, NODE_KEYWORD, expect_kind(p, LEXEME_NAME)) : expression(p);
    if (is_named && take(p, "=")) argument->a = expression(p);
    tail = chain(tail, argument);
  }
  return first;
}

static node *subscript(parser *p, node *of) {
  node *made = make(p, NODE_ITEM, of, is(p->at, ":") ? NULL : expression(p));
  if (take(p, ":")) {
    made->kind = NODE_SLICE;
    if (!is(p->at, ":") && !is(p->at, "]")) made->c = expression(p);
    if (take(p, ":") && !is(p->at, "]")) made->d = expression(p);
  }
  expect(p, "]");
  return made;
}

static node *postfixed(parser *p, node *n) {
  for (;;) {
    if (take(p, "[")) {
      n = subscript(p, n);
    } else if (take(p, "(")) {
      n = make(p, NODE_CALL, n, argument_list(p, false));
    } else if (!take(p, ".")) {
      return n;
    } else if (p->at->content.kind == WHOLE) {
      n = make(p, NODE_ITEM, n, primary(p));
    } else {
      n = make(p, NODE_ATTRIBUTE, n, NULL);
      n->content = expect_kind(p, LEXEME_NAME);
    }
  }
}

/* As in Jinja, a name that is not known is an error only once it is reached. */
static node *applied(parser *p, node_kind kind, node *to) {
  node *made = holding(p, kind, expect_kind(p, LEXEME_NAME));
  made->a = to;
  made->entry = jinja_builtin(kind == NODE_FILTER ? jinja_filters : jinja_tests, made->content.text);
  const lexeme *next = p->at;
  bool is_operand = next->kind == LEXEME_NAME ? !is(next, "else") && !is(next, "or") && !is(next, "and")
                                              : next->kind == LEXEME_LITERAL || is(next, "[") || is(next, "{");
  if (take(p, "("))
    made->b = argument_list(p, false);
  else if (kind == NODE_TEST && is_operand)
    made->b = postfixed(p, primary(p));
  return made;
}

static node *filtered(parser *p, node *n) {
  for (;;) {
    if (take(p, "|"))
      n = applied(p, NODE_FILTER, n);
    else if (take(p, "is"))
      n = take(p, "not") ? make(p, NODE_NOT, applied(p, NODE_TEST, n), NULL) : applied(p, NODE_TEST, n);
    else
      return n;
  }
}

static node *unary(parser *p) {
  int sign = take(p, "-") ? '-' : take(p, "+") ? '+' : 0;
  descend(p->m);
  node *n = postfixed(p, sign ? with_sign(make(p, NODE_SIGNED, unary(p), NULL), sign) : primary(p));
  ascend(p->m);
  return n;
}

/* The operators of this level and the higher ones. All of them group from the left. */
static node *arithmetic(parser *p, int level) {
  static const struct {
    const char *word;
    int sign, level;
  } operators[] = {{"+", '+', 0}, {"-", '-', 0},    {"~", '~', 1},
                   {"*", '*', 2}, {"/", '/', 2},    {"//", FLOOR_DIVISION, 2},
                   {"%", '%', 2}, {"**", POWER, 3}, {NULL, 0, 0}};
  for (node *left = filtered(p, unary(p));;) {
    int i = 0;
    while (operators[i].word && !(operators[i].level >= level && take(p, operators[i].word))) i++;
    if (!operators[i].word) return left;
    node_kind kind = operators[i].sign == '~' ? NODE_JOIN : NODE_ARITHMETIC;
    left = with_sign(make(p, kind, left, arithmetic(p, operators[i].level + 1)), operators[i].sign);
  }
}

static int take_comparison(parser *p) {
  static const char *const words[] = {"==", "!=", "<", "<=", ">", ">=", "in"};
  for (int i = IS_EQUAL; i <= IS_IN; i++)
    if (take(p, words[i])) return i;
  return is(p->at->next, "in") && take(p, "not") && take(p, "in") ? IS_NOT_IN : -1;
}

static node *negation(parser *p) {
  size_t nots = 0;
  while (take(p, "not")) nots++;
  node *n = arithmetic(p, 0), *links = NULL, **tail = &links;
  for (int how; (how = take_comparison(p)) >= 0;)
    tail = chain(tail, with_sign(make(p, NODE_LINK, arithmetic(p, 0), NULL), how));
  if (links) n = make(p, NODE_COMPARE, n, links);
  while (nots--) n = make(p, NODE_NOT, n, NULL);
  return n;
}

static node *both(parser *p) {
  node *n = negation(p);
  while (take(p, "and")) n = make(p, NODE_AND, n, negation(p));
  return n;
}

static node *either(parser *p) {
  node *n = both(p);
  while (take(p, "or")) n = make(p, NODE_OR, n, both(p));
  return n;
}

static node *expression(parser *p) {
  descend(p->m);
  node *n = either(p);
  while (take(p, "if")) {
    n = make(p, NODE_CHOICE, n, either(p));
    if (take(p, "else")) n->c = expression(p);
  }
  ascend(p->m);
  return n;
}

/* What a value can be assigned to: a name, a namespace's attribute, or a tuple of those. */
static node *target(parser *p) {
  if (take(p, "(")) {
    descend(p->m);
    node *inner = elements(p, target);
    ascend(p->m);
    expect(p, ")");
    return inner;
  }
  node *n = holding(p, NODE_NAME, expect_kind(p, LEXEME_NAME));
  if (!take(p, ".")) return n;
  n = make(p, NODE_ATTRIBUTE, n, NULL);
  n->content = expect_kind(p, LEXEME_NAME);
  return n;
}

static node *statements(parser *p);

/* The rest of a tag, and the statements up to the word of a tag that ends them. */
static node *body(parser *p) {
  take(p, ":");
  expect_kind(p, LEXEME_CLOSE);
  return statements(p);
}

/* A body that runs as a function does, so that it cannot leave a loop around it. */
static node *closed_body(parser *p, const char *end) {
  bool in_loop = p->in_loop;
  p->in_loop = false;
  node *inner = body(p);
  p->in_loop = in_loop;
  expect(p, end);
  return inner;
}

static node *if_statement(parser *p) {
  node *made = make(p, NODE_IF, NULL, NULL), **tail = &made->b;
  do {
    node *condition = elements(p, either);
    tail = chain(tail, make(p, NODE_BRANCH, condition, body(p)));
  } while (take(p, "elif"));
  if (take(p, "else")) chain(tail, make(p, NODE_BRANCH, NULL, body(p)));
  expect(p, "endif");
  return made;
}

static node *for_statement(parser *p) {
  node *made = make(p, NODE_FOR, elements(p, target), NULL);
  expect(p, "in");
  made->b = elements(p, either);
  if (take(p, "if")) made->c = expression(p);
  if (is(p->at, "recursive")) not_supported(p->m, "recursive loops are not supported");
  bool in_loop = p->in_loop;
  p->in_loop = true;
  made->d = body(p);
  p->in_loop = in_loop;
  if (take(p, "else")) made->e = body(p);
  expect(p, "endfor");
  return made;
}

/* A body's output as a value, after the filters in its tag. */
static node *captured(parser *p, bool has_filter, const char *end) {
  node *capture = make(p, NODE_CAPTURE, NULL, NULL);
  node *result = filtered(p, has_filter ? applied(p, NODE_FILTER, capture) : capture);
  capture->a = closed_body(p, end);
  return result;
}

static node *macro(parser *p, value name, bool has_parameters, const char *end) {
  node *made = holding(p, NODE_MACRO, name);
  if (has_parameters) made->a = argument_list(p, true);
  if (end) made->b = closed_body(p, end);
  return made;
}

static node *call_statement(parser *p) {
  node *caller = macro(p, jinja_ascii(p->m, "caller"), take(p, "("), NULL), *called = expression(p);
  if (called->kind != NODE_CALL) unexpected(p, "a call");
  called->c = caller;
  caller->b = closed_body(p, "endcall");
  return make(p, NODE_PRINT, called, NULL);
}

static node *statement(parser *p) {
  if (take(p, "if")) return if_statement(p);
  if (take(p, "for")) return for_statement(p);
  if (take(p, "call")) return call_statement(p);
  if (take(p, "filter")) return make(p, NODE_PRINT, captured(p, true, "endfilter"), NULL);
  if (take(p, "generation")) return make(p, NODE_PRINT, captured(p, false, "endgeneration"), NULL);
  if (take(p, "set")) {
    node *made = make(p, NODE_SET, elements(p, target), NULL);
    made->b = take(p, "=") ? elements(p, expression) : captured(p, false, "endset");
    return made;
  }
  if (take(p, "macro")) {
    value name = expect_kind(p, LEXEME_NAME);
    expect(p, "(");
    return macro(p, name, true, "endmacro");
  }
  string word = expect_kind(p, LEXEME_NAME).text;
  if (!spells(word, "break") && !spells(word, "continue"))
    not_supported(p->m, "the tag '%s' is not supported", jinja_quote(p->m, word));
  if (!p->in_loop) mistake(p->m, "%s is not directly in a loop", jinja_quote(p->m, word));
  return make(p, spells(word, "break") ? NODE_BREAK : NODE_CONTINUE, NULL, NULL);
}

static bool ends_body(const lexeme *l) {
  return is(l, "elif") || is(l, "else") || (l->kind == LEXEME_NAME && jinja_has_ascii_at(l->content.text, 0, "end"));
}

static node *statements(parser *p) {
  node *first = NULL, **tail = &first;
  descend(p->m);
  while (p->at->kind != LEXEME_END) {
    const lexeme *opener = advance(p);
    if (opener->kind == LEXEME_TEXT) {
      tail = chain(tail, make(p, NODE_PRINT, holding(p, NODE_CONSTANT, opener->content), NULL));
      continue;
    }
    if (opener->kind == LEXEME_OPEN_STATEMENT && ends_body(p->at)) break;
    tail = chain(tail,
                 opener->kind == LEXEME_OPEN_PRINT ? make(p, NODE_PRINT, elements(p, expression), NULL) : statement(p));
    expect_kind(p, LEXEME_CLOSE);
  }
  ascend(p->m);
  return first;
}

const node *jinja_parse(machine *m, const lexeme *first) {
  parser p = {m, first, false};
  const node *all = statements(&p);
  if (p.at->kind != LEXEME_END) unexpected(&p, "a statement");
  return all;
}

/* What an export assumed of its inputs' free sizes. Past those assumptions the graph may compute something else than
 * the model did, so they become nodes that fail the call.
 *
 * They come in two forms. Each free size is an expression in symbols, as SymPy's repr spells it, and each symbol has a
 * range: "Mul(Integer(2), Symbol('s0', positive=True))". And guards are Python: "L['x'].size()[2] % 8 == 0". Both are
 * parsed, never run. A guard on strides is passed over, since no value depends on them here. Any other that cannot be
 * read is refused. */
#include "torch/reader.h"

#include "text/plain_locale.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NESTING_LIMIT = 64, NAME_SIZE = 256, TEXT_SHOWN = 200 };

typedef struct {
  torch_reader *reader;
  name_table symbols, inputs; /* to their values */
  const char *at;
  int depth;
  bool failed;
} size_parser;

static value_id apply_to(size_parser *parser, const char *target, const value_id *operands, size_t count) {
  bool in_place;
  const aten_op *row = aten_find(target, &in_place);
  import_model *model = parser->reader->model;
  parser->failed |= !row || !model_is_sound(model);
  return parser->failed ? NO_VALUE : graph_apply(model, model->main, &row->op, operands, count);
}

static value_id apply(size_parser *parser, const char *target, value_id a, value_id b) {
  return apply_to(parser, target, (value_id[]){a, b}, 2);
}

static value_id integer(size_parser *parser, int64_t n) {
  return model_add_constant(parser->reader->model, value_of_integer(n));
}

static bool accept_token(size_parser *parser, const char *token) {
  while (*parser->at == ' ') parser->at++;
  bool found = !parser->failed && strncmp(parser->at, token, strlen(token)) == 0;
  if (found) parser->at += strlen(token);
  return found;
}

static void expect(size_parser *parser, const char *token) { parser->failed |= !accept_token(parser, token); }

static value_id parse_number(size_parser *parser) {
  char *end;
  int64_t whole = strtoll(parser->at, &end, 10);
  import_value number = value_of_integer(whole);
  if (*end == '.' || *end == 'e') {
    locale_t before = plain_locale_begin();
    number = value_of_real(strtod(parser->at, &end), SN_F64);
    plain_locale_end(before);
  }
  parser->failed |= end == parser->at;
  parser->at = end;
  return model_add_constant(parser->reader->model, number);
}

/* After "L": the keys that lead to an input, which joined by underscores are its name, and then one of its sizes.
 * The name of an input that came through **kwargs lacks the first key. Where two would have one name, as X and x, the
 * export adds "_1" to the later, and a guard does not tell which it means. */
static value_id parse_source(size_parser *parser) {
  char name[NAME_SIZE] = "";
  size_t length = 0, second_key = 0;
  bool quoted = false;
  while (*parser->at && length + 2 < sizeof name) {
    if (!quoted && (strncmp(parser->at, ".size()[", 8) == 0 || strchr(" ),*/%+-", *parser->at))) break;
    unsigned char c = (unsigned char)*parser->at++;
    quoted ^= c == '\'';
    if (c == ']' && !quoted && !second_key) second_key = length + 1;
    if (c != '\'' && (quoted || (c != ']' && length))) name[length++] = (char)(isalnum(c) ? tolower(c) : '_');
  }
  size_t start = names_find(&parser->inputs, name, length) || second_key >= length ? 0 : second_key;
  value_id input = names_find(&parser->inputs, name + start, length - start);
  name[length] = '_', name[length + 1] = '1';
  parser->failed |= !input || names_find(&parser->inputs, name + start, length - start + 2);
  if (!accept_token(parser, ".size()[")) return input;
  value_id axis = parse_number(parser);
  expect(parser, "]");
  return apply(parser, "torch.ops.aten.sym_size.int", input, axis);
}

static value_id parse_symbol(size_parser *parser) {
  value_id known = names_find(&parser->symbols, parser->at, strcspn(parser->at, "'"));
  parser->failed |= !known;
  parser->at += strcspn(parser->at, ")");
  expect(parser, ")");
  return known;
}

static value_id parse_level(size_parser *parser, int level);

static value_id parse_call(size_parser *parser) {
  static const struct {
    const char *start, *target;
    bool folds; /* over its arguments */
  } CALLS[] = {{"(", "_operator.pos", false},
               {"Integer(", "_operator.pos", false},
               {"Add(", "_operator.add", true},
               {"Mul(", "_operator.mul", true},
               {"FloorDiv(", "_operator.floordiv", true},
               {"max(", "torch.sym_max", true},
               {"min(", "torch.sym_min", true},
               {"torch.sym_max(", "torch.sym_max", true},
               {"torch.sym_min(", "torch.sym_min", true},
               {"abs(", "_operator.abs", false},
               {"float(", "torch.sym_float", false},
               {"torch.sym_float(", "torch.sym_float", false},
               {"round(", "builtins.round", false},
               {"math.trunc(", "math.trunc", false},
               {"math.floor(", "math.floor", false},
               {"math.ceil(", "math.ceil", false},
               {"math.sqrt(", "torch.sym_sqrt", false},
               {"torch._sym_sqrt(", "torch.sym_sqrt", false}};
  for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++) {
    if (!accept_token(parser, CALLS[i].start)) continue;
    value_id result = parse_level(parser, 0);
    while (CALLS[i].folds && accept_token(parser, ","))
      result = apply(parser, CALLS[i].target, result, parse_level(parser, 0));
    expect(parser, ")");
    return CALLS[i].folds || i < 2 ? result : apply(parser, CALLS[i].target, result, NO_VALUE);
  }
  parser->failed = true;
  return NO_VALUE;
}

/* Python's operators, from those that bind least. Within a level, one that begins another comes after it. */
enum { NOT_LEVEL = 2, SIGN_LEVEL = 8, OPERAND_LEVEL = 10 };
static const struct {
  int level;
  const char *token, *target;
} OPERATORS[] = {{0, "or ", "_operator.or_"}, {1, "and ", "_operator.and_"},   {3, "==", "_operator.eq"},
                 {3, "!=", "_operator.ne"},   {3, "<=", "_operator.le"},       {3, ">=", "_operator.ge"},
                 {3, "<", "_operator.lt"},    {3, ">", "_operator.gt"},        {4, "|", "_operator.or_"},
                 {5, "&", "_operator.and_"},  {6, "+", "_operator.add"},       {6, "-", "_operator.sub"},
                 {7, "*", "_operator.mul"},   {7, "//", "_operator.floordiv"}, {7, "/", "_operator.truediv"},
                 {7, "%", "_operator.mod"},   {9, "**", "_operator.pow"}};

static value_id parse_operand(size_parser *parser) {
  if (accept_token(parser, "Symbol('")) return parse_symbol(parser);
  if (accept_token(parser, "L")) return parse_source(parser);
  return isdigit((unsigned char)*parser->at) ? parse_number(parser) : parse_call(parser);
}

/* After "A if". */
static value_id parse_choice(size_parser *parser, value_id then) {
  value_id condition = parse_level(parser, 0);
  expect(parser, "else ");
  return apply_to(parser, "torch.sym_ite", (value_id[]){condition, then, parse_level(parser, 0)}, 3);
}

static value_id parse_level(size_parser *parser, int level) {
  parser->failed |= parser->depth >= NESTING_LIMIT * OPERAND_LEVEL;
  if (parser->failed) return NO_VALUE;
  parser->depth++;
  value_id result;
  if (level == OPERAND_LEVEL)
    result = parse_operand(parser);
  else if (level == NOT_LEVEL && accept_token(parser, "not "))
    result = apply(parser, "torch.sym_not", parse_level(parser, level), NO_VALUE);
  else if (level == SIGN_LEVEL && accept_token(parser, "-"))
    result = apply(parser, "_operator.neg", parse_level(parser, level), NO_VALUE);
  else
    result = parse_level(parser, level + 1);
  for (size_t i = 0; i < sizeof OPERATORS / sizeof *OPERATORS;) {
    bool found = OPERATORS[i].level == level && accept_token(parser, OPERATORS[i].token);
    if (found)
      result =
          apply(parser, OPERATORS[i].target, result, parse_level(parser, level > SIGN_LEVEL ? SIGN_LEVEL : level + 1));
    i = found ? 0 : i + 1;
  }
  if (level == 0 && accept_token(parser, "if ")) result = parse_choice(parser, result);
  parser->depth--;
  return result;
}

/* NO_VALUE if it cannot be read. The nodes that were added for it then go with the other dead ones. */
static value_id parse(size_parser *parser, const char *text) {
  parser->at = text;
  parser->failed = false;
  value_id result = parse_level(parser, 0);
  return parser->failed || *parser->at ? NO_VALUE : result;
}

static void require(size_parser *parser, value_id condition, const char *assumption) {
  import_model *model = parser->reader->model;
  char text[TEXT_SHOWN + 64];
  snprintf(text, sizeof text, "the model was exported for inputs with %.*s", TEXT_SHOWN, assumption);
  if (condition)
    apply(parser, "torch.ops.aten._assert_scalar.default", condition, model_add_text(model, text, strlen(text)));
}

static void require_size(size_parser *parser, value_id size, const char *comparison, value_id other, const char *input,
                         size_t axis, const char *rule) {
  char text[TEXT_SHOWN];
  snprintf(text, sizeof text, "axis %zu of \"%.64s\" %s", axis, input, rule);
  parser->failed = false;
  if (other) require(parser, apply(parser, comparison, size, other), text);
}

static void bind_symbol(size_parser *parser, const char *symbol, value_id value) {
  if (!names_set(&parser->symbols, symbol, strcspn(symbol, "'"), value))
    model_check(parser->reader->model, SN_ERROR_MEMORY);
}

/* A size that is not a symbol is a * symbol + b, so the symbol is (size - f(0)) / (f(1) - f(0)). */
static value_id solve(size_parser *parser, const char *text, const char *symbol, value_id size) {
  value_id at[2];
  for (int i = 0; i < 2; i++) {
    bind_symbol(parser, symbol, integer(parser, i));
    at[i] = parse(parser, text);
  }
  parser->failed = !at[0] || !at[1] || strstr(text, "Div(") || strstr(symbol, "Symbol(");
  return apply(parser, "_operator.floordiv", apply(parser, "_operator.sub", size, at[0]),
               apply(parser, "_operator.sub", at[1], at[0]));
}

/* As in PyTorch, a size may be 0 or 1 unless its range starts above 2. */
static void require_range(size_parser *parser, const json_t *range, value_id value, const char *input, size_t axis,
                          bool plain) {
  static const char *const ENDS[][3] = {{"min_val", "_operator.ge", "least"}, {"max_val", "_operator.le", "most"}};
  for (int i = 0; i < 2; i++) {
    const json_t *end = json_at(range, ENDS[i][0]);
    char rule[64];
    snprintf(rule, sizeof rule, "%s at %s %lld", plain ? "of" : "made from a number of", ENDS[i][2],
             (long long)json_integer_value(end));
    if (json_is_integer(end) && (i || json_integer_value(end) > 2))
      require_size(parser, value, ENDS[i][1], integer(parser, json_integer_value(end)), input, axis, rule);
  }
}

static void check_size(size_parser *parser, const json_t *ranges, const char *text, size_t index, size_t axis) {
  import_model *model = parser->reader->model;
  const char *symbol = strstr(text, "Symbol('"), *input = model->inputs[index].name;
  if (!symbol) return;
  bool plain = symbol == text;
  symbol += strlen("Symbol('");
  parser->failed = false;
  value_id size =
      apply(parser, "torch.ops.aten.sym_size.int", model->main->inputs[index], integer(parser, (int64_t)axis));
  if (!names_find(&parser->symbols, symbol, strcspn(symbol, "'"))) {
    value_id value = plain ? size : solve(parser, text, symbol, size);
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol, "'"), symbol);
    bind_symbol(parser, symbol, value);
    if (value) require_range(parser, json_at(ranges, name), value, input, axis, plain);
    if (plain) return;
  }
  require_size(parser, size, "_operator.eq", parse(parser, text), input, axis,
               plain ? "equal to an earlier size" : "of the form that its Dim gives, such as a multiple");
}

/* The guards of a strict export call the inputs flat_args[N], where N also counts those that it fixed. */
static void name_by_position(size_parser *parser, const json_t *specs) {
  import_model *model = parser->reader->model;
  for (size_t i = 0, position = 0; i < json_array_size(specs); i++) {
    const json_t *spec = json_array_get(specs, i), *user = json_at(spec, "user_input");
    if (!user && !json_at(spec, "constant_input")) continue;
    char alias[32];
    size_t length = (size_t)snprintf(alias, sizeof alias, "flat_args_%zu", position++);
    const char *name = argument_name(json_at(user, "arg")), *copy = model_copy_text(model, alias, length);
    if (name && copy && !names_set(&parser->inputs, copy, length, names_find(&parser->inputs, name, strlen(name))))
      model_check(model, SN_ERROR_MEMORY);
  }
}

static void require_guard(size_parser *parser, const char *text) {
  value_id condition = parse(parser, text);
  if (!condition && !strstr(text, ".stride()") && !strstr(text, ".storage_offset()"))
    model_fail(parser->reader->model, SN_ERROR_UNSUPPORTED,
               "it holds only for inputs with %.*s, which Sinter cannot check: export it with those sizes fixed",
               TEXT_SHOWN, text);
  require(parser, condition, text);
}

void add_size_checks(torch_reader *reader, const json_t *program, const json_t *const *descriptions) {
  import_model *model = reader->model;
  size_parser parser = {.reader = reader};
  for (size_t i = 0; i < model->main->input_count && model_is_sound(model); i++) {
    const json_t *sizes = json_at(descriptions[i], "sizes");
    if (!names_set(&parser.inputs, model->inputs[i].name, strlen(model->inputs[i].name), model->main->inputs[i]))
      model_check(model, SN_ERROR_MEMORY);
    for (size_t axis = 0; axis < json_array_size(sizes); axis++)
      check_size(&parser, json_at(program, "range_constraints"),
                 json_text(json_at(json_at(json_array_get(sizes, axis), "as_expr"), "expr_str")), i, axis);
  }
  name_by_position(&parser, json_at(json_at(json_at(program, "graph_module"), "signature"), "input_specs"));
  const json_t *guards = json_at(program, "guards_code");
  for (size_t i = 0; i < json_array_size(guards) && model_is_sound(model); i++)
    require_guard(&parser, json_text(json_array_get(guards, i)));
  names_free(&parser.symbols);
  names_free(&parser.inputs);
}

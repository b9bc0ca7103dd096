/* Walks the tree. Each turn of a loop, each call of a macro and each captured body has a scope of its own, so that what
 * it sets is gone when it ends; only a namespace carries values out. */
#include "chat/jinja/builtins.h"

typedef struct scope {
  list variables;
  struct scope *outer;
} scope;

/* A loop's condition is tried on an item only once the item is needed, since it may read what the body has set. */
typedef struct loop {
  const node *statement;
  scope trial;
  list all, kept;
  size_t tried, index;
} loop;

typedef enum { GO_ON, LEAVE_LOOP, NEXT_TURN } flow;

static value evaluate(machine *m, scope *s, const node *n);
static flow run(machine *m, scope *s, const node *statements, string *out);

static scope *new_scope(machine *m, scope *outer) {
  scope *made = jinja_allocate(m, 1, sizeof *made);
  made->outer = outer;
  return made;
}

static value variable(machine *m, const scope *s, value name) {
  for (; s; s = s->outer) {
    const value *found = jinja_look_up(m, &s->variables, name);
    if (found) return *found;
    spend(m, 1);
  }
  const builtin *function = jinja_builtin(jinja_functions, name.text);
  return function ? (value){BUILTIN, .builtin = {function, NULL}} : undefined(name.text);
}

static void assign(machine *m, scope *s, const node *target, value v) {
  if (target->kind == NODE_NAME) {
    jinja_store(m, &s->variables, target->content, v);
  } else if (target->kind == NODE_ATTRIBUTE) {
    value owner = evaluate(m, s, target->a);
    if (owner.kind != NAMESPACE) jinja_misuse(m, "set an attribute of", owner);
    jinja_store(m, owner.items, target->content, v);
  } else {
    list all = jinja_iterate(m, v);
    size_t used = 0;
    descend(m);
    for (target = target->a; target && used < all.count; target = target->next) assign(m, s, target, all.at[used++]);
    ascend(m);
    if (target || used < all.count) mistake(m, "cannot unpack %zu values into another number of names", all.count);
  }
}

/* Whether the loop has an item at that index. */
static bool reaches(machine *m, loop *l, size_t index) {
  while (l->kept.count <= index && l->tried < l->all.count) {
    value item = l->all.at[l->tried++];
    assign(m, &l->trial, l->statement->a, item);
    if (jinja_is_true(evaluate(m, &l->trial, l->statement->c))) jinja_push(m, &l->kept, item);
  }
  return index < l->kept.count;
}

value jinja_loop_attribute(machine *m, loop *l, string name) {
  int64_t index = (int64_t)l->index;
  if (spells(name, "index0")) return whole(index);
  if (spells(name, "index")) return whole(index + 1);
  if (spells(name, "first")) return boolean(index == 0);
  if (spells(name, "last")) return boolean(!reaches(m, l, l->index + 1));
  if (spells(name, "previtem") && index > 0) return l->kept.at[index - 1];
  if (spells(name, "nextitem") && reaches(m, l, l->index + 1)) return l->kept.at[index + 1];
  if (spells(name, "depth") || spells(name, "depth0")) return whole(spells(name, "depth"));
  if (spells(name, "cycle") || spells(name, "changed"))
    not_supported(m, "loop.%s is not supported", jinja_quote(m, name));
  if (!spells(name, "length") && !spells(name, "revindex") && !spells(name, "revindex0")) return undefined(name);
  reaches(m, l, SIZE_MAX);
  return whole((int64_t)l->kept.count - (spells(name, "length") ? 0 : index + spells(name, "revindex0")));
}

static flow run_loop(machine *m, scope *s, const node *n, string *out) {
  loop *l = jinja_allocate(m, 1, sizeof *l);
  *l = (loop){n, .trial.outer = s};
  *(n->c ? &l->all : &l->kept) = jinja_iterate(m, evaluate(m, s, n->b));
  scope *turn = new_scope(m, s);
  value name = jinja_ascii(m, "loop");
  bool finished_a_turn = false;
  for (size_t i = 0; reaches(m, l, i); i++) {
    l->index = i;
    turn->variables.count = 0;
    jinja_store(m, &turn->variables, name, (value){LOOP, .loop = l});
    assign(m, turn, n->a, l->kept.at[i]);
    flow next = run(m, turn, n->d, out);
    if (next == LEAVE_LOOP) break;
    finished_a_turn |= next == GO_ON;
  }
  return finished_a_turn || !n->e ? GO_ON : run(m, new_scope(m, s), n->e, out);
}

static argument_set evaluate_arguments(machine *m, scope *s, const node *n) {
  argument_set given = {0};
  for (const node *argument = n->b; argument; argument = argument->next) {
    if (argument->kind == NODE_KEYWORD)
      jinja_store(m, &given.keywords, argument->content, evaluate(m, s, argument->a));
    else
      jinja_push(m, &given.positional, evaluate(m, s, argument));
  }
  return given;
}

static value output_of(machine *m, scope *s, const node *statements) {
  string out = {0};
  run(m, s, statements, &out);
  return of_string(out);
}

static value call_macro(machine *m, value macro, argument_set given, scope *s) {
  const node *definition = macro.macro.definition;
  size_t used = 0, named = 0;
  for (const node *parameter = definition->a; parameter; parameter = parameter->next) {
    const value *v = used < given.positional.count ? &given.positional.at[used++] : NULL;
    if (!v && (v = jinja_look_up(m, &given.keywords, parameter->content))) named += 2;
    jinja_store(m, &s->variables, parameter->content,
                v              ? *v
                : parameter->a ? evaluate(m, s, parameter->a)
                               : undefined(parameter->content.text));
  }
  if (used < given.positional.count || named < given.keywords.count)
    mistake(m, "the macro '%s' gets an argument for which it has no parameter",
            jinja_quote(m, definition->content.text));
  return output_of(m, s, definition->b);
}

static value evaluate_call(machine *m, scope *s, const node *n) {
  value called = evaluate(m, s, n->a);
  argument_set given = evaluate_arguments(m, s, n);
  m->line = n->line;
  if (called.kind == BUILTIN && !n->c)
    return jinja_call_builtin(m, called.builtin.entry, called.builtin.self ? *called.builtin.self : of_kind(NONE),
                              given);
  if (called.kind == UNDEFINED && n->a->kind == NODE_ATTRIBUTE)
    mistake(m, "there is no method '%s', or it would change its object", jinja_quote(m, n->a->content.text));
  if (called.kind != MACRO) jinja_misuse(m, "call", called);
  scope *inner = new_scope(m, called.macro.scope);
  if (n->c) jinja_store(m, &inner->variables, n->c->content, evaluate(m, s, n->c));
  return call_macro(m, called, given, inner);
}

static value evaluate_builtin(machine *m, scope *s, const node *n, value self) {
  bool is_filter = n->kind == NODE_FILTER;
  const builtin *entry = n->entry ? n->entry
                                  : jinja_need_builtin(m, is_filter ? jinja_filters : jinja_tests, n->content.text,
                                                       is_filter ? "filter" : "test");
  return jinja_call_builtin(m, entry, self, evaluate_arguments(m, s, n));
}

static value evaluate_collection(machine *m, scope *s, const node *n) {
  value made = jinja_collection(m, (value_kind)n->sign);
  for (const node *item = n->a; item; item = item->next) {
    value v = evaluate(m, s, item);
    if (made.kind == DICT)
      jinja_store(m, made.items, v, evaluate(m, s, item = item->next));
    else
      jinja_push(m, made.items, v);
  }
  return made;
}

static value evaluate_slice(machine *m, scope *s, const node *n, value of) {
  const node *given[] = {n->b, n->c, n->d};
  value bounds[3];
  for (int i = 0; i < 3; i++) bounds[i] = given[i] ? evaluate(m, s, given[i]) : of_kind(NONE);
  return jinja_slice(m, of, bounds);
}

static bool all_links_hold(machine *m, scope *s, const node *link, value left) {
  for (value right; link; link = link->next, left = right)
    if (!jinja_compare(m, (comparison)link->sign, left, right = evaluate(m, s, link->a))) return false;
  return true;
}

/* The nodes that begin by evaluating `a`. */
static value evaluate_operation(machine *m, scope *s, const node *n) {
  value a = evaluate(m, s, n->a);
  switch (n->kind) {
  case NODE_ATTRIBUTE: return jinja_attribute(m, a, n->content);
  case NODE_ITEM: return jinja_item(m, a, evaluate(m, s, n->b));
  case NODE_SLICE: return evaluate_slice(m, s, n, a);
  case NODE_NOT: return boolean(!jinja_is_true(a));
  case NODE_SIGNED:
    if (!is_numeric(a)) jinja_misuse(m, "put a sign on", a);
    return jinja_calculate(m, '*', a, whole(n->sign == '-' ? -1 : 1));
  case NODE_ARITHMETIC: return jinja_calculate(m, n->sign, a, evaluate(m, s, n->b));
  case NODE_JOIN:
    a = of_string(jinja_str(m, a));
    jinja_append(m, &a.text, jinja_str(m, evaluate(m, s, n->b)));
    return a;
  case NODE_AND: return jinja_is_true(a) ? evaluate(m, s, n->b) : a;
  case NODE_OR: return jinja_is_true(a) ? a : evaluate(m, s, n->b);
  case NODE_COMPARE: return boolean(all_links_hold(m, s, n->b, a));
  default: return evaluate_builtin(m, s, n, a);
  }
}

static value evaluate(machine *m, scope *s, const node *n) {
  value result;
  m->line = n->line;
  descend(m);
  switch (n->kind) {
  case NODE_CONSTANT: result = n->content; break;
  case NODE_NAME: result = variable(m, s, n->content); break;
  case NODE_COLLECTION: result = evaluate_collection(m, s, n); break;
  case NODE_CALL: result = evaluate_call(m, s, n); break;
  case NODE_CAPTURE: result = output_of(m, new_scope(m, s), n->a); break;
  case NODE_MACRO: result = (value){MACRO, .macro = {n, s}}; break;
  case NODE_CHOICE:
    n = jinja_is_true(evaluate(m, s, n->b)) ? n->a : n->c;
    result = n ? evaluate(m, s, n) : of_kind(UNDEFINED);
    break;
  default: result = evaluate_operation(m, s, n);
  }
  ascend(m);
  return result;
}

static flow run_statement(machine *m, scope *s, const node *n, string *out) {
  switch (n->kind) {
  case NODE_PRINT: jinja_append(m, out, jinja_str(m, evaluate(m, s, n->a))); return GO_ON;
  case NODE_SET: assign(m, s, n->a, evaluate(m, s, n->b)); return GO_ON;
  case NODE_MACRO: jinja_store(m, &s->variables, n->content, evaluate(m, s, n)); return GO_ON;
  case NODE_FOR: return run_loop(m, s, n, out);
  case NODE_IF:
    for (const node *branch = n->b; branch; branch = branch->next)
      if (!branch->a || jinja_is_true(evaluate(m, s, branch->a))) return run(m, s, branch->b, out);
    return GO_ON;
  default: return n->kind == NODE_BREAK ? LEAVE_LOOP : NEXT_TURN;
  }
}

static flow run(machine *m, scope *s, const node *statements, string *out) {
  flow next = GO_ON;
  descend(m);
  for (const node *n = statements; n && next == GO_ON; n = n->next) next = run_statement(m, s, n, out);
  ascend(m);
  return next;
}

string jinja_render(machine *m, const node *statements, list variables) {
  scope *top = new_scope(m, NULL);
  top->variables = variables;
  string out = output_of(m, top, statements).text;
  m->line = 0;
  return out;
}

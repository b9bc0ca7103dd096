/* What a template can call: filters, tests, methods and functions. Each is a row of a table. */
#ifndef SINTER_MODELS_JINJA_BUILTINS_H
#define SINTER_MODELS_JINJA_BUILTINS_H

#include "chat/jinja/syntax.h"

typedef struct {
  list positional, keywords;
} argument_set;

enum { MOST_PARAMETERS = 4 };

typedef struct {
  value self;                /* what is filtered or tested, or whose method it is */
  value at[MOST_PARAMETERS]; /* in the order of the parameters; ABSENT if not given */
  argument_set all;
  int variant;
} call;

typedef struct builtin {
  const char *name;
  const char *parameters;                       /* their names, with spaces between; NULL takes any arguments */
  value (*function)(machine *m, const call *c); /* NULL for one that exists in Python, but not here */
  int variant;                                  /* for a function that serves several rows */
} builtin;

/* Each ends with a row that has no name. */
extern const builtin jinja_filters[], jinja_tests[], jinja_functions[], jinja_string_methods[];

/* builtins.c */

/* NULL if there is none. */
const builtin *jinja_builtin(const builtin *table, string name);
/* The same, but refuses a name that is not there. `noun` says what it should be. */
const builtin *jinja_need_builtin(machine *m, const builtin *table, string name, const char *noun);
value jinja_call_builtin(machine *m, const builtin *entry, value self, argument_set given);
/* v.name prefers an attribute to an item, and v[key] an item to an attribute. */
value jinja_attribute(machine *m, value v, value name);
value jinja_item(machine *m, value v, value key);
/* The pairs of a dict, in a collection of that kind. */
value jinja_pairs_of(machine *m, value dict, value_kind kind);

/* tests.c */
bool jinja_compare(machine *m, comparison how, value a, value b);

/* string_methods.c. These also serve as filters, and so take any value as its text. */
enum { LEFT_SIDE = 1, RIGHT_SIDE = 2 };
value jinja_strip(machine *m, const call *c);
typedef enum { LOWER_CASE, UPPER_CASE, CAPITALIZED, TITLE_CASE, TITLE_FILTER_CASE } letter_case;
value jinja_change_case(machine *m, const call *c);
value jinja_replace(machine *m, const call *c);
value jinja_split_lines(machine *m, const call *c);

/* run.c */
value jinja_loop_attribute(machine *m, struct loop *loop, string name);

#endif

/* The gradient rules of the basic ops. A row X(NAME, name) in graph/rule.h makes RULE_NAME, and needs a definition
 * GRADIENT(name) { ... }, written as ops/record/gradient.h says. A composite op carries its own rule instead. */
#ifndef SINTER_AUTODIFF_RULES_H
#define SINTER_AUTODIFF_RULES_H

#include "ops/record/gradient.h"

#define GRADIENT(name) void gradient_of_##name(rule_step *step)
#define X(name, text) GRADIENT(text);
RULES(X)
#undef X

/* The gradient of an element-wise op's input, from that of its output and the output itself. */
typedef sn_tensor *output_rule(sn_tensor *gradient, sn_tensor *output);
/* Those whose slope is finite, so that a gradient of zero stays zero; NULL for the other ops. */
extern output_rule *const bounded_output_rules[RULE_COUNT];

#endif

/* The backward pass through a composite op, whose descriptor carries the rule. */
#include "ops/record/composite.h"
#include "autodiff/pass.h"

/* Picking elements commutes with an element-wise op. Where that op's rule needs only its output, the picks are all of
 * the output that matters, since the other elements get no gradient. So the rule can run on the picks, before their
 * gradient is spread out, and the far larger output is neither kept nor read again. The step then gives straight to
 * that op's input, which is not done if the user asked for the gradient in between. */
static void run_earlier_rule_on_picks(rule_step *step) {
  const backward_pass *pass = pass_of(step);
  const gradient_sum *between = rule_receiver(step, 0);
  if (!between || between->target) return;
  const vertex *earlier = &pass->graph.vertices.at[step->receivers[0]];
  output_rule *through = earlier->opened ? bounded_output_rules[earlier->past->rule] : NULL;
  if (!through || earlier->past->inputs[0].dtype != rule_dtype(step, 0)) return;
  step->gradient = as_dtype(through(step->gradient, rule_output(step)), rule_dtype(step, 0));
  step->receivers = &pass->graph.edges.at[earlier->first_edge];
  step->receiver_count = 1;
}

GRADIENT(composite) {
  const composite *op = step->past->composite;
  step->name = op->name;
  if (!sn_element_count(step->gradient)) {
    rule_give_zeros(step);
    return;
  }
  if (op->reverse.picks) run_earlier_rule_on_picks(step);
  if (tensor_failed(step->gradient))
    rule_give(step, 0, step->gradient);
  else
    op->reverse.rule(step);
}

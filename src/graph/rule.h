/* The names of the gradient rules. src/autodiff defines a function gradient_of_NAME for each. */
#ifndef SINTER_GRAPH_RULE_H
#define SINTER_GRAPH_RULE_H

/* Of the ops on tensors. */
#define TENSOR_RULES(X)

/* Of the ops of neural networks. */
#define NETWORK_RULES(X)

/* Of attention. */
#define ATTENTION_RULES(X)

#define RULES(X) TENSOR_RULES(X) NETWORK_RULES(X) ATTENTION_RULES(X)

typedef enum {
  RULE_LEAF,
#define X(name, text) RULE_##name,
  RULES(X)
#undef X
      RULE_COUNT
} rule;

#endif

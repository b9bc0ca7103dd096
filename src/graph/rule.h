/* The names of the gradient rules. src/autodiff defines a function gradient_of_NAME for each. All composite ops share
 * one name, since their descriptors carry their rules. */
#ifndef SINTER_GRAPH_RULE_H
#define SINTER_GRAPH_RULE_H

#define RULES(X)                                                                                                       \
  X(SQRT, sqrt)                                                                                                        \
  X(RSQRT, rsqrt)                                                                                                      \
  X(RECIPROCAL, reciprocal)                                                                                            \
  X(EXP, exp)                                                                                                          \
  X(EXPM1, expm1)                                                                                                      \
  X(TAN, tan)                                                                                                          \
  X(TANH, tanh)                                                                                                        \
  X(SIGMOID, sigmoid)                                                                                                  \
  X(RELU, relu)                                                                                                        \
  X(LOG, log)                                                                                                          \
  X(LOG2, log2)                                                                                                        \
  X(LOG10, log10)                                                                                                      \
  X(LOG1P, log1p)                                                                                                      \
  X(SIN, sin)                                                                                                          \
  X(COS, cos)                                                                                                          \
  X(ASIN, asin)                                                                                                        \
  X(ACOS, acos)                                                                                                        \
  X(ATAN, atan)                                                                                                        \
  X(SINH, sinh)                                                                                                        \
  X(COSH, cosh)                                                                                                        \
  X(ASINH, asinh)                                                                                                      \
  X(ACOSH, acosh)                                                                                                      \
  X(ATANH, atanh)                                                                                                      \
  X(ERF, erf)                                                                                                          \
  X(ABS, abs)                                                                                                          \
  X(SQUARE, square)                                                                                                    \
  X(NEG, neg)                                                                                                          \
  X(CAST, cast)                                                                                                        \
  X(TO_DEVICE, to_device)                                                                                              \
  X(STEPWISE, stepwise)                                                                                                \
  X(ADD, add)                                                                                                          \
  X(SUB, sub)                                                                                                          \
  X(MUL, mul)                                                                                                          \
  X(DIV, div)                                                                                                          \
  X(REMAINDER, remainder)                                                                                              \
  X(FMOD, fmod)                                                                                                        \
  X(POW, pow)                                                                                                          \
  X(ATAN2, atan2)                                                                                                      \
  X(MAXIMUM, maximum)                                                                                                  \
  X(MINIMUM, minimum)                                                                                                  \
  X(CLAMP, clamp)                                                                                                      \
  X(WHERE, where)                                                                                                      \
  X(SUM, sum)                                                                                                          \
  X(MEAN, mean)                                                                                                        \
  X(PROD, prod)                                                                                                        \
  X(EXTREME, extreme)                                                                                                  \
  X(VAR, var)                                                                                                          \
  X(STD, std)                                                                                                          \
  X(NORM, norm)                                                                                                        \
  X(LOGSUMEXP, logsumexp)                                                                                              \
  X(RESHAPE, reshape)                                                                                                  \
  X(EXPAND, expand)                                                                                                    \
  X(FLIP, flip)                                                                                                        \
  X(ROLL, roll)                                                                                                        \
  X(PERMUTE, permute)                                                                                                  \
  X(STRIDED, strided)                                                                                                  \
  X(SLICE, slice)                                                                                                      \
  X(SLICE_ADD, slice_add)                                                                                              \
  X(SLICE_ASSIGN, slice_assign)                                                                                        \
  X(CAT, cat)                                                                                                          \
  X(GATHER, gather)                                                                                                    \
  X(SCATTER_ADD, scatter_add)                                                                                          \
  X(SCATTER, scatter)                                                                                                  \
  X(COMPOSITE, composite)                                                                                              \
  X(CUSTOM, custom)                                                                                                    \
  X(KERNEL, kernel)                                                                                                    \
  X(COMPILED, compiled)                                                                                                \
  X(CHECKPOINT, checkpoint)

typedef enum {
  RULE_LEAF,
#define X(name, text) RULE_##name,
  RULES(X)
#undef X
      RULE_COUNT
} rule;

#endif

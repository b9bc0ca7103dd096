/* The names of the gradient rules. src/autodiff defines a function gradient_of_NAME for each. */
#ifndef SINTER_GRAPH_RULE_H
#define SINTER_GRAPH_RULE_H

/* Of the ops on tensors. */
#define TENSOR_RULES(X)                                                                                                \
  X(SQRT, sqrt)                                                                                                        \
  X(RSQRT, rsqrt)                                                                                                      \
  X(RECIPROCAL, reciprocal)                                                                                            \
  X(EXP, exp)                                                                                                          \
  X(EXPM1, expm1)                                                                                                      \
  X(TAN, tan)                                                                                                          \
  X(TANH, tanh)                                                                                                        \
  X(SIGMOID, sigmoid)                                                                                                  \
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
  X(SOFTMAX, softmax)                                                                                                  \
  X(LOG_SOFTMAX, log_softmax)                                                                                          \
  X(CUMSUM, cumsum)                                                                                                    \
  X(CUMPROD, cumprod)                                                                                                  \
  X(CUMMAX, cummax)                                                                                                    \
  X(CUMMIN, cummin)                                                                                                    \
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
  X(MATMUL, matmul)                                                                                                    \
  X(CUSTOM, custom)                                                                                                    \
  X(KERNEL, kernel)                                                                                                    \
  X(COMPILED, compiled)                                                                                                \
  X(CHECKPOINT, checkpoint)

/* Of the ops of neural networks. */
#define NETWORK_RULES(X)                                                                                               \
  X(RELU, relu)                                                                                                        \
  X(ACTIVATION, activation)                                                                                            \
  X(LINEAR, linear)                                                                                                    \
  X(CONVOLUTION, convolution)                                                                                          \
  X(MAX_POOL, max_pool) X(AVG_POOL, avg_pool) X(NORMALIZATION, normalization) X(CLASS_LOSS, class_loss)

/* Of attention. */
#define ATTENTION_RULES(X) X(ATTENTION, attention)

/* Of quantized weights. */
#define QUANTIZED_RULES(X) X(QUANTIZED_PRODUCT, quantized_product)

#define RULES(X) TENSOR_RULES(X) NETWORK_RULES(X) ATTENTION_RULES(X) QUANTIZED_RULES(X)

typedef enum {
  RULE_LEAF,
#define X(name, text) RULE_##name,
  RULES(X)
#undef X
      RULE_COUNT
} rule;

#endif

/* What the rules of pooling are given. */
#ifndef SINTER_OPS_NETWORK_POOL_H
#define SINTER_OPS_NETWORK_POOL_H

#include "ops/network/windows.h"

/* Max pooling has a second input: the tap that holds each window's maximum. */
typedef struct {
  windows all;
  bool with_padding; /* an average counts the padding */
} pooling;

#endif

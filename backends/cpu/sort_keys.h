/* The keys by which elements are sorted. They compare as unsigned numbers in the order that is asked for, with NaN as
 * the largest value and -0 equal to +0. */
#ifndef SINTER_CPU_SORT_KEYS_H
#define SINTER_CPU_SORT_KEYS_H

#include "base/dtype.h"

#include <string.h>

typedef struct {
  size_t size;
  uint64_t sign, infinity, reversal, shift;
  bool is_float;
} key_recipe;

/* `size` is the dtype's. Loops are fast where it is a constant. */
static inline key_recipe key_recipe_for(sn_dtype dtype, size_t size, bool descending) {
  const uint64_t sign = (uint64_t)1 << (8 * size - 1);
  return (key_recipe){.size = size,
                      .sign = sign,
                      .infinity = scalar_highest(dtype).u64,
                      .reversal = descending ? sign | (sign - 1) : 0,
                      .shift = dtype == SN_BOOL || dtype_is_unsigned(dtype) ? 0 : sign,
                      .is_float = dtype_is_float(dtype)};
}

static inline uint64_t float_key(uint64_t bits, uint64_t sign, uint64_t infinity) {
  const uint64_t magnitude = bits & ~sign, negative = -(uint64_t)((bits & sign) != 0);
  return magnitude > infinity ? sign | (sign - 1) : sign + ((magnitude ^ negative) - negative);
}

static inline uint64_t key_at(const key_recipe *recipe, const char *element) {
  uint64_t bits = 0;
  memcpy(&bits, element, recipe->size);
  return (recipe->is_float ? float_key(bits, recipe->sign, recipe->infinity) : bits ^ recipe->shift) ^ recipe->reversal;
}

#endif

/* What the models' calls have in common. */
#ifndef SINTER_MODELS_COMMON_H
#define SINTER_MODELS_COMMON_H

#include <sinter/sinter.h>

typedef struct {
  char text[24 * SN_MAX_RANK];
} dims_text;

/* "[2, 3]" */
dims_text spell_dims(sn_dims dims);
typedef struct {
  char text[112];
} weight_name;

/* As printf, for the name of a tensor, a layer or a key. */
weight_name name_of(const char *format, ...) SN_PRINTF(1, 2);
/* The module's data if it is of that kind. Otherwise NULL, with an error that names `call` and what was `expected`. */
void *data_of_kind(const sn_module *module, const char *kind, const char *expected, const char *call);
/* For the reserved fields of options. */
bool all_zero(const void *bytes, size_t size);
/* The mixing function of SplitMix64: each bit of the result depends on all bits of `x`. */
static inline uint64_t scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15U;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}
/* A scope in which nothing is recorded for backward or autocast. */
sn_scope *plain_scope(void);

#endif

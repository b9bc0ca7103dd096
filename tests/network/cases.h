/* The table of the functions of neural networks, and PyTorch's results for it. */
#ifndef SINTER_TESTS_NETWORK_CASES_H
#define SINTER_TESTS_NETWORK_CASES_H

#include "support/test.h"

/* WITH(conv, .groups = 2) */
#define WITH(kind, ...) (&(sn_##kind##_options){__VA_ARGS__})

/* What autocast makes of the result's dtype. */
typedef enum { KEEPS, LOWERS, WIDENS } autocast_policy;

typedef struct {
  const char *name, *source;
  sn_tensor *(*function)(sn_tensor *const *in, sn_reduction reduction);
  sn_reduction reduction;
  autocast_policy autocast;
} network_case;

extern const network_case network_cases[];
extern const size_t network_case_count;

enum { MOST_INPUTS = 5 };

typedef struct {
  size_t count;
  sn_tensor *inputs[MOST_INPUTS];    /* variables where PyTorch has a gradient */
  sn_tensor *gradients[MOST_INPUTS]; /* NULL where it has none */
  sn_tensor *output, *seed;
} reference;

/* Ends the program, as skipped or failed, if the file cannot be read. */
sn_dict *load_references(void);
/* The inputs are in `dtype`, unless they are integers; the rest is in f64. */
reference reference_of(const sn_dict *file, const network_case *row, sn_dtype dtype);

#endif

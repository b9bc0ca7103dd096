#include "network/cases.h"

#include <stdlib.h>

static sn_tensor *add_running_statistics(sn_tensor *x, sn_tensor *mean, sn_tensor *variance) {
  sn_tensor *y = sn_batch_norm(x, mean, variance, NULL, NULL, true, 0.25, 1e-5);
  return sn_add(y, sn_unsqueeze(sn_add(mean, sn_mul_scalar(variance, 2)), 1));
}

#define LOSS(name, ...)                                                                                                \
  static sn_tensor *run_##name(sn_tensor *const *in, __attribute__((unused)) sn_reduction reduction) {                 \
    return __VA_ARGS__;                                                                                                \
  }
#define CASE(name, autocast, ...) LOSS(name, __VA_ARGS__)
#include "network/rows.inc"
#undef CASE
#undef LOSS

const network_case network_cases[] = {
#define CASE(name, autocast, ...) {#name, #__VA_ARGS__, run_##name, SN_REDUCE_NONE, autocast},
#define LOSS(name, ...)                                                                                                \
  {#name ".none", #__VA_ARGS__, run_##name, SN_REDUCE_NONE, WIDENS},                                                   \
      {#name ".sum", #__VA_ARGS__, run_##name, SN_REDUCE_SUM, WIDENS},                                                 \
      {#name ".mean", #__VA_ARGS__, run_##name, SN_REDUCE_MEAN, WIDENS},
#include "network/rows.inc"
};
const size_t network_case_count = sizeof network_cases / sizeof *network_cases;

sn_dict *load_references(void) {
  sn_dict *file = sn_load_safetensors(test_device(), test_file("reference/network.safetensors"));
  if (file) return file;
  bool lacks_reader = sn_last_status() == SN_ERROR_UNSUPPORTED;
  print_message("%s: %s\n", lacks_reader ? "skipped" : "failed", sn_last_error());
  exit(lacks_reader ? EXIT_SKIPPED : EXIT_FAILURE);
}

/* NULL if there is none. A negative index is left out of the name. */
static sn_tensor *stored(const sn_dict *file, const network_case *row, const char *part, int index) {
  char name[128];
  if (index < 0)
    snprintf(name, sizeof name, "%s.%s", row->name, part);
  else
    snprintf(name, sizeof name, "%s.%s%d", row->name, part, index);
  return sn_dict_has(file, name) ? sn_dict_get(file, name) : NULL;
}

reference reference_of(const sn_dict *file, const network_case *row, sn_dtype dtype) {
  reference known = {.output = stored(file, row, "output", -1)};
  if (!known.output) fail_test("%s has no reference", row->name);
  known.seed = sn_cast(stored(file, row, "seed", -1), SN_F64);
  for (int i = 0; i < MOST_INPUTS; i++) {
    sn_tensor *x = stored(file, row, "input", i);
    if (!x) break;
    if (sn_dtype_is_float(sn_dtype_of(x))) x = sn_cast(x, dtype);
    known.gradients[i] = stored(file, row, "gradient", i);
    known.inputs[known.count++] = known.gradients[i] ? sn_variable(x) : x;
  }
  assert_ok(sn_eval(known.inputs, known.count));
  return known;
}

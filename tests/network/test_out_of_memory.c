/* Fails the Nth allocation of recording each row and its gradients, for every N. */
#include "network/cases.h"
#include "support/allocation.h"

static sn_dict *file;

/* False once `allowed` is enough. What survives a failure must be right. */
static bool runs_out(const network_case *row, const reference *known, long allowed) {
  sn_tensor *variables[MOST_INPUTS], *expected[MOST_INPUTS], *gradients[MOST_INPUTS];
  size_t count = 0;
  for (size_t i = 0; i < known->count; i++) {
    if (!known->gradients[i]) continue;
    expected[count] = known->gradients[i];
    variables[count++] = known->inputs[i];
  }
  sn_tensor *seed = sn_cast(known->seed, SN_F32);
  allocation_fail_after(allowed);
  sn_tensor *output = row->function(known->inputs, row->reduction);
  sn_status status = sn_derivatives(output, seed, variables, count, gradients);
  bool ran_out = allocation_has_failed();
  if (status == SN_OK) {
    assert_close(output, known->output, 1e-4);
    for (size_t i = 0; i < count; i++) assert_close(gradients[i], expected[i], 1e-4);
  } else if (!ran_out || status != SN_ERROR_MEMORY) {
    fail_test("%s, allocation %ld: %s", row->name, allowed, sn_last_error());
  }
  return ran_out;
}

TEST(every_allocation_may_fail) {
  for (size_t i = 0; i < network_case_count; i++) {
    const network_case *row = &network_cases[i];
    if (!test_in_shard((long)i)) continue;
    if (row->reduction == SN_REDUCE_SUM) continue; /* the mean does all that it does */
    reference known = reference_of(file, row, SN_F32);
    long allowed = 0;
    for (bool more = true; more; allowed++) {
      sn_scope *scope = sn_scope_begin();
      sn_scope_set_eager(scope, false);
      more = runs_out(row, &known, allowed);
      sn_scope_end(scope);
    }
    assert_true(allowed > 1);
  }
}

int main(void) {
  file = load_references();
  const struct CMUnitTest tests[] = {scoped_test(every_allocation_may_fail)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  sn_dict_release(file);
  return failed;
}

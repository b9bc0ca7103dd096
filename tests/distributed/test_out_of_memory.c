/* Fails each allocation of a group's life in turn. Every failure must be reported as one, and free what was made. */
#include "support/allocation.h"
#include "support/ops.h"
#include "support/training.h"

#include <string.h>

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    if ((call) != SN_OK) return sn_last_status();                                                                      \
  } while (0)

typedef struct {
  sn_group *group;
  sn_module *model;
  sn_optimizer *optimizer;
  sn_dict *saved;
} belongings;

static sn_status train(belongings *own, sn_tensor *x, double *weight) {
  if (!(own->group = sn_group_open(NULL)) || !(own->model = sn_nn_parameters(&x, 1)) ||
      !(own->optimizer = sn_sgd(own->model, 1, 0, &(sn_sgd_options){.momentum = 0.5})))
    return sn_last_status();
  TRY(sn_optimizer_distribute(own->optimizer, own->group, &(sn_distribute_options){.shard_state = true}));
  sn_tensor *loss = total(sn_square(sn_reduce_scatter(own->group, x, 1, SN_COMBINE_SUM)));
  sn_backward(loss);
  sn_average_gradients(own->optimizer, loss, 1);
  TRY(sn_optimizer_step(own->optimizer));
  TRY(sn_synchronize(test_device()));
  return (own->saved = sn_optimizer_state_dict(own->optimizer)) ? sn_item(x, weight) : sn_last_status();
}

TEST(every_allocation_may_fail) {
  assert_ok(sn_device_trim(test_device()));
  uint64_t idle = counters_at_rest().bytes_in_use;
  bool failed = true;
  for (long allowed = 0; failed; allowed++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = sn_variable(matrix(1, 1, 3));
    belongings own = {0};
    double weight = 0;
    allocation_fail_after(allowed);
    sn_status status = train(&own, x, &weight);
    failed = allocation_has_failed();
    if (status == SN_OK ? weight != -3 : !failed || !strstr(sn_last_error(), "memory"))
      fail_test("allocation %ld: the weight is %g, and the error: %s", allowed, weight, sn_last_error());
    sn_dict_release(own.saved);
    sn_optimizer_release(own.optimizer);
    sn_module_release(own.model);
    sn_group_close(own.group);
    sn_scope_end(scope);
    for (int kind = 0; kind < 2; kind++) sn_apply_step(NULL, NULL, 0); /* takes the errors that were put off */
    assert_ok(sn_device_trim(test_device()));
    assert_int_equal(counters_at_rest().bytes_in_use, idle);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(every_allocation_may_fail)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Fails an allocation in the life of an imported torch.export archive, at places spread over all of it. */
#include "support/allocation.h"
#include "support/scratch.h"

#include <sinter/import.h>

static sn_status live(const char *path, sn_dims shape, double *sum) {
  sn_scope *scope = sn_scope_begin();
  sn_module *model = sn_import(test_device(), path, NULL);
  sn_tensor *y = model ? sn_forward(model, sn_ones(test_device(), shape, SN_F32)) : NULL;
  sn_status status = y ? sn_item(sn_sum(y, SN_ALL_AXES, false), sum) : sn_last_status();
  sn_module_release(model);
  sn_scope_end(scope);
  return status;
}

static void sweep(const char *file, sn_dims shape, long stride) {
  require_library("Jansson");
  require_library("libzip");
  double expected = 0, sum = 0;
  assert_ok(live(test_file(file), shape, &expected));
  size_t handles = sn_handle_count();
  bool ran_out = true;
  for (long allowed = 0; ran_out; allowed += stride) {
    const char *path = test_file(file);
    allocation_fail_after(allowed);
    sn_status status = live(path, shape, &sum);
    ran_out = allocation_has_failed();
    if (status == SN_OK ? sum != expected : status != SN_ERROR_MEMORY || !ran_out)
      fail_test("allocation %ld: status %d: %s", allowed, status, sn_last_error());
    assert_int_equal(sn_handle_count(), handles);
  }
}

TEST(with_layers) { sweep("reference/exported/classifier.pt2", SN_DIMS(2, 3, 8, 8), 1); }
TEST(with_subgraphs) { sweep("reference/exported/control.pt2", SN_DIMS(4, 2), 7); }

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(with_layers), scoped_test(with_subgraphs)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

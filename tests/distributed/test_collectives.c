/* Each rank can make every rank's input, so it checks a collective and its gradient against ordinary ops. */
#include "distributed/ranks.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 16 };
#define DEVICE test_device()

/* Small whole numbers with ties, negative ones too if the dtype has them. */
static sn_tensor *input_of(int owner, sn_dims shape, sn_dtype dtype) {
  sn_tensor *zeros = sn_zeros(DEVICE, shape, SN_I32);
  sn_tensor *at = sn_reshape(sn_arange(DEVICE, 0, (double)sn_element_count(zeros), 1, SN_I32), shape);
  sn_tensor *x = sn_remainder_scalar(sn_add_scalar(sn_mul_scalar(at, owner + 2), owner * owner), 5);
  return sn_cast(dtype >= SN_I8 ? sn_sub_scalar(x, 3) : x, dtype);
}

static sn_tensor *combined(sn_tensor *const *inputs, sn_combine how) {
  sn_tensor *stack = sn_stack(inputs, (size_t)ranks, 0);
  if (how == SN_COMBINE_MEAN) return sn_mean(stack, SN_DIMS(0), false);
  return sn_cast((how == SN_COMBINE_MAX ? sn_max : sn_sum)(stack, SN_DIMS(0), false), sn_dtype_of(stack));
}

typedef enum { REDUCE, GATHER, SCATTER, SPREAD, BARRIER } kind;
typedef struct {
  kind kind;
  sn_combine how;
  int axis;
} collective;

static const collective collectives[] = {{REDUCE, SN_COMBINE_SUM, 0},   {REDUCE, SN_COMBINE_MEAN, 0},
                                         {REDUCE, SN_COMBINE_MAX, 0},   {GATHER, SN_COMBINE_SUM, 0},
                                         {GATHER, SN_COMBINE_SUM, -1},  {SCATTER, SN_COMBINE_SUM, 0},
                                         {SCATTER, SN_COMBINE_MEAN, 1}, {SCATTER, SN_COMBINE_MAX, 0},
                                         {SPREAD, SN_COMBINE_SUM, 0},   {BARRIER, SN_COMBINE_SUM, 0}};
enum { COLLECTIVE_COUNT = sizeof collectives / sizeof *collectives };

static sn_tensor *run(const collective *c, sn_tensor *x) {
  switch (c->kind) {
  case REDUCE: return sn_all_reduce(group, x, c->how);
  case GATHER: return sn_all_gather(group, x, c->axis);
  case SCATTER: return sn_reduce_scatter(group, x, c->axis, c->how);
  case SPREAD: return sn_broadcast(group, x, ranks - 1);
  default: return sn_barrier(group, x);
  }
}

static sn_tensor *expected_on(int receiver, const collective *c, sn_tensor *const *inputs) {
  int64_t part = sn_size(inputs[0], c->axis) / ranks;
  switch (c->kind) {
  case REDUCE: return combined(inputs, c->how);
  case GATHER: return sn_cat(inputs, (size_t)ranks, c->axis);
  case SCATTER: return sn_slice(combined(inputs, c->how), c->axis, receiver * part, (receiver + 1) * part, 1);
  case SPREAD: return inputs[ranks - 1];
  default: return inputs[receiver];
  }
}

TEST(values_in_every_dtype) {
  for (sn_dtype dtype = SN_BOOL; dtype <= SN_F64; dtype++) {
    if (!test_in_shard(dtype)) continue;
    sn_tensor *inputs[MOST_RANKS] = {NULL}, *results[COLLECTIVE_COUNT];
    for (int owner = 0; owner < ranks; owner++)
      inputs[owner] = sn_transpose(input_of(owner, SN_DIMS(ranks, 3 * ranks), dtype), 0, 1);
    for (const collective *c = collectives; c < collectives + COLLECTIVE_COUNT; c++)
      results[c - collectives] = c->how != SN_COMBINE_MEAN || sn_dtype_is_float(dtype) ? run(c, inputs[rank]) : NULL;
    for (const collective *c = collectives; c < collectives + COLLECTIVE_COUNT; c++) {
      if (!results[c - collectives]) continue;
      assert_dtype(results[c - collectives], dtype);
      assert_close(results[c - collectives], expected_on(rank, c, inputs), c->how == SN_COMBINE_MEAN ? 1e-6 : 0);
    }
  }
}

/* Cubed, and with weights of the rank's own, so that there are second derivatives and no two ranks' are alike. */
static sn_tensor *loss_on(int owner, sn_tensor *y) {
  return total(sn_mul(sn_mul(y, sn_square(y)), input_of(owner + 7, sn_shape(y), SN_F32)));
}

TEST(first_and_second_derivatives) {
  for (const collective *c = collectives; c < collectives + COLLECTIVE_COUNT; c++) {
    sn_tensor *inputs[MOST_RANKS] = {NULL}, *slopes[MOST_RANKS], *loss = sn_zeros(DEVICE, SN_SCALAR, SN_F32);
    for (int owner = 0; owner < ranks; owner++)
      inputs[owner] = sn_variable(input_of(owner, SN_DIMS(2 * ranks, ranks), SN_F32));
    for (int owner = 0; owner < ranks; owner++) loss = sn_add(loss, loss_on(owner, expected_on(owner, c, inputs)));
    assert_ok(sn_derivatives(loss, NULL, inputs, (size_t)ranks, slopes));
    sn_tensor *slope = sn_derivative(loss_on(rank, run(c, inputs[rank])), inputs[rank]);
    assert_close(slope, slopes[rank], 1e-5);
    assert_ok(sn_backward(total(sn_square(slope))));
    assert_close(sn_grad(inputs[rank]),
                 sn_derivative(total(sn_square(sn_stack(slopes, (size_t)ranks, 0))), inputs[rank]), 1e-4);
  }
}

TEST(edges_of_the_numbers) {
  for (int holder = 0; holder < ranks; holder++) {
    sn_tensor *x =
        rank == holder ? floats(NAN, -NAN, -1.5, INFINITY, -INFINITY) : floats(INFINITY, 1, -2, 3, -INFINITY);
    assert_values(sn_all_reduce(group, x, SN_COMBINE_MAX), 0, NAN, NAN, -1.5, INFINITY, -INFINITY);
    x = vector_of(SN_U64, rank == holder ? 0x1p63 : 5);
    assert_values(sn_all_reduce(group, x, SN_COMBINE_MAX), 0, 0x1p63);
  }
  assert_values(sn_all_reduce(group, vector_of(SN_F16, 60000), SN_COMBINE_MEAN), 0, 60000);
  assert_values(sn_all_reduce(group, vector_of(SN_U8, 255), SN_COMBINE_SUM), 0, 256 - ranks);
}

TEST(scalars_empty_and_large_tensors) {
  assert_close(sn_all_gather(group, sn_full(DEVICE, SN_SCALAR, rank, SN_F32), 0),
               sn_arange(DEVICE, 0, ranks, 1, SN_F32), 0);
  assert_shape(sn_all_gather(group, sn_zeros(DEVICE, SN_DIMS(2, 0), SN_F32), 0), 2 * ranks, 0);
  assert_shape(sn_reduce_scatter(group, sn_zeros(DEVICE, SN_DIMS(ranks, 0), SN_F32), 0, SN_COMBINE_SUM), 1, 0);
  assert_shape(sn_barrier(group, sn_zeros(DEVICE, SN_DIMS(rank), SN_F32)), rank);
  sn_tensor *inputs[MOST_RANKS] = {NULL};
  for (int owner = 0; owner < ranks; owner++) inputs[owner] = input_of(owner, SN_DIMS(300001), SN_F32);
  assert_close(sn_all_reduce(group, inputs[rank], SN_COMBINE_SUM), combined(inputs, SN_COMBINE_SUM), 0);
  assert_close(inputs[rank], input_of(rank, SN_DIMS(300001), SN_F32), 0);
}

TEST(lists_in_several_buckets) {
  enum { COUNT = 7 };
  const sn_dims shapes[COUNT] = {SN_DIMS(2, 3), SN_SCALAR,     SN_DIMS(40), SN_DIMS(0),
                                 SN_DIMS(3),    SN_DIMS(1, 2), SN_DIMS(5)};
  const sn_dtype dtypes[COUNT] = {SN_F32, SN_F32, SN_F32, SN_F32, SN_I32, SN_BF16, SN_F32};
  sn_tensor *inputs[COUNT][MOST_RANKS] = {{NULL}}, *own[COUNT], *sums[COUNT], *joined[COUNT];
  for (int i = 0; i < COUNT; i++) {
    for (int owner = 0; owner < ranks; owner++) inputs[i][owner] = input_of(owner, shapes[i], dtypes[i]);
    own[i] = inputs[i][rank];
  }
  assert_ok(sn_all_reduce_list(group, own, COUNT, SN_COMBINE_SUM, sums));
  assert_ok(sn_all_gather_list(group, own, COUNT, joined));
  assert_ok(sn_broadcast_list(group, own, COUNT, ranks / 2, own));
  for (int i = 0; i < COUNT; i++) {
    assert_close(sums[i], combined(inputs[i], SN_COMBINE_SUM), 0);
    assert_close(joined[i], (shapes[i].count ? sn_cat : sn_stack)(inputs[i], (size_t)ranks, 0), 0);
    assert_close(own[i], inputs[i][ranks / 2], 0);
  }
}

/* All have one shape, so a rank that ran them in another order, twice or not at all would get a wrong sum. */
TEST(ranks_read_different_things) {
  enum { COUNT = 6 };
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *sums[COUNT];
  for (int i = 0; i < COUNT; i++) {
    sums[i] = sn_all_reduce(group, sn_full(i % 3 ? DEVICE : cpu, SN_DIMS(1), i, SN_F32), SN_COMBINE_SUM);
    if (rank == 1 && i % 2) assert_values(sums[i], 0, i * ranks);
    if (rank == 0 && i < COUNT - 2) sn_release(sums[i]);
    if (i == 3) assert_ok(sn_group_agree(group, SN_OK));
  }
  for (int i = COUNT; i-- > (rank ? 0 : COUNT - 2);) assert_values(sums[i], 0, i * ranks);
  sn_device_close(cpu);
}

TEST(a_bad_index_on_one_rank_reaches_all) {
  bool at_fault = rank == ranks - 1;
  sn_tensor *picked = sn_index_select(floats(1, 2, 3), 0, integers(at_fault ? 7 : 0));
  sn_tensor *sum = sn_all_reduce(group, picked, SN_COMBINE_SUM), *target = sn_state(floats(9));
  assert_ok(sn_assign(target, sum));
  double value;
  assert_error(sn_item(sum, &value), SN_ERROR_INDEX, at_fault ? "index 7 is out of range" : "on another rank");
  assert_values(target, 0, 9);
  assert_ok(sn_synchronize(DEVICE));
  assert_values(sn_all_reduce(group, floats(2), SN_COMBINE_SUM), 0, 2 * ranks);
}

static sn_status sum_of_squares(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count, (void)context;
  return sn_check(outputs[0] = sn_all_reduce(group, sn_square(inputs[0]), SN_COMBINE_SUM));
}

TEST(inside_a_compiled_function) {
  sn_tensor *earlier = sn_all_reduce(group, floats(7), SN_COMBINE_SUM), *sum;
  require_direct_route();
  sn_compiled *function = sn_compile(sum_of_squares, 1, NULL, NULL);
  for (int call = 1; call <= 3; call++) {
    sn_tensor *x = sn_variable(floats(call));
    earlier = sn_all_reduce(group, earlier, SN_COMBINE_MAX);
    if (rank == 1) assert_values(earlier, 0, 7 * ranks);
    assert_ok(sn_compiled_call(function, &x, 1, &sum));
    assert_ok(sn_group_agree(group, SN_OK));
    assert_values(sum, 0, call * call * ranks);
    if (call > 1) assert_values(sn_derivative(sum, x), 0, 2 * call * ranks);
  }
  assert_values(earlier, 0, 7 * ranks);
  sn_compiled_release(function);
}

TEST(requirements) {
  sn_tensor *x = sn_variable(floats(1, -2)), *target = sn_state(floats(5, 6));
  char message[] = "x must be positive";
  sn_tensor *good = sn_require(x, sn_isfinite(x), "x must be finite"),
            *bad = sn_require(x, sn_greater_scalar(x, 0), message);
  memset(message, 0, sizeof message);
  assert_values(sn_derivative(total(sn_square(good)), x), 0, 2, -4);
  assert_values(sn_any_failed(LIST(x, good)), 0, 0);
  assert_ok(sn_assign(target, bad));
  assert_error(sn_synchronize(DEVICE), SN_ERROR_INDEX, "x must be positive");
  assert_values(target, 0, 5, 6);
  assert_error(sn_check(sn_require(x, x, "")), SN_ERROR_DTYPE, "condition");
  assert_error(sn_check(sn_require(x, sn_isfinite(x), NULL)), SN_ERROR_ARGUMENT, "message is NULL");
  assert_error(sn_check(sn_any_failed(NULL, 0)), SN_ERROR_ARGUMENT, "no tensors");
}

TEST(exchanges_on_the_host) {
  int own = 10 + rank, all[MOST_RANKS];
  assert_ok(sn_group_exchange(group, &own, sizeof own, all));
  for (int owner = 0; owner < ranks; owner++) assert_int_equal(all[owner], 10 + owner);
  sn_status status = sn_group_agree(group, rank == ranks - 1 ? sn_fail(SN_ERROR_FILE, "the disk is full") : SN_OK);
  char expected[64];
  (void)snprintf(expected, sizeof expected, "rank %d: the disk is full", ranks - 1);
  assert_error(status, SN_ERROR_FILE, rank == ranks - 1 ? "the disk is full" : expected);
  assert_ok(sn_group_agree(group, SN_OK));
  assert_int_equal(sn_group_local_rank(group), rank);
  assert_int_equal(sn_group_local_size(group), ranks);
}

TEST(mistakes_that_all_make_leave_the_group_usable) {
  sn_tensor *x = floats(1), *result;
  assert_error(sn_check(sn_all_reduce(NULL, x, SN_COMBINE_SUM)), SN_ERROR_ARGUMENT, "all_reduce: the group is NULL");
  assert_error(sn_check(sn_all_reduce(group, NULL, SN_COMBINE_SUM)), SN_ERROR_ARGUMENT, "x is NULL");
  assert_error(sn_check(sn_all_reduce(group, x, (sn_combine)9)), SN_ERROR_ARGUMENT, "9 is not a way");
  assert_error(sn_check(sn_all_reduce(group, integers(1), SN_COMBINE_MEAN)), SN_ERROR_DTYPE, "not i64 [1]");
  assert_error(sn_check(sn_all_reduce(group, sn_cast(x, SN_F8_E4M3), SN_COMBINE_SUM)), SN_ERROR_DTYPE, "for f8_e4m3");
  assert_error(sn_check(sn_all_gather(group, x, 1)), SN_ERROR_ARGUMENT, "f32 [1] has no axis 1");
  assert_error(sn_check(sn_broadcast(group, x, ranks)), SN_ERROR_ARGUMENT, "there is no rank");
  assert_error(sn_check(sn_barrier(group, sn_matmul(x, floats(1, 2)))), SN_ERROR_SHAPE, "matmul");
  assert_error(sn_all_gather_list(group, NULL, 1, &result), SN_ERROR_ARGUMENT, "tensors is NULL");
  assert_error(sn_check(result), SN_ERROR_ARGUMENT, "tensors is NULL");
  assert_error(sn_broadcast_module(group, NULL, 0), SN_ERROR_ARGUMENT, "NULL");
  if (ranks > 1)
    assert_error(sn_check(sn_reduce_scatter(group, x, 0, SN_COMBINE_SUM)), SN_ERROR_SHAPE, "do not divide");
  assert_refused(sn_group_open(&(sn_group_options){.timeout = -1}), SN_ERROR_ARGUMENT, "timeout is -1");
  assert_refused(sn_group_open(&(sn_group_options){.reserved = {1}}), SN_ERROR_ARGUMENT, "reserved");
  assert_values(sn_all_reduce(group, x, SN_COMBINE_SUM), 0, ranks);
}

static void assert_sum_fails(sn_tensor *x, const char *text) {
  assert_true(sn_eval((sn_tensor *[]){sn_all_reduce(group, x, SN_COMBINE_SUM)}, 1) != SN_OK);
  assert_error(sn_last_status(), sn_last_status(), text);
}

TEST(different_shapes) {
  require_company();
  assert_sum_fails(sn_ones(DEVICE, rank == ranks - 1 ? SN_DIMS(3, 2) : SN_DIMS(2, 3), SN_F32),
                   "is at all_reduce (sum) of f32 [3, 2]");
  assert_sum_fails(floats(1), "the ranks disagree: rank 0 is at all_reduce (sum) of f32 [2, 3]");
  assert_values(sn_add(floats(1), floats(2)), 0, 3);
}

TEST(an_error_on_one_rank) {
  require_company();
  assert_sum_fails(sn_add(floats(1, 2), rank == 1 ? floats(1, 2, 3) : floats(1)), "add: ");
}

TEST(a_rank_that_leaves_early) {
  require_company();
  if (rank == 1)
    sn_fail(SN_ERROR_FILE, "its data is missing");
  else
    assert_sum_fails(floats(1), "rank 1 is at group_close, and its last error was: its data is missing");
}

TEST(a_backward_pass_after_the_close) {
  sn_group *brief = sn_group_open(NULL);
  sn_tensor *sum = sn_all_reduce(brief, sn_variable(floats(3)), SN_COMBINE_SUM);
  sn_group_close(brief);
  assert_values(sum, 0, 3 * ranks);
  assert_error(sn_backward(sum), SN_ERROR_ARGUMENT, "the group is closed");
  assert_error(sn_apply_step(NULL, NULL, 0), SN_ERROR_ARGUMENT, "the group is closed");
}

/* A group of one rank that has no MPI under it goes on working. */
TEST(a_child_of_fork_leaves_the_group_to_its_parent) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    sn_status status = sn_group_agree(group, SN_OK);
    sn_group_close(group);
    _exit(status);
  }
  int outcome = 0;
  assert_true(waitpid(child, &outcome, 0) == child && WIFEXITED(outcome));
  assert_int_equal(WEXITSTATUS(outcome),
                   strstr(sn_group_description(group), "without MPI") ? SN_OK : SN_ERROR_UNSUPPORTED);
  assert_values(sn_all_reduce(group, floats(3), SN_COMBINE_SUM), 0, 3 * ranks);
}

int main(void) {
  const struct CMUnitTest tests[] = {group_test(first_and_second_derivatives),
                                     group_test(edges_of_the_numbers),
                                     group_test(scalars_empty_and_large_tensors),
                                     group_test(lists_in_several_buckets),
                                     group_test(ranks_read_different_things),
                                     group_test(a_bad_index_on_one_rank_reaches_all),
                                     group_test(inside_a_compiled_function),
                                     group_test(requirements),
                                     group_test(exchanges_on_the_host),
                                     group_test(mistakes_that_all_make_leave_the_group_usable),
                                     group_test(different_shapes),
                                     group_test(an_error_on_one_rank),
                                     group_test(a_rank_that_leaves_early),
                                     group_test(a_backward_pass_after_the_close),
                                     group_test(a_child_of_fork_leaves_the_group_to_its_parent),
                                     group_test(values_in_every_dtype)};
  report_from_one_rank();
  return run_fused_and_eager(tests);
}
